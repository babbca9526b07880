//! The mask builder, and the read-only mask that callers receive.

use std::sync::Arc;

use crate::support::Span;
use crate::token::TokenId;
use crate::vocabulary::bitset;
use crate::vocabulary::structural_trie::StructuralTokenTrie;

/// Groups that add up to fewer tokens than this are cheaper as a list than as a bitset.
pub(super) const MAX_LIST_LENGTH: usize = 192;

/// A smaller group is copied into the list.
const MIN_GROUP_SIZE: usize = 64;

/// A shared bitset, groups from the structural trie's pool, and a list that may repeat either.
#[derive(Clone, Default)]
pub(crate) struct MaskBuilder {
    pub(super) base: Option<Arc<[u32]>>,
    pub(super) groups: Vec<Span>,
    pub(super) tokens: Vec<TokenId>,
    /// Inside a string: more plain text would not change the mask, unless a length limit came near.
    pub ignores_text: bool,
}

/// How many groups and tokens a builder had.
#[derive(Clone, Copy)]
pub(super) struct BuilderCheckpoint {
    pub groups: usize,
    pub tokens: usize,
}

impl MaskBuilder {
    pub(super) fn clear(&mut self) {
        self.truncate(BuilderCheckpoint {
            groups: 0,
            tokens: 0,
        });
        (self.base, self.ignores_text) = (None, false);
    }

    /// Replaces the mask. `base` must not be the empty set.
    pub fn assign(&mut self, base: Option<&Arc<[u32]>>, tokens: &[TokenId]) {
        self.clear();
        self.base = base.cloned();
        self.tokens.extend_from_slice(tokens);
    }

    /// Adds the tokens of `other`, except the sorted tokens `excluded`.
    pub fn unite(&mut self, other: &MaskBuilder, excluded: &[TokenId]) {
        let is_included = |token: &&TokenId| excluded.binary_search(token).is_err();
        self.tokens.extend(other.tokens.iter().filter(is_included));
        let Some(mut added) = other.base.clone() else {
            return;
        };
        for &token in excluded {
            if bitset::has(&added, token) {
                bitset::remove(Arc::make_mut(&mut added), token);
            }
        }
        if let Some(own) = &self.base {
            bitset::combine(Arc::make_mut(&mut added), own, |a, b| a | b);
        }
        self.base = Some(added);
    }

    pub fn add_tokens(&mut self, tokens: &[TokenId]) {
        self.tokens.extend_from_slice(tokens);
    }

    pub fn is_empty(&self) -> bool {
        self.base.is_none() && self.tokens.is_empty()
    }

    pub(super) fn end(&self) -> BuilderCheckpoint {
        BuilderCheckpoint {
            groups: self.groups.len(),
            tokens: self.tokens.len(),
        }
    }

    pub(super) fn truncate(&mut self, end: BuilderCheckpoint) {
        self.groups.truncate(end.groups);
        self.tokens.truncate(end.tokens);
    }

    #[inline]
    pub(super) fn add_group(&mut self, group: Span, structural_trie: &StructuralTokenTrie) {
        match group.len() {
            0 => {}
            1..MIN_GROUP_SIZE => self.tokens.extend_from_slice(structural_trie.tokens(group)),
            _ => self.groups.push(group),
        }
    }

    pub(super) fn list_groups_from(&mut self, first: usize, structural_trie: &StructuralTokenTrie) {
        for group in self.groups.drain(first..) {
            self.tokens.extend_from_slice(structural_trie.tokens(group));
        }
    }

    /// Filters what was added since `start`.
    pub(super) fn retain_from(
        &mut self,
        start: BuilderCheckpoint,
        structural_trie: &StructuralTokenTrie,
        keep: impl Fn(TokenId) -> bool,
    ) {
        self.list_groups_from(start.groups, structural_trie);
        let mut kept = start.tokens;
        for index in start.tokens..self.tokens.len() {
            let token = self.tokens[index];
            self.tokens[kept] = token;
            kept += usize::from(keep(token));
        }
        self.tokens.truncate(kept);
    }

    #[inline]
    pub fn fill(&self, bits: &mut [u32]) {
        let base = self.base.as_deref().unwrap_or(&[]);
        let (own, beyond) = bits.split_at_mut(base.len());
        own.copy_from_slice(base);
        beyond.fill(0);
        bitset::insert_all(bits, &self.tokens);
    }

    pub fn as_mask(&self) -> Mask<'_> {
        Mask {
            bitset: self.base.as_deref(),
            list: &self.tokens,
        }
    }
}

/// The allowed tokens: a shared bitset, if any, and a short list of more.
#[derive(Clone, Copy, Debug)]
pub struct Mask<'a> {
    bitset: Option<&'a [u32]>,
    /// Unsorted and possibly with duplicates, which greedy sampling tolerates.
    list: &'a [TokenId],
}

impl<'a> Mask<'a> {
    /// Token `t` is bit `t % 32` of word `t / 32`.
    pub fn bitset(&self) -> Option<&'a [u32]> {
        self.bitset
    }

    /// The allowed tokens that are not in the bitset, in ascending order.
    pub fn list(&self) -> Vec<TokenId> {
        let mut list = self.list.to_vec();
        list.retain(|&token| !self.is_in_bitset(token));
        list.sort_unstable();
        list.dedup();
        list
    }

    fn is_in_bitset(&self, token: TokenId) -> bool {
        self.bitset.is_some_and(|bits| bitset::has(bits, token))
    }

    pub fn allows(&self, token: TokenId) -> bool {
        self.is_in_bitset(token) || self.list.contains(&token)
    }

    /// Those of the bitset, then those of the list.
    pub fn tokens(&self) -> impl Iterator<Item = TokenId> + use<'a> {
        bitset::members(self.bitset.unwrap_or(&[]).iter().copied()).chain(self.list())
    }

    /// The allowed token with the highest logit, and the lowest id among equals. A token whose
    /// logit is missing or NaN is never chosen.
    pub fn best(&self, logits: &[f32]) -> Option<TokenId> {
        let mut best: Option<(f32, TokenId)> = None;
        let consider = |best: &mut Option<(f32, TokenId)>, token: TokenId| {
            let Some(&logit) = logits.get(token as usize).filter(|logit| !logit.is_nan()) else {
                return;
            };
            if best.is_none_or(|(highest, holder)| {
                logit > highest || logit == highest && token < holder
            }) {
                *best = Some((logit, token));
            }
        };
        self.list
            .iter()
            .for_each(|&token| consider(&mut best, token));
        let (blocks, _) = logits.as_chunks::<32>();
        for (index, &word) in self
            .bitset
            .unwrap_or(&[])
            .iter()
            .enumerate()
            .filter(|entry| *entry.1 != 0)
        {
            // Most blocks have no logit that reaches the current maximum, and this check
            // vectorises.
            let contenders = match (best, blocks.get(index)) {
                (Some((highest, _)), Some(block)) => {
                    block.iter().zip(0..).fold(0, |bits, (&logit, bit)| {
                        bits | u32::from(logit >= highest) << bit
                    })
                }
                _ => u32::MAX,
            };
            if word & contenders != 0 {
                bitset::members([word & contenders].into_iter())
                    .for_each(|bit| consider(&mut best, index as u32 * 32 + bit));
            }
        }
        best.map(|best| best.1)
    }
}
