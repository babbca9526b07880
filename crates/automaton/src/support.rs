//! Collections and small helpers that every layer uses.

use std::hash::Hash;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::fast::RandomState;
use smallvec::{SmallVec, smallvec};

pub(crate) type Map<K, V> = std::collections::HashMap<K, V, RandomState>;
pub(crate) type Set<K> = std::collections::HashSet<K, RandomState>;

/// Maps equal values to one dense id.
pub(crate) type Interner<T> = indexmap::IndexSet<T, RandomState>;

/// A map whose entries have dense ids.
pub(crate) type Table<K, V> = indexmap::IndexMap<K, V, RandomState>;

/// The id of `value`, and whether it is new.
pub(crate) fn intern<T: Hash + Eq>(interner: &mut Interner<T>, value: T) -> (u32, bool) {
    let (index, new) = interner.insert_full(value);
    (index as u32, new)
}

/// Runs one level of a schema-dependent recursion, on a new stack segment if little stack remains.
pub(crate) fn with_stack_growth<R>(level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(96 << 10, 2 << 20, level)
}

/// Locks a mutex whose critical sections are short and leave its data valid on a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A range of a pool that several owners share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        Span {
            start: start as u32,
            end: end as u32,
        }
    }

    /// Appends `items` to `pool` and returns their span.
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Span {
        let start = pool.len();
        pool.extend(items);
        Span::new(start, pool.len())
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A set of small indices, such as an object's keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bits(SmallVec<[u64; 2]>);

impl Bits {
    pub fn none(len: usize) -> Bits {
        Bits(smallvec![0; len.div_ceil(64)])
    }

    pub fn has(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 != 0
    }

    pub fn insert(&mut self, index: usize) {
        self.0[index / 64] |= 1 << (index % 64);
    }

    pub fn remove(&mut self, index: usize) {
        self.0[index / 64] &= !(1 << (index % 64));
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_subset(&self, other: &Bits) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a & !b == 0)
    }

    /// Adds the members of `add` that are not in `except`.
    pub fn add_except(&mut self, add: &Bits, except: &Bits) {
        for ((word, add), except) in self.0.iter_mut().zip(&add.0).zip(&except.0) {
            *word |= add & !except;
        }
    }

    /// The lowest member within `span`.
    pub fn first_in(&self, span: Span) -> Option<usize> {
        let (mut at, end) = (span.start as usize, span.end as usize);
        while at < end {
            let word = self.0[at / 64] >> (at % 64);
            if word != 0 {
                return Some(at + word.trailing_zeros() as usize).filter(|&found| found < end);
            }
            at = (at / 64 + 1) * 64;
        }
        None
    }

    pub fn bytes(&self) -> usize {
        self.0.len() * 8
    }
}
