//! Decides which sequences a context takes, when each starts, and from which evaluated prefix.

use std::time::Instant;

use super::batcher::{Batcher, Running, SlotAssignment};
use super::sequence::Sequence;
use crate::prompt_encoder::count_common_prefix;

/// A common prefix is worth waiting for, or keeping a state for, from this many tokens.
const MIN_SHARED_TOKENS: usize = 32;

/// The tokens that a completion is taken to have, until it has more.
const TYPICAL_COMPLETION_TOKENS: usize = 64;

impl Batcher {
    /// Whether to take `sequence` from the scheduler's queue now. One of several contexts takes only
    /// what it can start soon, and leaves the rest to the others.
    pub(super) fn has_capacity(&self, sequence: &Sequence) -> bool {
        let settings = &self.settings;
        if settings.context_count == 1 {
            return true;
        }
        let unstarted = self.incoming.iter().chain(&self.waiting);
        let unstarted_count: usize = unstarted.map(Sequence::count_unshared_tokens).sum();
        let has_space = self.count_active() < settings.context_parallel
            && self.count_backlog() + unstarted_count < settings.context.max_batch_tokens;
        sequence.max_length <= self.kv_cache.get_max_cells() && (has_space || sequence.has_priority)
    }

    /// Starts sequences in their order, while the next batch has space.
    pub(super) fn admit_sequences(&mut self) {
        while self.running.len() < self.settings.context_parallel
            && self.count_backlog() < self.settings.context.max_batch_tokens
            && let Some(mut sequence) = self.waiting.pop_front()
        {
            if sequence.has_ended {
                self.end_sequence(sequence, Ok(()));
                continue;
            }
            // The last token is always evaluated, for its logits.
            let head = &sequence.tokens[..sequence.tokens.len() - 1];
            let shares = self.settings.optimizations.shared_prefix;
            let prefix =
                (self.kv_cache.find_longest_prefix(head, sequence.scope)).filter(|_| shares);
            let reused = prefix.map_or(0, |(_, length)| length);
            let is_crowded = !self.kv_cache.can_hold(
                self.estimate_running_cells() + head.len() - reused + TYPICAL_COMPLETION_TOKENS,
            );
            if !self.running.is_empty()
                && (is_crowded
                    || shares && self.find_pending_prefix(&sequence) >= reused + MIN_SHARED_TOKENS)
            {
                self.waiting.push_front(sequence);
                break;
            }
            let checkpoint = (shares && self.settings.is_recurrent)
                .then(|| self.find_checkpoint_length(&sequence))
                .filter(|&length| length >= reused + MIN_SHARED_TOKENS);
            let assignment = SlotAssignment {
                slot: self.kv_cache.claim(prefix, sequence.scope),
                since: Instant::now(),
                checkpoint,
            };
            // A detached sequence is readmitted for each token. If it left its earlier slots filled,
            // they would evict every other cached prefix.
            if let Some((source, length)) = prefix
                && sequence.was_admitted
                && length >= sequence.usage.prompt_tokens
            {
                self.kv_cache.clear_if_copied(source, length);
            }
            sequence.record_cached_tokens(reused);
            self.running.push(Running {
                sequence,
                assignment,
            });
        }
    }

    /// The tokens of running sequences that wait to be evaluated.
    fn count_backlog(&self) -> usize {
        let count_unevaluated = |it: &Running| {
            it.sequence.tokens.len() - self.kv_cache.get_tokens(it.assignment.slot).len()
        };
        self.running.iter().map(count_unevaluated).sum()
    }

    /// The longest prefix of `sequence` that a running sequence is about to make available.
    fn find_pending_prefix(&self, sequence: &Sequence) -> usize {
        let coming = self.running.iter().filter_map(|running| {
            let common = sequence.count_reusable(&running.sequence.tokens, running.sequence.scope);
            let SlotAssignment {
                slot, checkpoint, ..
            } = running.assignment;
            match self.settings.is_recurrent {
                true => checkpoint.filter(|&length| length <= common),
                false => (common > self.kv_cache.get_tokens(slot).len()).then_some(common),
            }
        });
        coming.max().unwrap_or(0)
    }

    /// The prefix that `sequence` shares with all of its neighbours that start much as it does.
    fn find_checkpoint_length(&self, sequence: &Sequence) -> usize {
        let waiting = self.waiting.iter().take(self.settings.context_parallel);
        let waiting = waiting.map(|other| (other.tokens.as_slice(), other.scope));
        let evaluated = (0..self.settings.context.slots).map(|slot| {
            (
                self.kv_cache.get_tokens(slot),
                self.kv_cache.get_scope(slot),
            )
        });
        (waiting.chain(evaluated))
            .map(|(tokens, scope)| sequence.count_reusable(tokens, scope))
            .filter(|&length| length >= MIN_SHARED_TOKENS)
            .min()
            .unwrap_or(0)
    }

    fn estimate_running_cells(&self) -> usize {
        self.count_backlog() + self.running.len() * TYPICAL_COMPLETION_TOKENS
    }

    /// The further cells that the sequences in sight are likely to need at one time.
    pub(super) fn estimate_needed_cells(&self) -> usize {
        let first = (self.running.first()).map_or(&[][..], |running| &running.sequence.tokens);
        let next = (self.waiting.iter()).take(self.settings.context_parallel - self.running.len());
        let unshared = next.map(|sequence| {
            let prompt = &sequence.tokens[..sequence.usage.prompt_tokens];
            prompt.len() - count_common_prefix(first, prompt) + TYPICAL_COMPLETION_TOKENS
        });
        // Long prompts fill the batches by themselves, and so run few at a time.
        let max_cells = 16 * self.settings.context.max_batch_tokens;
        self.estimate_running_cells() + unshared.sum::<usize>().min(max_cells)
    }
}
