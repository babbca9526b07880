//! One thread of the worker pool, with its queue of tasks.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::background::BackgroundWork;
use super::drafter::DraftToken;
use super::sequence::{Sequence, SequenceId};
use crate::GenerateError;

/// A policy may recurse as deep here as on a program's main thread.
const STACK_BYTES: usize = 16 << 20;

/// Only a task that drafts returns any tokens.
pub(super) type TaskResult = Result<Vec<DraftToken>, GenerateError>;
pub(super) type Work = Box<dyn FnOnce(&mut Sequence) -> TaskResult + Send>;

pub(super) struct Task {
    pub sequence: Sequence,
    pub work: Work,
}

pub(super) struct TaskOutput {
    pub sequence: Sequence,
    pub result: TaskResult,
    pub elapsed: Duration,
}

/// A value with the condition variable that signals its changes.
#[derive(Default)]
struct Monitor<T> {
    state: Mutex<T>,
    changed: Condvar,
}

impl<T> Monitor<T> {
    fn lock(&self) -> MutexGuard<'_, T> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where all workers of a pool put their outputs. The receiver is woken once for a whole group,
/// since a wake-up costs about as much as a task.
#[derive(Clone, Default)]
pub(super) struct OutputQueue(Arc<Monitor<Outputs>>);

#[derive(Default)]
struct Outputs {
    items: Vec<thread::Result<TaskOutput>>,
    awaited_count: usize,
}

impl OutputQueue {
    fn push(&self, output: thread::Result<TaskOutput>) {
        let mut outputs = self.0.lock();
        outputs.items.push(output);
        if outputs.items.len() == outputs.awaited_count {
            drop(outputs);
            self.0.changed.notify_one();
        }
    }

    /// Takes all outputs, once there are `count` or `timeout` has passed. Resumes a task's panic.
    pub fn receive(
        &self,
        count: usize,
        timeout: Duration,
    ) -> impl Iterator<Item = TaskOutput> + use<> {
        let mut outputs = self.0.lock();
        outputs.awaited_count = count;
        let waited =
            (self.0.changed).wait_timeout_while(outputs, timeout, |it| it.items.len() < count);
        let items = std::mem::take(&mut waited.unwrap_or_else(PoisonError::into_inner).0.items);
        (items.into_iter())
            .map(|item| item.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

#[derive(Default)]
struct TaskQueue {
    tasks: VecDeque<Task>,
    /// The sequence whose task is running, and since when.
    current: Option<(SequenceId, Instant)>,
    is_closed: bool,
}

/// Dropping it ends the thread, and waits for its current task, which may use llama.cpp.
pub(super) struct Worker {
    queue: Arc<Monitor<TaskQueue>>,
    thread: Option<thread::JoinHandle<()>>,
}

impl Worker {
    pub fn spawn(outputs: OutputQueue) -> Result<Worker, GenerateError> {
        let queue = Arc::new(Monitor::default());
        let thread_queue = queue.clone();
        let builder = thread::Builder::new()
            .name("policy".into())
            .stack_size(STACK_BYTES);
        let thread = Some(builder.spawn(move || run_tasks(&thread_queue, &outputs))?);
        Ok(Worker { queue, thread })
    }

    pub fn push_tasks(&self, tasks: impl IntoIterator<Item = Task>) {
        self.queue.lock().tasks.extend(tasks);
        self.queue.changed.notify_one();
    }

    /// The sequence whose task is running, and for how long it has.
    pub fn get_current_sequence(&self) -> Option<(SequenceId, Duration)> {
        (self.queue.lock().current).map(|(id, start)| (id, start.elapsed()))
    }

    /// The tasks that wait behind that of `id`. `None` if it is no longer running.
    pub fn take_tasks_after(&self, id: SequenceId) -> Option<VecDeque<Task>> {
        let mut queue = self.queue.lock();
        (queue.current?.0 == id).then(|| std::mem::take(&mut queue.tasks))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.queue.lock().is_closed = true;
        self.queue.changed.notify_one();
        // `run_tasks` catches every panic of a task.
        let _ = self.thread.take().map(thread::JoinHandle::join);
    }
}

fn run_tasks(queue: &Monitor<TaskQueue>, outputs: &OutputQueue) {
    loop {
        let waited =
            (queue.changed).wait_while(queue.lock(), |it| it.tasks.is_empty() && !it.is_closed);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let Some(Task { mut sequence, work }) =
            state.tasks.pop_front().filter(|_| !state.is_closed)
        else {
            return;
        };
        let (start, _work) = (Instant::now(), BackgroundWork::new());
        state.current = Some((sequence.id, start));
        drop(state);
        let output = catch_unwind(AssertUnwindSafe(|| {
            let interrupt = sequence.interrupt.clone();
            let result = interrupt.run(|| work(&mut sequence));
            let result = match interrupt.is_set() {
                true => Err(GenerateError::Interrupted),
                false => result,
            };
            TaskOutput {
                sequence,
                result,
                elapsed: start.elapsed(),
            }
        }));
        queue.lock().current = None;
        outputs.push(output);
    }
}
