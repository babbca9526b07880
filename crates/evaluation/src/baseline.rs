//! Compares a new report with a stored one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use maskwright_contract::{Stage, to_line};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::report::{VERSION, format_path};
use crate::{FailedRecord, Mode, ModeReport, Report, Sources};

/// Absorbs the rounding error of subtracting two scores.
const EPSILON: f64 = 1e-9;
/// The maximum number of changed records that are described in text. The JSON form has all of them.
const MAX_DESCRIBED_RECORDS: usize = 50;
/// The changes after which equal outputs get different scores.
const SCORING_CHANGES: [&str; 2] = ["fixtures", "setting ignore_case"];

/// The parts of a stored report that a new one is compared with.
#[derive(Clone, Debug)]
pub struct Baseline {
    sources: Sources,
    modes: BTreeMap<String, Scores>,
}

#[derive(Clone, Debug, Deserialize)]
struct Scores {
    valid: f64,
    field_accuracy: Option<f64>,
    record_accuracy: Option<f64>,
    valid_but_wrong: Option<usize>,
    #[serde(default)]
    fields: BTreeMap<String, FieldScores>,
    #[serde(default)]
    other_field_accuracies: BTreeMap<String, f64>,
    /// Release 0.1.0 did not write this key.
    failed_records: Option<Vec<FailedRecord>>,
}

#[derive(Clone, Debug, Deserialize)]
struct FieldScores {
    accuracy: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("not a report that `decode compare --json` wrote: {0}")]
    Malformed(String),
    #[error(
        "the report has version {0}, and this release reads up to {VERSION}; upgrade maskwright"
    )]
    Newer(u32),
}

/// The result of comparing a report with a [`Baseline`], in the modes that both have.
#[derive(Clone, Debug, Serialize)]
pub struct BaselineComparison {
    pub status: BaselineStatus,
    pub tolerance: f64,
    /// Which of the model, prompt, schema, fixtures and settings differ.
    pub changes: Vec<String>,
    pub regressions: Vec<Regression>,
    /// `None` if the reports are incomparable, or the baseline does not list its records.
    pub changed_records: Option<Vec<ChangedRecord>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BaselineStatus {
    Passed,
    Regressed,
    /// The fixtures or the scoring differ, so equal scores would prove nothing.
    Incomparable,
}

/// A score that became worse by more than the tolerance.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Regression {
    pub mode: Mode,
    /// The score's key in the report.
    pub score: &'static str,
    /// The JSON Pointer, for the `accuracy` of one field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// A fraction. `valid_but_wrong` is divided by the number of labelled records.
    pub before: f64,
    pub after: f64,
}

/// A record whose stage or wrong fields differ from the baseline's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChangedRecord {
    pub mode: Mode,
    pub id: Value,
    pub before: RecordResult,
    pub after: RecordResult,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RecordResult {
    pub stage: Stage,
    /// The JSON Pointers of an accepted record's wrong fields.
    pub wrong_fields: Vec<String>,
}

impl Baseline {
    /// Reads the JSON form of a [`Report`].
    pub fn parse(json: &str) -> Result<Baseline, BaselineError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        #[derive(Deserialize)]
        struct Modes {
            modes: BTreeMap<String, Scores>,
        }

        let malformed = |error: serde_json::Error| BaselineError::Malformed(error.to_string());
        let Versioned { version } = serde_json::from_str(json).map_err(malformed)?;
        if version > VERSION {
            return Err(BaselineError::Newer(version));
        }
        let Modes { modes } = serde_json::from_str(json).map_err(malformed)?;
        Ok(Baseline {
            sources: serde_json::from_str(json).map_err(malformed)?,
            modes,
        })
    }

    pub fn has(&self, mode: Mode) -> bool {
        self.modes.contains_key(mode.name())
    }

    /// A score may become worse by `tolerance`, a fraction, without being a regression.
    pub fn compare_report(&self, report: &Report, tolerance: f64) -> BaselineComparison {
        let mut comparison = BaselineComparison {
            status: BaselineStatus::Incomparable,
            tolerance,
            changes: self.find_changes(report),
            regressions: Vec::new(),
            changed_records: None,
        };
        if comparison.find_scoring_change().is_some() {
            return comparison;
        }
        let modes = (report.modes.iter())
            .filter_map(|(&mode, new)| Some((mode, self.modes.get(mode.name())?, new)));
        comparison.regressions = (modes.clone())
            .flat_map(|(mode, old, new)| {
                find_regressions(mode, old, new, report.labelled, tolerance)
            })
            .collect();
        let changed_records: Option<Vec<_>> = modes
            .map(|(mode, old, new)| {
                let old = old.failed_records.as_ref()?;
                Some(find_changed_records(mode, old, &new.failed_records))
            })
            .collect();
        comparison.changed_records = changed_records.map(|by_mode| by_mode.concat());
        comparison.status = match comparison.regressions.is_empty() {
            true => BaselineStatus::Passed,
            false => BaselineStatus::Regressed,
        };
        comparison
    }

    fn find_changes(&self, report: &Report) -> Vec<String> {
        let (old, new) = (&self.sources, &report.sources);
        let sources = [
            ("model", &old.model, &new.model),
            ("prompt", &old.prompt, &new.prompt),
            ("schema", &old.schema, &new.schema),
            ("fixtures", &old.fixtures, &new.fixtures),
        ];
        let sources = sources
            .iter()
            .filter(|(_, old, new)| old.digest != new.digest)
            .map(|(name, ..)| name.to_string());
        let settings = new
            .settings
            .iter()
            .filter(|(key, value)| old.settings.get(*key).is_some_and(|old| old != *value));
        sources
            .chain(settings.map(|(key, _)| format!("setting {key}")))
            .collect()
    }
}

fn find_regressions(
    mode: Mode,
    old: &Scores,
    new: &ModeReport,
    labelled_count: usize,
    tolerance: f64,
) -> Vec<Regression> {
    let to_fraction = |count: usize| count as f64 / labelled_count.max(1) as f64;
    let totals = [
        ("valid", Some(old.valid), Some(new.valid)),
        ("field_accuracy", old.field_accuracy, new.field_accuracy),
        ("record_accuracy", old.record_accuracy, new.record_accuracy),
        (
            "valid_but_wrong",
            old.valid_but_wrong.map(to_fraction),
            Some(to_fraction(new.valid_but_wrong)),
        ),
    ];
    let listed_fields = new.fields.iter().map(|field| (&field.path, field.accuracy));
    let other_fields = (new.other_field_accuracies.iter()).map(|(path, it)| (path, Some(*it)));
    let fields = listed_fields.chain(other_fields).map(|(path, after)| {
        let before = old.fields.get(path).and_then(|field| field.accuracy);
        let before = before.or_else(|| old.other_field_accuracies.get(path).copied());
        ("accuracy", Some(path), before, after)
    });
    let totals = totals.map(|(score, before, after)| (score, None, before, after));
    let scores = totals.into_iter().chain(fields);
    scores
        .filter_map(|(score, field, before, after)| {
            let (before, after) = (before?, after?);
            let loss = match score {
                "valid_but_wrong" => after - before,
                _ => before - after,
            };
            (loss > tolerance + EPSILON).then(|| Regression {
                mode,
                score,
                field: field.cloned(),
                before,
                after,
            })
        })
        .collect()
}

fn find_changed_records(
    mode: Mode,
    old: &[FailedRecord],
    new: &[FailedRecord],
) -> Vec<ChangedRecord> {
    let [old, new] =
        [old, new].map(|records| BTreeMap::from_iter(records.iter().map(|it| (it.index, it))));
    let indices: BTreeSet<&usize> = old.keys().chain(new.keys()).collect();
    let compare_record = |index: &usize| {
        let records = [old.get(index), new.get(index)];
        let id = records.iter().flatten().next()?.id.clone();
        let [before, after] = records.map(|record| RecordResult {
            stage: record.map_or(Stage::Accepted, |it| it.stage),
            wrong_fields: record.map(|it| it.wrong_fields.clone()).unwrap_or_default(),
        });
        (before != after).then_some(ChangedRecord {
            mode,
            id,
            before,
            after,
        })
    };
    indices.into_iter().filter_map(compare_record).collect()
}

impl BaselineComparison {
    fn find_scoring_change(&self) -> Option<&str> {
        (self.changes.iter().map(String::as_str)).find(|change| SCORING_CHANGES.contains(change))
    }

    /// The reasons for `status`, the changed records and the changed inputs, one in each line.
    pub fn format_lines(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(
            self.regressions
                .iter()
                .map(|it| format!("regression: {it}")),
        );
        if let Some(change) = self.find_scoring_change() {
            lines.push(format!(
                "the scores cannot be compared, because the {change} changed; use the baseline's \
                 --fixtures, --limit and --ignore-case, or save a new baseline with --json"
            ));
        } else if lines.is_empty() {
            lines.push("no score fell below the baseline".to_owned());
        }
        match &self.changed_records {
            Some(records) => {
                let described = records.iter().take(MAX_DESCRIBED_RECORDS);
                lines.extend(described.map(|record| format!("changed: {record}")));
                if records.len() > MAX_DESCRIBED_RECORDS {
                    lines.push(format!("--json lists all {} changed records", records.len()));
                }
            }
            None if self.status == BaselineStatus::Incomparable => {}
            None => lines.push(
                "the baseline does not list its records; save a new one with --json to see which change"
                    .to_owned(),
            ),
        }
        lines.push(match &self.changes[..] {
            [] => "no input or setting has changed since the baseline".to_owned(),
            changes => format!("changed since the baseline: {}", changes.join(", ")),
        });
        lines
    }
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.mode, self.score)?;
        if let Some(field) = &self.field {
            write!(f, " of {}", format_path(field))?;
        }
        let verb = if self.after > self.before {
            "rose"
        } else {
            "fell"
        };
        write!(f, " {verb} from {:.3} to {:.3}", self.before, self.after)
    }
}

impl fmt::Display for ChangedRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = [&self.before, &self.after].map(|result| {
            let fields = Vec::from_iter(result.wrong_fields.iter().map(|path| format_path(path)));
            match fields.is_empty() {
                true => result.stage.to_string(),
                false => format!("wrong in {}", fields.join(", ")),
            }
        });
        let id = format_path(&to_line(&self.id));
        write!(
            f,
            "{}: record {id} was {before}, and is now {after}",
            self.mode
        )
    }
}
