//! The error types of vocabularies, constraints and matchers.

use std::fmt;

use maskwright_grammar::GrammarError;

use crate::limits::{MAX_TEXT_BYTES, MAX_TOKEN_BYTES, MAX_TOKENS};
use crate::token::TokenId;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VocabularyError {
    #[error("the vocabulary has {size} tokens; the limit is {MAX_TOKENS}")]
    TooManyTokens { size: usize },
    #[error("token {token} is too long; the limit is {MAX_TOKEN_BYTES} bytes")]
    TokenTooLong { token: TokenId },
    #[error("end token {token} is not in the vocabulary of {size} tokens")]
    UnknownEndToken { token: TokenId, size: usize },
    #[error("the vocabulary needs at least one end token")]
    NoEndToken,
}

/// A keyword that the mask leaves to the validator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unenforced {
    pub keyword: &'static str,
    /// The keyword's own JSON Pointer.
    pub pointer: String,
    pub reason: String,
}

impl fmt::Display for Unenforced {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Unenforced {
            keyword,
            pointer,
            reason,
        } = self;
        write!(
            formatter,
            "{pointer}: the mask cannot enforce {keyword}: {reason}"
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    #[error("{pointer}: not a valid pattern: {reason}")]
    Pattern { pointer: String, reason: String },
    #[error("{0}")]
    Unenforceable(Unenforced),
    #[error("the schema is past the limit on work")]
    TooMuchWork,
    #[error(transparent)]
    Grammar(#[from] GrammarError),
    /// `conflict` is the pointer of a keyword without which the schema would be satisfiable.
    #[error("the schema is unsatisfiable: no JSON value can meet it{}", format_conflict_hint(.conflict))]
    Unsatisfiable { conflict: Option<String> },
}

fn format_conflict_hint(conflict: &Option<String>) -> String {
    conflict
        .as_ref()
        .map(|pointer| format!("; see {pointer}"))
        .unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MatchError {
    #[error("token {0} is not allowed here")]
    Token(TokenId),
    #[error("the text is not allowed from its byte {offset} on")]
    Text { offset: usize },
    #[error("no token of this vocabulary can continue the output")]
    EmptyMask,
    #[error("the mask needs {needed} 32-bit words, and the buffer has {given}")]
    MaskTooShort { needed: usize, given: usize },
    #[error("cannot roll back {asked} steps, as only {taken} were taken")]
    Rollback { asked: usize, taken: usize },
    #[error("the schema has x-verbatim, so a matcher needs the input text")]
    NeedsText,
    #[error("no value that meets the schema can be made from spans of the text")]
    NoSpanFits,
    #[error("the input text or the output is longer than {MAX_TEXT_BYTES} bytes")]
    TooLong,
    #[error("working out what the constraint allows here is past the limit on work")]
    TooMuchWork,
}

/// The position at which a prefix is rejected, and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadEnd {
    /// The offset of the first byte that is rejected.
    pub offset: usize,
    /// A keyword without which that byte would be accepted, and its JSON Pointer. `None` means that
    /// JSON's syntax, an option or a grammar rejects it.
    pub keyword: Option<(&'static str, String)>,
}
