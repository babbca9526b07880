//! Closing tokens (*closers*): those that close a string, and may continue as JSON.

use super::Masker;
use crate::machine::{Cursor, StringLex};
use crate::pattern::Re;
use crate::states::Key;
use crate::vocabulary::bitset;
use crate::vocabulary::structural_trie::{StringTokens, StructuralNodeId};
use crate::vocabulary::trie::Trie;

impl<'a> Masker<'a> {
    pub(super) fn add_closing_tokens(
        &mut self,
        inside: &'a StringTokens,
        cursor: &Cursor,
        string: &StringLex,
    ) {
        if let Some(tails) = inside.bare_tails {
            self.close_and_walk(&[tails], cursor);
        }
        let Some(tails) = inside.tails else { return };
        let may_repeat =
            string.re != Re::NONE && self.machine.closer_may_repeat(&cursor.frame, string.is_key);
        if may_repeat || !self.walk_grouped_closing_tokens(inside, tails, cursor, string) {
            self.walk_bytewise(
                &inside.closers,
                Trie::ROOT,
                cursor,
                &|_| true,
                &mut Self::close_and_walk,
            );
        }
    }

    fn close_and_walk(&mut self, tails: &[StructuralNodeId], cursor: &Cursor) {
        for &tails in tails {
            self.with_rollback(cursor, |this, cursor| {
                this.machine
                    .push(cursor, b'"')
                    .map(|()| this.walk_structure_cached(tails, cursor))
            });
        }
    }

    /// Walks the tails once for all contents that have the same outcome. Fails, adding nothing, if
    /// a tail turns out to depend on the content.
    fn walk_grouped_closing_tokens(
        &mut self,
        inside: &StringTokens,
        tails: StructuralNodeId,
        cursor: &Cursor,
        string: &StringLex,
    ) -> bool {
        let named = self.find_name_closing_tokens(inside, string);
        if named.is_empty() && string.re == Re::NONE {
            return true;
        }
        let (parser_state, start) = (&mut *self.machine.parser_state, self.builder.end());
        parser_state.unseen_characters += inside.longest;
        let outer = (
            std::mem::replace(&mut parser_state.is_content_unknown, true),
            std::mem::take(&mut parser_state.is_history_dependent),
        );
        if string.re == Re::ANY
            && string.watch == Re::NONE
            && string.lengths.min <= 1
            && string.lengths.max >= inside.longest
        {
            self.close_without_content(tails, cursor, string, Key::Other(Re::NONE));
        } else if string.re != Re::NONE {
            let ranks = &self.machine.vocabulary.quote_ranks;
            for group in self
                .create_scanner()
                .get_closing_token_groups(inside, string.re, string.lengths, string.watch)
                .iter()
            {
                let start = self.builder.end();
                self.close_without_content(tails, cursor, string, Key::Other(group.match_results));
                self.builder
                    .retain_from(start, self.structural_trie, |token| {
                        bitset::has(&group.ranks, ranks[token as usize])
                    });
            }
        }
        for &(node, _) in &named {
            let tokens = inside.closer_tokens.values(node);
            self.builder
                .retain_from(start, self.structural_trie, |token| {
                    tokens.binary_search(&token).is_err()
                });
        }
        for (node, name) in named {
            if self
                .machine
                .automaton
                .states
                .get_string_rule(string.rule)
                .open
                .has(name as usize)
            {
                self.close_without_content(
                    inside.closers.values(node)[0],
                    cursor,
                    string,
                    Key::Name(name),
                );
            }
        }
        let parser_state = &mut *self.machine.parser_state;
        let failed = parser_state.is_history_dependent;
        parser_state.unseen_characters -= inside.longest;
        (
            parser_state.is_content_unknown,
            parser_state.is_history_dependent,
        ) = (outer.0, outer.1 || failed);
        if failed {
            self.builder.truncate(start);
        }
        !failed
    }

    fn close_without_content(
        &mut self,
        tails: StructuralNodeId,
        cursor: &Cursor,
        string: &StringLex,
        key: Key,
    ) {
        self.with_rollback(cursor, |this, cursor| {
            this.machine
                .finish_string(cursor, string, key)
                .map(|()| this.walk_structure_cached(tails, cursor))
        });
    }
}
