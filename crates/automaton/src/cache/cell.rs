//! A size-limited cache behind a lock that is never waited for.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};

/// The contents of a [`CacheCell`]. The default value replaces them when the cell is cleared.
pub(crate) trait CacheData: Default {
    fn count_bytes(&self) -> usize;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CacheStatus {
    Valid,
    /// Usable, but its capacity was raised for the matchers that use it. Pools do not retain it.
    Oversized,
    /// Permanently unusable: it was cleared, or a thread panicked while holding it.
    Cleared,
}

/// The size and the status are readable without the lock, because locking the cell just to read
/// them would make a concurrent matcher migrate.
pub(crate) struct CacheCell<T> {
    contents: Mutex<Contents<T>>,
    byte_count: AtomicUsize,
    is_oversized: AtomicBool,
    is_cleared: AtomicBool,
}

struct Contents<T> {
    data: T,
    capacity: usize,
    initial_bytes: usize,
    /// The bytes that migrating matchers have added.
    reserved_bytes: usize,
}

impl<T: CacheData> CacheCell<T> {
    /// Creates a cell in which `data` may grow by `max_growth` bytes.
    pub fn new(data: T, max_growth: usize) -> Arc<CacheCell<T>> {
        let byte_count = data.count_bytes();
        Arc::new(CacheCell {
            contents: Mutex::new(Contents {
                data,
                capacity: byte_count + max_growth,
                initial_bytes: byte_count,
                reserved_bytes: 0,
            }),
            byte_count: byte_count.into(),
            is_oversized: false.into(),
            is_cleared: false.into(),
        })
    }

    /// Returns `None` if the cell is locked or its status is [`CacheStatus::Cleared`].
    #[inline]
    pub fn try_lock(&self) -> Option<CellGuard<'_, T>> {
        let contents = self.contents.try_lock().ok()?;
        (!self.is_cleared.load(Relaxed)).then_some(CellGuard {
            cell: self,
            contents,
        })
    }

    pub fn get_status(&self) -> CacheStatus {
        if self.is_cleared.load(Relaxed) || self.contents.is_poisoned() {
            CacheStatus::Cleared
        } else if self.is_oversized.load(Relaxed) {
            CacheStatus::Oversized
        } else {
            CacheStatus::Valid
        }
    }

    /// The size at the last [`CellGuard::commit`].
    pub fn get_byte_count(&self) -> usize {
        self.byte_count.load(Relaxed)
    }
}

pub(crate) struct CellGuard<'a, T> {
    cell: &'a CacheCell<T>,
    contents: MutexGuard<'a, Contents<T>>,
}

impl<T: CacheData> CellGuard<'_, T> {
    /// Publishes the size, or clears the cell if the size exceeds the capacity.
    #[inline]
    pub fn commit(&mut self) {
        let byte_count = self.count_bytes();
        if byte_count > self.contents.capacity {
            self.clear();
        } else {
            self.cell.byte_count.store(byte_count, Relaxed);
        }
    }

    /// Frees the data immediately, since idle matchers may keep the cell alive indefinitely.
    #[cold]
    pub fn clear(&mut self) {
        self.cell.is_cleared.store(true, Relaxed);
        self.cell.byte_count.store(0, Relaxed);
        self.contents.data = T::default();
    }

    /// Records that a live matcher requires the growth since the last commit. If such growth nearly
    /// fills the cell, raises the capacity: otherwise every step would clear the cell and replay.
    pub fn reserve_growth(&mut self) {
        let byte_count = self.count_bytes();
        let contents = &mut *self.contents;
        contents.reserved_bytes += byte_count.saturating_sub(self.cell.get_byte_count());
        let max_growth = contents.capacity - contents.initial_bytes;
        if contents.reserved_bytes > max_growth / 4 * 3 {
            contents.capacity = contents.capacity.max(2 * byte_count);
            self.cell.is_oversized.store(true, Relaxed);
        }
    }
}

impl<T> Deref for CellGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.contents.data
    }
}

impl<T> DerefMut for CellGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.contents.data
    }
}
