//! Errors that stop a run. A record that is rejected is a result, and not an error.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use maskwright_record_io::{MAX_CELL_LENGTH, MAX_COLUMNS, MAX_SHEET_ROWS};
use serde_json::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

const ROW_CHANGED: &str =
    "has been changed since it was written; name another output, or pass --overwrite to start anew";

/// A message names each option by its command-line flag.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "{name} does not have the records from which {results} was written; pass that run's --input, \
         --column, --id-column and --sheet"
    )]
    InputMismatch { name: String, results: PathBuf },
    #[error(transparent)]
    Input(#[from] maskwright_record_io::Error),
    #[error(transparent)]
    Extract(#[from] maskwright_extract::Error),
    /// An [`Output::Writer`](crate::Output::Writer) failed.
    #[error(transparent)]
    Writer(io::Error),
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error(
        "cannot write {path}; the results so far are kept, and the same command continues: {cause}"
    )]
    Write { path: PathBuf, cause: io::Error },
    #[error("the run was cancelled")]
    Cancelled,

    // The output's layout.
    #[error("--explode needs a table: name a .csv, .tsv or .xlsx file with --output")]
    ExplodeWithoutTable,
    #[error(
        "--explode names {field:?}, which is no array of the schema; its arrays are {array_names:?}"
    )]
    UnknownArray {
        field: String,
        array_names: Vec<String>,
    },
    #[error(
        "{name} has {record_count} records, and a sheet holds {}; write a .csv or .jsonl file, or \
         pass --limit",
        MAX_SHEET_ROWS - 1
    )]
    TooManyRows { name: String, record_count: u64 },
    #[error(
        "the results have at least {column_count} columns, and a sheet holds {MAX_COLUMNS}; write \
         a .csv or .jsonl file"
    )]
    TooManyColumns { column_count: usize },
    #[error(
        "{name}: the column {column:?} of record {record_number} is longer than the \
         {MAX_CELL_LENGTH} characters that a workbook's cell holds; write a .csv or .jsonl file"
    )]
    OversizedCell {
        name: String,
        record_number: u64,
        column: String,
    },

    // The output's path.
    #[error("{path}: the output must be .jsonl, .csv, .tsv or .xlsx")]
    UnknownOutputFormat { path: PathBuf },
    #[error(
        "{path} is read by this run, and --output {output} would overwrite it; name another output"
    )]
    ProtectedPath { path: PathBuf, output: PathBuf },
    #[error("{path} is inside the input directory, where it would become a record")]
    OutputInsideInput { path: PathBuf },
    #[error("{path} is not a plain file")]
    NotRegularFile { path: PathBuf },
    #[error("another run is writing to {path}")]
    Locked { path: PathBuf },
    #[error(
        "{path} exists and was not written by this run; move it, since --retry-failed needs the name"
    )]
    ForeignRetryFile { path: PathBuf },

    // The manifest.
    #[error(
        "{output} exists, and no {path} says what made it; name another output, or pass --overwrite"
    )]
    MissingManifest { path: PathBuf, output: PathBuf },
    #[error("{path} is damaged; --overwrite starts anew{}", format_cause(cause))]
    CorruptManifest {
        path: PathBuf,
        cause: Option<serde_json::Error>,
    },
    #[error("{path} is of version {version}, from a later release of decode")]
    UnsupportedVersion { path: PathBuf, version: u64 },
    #[error(
        "{path}: it already holds results, and a run from stdin or a pipe cannot be resumed; \
         --overwrite starts anew"
    )]
    StreamNotResumable { path: PathBuf },
    #[error(
        "{path}: its results were made by another run, which differs in {}; name another output, \
         or pass --overwrite to start anew",
        format_differences(differences)
    )]
    IncompatibleRun {
        path: PathBuf,
        differences: Vec<Difference>,
    },

    // The output's content. Rows are numbered from 1.
    #[error("{path}: the header {ROW_CHANGED}")]
    HeaderChanged { path: PathBuf },
    #[error("{path}: result {row_number} {ROW_CHANGED}")]
    RowChanged { path: PathBuf, row_number: u64 },
    #[error(
        "{path}: row {row_number} belongs to no record of the input; remove it before \
         --retry-failed"
    )]
    SurplusRow { path: PathBuf, row_number: u64 },
    #[error(
        "{path}: row {row_number} is malformed or lacks its line break; correct or remove it \
         before --retry-failed"
    )]
    MalformedRow { path: PathBuf, row_number: u64 },
    #[error(
        "{path} was {change} during the run, so the results are incomplete; run the same command \
         again"
    )]
    ConcurrentChange { path: PathBuf, change: FileChange },
}

fn format_cause(cause: &Option<serde_json::Error>) -> String {
    (cause.as_ref()).map_or_else(String::new, |cause| format!(": {cause}"))
}

/// Converts an I/O error into an [`Error`] that names the file.
pub(crate) trait IoContext<T> {
    fn with_path(self, path: &Path) -> Result<T>;

    /// For a write after which the run can be resumed.
    fn with_write_path(self, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn with_path(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io {
            path: path.to_owned(),
            cause,
        })
    }

    fn with_write_path(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Write {
            path: path.to_owned(),
            cause,
        })
    }
}

/// One difference between a stored run and the current one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Difference {
    Input,
    Schema,
    Prompt,
    Model,
    /// `flag` is the setting's key in the manifest, which is its flag without the dashes.
    Setting {
        flag: String,
        stored_value: Value,
    },
    Today {
        stored_date: maskwright_contract::Date,
    },
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Difference::Input => f.write_str("the input"),
            Difference::Schema => f.write_str("the schema"),
            Difference::Prompt => f.write_str("the prompt"),
            Difference::Model => f.write_str("the model"),
            Difference::Setting { flag, stored_value } => {
                write!(f, "--{flag} (was {stored_value})")
            }
            Difference::Today { stored_date } => write!(f, "--today (was {stored_date})"),
        }
    }
}

pub(crate) fn format_differences(differences: &[Difference]) -> String {
    Vec::from_iter(differences.iter().map(Difference::to_string)).join(", ")
}

/// What another process did to a file that the run has locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileChange {
    Modified,
    Replaced,
    Removed,
}

impl fmt::Display for FileChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            FileChange::Modified => "modified",
            FileChange::Replaced => "replaced",
            FileChange::Removed => "deleted or moved",
        })
    }
}
