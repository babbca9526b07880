//! A task's directory: `schema.json`, the labelled examples in `pool.jsonl`, and `test.jsonl`.

use std::fmt;
use std::num::ParseIntError;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use maskwright_evaluation::Fixture;
use maskwright_extract::Example;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::workload::{Workload, read_json_lines};

const SCHEMA_FILE: &str = "schema.json";

/// How many of the pool's examples a run gets, from the first on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExampleCount {
    First(usize),
    All,
}

impl FromStr for ExampleCount {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<ExampleCount, ParseIntError> {
        match text {
            "all" => Ok(ExampleCount::All),
            _ => text.parse().map(ExampleCount::First),
        }
    }
}

impl fmt::Display for ExampleCount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ExampleCount::First(count) => count.fmt(formatter),
            ExampleCount::All => formatter.pad("all"),
        }
    }
}

#[derive(Deserialize)]
struct LabelledRecord {
    id: Value,
    #[serde(flatten)]
    example: Example,
}

pub struct Dataset {
    pub name: String,
    /// The schema, and the records to score.
    pub workload: Workload,
    /// The id of each record of `workload`.
    pub ids: Vec<Value>,
    pool: Vec<Example>,
}

impl Dataset {
    /// Scores the first `limit` test records. With `is_development`, it scores the last `limit`
    /// records of the pool instead, at most half of it, and removes them from the pool.
    pub fn load(root: &Path, name: &str, limit: usize, is_development: bool) -> Result<Dataset> {
        let directory = root.join(name);
        let mut pool: Vec<LabelledRecord> = read_json_lines(&directory.join("pool.jsonl"))?;
        let mut records = match is_development {
            true => pool.split_off(pool.len() - limit.min(pool.len() / 2)),
            false => read_json_lines(&directory.join("test.jsonl"))?,
        };
        records.truncate(limit);
        ensure!(
            !records.is_empty(),
            "{} has no records to score",
            directory.display()
        );
        let (ids, records) = records.into_iter().map(|it| (it.id, it.example)).unzip();
        Ok(Dataset {
            name: name.to_owned(),
            workload: Workload::new(&directory.join(SCHEMA_FILE), records)?,
            ids,
            pool: pool.into_iter().map(|record| record.example).collect(),
        })
    }

    pub fn get_examples(&self, count: ExampleCount) -> &[Example] {
        match count {
            ExampleCount::First(count) => &self.pool[..count.min(self.pool.len())],
            ExampleCount::All => &self.pool,
        }
    }

    pub fn list_fixtures(&self) -> Vec<Fixture> {
        let create_fixture = |(id, record): (&Value, &Example)| Fixture {
            id: id.clone(),
            text: record.text.clone(),
            expected: Some(record.expected.clone()),
        };
        (self.ids.iter().zip(&self.workload.records))
            .map(create_fixture)
            .collect()
    }
}

/// The subdirectories of `root` that have a schema, in alphabetical order.
pub fn list_task_names(root: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in root
        .read_dir()
        .with_context(|| root.display().to_string())?
    {
        let entry = entry?;
        if entry.path().join(SCHEMA_FILE).is_file() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    ensure!(
        !names.is_empty(),
        "{} has no subdirectory with a {SCHEMA_FILE}",
        root.display()
    );
    names.sort();
    Ok(names)
}
