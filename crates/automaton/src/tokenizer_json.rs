//! Reads a Hugging Face `tokenizer.json` and lists its tokens, without decoding their text.
//!
//! Both `Vocabulary::from_tokenizer_file` and conversion to GGUF start from this.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value;

/// The largest published files are about an eighth of this.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Why a `tokenizer.json` cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum TokenizerJsonError {
    #[error("cannot read the file: {0}")]
    Read(std::io::Error),
    #[error("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("{0}")]
    Malformed(String),
}

/// A token as the file declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TokenEntry<'a> {
    /// In the file's own encoding, such as `Ġthe` or `<0x0A>`.
    pub text: &'a str,
    pub kind: TokenEntryKind,
}

/// Where and how the file declares a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenEntryKind {
    /// In `model.vocab`.
    Model,
    /// In `model.vocab`, and named by `model.unk_token` or `model.unk_id`.
    Unknown,
    /// In `added_tokens`.
    Added,
    /// In `added_tokens`, with `"special": true`.
    Special,
}

/// Parses the file at `path`, which may start with a byte order mark.
pub fn read_file(path: &Path) -> Result<Value, TokenizerJsonError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(TokenizerJsonError::Read)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(TokenizerJsonError::TooLarge);
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(bytes).map_err(|error| TokenizerJsonError::Malformed(error.to_string()))
}

/// The tokens of `file`, indexed by id, with `None` for an unused id. An added token replaces the
/// model's token of the same id. Every id must be below `max_token_count`.
pub fn list_tokens<'a>(
    file: &'a Value,
    max_token_count: usize,
) -> Result<Vec<Option<TokenEntry<'a>>>, TokenizerJsonError> {
    use TokenEntryKind::{Added, Model, Special, Unknown};
    use TokenizerJsonError::Malformed;

    let mut tokens = Vec::new();
    let mut insert_token = |id: Option<u64>, text: Option<&'a str>, kind| {
        let id = id
            .filter(|&id| id < max_token_count as u64)
            .ok_or_else(|| {
                Malformed(format!(
                    "a token's id is not an integer below {max_token_count}"
                ))
            })? as usize;
        let text = text.ok_or_else(|| Malformed(format!("token {id} is not a string")))?;
        if tokens.len() <= id {
            tokens.resize(id + 1, None);
        }
        tokens[id] = Some(TokenEntry { text, kind });
        Ok(())
    };

    let model = &file["model"];
    match &model["vocab"] {
        Value::Object(ids) => {
            let unknown_text = model["unk_token"].as_str();
            for (text, id) in ids {
                let kind = if unknown_text == Some(text) {
                    Unknown
                } else {
                    Model
                };
                insert_token(id.as_u64(), Some(text), kind)?;
            }
        }
        Value::Array(scored_tokens) => {
            for (id, entry) in (0..).zip(scored_tokens) {
                let kind = if model["unk_id"] == id {
                    Unknown
                } else {
                    Model
                };
                insert_token(Some(id), entry[0].as_str(), kind)?;
            }
        }
        _ => return Err(Malformed("its model has no `vocab`".to_owned())),
    }
    for added in file["added_tokens"].as_array().into_iter().flatten() {
        let kind = if added["special"] == true {
            Special
        } else {
            Added
        };
        insert_token(added["id"].as_u64(), added["content"].as_str(), kind)?;
    }
    Ok(tokens)
}
