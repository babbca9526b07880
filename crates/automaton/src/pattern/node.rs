//! The types that represent expressions, their transitions and their length bounds.

use std::sync::Arc;

use smallvec::SmallVec;

/// No upper limit.
pub(crate) const UNBOUNDED: u32 = u32::MAX;

/// An expression, which is also a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Re(pub(super) u32);

impl Re {
    /// The empty language: the dead state.
    pub const NONE: Re = Re(0);
    pub const EMPTY_STRING: Re = Re(1);
    pub const ANY_CHAR: Re = Re(2);
    pub const ANY: Re = Re(3);
}

pub(super) type List = SmallVec<[Re; 4]>;

/// `And`, `Not`, `Context` and `Substring` evaluate the whole rest of the string, so they never
/// stand in the head of a `Concat` or in a `Repeat`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    None,
    EmptyString,
    Class(Arc<[(u32, u32)]>),
    Concat(Re, Re),
    Repeat(Re, u32, u32),
    Or(List),
    And(List),
    Not(Re),
    /// Consumes nothing; the rest of the string must match.
    Ahead(Re),
    /// Consumes nothing; whether this tracker of the enclosing `Context` accepts what has been
    /// read.
    Behind(u8, bool),
    /// An expression with `Behind` nodes, and the tuple of their trackers.
    Context(Re, Re),
    /// Several states that advance together.
    Tuple(List),
    /// The prefixes of the record's text from these byte offsets on.
    Substring(Arc<[u32]>),
}

/// The target of the characters after the previous edge's, up to `last`. A state's edges cover
/// every character.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub last: u32,
    pub to: Re,
}

/// How many more characters a string must and may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lengths {
    pub min: u32,
    pub max: u32,
}

impl Lengths {
    pub const ANY: Lengths = Lengths {
        min: 0,
        max: UNBOUNDED,
    };

    /// The remaining bounds after `count` characters, if `count` is within the maximum.
    #[inline]
    pub fn after(self, count: u32) -> Option<Lengths> {
        let max = if self.max == UNBOUNDED {
            UNBOUNDED
        } else {
            self.max.checked_sub(count)?
        };
        Some(Lengths {
            min: self.min.saturating_sub(count),
            max,
        })
    }
}
