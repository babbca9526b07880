//! Lets another thread stop a long computation.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static CURRENT: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

/// A flag that makes compiles and matcher steps fail with `TooMuchWork`. Clones share the flag.
///
/// It is polled after about each millisecond of work, so a short step completes as usual. An
/// interrupted method that returns no `Result` behaves as if nothing were allowed: discard its
/// return value.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Runs `work` on this thread, subject to the flag.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Restore(Option<Interrupt>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }
}

#[cold]
pub(crate) fn is_thread_interrupted() -> bool {
    let is_set = |current: &RefCell<Option<Interrupt>>| {
        (current.borrow().as_ref()).is_some_and(Interrupt::is_set)
    };
    CURRENT.try_with(is_set).unwrap_or(false)
}
