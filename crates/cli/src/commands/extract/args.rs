//! The flags of extraction.

use std::path::PathBuf;

use maskwright_pipeline::StartMode;

use crate::flags::{GenerationFlags, InputFlags, ModelFlag, SchemaFlags};

#[derive(clap::Args)]
pub struct Args {
    /// The text to extract from [default: stdin]
    pub(super) text: Option<String>,
    #[command(flatten)]
    pub(super) schema: SchemaFlags,
    #[command(flatten)]
    pub(super) model: ModelFlag,
    /// Print one text's whole result line, with its stage and spans, and not only the value
    #[arg(long, conflicts_with = "input")]
    pub(super) result_line: bool,
    /// Add the model's completion to each result, as raw
    #[arg(long)]
    pub(super) keep_raw: bool,
    /// Print the prompt on stderr
    #[arg(long)]
    pub(super) show_prompt: bool,
    /// Print token counts and times on stderr, with the mask's overhead per token
    #[arg(long)]
    pub(super) stats: bool,

    #[command(flatten)]
    pub(super) input: InputFlags,
    /// A .jsonl, .csv, .tsv or .xlsx file. The same command continues it [default: JSON lines on stdout]
    #[arg(long, short, value_name = "FILE", requires = "input")]
    pub(super) output: Option<PathBuf>,
    /// Run only the first N records. The same command without it continues
    #[arg(long, value_name = "N", requires = "input", value_parser = clap::value_parser!(u64).range(1..))]
    pub(super) limit: Option<u64>,
    /// Give a table one row for each item of this array
    #[arg(long, value_name = "FIELD", requires = "input")]
    pub(super) explode: Option<String>,
    /// Discard the output's results and start again
    #[arg(long, requires = "output")]
    pub(super) overwrite: bool,
    /// Retry the output's rejected records, and keep its accepted ones
    #[arg(long, requires = "output", conflicts_with = "overwrite")]
    pub(super) retry_failed: bool,

    #[command(flatten)]
    pub(super) generation: GenerationFlags,
}

impl Args {
    pub(super) fn get_start_mode(&self) -> StartMode {
        match (self.overwrite, self.retry_failed) {
            (true, _) => StartMode::Overwrite,
            (_, true) => StartMode::RetryFailed,
            _ => StartMode::Resume,
        }
    }
}
