//! Python's end of one extraction call: it receives a [`Worker`]'s events and answers them.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use maskwright_contract::Violation;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::{ModelError, convert_pipeline_error, create_fork_error};
use crate::process::{ProcessLocal, SIGNAL_INTERVAL};
use crate::worker::{Connection, Event, Response, Worker};

/// The usual size of a main thread's stack. Deeply nested schemas and values recurse.
const WORKER_STACK_BYTES: usize = 8 << 20;

struct Channels {
    events: Mutex<Receiver<Event>>,
    responses: Sender<Response>,
    /// The extractor has a weak reference to this, to detect a reentrant call.
    _token: Arc<()>,
}

#[pyclass(module = "maskwright._native")]
pub struct Run(Option<ProcessLocal<Channels>>);

impl Run {
    pub fn start(worker: Worker, token: Arc<()>) -> PyResult<Run> {
        let (event_sender, events) = mpsc::channel();
        let (responses, response_receiver) = mpsc::channel();
        let connection = Connection {
            events: event_sender,
            responses: Mutex::new(response_receiver),
        };
        thread::Builder::new()
            .name("maskwright".to_owned())
            .stack_size(WORKER_STACK_BYTES)
            .spawn(move || worker.run(connection))?;
        Ok(Run(Some(ProcessLocal::new(Channels {
            events: Mutex::new(events),
            responses,
            _token: token,
        }))))
    }

    fn get_channels(&self) -> PyResult<&Channels> {
        let channels = self.0.as_ref();
        let channels = channels.ok_or_else(|| PyRuntimeError::new_err("the run is closed"))?;
        channels.get().ok_or_else(create_fork_error)
    }

    fn send_response(&self, response: Response) -> PyResult<()> {
        // If the worker has ended, `receive_event` reports why.
        self.get_channels()?.responses.send(response).ok();
        Ok(())
    }
}

#[pymethods]
impl Run {
    /// Waits for ("text", "", None), ("check", value, None) or ("result", line, accepted value).
    /// A run over a file has the events of [`Event::Report`] instead of texts and results.
    /// Returns None when the run is complete.
    fn receive_event(
        &self,
        py: Python,
    ) -> PyResult<Option<(&'static str, String, Option<String>)>> {
        loop {
            py.check_signals()?;
            let events = &self.get_channels()?.events;
            let event = py.detach(|| {
                let events = events.lock().unwrap_or_else(PoisonError::into_inner);
                events.recv_timeout(SIGNAL_INTERVAL)
            });
            return match event {
                Ok(Event::TextRequest) => Ok(Some(("text", String::new(), None))),
                Ok(Event::CheckRequest { value }) => Ok(Some(("check", value, None))),
                Ok(Event::Result { line, value }) => Ok(Some(("result", line, value))),
                Ok(Event::Report(kind, content, detail)) => Ok(Some((kind, content, detail))),
                Ok(Event::Finished(result)) => {
                    result.map(|()| None).map_err(convert_pipeline_error)
                }
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => Err(ModelError::new_err(
                    "the inference thread panicked; its message is on stderr",
                )),
            };
        }
    }

    /// A missing text or a string that is not Unicode stops only its own record.
    fn send_text(&self, text: Option<&Bound<PyString>>) -> PyResult<()> {
        self.send_response(match text.map(|text| text.to_str()) {
            Some(Ok(text)) => Response::Text(text.to_owned()),
            Some(Err(_)) => {
                Response::InvalidText("the text has a lone surrogate, so it is not Unicode")
            }
            None => Response::InvalidText("the text is missing"),
        })
    }

    fn end_input(&self) -> PyResult<()> {
        self.send_response(Response::EndOfInput)
    }

    /// Answers a check with the path and the message of each violation.
    fn send_violations(&self, violations: Vec<(String, String)>) -> PyResult<()> {
        let violations = violations
            .into_iter()
            .map(|(path, message)| Violation::new(path, message));
        self.send_response(Response::Violations(violations.collect()))
    }

    /// Cancels the remaining records. The worker ends after its current step.
    fn close(&mut self) {
        self.0 = None;
    }
}
