//! The id of a Boolean formula.

use std::ops::Not;

use smallvec::SmallVec;

/// A formula. The lowest bit negates it, so a disjunction is a negated conjunction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

pub(crate) type List = SmallVec<[Term; 4]>;

impl Term {
    pub const TRUE: Term = Term(0);
    pub const FALSE: Term = Term(1);
    /// The tuple of no terms.
    pub const NOTHING: Term = Term(2);

    /// The non-negated term with interner index `id`.
    pub(super) fn from_id(id: u32) -> Term {
        Term(id << 1)
    }

    pub fn from_bool(truth: bool) -> Term {
        Term::TRUE.negated_if(!truth)
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn is_constant(self) -> bool {
        self.0 < 2
    }

    pub fn negated_if(self, negate: bool) -> Term {
        Term(self.0 ^ u32::from(negate))
    }

    pub fn unsigned(self) -> Term {
        Term(self.0 & !1)
    }

    /// A dense index that distinguishes a term from its negation.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        self.negated_if(true)
    }
}

/// The kind of subject that a formula constrains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Sort {
    /// A constant, a tuple, or tests alone.
    None,
    Value,
    Number,
    String,
    /// The remaining items of an array.
    Array,
    Object,
    /// The remaining members of an object.
    Members,
}
