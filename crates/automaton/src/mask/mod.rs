//! Computes the mask for a cursor, without visiting most tokens.
//!
//! Results are cached by lifetime. Schema-independent results (the tokens that match a pattern, the
//! union of large groups) are cached per vocabulary. Walks over JSON's structure are cached per
//! constraint, keyed by the part of the stack that one token can reach. Results that depend on the
//! output so far are computed per sequence.

mod builder;
mod bulk;
mod closers;
mod digits;
mod names;
mod scan;
mod string;
mod structure;
mod tables;

use builder::MAX_LIST_LENGTH;
pub use builder::Mask;
pub(crate) use builder::MaskBuilder;
use smallvec::SmallVec;
pub(crate) use tables::{SharedMasks, Walks};

use crate::machine::{Cursor, Lex, Machine};
use crate::options::{MAX_GAP, Whitespace};
use crate::vocabulary::bitset;
use crate::vocabulary::structural_trie::{StructuralTokenTrie, count_leading_whitespace};

pub(crate) struct Masker<'a> {
    pub machine: Machine<'a>,
    structural_trie: &'a StructuralTokenTrie,
    walks: &'a mut Walks,
    shared: &'a mut SharedMasks,
    builder: &'a mut MaskBuilder,
}

impl<'a> Masker<'a> {
    #[inline]
    pub fn new(
        machine: Machine<'a>,
        walks: &'a mut Walks,
        shared: &'a mut SharedMasks,
        builder: &'a mut MaskBuilder,
    ) -> Masker<'a> {
        Masker {
            structural_trie: machine
                .vocabulary
                .get_structural_trie(machine.get_whitespace()),
            machine,
            walks,
            shared,
            builder,
        }
    }

    pub fn build_mask(&mut self, cursor: &Cursor) {
        self.builder.clear();
        self.machine.parser_state.is_history_dependent = false;
        match cursor.lex {
            Lex::String(string) => {
                self.add_string_tokens(cursor, &string);
                self.builder.ignores_text = !self.machine.parser_state.is_history_dependent
                    && !string.is_key
                    && !self.machine.tracks_items(&cursor.frame);
            }
            Lex::Literal { .. } => {
                self.walk_structure(self.structural_trie.flush, cursor, u128::MAX)
            }
            Lex::Number(number) => {
                self.add_number_tokens(cursor, number);
                self.with_rollback(cursor, |this, cursor| {
                    this.machine
                        .end_number(cursor)
                        .map(|()| this.add_structural_tokens(cursor))
                });
            }
            Lex::Ended => {}
            _ => self.add_structural_tokens(cursor),
        }
        if self.machine.is_complete(cursor) {
            self.builder
                .tokens
                .extend_from_slice(&self.machine.vocabulary.end_tokens);
        }
        self.merge_groups();
    }

    /// Runs `attempt` on a copy of the cursor, and rolls back what it wrote to the parser state.
    #[inline]
    fn with_rollback<R>(
        &mut self,
        cursor: &Cursor,
        attempt: impl FnOnce(&mut Self, &mut Cursor) -> R,
    ) -> R {
        let mark = self.machine.parser_state.mark();
        let result = attempt(self, &mut { *cursor });
        self.machine.parser_state.rewind(mark);
        result
    }

    fn add_structural_tokens(&mut self, cursor: &Cursor) {
        let (structural_trie, token_bytes) =
            (self.structural_trie, &self.machine.vocabulary.token_bytes);
        let remaining_length = match self.machine.get_whitespace() {
            Whitespace::Flexible => MAX_GAP - usize::from(cursor.gap),
            Whitespace::SingleLine => usize::from(cursor.follows_separator() && cursor.gap == 0),
            Whitespace::Compact => 0,
        };
        let start = self.builder.end();
        self.walk_structure_cached(
            if remaining_length == 0 {
                structural_trie.flush
            } else {
                structural_trie.spaced
            },
            cursor,
        );
        if remaining_length > 0 && remaining_length < structural_trie.max_leading_gap {
            self.builder.retain_from(start, structural_trie, |token| {
                count_leading_whitespace(token_bytes.of(token)) <= remaining_length
            });
        }
        self.builder.add_group(
            structural_trie.blanks_up_to[remaining_length],
            structural_trie,
        );
    }

    fn merge_groups(&mut self) {
        let (builder, structural_trie) = (&mut *self.builder, self.structural_trie);
        if builder.base.is_some()
            || builder
                .groups
                .iter()
                .map(|group| group.len())
                .sum::<usize>()
                < MAX_LIST_LENGTH
        {
            return builder.list_groups_from(0, structural_trie);
        }
        let key = (
            self.machine.get_whitespace(),
            SmallVec::from_slice(&builder.groups),
        );
        let union = self.shared.unions.entry(key).or_insert_with(|| {
            let mut bits = vec![0; self.machine.vocabulary.words()];
            builder
                .groups
                .iter()
                .for_each(|&group| bitset::insert_all(&mut bits, structural_trie.tokens(group)));
            self.shared.bytes += 4 * bits.len() + 96;
            bits.into()
        });
        builder.base = Some(union.clone());
    }
}
