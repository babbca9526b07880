//! Reads a vocabulary from a Hugging Face `tokenizer.json`.
//!
//! The file encodes tokens in its own alphabet, which is decoded here to get each token's bytes.
//! Its pipeline is then reduced to an encoder for text in the middle of an output: one that adds no
//! prefix, does not normalize, and never emits a control token.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use tokenizers::{EncodeOptions, Tokenizer};

use crate::limits::MAX_TOKENS;
use crate::tokenizer_json::{self, MAX_FILE_BYTES, TokenEntry, TokenEntryKind, TokenizerJsonError};
use crate::{Encoder, TokenId, Vocabulary, VocabularyError};

/// SentencePiece's encoding of a space.
const SPACE_MARK: &str = "\u{2581}";

/// Why a `tokenizer.json` gave no vocabulary.
#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct TokenizerFileError {
    pub path: PathBuf,
    pub kind: TokenizerFileErrorKind,
}

/// The cause of a [`TokenizerFileError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizerFileErrorKind {
    #[error("cannot read the file: {0}")]
    Read(std::io::Error),
    #[error("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("not a tokenizer.json: {0}")]
    Malformed(String),
    #[error("{0} is not supported; masks need byte-level BPE, or SentencePiece with byte fallback")]
    Unsupported(String),
    #[error(transparent)]
    Vocabulary(VocabularyError),
}

use TokenizerFileErrorKind::{Malformed, Unsupported};

impl From<TokenizerJsonError> for TokenizerFileErrorKind {
    fn from(error: TokenizerJsonError) -> TokenizerFileErrorKind {
        match error {
            TokenizerJsonError::Read(error) => TokenizerFileErrorKind::Read(error),
            TokenizerJsonError::TooLarge => TokenizerFileErrorKind::TooLarge,
            TokenizerJsonError::Malformed(reason) => Malformed(reason),
        }
    }
}

impl Vocabulary {
    /// Reads a `tokenizer.json`: byte-level BPE, or SentencePiece with byte fallback.
    ///
    /// Special tokens, the unknown token and unused ids become control tokens. Other added tokens
    /// stand for their text. The file does not say which tokens end an output, so the caller does.
    pub fn from_tokenizer_file(
        path: impl AsRef<Path>,
        end_tokens: &[TokenId],
    ) -> Result<Vocabulary, TokenizerFileError> {
        let path = path.as_ref();
        load(path, end_tokens).map_err(|kind| TokenizerFileError {
            path: path.to_owned(),
            kind,
        })
    }
}

fn load(path: &Path, end_tokens: &[TokenId]) -> Result<Vocabulary, TokenizerFileErrorKind> {
    let mut file = tokenizer_json::read_file(path)?;
    tk_convert::canonicalize_value(&mut file).map_err(malformed)?;

    let token_encoding = TokenEncoding::detect(&file["model"])?;
    let tokens = token_bytes(&file, token_encoding)?;
    let vocabulary =
        Vocabulary::new(&tokens, end_tokens).map_err(TokenizerFileErrorKind::Vocabulary)?;
    Ok(vocabulary.with_encoder(build_encoder(file, token_encoding)?))
}

fn malformed(cause: impl ToString) -> TokenizerFileErrorKind {
    Malformed(cause.to_string())
}

/// How the file writes a token's bytes.
#[derive(Clone, Copy)]
enum TokenEncoding {
    /// One printable character for each byte.
    ByteLevel,
    /// Text with [`SPACE_MARK`] for a space, or `<0xNN>` for one byte.
    SentencePiece,
}

impl TokenEncoding {
    fn detect(model: &Value) -> Result<TokenEncoding, TokenizerFileErrorKind> {
        let name = model["type"].as_str().unwrap_or("unnamed");
        let has = |affix: &str| model[affix].as_str().is_some_and(|text| !text.is_empty());
        if !matches!(name, "BPE" | "Unigram") {
            Err(Unsupported(format!("the {name} model")))
        } else if has("continuing_subword_prefix") || has("end_of_word_suffix") {
            Err(Unsupported("BPE with word markers".into()))
        } else if model["byte_level"] == true {
            Ok(TokenEncoding::ByteLevel)
        } else if model["byte_fallback"] == true {
            Ok(TokenEncoding::SentencePiece)
        } else {
            Err(Unsupported(format!("{name} without byte tokens")))
        }
    }

    fn decode_model_token(self, token: &str) -> Vec<u8> {
        let bytes = match self {
            TokenEncoding::ByteLevel => token.chars().map(decode_byte_level_char).collect(),
            TokenEncoding::SentencePiece => parse_fallback_byte(token).map(|byte| vec![byte]),
        };
        bytes.unwrap_or_else(|| self.decode_added_token(token))
    }

    fn decode_added_token(self, token: &str) -> Vec<u8> {
        match self {
            TokenEncoding::ByteLevel => token.into(),
            TokenEncoding::SentencePiece => token.replace(SPACE_MARK, " ").into(),
        }
    }
}

/// Printable Latin-1 stands for itself, and the other 68 bytes follow U+00FF in their order.
fn decode_byte_level_char(character: char) -> Option<u8> {
    let byte = match u32::from(character) {
        code @ (0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff) => code,
        code @ 0x100..=0x120 => code - 0x100,
        code @ 0x121..=0x142 => code - 0x121 + 0x7f,
        0x143 => 0xad,
        _ => return None,
    };
    u8::try_from(byte).ok()
}

fn parse_fallback_byte(token: &str) -> Option<u8> {
    let digits = token.strip_prefix("<0x")?.strip_suffix('>')?;
    u8::from_str_radix(digits, 16)
        .ok()
        .filter(|_| digits.len() == 2)
}

/// Each id's bytes, or `None` for a control token.
fn token_bytes(
    file: &Value,
    token_encoding: TokenEncoding,
) -> Result<Vec<Option<Vec<u8>>>, TokenizerFileErrorKind> {
    let decode_entry = |TokenEntry { text, kind }| match (kind, token_encoding) {
        (TokenEntryKind::Unknown | TokenEntryKind::Special, _) => None,
        (TokenEntryKind::Added, TokenEncoding::ByteLevel) => {
            Some(token_encoding.decode_added_token(text))
        }
        // Some SentencePiece files list their byte tokens as added tokens too.
        (TokenEntryKind::Model | TokenEntryKind::Added, _) => {
            Some(token_encoding.decode_model_token(text))
        }
    };
    let entries = tokenizer_json::list_tokens(file, MAX_TOKENS)?.into_iter();
    Ok(entries
        .map(|entry| decode_entry(entry?).filter(|bytes| !bytes.is_empty()))
        .collect())
}

/// The file's pre-tokenizer and model, without the steps that add to the text or change it.
fn build_plain_tokenizer(
    mut file: Value,
    token_encoding: TokenEncoding,
) -> Result<Tokenizer, TokenizerFileErrorKind> {
    for step in [
        "piece_normalizer",
        "post_processor",
        "decoder",
        "padding",
        "truncation",
    ] {
        file[step] = Value::Null;
    }
    file["normalizer"] = match token_encoding {
        TokenEncoding::ByteLevel => Value::Null,
        TokenEncoding::SentencePiece => {
            json!({"type": "Replace", "pattern": {"String": " "}, "content": SPACE_MARK})
        }
    };
    if let Some(dropout) = file["model"].get_mut("dropout") {
        *dropout = Value::Null;
    }
    for added in file["added_tokens"].as_array_mut().into_iter().flatten() {
        added["lstrip"] = false.into();
        added["rstrip"] = false.into();
    }
    tokenizers::from_json(&file.to_string()).map_err(malformed)
}

/// [`Vocabulary::encode`] checks that the tokens encode the text, which a literal [`SPACE_MARK`]
/// prevents.
fn build_encoder(
    file: Value,
    token_encoding: TokenEncoding,
) -> Result<Arc<Encoder>, TokenizerFileErrorKind> {
    let added = file["added_tokens"].as_array().cloned().unwrap_or_default();
    let tokenizer = build_plain_tokenizer(file, token_encoding)?;
    // `tokenizers` numbers added tokens itself, and so closes any gap that the file leaves.
    let ids_of = |added: &Value| {
        let own = tokenizer.token_to_id(added["content"].as_str()?)?;
        Some((own, added["id"].as_u64()? as TokenId))
    };
    let declared: BTreeMap<_, _> = added.iter().filter_map(ids_of).collect();

    let mut options = EncodeOptions::no_specials();
    options.encode_special_tokens = true;
    Ok(Arc::new(move |text| {
        let encodings = tokenizer.encode(text, &options).wait().ok()?;
        let ids = encodings.first()?.ids().iter();
        Some(ids.map(|id| *declared.get(id).unwrap_or(id)).collect())
    }))
}

#[cfg(test)]
#[path = "tokenizer_file_tests.rs"]
mod tests;
