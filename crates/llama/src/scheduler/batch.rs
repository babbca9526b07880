//! Fills one batch, decodes it, and gives each sequence its logits.

use std::sync::Arc;
use std::time::Instant;

use maskwright_core::TokenId;

use super::batcher::{Batcher, Running, ScheduledSequence, SlotAssignment};
use super::drafter::{DraftToken, truncate_draft};
use super::logits::Logits;
use super::sequence::Sequence;
use super::worker::{Task, TaskOutput, Work};
use crate::GenerateError;
use crate::backend::Batch;
use crate::prompt_encoder::count_common_prefix;

impl Batcher {
    /// Moves the running sequences to the pool, which drafts for those that are generating.
    pub(super) fn start_drafts(&mut self) -> Result<Vec<SlotAssignment>, GenerateError> {
        let max_tokens = self.allocate_tokens().1;
        if !self.settings.optimizations.drafts || max_tokens == 0 {
            return Ok(Vec::new());
        }
        // An accepted token saves its sequence a batch, whose overhead the running sequences share.
        let min_probability =
            1.0 / (1.0 + self.settings.batch_overhead / self.running.len() as f32);
        let create_task = |Running {
                               sequence,
                               assignment,
                           }| {
            let is_drafted = !self.pool.is_slow(sequence.id);
            let drafter = is_drafted.then(|| self.drafter.clone());
            // A policy that fails here fails again when the sequence next gets logits.
            let work: Work = Box::new(move |sequence| {
                let draft = drafter
                    .and_then(|it| it.create_draft(sequence, max_tokens, min_probability).ok());
                Ok(draft.unwrap_or_default())
            });
            (Task { sequence, work }, assignment)
        };
        let (tasks, assignments) = self.running.drain(..).map(create_task).unzip();
        self.pool.start_group(tasks)?;
        Ok(assignments)
    }

    /// Takes the sequences back from the pool. Returns their drafts, in the order of `running`.
    pub(super) fn collect_drafts(
        &mut self,
        assignments: Vec<SlotAssignment>,
        outputs: Vec<Option<TaskOutput>>,
    ) -> Vec<Vec<DraftToken>> {
        let mut drafts = Vec::new();
        for (assignment, output) in assignments.into_iter().zip(outputs) {
            if let Some((running, draft)) = self.take_output(assignment, output) {
                self.running.push(running);
                drafts.push(draft);
            }
        }
        drafts
    }

    /// `None` if the task was detached or has failed. The slot is then released.
    fn take_output(
        &mut self,
        assignment: SlotAssignment,
        output: Option<TaskOutput>,
    ) -> Option<(Running, Vec<DraftToken>)> {
        let Some(TaskOutput {
            sequence, result, ..
        }) = output
        else {
            self.kv_cache.release(assignment.slot);
            return None;
        };
        let mut running = Running {
            sequence,
            assignment,
        };
        match result {
            Ok(draft) => {
                self.collect_side_outputs(&mut running.sequence);
                Some((running, draft))
            }
            Err(error) => {
                let sequence = self.release_slot(running);
                self.end_sequence(sequence, Err(error));
                None
            }
        }
    }

    /// How many of its own tokens each running sequence gets into the batch, and how many tokens
    /// remain for drafts. Completions come first, so that a long prompt delays none, and then
    /// prompts by age.
    fn allocate_tokens(&self) -> (Vec<usize>, usize) {
        let options = self.settings.context;
        let mut token_counts = vec![0; self.running.len()];
        let mut remaining_count = options.max_batch_tokens;
        for for_completions in [true, false] {
            for (running, token_count) in self.running.iter().zip(&mut token_counts) {
                let (sequence, assignment) = (&running.sequence, &running.assignment);
                let evaluated = self.kv_cache.get_tokens(assignment.slot).len();
                if (evaluated >= sequence.usage.prompt_tokens) == for_completions {
                    let end = assignment.checkpoint.unwrap_or(sequence.tokens.len());
                    *token_count = remaining_count.min(end - evaluated);
                    remaining_count -= *token_count;
                }
            }
        }
        let row_count = token_counts.iter().filter(|&&count| count > 0).count();
        (
            token_counts,
            remaining_count.min(options.max_batch_rows - row_count),
        )
    }

    /// Schedules as much as the KV cache can hold, and reserves the cells for it.
    fn plan_batch(
        &mut self,
        drafts: &[Vec<DraftToken>],
    ) -> Result<Vec<ScheduledSequence>, GenerateError> {
        loop {
            let (token_counts, mut remaining_count) = self.allocate_tokens();
            let mut cell_count = 0;
            let schedule_sequence = |(index, token_count)| {
                let draft = drafts.get(index).map_or(&[][..], Vec::as_slice);
                let draft = truncate_draft(draft, remaining_count).to_vec();
                remaining_count -= draft.len();
                cell_count += token_count + draft.len();
                ScheduledSequence {
                    token_count,
                    draft,
                    ..Default::default()
                }
            };
            let scheduled = token_counts
                .into_iter()
                .enumerate()
                .map(schedule_sequence)
                .collect();
            if self
                .kv_cache
                .reserve(cell_count, self.estimate_needed_cells())?
            {
                return Ok(scheduled);
            }
            // Memory is full. The youngest sequence gives its cells up, and is evaluated again later.
            assert!(self.running.len() > 1, "one sequence fits the context");
            let youngest = self.running.remove(self.running.len() - 1);
            let sequence = self.release_slot(youngest);
            self.waiting.push_front(sequence);
        }
    }

    /// Runs the forward pass, and moves the running sequences to the pool with their logits.
    pub(super) fn decode_batch(
        &mut self,
        drafts: Vec<Vec<DraftToken>>,
    ) -> Result<Vec<(SlotAssignment, ScheduledSequence)>, GenerateError> {
        if self.running.is_empty() {
            return Ok(Vec::new());
        }
        let mut scheduled = self.plan_batch(&drafts)?;
        let mut batch = Batch::default();
        let rows: Vec<_> = (scheduled.iter().enumerate())
            .map(|(index, scheduled)| self.add_to_batch(&mut batch, index, scheduled))
            .collect();
        let start = Instant::now();
        let backend = self.kv_cache.decode(&mut batch)?;
        self.stats.decode_time += start.elapsed();
        self.stats.batch_count += 1;
        self.stats.evaluated_tokens += batch.len() as u64;

        let (mut tasks, mut assignments) = (Vec::new(), Vec::new());
        for ((running, scheduled), rows) in self.running.drain(..).zip(&mut scheduled).zip(rows) {
            let Running {
                sequence,
                assignment,
            } = running;
            let borrow_row = |(length, row)| (length, Logits::new(backend.clone(), row));
            scheduled.rows = rows.into_iter().map(borrow_row).collect();
            scheduled.draft_start = sequence.tokens.len();
            let (rows, evaluated) = (
                scheduled.rows.clone(),
                self.kv_cache.get_tokens(assignment.slot),
            );
            let start = sequence.usage.prompt_tokens.min(evaluated.len());
            let evaluated = evaluated[start..].to_vec();
            let work: Work = Box::new(move |sequence| {
                sample_rows(sequence, &rows, start, &evaluated).map(|()| Vec::new())
            });
            tasks.push(Task { sequence, work });
            assignments.push(assignment);
        }
        drop(backend);
        self.pool.start_group(tasks)?;
        Ok(assignments.into_iter().zip(scheduled).collect())
    }

    /// Asks for logits only where a token will be chosen: not inside a prompt or forced text.
    /// Returns each such row's index, with the number of tokens before it.
    fn add_to_batch(
        &mut self,
        batch: &mut Batch,
        index: usize,
        scheduled: &ScheduledSequence,
    ) -> Vec<(usize, usize)> {
        let running = &self.running[index];
        let (tokens, slot) = (&running.sequence.tokens, running.assignment.slot);
        let start = self.kv_cache.get_tokens(slot).len();
        let known = tokens[start..start + scheduled.token_count].iter().copied();
        let drafted = scheduled.draft.iter().map(|drafted| drafted.token);
        let mut rows = Vec::new();
        for (length, token) in (start + 1..).zip(known.chain(drafted)) {
            let needs_logits = (length.checked_sub(tokens.len()))
                .is_some_and(|next| scheduled.draft.get(next).is_none_or(|next| !next.is_forced));
            if needs_logits {
                rows.push((length, batch.row_count));
            }
            self.kv_cache.push(batch, slot, token, needs_logits);
        }
        rows
    }

    /// Takes the sequences back from the pool, and commits to the KV cache in their order.
    pub(super) fn process_outputs(
        &mut self,
        mut scheduled: Vec<(SlotAssignment, ScheduledSequence)>,
        outputs: Vec<Option<TaskOutput>>,
    ) {
        // The back end cannot change while any row is borrowed from it.
        for ((_, scheduled), output) in scheduled.iter_mut().zip(&outputs) {
            let rows = std::mem::take(&mut scheduled.rows);
            if output.is_none() {
                rows.iter().for_each(|(_, logits)| logits.detach());
            }
        }
        for ((assignment, scheduled), output) in scheduled.into_iter().zip(outputs) {
            let Some((mut running, _)) = self.take_output(assignment, output) else {
                continue;
            };
            self.commit_tokens(&mut running, &scheduled);
            if running.sequence.has_ended {
                let sequence = self.release_slot(running);
                self.end_sequence(sequence, Ok(()));
            } else {
                self.running.push(running);
            }
        }
    }

    /// Drops from a sequence's slot the tokens that it did not choose.
    fn commit_tokens(&mut self, running: &mut Running, scheduled: &ScheduledSequence) {
        let (sequence, assignment) = (&running.sequence, &mut running.assignment);
        let slot = assignment.slot;
        let agreed = count_common_prefix(self.kv_cache.get_tokens(slot), &sequence.tokens);
        let draft = &scheduled.draft;
        let accepted_count = agreed
            .saturating_sub(scheduled.draft_start)
            .min(draft.len());
        Arc::make_mut(&mut self.drafter).update_rates(draft, accepted_count);
        self.stats.drafted_tokens += draft.len() as u64;
        self.stats.accepted_tokens += accepted_count as u64;
        let unevaluated = usize::from(!sequence.has_ended);
        let kept = agreed.min(sequence.tokens.len() - unevaluated);
        self.kv_cache.truncate(slot, kept);
        // A state that cannot roll back was dropped whole. The sequence starts again from a shared prefix.
        let is_dropped = self.kv_cache.get_tokens(slot).len() < kept;
        if is_dropped && !sequence.has_ended && self.settings.optimizations.shared_prefix {
            self.kv_cache.release(slot);
            let prefix = self
                .kv_cache
                .find_longest_prefix(&sequence.tokens[..kept], sequence.scope);
            assignment.slot = self.kv_cache.claim(prefix, sequence.scope);
        }

        if let Some(length) = assignment.checkpoint.take_if(|length| *length == agreed) {
            let copy = self.kv_cache.claim(Some((slot, length)), sequence.scope);
            self.kv_cache.release(copy);
        }
    }
}

/// Extends `sequence` for as long as the batch has logits for exactly its tokens. `evaluated` is
/// what its slot holds from the index `start` on; the tokens before that cannot change.
fn sample_rows(
    sequence: &mut Sequence,
    rows: &[(usize, Logits)],
    start: usize,
    evaluated: &[TokenId],
) -> Result<(), GenerateError> {
    while !sequence.has_ended
        && let Some((_, logits)) = rows.iter().find(|row| row.0 == sequence.tokens.len())
        && evaluated.starts_with(&sequence.tokens[start..])
    {
        sequence.consume_logits(logits)?;
    }
    Ok(())
}
