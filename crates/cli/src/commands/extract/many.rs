//! Runs a pipeline over many records, and shows its progress.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use maskwright_pipeline::{Config, Error, Event, Notice, Output, Pipeline};
use maskwright_record_io::is_stdin;

use super::args::Args;
use super::setup::Setup;
use crate::status::Status;

pub(super) fn run(mut setup: Setup<'_>, input: &Path) -> Result<Status> {
    let args = setup.args;
    let console = Console::default();
    let output = match args.output.clone().filter(|path| !is_stdin(path)) {
        Some(path) => Output::File(path),
        None => Output::Writer(Box::new(&console)),
    };
    let mut pipeline = Pipeline::open(input, output, create_config(args), |event| {
        console.show_event(event)
    })?;
    pipeline.check_schema(&setup.schema)?;
    if let Some(stored) = pipeline.get_stored_defaults() {
        setup.apply_stored_defaults(stored);
    }
    let mut extractor = setup.build_extractor("{text}")?;
    let statistics = pipeline.run(&mut extractor).map_err(|error| match error {
        // Unwrapped, so that a broken pipe is recognised.
        Error::Writer(error) => anyhow::Error::from(error),
        error => error.into(),
    })?;
    drop(console);
    notice!("{statistics}");
    setup.print_stats(&extractor);
    Ok(Status::from_accepted(statistics.is_all_accepted()))
}

fn create_config(args: &Args) -> Config {
    let protected_paths = [
        args.schema.get_source().map(PathBuf::from),
        args.generation.examples.clone(),
        args.generation.get_lora_path(),
        args.model.model.as_ref().map(PathBuf::from),
    ];
    Config {
        input: args.input.to_options(),
        start_mode: args.get_start_mode(),
        limit: args.limit,
        explode: args.explode.clone(),
        keep_raw: args.keep_raw,
        protected_paths: protected_paths.into_iter().flatten().collect(),
    }
}

/// Writes results to stdout and events to stderr, without overlapping the progress bar.
#[derive(Default)]
struct Console {
    /// Created when the run starts, and cleared when it is dropped.
    progress_bar: OnceCell<ProgressBar>,
}

impl Console {
    fn show_event(&self, event: Event) {
        match event {
            Event::Notice(notice @ Notice::RetrySettingsChanged { .. }) => notice!("{notice}"),
            Event::Notice(notice) => self.suspend_progress_bar(|| notice!("decode: {notice}")),
            Event::Started {
                completed_count,
                total_count,
            } => {
                if completed_count > 0 {
                    notice!("Continuing after {completed_count} results");
                }
                self.progress_bar
                    .get_or_init(|| create_progress_bar(completed_count, total_count));
            }
            Event::Progress { completed_count } => {
                if let Some(bar) = self.progress_bar.get() {
                    bar.set_position(completed_count);
                }
            }
            _ => {}
        }
    }

    fn suspend_progress_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        match self.progress_bar.get() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Write for &Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.suspend_progress_bar(|| io::stdout().write_all(bytes))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// The bar is drawn only on a terminal.
fn create_progress_bar(completed_count: u64, total_count: Option<u64>) -> ProgressBar {
    let template = match total_count {
        Some(_) => "{wide_bar} {pos}/{len}  {rate}  {eta} left",
        None => "{spinner} {pos} records  {rate}",
    };
    let write_rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{:.1} a second", state.per_sec());
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = total_count
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style.with_key("rate", write_rate))
        .with_position(completed_count)
        .with_finish(ProgressFinish::AndClear);
    // Excludes the results of earlier runs from the rate.
    bar.reset_eta();
    bar
}
