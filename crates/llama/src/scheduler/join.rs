//! Collects the sequences of each request, so that it has one last event however often it forked.

use std::collections::{BTreeMap, HashMap};

use super::request::{Event, FinishedSequence, RequestId};
use super::sequence::SequenceId;
use crate::GenerateError;

#[derive(Default)]
pub(super) struct Joins(HashMap<RequestId, Join>);

#[derive(Default)]
struct Join {
    running_count: usize,
    finished: BTreeMap<SequenceId, FinishedSequence>,
    first_error: Option<GenerateError>,
}

impl Joins {
    pub fn add_sequence(&mut self, request: RequestId) {
        self.0.entry(request).or_default().running_count += 1;
    }

    /// Returns the request's last event if this was its last running sequence.
    pub fn end_sequence(
        &mut self,
        request: RequestId,
        sequence: SequenceId,
        result: Result<FinishedSequence, GenerateError>,
    ) -> Option<Event> {
        let join = self.0.get_mut(&request)?;
        match result {
            Ok(finished) => drop(join.finished.insert(sequence, finished)),
            Err(error) => drop(join.first_error.get_or_insert(error)),
        }
        join.running_count -= 1;
        if join.running_count > 0 {
            return None;
        }
        let join = self.0.remove(&request)?;
        Some(match join.first_error {
            Some(error) => Event::Failed { request, error },
            None => Event::Finished {
                request,
                sequences: join.finished.into_values().collect(),
            },
        })
    }
}
