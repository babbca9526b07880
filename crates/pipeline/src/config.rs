//! The destination and the options of a run.

use std::io::Write;
use std::path::PathBuf;

use maskwright_record_io::InputOptions;

/// The destination of the results.
pub enum Output<'a> {
    /// A `.jsonl`, `.csv`, `.tsv` or `.xlsx` file, which a later run can continue.
    File(PathBuf),
    /// Receives JSON lines, and is flushed after each write. The run cannot be resumed.
    Writer(Box<dyn Write + 'a>),
}

/// How a run treats the results that its output file already has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StartMode {
    /// Keeps them, and runs the remaining records.
    #[default]
    Resume,
    /// Also runs the rejected records again, except those whose rows were edited.
    RetryFailed,
    /// Discards them.
    Overwrite,
}

/// Build it with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Without an [`escape_marker`](InputOptions::escape_marker), that of a results table is used.
    pub input: InputOptions,
    pub start_mode: StartMode,
    /// Runs only the first records. A later run continues the output with the others.
    pub limit: Option<u64>,
    /// The array that gives a table one row for each item, by its dotted name.
    pub explode: Option<String>,
    /// Whether each result includes the model's completion, as `raw`.
    pub keep_raw: bool,
    /// Files besides the input that the run must not overwrite, such as the schema.
    pub protected_paths: Vec<PathBuf>,
}
