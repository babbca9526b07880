//! Sets of token suffixes.

use crate::text::byte_set::ByteSet;
use crate::token::TokenId;
use crate::vocabulary::text_index::LeadSet;
use crate::vocabulary::trie::TrieNode;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::text) enum Source {
    /// The whole tokens that start with one of `first`.
    Vocabulary {
        first: ByteSet,
    },
    /// The stems that start with one of `first`, of the tokens with one of `leads`.
    Stems {
        leads: LeadSet,
        first: ByteSet,
    },
    Suffixes(Suffixes),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(in crate::text) struct Suffixes {
    /// The tokens at and below each trie node, from that node's byte on. A node comes after its
    /// descendants.
    pub subtrees: Vec<(u8, TrieNode)>,
    /// Single tokens, each from a byte offset on.
    pub tokens: Vec<(TokenId, u32)>,
}

impl Source {
    pub(super) fn count_bytes(&self) -> usize {
        let entry_count = match self {
            Source::Suffixes(suffixes) => suffixes.subtrees.len() + suffixes.tokens.len(),
            _ => 0,
        };
        size_of::<Source>() + 16 + 8 * entry_count
    }
}
