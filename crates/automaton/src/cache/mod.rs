//! The mutable half of the automaton: lazily built states and masks, and the pools that hold them.
//!
//! A vocabulary's tables and a constraint's schema are immutable. Everything that a step computes
//! goes into a [`Cache`], as in `regex-automata`. Unlike a regex search, a matcher outlives a call,
//! and its state consists of ids into one cache. It therefore keeps a handle to that cache, shares
//! the cache with other matchers, and locks it for one call at a time.
//!
//! Invariants:
//!
//! - A cache is only ever locked with `try_lock`. A matcher whose cache is locked or cleared
//!   *migrates*: it acquires another cache from the pools and replays its text there.
//! - A pool's own mutex is never held during a step or a compilation.
//! - A constraint cache is locked only while its vocabulary cache is locked.
//! - A cache is cleared, permanently, when it exceeds its capacity or a step runs out of fuel.

mod cell;
mod data;
mod pool;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use cell::{CacheCell, CacheData, CacheStatus, CellGuard};
pub(crate) use data::{ConstraintCache, VocabularyCache};
pub(crate) use pool::{ConstraintPool, PerThreadPool, VocabularyPool};

use crate::mask::{SharedMasks, Walks};
use crate::states::Automaton;

/// A handle to a constraint cache and to the vocabulary cache that its pattern ids refer to.
#[derive(Clone)]
pub(crate) struct Cache {
    pub constraint: Arc<CacheCell<ConstraintCache>>,
    pub vocabulary: Arc<CacheCell<VocabularyCache>>,
}

impl Cache {
    /// Returns `None` if another thread is using the cache, or if it has been cleared.
    #[inline]
    pub fn try_lock(&self) -> Option<CacheGuard<'_>> {
        let vocabulary = self.vocabulary.try_lock()?;
        Some(CacheGuard {
            constraint: self.constraint.try_lock()?,
            vocabulary,
        })
    }

    pub fn is_oversized(&self) -> bool {
        [self.constraint.get_status(), self.vocabulary.get_status()]
            .contains(&CacheStatus::Oversized)
    }
}

/// Exclusive access to a [`Cache`].
pub(crate) struct CacheGuard<'a> {
    // Declared first, so that it is unlocked first.
    pub constraint: CellGuard<'a, ConstraintCache>,
    pub vocabulary: CellGuard<'a, VocabularyCache>,
}

impl CacheGuard<'_> {
    /// Borrows the automaton, with a budget of `fuel` search steps, and the memo tables for masks.
    #[inline]
    pub fn borrow_parts(&mut self, fuel: i64) -> (Automaton<'_>, &mut Walks, &mut SharedMasks) {
        let VocabularyCache { patterns, masks } = &mut *self.vocabulary;
        patterns.fuel = fuel;
        let (automaton, walks) = self.constraint.borrow_parts(patterns);
        (automaton, walks, masks)
    }

    /// Calls [`CellGuard::reserve_growth`] on both caches.
    pub fn reserve_growth(&mut self) {
        self.constraint.reserve_growth();
        self.vocabulary.reserve_growth();
    }

    /// Ends a computation. Returns `false` if it ran out of fuel: its result is then invalid, and
    /// both caches are cleared because they may hold incorrect states.
    #[inline]
    #[must_use]
    pub fn commit(&mut self) -> bool {
        if self.vocabulary.patterns.fuel < 0 {
            self.constraint.clear();
            self.vocabulary.clear();
            return false;
        }
        self.constraint.commit();
        self.vocabulary.commit();
        true
    }
}
