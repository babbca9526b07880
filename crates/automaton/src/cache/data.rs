//! The contents of the two kinds of cache.

use std::sync::Arc;

use super::cell::{CacheCell, CacheData};
use crate::limits::{CONSTRAINT_CACHE_BYTES, VOCABULARY_CACHE_BYTES};
use crate::logic::{Logic, Solver};
use crate::mask::{SharedMasks, Walks};
use crate::pattern::Patterns;
use crate::states::{Automaton, States, ValueId};

/// Pattern states and masks, which are independent of any schema.
pub(crate) struct VocabularyCache {
    pub patterns: Patterns,
    pub masks: SharedMasks,
}

impl VocabularyCache {
    /// `record` is the input text that `x-verbatim` strings are substrings of.
    pub fn new(record: Arc<str>) -> VocabularyCache {
        VocabularyCache {
            patterns: Patterns::new(record),
            masks: SharedMasks::default(),
        }
    }

    pub fn into_cell(self) -> Arc<CacheCell<VocabularyCache>> {
        CacheCell::new(self, VOCABULARY_CACHE_BYTES)
    }
}

impl Default for VocabularyCache {
    fn default() -> VocabularyCache {
        VocabularyCache::new("".into())
    }
}

impl CacheData for VocabularyCache {
    #[inline]
    fn count_bytes(&self) -> usize {
        self.patterns.bytes() + self.masks.bytes()
    }
}

/// One schema's formulas, states and memoized trie walks.
#[derive(Default)]
pub(crate) struct ConstraintCache {
    pub logic: Logic,
    pub states: States,
    pub walks: Walks,
    /// The start state.
    pub root: ValueId,
}

impl ConstraintCache {
    pub fn into_cell(self) -> Arc<CacheCell<ConstraintCache>> {
        CacheCell::new(self, CONSTRAINT_CACHE_BYTES)
    }

    /// `patterns` must belong to the vocabulary cache that this cache was built with.
    #[inline]
    pub fn borrow_parts<'a>(
        &'a mut self,
        patterns: &'a mut Patterns,
    ) -> (Automaton<'a>, &'a mut Walks) {
        let automaton = Automaton {
            solver: Solver {
                logic: &mut self.logic,
                patterns,
            },
            states: &mut self.states,
        };
        (automaton, &mut self.walks)
    }
}

impl CacheData for ConstraintCache {
    #[inline]
    fn count_bytes(&self) -> usize {
        self.logic.bytes() + self.states.bytes() + self.walks.bytes()
    }
}
