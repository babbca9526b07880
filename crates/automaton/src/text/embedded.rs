//! The mask inside a `%json` value: the schema's own mask, corrected for the tokens that continue
//! after the end of the value.

use super::byte_set::ByteSet;
use super::recognizer::{JsonThread, Recognizer, State};
use super::symbols::Symbol;
use crate::mask::MaskBuilder;
use crate::options::is_space;
use crate::support::Map;
use crate::token::TokenId;
use crate::vocabulary::bitset;
use crate::vocabulary::tables::Tables;
use crate::vocabulary::trie::{Trie, TrieNode};

/// A token prefix that ends with a value's closing byte, and that some token continues with
/// whitespace or with a byte that can follow the value.
struct Closer {
    prefix: Box<[u8]>,
    node: TrieNode,
}

#[derive(Default)]
pub(super) struct EmbeddedMasks {
    /// The key is a JSON terminal and a closing byte.
    closers: Map<(Symbol, u8), Vec<Closer>>,
    pub byte_count: usize,
}

impl EmbeddedMasks {
    /// Adds the tokens that `thread`, a JSON thread of `state`, allows, except those that start
    /// after the end of its value.
    pub fn add_tokens(
        &mut self,
        recognizer: &mut Recognizer<'_>,
        vocabulary: &Tables,
        state: &State,
        thread: JsonThread,
        builder: &mut MaskBuilder,
    ) {
        let (trie, state) = (&vocabulary.trie, state.select_json_thread(thread));
        let mut add_values = |node| {
            builder.add_tokens(trie.values(node));
            false
        };
        let Some(closing_byte) = get_closing_byte(recognizer.get_json_matcher(thread).bytes())
        else {
            // A number or a literal allows few tokens.
            let first =
                (0..128).filter(|byte| b"+-.".contains(byte) || byte.is_ascii_alphanumeric());
            let matcher = recognizer.get_json_matcher(thread);
            let first = first
                .filter(|&byte| matcher.allowed_prefix(&[byte]) == 1)
                .collect();
            recognizer.search_trie(trie, Trie::ROOT, &state, first, &mut add_values);
            return;
        };
        if recognizer.get_json_matcher(thread).is_complete() {
            return;
        }
        let follow = recognizer
            .lexer
            .symbols
            .get_terminal(thread.terminal)
            .follow;
        let closers = self
            .closers
            .entry((thread.terminal, closing_byte))
            .or_insert_with(|| {
                let closers = list_closers(vocabulary, closing_byte, follow);
                self.byte_count += 48 * closers.len();
                closers
            });
        let mut completing = Vec::new();
        let prefixes = closers.iter().map(|closer| &*closer.prefix);
        let result = (recognizer.get_json_matcher(thread))
            .find_completing_texts(prefixes, |index| completing.push(&closers[index]));
        recognizer.check_json_result(result);
        // The schema's mask allows whitespace after the value, which only the grammar may decide.
        let mut excluded: Vec<TokenId> = Vec::new();
        for closer in completing {
            for (_, child) in trie.children(closer.node).filter(|child| is_space(child.0)) {
                trie.collect(child, &mut excluded);
            }
            let row = recognizer.advance_past_json(thread);
            let after = state.replace_threads(recognizer.parser, row);
            recognizer.search_trie(trie, closer.node, &after, follow, &mut add_values);
        }
        excluded.sort_unstable();
        let mask = recognizer.get_json_matcher(thread).compute_mask();
        let result = mask.map(|mask| builder.unite(mask, &excluded));
        recognizer.check_json_result(result);
    }
}

/// The byte that ends the JSON value that starts with `text`, unless it is a number or a literal.
fn get_closing_byte(text: &[u8]) -> Option<u8> {
    match text.first()? {
        b'{' => Some(b'}'),
        b'[' => Some(b']'),
        b'"' => Some(b'"'),
        _ => None,
    }
}

fn list_closers(vocabulary: &Tables, closing_byte: u8, follow: ByteSet) -> Vec<Closer> {
    let stems = &vocabulary.get_text_index().stems;
    let (trie, mut tokens) = (&vocabulary.trie, Vec::new());
    // The index omits a token's lead, and the tokens that start inside a character.
    for (byte, node) in trie.children(Trie::ROOT) {
        if byte == closing_byte || ByteSet::CONTINUATION.contains(byte) {
            trie.collect(node, &mut tokens);
        }
    }
    for occurrences in [&stems.first, &stems.later] {
        occurrences.for_each_bitset(1 << closing_byte, |bits| {
            tokens.extend(bitset::list_members(bits));
        });
    }
    let mut prefixes = Vec::new();
    for bytes in tokens
        .into_iter()
        .map(|token| vocabulary.token_bytes.of(token))
    {
        for (pair, length) in bytes.windows(2).zip(1..) {
            if pair[0] == closing_byte && (follow.contains(pair[1]) || is_space(pair[1])) {
                prefixes.push(&bytes[..length]);
            }
        }
    }
    prefixes.sort_unstable();
    prefixes.dedup();
    let build_closer = |prefix: &[u8]| {
        Some(Closer {
            prefix: prefix.into(),
            node: trie.descend(prefix)?,
        })
    };
    prefixes.into_iter().filter_map(build_closer).collect()
}
