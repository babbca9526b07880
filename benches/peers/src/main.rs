//! Times maskwright's masks beside its peers', in one process and on one thread.

mod allocator;
mod costs;
mod counting;
mod engine;
mod measure;
mod plot;
mod report;
mod slowest;
mod table;

use std::collections::HashSet;
use std::fs;
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use maskwright_corpus::timing::Clock;
use maskwright_corpus::{Case, Selection, VocabularyChoice, builtin};

use engine::{Name, Settings};
use measure::{Bench, Prepared, Workload};
use report::{Report, Row};

/// Times the first mask and the step (fill a whole bitmask, then advance) of each engine, on the
/// cases that all of them pass. Without paths it runs a few built-in cases.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    vocabulary: VocabularyChoice,
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "ours,ours-guided,ours-any,llguidance,glrmask"
    )]
    engines: Vec<Name>,
    #[command(flatten)]
    settings: Settings,
    /// Only the cases that were timed in this earlier --json report
    #[arg(long, value_name = "FILE")]
    cases_of: Option<PathBuf>,
    /// Engines take turns after this many cases; with 1, each case starts on a cold processor cache
    #[arg(long, value_name = "N", default_value = "25")]
    turn: NonZeroUsize,
    /// Start no further turn after this long
    #[arg(long, value_name = "SECONDS")]
    seconds: Option<f64>,
    /// Print a line for each case, also where some engine fails it
    #[arg(long)]
    per_case: bool,
    /// List the first engine's N slowest compiles, cases and steps, and its time by kind of step
    #[arg(long, value_name = "N")]
    slowest: Option<usize>,
    /// Skip memory and the cost of choosing a token
    #[arg(long)]
    quick: bool,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw the latency distributions
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let names = &arguments.engines;
    names
        .iter()
        .try_for_each(|name| name.load(&arguments.settings))?;
    let tokens = arguments.vocabulary.open()?;
    let workloads = select(&arguments)?
        .into_iter()
        .map(|case| Workload::new(case, &tokens));
    let workloads = workloads.collect::<Result<Vec<_>>>()?;
    let bench = Bench {
        tokens: &tokens,
        settings: &arguments.settings,
        clock: Clock::calibrate(),
    };
    let engines = names.iter().map(|&name| bench.prepare(name));
    let engines = engines.collect::<Result<Vec<_>>>()?;

    let rows = run(&bench, &engines, &workloads, &arguments);
    if arguments.per_case {
        table::print_cases(names, &rows);
    }
    let timed: Vec<&Row> = rows.iter().filter(|row| row.all_pass()).collect();
    ensure!(!timed.is_empty(), "no case is passed by every engine");
    if let Some(count) = arguments.slowest {
        slowest::print(names, &timed, &tokens, count);
    }

    let mut report = Report::new(&bench, arguments.vocabulary.name(), &engines, &rows);
    if !arguments.quick {
        let workloads: Vec<_> = timed.iter().map(|row| row.workload).collect();
        report.choice = Some(costs::choice(&bench, &workloads)?);
        for engine in &mut report.engines {
            engine.memory = costs::memory(&bench, engine.name, &workloads)?;
        }
    }
    table::print(&report);
    if let Some(path) = &arguments.json {
        write(path, serde_json::to_string_pretty(&report)?)?;
    }
    if let Some(path) = &arguments.svg {
        write(path, plot::draw(&report))?;
    }
    Ok(())
}

fn select(arguments: &Arguments) -> Result<Vec<Case>> {
    let selection = &arguments.selection;
    let mut cases = match selection.paths.is_empty() {
        true => selection.narrow(builtin::cases()),
        false => selection.load()?,
    };
    if let Some(path) = &arguments.cases_of {
        #[derive(serde::Deserialize)]
        struct Earlier {
            timed_cases: HashSet<String>,
        }
        let read = || anyhow::Ok(serde_json::from_slice::<Earlier>(&fs::read(path)?)?);
        let earlier = read().with_context(|| format!("cannot read {}", path.display()))?;
        cases.retain(|case| earlier.timed_cases.contains(&case.full_name()));
    }
    Ok(cases)
}

fn run<'a>(
    bench: &Bench,
    engines: &[Prepared],
    workloads: &'a [Workload],
    arguments: &Arguments,
) -> Vec<Row<'a>> {
    let start = Instant::now();
    let progress = |text: &str| {
        if std::io::stderr().is_terminal() {
            eprint!("\r\x1b[K{text}");
        }
    };
    let mut bits = bench.new_mask();
    let mut rows = Vec::new();
    for turn in workloads.chunks(arguments.turn.get()) {
        if arguments
            .seconds
            .is_some_and(|limit| start.elapsed().as_secs_f64() > limit)
        {
            break;
        }
        let done = rows.len();
        rows.extend(turn.iter().map(Row::new));
        for prepared in engines {
            progress(&format!(
                "{done}/{} cases, {}",
                workloads.len(),
                prepared.name.label()
            ));
            for row in &mut rows[done..] {
                row.timings
                    .push(bench.measure(&*prepared.engine, row.workload, &mut bits));
            }
        }
    }
    progress("");
    rows
}

fn write(path: &Path, text: String) -> Result<()> {
    fs::write(path, text + "\n").with_context(|| format!("cannot write {}", path.display()))
}
