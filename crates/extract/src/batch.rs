//! Concurrent extraction of many records, with their outcomes in input order.

use std::collections::VecDeque;

use maskwright_contract::Stage;
use maskwright_llama::SubmitError;

use crate::{Engine, Error, Event, Outcome, RequestId, Task};

/// The maximum number of records whose outcome has not been returned, which bounds memory.
const MAX_PENDING_RECORDS: usize = 2048;

/// A task's pending records in an engine. `K` is a key that is returned with each outcome. Dropping
/// the batch cancels its running requests.
///
/// [Push](Batch::push) while it [has capacity](Batch::has_capacity), then [step](Batch::step),
/// until it [is empty](Batch::is_empty). A step is one batch of the model, so the caller can stop
/// between any two.
pub struct Batch<'a, K> {
    engine: &'a mut Engine,
    task: &'a Task,
    window: VecDeque<(K, Slot)>,
    next_index: u64,
}

#[expect(
    clippy::large_enum_variant,
    reason = "each running record becomes done"
)]
enum Slot {
    Running(RequestId),
    Done(Outcome),
}

impl<'a, K> Batch<'a, K> {
    /// `engine` must be idle, since the batch takes all of its events.
    pub fn new(engine: &'a mut Engine, task: &'a Task) -> Batch<'a, K> {
        Batch {
            engine,
            task,
            window: VecDeque::new(),
            next_index: 0,
        }
    }

    pub fn has_capacity(&self) -> bool {
        self.is_empty() || (self.window.len() < MAX_PENDING_RECORDS && self.engine.has_capacity())
    }

    /// Whether the outcome of every pushed record has been returned.
    pub fn is_empty(&self) -> bool {
        self.window.is_empty()
    }

    /// Adds the next record.
    pub fn push(&mut self, key: K, text: String) -> Result<(), Error> {
        self.push_at(key, text, self.next_index)
    }

    /// Adds a record whose position in its input is `index`, as [`Task::request`] takes it.
    pub fn push_at(&mut self, key: K, text: String, index: u64) -> Result<(), Error> {
        self.next_index = index + 1;
        let slot = if text.trim().is_empty() {
            Slot::Done(Outcome::refused(Stage::Empty, "the text is blank"))
        } else {
            self.task.calibrate(self.engine, |_| {}, || false)?;
            match self.engine.submit(self.task.request(text, index)) {
                Ok(request) => Slot::Running(request),
                // The task's own prompt renders, so this text caused the error.
                Err(Error::Submit(SubmitError::Prompt(error))) => {
                    Slot::Done(Outcome::refused(Stage::GenerationError, error.to_string()))
                }
                Err(error) => return Err(error),
            }
        };
        self.window.push_back((key, slot));
        Ok(())
    }

    /// Adds a record whose outcome is already known, to keep its index in the order.
    pub fn push_outcome(&mut self, key: K, outcome: Outcome) {
        self.next_index += 1;
        self.window.push_back((key, Slot::Done(outcome)));
    }

    /// Runs at most one batch of the model, and returns the records that have completed, in input order.
    pub fn step(&mut self) -> Result<Vec<(K, Outcome)>, Error> {
        for event in self.engine.step_to_outcomes()? {
            let (request, outcome) = match event {
                Event::Text { .. } => continue,
                Event::Finished { request, outcome } => (request, outcome),
                Event::Failed { error, .. } => return Err(error),
            };
            let mut slots = self.window.iter_mut().rev().map(|(_, slot)| slot);
            if let Some(slot) = slots.find(|it| matches!(it, Slot::Running(id) if *id == request)) {
                *slot = Slot::Done(outcome);
            }
        }

        let mut completed = Vec::new();
        let is_done = |(_, slot): &mut (K, Slot)| matches!(slot, Slot::Done(_));
        while let Some((key, Slot::Done(outcome))) = self.window.pop_front_if(is_done) {
            completed.push((key, outcome));
        }
        Ok(completed)
    }

    /// Runs all of `records`, reading them only as they are needed. An error ends the iterator.
    pub fn run(
        mut self,
        records: impl IntoIterator<Item = (K, String)>,
    ) -> impl Iterator<Item = Result<(K, Outcome), Error>> {
        let mut records = records.into_iter().fuse();
        let mut completed = Vec::new().into_iter();
        let mut next = move || loop {
            if let Some(result) = completed.next() {
                return Ok(Some(result));
            }
            while self.has_capacity()
                && let Some((key, text)) = records.next()
            {
                self.push(key, text)?;
            }
            if self.is_empty() {
                return Ok(None);
            }
            completed = self.step()?.into_iter();
        };
        let mut failed = false;
        std::iter::from_fn(move || {
            let result = if failed { None } else { next().transpose() }?;
            failed = result.is_err();
            Some(result)
        })
    }
}

impl<K> Drop for Batch<'_, K> {
    fn drop(&mut self) {
        for (_, slot) in &self.window {
            if let Slot::Running(request) = slot {
                self.engine.cancel(*request);
            }
        }
    }
}
