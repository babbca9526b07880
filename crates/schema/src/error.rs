//! Why a schema was rejected.

use std::fmt;

/// A schema that cannot be loaded: where, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct SchemaError {
    /// The JSON Pointer of the error, after its document's name unless that is the root document.
    /// Empty for an error in the schema as a whole.
    pub pointer: String,
    pub message: String,
}

impl SchemaError {
    pub(crate) fn at_root(message: impl Into<String>) -> SchemaError {
        SchemaError {
            pointer: String::new(),
            message: message.into(),
        }
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.pointer.is_empty() {
            write!(f, "{}: ", self.pointer)?;
        }
        f.write_str(&self.message)
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn find_closest_name<'a>(
    word: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    if word.len() > 100 {
        return None;
    }
    let word = word.to_lowercase();
    candidates
        .filter(|candidate| candidate.len() <= 100)
        .map(|candidate| {
            (
                strsim::jaro_winkler(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(similarity, _)| *similarity > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
