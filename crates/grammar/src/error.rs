//! The error of loading a grammar.

use std::fmt;

/// A position in a grammar's text. Both numbers start at 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub line: usize,
    pub column: usize,
}

impl Location {
    /// `offset` must be at a character boundary of `text`.
    pub fn from_offset(text: &str, offset: usize) -> Location {
        let before = &text[..offset];
        let line_start = before.rfind('\n').map_or(0, |index| index + 1);
        Location {
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}, column {}", self.line, self.column)
    }
}

/// A grammar that cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct GrammarError {
    /// `None` for an error in the grammar as a whole.
    pub location: Option<Location>,
    pub message: String,
}

impl GrammarError {
    pub fn new(message: impl Into<String>) -> GrammarError {
        GrammarError {
            location: None,
            message: message.into(),
        }
    }

    /// An error at the byte `offset` of `text`.
    pub(crate) fn at(text: &str, offset: usize, message: impl Into<String>) -> GrammarError {
        GrammarError {
            location: Some(Location::from_offset(text, offset)),
            message: message.into(),
        }
    }
}

impl fmt::Display for GrammarError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.location {
            write!(formatter, "{location}: ")?;
        }
        formatter.write_str(&self.message)
    }
}

pub(crate) type Result<T> = std::result::Result<T, GrammarError>;
