//! The phases of one batch.
//!
//! A step starts new sequences, admits waiting ones (`admit`), drafts tokens, decodes a batch, and
//! gives each sequence its logits (`batch`). Three of these phases run on the worker pool. If one
//! takes long, `step` returns early, and the next call resumes that phase.

use super::batcher::{Batcher, Phase};
use super::sequence::Sequence;
use super::worker::{Task, TaskOutput};
use crate::GenerateError;

impl Batcher {
    /// Runs at most one batch. After an error the batcher may only be dropped.
    pub fn step(&mut self) -> Result<(), GenerateError> {
        if !self.is_suspended() {
            self.start_sequences()?;
        }
        while let Some(outputs) = self.pool.poll_group()? {
            match std::mem::replace(&mut self.phase, Phase::Idle) {
                Phase::Idle => break,
                Phase::Starting => {
                    for output in outputs.into_iter().flatten() {
                        let is_first = output.sequence.has_priority;
                        self.enqueue_output(output, is_first);
                    }
                    self.admit_sequences();
                    self.phase = Phase::Drafting(self.start_drafts()?);
                }
                Phase::Drafting(assignments) => {
                    let drafts = self.collect_drafts(assignments, outputs);
                    self.phase = Phase::Sampling(self.decode_batch(drafts)?);
                }
                Phase::Sampling(scheduled) => self.process_outputs(scheduled, outputs),
            }
        }
        Ok(())
    }

    /// Takes in what has changed since the last batch: detached, cancelled and new sequences.
    fn start_sequences(&mut self) -> Result<(), GenerateError> {
        for output in self.pool.take_detached_outputs(self.count_active() == 0) {
            self.enqueue_output(output, true);
        }
        let is_cancelled = |sequence: &Sequence| sequence.interrupt.is_set();
        while let Some(index) = (self.running.iter()).position(|it| is_cancelled(&it.sequence)) {
            let running = self.running.remove(index);
            let sequence = self.release_slot(running);
            self.end_sequence(sequence, Err(GenerateError::Interrupted));
        }
        while let Some(index) = self.waiting.iter().position(is_cancelled)
            && let Some(sequence) = self.waiting.remove(index)
        {
            self.end_sequence(sequence, Err(GenerateError::Interrupted));
        }
        let tasks = self.incoming.drain(..).map(|sequence| Task {
            sequence,
            work: Box::new(|sequence| sequence.start().map(|()| Vec::new())),
        });
        self.phase = Phase::Starting;
        self.pool.start_group(tasks.collect())
    }

    /// Makes a sequence that has no slot wait for one, unless it has failed.
    fn enqueue_output(
        &mut self,
        TaskOutput {
            mut sequence,
            result,
            ..
        }: TaskOutput,
        is_first: bool,
    ) {
        if result.is_ok() {
            self.collect_side_outputs(&mut sequence);
        }
        match result {
            Err(error) => self.end_sequence(sequence, Err(error)),
            Ok(_) if is_first => self.waiting.push_front(sequence),
            Ok(_) => self.waiting.push_back(sequence),
        }
    }
}
