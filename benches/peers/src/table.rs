//! Prints a report.

use maskwright_corpus::timing::{Distribution, Summary, figure};

use crate::engine::Name;
use crate::report::{Figures, Report, Row};

type Measure = fn(&Figures) -> &Distribution;

const MEASURES: [(&str, Measure); 5] = [
    ("first mask", |figures| &figures.first_mask),
    ("step, first use", |figures| &figures.first_use),
    ("step, first instance", |figures| &figures.first_instance),
    ("step, warm", |figures| &figures.warm),
    ("new sequence", |figures| &figures.new_sequence),
];

const STATISTICS: [&str; 5] = ["mean", "p50", "p99", "p99.9", "max"];

pub fn print(report: &Report) {
    let first = &report.engines[0];
    println!(
        "\n{} ({} tokens), {} white space. Every engine passes {} of {} cases: {} steps.",
        report.vocabulary,
        report.vocabulary_size,
        report.whitespace,
        report.timed_cases.len(),
        report.cases,
        first.warm.summary().count
    );
    println!(
        "Microseconds, less {} for the clock. Ratios are to {}.",
        figure(report.clock_cost),
        first.name.label()
    );
    for (title, measure) in MEASURES {
        print_heads(
            title,
            [&STATISTICS[..], &["mean ratio", "p50 ratio", "p99 ratio"]].concat(),
        );
        let base = statistics(measure(first).summary());
        for engine in &report.engines {
            let own = statistics(measure(engine).summary());
            let ratios = (0..3).map(|index| figure(own[index] / base[index]) + "x");
            let ratios = ratios.filter(|_| engine.name != first.name);
            print_row(
                engine.name.label(),
                own.map(figure).into_iter().chain(ratios),
            );
        }
    }

    if let Some(choice) = &report.choice {
        print_heads("choosing a token", STATISTICS);
        print_row(
            "from maskwright's mask",
            statistics(choice.from_mask).map(figure),
        );
        print_row(
            "from a full bitmask",
            statistics(choice.from_bitmask).map(figure),
        );
    }

    print_heads(
        "",
        ["", "vocabulary", "vocabulary", "schema p50", "schema max"],
    );
    print_row("", ["passes", "ms", "MB", "kB", "kB"]);
    for engine in &report.engines {
        let memory = (engine.memory.iter()).flat_map(|memory| {
            [
                memory.vocabulary / 1e3,
                memory.per_schema.p50,
                memory.per_schema.max,
            ]
        });
        let figures = [engine.preparation / 1e3]
            .into_iter()
            .chain(memory)
            .map(figure);
        print_row(
            engine.name.label(),
            [engine.passed.to_string()].into_iter().chain(figures),
        );
    }
}

pub fn print_cases(names: &[Name], rows: &[Row]) {
    let mean = |steps: &[f64]| steps.iter().sum::<f64>() / steps.len() as f64;
    for row in rows {
        println!("\n{}", row.workload.case.full_name());
        print_row(
            "microseconds",
            ["first mask", "first use", "warm", "in all"],
        );
        for (name, timings) in names.iter().zip(&row.timings) {
            let Some(timings) = timings else {
                print_row(name.label(), ["fails"]);
                continue;
            };
            let total = timings.first_mask + timings.first_use.iter().sum::<f64>();
            let figures = [
                timings.first_mask,
                mean(&timings.first_use),
                mean(&timings.warm),
                total,
            ];
            print_row(name.label(), figures.map(figure));
        }
    }
}

fn statistics(summary: Summary) -> [f64; 5] {
    [
        summary.mean,
        summary.p50,
        summary.p99,
        summary.p999,
        summary.max,
    ]
}

pub fn print_heads<'a>(title: &str, heads: impl IntoIterator<Item = &'a str>) {
    println!();
    print_row(title, heads);
}

pub fn print_row(name: &str, cells: impl IntoIterator<Item = impl AsRef<str>>) {
    print!("{name:<22}");
    cells
        .into_iter()
        .for_each(|cell| print!(" {:>10}", cell.as_ref()));
    println!();
}
