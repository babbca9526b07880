//! The vocabulary of a run: a `tokenizer.json`, or the built-in o200k.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use maskwright_core::{TokenId, Vocabulary};
use serde::Deserialize;

/// Where o200k's text tokens end. The built-in vocabulary puts its end token there.
const O200K_TEXT_TOKENS: TokenId = 199_998;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct VocabularyChoice {
    /// A tokenizer.json; its first special token serves as the end token [default: o200k, built in]
    #[arg(long, value_name = "FILE")]
    pub tokenizer: Option<PathBuf>,
}

impl VocabularyChoice {
    pub fn open(&self) -> Result<Tokens> {
        let vocabulary = match &self.tokenizer {
            Some(path) => Vocabulary::from_tokenizer_file(path, &[first_special_token(path)?])?,
            None => o200k()?,
        };
        let mut by_byte = [None; 256];
        for token in 0..vocabulary.size() as TokenId {
            if let &[byte] = vocabulary.token_bytes(token) {
                by_byte[usize::from(byte)] = Some(token);
            }
        }
        Ok(Tokens {
            vocabulary,
            by_byte,
        })
    }

    pub fn name(&self) -> String {
        let stem = self.tokenizer.as_deref().and_then(Path::file_stem);
        stem.map_or("o200k".into(), |stem| stem.to_string_lossy().into_owned())
    }
}

/// A vocabulary, and the way that instances are split into its tokens.
#[derive(Clone)]
pub struct Tokens {
    pub vocabulary: Vocabulary,
    by_byte: [Option<TokenId>; 256],
}

impl Tokens {
    pub fn end_token(&self) -> TokenId {
        self.vocabulary.end_tokens()[0]
    }

    /// As the model's tokenizer does, or a byte at a time where that would change the text.
    pub fn split(&self, text: &str) -> Result<Vec<TokenId>> {
        (self.vocabulary.encode(text))
            .or_else(|| text.bytes().map(|byte| self.of_byte(byte)).collect())
            .context("the vocabulary cannot spell the instance")
    }

    pub fn of_byte(&self, byte: u8) -> Option<TokenId> {
        self.by_byte[usize::from(byte)]
    }

    /// Each id's bytes, or `None` for a control token.
    pub fn table(&self) -> Vec<Option<&[u8]>> {
        (0..self.vocabulary.size() as TokenId)
            .map(|token| Some(self.vocabulary.token_bytes(token)).filter(|bytes| !bytes.is_empty()))
            .collect()
    }
}

fn first_special_token(path: &Path) -> Result<TokenId> {
    #[derive(Deserialize)]
    struct File {
        added_tokens: Vec<Added>,
    }
    #[derive(Deserialize)]
    struct Added {
        id: TokenId,
        special: bool,
    }
    let find = || {
        let file: File = serde_json::from_slice(&std::fs::read(path)?)?;
        let special = file.added_tokens.iter().find(|token| token.special);
        special.map(|token| token.id).context("no special token")
    };
    find().with_context(|| format!("cannot read the tokenizer {}", path.display()))
}

fn o200k() -> Result<Vocabulary> {
    let encoder = tiktoken_rs::o200k_base()?;
    let text_tokens = (0..O200K_TEXT_TOKENS).map(|token| encoder.decode_bytes(&[token]).ok());
    let tokens: Vec<_> = text_tokens.chain([None]).collect();
    let vocabulary = Vocabulary::new(&tokens, &[O200K_TEXT_TOKENS])?;
    Ok(vocabulary.with_encoder(Arc::new(move |text| Some(encoder.encode_ordinary(text)))))
}
