//! The memo tables of the mask computation, and their keys.

use std::sync::Arc;

use smallvec::SmallVec;

use super::scan::Scans;
use crate::number::NumberState;
use crate::options::Whitespace;
use crate::states::{NumberId, TableId};
use crate::support::{Map, Span};
use crate::token::TokenId;

/// Groups of tokens from one layout's structural trie.
pub(super) type Groups = (Whitespace, SmallVec<[Span; 8]>);

/// Masks that hold for every schema.
#[derive(Default)]
pub(crate) struct SharedMasks {
    pub(super) unions: Map<Groups, Arc<[u32]>>,
    pub(super) scans: Scans,
    pub(super) bytes: usize,
}

impl SharedMasks {
    pub fn bytes(&self) -> usize {
        self.bytes + self.scans.bytes
    }
}

/// Parts of masks that hold for one constraint: its token-level automaton.
#[derive(Default)]
pub(crate) struct Walks {
    pub(super) structure: Map<StructureWalkKey, Walk>,
    pub(super) names: Map<NameWalkKey, Span>,
    pub(super) numbers: Map<NumberWalkKey, Walk>,
    pub(super) tokens: Vec<TokenId>,
    pub(super) groups: Vec<Span>,
    pub(super) name_tokens: Vec<(TokenId, Span)>,
}

impl Walks {
    pub fn bytes(&self) -> usize {
        self.structure.len() * 96
            + self.names.len() * 40
            + self.numbers.len() * 80
            + self.tokens.len() * 4
            + self.groups.len() * 8
            + self.name_tokens.len() * 12
    }
}

/// A walk that closes this many containers depends on frames outside its key, and is not cached.
pub(super) const VISIBLE_FRAMES: usize = 4;

/// What a walk depends on: its node and lexical state, then the innermost frames.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct StructureWalkKey(pub [u64; 1 + VISIBLE_FRAMES]);

impl std::hash::Hash for StructureWalkKey {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|&word| hasher.write_u64(word));
    }
}

/// A walk's result, as ranges of the pools in `Walks`.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    pub(super) groups: Span,
    pub(super) tokens: Span,
    /// How many containers its tokens close.
    pub(super) closes: u32,
}

/// The cache key of a name walk. It omits which names are open, so that it is independent of the
/// keys already written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NameWalkKey {
    pub(super) source: u32,
    pub(super) table: TableId,
    pub(super) first_name: u32,
    pub(super) depth: u32,
    pub(super) one_spelling: bool,
}

/// The cache key of a number's continuations.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct NumberWalkKey {
    pub(super) rule: NumberId,
    pub(super) state: NumberState,
    pub(super) negative: bool,
    pub(super) digits: SmallVec<[u8; 16]>,
}
