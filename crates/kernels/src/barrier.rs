//! A spin barrier, for waits that are shorter than the latency of a sleep.

use std::sync::atomic::{AtomicUsize, Ordering};

/// After this many spins a thread yields, in case the one it waits for needs its core.
const MAX_SPINS: usize = 2000;

#[derive(Default)]
pub(crate) struct Barrier {
    arrived_count: AtomicUsize,
    generation: AtomicUsize,
}

impl Barrier {
    pub fn wait(&self, thread_count: usize) {
        let generation = self.generation.load(Ordering::Acquire);
        if self.arrived_count.fetch_add(1, Ordering::AcqRel) + 1 == thread_count {
            self.arrived_count.store(0, Ordering::Relaxed);
            self.generation.fetch_add(1, Ordering::Release);
            return;
        }
        let mut spins = 0;
        while self.generation.load(Ordering::Acquire) == generation {
            if spins < MAX_SPINS {
                spins += 1;
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
    }
}
