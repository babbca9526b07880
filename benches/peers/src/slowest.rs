//! Shows where the first engine spends its time.

use std::collections::BTreeMap;

use maskwright_corpus::cursor::{Cursor, LexicalState};
use maskwright_corpus::timing::figure;
use maskwright_corpus::{Case, Tokens, context};

use crate::engine::Name;
use crate::measure::Timings;
use crate::report::Row;
use crate::table::{print_heads, print_row};

struct Step<'a> {
    row: &'a Row<'a>,
    /// Into the row's timings.
    index: usize,
    text: &'a [u8],
    offset: usize,
    length: usize,
    state: LexicalState,
}

type TimingSelector = fn(&Timings) -> &[f64];

const TIMING_SELECTORS: [(&str, TimingSelector); 2] = [
    ("first use", |timings| &timings.first_use),
    ("warm", |timings| &timings.warm),
];

impl Step<'_> {
    fn time(&self, engine: usize, select_timings: TimingSelector) -> f64 {
        self.row.timings[engine]
            .as_ref()
            .map_or(0.0, |timings| select_timings(timings)[self.index])
    }
}

pub fn print(names: &[Name], rows: &[&Row], tokens: &Tokens, count: usize) {
    let by_case = |time: fn(&Timings) -> f64| {
        let times = rows
            .iter()
            .filter_map(|row| Some((time(row.timings[0].as_ref()?), &row.workload.case)));
        times.collect::<Vec<_>>()
    };
    let size = |case: &Case| format!("{} ({} bytes)", case.full_name(), case.schema.len());
    print_highest(
        "first masks",
        by_case(|timings| timings.first_mask),
        count,
        size,
    );
    print_highest(
        "cases, all steps of first use",
        by_case(|timings| timings.first_use.iter().sum()),
        count,
        size,
    );

    let steps: Vec<Step> = rows.iter().flat_map(|row| steps_of(row, tokens)).collect();
    for (title, select_timings) in TIMING_SELECTORS {
        let times = steps
            .iter()
            .map(|step| (step.time(0, select_timings), step));
        print_highest(&format!("steps, {title}"), times.collect(), count, |step| {
            let excerpt = context(step.text, step.offset, step.length);
            format!("{}: {excerpt}", step.row.workload.case.full_name())
        });
        print_states(title, select_timings, names, &steps);
    }
}

fn steps_of<'a>(row: &'a Row, tokens: &Tokens) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for (text, split) in row.workload.case.valid_texts().zip(&row.workload.valid) {
        let (text, mut offset, mut cursor) = (text.as_bytes(), 0, Cursor::default());
        for &token in split {
            cursor.advance_to(&text[..offset]);
            let length = tokens.vocabulary.token_bytes(token).len();
            steps.push(Step {
                row,
                index: steps.len(),
                text,
                offset,
                length,
                state: cursor.state,
            });
            offset += length;
        }
    }
    steps
}

fn print_highest<T>(
    title: &str,
    mut times: Vec<(f64, T)>,
    count: usize,
    describe: impl Fn(T) -> String,
) {
    let total: f64 = times.iter().map(|(time, _)| time).sum();
    times.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("\nSlowest {title}, in microseconds and as a fraction of all");
    for (time, item) in times.into_iter().take(count) {
        println!(
            "{:>10} {:>5.1}%  {}",
            figure(time),
            100.0 * time / total,
            describe(item)
        );
    }
}

fn print_states(title: &str, select_timings: TimingSelector, names: &[Name], steps: &[Step]) {
    let mut by_state = BTreeMap::<LexicalState, Vec<&Step>>::new();
    for step in steps {
        by_state.entry(step.state).or_default().push(step);
    }
    print_heads(
        &format!("mean step, {title}"),
        by_state.keys().map(|state| state.name()),
    );
    let fractions = by_state
        .values()
        .map(|some| format!("{:.1}%", 100.0 * some.len() as f64 / steps.len() as f64));
    print_row("fraction of steps", fractions);
    for (engine, name) in names.iter().enumerate() {
        let mean = |steps: &Vec<&Step>| {
            steps
                .iter()
                .map(|step| step.time(engine, select_timings))
                .sum::<f64>()
                / steps.len() as f64
        };
        print_row(name.label(), by_state.values().map(mean).map(figure));
    }
}
