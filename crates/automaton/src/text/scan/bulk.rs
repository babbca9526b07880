//! Scans stems by bitset arithmetic, where the lexer loops on a class of characters.
//!
//! If a run of some class is live after a stem's first character, one bitset holds all stems within
//! that class. Of the others, only those that could continue or end the lexeme are read one by one.
//! Stems whose first character leads to no such run are left to a walk of the trie.

use std::cmp::Reverse;
use std::sync::Arc;

use smallvec::smallvec;

use super::walk::Walker;
use crate::pattern::{Class, Re, Run, Runs};
use crate::support::Map;
use crate::text::byte_set::ByteSet;
use crate::text::lexer::{Lexer, LexerState};
use crate::text::symbols::{Symbol, TerminalKind};
use crate::token::TokenId;
use crate::vocabulary::bitset;
use crate::vocabulary::classes::{CharacterPosition, ClassTokens};
use crate::vocabulary::tables::Tables;
use crate::vocabulary::text_index::LeadSet;
use crate::vocabulary::trie::Trie;

/// One terminal's successor for some first characters.
struct Branch {
    first: Class,
    run: Option<Run>,
    /// Summaries of the characters that the lexeme may go on with, and that may follow it.
    alphabet: ByteSet,
    follow: ByteSet,
    /// The maximum number of further characters.
    max_length: u32,
    is_separator: bool,
}

/// The stems that start with `first` and continue within `class`, of at most `length` characters.
#[derive(Clone, PartialEq, Eq, Hash)]
struct RunTokens {
    leads: LeadSet,
    first: Class,
    class: Class,
    length: u32,
}

#[derive(Default)]
pub(super) struct BulkScans {
    runs: Runs,
    branches: Map<(Symbol, Re), Vec<Arc<Branch>>>,
    classes: ClassTokens,
    lead_unions: Map<LeadSet, Arc<[u32]>>,
    /// `None` stands for the empty set.
    run_tokens: Map<RunTokens, Option<Arc<[u32]>>>,
    /// The key also has the other characters that a candidate may have, and its maximum length.
    candidates: Map<(RunTokens, Class, u32), Arc<[TokenId]>>,
}

impl BulkScans {
    /// Returns bitsets of accepted tokens, and leaves the other results in `walker`. Adds the size
    /// of new cache entries to `byte_count`.
    pub fn scan_stems(
        &mut self,
        walker: &mut Walker<'_>,
        leads: LeadSet,
        first: ByteSet,
        state: LexerState,
        byte_count: &mut usize,
    ) -> Vec<Arc<[u32]>> {
        let (vocabulary, index) = (walker.vocabulary, walker.vocabulary.get_text_index());
        let branches = self.list_branches(walker.lexer, state, index.stems.longest, byte_count);
        let (mut bitsets, mut remaining) = (Vec::new(), first.to_class());
        let mut narrow_bytes = ByteSet::EMPTY;
        for branch in &branches {
            let first = branch.first.intersect(&remaining);
            let Some(run) = branch.run.as_ref().filter(|_| !first.is_empty()) else {
                narrow_bytes |= ByteSet::from_class(&first);
                continue;
            };
            remaining = remaining.subtract(&first);
            let separators = walker.lexer.symbols.separators;
            let (others, max_length) = bound_candidates(&branches, &first, run, separators);
            let add_first = |length: u32| length.saturating_add(1).min(index.stems.longest);
            let key = RunTokens {
                leads,
                first,
                class: run.class.clone(),
                length: add_first(run.length),
            };
            bitsets.extend(self.find_run_tokens(vocabulary, &key, byte_count));
            let candidates =
                self.find_candidates(vocabulary, (key, others, add_first(max_length)), byte_count);
            // Separate passes let the processor overlap the cache misses of different tokens.
            let get_bytes = |&token: &TokenId| vocabulary.token_bytes.of(token);
            let texts: Vec<&[u8]> = candidates.iter().map(get_bytes).collect();
            let starts: Vec<usize> = texts
                .iter()
                .map(|text| text.len() - index.get_stem(text).len())
                .collect();
            for (&token, start) in candidates.iter().zip(starts) {
                walker.walk_token(token, start, state.into());
            }
        }
        let trie = &vocabulary.trie;
        for lead in index.iter_leads(leads).filter(|_| !narrow_bytes.is_empty()) {
            let node = lead.byte.and_then(|byte| trie.child(Trie::ROOT, byte));
            for (byte, child) in trie.children(node.unwrap_or(Trie::ROOT)) {
                if !narrow_bytes.contains(byte) {
                    continue;
                } else if node.is_none() && index.is_lead(byte) {
                    walker.tokens.extend_from_slice(trie.values(child));
                } else if let Some(next) = walker.lexer.push(state.into(), byte) {
                    walker.walk_subtree(child, next);
                }
            }
        }
        bitsets
    }

    /// The branches of `state`, from the broadest run to those without one.
    fn list_branches(
        &mut self,
        lexer: &mut Lexer,
        state: LexerState,
        longest: u32,
        byte_count: &mut usize,
    ) -> Vec<Arc<Branch>> {
        let mut branches = Vec::new();
        for (symbol, re) in lexer.get_members(state).clone() {
            let (terminal, patterns) = (lexer.symbols.get_terminal(symbol), &mut lexer.patterns);
            let own = self.branches.entry((symbol, re)).or_insert_with(|| {
                let mut own = Vec::new();
                for (to, first) in patterns.find_live_targets(re) {
                    // A repeat among the cases of a union is cheaper to find than the union's run.
                    let mut cases = patterns.list_cases(to);
                    if cases
                        .iter()
                        .all(|&case| patterns.find_repeated_class(case).is_none())
                    {
                        cases = smallvec![to];
                    }
                    for case in cases {
                        let facts = *patterns.get_facts(case);
                        *byte_count += size_of::<Branch>() + 8 * first.wide.len();
                        own.push(Arc::new(Branch {
                            first: first.clone(),
                            run: (facts.max >= 2)
                                .then(|| self.runs.find_run(patterns, case, longest, byte_count))
                                .flatten(),
                            alphabet: ByteSet::summarize_alphabet(&facts),
                            follow: terminal.follow,
                            max_length: facts.max,
                            is_separator: matches!(terminal.kind, TerminalKind::Separator(_)),
                        }));
                    }
                }
                own
            });
            branches.extend_from_slice(own);
        }
        let rank = |run: &Run| (run.class.estimate_weight(), run.length);
        branches.sort_by_key(|branch| Reverse(branch.run.as_ref().map(rank)));
        branches
    }

    fn find_class_tokens(
        &mut self,
        vocabulary: &Tables,
        position: CharacterPosition,
        class: &Class,
        byte_count: &mut usize,
    ) -> Arc<[u32]> {
        let index = vocabulary.get_text_index();
        let get_stem = |token| index.get_stem(vocabulary.token_bytes.of(token));
        (self.classes).find_tokens(&index.stems, get_stem, position, class, byte_count)
    }

    /// The bitsets of the leads, of the first character and of the later characters of `key`.
    fn find_operands(
        &mut self,
        vocabulary: &Tables,
        key: &RunTokens,
        byte_count: &mut usize,
    ) -> [Arc<[u32]>; 3] {
        let leads = self.lead_unions.entry(key.leads).or_insert_with(|| {
            let mut bits: Arc<[u32]> = std::iter::repeat_n(0, vocabulary.words()).collect();
            for lead in vocabulary.get_text_index().iter_leads(key.leads) {
                bitset::combine(Arc::make_mut(&mut bits), &lead.tokens, |a, b| a | b);
            }
            *byte_count += 4 * bits.len();
            bits
        });
        [
            leads.clone(),
            self.find_class_tokens(vocabulary, CharacterPosition::First, &key.first, byte_count),
            self.find_class_tokens(vocabulary, CharacterPosition::Later, &key.class, byte_count),
        ]
    }

    fn find_run_tokens(
        &mut self,
        vocabulary: &Tables,
        key: &RunTokens,
        byte_count: &mut usize,
    ) -> Option<Arc<[u32]>> {
        if let Some(known) = self.run_tokens.get(key) {
            return known.clone();
        }
        let [leads, first, later] = self.find_operands(vocabulary, key, byte_count);
        let short = vocabulary
            .get_text_index()
            .stems
            .get_tokens_up_to_length(key.length);
        let bits: Arc<[u32]> = (leads.iter().zip(&*first).zip(&*later).zip(short))
            .map(|(((leads, first), later), short)| leads & first & later & short)
            .collect();
        *byte_count += 4 * bits.len() + 8 * (key.first.wide.len() + key.class.wide.len());
        let bits = (!bitset::is_empty(&bits)).then_some(bits);
        self.run_tokens.insert(key.clone(), bits.clone());
        bits
    }

    /// The stems outside the run that have one of the other characters, or are within the run's
    /// class and the maximum length.
    fn find_candidates(
        &mut self,
        vocabulary: &Tables,
        key: (RunTokens, Class, u32),
        byte_count: &mut usize,
    ) -> Arc<[TokenId]> {
        let (run, others, max_length) = &key;
        if others.is_empty() && *max_length <= run.length {
            return Arc::default();
        }
        if let Some(known) = self.candidates.get(&key) {
            return known.clone();
        }
        let stems = &vocabulary.get_text_index().stems;
        let [leads, first, later] = self.find_operands(vocabulary, run, byte_count);
        let without_others = self.find_class_tokens(
            vocabulary,
            CharacterPosition::Later,
            &others.complement(),
            byte_count,
        );
        let count = vocabulary.words();
        let [
            leads,
            first,
            later,
            without_others,
            open,
            whole,
            short,
            possible,
        ] = [
            &*leads,
            &*first,
            &*later,
            &*without_others,
            &*stems.open,
            // An unfinished character may become one of the others.
            if others.wide.is_empty() {
                &*stems.open
            } else {
                &stems.whole
            },
            stems.get_tokens_up_to_length(run.length),
            stems.get_tokens_up_to_length(*max_length),
        ]
        .map(|bits| &bits[..count]);
        let words: Vec<u32> = (0..count)
            .map(|index| {
                let is_plausible =
                    !without_others[index] | !whole[index] | later[index] & possible[index];
                leads[index]
                    & first[index]
                    & open[index]
                    & !(later[index] & short[index])
                    & is_plausible
            })
            .collect();
        let candidates: Arc<[TokenId]> = bitset::list_members(&words).into();
        *byte_count += 256 + 4 * candidates.len();
        self.candidates.insert(key, candidates.clone());
        candidates
    }
}

/// Bounds the allowed stems that start with `first` and are outside `run`. Each has a later
/// character of the returned class, or else stays within the run's class for at most the returned
/// number of characters after its first.
fn bound_candidates(
    branches: &[Arc<Branch>],
    first: &Class,
    run: &Run,
    separators: ByteSet,
) -> (Class, u32) {
    let overlapping: Vec<_> = branches
        .iter()
        .filter(|it| !it.first.intersect(first).is_empty())
        .collect();
    let alphabet = overlapping
        .iter()
        .fold(ByteSet::EMPTY, |all, it| all | it.alphabet);
    // By the longest match rule, the lexeme then never ends before a character of the class.
    let is_greedy = run.length == u32::MAX
        && !(separators & !alphabet).is_empty()
        && overlapping.iter().all(|branch| !branch.is_separator);
    // Characters that count wherever they are, and those that count outside the run's class.
    let (mut anywhere, mut outside, mut max_length) = (ByteSet::EMPTY, ByteSet::EMPTY, 0);
    for branch in overlapping {
        let own_run = branch.run.as_ref().filter(|own| own.class == run.class);
        let triggers = own_run
            .and_then(|own| own.triggers.as_ref())
            .filter(|triggers| {
                run.length != u32::MAX
                    || triggers.estimate_weight()
                        <= branch
                            .alphabet
                            .expand_summary()
                            .subtract(&run.class)
                            .estimate_weight()
            });
        match triggers {
            Some(triggers) => anywhere |= ByteSet::summarize_class(triggers),
            None => {
                outside |= branch.alphabet;
                max_length = max_length.max(branch.max_length);
            }
        }
        if triggers.is_none() || own_run.is_some_and(|own| own.can_end) {
            *(if is_greedy {
                &mut outside
            } else {
                &mut anywhere
            }) |= branch.follow;
        }
    }
    let mut outside = outside.expand_summary();
    outside.ascii &= !run.class.ascii;
    if run.class.complement().wide.is_empty() {
        outside.wide.clear();
    }
    (outside.unite(&anywhere.expand_summary()), max_length)
}
