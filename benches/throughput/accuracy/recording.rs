//! The stored results of one run: `TASK.EXAMPLES.SYSTEM.jsonl` has a line for each record, and the
//! `.json` file beside it describes the run.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use maskwright_contract::to_line;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dataset::ExampleCount;
use crate::score::Score;
use crate::workload::read_json_lines;

/// What produces the answers. The order is that of the report's rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum System {
    Maskwright,
    /// The `prompt` mode of `decode compare`.
    Prompt,
    /// llama-server with maskwright's messages.
    LlamaServer,
    /// llama-server with the schema as JSON in its system prompt.
    LlamaServerSchema,
}

impl System {
    pub fn get_name(self) -> &'static str {
        match self {
            System::Maskwright => "maskwright",
            System::Prompt => "prompt",
            System::LlamaServer => "llama-server",
            System::LlamaServerSchema => "llama-server-schema",
        }
    }
}

/// Identifies a run within a directory.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunKey {
    pub examples: ExampleCount,
    pub system: System,
    pub task: String,
}

impl RunKey {
    pub fn get_name(&self) -> String {
        format!("{}.{}.{}", self.task, self.examples, self.system.get_name())
    }

    /// The file that describes the run. It is written last, so the run is complete if it exists.
    pub fn get_metadata_path(&self, directory: &Path) -> PathBuf {
        directory.join(self.get_name() + ".json")
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RunMetadata {
    #[serde(flatten)]
    pub key: RunKey,
    pub model: PathBuf,
    pub today: String,
    pub is_development: bool,
    pub grounding: bool,
    /// The fastest of llama-server's settings, which is the one recorded.
    pub server_setting: Option<String>,
    pub records_per_second: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    /// Only for an accepted result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// `None` for llama-server, whose answers are not validated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// The parsed last completion, unless it failed for a reason other than a chosen candidate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub completion: Option<Value>,
    /// The slots of the last completion. They stay JSON, so that a recording still serves as a
    /// baseline after their type changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slots: Option<Value>,
    /// The decisions of the last completion, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decisions: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedAnswer {
    pub id: Value,
    pub expected: Value,
    #[serde(flatten)]
    pub answer: Answer,
}

impl RecordedAnswer {
    pub fn compute_score(&self) -> Score {
        Score::new(&self.expected, self.answer.value.as_ref())
    }
}

#[derive(Clone)]
pub struct Recording {
    pub metadata: RunMetadata,
    pub records: Vec<RecordedAnswer>,
}

impl Recording {
    pub fn save(&self, directory: &Path) -> Result<()> {
        let write_file = |path: &Path, text: String| {
            fs::write(path, text).with_context(|| path.display().to_string())
        };
        let metadata_path = self.metadata.key.get_metadata_path(directory);
        let lines = self.records.iter().map(|record| to_line(record) + "\n");
        write_file(&metadata_path.with_extension("jsonl"), lines.collect())?;
        write_file(&metadata_path, to_line(&self.metadata) + "\n")
    }

    /// Loads every complete run of `directory`.
    pub fn load_all(directory: &Path) -> Result<Vec<Recording>> {
        let mut recordings = Vec::new();
        for entry in (directory.read_dir()).with_context(|| directory.display().to_string())? {
            let path = entry?.path();
            let metadata_path = path.with_extension("json");
            if path.extension().is_some_and(|it| it == "jsonl") && metadata_path.is_file() {
                let metadata = serde_json::from_slice(&fs::read(&metadata_path)?);
                recordings.push(Recording {
                    metadata: metadata.with_context(|| metadata_path.display().to_string())?,
                    records: read_json_lines(&path)?,
                });
            }
        }
        ensure!(
            !recordings.is_empty(),
            "{} has no recording",
            directory.display()
        );
        Ok(recordings)
    }

    pub fn compute_score(&self) -> Score {
        self.records.iter().map(RecordedAnswer::compute_score).sum()
    }
}
