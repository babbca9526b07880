//! The mask overhead per token, and that it does not grow with the output.
//!
//! A step fills a caller's whole bitmask and advances by one token.

use anyhow::Result;
use clap::Parser;
use maskwright_core::schema::Config;
use maskwright_core::{Constraint, Options, Schema, TokenId};
use maskwright_corpus::timing::{Clock, Distribution, figure};
use maskwright_corpus::{Tokens, VocabularyChoice, builtin};

/// Items, keys or words in each long output.
const LONG_OUTPUT: usize = 20_000;

/// The parts that a long output's steps are split into.
const PARTS: usize = 5;

#[derive(Parser)]
#[command(ignore_errors = true)]
struct Arguments {
    #[command(flatten)]
    vocabulary: VocabularyChoice,
}

fn main() -> Result<()> {
    let choice = Arguments::parse().vocabulary;
    let tokens = choice.open()?;
    let clock = Clock::calibrate();
    println!(
        "{}, {} tokens. Microseconds, less {} for the clock.",
        choice.name(),
        tokens.vocabulary.size(),
        figure(clock.cost)
    );
    overhead(&tokens, clock)?;
    growth(&tokens, clock)
}

fn overhead(tokens: &Tokens, clock: Clock) -> Result<()> {
    let heads = ["first mask", "first use", "warm", "warm p99"];
    println!();
    print_row("mask overhead per token", heads.map(String::from));
    for case in builtin::cases() {
        let texts = case.valid_texts().map(|text| tokens.split(text));
        let outputs = texts.collect::<Result<Vec<_>>>()?;
        let (constraint, first_mask) = clock.time(|| {
            let constraint = case.compile(&tokens.vocabulary, Options::extraction())?;
            constraint.matcher()?.mask()?;
            anyhow::Ok(constraint)
        });
        let constraint = constraint?;
        let first_use = Distribution::from_iter(steps(&constraint, &outputs[..1], clock)?);
        steps(&constraint, &outputs, clock)?;
        let warm = Distribution::from_iter(steps(&constraint, &outputs, clock)?).summary();
        let figures = [first_mask, first_use.summary().mean, warm.mean, warm.p99];
        print_row(&case.full_name(), figures.map(figure));
    }
    Ok(())
}

fn growth(tokens: &Tokens, clock: Clock) -> Result<()> {
    let list = |item: fn(usize) -> String| Vec::from_iter((0..LONG_OUTPUT).map(item)).join(", ");
    let outputs = [
        (
            "one string",
            r#"{"type": "string", "maxLength": 1000000}"#,
            format!("\"{}\"", list(|_| "rain 下雨".into())),
        ),
        (
            "rows",
            r#"{"items": {"properties": {"id": {"type": "integer"}}, "required": ["id"]}}"#,
            format!("[{}]", list(|i| format!(r#"{{"id": {}}}"#, i % 1000))),
        ),
        (
            "free keys",
            r#"{"additionalProperties": {"type": "boolean"}}"#,
            format!("{{{}}}", list(|i| format!(r#""key{i}": true"#))),
        ),
        (
            "unique items",
            r#"{"items": {"type": "integer"}, "uniqueItems": true}"#,
            format!("[{}]", list(|i| (100_000 + 7 * i).to_string())),
        ),
    ];

    let parts = (1..=PARTS).map(|part| format!("part {part}"));
    let heads = ["tokens".into()].into_iter().chain(parts);
    println!();
    print_row("mean step along an output", heads);
    for (name, schema, text) in outputs {
        let schema = Schema::parse(schema, &Config::default())?;
        let constraint = Constraint::new(schema.into(), &tokens.vocabulary, Options::default())?;
        let steps = steps(&constraint, &[tokens.split(&text)?], clock)?;
        let parts = steps.chunks(steps.len().div_ceil(PARTS));
        let means = parts.map(|part| figure(part.iter().sum::<f64>() / part.len() as f64));
        print_row(name, [steps.len().to_string()].into_iter().chain(means));
    }
    Ok(())
}

fn steps(constraint: &Constraint, outputs: &[Vec<TokenId>], clock: Clock) -> Result<Vec<f64>> {
    let mut bits = vec![0; constraint.vocabulary().mask_words()];
    let mut timings = Vec::new();
    for output in outputs {
        let mut matcher = constraint.matcher()?;
        for &token in output {
            let (result, timing) = clock.time(|| {
                matcher.fill_mask(&mut bits)?;
                matcher.advance(token)
            });
            result?;
            timings.push(timing);
        }
    }
    Ok(timings)
}

fn print_row(name: &str, cells: impl IntoIterator<Item = String>) {
    let cells: String = cells
        .into_iter()
        .map(|cell| format!("{cell:>12}"))
        .collect();
    println!("{name:<26}{cells}");
}
