//! Errors in a file of labels.

use maskwright_record_io::{ErrorKind, MAX_FIXTURES};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LabelError {
    #[error(transparent)]
    Input(#[from] maskwright_record_io::Error),
    #[error("{name}: {kind}")]
    Content {
        name: String,
        kind: Box<LabelErrorKind>,
    },
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LabelErrorKind {
    #[error(transparent)]
    Table(#[from] ErrorKind),
    /// The message of the record's error, which names its line.
    #[error("{0}")]
    UnreadableRow(String),
    #[error("line {line}: an example needs \"expected\"")]
    MissingExpected { line: u64 },
    #[error("no row has a label; fill in the columns of the fields")]
    NoLabels,
    #[error("over the limit of {MAX_FIXTURES} labelled rows")]
    TooManyLabels,
    #[error("no column for the field {field:?}; add one, or rename one of {columns:?}")]
    MissingColumn { field: String, columns: Vec<String> },
    #[error("line {line}, column {column:?}: {cause}")]
    InvalidCell {
        line: u64,
        column: String,
        cause: String,
    },
}

impl LabelErrorKind {
    pub(super) fn in_file(self, name: &str) -> LabelError {
        LabelError::Content {
            name: name.to_owned(),
            kind: Box::new(self),
        }
    }
}
