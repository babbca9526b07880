//! Runs a batcher's steps on a thread of its own, so that several contexts work at once.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use super::background::BackgroundWork;
use super::batcher::Batcher;
use crate::GenerateError;

type StepInput = (Box<Batcher>, BackgroundWork);
type StepOutput = (Box<Batcher>, Result<(), GenerateError>);

/// The batcher moves to the thread for one step, and then back.
pub(super) struct Runner {
    /// `None` between `start_step` and `finish_step`.
    batcher: Option<Box<Batcher>>,
    /// Started by the first step.
    thread: Option<(Sender<StepInput>, Receiver<StepOutput>)>,
}

impl Runner {
    pub fn new(batcher: Batcher) -> Runner {
        Runner {
            batcher: Some(Box::new(batcher)),
            thread: None,
        }
    }

    /// `None` while a step is running.
    pub fn get_batcher(&mut self) -> Option<&mut Batcher> {
        self.batcher.as_deref_mut()
    }

    pub fn start_step(&mut self) -> Result<(), GenerateError> {
        let (sender, _) = match &self.thread {
            Some(thread) => thread,
            None => {
                let (input_sender, inputs) = channel::<StepInput>();
                let (output_sender, outputs) = channel();
                thread::Builder::new()
                    .name("context".into())
                    .spawn(move || {
                        for (mut batcher, _work) in inputs {
                            let result = batcher.step();
                            let _ = output_sender.send((batcher, result));
                        }
                    })?;
                self.thread.insert((input_sender, outputs))
            }
        };
        let batcher = self.batcher.take().expect("no step is running");
        sender
            .send((batcher, BackgroundWork::new()))
            .expect("the context's thread is alive");
        Ok(())
    }

    /// Waits for the step that is running. If none was started, runs or resumes one on this thread.
    pub fn finish_step(&mut self) -> Result<&mut Batcher, GenerateError> {
        let (batcher, result) = match (self.batcher.take(), &self.thread) {
            (Some(mut batcher), _) => {
                let result = batcher.step();
                (batcher, result)
            }
            (None, thread) => (thread.as_ref().and_then(|(_, outputs)| outputs.recv().ok()))
                .expect("the context's thread does not panic"),
        };
        let batcher = self.batcher.insert(batcher);
        result.map(|()| &mut **batcher)
    }

    /// Waits for the step that is running, if any, and discards it with the batcher.
    pub fn wait_and_drop(self) {
        if let (None, Some((_, outputs))) = (&self.batcher, &self.thread) {
            let _ = outputs.recv();
        }
    }
}
