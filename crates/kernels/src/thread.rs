//! The partition of an operation between threads.

/// One of the threads that compute an operation together.
#[derive(Clone, Copy, Debug)]
pub struct Thread {
    pub index: usize,
    pub count: usize,
}

impl Thread {
    /// This thread's subrange of `0..item_count`.
    pub(crate) fn partition(self, item_count: usize) -> std::ops::Range<usize> {
        item_count * self.index / self.count..item_count * (self.index + 1) / self.count
    }
}
