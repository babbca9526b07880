//! The errors of a review.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Input(#[from] maskwright_record_io::Error),
    #[error(transparent)]
    Run(#[from] maskwright_pipeline::Error),
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("{path}: {flag} must be a .jsonl file")]
    UnsupportedFormat { path: PathBuf, flag: &'static str },
    #[error("{path}: line {line}: not a result of `decode --input`: {cause}")]
    InvalidResult {
        path: PathBuf,
        line: u64,
        cause: String,
    },
    #[error(
        "{path}: line {line}: the result with id {id} is not for the input's next record; pass the run's \
         --input and --id-column, and its results unsorted and unfiltered"
    )]
    RecordMismatch { path: PathBuf, line: u64, id: Value },
    #[error("{path}: line {line}: an example needs \"expected\"; choose another --examples-output")]
    MissingExpected { path: PathBuf, line: u64 },
    #[error(
        "{path}: line {line} is in neither the results nor the examples, and would be lost; delete the \
         file, or choose another --output"
    )]
    ForeignOutput { path: PathBuf, line: u64 },
    #[error("{path} is read by this review; choose another --examples-output")]
    ProtectedPath { path: PathBuf },
    #[error("{path} was changed by another program, so it was not written; restart decode review")]
    FileModified { path: PathBuf },
    #[error("index {0} is outside the queue")]
    InvalidIndex(usize),
    #[error("cannot serve on port {port}: {cause}")]
    Serve { port: u16, cause: io::Error },
}

impl Error {
    pub(crate) fn from_io(path: &Path) -> impl Fn(io::Error) -> Error {
        move |cause| Error::Io {
            path: path.to_owned(),
            cause,
        }
    }
}
