//! Computes the mask of a state's threads from scans, and caches it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::byte_set::ByteSet;
use super::parser::Row;
use super::recognizer::{Recognizer, State, Thread, Threads};
use super::scan::{Exit, MAX_LIST_LENGTH, Scans, Source, SourceId};
use crate::support::{Map, Set};
use crate::token::TokenId;
use crate::vocabulary::bitset;
use crate::vocabulary::tables::Tables;
use crate::vocabulary::trie::Trie;

pub(super) struct CachedMask {
    pub base: Option<Arc<[u32]>>,
    pub tokens: Vec<TokenId>,
}

#[derive(Default)]
pub(super) struct Masks {
    scans: Scans,
    masks: Map<Threads, CachedMask>,
    /// The key is the addresses of the united bitsets, which `scans` keeps alive.
    unions: Map<Vec<usize>, Arc<[u32]>>,
    /// Scratch space of `compute_mask`.
    visited: Set<(SourceId, Row)>,
    byte_count: usize,
}

impl Masks {
    /// Reserves space for `capacity` masks.
    pub fn with_capacity(capacity: usize) -> Masks {
        let mut masks = Masks {
            scans: Scans::with_capacity(4 * capacity),
            ..Masks::default()
        };
        masks.masks.reserve(capacity);
        masks
    }

    pub fn count_bytes(&self) -> usize {
        self.byte_count + self.scans.byte_count
    }

    /// The tokens that `threads` allow, with the end tokens if they are complete. `recognizer` must
    /// have no JSON matchers in use.
    pub fn get_mask(
        &mut self,
        recognizer: &mut Recognizer<'_>,
        vocabulary: &Tables,
        threads: &Threads,
    ) -> &CachedMask {
        if self.masks.contains_key(threads) {
            return &self.masks[threads];
        }
        let mut state = State::from_threads(threads.clone());
        for Thread { cursor, .. } in &mut state.threads {
            cursor.state = recognizer
                .lexer
                .clamp_counts(cursor.state, vocabulary.longest_token);
        }
        if !self.masks.contains_key(&state.threads) {
            let mask = self.compute_mask(recognizer, vocabulary, &state);
            self.byte_count += 96 + 12 * threads.len() + 4 * mask.tokens.capacity();
            self.masks.insert(state.threads.clone(), mask);
        }
        &self.masks[&state.threads]
    }

    fn compute_mask(
        &mut self,
        recognizer: &mut Recognizer<'_>,
        vocabulary: &Tables,
        state: &State,
    ) -> CachedMask {
        let whole = self.scans.intern_source(Source::Vocabulary {
            first: ByteSet::ALL,
        });
        let mut pending: SmallVec<[(SourceId, Thread); 16]> =
            state.threads.iter().map(|&it| (whole, it)).collect();
        let (mut scans, mut tokens) = (SmallVec::<[_; 32]>::new(), Vec::new());
        self.visited.clear();
        while let Some((source, Thread { row, cursor })) = pending.pop() {
            if !recognizer.lexer.patterns.spend(16) {
                break;
            }
            let info = recognizer.lexer.get_info(cursor);
            if info.is_start && !recognizer.parser.get_prediction(row).json_first.is_empty() {
                add_json_starts(
                    recognizer,
                    vocabulary,
                    self.scans.get_source(source),
                    row,
                    &mut tokens,
                );
            }
            let scan = self
                .scans
                .scan(recognizer.lexer, vocabulary, source, cursor);
            let continuations = scan.continuations.iter();
            pending.extend(continuations.map(|&(source, cursor)| (source, Thread { row, cursor })));
            for &Exit {
                source,
                matched,
                first,
            } in &scan.exits
            {
                let row = recognizer.parser.advance(recognizer.lexer, row, matched);
                let prediction = recognizer.parser.get_prediction(row);
                let cursor = prediction.start_state.into();
                let expected = recognizer.lexer.get_info(cursor).next | prediction.json_first;
                if !(first & expected).is_empty() && self.visited.insert((source, row)) {
                    pending.push((source, Thread { row, cursor }));
                }
            }
            scans.push(scan);
        }
        if recognizer.is_complete(state) {
            tokens.extend_from_slice(&vocabulary.end_tokens);
        }
        scans.sort_unstable_by_key(Arc::as_ptr);
        scans.dedup_by_key(|scan| Arc::as_ptr(scan));
        let mut base = self.unite(scans.iter().flat_map(|scan| &scan.bitsets).collect());
        let lists = scans.iter().map(|scan| &scan.tokens);
        let token_count: usize = lists.clone().map(Vec::len).sum();
        if tokens.len() + token_count <= 2 * MAX_LIST_LENGTH {
            tokens.reserve_exact(token_count);
            lists.for_each(|list| tokens.extend_from_slice(list));
            return CachedMask { base, tokens };
        }
        let bits = Arc::make_mut(base.get_or_insert_with(|| vec![0; vocabulary.words()].into()));
        lists
            .chain([&tokens])
            .for_each(|list| bitset::insert_all(bits, list));
        self.byte_count += 4 * bits.len();
        CachedMask {
            base,
            tokens: Vec::new(),
        }
    }

    fn unite(&mut self, mut bitsets: Vec<&Arc<[u32]>>) -> Option<Arc<[u32]>> {
        let get_address = |bits: &&Arc<[u32]>| bits.as_ptr().addr();
        bitsets.sort_unstable_by_key(get_address);
        bitsets.dedup_by_key(|bits| get_address(bits));
        let (&first, others) = bitsets.split_first()?;
        if others.is_empty() {
            return Some(first.clone());
        }
        let key = bitsets.iter().map(get_address).collect();
        let union = self.unions.entry(key).or_insert_with(|| {
            let mut union = first.clone();
            let bits = Arc::make_mut(&mut union);
            others
                .iter()
                .for_each(|other| bitset::combine(bits, other, |a, b| a | b));
            self.byte_count += 4 * bits.len() + 8 * bitsets.len();
            union
        });
        Some(union.clone())
    }
}

/// Adds the tokens of `source` that start a JSON value at `row`, by the byte-level recogniser.
fn add_json_starts(
    recognizer: &mut Recognizer<'_>,
    vocabulary: &Tables,
    source: &Source,
    row: Row,
    tokens: &mut Vec<TokenId>,
) {
    let (trie, state) = (&vocabulary.trie, State::from_row(recognizer.parser, row));
    let json_first = recognizer.parser.get_prediction(row).json_first;
    let mut add_values = |node| {
        tokens.extend_from_slice(trie.values(node));
        false
    };
    match source {
        &Source::Vocabulary { first } => {
            recognizer.search_trie(
                trie,
                Trie::ROOT,
                &state,
                first & json_first,
                &mut add_values,
            );
        }
        &Source::Stems { leads, first } => {
            let bytes = vocabulary
                .get_text_index()
                .iter_leads(leads)
                .filter_map(|lead| lead.byte);
            for node in bytes.filter_map(|byte| trie.child(Trie::ROOT, byte)) {
                recognizer.search_trie(trie, node, &state, first & json_first, &mut add_values);
            }
        }
        Source::Suffixes(suffixes) => {
            for &(byte, node) in suffixes
                .subtrees
                .iter()
                .filter(|it| json_first.contains(it.0))
            {
                if let Some(next) = recognizer.compute_successor(&state, byte) {
                    add_values(node);
                    recognizer.search_trie(trie, node, &next, ByteSet::ALL, &mut add_values);
                }
            }
            tokens.extend(suffixes.tokens.iter().filter_map(|&(token, offset)| {
                let bytes = &vocabulary.token_bytes.of(token)[offset as usize..];
                let is_allowed = json_first.contains(bytes[0])
                    && recognizer.push_all(&mut state.clone(), bytes) == bytes.len();
                is_allowed.then_some(token)
            }));
        }
    }
}
