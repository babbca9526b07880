//! The stored forms of the settings, in a run's manifest and in a comparison report.

use maskwright_contract::{Contract, Date};
use maskwright_schema::{Format, Keyword};
use serde_json::{Map, Value};

use super::Settings;
use super::descriptor::{ResumePolicy, Setting};
use super::time_zone::{format_time_zone, uses_time_zone};

// The settings whose defaults come from the system. Each is stored under a key of its own in a
// manifest, and conditionally in a report.
const TODAY: &str = "today";
const TIME_ZONE: &str = "time_zone";

/// The settings that affect a run's results, keyed by flag, as its manifest stores them.
#[derive(Clone, Debug, PartialEq)]
pub struct ManifestSettings {
    /// Separate from `fixed`, because a resumed run inherits it unless `--today` is given.
    pub today: Date,
    /// The name of [`Settings::get_time_zone`], if it has one. It is inherited as `today` is.
    pub time_zone: Option<String>,
    /// These must be equal for all results of a run. The manifest's key is `settings`.
    pub fixed: Map<String, Value>,
    /// `--retry-failed` may change these. The manifest's key is `effort`.
    pub retryable: Map<String, Value>,
}

impl ManifestSettings {
    /// The flags whose values differ between two `fixed` or two `retryable` maps, each with its
    /// stored value. A flag that `stored` lacks is newer than that run, and counts as its default.
    pub fn find_changes(
        stored: &Map<String, Value>,
        current: &Map<String, Value>,
    ) -> Vec<(String, Value)> {
        let defaults = Settings::default().to_manifest_settings();
        let defaults = defaults.fixed.into_iter().chain(defaults.retryable);
        let added =
            defaults.filter(|(flag, _)| current.contains_key(flag) && !stored.contains_key(flag));
        (stored.clone().into_iter().chain(added))
            .filter(|(flag, value)| current.get(flag) != Some(value))
            .collect()
    }
}

impl Settings {
    pub fn to_manifest_settings(&self) -> ManifestSettings {
        let collect_flags = |policy| {
            (Setting::ALL.iter())
                .filter(|setting| setting.resume_policy == policy)
                .filter(|setting| ![TODAY, TIME_ZONE].contains(&setting.name))
                .map(|setting| (setting.get_flag(), self.get_flag_value(setting)))
                .collect()
        };
        ManifestSettings {
            today: self.today,
            time_zone: format_time_zone(&self.get_time_zone()),
            fixed: collect_flags(ResumePolicy::Fixed),
            retryable: collect_flags(ResumePolicy::Retryable),
        }
    }

    /// The settings that affect results, keyed by name, as a comparison report stores them.
    /// `today` and `time_zone` are null unless `contract` uses them, so that reports of other days
    /// and machines compare.
    pub fn to_report_settings(&self, contract: &Contract) -> Map<String, Value> {
        let mut stored: Map<String, Value> = (Setting::ALL.iter())
            .filter(|setting| setting.resume_policy != ResumePolicy::Unstored)
            .map(|setting| (setting.name.to_owned(), setting.get(self)))
            .collect();
        let mut keywords = contract
            .schema()
            .nodes()
            .flat_map(|node| contract.schema().keywords(node));
        let has_date =
            keywords.any(|it| matches!(it, Keyword::Format(Format::Date | Format::DateTime)));
        if !contract.uses_today() && !has_date {
            stored[TODAY] = Value::Null;
        }
        let time_zone = format_time_zone(&self.get_time_zone());
        stored[TIME_ZONE] = time_zone
            .filter(|_| uses_time_zone(contract.schema()))
            .into();
        stored
    }

    fn get_flag_value(&self, setting: &Setting) -> Value {
        match setting.get(self) {
            Value::Bool(is_enabled) => Value::Bool(is_enabled != setting.has_negated_flag()),
            value => value,
        }
    }
}
