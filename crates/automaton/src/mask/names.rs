//! The tokens that continue with a key or an enum string: a trie of tokens against a table of
//! names.

use smallvec::SmallVec;

use super::Masker;
use super::scan::Source;
use super::tables::NameWalkKey;
use crate::decoder::{Decoded, Decoder};
use crate::machine::StringLex;
use crate::states::NameTable;
use crate::support::Span;
use crate::vocabulary::structural_trie::StringTokens;
use crate::vocabulary::trie::{Trie, TrieNode};

/// With fewer names than this, a walk is as fast as a cache lookup.
const MIN_CACHED_NAME_COUNT: usize = 3;

struct Walker<'a, V> {
    trie: &'a Trie,
    table: &'a NameTable,
    one_spelling: bool,
    /// Gets each node that leads to some names, those names, and their shared length if that is
    /// known.
    visit: V,
}

impl<V: FnMut(TrieNode, Span, Option<u32>)> Walker<'_, V> {
    fn walk(&mut self, node: TrieNode, names: Span, depth: u32) {
        let longer = Span {
            start: names.start + u32::from(self.table.ending(names, depth).is_some()),
            ..names
        };
        let mut rest = longer;
        let mut between_chars = false;
        while let Some(byte) = (!rest.is_empty())
            .then(|| self.table.byte(rest.start, depth))
            .flatten()
        {
            let end = self.table.boundary(
                Span {
                    start: rest.start + 1,
                    ..rest
                },
                |index| self.table.byte(index, depth) == Some(byte),
            );
            let is_raw = byte >= b' ' && byte != b'"' && byte != b'\\';
            if let Some(child) = self.trie.child(node, byte).filter(|_| is_raw) {
                self.reach(child, Span { end, ..rest }, depth + 1);
            }
            (rest.start, between_chars) = (end, !(0x80..0xC0).contains(&byte));
        }
        if between_chars
            && (self.table.has_escapes || !self.one_spelling)
            && let Some(child) = self.trie.child(node, b'\\')
        {
            self.escape(child, Decoder::Backslash, longer, depth);
        }
    }

    fn reach(&mut self, node: TrieNode, names: Span, depth: u32) {
        (self.visit)(node, names, Some(depth));
        self.walk(node, names, depth);
    }

    fn escape(&mut self, node: TrieNode, decoder: Decoder, names: Span, depth: u32) {
        let mut is_live = false;
        for range in if self.one_spelling {
            decoder.get_plain_ranges()
        } else {
            decoder.get_ranges()
        } {
            let reachable = if range == (0, char::MAX.into()) {
                names
            } else {
                self.table.within(names, depth, range)
            };
            if !reachable.is_empty() {
                (self.visit)(node, reachable, None);
                is_live = true;
            }
        }
        let (trie, only_hex) = (
            self.trie,
            decoder == Decoder::Backslash && !self.table.has_escapes,
        );
        let mut follow = |byte, child| match decoder.push(byte) {
            Decoded::Pending(next) => self.escape(child, next, names, depth),
            Decoded::Char(code) if !self.one_spelling || decoder.is_shortest_encoding(code) => {
                let Some(character) = char::from_u32(code) else {
                    return;
                };
                let names = self.table.after(names, depth, character);
                if !names.is_empty() {
                    self.reach(child, names, depth + character.len_utf8() as u32);
                }
            }
            _ => {}
        };
        if only_hex {
            trie.child(node, b'u')
                .into_iter()
                .for_each(|child| follow(b'u', child));
        } else if is_live {
            trie.children(node)
                .for_each(|(byte, child)| follow(byte, child));
        }
    }
}

impl Masker<'_> {
    /// Adds the tokens that stay inside the string and lead to an open name.
    pub(super) fn add_name_tokens(&mut self, source: Source<'_>, string: &StringLex) {
        let states = &*self.machine.automaton.states;
        let rule = states.get_string_rule(string.rule);
        if rule.open.first_in(string.names).is_none() {
            return;
        }
        let (trie, table, one_spelling) = (
            source.trie(self.machine.vocabulary),
            states.get_table(rule.table),
            rule.one_spelling,
        );
        let is_open = |names| rule.open.first_in(names).is_some();
        let tokens = &mut self.builder.tokens;
        if string.names.len() < MIN_CACHED_NAME_COUNT {
            let visit = |node, names, _| {
                tokens.extend_from_slice(if is_open(names) {
                    trie.values(node)
                } else {
                    &[]
                })
            };
            return Walker {
                trie,
                table,
                one_spelling,
                visit,
            }
            .walk(Trie::ROOT, string.names, string.depth);
        }
        let key = NameWalkKey {
            source: source.id(),
            table: rule.table,
            first_name: string.names.start,
            depth: string.depth,
            one_spelling,
        };
        let pool = &mut self.walks.name_tokens;
        let walk = *self.walks.names.entry(key).or_insert_with(|| {
            let start = pool.len();
            let visit =
                |node, names, _| pool.extend(trie.values(node).iter().map(|&token| (token, names)));
            Walker {
                trie,
                table,
                one_spelling,
                visit,
            }
            .walk(Trie::ROOT, string.names, string.depth);
            Span::new(start, pool.len())
        });
        tokens.extend(
            pool[walk.range()]
                .iter()
                .filter(|entry| is_open(entry.1))
                .map(|entry| entry.0),
        );
    }

    /// The closers whose content completes a name, open or not: their nodes, and the names'
    /// indices.
    pub(super) fn find_name_closing_tokens(
        &self,
        inside: &StringTokens,
        string: &StringLex,
    ) -> SmallVec<[(TrieNode, u32); 4]> {
        let states = &*self.machine.automaton.states;
        let rule = states.get_string_rule(string.rule);
        let (trie, table, mut found) = (
            &inside.closers,
            states.get_table(rule.table),
            SmallVec::new(),
        );
        if !string.names.is_empty() {
            let visit = |node, names, depth: Option<u32>| {
                let name = depth
                    .filter(|_| !trie.values(node).is_empty())
                    .and_then(|depth| table.ending(names, depth));
                found.extend(name.map(|name| (node, name)));
            };
            Walker {
                trie,
                table,
                one_spelling: rule.one_spelling,
                visit,
            }
            .walk(Trie::ROOT, string.names, string.depth);
        }
        found
    }
}
