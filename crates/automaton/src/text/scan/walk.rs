//! Runs the lexer over subtrees of the token trie, and over single tokens.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::source::Suffixes;
use crate::support::Map;
use crate::text::lexer::{Lexer, LexerCursor, MatchSet};
use crate::token::TokenId;
use crate::vocabulary::tables::Tables;
use crate::vocabulary::trie::TrieNode;

/// Exits are recorded only for tokens that the lexeme itself does not accept.
pub(super) struct Walker<'a> {
    pub lexer: &'a mut Lexer,
    pub vocabulary: &'a Tables,
    pub tokens: Vec<TokenId>,
    exits: Vec<(MatchSet, Suffixes)>,
    /// The results for the subtrees of a source, which may contain each other.
    walked: Map<(TrieNode, LexerCursor), bool>,
    step_count: usize,
}

impl<'a> Walker<'a> {
    pub fn new(lexer: &'a mut Lexer, vocabulary: &'a Tables) -> Walker<'a> {
        Walker {
            lexer,
            vocabulary,
            tokens: Vec::new(),
            exits: Vec::new(),
            walked: Map::default(),
            step_count: 0,
        }
    }

    /// Returns the accepted tokens and the exits.
    pub fn finish(mut self) -> (Vec<TokenId>, Vec<(MatchSet, Suffixes)>) {
        for (_, suffixes) in &mut self.exits {
            // A node's index is higher than its parent's.
            suffixes
                .subtrees
                .sort_unstable_by_key(|&(_, node)| Reverse(node));
            suffixes.subtrees.dedup();
            suffixes.tokens.sort_unstable();
            suffixes.tokens.dedup();
        }
        self.lexer.patterns.spend(self.step_count);
        (self.tokens, self.exits)
    }

    pub fn walk_suffixes(&mut self, suffixes: &Suffixes, cursor: LexerCursor) {
        for &(byte, node) in &suffixes.subtrees {
            if let Some(next) = self.lexer.push(cursor, byte) {
                let is_accepted = self.walk_subtree(node, next);
                if self.lexer.get_info(next).exits.contains(byte) {
                    self.walked.insert((node, next), is_accepted);
                }
            }
        }
        for &(token, offset) in &suffixes.tokens {
            self.walk_token(token, offset as usize, cursor);
        }
    }

    /// Reads `node`, where `cursor` is after its byte, and its descendants. Returns whether the
    /// lexeme accepts all of their tokens.
    #[inline]
    pub fn walk_subtree(&mut self, node: TrieNode, cursor: LexerCursor) -> bool {
        if !self.walked.is_empty()
            && let Some(&known) = self.walked.get(&(node, cursor))
        {
            return known;
        }
        let trie = &self.vocabulary.trie;
        match trie.values(node) {
            [] => {}
            &[only] => self.tokens.push(only),
            several => self.tokens.extend_from_slice(several),
        }
        self.step_count += 1;
        trie.is_leaf(node) || self.walk_children(node, cursor)
    }

    pub fn walk_children(&mut self, node: TrieNode, cursor: LexerCursor) -> bool {
        let info = self.lexer.get_info(cursor);
        let (next_bytes, exit_bytes, matches) = (info.next, info.exits, info.matches);
        let mut is_accepted = true;
        for (byte, child) in self.vocabulary.trie.children(node) {
            if next_bytes.contains(byte)
                && (self.lexer.push(cursor, byte))
                    .is_some_and(|next| self.walk_subtree(child, next))
            {
                continue;
            }
            is_accepted = false;
            if exit_bytes.contains(byte) {
                for matched in matches.into_iter().flatten() {
                    self.get_exit_group(matched).subtrees.push((byte, child));
                }
            }
        }
        is_accepted
    }

    /// Reads `token` from the byte `start` on. Exits before that byte are left to the caller.
    #[inline]
    pub fn walk_token(&mut self, token: TokenId, start: usize, mut cursor: LexerCursor) {
        let bytes = self.vocabulary.token_bytes.of(token);
        let mut exits = SmallVec::<[(LexerCursor, u32); 4]>::new();
        self.step_count += 2;
        let mut offset = start;
        while let Some(next) = self.lexer.push(cursor, bytes[offset]) {
            (cursor, offset) = (next, offset + 1);
            let Some(&byte) = bytes.get(offset) else {
                return self.tokens.push(token);
            };
            if self.lexer.get_info(cursor).exits.contains(byte) {
                exits.push((cursor, offset as u32));
            }
        }
        for (cursor, offset) in exits {
            for matched in self.lexer.get_info(cursor).matches.into_iter().flatten() {
                self.get_exit_group(matched).tokens.push((token, offset));
            }
        }
    }

    fn get_exit_group(&mut self, matched: MatchSet) -> &mut Suffixes {
        match self.exits.iter().position(|group| group.0 == matched) {
            Some(index) => &mut self.exits[index].1,
            None => &mut self.exits.push_mut((matched, Suffixes::default())).1,
        }
    }
}
