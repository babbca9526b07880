//! `decode review`: a local page for correcting results.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use maskwright_contract::{Contract, Date};
use maskwright_record_io::{Format, InputOptions};
use maskwright_review::{Config, Review, Server};

use crate::flags::{DateFlags, SchemaFlags, TableFlags, create_format_parser};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    schema: SchemaFlags,
    /// The input of the run that wrote the results
    #[arg(long, short, value_name = "PATH")]
    input: PathBuf,
    /// The run's results, a .jsonl file; it is never changed
    #[arg(long, value_name = "FILE")]
    results: PathBuf,
    /// The .jsonl file that each decision is saved to, for --examples; a review resumes from it
    #[arg(long, value_name = "FILE")]
    examples_output: PathBuf,
    /// A .jsonl file for a copy of the results, with the corrections applied
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also review accepted results under this confidence [default: 0.9, unless some result is low_confidence]
    #[arg(long, value_name = "P", value_parser = parse_confidence)]
    min_confidence: Option<f64>,
    /// Review every result
    #[arg(long, conflicts_with = "min_confidence")]
    all: bool,
    /// The port to listen on, on loopback; 0 selects a free port
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// The current date, for rules and for relative dates in the text [default: the run's]
    #[arg(long, value_name = "YYYY-MM-DD")]
    today: Option<Date>,
    /// The input's format [default: by its extension]
    #[arg(long, value_name = "FORMAT", value_parser = create_format_parser())]
    input_format: Option<Format>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    dates: DateFlags,
}

fn parse_confidence(text: &str) -> Result<f64> {
    let confidence = text.parse()?;
    ensure!(
        (0.0..=1.0).contains(&confidence),
        "expected a number from 0 to 1"
    );
    Ok(confidence)
}

pub fn run(args: Args) -> Result<Status> {
    let contract = Contract::new(args.schema.load()?).with_context(|| args.schema.get_name())?;
    let server = Server::bind(args.port)?;
    let config = Config {
        input: args.input,
        input_options: InputOptions {
            format: args.input_format,
            ..args.table.to_options()
        },
        results: args.results,
        examples_output: args.examples_output,
        output: args.output,
        min_confidence: args.min_confidence,
        all: args.all,
        today: args.today,
        settings: args.dates.values,
        protected_paths: Vec::from_iter(args.schema.get_source().map(PathBuf::from)),
    };
    let review = Review::open(contract, config, |notice| notice!("decode: {notice}"))?;
    let progress = review.get_progress();
    if progress.textless_count > 0 {
        let count = progress.textless_count;
        notice!("decode: records with a blank or unreadable text are not shown: {count}");
    }
    notice!(
        "{} of {} results to review, {} already saved",
        progress.queued_count,
        progress.result_count,
        progress.saved_count
    );
    notice!("Open {} (Ctrl-C stops the program)", server.get_url());
    server.run(review)?;
    Ok(Status::Accepted)
}
