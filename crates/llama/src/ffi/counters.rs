//! Counts the graph nodes that our kernels compute, so that a test can prove that they ran.

use std::sync::atomic::{AtomicU64, Ordering};

/// The number of graph nodes that each of our kernels has computed for one model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelCallCounts {
    pub product: u64,
    pub attention: u64,
}

/// Shared by all contexts of a model.
#[derive(Default)]
pub(crate) struct KernelCounters {
    pub(super) product: AtomicU64,
    pub(super) attention: AtomicU64,
}

impl KernelCounters {
    pub fn load_counts(&self) -> KernelCallCounts {
        KernelCallCounts {
            product: self.product.load(Ordering::Relaxed),
            attention: self.attention.load(Ordering::Relaxed),
        }
    }
}
