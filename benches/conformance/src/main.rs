//! Runs conformance sets and random walks through real token masks.

mod baseline;
mod heap;
mod instances;
mod isolate;
mod report;
mod walk;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use maskwright_corpus::{Selection, VocabularyChoice};

use baseline::Baseline;

/// Checks that every valid instance is allowed token by token and ends complete, and that no
/// invalid one does.
///
/// Exits with 1 if something invalid got through, a mask was empty or disagreed with the matcher,
/// or a case panicked or timed out. Other failures only lower the pass rate. With --baseline, exits
/// with 1 exactly if the failures differ from those in the file.
#[derive(Parser)]
#[command(arg_required_else_help = true)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    vocabulary: VocabularyChoice,
    /// Instead of the instances, take N random walks on each schema under each set of options
    #[arg(long, value_name = "N")]
    walks: Option<u64>,
    /// Print the N cases with the slowest first mask, with their peak memory
    #[arg(long, value_name = "N", default_value_t = 0)]
    costs: usize,
    /// Give up on a case after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
    /// Cases to run at once [default: one per core]
    #[arg(long, value_name = "N")]
    threads: Option<std::num::NonZeroUsize>,
    /// Compare the failures with those recorded in FILE; a regression and an improvement both fail
    #[arg(long, value_name = "FILE", conflicts_with = "walks")]
    baseline: Option<PathBuf>,
    /// Write this run to the baseline file, unless a case has regressed
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("conformance: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(arguments: &Arguments) -> Result<bool> {
    // A case that times out cannot be stopped, so what it borrows has to outlive the run.
    let cases = &*arguments.selection.load()?.leak();
    let tokens = &*Box::leak(Box::new(arguments.vocabulary.open()?));
    let threads = arguments
        .threads
        .map_or_else(std::thread::available_parallelism, Ok)?;
    let timeout = Duration::from_secs(arguments.timeout);
    let (walks, seed) = (arguments.walks, arguments.selection.seed);

    let outcomes = isolate::run_each(cases, threads, timeout, move |case| match walks {
        Some(count) => walk::run(case, tokens, count, seed),
        None => instances::run(case, tokens),
    });

    report::print_costs(cases, &outcomes, arguments.costs);
    report::print_rates(cases, &outcomes, walks.is_some());
    let cached = tokens.vocabulary.cache_bytes() as f64 / 1e6;
    println!("The vocabulary's caches hold {cached:.1} MB.");
    if let Some(path) = &arguments.baseline {
        return Baseline::from_outcomes(cases, &outcomes)
            .check_file(path, arguments.update_baseline);
    }
    let mut failures = outcomes.iter().flat_map(|outcome| &outcome.failures);
    Ok(!failures.any(|failure| failure.kind.is_invariant_violation()))
}
