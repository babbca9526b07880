//! The immutable indexes of a vocabulary.

use std::sync::OnceLock;

use super::content::Content;
use super::structural_trie::StructuralTokenTrie;
use super::text_index::TextIndex;
use super::trie::Trie;
use crate::decoder::Encoding;
use crate::error::VocabularyError;
use crate::limits::{MAX_TOKEN_BYTES, MAX_TOKENS};
use crate::options::Whitespace;
use crate::token::TokenId;

/// The concatenated bytes of all tokens.
pub(crate) struct TokenBytes {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

pub(crate) struct Tables {
    pub token_bytes: TokenBytes,
    pub end_tokens: Vec<TokenId>,
    pub trie: Trie,
    pub content: Content,
    text_index: OnceLock<TextIndex>,
    structural_tries: [OnceLock<StructuralTokenTrie>; 3],
    /// For each token with a quote, its rank among them: an index into small bitsets.
    pub quote_ranks: Vec<u32>,
    pub quote_count: usize,
    /// More array items than any one token can start.
    pub item_horizon: u32,
    /// In bytes, so also a bound on the characters that a token adds.
    pub longest_token: u32,
}

impl TokenBytes {
    #[inline]
    pub fn of(&self, token: TokenId) -> &[u8] {
        match self.ends.get(token as usize..token as usize + 2) {
            Some(&[start, end]) => &self.bytes[start as usize..end as usize],
            _ => &[],
        }
    }

    pub fn count(&self) -> usize {
        self.ends.len() - 1
    }

    /// The tokens that have bytes.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], TokenId)> {
        let all = (0..self.count() as TokenId).map(|token| (self.of(token), token));
        all.filter(|entry| !entry.0.is_empty())
    }
}

impl Tables {
    pub fn new<B: AsRef<[u8]>>(
        tokens: &[Option<B>],
        end_tokens: &[TokenId],
    ) -> Result<Tables, VocabularyError> {
        let size = tokens.len();
        if size > MAX_TOKENS {
            return Err(VocabularyError::TooManyTokens { size });
        }
        if let Some(&token) = end_tokens.iter().find(|&&token| token as usize >= size) {
            return Err(VocabularyError::UnknownEndToken { token, size });
        }
        let mut end_tokens = end_tokens.to_vec();
        let mut seen = crate::support::Set::default();
        end_tokens.retain(|&token| seen.insert(token));
        if end_tokens.is_empty() {
            return Err(VocabularyError::NoEndToken);
        }
        let mut token_bytes = TokenBytes {
            bytes: Vec::new(),
            ends: vec![0],
        };
        for (bytes, token) in tokens.iter().zip(0..) {
            let bytes = bytes
                .as_ref()
                .filter(|_| !seen.contains(&token))
                .map_or(&[][..], B::as_ref);
            token_bytes.bytes.extend_from_slice(bytes);
            match u32::try_from(token_bytes.bytes.len()) {
                Ok(end) if bytes.len() <= MAX_TOKEN_BYTES => token_bytes.ends.push(end),
                _ => return Err(VocabularyError::TokenTooLong { token }),
            }
        }
        let (mut quote_ranks, mut quote_count, mut commas) = (vec![0; size], 0, 0);
        for (bytes, token) in token_bytes.iter() {
            commas = commas.max(
                bytes
                    .chunk_by(|a, b| a == b)
                    .filter(|run| run[0] == b',')
                    .count(),
            );
            if bytes.contains(&b'"') {
                quote_ranks[token as usize] = quote_count as u32;
                quote_count += 1;
            }
        }
        let tables = Tables {
            end_tokens,
            trie: Trie::new(token_bytes.iter().collect()),
            content: Content::new(token_bytes.iter(), size, Encoding::JsonString),
            text_index: OnceLock::new(),
            structural_tries: Default::default(),
            quote_ranks,
            quote_count,
            item_horizon: commas as u32 + 2,
            longest_token: token_bytes
                .iter()
                .map(|token| token.0.len() as u32)
                .max()
                .unwrap_or(0),
            token_bytes,
        };
        tables.get_structural_trie(Whitespace::default());
        Ok(tables)
    }

    pub fn get_structural_trie(&self, whitespace: Whitespace) -> &StructuralTokenTrie {
        self.structural_tries[whitespace as usize]
            .get_or_init(|| StructuralTokenTrie::new(self.token_bytes.iter(), whitespace))
    }

    pub fn get_text_index(&self) -> &TextIndex {
        self.text_index.get_or_init(|| {
            let tokens: Vec<_> = self.token_bytes.iter().collect();
            TextIndex::new(&tokens, self.token_bytes.count())
        })
    }

    pub fn words(&self) -> usize {
        self.token_bytes.count().div_ceil(32)
    }
}
