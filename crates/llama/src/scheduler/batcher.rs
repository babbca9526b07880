//! The sequences of one context. `admit`, `batch` and `step` hold the rest of its methods.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::drafter::{DraftToken, Drafter};
use super::join::Joins;
use super::kv_cache::KvCacheManager;
use super::logits::Logits;
use super::pool::WorkerPool;
use super::request::{Event, FinishedSequence};
use super::sequence::{Sequence, SequenceId};
use super::settings::Settings;
use crate::{GenerateError, Model, Stats};

pub(super) struct Batcher {
    pub settings: Settings,
    pub kv_cache: KvCacheManager,
    pub drafter: Arc<Drafter>,
    pub pool: WorkerPool,
    pub phase: Phase,
    /// Sequences whose policies have not started, in the order in which they will be queued.
    pub incoming: VecDeque<Sequence>,
    pub waiting: VecDeque<Sequence>,
    /// The oldest first. Empty while the pool has the sequences.
    pub running: Vec<Running>,
    /// Since the scheduler last took them.
    pub events: Vec<Event>,
    pub stats: Stats,
    joins: Joins,
    sequence_count: usize,
}

pub(super) struct Running {
    pub sequence: Sequence,
    pub assignment: SlotAssignment,
}

pub(super) struct SlotAssignment {
    pub slot: usize,
    pub since: Instant,
    /// For a recurrent model: the length at which to keep a copy of the state for other sequences.
    pub checkpoint: Option<usize>,
}

/// What one running sequence puts into a batch.
#[derive(Default)]
pub(super) struct ScheduledSequence {
    /// How many of the sequence's tokens, from the first that is not evaluated.
    pub token_count: usize,
    pub draft: Vec<DraftToken>,
    /// The sequence's length before the batch, which is where the draft starts.
    pub draft_start: usize,
    /// Each row of logits, with the number of tokens before it.
    pub rows: Arc<[(usize, Logits)]>,
}

/// The group of tasks that the pool is running.
pub(super) enum Phase {
    Idle,
    Starting,
    Drafting(Vec<SlotAssignment>),
    Sampling(Vec<(SlotAssignment, ScheduledSequence)>),
}

impl Batcher {
    pub fn new(model: &Model, settings: Settings, max_kv_cells: usize) -> Batcher {
        Batcher {
            settings,
            kv_cache: KvCacheManager::new(model.clone(), &settings, max_kv_cells),
            drafter: Arc::default(),
            pool: WorkerPool::new(settings.worker_count),
            phase: Phase::Idle,
            incoming: VecDeque::new(),
            waiting: VecDeque::new(),
            running: Vec::new(),
            events: Vec::new(),
            stats: Stats::default(),
            joins: Joins::default(),
            sequence_count: 0,
        }
    }

    /// Whether a step was left in the middle, so that the pool has some of the sequences.
    pub fn is_suspended(&self) -> bool {
        !matches!(self.phase, Phase::Idle)
    }

    pub fn has_work(&self) -> bool {
        self.is_suspended() || self.count_active() + self.pool.get_detached_count() > 0
    }

    /// The sequences that take or wait for a slot.
    pub fn count_active(&self) -> usize {
        self.incoming.len() + self.waiting.len() + self.running.len()
    }

    pub fn add_sequence(&mut self, mut sequence: Sequence) {
        sequence.id = SequenceId(self.sequence_count);
        self.sequence_count += 1;
        self.joins.add_sequence(sequence.request);
        // Each sequence with priority is later put in front, which reverses their order again.
        match sequence.has_priority {
            true => self.incoming.push_front(sequence),
            false => self.incoming.push_back(sequence),
        }
    }

    /// Takes over what a policy has produced in its last task: forks and streamed text.
    pub fn collect_side_outputs(&mut self, sequence: &mut Sequence) {
        for fork in std::mem::take(&mut sequence.forks) {
            self.add_sequence(fork);
        }
        let (request, text) = (sequence.request, sequence.policy.take_text());
        (self.events).extend(text.map(|text| Event::Text { request, text }));
    }

    pub fn release_slot(&mut self, running: Running) -> Sequence {
        let mut sequence = running.sequence;
        self.kv_cache.release(running.assignment.slot);
        sequence.usage.elapsed += running.assignment.since.elapsed();
        sequence
    }

    /// Reports a sequence that has ended or failed. A failure stops its whole request.
    pub fn end_sequence(&mut self, sequence: Sequence, result: Result<(), GenerateError>) {
        let (policy, mut usage) = (sequence.policy, sequence.usage);
        self.pool.release_sequence(sequence.id);
        policy.record_usage(&mut usage);
        self.stats += usage.into();
        if result.is_err() {
            sequence.interrupt.set();
        } else if self.settings.optimizations.drafts {
            let drafter = Arc::make_mut(&mut self.drafter);
            drafter.update_ngrams(sequence.scope.client, &policy.list_output_tokens());
        }
        let result = result.map(|()| FinishedSequence { policy, usage });
        (self.events).extend(
            self.joins
                .end_sequence(sequence.request, sequence.id, result),
        );
    }
}
