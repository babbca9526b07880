//! The data that is stored for each kind of state.

use std::sync::Arc;

use smallvec::SmallVec;

use super::ids::{
    ArrayId, Label, LayoutId, Lazy, NumberId, ObjectId, Objective, StringId, TableId, ValueId,
};
use crate::logic::{Language, List, Name, PlainArray, Split, Term};
use crate::pattern::Re;
use crate::support::{Bits, Map};

pub(super) struct ValueState {
    pub(super) split: Split,
    pub(super) number: Lazy<(NumberId, Term)>,
    pub(super) string: Lazy<StringId>,
    pub(super) array: Lazy<ArrayId>,
    pub(super) object: Lazy<ObjectId>,
    pub(super) is_inexhaustible: Option<bool>,
}

#[derive(Clone)]
pub(crate) struct StringRule {
    /// The strings with their own outcome, and which of them are allowed.
    pub table: TableId,
    pub open: Bits,
    pub others: Language,
    /// The expressions whose results on any other string decide its outcome.
    pub watch: Re,
    pub(super) watchers: Term,
    /// Unnecessary escapes are rejected.
    pub one_spelling: bool,
    /// Excluding strings can leave a prefix of `others` with no continuation only if one of them is
    /// at least this long: any shorter one can be extended.
    pub min_exhausting_length: u32,
    /// A bound on the length of the names that are not open, if there are any.
    pub longest_closed: Option<u32>,
}

pub(crate) struct ArrayState {
    pub(super) objective: Objective,
    /// If set, the array never leaves this state, and its frame counts the subsequent items.
    pub plain: Option<Arc<PlainArray>>,
    /// Whether anything depends on the earlier items themselves.
    pub tracks_items: bool,
    pub(super) label: Label,
    pub(super) rest: Lazy<ValueId>,
    pub(super) has_unlimited_next_items: Option<bool>,
}

/// A finished key or string: the index of a name in its table, or the results of its watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Name(u32),
    Other(Re),
}

/// The data that is constant from an object's `{` to its `}`.
pub(super) struct Layout {
    pub table: TableId,
    /// Each name with its index in the table, by name id.
    pub(super) indices: Vec<(Name, u32)>,
    /// The table's indices in declared order.
    pub order: Vec<u32>,
    /// The sets that distinguish other keys, and the state that tracks them.
    pub key_sets: List,
    pub watch: Re,
    /// No object constraint distinguishes greater member counts.
    pub(super) count_cap: u64,
    pub views: Map<Term, Arc<View>>,
}

impl Layout {
    pub fn get_name_index(&self, name: Name) -> usize {
        let position = self.indices.partition_point(|entry| entry.0 < name);
        self.indices[position].1 as usize
    }

    /// The names that are not in `seen`, by id.
    pub fn list_unseen_names(&self, seen: &Bits) -> Vec<Name> {
        self.indices
            .iter()
            .filter(|entry| !seen.has(entry.1 as usize))
            .map(|entry| entry.0)
            .collect()
    }
}

/// The relevant state of the members written so far.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Progress {
    pub layout: LayoutId,
    pub objective: Objective,
    pub seen: Bits,
    pub count: u64,
    /// In declared order: an undeclared key has been written, so no declared key may follow.
    pub past_names: bool,
}

#[derive(Default)]
pub(super) struct ObjectState {
    pub(super) label: Lazy<Label>,
    pub keys: Lazy<StringId>,
    /// How the options narrow a goal that is not a union of trivially completable object
    /// constraints; set with `keys`.
    pub narrowing: Narrowing,
}

/// One object constraint, by the indices of a layout's names.
pub(super) struct View {
    pub required: Bits,
    pub(super) allowed: Bits,
    /// The object constraint's own fields in its declared order.
    pub(super) order: Vec<u32>,
    /// The other keys that it allows.
    pub(super) others: Term,
}

/// The options that are part of the search, for a goal whose object constraints interact.
#[derive(Clone, Copy, Default)]
pub(super) struct Narrowing {
    pub(super) in_order: bool,
    /// If set, the only other keys that may come.
    pub(super) extra_key_set: Option<Term>,
}

pub(super) struct Step {
    pub(super) value: ValueId,
    /// The container's goal and watchers, which depend on the results of the value's watchers.
    pub(super) pending: Objective,
    pub(super) tests: Term,
    /// The step's source state, and for a named member the name's index.
    pub from: u32,
    pub name: Option<u32>,
    /// The container's next state, by the value's label.
    pub(super) outcomes: SmallVec<[(Label, u32); 2]>,
}
