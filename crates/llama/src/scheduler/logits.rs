//! One row of logits, as a worker thread reads it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::backend::Backend;

/// A row is borrowed from the back end, which cannot run its next batch meanwhile. For a sequence
/// that must not delay that batch, the scheduler [copies](Logits::detach) the row.
pub(super) struct Logits(Mutex<Storage>);

enum Storage {
    Borrowed(Arc<dyn Backend>, usize),
    Owned(Vec<f32>),
}

impl Logits {
    pub fn new(backend: Arc<dyn Backend>, row: usize) -> Logits {
        Logits(Mutex::new(Storage::Borrowed(backend, row)))
    }

    /// `scan` must not call a policy: `detach` waits for it, and a policy can take seconds.
    pub fn read<R>(&self, scan: impl FnOnce(&[f32]) -> R) -> R {
        match &*self.lock() {
            Storage::Borrowed(backend, row) => scan(backend.get_logits(*row)),
            Storage::Owned(logits) => scan(logits),
        }
    }

    pub fn detach(&self) {
        let copy = self.read(<[f32]>::to_vec);
        *self.lock() = Storage::Owned(copy);
    }

    fn lock(&self) -> MutexGuard<'_, Storage> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
