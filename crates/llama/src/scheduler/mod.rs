//! Generates completions for many requests at once, one batch at a time.
//!
//! The scheduler hands queued requests to one `batcher` for each llama.cpp context. A CPU has one
//! context, which runs on the caller's thread. A GPU has several, each on a thread of its own
//! (`runner`), so that the device works on some batches while the host prepares the others.
//!
//! Every decision is made from token counts, and batches are collected in the order in which they
//! were started, so the same calls give the same completions. The one exception is the slow policy of
//! a [client's request](SubmitOptions::client), which is detected by the clock (`pool`).

mod admit;
mod background;
mod batch;
mod batcher;
mod drafter;
mod join;
mod kv_cache;
mod logits;
mod pool;
mod request;
mod runner;
mod scope;
mod sequence;
mod settings;
mod step;
mod worker;

use std::collections::{HashMap, VecDeque};

use maskwright_core::Interrupt;

use crate::prompt_encoder::check_prompt_length;
use crate::{DecodePolicy, EncodedPrompt, GenerateError, Model, PromptError, Stats, SubmitError};
pub use background::wait_for_background_work;
use batcher::Batcher;
pub use request::{ClientId, Event, FinishedSequence, RequestId, SubmitOptions};
use runner::Runner;
use sequence::Sequence;
use settings::Settings;
pub use settings::{Optimizations, SchedulerOptions};

/// Runs requests on one model. It shares equal prompt prefixes between them by itself, and grows
/// its contexts as they need. The crate's documentation has an example.
pub struct Scheduler {
    model: Model,
    settings: Settings,
    /// The requests that no batcher has yet, with retries in front.
    queue: VecDeque<Sequence>,
    pending: HashMap<RequestId, Interrupt>,
    runners: Vec<Runner>,
    /// The indices of the runners whose steps are due, the oldest first.
    in_flight: VecDeque<usize>,
    /// The runner that was collected last. It gets requests first, since it holds a retry's prefix.
    last_runner: usize,
    stats: Stats,
}

impl Scheduler {
    pub fn new(model: &Model, options: SchedulerOptions) -> Result<Scheduler, GenerateError> {
        let settings = Settings::choose(model, options)?;
        Ok(Scheduler {
            model: model.clone(),
            settings,
            queue: VecDeque::new(),
            pending: HashMap::new(),
            runners: create_runners(model, settings),
            in_flight: VecDeque::new(),
            last_runner: 0,
            stats: Stats::default(),
        })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn threads(&self) -> usize {
        self.settings.threads
    }

    /// The maximum number of requests that run at once.
    pub fn parallel(&self) -> usize {
        self.settings.parallel
    }

    pub fn get_optimizations(&self) -> Optimizations {
        self.settings.optimizations
    }

    /// Queues a request, at any time. The queue has no bound of its own.
    pub fn submit(
        &mut self,
        request: RequestId,
        prompt: EncodedPrompt,
        policy: Box<dyn DecodePolicy>,
        options: SubmitOptions,
    ) -> Result<(), SubmitError> {
        check_prompt_length(&self.model, prompt.tokens.len())?;
        if prompt.tokens.is_empty() {
            return Err(PromptError::Empty.into());
        }
        if self.pending.contains_key(&request) {
            return Err(SubmitError::Invalid(format!(
                "{request:?} is already pending"
            )));
        }
        let sequence = Sequence::new(
            request,
            prompt,
            policy,
            options,
            self.model.context_length(),
        );
        self.pending.insert(request, sequence.interrupt.clone());
        match sequence.has_priority {
            true => self.queue.push_front(sequence),
            false => self.queue.push_back(sequence),
        }
        Ok(())
    }

    /// Whether one more request would help to fill the next batch.
    pub fn has_capacity(&self) -> bool {
        // While the caller tokenises long prompts that cannot start yet, no context is restarted.
        let queued_tokens = self.queue.iter().map(|it| it.count_unshared_tokens());
        self.pending() < self.settings.parallel
            && (self.runners.len() == 1
                || queued_tokens.sum::<usize>() < 2 * self.settings.context.max_batch_tokens)
    }

    /// The requests that wait or run.
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Drops a request, with no further event. False if it has already ended.
    pub fn cancel(&mut self, request: RequestId) -> bool {
        self.queue.retain(|sequence| sequence.request != request);
        self.pending
            .remove(&request)
            .inspect(Interrupt::set)
            .is_some()
    }

    /// Completes at most one batch; while a policy is slow, it returns without one after a moment.
    /// After an error every pending request is gone, and new ones may come.
    pub fn step(&mut self) -> Result<Vec<Event>, GenerateError> {
        let result = self.start_batches().and_then(|()| self.finish_batch());
        if result.is_err() {
            self.stop_runners();
            self.runners = create_runners(&self.model, self.settings);
        }
        result
    }

    pub fn stats(&self) -> Stats {
        self.stats
    }

    fn start_batches(&mut self) -> Result<(), GenerateError> {
        let runner_count = self.runners.len();
        for index in (0..runner_count).map(|offset| (self.last_runner + offset) % runner_count) {
            let runner = &mut self.runners[index];
            let Some(batcher) = runner.get_batcher().filter(|it| !it.is_suspended()) else {
                continue;
            };
            while let Some(sequence) = self.queue.pop_front_if(|it| batcher.has_capacity(it)) {
                batcher.add_sequence(sequence);
            }
            if batcher.has_work() {
                if runner_count > 1 {
                    runner.start_step()?;
                }
                self.in_flight.push_back(index);
            }
        }
        Ok(())
    }

    fn finish_batch(&mut self) -> Result<Vec<Event>, GenerateError> {
        let Some(index) = self.in_flight.pop_front() else {
            return Ok(Vec::new());
        };
        self.last_runner = index;
        let batcher = self.runners[index].finish_step()?;
        if batcher.is_suspended() {
            // It stays first, so that the delay changes neither the order nor any batch.
            self.in_flight.push_front(index);
            return Ok(Vec::new());
        }
        self.stats += std::mem::take(&mut batcher.stats);
        let mut events = std::mem::take(&mut batcher.events);
        // A cancelled request has no more events.
        events.retain(|event| match event {
            Event::Text { request, .. } => self.pending.contains_key(request),
            Event::Finished { request, .. } | Event::Failed { request, .. } => {
                self.pending.remove(request).is_some()
            }
        });
        Ok(events)
    }

    /// Drops every request and every context. Afterwards no thread of ours is inside llama.cpp.
    fn stop_runners(&mut self) {
        self.queue.clear();
        self.in_flight.clear();
        self.pending.drain().for_each(|(_, it)| it.set());
        self.runners.drain(..).for_each(Runner::wait_and_drop);
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.stop_runners();
    }
}

/// The first context can hold any request. The others divide the memory, and take the requests that fit.
fn create_runners(model: &Model, settings: Settings) -> Vec<Runner> {
    let max_kv_cells = |index| match index {
        0 => settings.max_kv_cells,
        _ => (settings.max_kv_cells).min(model.0.cell_range.end() / settings.context_count),
    };
    (0..settings.context_count)
        .map(|index| Runner::new(Batcher::new(model, settings, max_kv_cells(index))))
        .collect()
}
