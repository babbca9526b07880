//! The inputs and settings that produced a results file. It is stored beside it, as `NAME.run`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Not;
use std::path::Path;

use maskwright_contract::Date;
use maskwright_extract::{
    Engine, ManifestSettings, Scale, Task, TimeZone, digest_model, parse_time_zone,
};
use maskwright_model_store::Catalogue;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::{Config, StartMode};
use crate::error::{Difference, Error, IoContext, Result};
use crate::event::Notice;
use crate::input::InputVersion;
use crate::sidecar::{
    copy_permissions, get_manifest_path, get_temporary_manifest_path, has_results,
};

/// The version of the manifest and of the rows that it describes.
const VERSION: u64 = 2;
/// The default model of every release that wrote version 1.
const VERSION_1_DEFAULT_MODEL: &str = "smollm2-360m";

/// Whether a run in `start_mode` would continue the results in `output`.
pub fn has_stored_run(output: &Path, start_mode: StartMode) -> bool {
    matches!(Manifest::load_if_continued(output, start_mode), Ok(Some(_)))
}

/// What a resumed run uses unless its caller sets another value. The system's date and time zone
/// and the default model may all have changed since the run started.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoredDefaults {
    /// The current date if the input has grown, since the new records are not of the stored one.
    pub today: Date,
    /// `None` if the run stored no zone, or one that this machine does not know.
    pub time_zone: Option<TimeZone>,
    /// The catalogue name of the default model when the run started.
    pub model: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u64,
    /// A digest, as are `schema`, both prompts and `model`. `None` for a stream.
    input: Option<String>,
    /// How `input` relates to the stored run's.
    #[serde(skip)]
    input_version: InputVersion,
    /// A table's columns from the input. Records that are added later may have other keys too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_column_count: Option<usize>,
    /// The files of an input directory, in the order of their records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub input_files: Vec<String>,
    schema: String,
    /// Of the user's instructions and examples. `None` in version 1.
    user_prompt: Option<String>,
    /// Of the whole prompt. Only version 1 stored it.
    #[serde(rename = "prompt", skip_serializing)]
    whole_prompt: Option<String>,
    model: String,
    /// The name of the default model when the run started, whether or not the run used it.
    #[serde(default = "get_version_1_default_model")]
    default_model: String,
    today: Date,
    /// `None` in version 1, and for a system zone without a name.
    time_zone: Option<String>,
    /// The settings that are the same for every result, keyed by flag.
    settings: Map<String, Value>,
    /// The settings that a retry may change, keyed by flag.
    #[serde(rename = "effort")]
    retry_settings: Map<String, Value>,
    /// Each other `retry_settings` that a retry has used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    retried_with: Vec<Map<String, Value>>,
    /// The scale of confidence, if it was fitted to the examples. A continued run keeps it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence_scale: Option<Scale>,
    /// The digests of the rejected rows as they were written. `None` until the output is complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected_digests: Option<BTreeSet<String>>,
    /// Whether some of those digests were taken on resuming, when the rows may have been edited.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_unverified_rows: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_file: Option<RetryFile>,
    /// The digest of an `.xlsx` output as a run last wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workbook: Option<String>,
}

/// The origin of `NAME.retry`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RetryFile {
    Own,
    /// It existed before the run started.
    Foreign,
}

impl Manifest {
    pub fn new(
        input_version: InputVersion,
        task: &Task,
        engine: &Engine,
        config: &Config,
    ) -> Result<Manifest> {
        let model = engine.model();
        let mut settings = task.settings().to_manifest_settings();
        settings.fixed.extend([
            ("keep-raw".to_owned(), config.keep_raw.into()),
            ("explode".to_owned(), config.explode.clone().into()),
        ]);
        Ok(Manifest {
            version: VERSION,
            input: input_version.digest.clone(),
            input_version,
            input_column_count: None,
            input_files: Vec::new(),
            schema: task.schema().digest(),
            user_prompt: Some(task.get_user_prompt_digest().to_owned()),
            whole_prompt: Some(task.prompt().digest()),
            model: digest_model(model).with_path(model.path())?,
            default_model: Catalogue::load_embedded().default,
            today: settings.today,
            time_zone: settings.time_zone,
            settings: settings.fixed,
            retry_settings: settings.retryable,
            retried_with: Vec::new(),
            confidence_scale: task.get_fitted_scale().cloned(),
            rejected_digests: None,
            has_unverified_rows: false,
            retry_file: None,
            workbook: None,
        })
    }

    pub fn into_defaults(self, has_input_grown: bool) -> StoredDefaults {
        StoredDefaults {
            today: if has_input_grown {
                Date::today()
            } else {
                self.today
            },
            time_zone: self.time_zone.as_deref().and_then(parse_time_zone),
            model: self.default_model,
        }
    }

    pub fn get_input_digest(&self) -> Option<&str> {
        self.input.as_deref()
    }

    /// The manifest of the results in `output`, or `None` if there are none to continue.
    pub fn load_if_continued(output: &Path, start_mode: StartMode) -> Result<Option<Manifest>> {
        if start_mode == StartMode::Overwrite || !has_results(output) {
            return Ok(None);
        }
        Manifest::load(output).map(Some)
    }

    pub fn load(output: &Path) -> Result<Manifest> {
        let path = get_manifest_path(output);
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(Error::MissingManifest {
                    path,
                    output: output.to_owned(),
                });
            }
            text => text.with_path(&path)?,
        };
        let create_error = |cause| Error::CorruptManifest {
            path: path.clone(),
            cause,
        };
        let stored: Value = serde_json::from_slice(&text).map_err(|it| create_error(Some(it)))?;
        let version = stored["version"]
            .as_u64()
            .ok_or_else(|| create_error(None))?;
        if version > VERSION {
            return Err(Error::UnsupportedVersion { path, version });
        }
        serde_json::from_value(stored).map_err(|it| create_error(Some(it)))
    }

    /// Replaces the manifest of `output`, atomically.
    pub fn save(&self, output: &Path) -> io::Result<()> {
        let (path, content) = (
            get_manifest_path(output),
            serde_json::to_string_pretty(self)? + "\n",
        );
        if fs::read(&path).is_ok_and(|stored| stored == content.as_bytes()) {
            return Ok(());
        }
        let temporary_path = get_temporary_manifest_path(output);
        let mut file = File::create(&temporary_path)?;
        if let Ok(original) = fs::metadata(&path) {
            copy_permissions(&original, &file)?;
        }
        file.write_all(content.as_bytes())?;
        file.sync_all()?;
        fs::rename(temporary_path, path)
    }

    /// Fails unless a run with the manifest `new` may continue the results in `output`. Upgrades
    /// this manifest to the current version, and records the settings of a retry.
    pub fn merge_run(
        &mut self,
        new: &Manifest,
        output: &Path,
        start_mode: StartMode,
    ) -> Result<Vec<Notice>> {
        if self.input.is_none() || new.input.is_none() {
            return Err(Error::StreamNotResumable {
                path: output.to_owned(),
            });
        }
        let has_grown = new.input_version.extends_input(self.input.as_deref());
        let has_user_prompt = self.user_prompt.is_some();
        let comparisons = [
            (Difference::Input, self.input == new.input || has_grown),
            (Difference::Schema, self.schema == new.schema),
            (
                Difference::Prompt,
                !has_user_prompt || self.user_prompt == new.user_prompt,
            ),
            (Difference::Model, self.model == new.model),
            (
                Difference::Today {
                    stored_date: self.today,
                },
                self.today == new.today || has_grown,
            ),
        ];
        let unequal = comparisons.into_iter().filter(|(_, is_equal)| !is_equal);
        let mut differences = Vec::from_iter(unequal.map(|(difference, _)| difference));
        if self.time_zone.is_some() && self.time_zone != new.time_zone {
            differences.push(Difference::Setting {
                flag: "time-zone".to_owned(),
                stored_value: self.time_zone.clone().into(),
            });
        }
        differences.extend(compare_settings(&self.settings, &new.settings));
        let mut retry_differences = compare_settings(&self.retry_settings, &new.retry_settings);
        if start_mode != StartMode::RetryFailed {
            differences.append(&mut retry_differences);
        }
        if !differences.is_empty() {
            return Err(Error::IncompatibleRun {
                path: output.to_owned(),
                differences,
            });
        }

        // A digest of the whole prompt does not show whether the user or the release changed it.
        let is_prompt_unverified = !has_user_prompt && self.whole_prompt != new.whole_prompt;
        let mut notices = Vec::from_iter(is_prompt_unverified.then_some(Notice::OutdatedPrompt));
        self.version = VERSION;
        self.today = new.today;
        self.input.clone_from(&new.input);
        self.input_files.clone_from(&new.input_files);
        self.input_column_count = new.input_column_count;
        self.user_prompt.clone_from(&new.user_prompt);
        self.time_zone.clone_from(&new.time_zone);
        if !retry_differences.is_empty() {
            notices.push(Notice::RetrySettingsChanged {
                differences: retry_differences,
            });
            if !self.retried_with.contains(&new.retry_settings) {
                self.retried_with.push(new.retry_settings.clone());
            }
        }
        Ok(notices)
    }
}

fn get_version_1_default_model() -> String {
    VERSION_1_DEFAULT_MODEL.to_owned()
}

fn compare_settings(stored: &Map<String, Value>, new: &Map<String, Value>) -> Vec<Difference> {
    let changes = ManifestSettings::find_changes(stored, new).into_iter();
    Vec::from_iter(changes.map(|(flag, stored_value)| Difference::Setting { flag, stored_value }))
}
