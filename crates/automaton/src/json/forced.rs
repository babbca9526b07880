//! The forced text under a schema.

use crate::decoder::Decoder;
use crate::error::MatchError;
use crate::json::matcher::JsonMatcher;
use crate::limits::MAX_FORCED_BYTES;
use crate::machine::{Cursor, Lex, Machine};
use crate::pattern::Re;
use crate::vocabulary::trie::{Trie, TrieNode};

impl JsonMatcher {
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        self.with_masker(|masker, cursor| {
            masker.machine.with_rollback(cursor, Machine::take_forced)
        })
        .unwrap_or_default()
    }

    /// The index of the first of `nodes` that has a legal token below it, after `forced`.
    pub fn find_extendable_node(
        &mut self,
        forced: &[u8],
        mut nodes: impl Iterator<Item = Option<TrieNode>>,
    ) -> Result<Option<usize>, MatchError> {
        self.with_masker(|masker, cursor| {
            masker.machine.with_rollback(cursor, |machine, cursor| {
                machine.push_all(cursor, forced);
                nodes.position(|node| {
                    node.is_some_and(|node| machine.has_longer_token(node, cursor))
                })
            })
        })
    }
}

impl Machine<'_> {
    fn take_forced(&mut self, cursor: &mut Cursor) -> Vec<u8> {
        let mut forced = Vec::new();
        while forced.len() < MAX_FORCED_BYTES && !self.is_complete(cursor) {
            let candidates = self.collect_candidate_bytes(cursor);
            let mut allowed = candidates
                .into_iter()
                .filter(|&byte| self.allows(cursor, &[byte]));
            let (Some(only), None) = (allowed.next(), allowed.next()) else {
                break;
            };
            self.push(cursor, only);
            forced.push(only);
        }
        forced
    }

    /// The candidate bytes, which include at least two allowed ones if two exist.
    fn collect_candidate_bytes(&mut self, cursor: &Cursor) -> Vec<u8> {
        let Lex::String(string) = cursor.lex else {
            let symbols = cursor.get_candidate_symbols() | 1 << b' ' | 1 << b'\n';
            return (0..128).filter(|byte| symbols >> byte & 1 != 0).collect();
        };
        if string.decoder != Decoder::Idle {
            return (b' '..=u8::MAX).collect();
        }
        let mut bytes = vec![b'"'];
        if string.re == Re::NONE {
            let states = &*self.automaton.states;
            let rule = states.get_string_rule(string.rule);
            let open = string.names.range().filter(|&index| rule.open.has(index));
            let mut next = open.filter_map(|index| {
                states
                    .get_table(rule.table)
                    .byte(index as u32, string.depth)
            });
            let ends = [next.next(), next.next_back()].into_iter().flatten();
            bytes.extend(ends.map(|byte| {
                if byte < b' ' || byte == b'"' {
                    b'\\'
                } else {
                    byte
                }
            }));
            // The lowest and the highest may both need an escape, with others between them.
            if !bytes.contains(&b'\\') {
                bytes.dedup();
                return bytes;
            }
        }
        let needs_escape = [&br#"\""#[..], br"\\", br"\u000", br"\u001"]
            .iter()
            .any(|escape| self.allows(cursor, escape));
        (b' '..=u8::MAX)
            .filter(|&byte| byte != b'\\' || needs_escape)
            .collect()
    }

    /// Whether a token below `node`, which encodes the end of the text so far, is legal.
    fn has_longer_token(&mut self, node: TrieNode, cursor: &Cursor) -> bool {
        let trie: &Trie = &self.vocabulary.trie;
        trie.children(node).any(|(byte, child)| {
            self.with_rollback(cursor, |this, cursor| {
                this.push(cursor, byte).is_some()
                    && (!trie.values(child).is_empty() || this.has_longer_token(child, cursor))
            })
        })
    }
}
