//! The thread that drives an engine during one extraction call.
//!
//! It never touches the interpreter: it sends an [`Event`] for whatever it needs from Python. Each
//! call has a new thread, because OpenMP keeps a pool for each thread, and a pool that existed
//! before a `fork` deadlocks the child.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};

use maskwright_contract::{Stage, Violation, to_line};
use maskwright_extract::{Batch, CalibrationNotice, Engine, Outcome, Task};
use maskwright_pipeline::{self as pipeline, Error, ResultColumns};

use crate::file_job::FileJob;
use crate::process::{NativeSection, suspend_section};

/// From the worker to Python. Values are JSON text, which keeps every digit.
pub enum Event {
    TextRequest,
    CheckRequest {
        value: String,
    },
    Result {
        line: String,
        value: Option<String>,
    },
    /// ("notice", message), or of a run over a file: ("started", completed count, total count),
    /// ("progress", completed count) or ("statistics", stage counts, summary).
    Report(&'static str, String, Option<String>),
    Finished(Result<(), Error>),
}

/// From Python to the worker, in answer to a request.
pub enum Response {
    Text(String),
    /// A record without a usable text, and the reason.
    InvalidText(&'static str),
    EndOfInput,
    Violations(Vec<Violation>),
}

/// The worker's ends of the two channels. Python cancels a run by dropping its ends.
pub struct Connection {
    pub events: Sender<Event>,
    pub responses: Mutex<Receiver<Response>>,
}

impl Connection {
    /// `None` if the run is cancelled.
    fn request_response(&self, event: Event) -> Option<Response> {
        self.events.send(event).ok()?;
        suspend_section(|| self.responses.lock().ok()?.recv().ok())
    }

    fn is_cancelled(&self) -> bool {
        let responses = self.responses.lock();
        !responses.is_ok_and(|it| matches!(it.try_recv(), Err(TryRecvError::Empty)))
    }
}

pub enum Job {
    /// Each text gives a result line.
    Lines {
        keep_raw: bool,
    },
    /// Each text gives an array of rows instead.
    Rows(ResultColumns),
    File(Box<FileJob>),
}

pub struct Worker {
    pub engine: Arc<Mutex<Engine>>,
    pub task: Task,
    pub job: Job,
    pub has_check: bool,
    /// Decremented if this run completes, which leaves no work in progress in the engine.
    pub incomplete_run_count: Arc<AtomicUsize>,
}

impl Worker {
    pub fn run(self, connection: Connection) {
        let _section = NativeSection::enter();
        let connection = Arc::new(connection);
        if let Some(result) = self.run_job(&connection).transpose() {
            connection.events.send(Event::Finished(result)).ok();
        }
    }

    /// `None` if the run is cancelled. Takes `self` so that the engine is dropped in the section.
    fn run_job(self, connection: &Arc<Connection>) -> Result<Option<()>, Error> {
        let task = self.create_task(connection.clone());
        // The worker of a cancelled run holds the engine until its current step ends.
        let engine = suspend_section(|| self.engine.lock());
        let mut engine = engine.unwrap_or_else(PoisonError::into_inner);
        let on_notice = |notice: CalibrationNotice| {
            let event = Event::Report("notice", notice.to_string(), None);
            connection.events.send(event).ok();
        };
        let is_cancelled = || suspend_section(|| connection.is_cancelled());
        // A run over a file may have a stored scale.
        if !matches!(self.job, Job::File(_))
            && !task.calibrate(&mut engine, on_notice, is_cancelled)?
        {
            return Ok(None);
        }
        let batch_result = match self.job {
            Job::Lines { keep_raw } => {
                extract_texts(Batch::new(&mut engine, &task), connection, |it| {
                    it.to_line(None, keep_raw)
                })
            }
            Job::Rows(columns) => extract_texts(Batch::new(&mut engine, &task), connection, |it| {
                to_line(&columns.list_rows(it))
            }),
            Job::File(job) => {
                let mut has_started = false;
                let result = extract_file(*job, &mut engine, &task, connection, &mut has_started);
                if !has_started {
                    self.incomplete_run_count.fetch_sub(1, Ordering::SeqCst);
                    return result;
                }
                result
            }
        };
        if let Ok(Some(())) = batch_result {
            self.incomplete_run_count.fetch_sub(1, Ordering::SeqCst);
        }
        batch_result
    }

    /// The task, with a check that forwards each value to Python.
    fn create_task(&self, connection: Arc<Connection>) -> Task {
        let mut settings = self.task.settings().clone();
        if self.has_check {
            settings.check = Some(Arc::new(move |value, _text| {
                let value = to_line(value);
                match connection.request_response(Event::CheckRequest { value }) {
                    Some(Response::Violations(violations)) => Ok(violations),
                    _ => Err("the run was cancelled".into()),
                }
            }));
        }
        self.task.with_settings(settings)
    }
}

/// `None` if the run is cancelled.
fn extract_texts(
    mut batch: Batch<'_, ()>,
    connection: &Connection,
    format_result: impl Fn(&Outcome) -> String,
) -> Result<Option<()>, Error> {
    let mut has_input = true;
    while has_input || !batch.is_empty() {
        if has_input && batch.has_capacity() {
            match connection.request_response(Event::TextRequest) {
                Some(Response::Text(text)) => batch.push((), text)?,
                Some(Response::InvalidText(reason)) => {
                    batch.push_outcome((), Outcome::refused(Stage::Empty, reason));
                }
                Some(Response::EndOfInput) => has_input = false,
                Some(Response::Violations(_)) | None => return Ok(None),
            }
            continue;
        }
        if suspend_section(|| connection.is_cancelled()) {
            return Ok(None);
        }
        for ((), outcome) in batch.step()? {
            let (line, value) = (format_result(&outcome), outcome.value().map(to_line));
            connection.events.send(Event::Result { line, value }).ok();
        }
    }
    Ok(Some(()))
}

/// `None` if the run is cancelled. Sets `has_started` before it uses the engine.
fn extract_file(
    job: FileJob,
    engine: &mut Engine,
    task: &Task,
    connection: &Connection,
    has_started: &mut bool,
) -> Result<Option<()>, Error> {
    let report = |kind, content, detail| {
        connection
            .events
            .send(Event::Report(kind, content, detail))
            .ok();
    };
    let on_event = |event| match event {
        pipeline::Event::Notice(notice) => {
            *has_started |= matches!(notice, pipeline::Notice::Calibration(_));
            report("notice", notice.to_string(), None)
        }
        pipeline::Event::Started {
            completed_count,
            total_count,
        } => {
            *has_started = true;
            report(
                "started",
                completed_count.to_string(),
                total_count.map(|it| it.to_string()),
            );
        }
        pipeline::Event::Progress { completed_count } => {
            report("progress", completed_count.to_string(), None)
        }
        _ => {}
    };
    let is_cancelled = || suspend_section(|| connection.is_cancelled());
    match job.run(engine, task, on_event, is_cancelled) {
        Err(Error::Cancelled) => Ok(None),
        result => {
            let statistics = result?;
            report(
                "statistics",
                to_line(&statistics.stage_counts),
                Some(statistics.to_string()),
            );
            Ok(Some(()))
        }
    }
}
