//! Runs one task for each of several sequences in parallel, and keeps a slow one from blocking the
//! others.
//!
//! Policies run only here, never on the scheduler's thread. A sequence keeps to one worker,
//! which keeps its mask caches uncontended. When a task of a
//! [client's sequence](crate::SubmitOptions::client) is slow, its worker is dedicated to that
//! sequence and the task is *detached*: the group completes without it, and its output arrives later.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use maskwright_core::Interrupt;

use super::sequence::SequenceId;
use super::worker::{OutputQueue, Task, TaskOutput, Worker};
use crate::GenerateError;

/// A task on a shared worker is detached after this long. A usual one takes microseconds.
const SHARED_TIMEOUT: Duration = Duration::from_millis(20);
/// A task on a dedicated worker is detached after this long.
const DEDICATED_TIMEOUT: Duration = Duration::from_millis(1);
/// A dedicated worker is released after this many tasks in a row that are within that time.
const FAST_TASKS_TO_RELEASE: usize = 8;
/// With this many dedicated workers, a further sequence fails once its slow tasks have taken
/// `OVERLOAD_TIMEOUT` in all.
const MAX_DEDICATED: usize = 8;
const OVERLOAD_TIMEOUT: Duration = Duration::from_millis(250);
/// `poll_group` returns after this long, so that the caller can handle Ctrl-C and timeouts.
const POLL_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) struct WorkerPool {
    /// Each is started by its first task.
    shared: Vec<Option<Worker>>,
    dedicated: HashMap<SequenceId, DedicatedWorker>,
    /// For how long each sequence's slow tasks have blocked a shared worker.
    blocking_times: HashMap<SequenceId, Duration>,
    outputs: OutputQueue,
    /// The current group's tasks that have neither finished nor been detached.
    outstanding: HashMap<SequenceId, OutstandingTask>,
    group: Vec<Option<TaskOutput>>,
    detached_count: usize,
    detached_outputs: Vec<TaskOutput>,
}

struct DedicatedWorker {
    worker: Worker,
    fast_task_count: usize,
}

struct OutstandingTask {
    /// In `WorkerPool::group`.
    index: usize,
    may_detach: bool,
    interrupt: Interrupt,
}

impl WorkerPool {
    pub fn new(shared_count: usize) -> WorkerPool {
        WorkerPool {
            shared: (0..shared_count).map(|_| None).collect(),
            dedicated: HashMap::new(),
            blocking_times: HashMap::new(),
            outputs: OutputQueue::default(),
            outstanding: HashMap::new(),
            group: Vec::new(),
            detached_count: 0,
            detached_outputs: Vec::new(),
        }
    }

    /// The previous group must have completed.
    pub fn start_group(&mut self, tasks: Vec<Task>) -> Result<(), GenerateError> {
        self.group = tasks.iter().map(|_| None).collect();
        for (index, Task { sequence, .. }) in tasks.iter().enumerate() {
            let task = OutstandingTask {
                index,
                may_detach: sequence.scope.client.is_some(),
                interrupt: sequence.interrupt.clone(),
            };
            self.outstanding.insert(sequence.id, task);
        }
        self.enqueue_tasks(tasks)
    }

    fn enqueue_tasks(
        &mut self,
        tasks: impl IntoIterator<Item = Task>,
    ) -> Result<(), GenerateError> {
        let mut queues: Vec<Vec<Task>> = self.shared.iter().map(|_| Vec::new()).collect();
        for task in tasks {
            let id = task.sequence.id;
            match self.dedicated.get(&id) {
                Some(dedicated) => dedicated.worker.push_tasks([task]),
                None => queues[id.0 % self.shared.len()].push(task),
            }
        }
        for (worker, tasks) in self.shared.iter_mut().zip(queues) {
            if tasks.is_empty() {
                continue;
            }
            match worker {
                Some(worker) => worker,
                None => worker.insert(Worker::spawn(self.outputs.clone())?),
            }
            .push_tasks(tasks);
        }
        Ok(())
    }

    /// The group's outputs in the order of its tasks, with `None` for a detached one. Returns
    /// nothing if the group is not complete after `POLL_TIMEOUT`.
    pub fn poll_group(&mut self) -> Result<Option<Vec<Option<TaskOutput>>>, GenerateError> {
        let start = Instant::now();
        while !self.outstanding.is_empty() {
            if start.elapsed() >= POLL_TIMEOUT {
                return Ok(None);
            }
            let timeout = match self.dedicated.is_empty() {
                true => SHARED_TIMEOUT / 2,
                false => DEDICATED_TIMEOUT,
            };
            self.receive_outputs(self.outstanding.len(), timeout);
            self.detach_slow_tasks()?;
        }
        Ok(Some(std::mem::take(&mut self.group)))
    }

    fn receive_outputs(&mut self, count: usize, timeout: Duration) {
        for output in self.outputs.receive(count, timeout) {
            self.record_duration(output.sequence.id, output.elapsed);
            match self.outstanding.remove(&output.sequence.id) {
                Some(task) => self.group[task.index] = Some(output),
                None => self.detached_outputs.push(output),
            }
        }
    }

    fn record_duration(&mut self, id: SequenceId, elapsed: Duration) {
        match self.dedicated.get_mut(&id) {
            Some(dedicated) if elapsed >= DEDICATED_TIMEOUT => dedicated.fast_task_count = 0,
            Some(dedicated) => {
                dedicated.fast_task_count += 1;
                if dedicated.fast_task_count == FAST_TASKS_TO_RELEASE {
                    self.dedicated.remove(&id);
                }
            }
            None if elapsed >= SHARED_TIMEOUT => {
                *self.blocking_times.entry(id).or_default() += elapsed
            }
            None => {}
        }
    }

    fn detach_slow_tasks(&mut self) -> Result<(), GenerateError> {
        for index in 0..self.shared.len() {
            let Some(worker) = &self.shared[index] else {
                continue;
            };
            let Some((id, elapsed)) = worker.get_current_sequence() else {
                continue;
            };
            let Some(task) = self.outstanding.get(&id).filter(|task| task.may_detach) else {
                continue;
            };
            let is_overloaded = self.dedicated.len() >= MAX_DEDICATED;
            let blocking_time = self.blocking_times.get(&id).copied().unwrap_or_default();
            if elapsed < SHARED_TIMEOUT
                || is_overloaded && blocking_time + elapsed < OVERLOAD_TIMEOUT
            {
                continue;
            }
            let Some(blocked_tasks) = worker.take_tasks_after(id) else {
                continue;
            };
            // It is detached all the same, since not every computation reads the interrupt.
            if is_overloaded {
                task.interrupt.set();
            }
            let dedicated = self.shared[index].take().map(|worker| DedicatedWorker {
                worker,
                fast_task_count: 0,
            });
            self.dedicated.extend(dedicated.map(|it| (id, it)));
            self.enqueue_tasks(blocked_tasks)?;
        }
        if (self.outstanding.keys()).all(|id| self.dedicated.contains_key(id)) {
            self.detached_count += self.outstanding.drain().count();
        }
        Ok(())
    }

    /// The detached tasks whose outputs have not been taken.
    pub fn get_detached_count(&self) -> usize {
        self.detached_count
    }

    /// The outputs of detached tasks that have finished. With `should_wait`, gives one a moment to.
    pub fn take_detached_outputs(&mut self, should_wait: bool) -> Vec<TaskOutput> {
        if self.detached_count > self.detached_outputs.len() {
            let count = usize::from(should_wait && self.detached_outputs.is_empty());
            self.receive_outputs(count, DEDICATED_TIMEOUT);
        }
        self.detached_count -= self.detached_outputs.len();
        std::mem::take(&mut self.detached_outputs)
    }

    pub fn is_slow(&self, id: SequenceId) -> bool {
        self.dedicated.contains_key(&id)
    }

    /// Ends the sequence's dedicated worker, if it has one.
    pub fn release_sequence(&mut self, id: SequenceId) {
        self.dedicated.remove(&id);
        self.blocking_times.remove(&id);
    }
}
