//! The engine under `maskwright.Extractor`.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use maskwright_extract::{Builder, Engine, Error, Task, TaskConfig};
use maskwright_llama::{Model, system_info};
use maskwright_pipeline::labels::{ExampleFile, read_examples};
use maskwright_pipeline::{ExtraColumns, FieldLayout, ResultColumns};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::constraint::list_unenforced;
use crate::error::{
    FileError, ModelError, OrRaise, SchemaError, convert_extract_error, convert_pipeline_error,
    create_fork_error, log_warning,
};
use crate::file_job::{FileJob, RunArguments, TaskSource};
use crate::grammar::{get_grammar_path, read_grammar_arguments};
use crate::process::{ProcessLocal, run_detached};
use crate::run::Run;
use crate::schema::Source;
use crate::settings::read_settings;
use crate::tables::InputArguments;
use crate::worker::{Job, Worker};

#[derive(FromPyObject)]
enum ExampleSource {
    Json(String),
    File(PathBuf, InputArguments),
}

/// Holds no Python object, so it cannot be part of a reference cycle.
#[pyclass(module = "maskwright._native")]
pub struct Extractor {
    model: Model,
    task: Task,
    task_source: TaskSource,
    engine: ProcessLocal<Arc<Mutex<Engine>>>,
    /// The runs that are in progress, were cancelled or failed. Their threads may hold locks in
    /// `task` and `model`.
    incomplete_run_count: Arc<AtomicUsize>,
    /// Has a strong reference while a run is open.
    run_token: Weak<()>,
    has_gpu: bool,
}

#[pymethods]
impl Extractor {
    #[new]
    fn new(
        schema: &Bound<PyAny>,
        model: Option<PathBuf>,
        draft: Option<&Bound<PyAny>>,
        documents: Option<&Bound<PyDict>>,
        instructions: Option<String>,
        examples: Option<ExampleSource>,
        arguments: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let py = schema.py();
        // Invalid arguments must fail before a model is downloaded.
        let settings = read_settings(arguments)?;
        let model_options = settings.get_model_options();
        let (mut builder, source_path) = match read_grammar_arguments(schema, arguments)? {
            Some(grammar) => (Builder::from_grammar(grammar), get_grammar_path(arguments)?),
            None => {
                let source = Source::new(schema, draft, documents)?;
                (Builder::from_schema(source.load()?), source.get_path())
            }
        };
        let schema = builder.load_schema().map_err(convert_extract_error)?;
        let (mut examples_path, mut file) = (None, ExampleFile::default());
        let examples = match examples {
            None => None,
            Some(ExampleSource::Json(json)) => {
                let examples =
                    serde_json::from_str(&json).map_err(|error| format!("the examples: {error}"));
                Some(examples.or_raise::<PyValueError>()?)
            }
            Some(ExampleSource::File(path, arguments)) => {
                let mut options = arguments.into_options()?;
                options.sheet_flag = Some("examples_sheet");
                file = run_detached(py, || read_examples(&path, &schema, &options, &settings))
                    .or_raise::<FileError>()?;
                if let Some(notice) = file.describe_unlabelled_rows() {
                    log_warning(py, &format!("{}: {notice}", path.display()))?;
                }
                examples_path = Some(path);
                Some(std::mem::take(&mut file.examples))
            }
        };
        let lora_path = settings.lora.clone();
        let mut builder = builder.task_config(TaskConfig {
            instructions,
            examples,
            settings,
        });
        let convert_error = |error: Error| match (&error, &examples_path) {
            (Error::Example { number, .. }, Some(path)) => {
                let (path, line) = (path.display(), file.lines[number - 1]);
                SchemaError::new_err(format!("{path}: {error} (line {line})"))
            }
            _ => convert_extract_error(error),
        };
        let has_explicit_today = !arguments.get_item("today")?.is_none();
        let path = crate::model::pull(py, model)?;
        let paths = [
            source_path,
            examples_path.clone(),
            Some(path.clone()),
            lora_path,
        ];
        run_detached(py, || {
            let model = Model::load(&path, model_options).or_raise::<ModelError>()?;
            (builder.compile_schema(model.vocabulary())).map_err(convert_extract_error)?;
            let extractor = builder.clone().build_with_model(&model);
            let (engine, task) = extractor.map_err(convert_error)?.into_parts();
            Ok(Self {
                task_source: TaskSource {
                    builder,
                    has_explicit_today,
                    paths: paths.into_iter().flatten().collect(),
                },
                engine: share_engine(engine),
                model,
                task,
                incomplete_run_count: Arc::default(),
                run_token: Weak::new(),
                has_gpu: !system_info().gpus.is_empty(),
            })
        })
    }

    #[getter]
    fn unenforced<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        list_unenforced(py, self.task.schema().constraint())
    }

    /// Starts a worker thread that requests texts, and checks if `has_check`, until it is closed.
    fn start_run(&mut self, keep_raw: bool, has_check: bool) -> PyResult<Run> {
        self.start_job(Job::Lines { keep_raw }, has_check)
    }

    /// The name and the type of each column that `start_table_run` adds to `input_columns`.
    fn list_result_columns(
        &self,
        keep_raw: bool,
        explode: Option<&str>,
        input_columns: Vec<String>,
    ) -> PyResult<Vec<(String, String)>> {
        let columns = self.create_result_columns(keep_raw, explode)?;
        let types = columns.list_types().into_iter().map(|it| format!("{it:?}"));
        Ok(columns
            .list_names(&input_columns)
            .into_iter()
            .zip(types)
            .collect())
    }

    /// Like `start_run`, but each result is an array of rows.
    fn start_table_run(
        &mut self,
        keep_raw: bool,
        has_check: bool,
        explode: Option<&str>,
    ) -> PyResult<Run> {
        self.start_job(
            Job::Rows(self.create_result_columns(keep_raw, explode)?),
            has_check,
        )
    }

    /// Starts a worker thread that runs from a file to a file.
    fn start_file_run(
        &mut self,
        keep_raw: bool,
        has_check: bool,
        run: RunArguments,
        input: InputArguments,
    ) -> PyResult<Run> {
        let job = FileJob::new(run, input, keep_raw, self.task_source.clone())?;
        self.start_job(Job::File(Box::new(job)), has_check)
    }
}

impl Extractor {
    fn create_result_columns(
        &self,
        has_raw: bool,
        explode: Option<&str>,
    ) -> PyResult<ResultColumns> {
        let schema = self.task.schema();
        let layout =
            FieldLayout::new(schema.schema(), true, explode).map_err(convert_pipeline_error)?;
        let extras = ExtraColumns {
            has_confidence: self.task.settings().confidence,
            has_spans: schema.contract().needs_text(),
            has_raw,
        };
        Ok(ResultColumns::new(layout, extras))
    }

    fn start_job(&mut self, job: Job, has_check: bool) -> PyResult<Run> {
        // A forked child needs an engine of its own. GPU drivers do not survive a fork.
        let is_fork_safe = !self.has_gpu && self.incomplete_run_count.load(Ordering::SeqCst) == 0;
        if self.engine.get().is_none() && is_fork_safe {
            let engine = Engine::new(&self.model, self.task.settings().get_scheduler_options());
            self.engine = share_engine(engine.map_err(convert_extract_error)?);
            self.run_token = Weak::new();
        }
        let engine = self.engine.get().ok_or_else(create_fork_error)?;
        if self.run_token.strong_count() > 0 {
            return Err(PyRuntimeError::new_err(
                "this Extractor is already running in this thread; \
                 use a second Extractor inside check, on_result or the input iterator",
            ));
        }
        let token = Arc::new(());
        self.run_token = Arc::downgrade(&token);
        self.incomplete_run_count.fetch_add(1, Ordering::SeqCst);
        let worker = Worker {
            engine: engine.clone(),
            task: self.task.clone(),
            job,
            has_check,
            incomplete_run_count: self.incomplete_run_count.clone(),
        };
        Run::start(worker, token)
    }
}

fn share_engine(engine: Engine) -> ProcessLocal<Arc<Mutex<Engine>>> {
    ProcessLocal::new(Arc::new(Mutex::new(engine)))
}
