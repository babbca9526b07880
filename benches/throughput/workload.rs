//! A schema with labelled records, and a timed run of the engine on them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use maskwright_core::{Options, Schema};
use maskwright_extract::{CompiledSchema, Example, Extractor, Outcome, Task, TaskConfig};
use maskwright_llama::Model;
use maskwright_model_store::Store;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub struct Workload {
    schema: Arc<Schema>,
    pub records: Vec<Example>,
}

/// One side's answers to the records.
pub struct Run {
    /// Each last completion, and whether it was returned as a result. The server returns all.
    pub answers: Vec<(Value, bool)>,
    pub evaluated_tokens: u64,
    pub elapsed: Duration,
}

impl Run {
    pub fn get_record_rate(&self) -> f64 {
        self.answers.len() as f64 / self.elapsed.as_secs_f64()
    }
}

impl Workload {
    pub fn new(schema_path: &Path, records: Vec<Example>) -> Result<Workload> {
        let schema = Arc::new(Schema::from_file(schema_path, &Default::default())?);
        Ok(Workload { schema, records })
    }

    pub fn load(schema_path: &Path, records_path: &Path) -> Result<Workload> {
        let records = read_json_lines(records_path)?;
        ensure!(
            !records.is_empty(),
            "{} has no records",
            records_path.display()
        );
        Workload::new(schema_path, records)
    }

    pub fn compile_schema(&self, model: &Model) -> Result<Arc<CompiledSchema>> {
        let (schema, options) = (self.schema.clone(), Options::extraction());
        Ok(Arc::new(CompiledSchema::new(
            schema,
            model.vocabulary(),
            options,
        )?))
    }

    pub fn create_task(&self, model: &Model, config: TaskConfig) -> Result<Task> {
        Ok(Task::new(model, self.compile_schema(model)?, config)?)
    }

    pub fn get_schema_json(&self) -> Result<Value> {
        let source = self.schema.source(self.schema.root());
        Ok(serde_json::from_str(&self.schema.to_json(source))?)
    }

    pub fn get_texts(&self) -> impl Iterator<Item = String> + Clone + Send {
        self.records.iter().map(|record| record.text.clone())
    }
}

pub fn read_json_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let name = path.display().to_string();
    let lines = std::fs::read_to_string(path).context(name.clone())?;
    let values = serde_json::Deserializer::from_str(&lines).into_iter();
    values.collect::<Result<_, _>>().context(name)
}

pub fn resolve_model(name: &str) -> Result<PathBuf> {
    Ok(Store::from_env(maskwright::catalogue()).resolve(name, &mut |_| {})?)
}

/// On a new `extractor`, the time includes creating the context and evaluating the shared prefix.
pub fn run_extractor(
    extractor: &mut Extractor,
    texts: impl Iterator<Item = String>,
) -> Result<Run> {
    observe_extractor(extractor, texts, |_| {})
}

/// As [`run_extractor`], and calls `on_outcome` for each text in order.
pub fn observe_extractor(
    extractor: &mut Extractor,
    texts: impl Iterator<Item = String>,
    mut on_outcome: impl FnMut(&Outcome),
) -> Result<Run> {
    let count_tokens = |it: &Extractor| it.engine().scheduler().stats().evaluated_tokens;
    let (start, earlier_tokens) = (Instant::now(), count_tokens(extractor));
    let mut parse_answer = |outcome: Outcome| {
        on_outcome(&outcome);
        let value = (outcome.get_completion())
            .and_then(|completion| serde_json::from_str(&completion.text).ok());
        (value.unwrap_or_default(), outcome.value().is_some())
    };
    let answers = (extractor.extract_many(texts))
        .map(|outcome| outcome.map(&mut parse_answer))
        .collect::<Result<_, _>>()?;
    Ok(Run {
        answers,
        evaluated_tokens: count_tokens(extractor) - earlier_tokens,
        elapsed: start.elapsed(),
    })
}
