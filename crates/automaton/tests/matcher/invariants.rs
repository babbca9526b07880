//! The invariants, on generated schemas: masks equal the oracle, no walk reaches a dead end, every
//! complete output is valid, and every valid value is allowed.
//!
//! `MASKWRIGHT_SEEDS=1000..50000` runs other seeds than the few hundred of a usual run.

use fastrand::Rng;
use maskwright_core::{CompileError, ExtraKeys, KeyOrder, Options, Vocabulary, Whitespace};
use serde_json::Value;

use crate::generate;
use crate::support::{BYTE_LEVEL, SENTENCE_PIECE, accepts, compile, try_random_walk, validator};

/// The seeds of `MASKWRIGHT_SEEDS`, or else `default`.
pub fn get_seeds(default: std::ops::Range<u64>) -> std::ops::Range<u64> {
    std::env::var("MASKWRIGHT_SEEDS").map_or(default, |given| {
        let (start, end) = given.split_once("..").unwrap();
        start.parse().unwrap()..end.parse().unwrap()
    })
}

fn assert_walks_are_valid(vocabulary: &Vocabulary, salt: u64) {
    let (mut ended, mut lost) = (0, 0);
    for seed in get_seeds(0..400) {
        let mut random = Rng::with_seed(seed ^ salt);
        let schema = generate::schema(&mut random);
        let options = Options {
            key_order: [KeyOrder::Any, KeyOrder::Guided, KeyOrder::Declared][random.usize(..3)],
            extra_keys: [ExtraKeys::Allow, ExtraKeys::Forbid][random.usize(..2)],
            whitespace: [
                Whitespace::Flexible,
                Whitespace::SingleLine,
                Whitespace::Compact,
            ][random.usize(..3)],
            ..Options::default()
        };
        let context = format!("seed {seed}, {options:?}, {schema}");
        let constraint = match compile(&schema.to_string(), vocabulary, options) {
            Err(CompileError::Unsatisfiable { .. }) => continue,
            other => other.unwrap_or_else(|error| panic!("{context}: {error}")),
        };
        let validator = validator(&schema);
        for random_step_count in [3, 12, 25] {
            let Some(text) = try_random_walk(
                &mut constraint.matcher().unwrap(),
                &mut random,
                random_step_count,
                &context,
            ) else {
                lost += 1;
                continue;
            };
            ended += 1;
            let value: Value = serde_json::from_str(&text)
                .unwrap_or_else(|error| panic!("{context}: {text}: {error}"));
            assert!(validator.is_valid(&value), "{context}: {text}");
            let mut wide = constraint.without_limits().unwrap().matcher().unwrap();
            let (start, rest) = text
                .as_bytes()
                .split_at(wide.allowed_prefix(text.as_bytes()));
            wide.advance_bytes(start).unwrap();
            wide.drop_options().unwrap();
            assert_eq!(wide.advance_bytes(rest), Ok(()), "{context}: {text}");
            assert!(wide.is_complete(), "{context}: {text}");
        }
    }
    assert!(
        ended > 200 * lost,
        "{lost} walks did not end, and {ended} did"
    );
}

#[test]
fn walks_on_a_byte_level_vocabulary_match_the_oracle_and_end_valid() {
    assert_walks_are_valid(&BYTE_LEVEL, 0);
}

#[test]
fn walks_on_a_sentence_piece_vocabulary_match_the_oracle_and_end_valid() {
    assert_walks_are_valid(&SENTENCE_PIECE, 1 << 32);
}

#[test]
fn the_matcher_and_the_validator_agree_on_random_values() {
    let (mut valid, mut invalid) = (0, 0);
    for seed in get_seeds(0..400) {
        let mut random = Rng::with_seed(seed ^ 1 << 33);
        let schema = generate::schema(&mut random);
        let constraint = compile(&schema.to_string(), &BYTE_LEVEL, Options::default());
        assert!(
            matches!(constraint, Ok(_) | Err(CompileError::Unsatisfiable { .. })),
            "{schema}"
        );
        let wider = constraint
            .as_ref()
            .ok()
            .map(|constraint| constraint.without_limits().unwrap());
        let validator = validator(&schema);
        for _ in 0..150 {
            let value = generate::value(&mut random, 2);
            let (expected, text) = (validator.is_valid(&value), value.to_string());
            let found = constraint
                .as_ref()
                .is_ok_and(|constraint| accepts(constraint, &text));
            assert_eq!(found, expected, "seed {seed}, {schema}: {text}");
            assert!(
                !expected || accepts(wider.as_ref().unwrap(), &text),
                "seed {seed}, without limits, {schema}: {text}"
            );
            *if expected { &mut valid } else { &mut invalid } += 1;
        }
    }
    assert!(
        valid * 20 > invalid && invalid * 20 > valid,
        "{valid} valid and {invalid} invalid values"
    );
}
