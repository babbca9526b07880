//! The pools from which matchers and compilations acquire caches.
//!
//! A pool tracks every live cache, so that matchers can share it, but retains (keeps alive) at most
//! [`MAX_POOLED_CACHES`].

use std::convert::Infallible;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, ThreadId};

use super::cell::{CacheCell, CacheData, CacheStatus, CellGuard};
use super::data::{ConstraintCache, VocabularyCache};
use crate::limits::MAX_POOLED_CACHES;
use crate::support::lock;

type VocabularyCell = CacheCell<VocabularyCache>;
type ConstraintCell = CacheCell<ConstraintCache>;

/// Interchangeable caches, each keyed by the thread that acquired it last.
pub(crate) type PerThreadPool<T> = Pool<ThreadId, T>;

pub(crate) type VocabularyPool = PerThreadPool<VocabularyCache>;

/// A constraint's caches, each keyed by the vocabulary cache that it was built with.
pub(crate) type ConstraintPool = Pool<Weak<VocabularyCell>, ConstraintCache>;

pub(crate) trait PoolKey {
    /// Whether no lookup can match this key again.
    fn is_expired(&self) -> bool;
}

impl PoolKey for ThreadId {
    fn is_expired(&self) -> bool {
        false
    }
}

impl PoolKey for Weak<VocabularyCell> {
    fn is_expired(&self) -> bool {
        self.upgrade()
            .is_none_or(|cell| cell.get_status() == CacheStatus::Cleared)
    }
}

struct Entry<K, T> {
    key: K,
    cell: Weak<CacheCell<T>>,
    retained: Option<Arc<CacheCell<T>>>,
}

impl<K, T> Entry<K, T> {
    /// Whether only the pool refers to the cache.
    fn is_idle(&self) -> bool {
        self.retained.is_some() && self.cell.strong_count() == 1
    }
}

/// Entries are ordered from least to most recently acquired.
pub(crate) struct Pool<K, T>(Mutex<Vec<Entry<K, T>>>);

impl<K, T> Default for Pool<K, T> {
    fn default() -> Self {
        Pool(Mutex::default())
    }
}

impl<K: PoolKey, T: CacheData> Pool<K, T> {
    pub fn insert(&self, key: K, cell: &Arc<CacheCell<T>>) {
        lock(&self.0).push(Entry {
            key,
            cell: Arc::downgrade(cell),
            retained: None,
        });
        self.update_retention();
    }

    /// Removes unusable entries, releases oversized caches, and retains others up to the limit.
    pub fn update_retention(&self) {
        // Declared before the guard, so that caches are deallocated after the pool is unlocked.
        let mut released = Vec::new();
        let mut entries = lock(&self.0);
        entries.retain_mut(|entry| {
            let status = match entry.cell.upgrade() {
                Some(cell) if !entry.key.is_expired() => cell.get_status(),
                _ => CacheStatus::Cleared,
            };
            if status != CacheStatus::Valid {
                released.extend(entry.retained.take());
            }
            status != CacheStatus::Cleared
        });
        let retained_count = entries
            .iter()
            .filter(|entry| entry.retained.is_some())
            .count();
        let mut free_count = MAX_POOLED_CACHES - retained_count;
        for entry in entries.iter_mut() {
            if free_count > 0 && entry.retained.is_none() {
                let cell = entry.cell.upgrade();
                entry.retained = cell.filter(|cell| cell.get_status() == CacheStatus::Valid);
                free_count -= usize::from(entry.retained.is_some());
            }
        }
    }

    /// The total size of the live caches, retained or not.
    pub fn get_byte_count(&self) -> usize {
        let entries = lock(&self.0);
        let cells = entries.iter().filter_map(|entry| entry.cell.upgrade());
        cells.map(|cell| cell.get_byte_count()).sum()
    }

    #[cfg(test)]
    pub fn count_live_caches(&self) -> usize {
        let entries = lock(&self.0);
        entries
            .iter()
            .filter(|entry| entry.cell.strong_count() > 0)
            .count()
    }
}

impl<T: CacheData> PerThreadPool<T> {
    /// Locks a cache and passes it to `operation`. The order of preference is a cache that this
    /// thread acquired last, an idle cache, and a new cache from `create_cell`.
    ///
    /// A cache that another thread acquired is never selected while a matcher refers to it, even if
    /// it is unlocked: the two threads would contend for it later, and their matchers would
    /// migrate.
    pub fn try_with_cache<R, E>(
        &self,
        create_cell: impl Fn() -> Result<Arc<CacheCell<T>>, E>,
        operation: impl FnOnce(&Arc<CacheCell<T>>, CellGuard<'_, T>) -> R,
    ) -> Result<R, E> {
        let thread = thread::current().id();
        let mut unavailable = Vec::new();
        loop {
            let cell = match self.select_cache(thread, &unavailable) {
                Some(cell) => cell,
                None => create_cell().inspect(|cell| self.insert(thread, cell))?,
            };
            if let Some(guard) = cell.try_lock() {
                return Ok(operation(&cell, guard));
            }
            self.update_retention();
            unavailable.push(cell);
        }
    }

    fn select_cache(
        &self,
        thread: ThreadId,
        unavailable: &[Arc<CacheCell<T>>],
    ) -> Option<Arc<CacheCell<T>>> {
        let mut entries = lock(&self.0);
        let is_own = |entry: &Entry<ThreadId, T>| {
            entry.key == thread
                && entry.cell.strong_count() > 0
                && !unavailable
                    .iter()
                    .any(|cell| Arc::as_ptr(cell) == entry.cell.as_ptr())
        };
        let index = entries
            .iter()
            .rposition(is_own)
            .or_else(|| entries.iter().rposition(Entry::is_idle))?;
        entries[index].key = thread;
        entries[index..].rotate_left(1);
        entries.last()?.cell.upgrade()
    }
}

impl VocabularyPool {
    pub fn with_cache<R>(
        &self,
        operation: impl FnOnce(&Arc<VocabularyCell>, CellGuard<'_, VocabularyCache>) -> R,
    ) -> R {
        let create_cell = || Ok::<_, Infallible>(VocabularyCache::default().into_cell());
        let Ok(result) = self.try_with_cache(create_cell, operation);
        result
    }
}

impl ConstraintPool {
    /// The usable cache that was built with `vocabulary`, if there is one.
    pub fn find_cache(&self, vocabulary: &Arc<VocabularyCell>) -> Option<Arc<ConstraintCell>> {
        lock(&self.0)
            .iter()
            .filter(|entry| entry.key.as_ptr() == Arc::as_ptr(vocabulary))
            .filter_map(|entry| entry.cell.upgrade())
            .find(|cell| cell.get_status() != CacheStatus::Cleared)
    }
}
