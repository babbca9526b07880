//! The resumable run from a file to a file, as a [worker](crate::worker)'s job.

use std::path::PathBuf;

use maskwright_extract::{Builder, Engine, Task, format_time_zone};
use maskwright_pipeline::{Config, Event, Output, Pipeline, Result, RunStatistics, StartMode};
use maskwright_record_io::is_stream;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::tables::InputArguments;

/// The keyword arguments of `extract_file` that concern the run.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct RunArguments {
    input: PathBuf,
    output: PathBuf,
    limit: Option<u64>,
    explode: Option<String>,
    overwrite: bool,
    retry_failed: bool,
}

/// What builds an extractor's task again, with the defaults of a stored run.
#[derive(Clone)]
pub struct TaskSource {
    pub builder: Builder,
    pub has_explicit_today: bool,
    /// The files of the schema, the examples, the model and its adapter.
    pub paths: Vec<PathBuf>,
}

pub struct FileJob {
    input: PathBuf,
    output: PathBuf,
    config: Config,
    source: TaskSource,
}

impl FileJob {
    pub fn new(
        run: RunArguments,
        input: InputArguments,
        keep_raw: bool,
        source: TaskSource,
    ) -> PyResult<FileJob> {
        // Reading a stream could block the interpreter's exit.
        if is_stream(&run.input) {
            return Err(PyValueError::new_err(
                "input must be a file or a directory; pass a stream's texts to extract_many",
            ));
        }
        let start_mode = match (run.overwrite, run.retry_failed) {
            (true, true) => {
                return Err(PyValueError::new_err(
                    "pass overwrite or retry_failed, not both",
                ));
            }
            (true, _) => StartMode::Overwrite,
            (_, true) => StartMode::RetryFailed,
            _ => StartMode::Resume,
        };
        let config = Config {
            input: input.into_options()?,
            start_mode,
            limit: run.limit,
            explode: run.explode,
            keep_raw,
            protected_paths: source.paths.clone(),
        };
        Ok(FileJob {
            input: run.input,
            output: run.output,
            config,
            source,
        })
    }

    pub fn run(
        self,
        engine: &mut Engine,
        task: &Task,
        on_event: impl FnMut(Event),
        is_cancelled: impl FnMut() -> bool,
    ) -> Result<RunStatistics> {
        let mut pipeline =
            Pipeline::open(self.input, Output::File(self.output), self.config, on_event)?;
        pipeline.set_cancellation(is_cancelled);
        let (mut settings, original) = (task.settings().clone(), task.settings());
        if let Some(stored) = pipeline.get_stored_defaults() {
            if !self.source.has_explicit_today {
                settings.today = stored.today;
            }
            settings.time_zone = settings.time_zone.or_else(|| stored.time_zone.clone());
        }
        let [zone, original_zone] =
            [&settings, original].map(|it| format_time_zone(&it.get_time_zone()));
        if settings.today == original.today && zone == original_zone {
            return pipeline.run_task(engine, task);
        }
        let task = self
            .source
            .builder
            .settings(settings)
            .build_task(engine.model())?;
        pipeline.run_task(engine, &task)
    }
}
