//! The tokens that may follow inside a string.

use std::sync::Arc;

use super::Masker;
use super::scan::{Scanner, Source};
use crate::decoder::Decoder;
use crate::machine::{Cursor, Lex, StringLex};
use crate::pattern::{Re, UNBOUNDED};
use crate::token::TokenId;
use crate::vocabulary::bitset;
use crate::vocabulary::structural_trie::StringTokens;
use crate::vocabulary::trie::{Trie, TrieNode};

impl<'a> Masker<'a> {
    pub(super) fn create_scanner(&mut self) -> Scanner<'_> {
        Scanner {
            patterns: self.machine.automaton.solver.patterns,
            vocabulary: self.machine.vocabulary,
            cache: &mut self.shared.scans,
        }
    }

    /// Whether `string` accepts any `longest` further characters.
    fn accepts_any_text(&self, string: &StringLex, longest: u32) -> bool {
        let is_total = self
            .machine
            .automaton
            .solver
            .patterns
            .get_facts(string.re)
            .total;
        !string.has_exclusions
            && (is_total && string.lengths.max == UNBOUNDED
                || string.re == Re::ANY && string.lengths.max >= longest)
    }

    /// The whole mask, for a cursor in a string.
    pub(super) fn add_string_tokens(&mut self, cursor: &Cursor, string: &StringLex) {
        let vocabulary = self.machine.vocabulary;
        let is_idle = string.decoder == Decoder::Idle;
        if is_idle
            && self.accepts_any_text(string, vocabulary.content.longest)
            && vocabulary.content.longest > 0
        {
            self.builder.base = Some(vocabulary.content.open.clone());
        } else {
            if string.re != Re::NONE {
                let scan = self.create_scanner().scan(
                    Source::VOCABULARY,
                    string.re,
                    string.lengths,
                    string.decoder,
                );
                self.builder.base.clone_from(&scan.bits);
                self.builder.tokens.extend_from_slice(&scan.tokens);
                let closing = scan.closing.iter().filter(|&&token| {
                    self.machine
                        .allows(cursor, vocabulary.token_bytes.of(token))
                });
                self.builder.tokens.extend(closing);
            }
            if string.has_exclusions {
                self.remove_exhausted_tokens(cursor, string);
            }
            if is_idle {
                self.add_name_tokens(Source::VOCABULARY, string);
            } else if !string.names.is_empty() {
                let start = cursor.frame.value_start;
                let follows = |next: &Cursor| {
                    next.frame.value_start != start
                        || !matches!(next.lex, Lex::String(now) if now.names.is_empty())
                };
                self.walk_bytewise(
                    &vocabulary.trie,
                    Trie::ROOT,
                    cursor,
                    &follows,
                    &mut Self::add_tokens,
                );
            }
        }
        if is_idle {
            self.add_closing_tokens(&self.structural_trie.in_string, cursor, string);
        }
    }

    /// Adds the tokens of `inside`, for a cursor just after an opening quote.
    pub(super) fn add_tokens_after_quote(
        &mut self,
        inside: &'a StringTokens,
        cursor: &Cursor,
        string: &StringLex,
    ) {
        if self.accepts_any_text(string, inside.longest) {
            self.builder
                .add_group(inside.all_open, self.structural_trie);
        } else if string.has_exclusions {
            self.add_tokens(inside.open.values(Trie::ROOT), cursor);
            self.walk_bytewise(
                &inside.open,
                Trie::ROOT,
                cursor,
                &|_| true,
                &mut Self::add_tokens,
            );
        } else {
            self.add_tokens(inside.open.values(Trie::ROOT), cursor);
            if string.re != Re::NONE {
                let scan = self.create_scanner().scan(
                    Source::of(inside),
                    string.re,
                    string.lengths,
                    Decoder::Idle,
                );
                self.builder.tokens.extend_from_slice(&scan.tokens);
            }
            self.add_name_tokens(Source::of(inside), string);
        }
        self.add_closing_tokens(inside, cursor, string);
    }

    fn add_tokens(&mut self, tokens: &[TokenId], _: &Cursor) {
        self.builder.tokens.extend_from_slice(tokens);
    }

    /// The reference algorithm: feeds the machine each path below `node` while `should_continue`
    /// holds, and visits the values that it reaches.
    pub(super) fn walk_bytewise(
        &mut self,
        trie: &Trie,
        node: TrieNode,
        cursor: &Cursor,
        should_continue: &impl Fn(&Cursor) -> bool,
        visit: &mut impl FnMut(&mut Self, &[u32], &Cursor),
    ) {
        for (byte, child) in trie.children(node) {
            self.with_rollback(cursor, |this, cursor| {
                if this.machine.push(cursor, byte).is_some() && should_continue(cursor) {
                    visit(this, trie.values(child), cursor);
                    this.walk_bytewise(trie, child, cursor, should_continue, visit);
                }
            });
        }
    }

    /// Removes the tokens that match the pattern but lead only to excluded strings.
    fn remove_exhausted_tokens(&mut self, cursor: &Cursor, string: &StringLex) {
        let mut rejected = Vec::new();
        self.find_exhausted_tokens(Trie::ROOT, cursor, string, &mut rejected);
        rejected.sort_unstable();
        self.builder
            .tokens
            .retain(|token| rejected.binary_search(token).is_err());
        if let Some(base) = self
            .builder
            .base
            .as_mut()
            .filter(|base| rejected.iter().any(|&token| bitset::has(base, token)))
        {
            let bits = Arc::make_mut(base);
            rejected
                .iter()
                .for_each(|&token| bitset::remove(bits, token));
            self.builder.base.take_if(|bits| bitset::is_empty(bits));
        }
    }

    /// Only a token that is a prefix of an excluded string can be rejected because of it.
    fn find_exhausted_tokens(
        &mut self,
        node: TrieNode,
        cursor: &Cursor,
        string: &StringLex,
        rejected: &mut Vec<TokenId>,
    ) {
        let trie = &self.machine.vocabulary.trie;
        let mut is_candidate = [string.decoder != Decoder::Idle; 256];
        if string.decoder == Decoder::Idle {
            let rests = self
                .machine
                .collect_excluded_suffixes(&cursor.frame, string)
                .unwrap_or_default();
            rests
                .iter()
                .filter_map(|rest| rest.bytes().next())
                .for_each(|byte| is_candidate[usize::from(byte)] = true);
            (
                is_candidate[usize::from(b'\\')],
                is_candidate[usize::from(b'"')],
            ) = (true, false);
        }
        for (byte, child) in trie
            .children(node)
            .filter(|child| is_candidate[usize::from(child.0)])
        {
            self.with_rollback(cursor, |this, cursor| {
                match (this.machine.push(cursor, byte), cursor.lex) {
                    (None, _) => trie.collect(child, rejected),
                    (_, Lex::String(next)) if next.has_exclusions => {
                        this.find_exhausted_tokens(child, cursor, &next, rejected)
                    }
                    // Only names are left, and they add their own tokens afterwards.
                    (_, Lex::String(next)) if next.re == Re::NONE => trie.collect(child, rejected),
                    _ => {}
                }
            });
        }
    }
}
