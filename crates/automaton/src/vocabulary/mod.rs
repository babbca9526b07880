//! A model's tokens, indexed once by JSON's lexical rules, independently of any schema.

pub(crate) mod bitset;
pub(crate) mod classes;
pub(crate) mod content;
pub(crate) mod structural_trie;
pub(crate) mod tables;
pub(crate) mod text_index;
#[cfg(feature = "tokenizer-file")]
mod tokenizer_file;
pub(crate) mod trie;

use std::sync::{Arc, Mutex};

use tables::Tables;
#[cfg(feature = "tokenizer-file")]
pub use tokenizer_file::{TokenizerFileError, TokenizerFileErrorKind};
use trie::Trie;

use crate::cache::VocabularyPool;
use crate::error::VocabularyError;
use crate::support::lock;
use crate::token::TokenId;

/// Tokenises text as the model would: no control tokens, no added space. `None` if it cannot.
pub type Encoder = dyn Fn(&str) -> Option<Vec<TokenId>> + Send + Sync;

const MAX_CACHED_ENCODINGS: usize = 4096;
const MAX_CACHED_TEXT_BYTES: usize = 256;
type EncodingCache = std::collections::HashMap<Box<str>, Option<Vec<TokenId>>>;

/// A model's tokens, prepared for masking. Clones are cheap and share the caches.
#[derive(Clone)]
pub struct Vocabulary {
    pub(crate) tables: Arc<Tables>,
    pub(crate) cache_pool: Arc<VocabularyPool>,
    encoder: Option<Arc<Encoder>>,
    encodings: Arc<Mutex<EncodingCache>>,
}

impl Vocabulary {
    /// Takes each id's bytes, or `None` for a control token, which no mask allows. End tokens are
    /// control tokens whatever their bytes.
    pub fn new<B: AsRef<[u8]>>(
        tokens: &[Option<B>],
        end_tokens: &[TokenId],
    ) -> Result<Vocabulary, VocabularyError> {
        Ok(Vocabulary {
            tables: Arc::new(Tables::new(tokens, end_tokens)?),
            cache_pool: Arc::default(),
            encoder: None,
            encodings: Arc::default(),
        })
    }

    /// Gives [`Matcher::forced_tokens`](crate::Matcher::forced_tokens) the model's own tokenizer.
    /// Without one, forced text is split by longest match.
    pub fn with_encoder(self, encoder: Arc<Encoder>) -> Vocabulary {
        Vocabulary {
            encoder: Some(encoder),
            encodings: Arc::default(),
            ..self
        }
    }

    /// Builds the index that regexes and grammars use, which takes a few milliseconds. Otherwise the
    /// first such constraint builds it.
    pub fn build_text_index(&self) {
        self.tables.get_text_index();
    }

    /// The number of token ids.
    pub fn size(&self) -> usize {
        self.tables.token_bytes.count()
    }

    /// The number of 32-bit words in a full mask.
    pub fn mask_words(&self) -> usize {
        self.tables.words()
    }

    /// Empty for a control token.
    pub fn token_bytes(&self, token: TokenId) -> &[u8] {
        self.tables.token_bytes.of(token)
    }

    /// The tokens that end an output.
    pub fn end_tokens(&self) -> &[TokenId] {
        &self.tables.end_tokens
    }

    /// Tokens that encode exactly `text`: by the encoder, or without one by longest match.
    pub fn encode(&self, text: &str) -> Option<Vec<TokenId>> {
        let Some(encoder) = &self.encoder else {
            return self.encode_by_longest_match(text.as_bytes());
        };
        let tokens = encoder(text)?;
        let spelled = tokens.iter().try_fold(text.as_bytes(), |rest, &token| {
            Some(self.token_bytes(token))
                .filter(|bytes| !bytes.is_empty())
                .and_then(|bytes| rest.strip_prefix(bytes))
        });
        spelled?.is_empty().then_some(tokens)
    }

    /// [`encode`](Vocabulary::encode), for a text that is likely to recur. One call of a model's
    /// tokenizer takes tens of microseconds.
    pub fn encode_cached(&self, text: &str) -> Option<Vec<TokenId>> {
        if self.encoder.is_none() || text.len() > MAX_CACHED_TEXT_BYTES {
            return self.encode(text);
        }
        if let Some(tokens) = lock(&self.encodings).get(text) {
            return tokens.clone();
        }
        let tokens = self.encode(text);
        let mut encodings = lock(&self.encodings);
        if encodings.len() >= MAX_CACHED_ENCODINGS {
            encodings.clear();
        }
        encodings.insert(text.into(), tokens.clone());
        tokens
    }

    fn encode_by_longest_match(&self, mut bytes: &[u8]) -> Option<Vec<TokenId>> {
        let trie = &self.tables.trie;
        let mut tokens = Vec::new();
        while !bytes.is_empty() {
            let path = bytes.iter().scan(Trie::ROOT, |node, &byte| {
                *node = trie.child(*node, byte)?;
                Some(trie.values(*node).last().copied())
            });
            let token = path.flatten().last()?;
            bytes = &bytes[self.token_bytes(token).len()..];
            tokens.push(token);
        }
        Some(tokens)
    }

    /// The size in bytes of the caches that all constraints on this vocabulary share. A cache that
    /// is in use counts with its size after its last completed step.
    pub fn cache_bytes(&self) -> usize {
        self.cache_pool.get_byte_count()
    }
}

impl std::fmt::Debug for Vocabulary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Vocabulary")
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
