//! Tokenises forced text: the only valid continuation, which a caller can append without sampling.

use crate::token::TokenId;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::tables::Tables;
use crate::vocabulary::trie::TrieNode;

/// The maximum number of preceding bytes used as context for tokenising forced text.
const MAX_CONTEXT_BYTES: usize = 24;

/// The tokens of `forced`, which follows `output`.
pub(crate) fn encode_forced(vocabulary: &Vocabulary, output: &[u8], forced: &[u8]) -> Vec<TokenId> {
    let text = forced.utf8_chunks().next().map(|chunk| chunk.valid());
    text.filter(|text| !text.is_empty())
        .and_then(|text| encode_in_context(vocabulary, output, text))
        .unwrap_or_default()
}

/// For each of `tokens`, the trie node of the rest of `forced` from that token's start.
pub(crate) fn iter_suffix_nodes<'a>(
    vocabulary: &'a Tables,
    tokens: &'a [TokenId],
    forced: &'a [u8],
) -> impl Iterator<Item = Option<TrieNode>> {
    compute_token_offsets(tokens, vocabulary).map(|start| vocabulary.trie.descend(&forced[start..]))
}

/// Tokenization depends on context. The tokenization of the text with its preceding context is
/// used if it has a token boundary at the start of the text.
fn encode_in_context(vocabulary: &Vocabulary, output: &[u8], text: &str) -> Option<Vec<TokenId>> {
    let recent = &output[output.len().saturating_sub(MAX_CONTEXT_BYTES)..];
    let context = recent
        .utf8_chunks()
        .last()
        .map_or("", |chunk| chunk.valid());
    // Tokenizers split a word from a following quote or comma. Dropping the word, which varies
    // between outputs, improves the hit rate of the encoding cache.
    let is_boundary = |pair: &[u8]| pair[0].is_ascii_alphanumeric() && b"\",".contains(&pair[1]);
    let boundary = context.as_bytes().windows(2).rposition(is_boundary);
    let context = &context[boundary.map_or(0, |index| index + 1)..];
    let in_context = vocabulary
        .encode_cached(&[context, text].concat())
        .and_then(|mut tokens| {
            let first = compute_token_offsets(&tokens, &vocabulary.tables)
                .position(|start| start == context.len())?;
            Some(tokens.split_off(first))
        });
    in_context.or_else(|| vocabulary.encode_cached(text))
}

/// The offset at which each token starts.
fn compute_token_offsets(tokens: &[TokenId], vocabulary: &Tables) -> impl Iterator<Item = usize> {
    tokens.iter().scan(0, |end, &token| {
        let length = vocabulary.token_bytes.of(token).len();
        Some(std::mem::replace(end, *end + length))
    })
}
