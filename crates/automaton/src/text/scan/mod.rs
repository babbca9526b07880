//! The tokens that a lexer state allows. The results are independent of the parser.
//!
//! A scan reads a [`Source`], a set of token suffixes, from one lexer state. Most suffixes stay
//! within the lexeme or are rejected. The others may end the lexeme, and are grouped by the terminals
//! that it then matches. Each group is a source again, for the lexer state that the parser selects.

mod bulk;
mod source;
mod walk;

use std::sync::Arc;

use smallvec::SmallVec;

use super::byte_set::ByteSet;
use super::lexer::{Lexer, LexerCursor, MatchSet};
use crate::decoder::Decoder;
use crate::pattern::Class;
use crate::support::{Interner, Map, intern};
use crate::token::TokenId;
use crate::vocabulary::bitset;
use crate::vocabulary::tables::Tables;
use crate::vocabulary::text_index::{LeadSet, NO_LEAD};
use crate::vocabulary::trie::Trie;
use bulk::BulkScans;
pub(super) use source::Source;
use walk::Walker;

/// A longer list of tokens is stored as a bitset.
pub(super) const MAX_LIST_LENGTH: usize = 2048;

/// Where a lexeme's characters have less weight than this, a trie walk is faster than bitsets.
const MAX_NARROW_WEIGHT: u32 = 36;

const LOWERCASE_LETTERS: u128 = ((1 << 26) - 1) << b'a';

pub(super) type SourceId = u32;

#[derive(Default)]
pub(super) struct Scan {
    /// The tokens that end within the lexeme: non-empty bitsets, and a list.
    pub bitsets: Vec<Arc<[u32]>>,
    pub tokens: Vec<TokenId>,
    /// Further scans within the same lexeme.
    pub continuations: SmallVec<[(SourceId, LexerCursor); 4]>,
    pub exits: Vec<Exit>,
}

/// The suffixes that follow a lexeme that matches `matched`.
pub(super) struct Exit {
    pub source: SourceId,
    pub matched: MatchSet,
    /// A superset of the first bytes of those suffixes that can follow.
    pub first: ByteSet,
}

#[derive(Default)]
pub(super) struct Scans {
    sources: Interner<Source>,
    scans: Map<(SourceId, LexerCursor), Arc<Scan>>,
    bulk_scans: BulkScans,
    pub byte_count: usize,
}

impl Scans {
    pub fn with_capacity(capacity: usize) -> Scans {
        let mut scans = Scans::default();
        scans.sources.reserve(capacity);
        scans.scans.reserve(capacity);
        scans
    }

    pub fn intern_source(&mut self, source: Source) -> SourceId {
        let byte_count = source.count_bytes();
        let (id, is_new) = intern(&mut self.sources, source);
        self.byte_count += usize::from(is_new) * byte_count;
        id
    }

    pub fn get_source(&self, id: SourceId) -> &Source {
        &self.sources[id as usize]
    }

    pub fn scan(
        &mut self,
        lexer: &mut Lexer,
        vocabulary: &Tables,
        source: SourceId,
        cursor: LexerCursor,
    ) -> Arc<Scan> {
        if let Some(known) = self.scans.get(&(source, cursor)) {
            return known.clone();
        }
        let (mut scan, mut walker) = (Scan::default(), Walker::new(lexer, vocabulary));
        match self.sources[source as usize] {
            Source::Vocabulary { .. } if cursor.decoder != Decoder::Idle => {
                walker.walk_children(Trie::ROOT, cursor);
            }
            Source::Vocabulary { first } => {
                self.add_initial_exits(walker.lexer, cursor, first, &mut scan, |first| {
                    Source::Vocabulary { first }
                });
                self.split_by_lead(&mut walker, cursor, first, &mut scan);
            }
            Source::Stems { leads, first } => {
                // Before a whole token, the scan of the vocabulary has added the exits.
                if leads != NO_LEAD {
                    let leads = leads & !NO_LEAD;
                    self.add_initial_exits(walker.lexer, cursor, first, &mut scan, |first| {
                        Source::Stems { leads, first }
                    });
                }
                scan.bitsets = (self.bulk_scans).scan_stems(
                    &mut walker,
                    leads,
                    first,
                    cursor.state,
                    &mut self.byte_count,
                );
            }
            Source::Suffixes(ref suffixes) => walker.walk_suffixes(suffixes, cursor),
        }
        let (mut tokens, exits) = walker.finish();
        for (matched, suffixes) in exits {
            let get_byte = |&(token, offset): &(TokenId, u32)| {
                vocabulary.token_bytes.of(token)[offset as usize]
            };
            let first = (suffixes.subtrees.iter().map(|it| it.0))
                .chain(suffixes.tokens.iter().map(get_byte))
                .collect();
            let source = self.intern_source(Source::Suffixes(suffixes));
            scan.exits.push(Exit {
                source,
                matched,
                first,
            });
        }
        if tokens.len() > MAX_LIST_LENGTH {
            let mut bits = vec![0; vocabulary.words()];
            bitset::insert_all(&mut bits, &std::mem::take(&mut tokens));
            self.byte_count += 4 * bits.len();
            scan.bitsets.push(bits.into());
        }
        self.byte_count += 256 + 4 * tokens.capacity();
        let scan = Arc::new(Scan { tokens, ..scan });
        self.scans.insert((source, cursor), scan.clone());
        scan
    }

    /// Adds the exits before the first byte, where the whole source follows the lexeme.
    fn add_initial_exits(
        &mut self,
        lexer: &Lexer,
        cursor: LexerCursor,
        first: ByteSet,
        scan: &mut Scan,
        build_source: impl Fn(ByteSet) -> Source,
    ) {
        let info = lexer.get_info(cursor);
        if !(info.exits & first).is_empty() {
            let first = if info.is_greedy {
                first & !info.next
            } else {
                first
            };
            let source = self.intern_source(build_source(first));
            scan.exits
                .extend(info.matches.into_iter().flatten().map(|matched| Exit {
                    source,
                    matched,
                    first: first & info.exits,
                }));
        }
    }

    /// Reads each lead, and continues with the stems. Leads with the same successor share a scan.
    /// A narrow state needs no such split, and walks the trie at once.
    fn split_by_lead(
        &mut self,
        walker: &mut Walker<'_>,
        cursor: LexerCursor,
        first: ByteSet,
        scan: &mut Scan,
    ) {
        let (lexer, vocabulary) = (&mut *walker.lexer, walker.vocabulary);
        let first = first & lexer.get_info(cursor).next;
        if is_narrow(lexer, vocabulary, cursor) {
            for (byte, child) in vocabulary
                .trie
                .children(Trie::ROOT)
                .filter(|it| first.contains(it.0))
            {
                if let Some(next) = walker.lexer.push(cursor, byte) {
                    walker.walk_subtree(child, next);
                }
            }
            return;
        }
        let is_unrestricted = first == lexer.get_info(cursor).next;
        let stem_first = if is_unrestricted { ByteSet::ALL } else { first };
        let mut groups = SmallVec::<[(LexerCursor, ByteSet, LeadSet); 4]>::new();
        groups.extend((!first.is_empty()).then_some((cursor, stem_first, NO_LEAD)));
        for (index, lead) in vocabulary.get_text_index().leads.iter().enumerate() {
            let byte = lead.byte.filter(|&byte| first.contains(byte));
            let Some(mut next) = byte.and_then(|byte| lexer.push(cursor, byte)) else {
                continue;
            };
            next.state = lexer.clamp_counts(next.state, vocabulary.longest_token);
            match groups
                .iter_mut()
                .find(|group| (group.0, group.1) == (next, ByteSet::ALL))
            {
                Some(group) => group.2 |= 1 << index,
                None => groups.push((next, ByteSet::ALL, 1 << index)),
            }
        }
        for (cursor, first, leads) in groups {
            scan.continuations
                .push((self.intern_source(Source::Stems { leads, first }), cursor));
        }
    }
}

/// Whether few tokens stay within the lexeme, and few leave it after a lead.
fn is_narrow(lexer: &Lexer, vocabulary: &Tables, cursor: LexerCursor) -> bool {
    let (mut ascii, mut follow) = (0, ByteSet::EMPTY);
    for &(symbol, re) in lexer.get_members(cursor.state) {
        let facts = lexer.patterns.get_facts(re);
        // Mixed runs of letters and digits, such as hexadecimal ones, are faster as bitsets.
        let repeats_letters = (lexer.patterns.find_repeated_class(re))
            .is_some_and(|class| lexer.patterns.get_facts(class).ascii & LOWERCASE_LETTERS != 0);
        if facts.is_international || repeats_letters {
            return false;
        }
        ascii |= facts.ascii;
        follow |= lexer.symbols.get_terminal(symbol).follow;
    }
    let next = lexer.get_info(cursor).next;
    let mut leads = vocabulary
        .get_text_index()
        .leads
        .iter()
        .filter_map(|lead| lead.byte);
    Class::from_ascii(ascii, false).estimate_weight() < MAX_NARROW_WEIGHT
        && (follow.expand_summary().estimate_weight() < MAX_NARROW_WEIGHT
            || !leads.any(|byte| next.contains(byte)))
}
