//! The tokens that a pattern state allows. The results are independent of any schema.

use std::sync::Arc;

use super::builder::MAX_LIST_LENGTH;
use super::bulk::BulkScanCache;
use crate::decoder::{Decoded, Decoder, Ending, decode};
use crate::pattern::{Lengths, Patterns, Re, UNBOUNDED};
use crate::support::Map;
use crate::token::TokenId;
use crate::vocabulary::bitset;
use crate::vocabulary::structural_trie::StringTokens;
use crate::vocabulary::tables::Tables;
use crate::vocabulary::trie::{Trie, TrieNode};

/// The tokens to scan: all that start inside a string, or the suffixes of those that open one.
#[derive(Clone, Copy)]
pub(super) struct Source<'a>(Option<&'a StringTokens>);

impl<'a> Source<'a> {
    pub const VOCABULARY: Source<'static> = Source(None);

    pub fn of(inside: &'a StringTokens) -> Source<'a> {
        Source(Some(inside))
    }

    pub fn id(self) -> u32 {
        self.0.map_or(0, |inside| inside.id)
    }

    pub fn trie(self, vocabulary: &'a Tables) -> &'a Trie {
        self.0.map_or(&vocabulary.trie, |inside| &inside.open)
    }
}

/// The tokens after which the string is still open and the pattern can still match.
#[derive(Default)]
pub(super) struct Scan {
    pub bits: Option<Arc<[u32]>>,
    pub tokens: Vec<TokenId>,
    /// Within a character: the tokens that finish it and reach a closing quote, for the caller to
    /// check.
    pub closing: Vec<TokenId>,
    /// After any of the tokens, a match is at most this many characters away.
    pub slack: u32,
}

/// The closers after whose content the pattern matches, and the watch gives these results.
pub(super) struct ClosingTokenGroup {
    pub match_results: Re,
    /// A bitset of their ranks among the tokens with a quote.
    pub ranks: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Scans {
    open: Map<(u32, Re, Lengths, Decoder), Arc<Scan>>,
    closers: Map<(u32, Re, Lengths, Re), Arc<[ClosingTokenGroup]>>,
    pub bulk_scans: BulkScanCache,
    pub bytes: usize,
}

pub(super) struct Scanner<'a> {
    pub patterns: &'a mut Patterns,
    pub vocabulary: &'a Tables,
    pub cache: &'a mut Scans,
}

/// A pattern's state part-way through a token.
#[derive(Clone, Copy)]
struct ScanState {
    re: Re,
    lengths: Lengths,
    decoder: Decoder,
}

impl Scanner<'_> {
    /// Drops the bounds that no token of `longest` characters can reach, so that
    /// `maxLength: 1000000` needs one cache entry.
    fn clamp(&self, re: Re, lengths: Lengths, longest: u32) -> Lengths {
        let facts = self.patterns.get_facts(re);
        let min = if self.patterns.can_pad_length(re, lengths) {
            lengths.min.min(longest + 1)
        } else {
            lengths.min
        };
        let is_far = facts.plain
            && (min == 0 || facts.endless)
            && lengths.max >= lengths.min.max(longest).saturating_add(facts.reach);
        Lengths {
            min,
            max: if is_far { UNBOUNDED } else { lengths.max },
        }
    }

    pub fn scan(
        &mut self,
        source: Source<'_>,
        re: Re,
        lengths: Lengths,
        decoder: Decoder,
    ) -> Arc<Scan> {
        let longest = source
            .0
            .map_or(self.vocabulary.longest_token, |inside| inside.longest);
        let is_idle = decoder == Decoder::Idle;
        // The minimum matters only to closers, which are not part of a scan between characters.
        let min = if is_idle && self.patterns.can_pad_length(re, lengths) {
            0
        } else {
            lengths.min
        };
        let lengths = self.clamp(re, Lengths { min, ..lengths }, longest);
        let decoder = if re == Re::ANY {
            decoder.get_representative()
        } else {
            decoder
        };
        let key = (source.id(), re, lengths, decoder);
        if let Some(known) = self.cache.open.get(&key) {
            return known.clone();
        }
        let scan = if source.0.is_some() || !is_idle {
            let mut scan = Scan::default();
            self.walk(
                source.trie(self.vocabulary),
                Trie::ROOT,
                ScanState {
                    re,
                    lengths,
                    decoder,
                },
                !is_idle,
                &mut scan,
            );
            Arc::new(if source.0.is_some() {
                scan
            } else {
                self.pack(scan)
            })
        } else if lengths == Lengths::ANY {
            Arc::new(self.scan_in_bulk(re))
        } else {
            let unbounded = self.scan(source, re, Lengths::ANY, decoder);
            self.restrict_lengths(unbounded, re, lengths)
        };
        self.cache.bytes += 160 + 4 * (scan.tokens.len() + scan.closing.len());
        self.cache.open.insert(key, scan.clone());
        scan
    }

    /// Moves a long list into the bitset.
    pub fn pack(&mut self, mut scan: Scan) -> Scan {
        if scan.tokens.len() >= MAX_LIST_LENGTH {
            let mut bits = scan
                .bits
                .take()
                .unwrap_or_else(|| std::iter::repeat_n(0, self.vocabulary.words()).collect());
            bitset::insert_all(Arc::make_mut(&mut bits), &std::mem::take(&mut scan.tokens));
            self.cache.bytes += 4 * bits.len();
            scan.bits = Some(bits);
        }
        scan
    }

    /// Adds all tokens that `re` allows to `scan`, by walking the trie.
    pub fn walk_vocabulary(&mut self, re: Re, scan: &mut Scan) {
        let start = ScanState {
            re,
            lengths: Lengths::ANY,
            decoder: Decoder::Idle,
        };
        self.walk(&self.vocabulary.trie, Trie::ROOT, start, false, scan);
    }

    fn walk(
        &mut self,
        trie: &Trie,
        node: TrieNode,
        at: ScanState,
        should_collect_closers: bool,
        scan: &mut Scan,
    ) {
        let plausible = if at.decoder == Decoder::Idle {
            self.patterns.get_first_ascii_set(at.re) | 1 << b'"' | 1 << b'\\'
        } else {
            u128::MAX
        };
        let has_wide = at.decoder != Decoder::Idle || self.patterns.get_facts(at.re).wide;
        for (byte, child) in trie.children(node) {
            if if byte < 128 {
                plausible >> byte & 1 == 0
            } else {
                !has_wide
            } {
                continue;
            }
            let Some(next) = self.read(at, byte) else {
                if should_collect_closers
                    && at.decoder.push(byte) == Decoded::Close
                    && self.accepts(at)
                {
                    trie.collect(child, &mut scan.closing);
                }
                continue;
            };
            if !trie.values(child).is_empty() {
                scan.tokens.extend_from_slice(trie.values(child));
                scan.slack = scan
                    .slack
                    .max(self.compute_match_distance(next).unwrap_or(0));
            }
            self.walk(trie, child, next, should_collect_closers, scan);
        }
    }

    /// The scan state after one more byte of content, if the pattern can still match.
    #[inline]
    fn read(&mut self, at: ScanState, byte: u8) -> Option<ScanState> {
        match at.decoder.push(byte) {
            Decoded::Char(character) => {
                let (re, lengths) = (
                    self.patterns.get_next_via_table(at.re, character),
                    at.lengths.after(1)?,
                );
                self.patterns.is_live(re, lengths).then_some(ScanState {
                    re,
                    lengths,
                    decoder: Decoder::Idle,
                })
            }
            Decoded::Pending(decoder) => {
                let is_live = decoder
                    .get_ranges()
                    .into_iter()
                    .any(|range| self.patterns.is_live_within(at.re, at.lengths, range));
                is_live.then_some(ScanState { decoder, ..at })
            }
            Decoded::Close | Decoded::Invalid => None,
        }
    }

    fn accepts(&self, at: ScanState) -> bool {
        at.lengths.min == 0 && self.patterns.accepts_empty(at.re)
    }

    /// The minimum number of characters that a match needs after the current one.
    #[inline]
    fn compute_match_distance(&mut self, at: ScanState) -> Option<u32> {
        if at.decoder == Decoder::Idle {
            return self.patterns.find_shortest_length(at.re);
        }
        at.decoder
            .get_ranges()
            .into_iter()
            .filter_map(|range| self.patterns.find_shortest_length_after(at.re, range))
            .min()
    }

    /// The distance to a match after an open token; `None` if the token is rejected.
    #[inline]
    pub fn evaluate(&mut self, re: Re, lengths: Lengths, token: TokenId) -> Option<u32> {
        let (mut re, mut count) = (re, 0);
        let Ending::Open(decoder) = decode(self.vocabulary.token_bytes.of(token), |character| {
            (re, count) = (self.patterns.get_next_via_table(re, character), count + 1);
            re != Re::NONE
        }) else {
            return None;
        };
        let lengths = lengths.after(count)?;
        let distance = self.compute_match_distance(ScanState {
            re,
            lengths,
            decoder,
        })?;
        let is_live = lengths == Lengths::ANY
            || match decoder {
                Decoder::Idle => self.patterns.is_live(re, lengths),
                _ => decoder
                    .get_ranges()
                    .into_iter()
                    .any(|range| self.patterns.is_live_within(re, lengths, range)),
            };
        is_live.then_some(distance)
    }

    /// A token whose length is between `lengths.min` and `lengths.max - slack` needs no evaluation.
    fn restrict_lengths(&mut self, unbounded: Arc<Scan>, re: Re, lengths: Lengths) -> Arc<Scan> {
        let content = &self.vocabulary.content;
        let facts = self.patterns.get_facts(re);
        let (shortest, slack) = if lengths.min > 0 && facts.elastic {
            (0, facts.reach)
        } else {
            (lengths.min, unbounded.slack)
        };
        let sure = shortest..=lengths.max.saturating_sub(slack);
        if shortest == 0 && *sure.end() >= content.longest {
            return unbounded;
        }
        let mut scan = Scan::default();
        let mut uncertain = Vec::new();
        for &token in &unbounded.tokens {
            if sure.contains(&content.lengths[token as usize].into()) {
                &mut scan.tokens
            } else {
                &mut uncertain
            }
            .push(token);
        }
        if let Some(all) = &unbounded.bits {
            let (short, fitting) = (
                content.get_tokens_up_to_length(shortest.saturating_sub(1)),
                content.get_tokens_up_to_length(*sure.end()),
            );
            let bits: Arc<[u32]> = all
                .iter()
                .zip(short)
                .zip(fitting)
                .map(|((all, short), fitting)| all & !short & fitting)
                .collect();
            let rest = all
                .iter()
                .zip(content.get_tokens_up_to_length(lengths.max))
                .zip(&*bits)
                .map(|((all, possible), sure)| all & possible & !sure);
            uncertain.extend(bitset::members(rest));
            if bits == *all {
                scan.bits = Some(all.clone());
            } else if !bitset::is_empty(&bits) {
                self.cache.bytes += 4 * bits.len();
                scan.bits = Some(bits);
            }
        }
        scan.tokens.extend(
            uncertain
                .into_iter()
                .filter(|&token| self.evaluate(re, lengths, token).is_some()),
        );
        Arc::new(self.pack(scan))
    }

    /// The closers with some content, by their outcome.
    pub fn get_closing_token_groups(
        &mut self,
        inside: &StringTokens,
        re: Re,
        lengths: Lengths,
        watch: Re,
    ) -> Arc<[ClosingTokenGroup]> {
        let lengths = self.clamp(re, lengths, inside.longest);
        if let Some(known) = self.cache.closers.get(&(inside.id, re, lengths, watch)) {
            return known.clone();
        }
        let mut groups = Vec::new();
        self.group_closing_tokens(
            inside,
            Trie::ROOT,
            ScanState {
                re,
                lengths,
                decoder: Decoder::Idle,
            },
            watch,
            &mut groups,
        );
        self.cache.bytes += 64
            + groups
                .iter()
                .map(|group| 32 + 4 * group.ranks.len())
                .sum::<usize>();
        let groups: Arc<[ClosingTokenGroup]> = groups.into();
        self.cache
            .closers
            .insert((inside.id, re, lengths, watch), groups.clone());
        groups
    }

    fn group_closing_tokens(
        &mut self,
        inside: &StringTokens,
        node: TrieNode,
        at: ScanState,
        watch: Re,
        groups: &mut Vec<ClosingTokenGroup>,
    ) {
        let plausible = if at.decoder == Decoder::Idle {
            self.patterns.get_first_ascii_set(at.re) | 1 << b'\\'
        } else {
            u128::MAX
        };
        for (byte, child) in inside
            .closer_tokens
            .children(node)
            .filter(|child| child.0 >= 128 || plausible >> child.0 & 1 != 0)
        {
            let Some(next) = self.read(at, byte) else {
                continue;
            };
            let watch = match at.decoder.push(byte) {
                Decoded::Char(character) => self.patterns.next(watch, character),
                _ => watch,
            };
            if !inside.closer_tokens.values(child).is_empty() && self.accepts(next) {
                let match_results = self.patterns.get_match_results(watch);
                let index = groups
                    .iter()
                    .position(|group| group.match_results == match_results)
                    .unwrap_or_else(|| {
                        groups.push(ClosingTokenGroup {
                            match_results,
                            ranks: vec![0; self.vocabulary.quote_count.div_ceil(32)],
                        });
                        groups.len() - 1
                    });
                for &token in inside.closer_tokens.values(child) {
                    bitset::insert_all(
                        &mut groups[index].ranks,
                        &[self.vocabulary.quote_ranks[token as usize]],
                    );
                }
            }
            self.group_closing_tokens(inside, child, next, watch, groups);
        }
    }
}
