//! Runs each case on a thread of its own, so that a panic or a hang costs only that case.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{panic, thread};

use maskwright_corpus::Case;

use crate::heap;
use crate::report::{self, Kind, Outcome};

thread_local! {
    /// The message and source location of this thread's panic.
    static PANIC: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Prints failures as they are found, and returns the outcomes in the order of the cases.
pub fn run_each(
    cases: &'static [Case],
    threads: NonZeroUsize,
    timeout: Duration,
    job: impl Fn(&Case) -> Outcome + Copy + Send + Sync + 'static,
) -> Vec<Outcome> {
    let default_hook = panic::take_hook();
    panic::set_hook(Box::new(|panic| {
        PANIC.set(panic.to_string().replace('\n', " "))
    }));
    let next = AtomicUsize::new(0);
    let outcomes: Vec<_> = cases.iter().map(|_| OnceLock::new()).collect();
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(case) = cases.get(index) else { break };
            let outcome = outcomes[index].get_or_init(|| run_one(case, timeout, job));
            report::print_failures(case, outcome);
        }
    };
    thread::scope(|scope| {
        for _ in 0..threads.get() {
            scope.spawn(work);
        }
    });
    panic::set_hook(default_hook);
    outcomes
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}

fn run_one(
    case: &'static Case,
    timeout: Duration,
    job: impl Fn(&Case) -> Outcome + Send + 'static,
) -> Outcome {
    let (sender, receiver) = mpsc::channel();
    // A stack overflow ends the process with the thread's name.
    let builder = thread::Builder::new().name(case.name.clone());
    let spawned = builder.spawn(move || {
        let start = Instant::now();
        let mut outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| job(case)))
            .unwrap_or_else(|_| Outcome::from_failure(Kind::Crash, PANIC.take()));
        outcome.total = start.elapsed();
        outcome.peak_bytes = heap::peak();
        // After a timeout nobody listens.
        sender.send(outcome).ok();
    });
    if let Err(error) = spawned {
        return Outcome::from_failure(Kind::Crash, error);
    }
    (receiver.recv_timeout(timeout)).unwrap_or_else(|_| {
        Outcome::from_failure(Kind::Crash, format!("still running after {timeout:?}"))
    })
}
