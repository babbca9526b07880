//! The files and the options of a review.

use std::path::PathBuf;

use maskwright_contract::Date;
use maskwright_extract::Settings;
use maskwright_record_io::InputOptions;

/// Build it with `..Default::default()`.
#[derive(Clone, Default)]
pub struct Config {
    /// The input of the run that wrote `results`.
    pub input: PathBuf,
    pub input_options: InputOptions,
    /// JSON lines, which are only read.
    pub results: PathBuf,
    /// JSON lines in the format of `--examples`. Lines of other records are kept.
    pub examples_output: PathBuf,
    /// A copy of `results` with the decisions applied.
    pub output: Option<PathBuf>,
    /// Also queues the accepted results under this confidence. `None` is
    /// [`Config::MIN_CONFIDENCE`], unless the run applied a threshold of its own.
    pub min_confidence: Option<f64>,
    /// Whether every result is queued.
    pub all: bool,
    /// `None` is the run's date, or else that of `settings`.
    pub today: Option<Date>,
    /// Gives the date order and the time zone. Without a time zone, the run's is used.
    pub settings: Settings,
    /// Further files that must not be overwritten, such as the schema.
    pub protected_paths: Vec<PathBuf>,
}

impl Config {
    pub const MIN_CONFIDENCE: f64 = 0.9;
}
