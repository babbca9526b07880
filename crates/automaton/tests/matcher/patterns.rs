//! Patterns, against an independent ECMA-262 engine, and with formats and lengths.

use fastrand::Rng;
use maskwright_core::{CompileError, Options};
use serde_json::json;

use crate::support::{BYTE_LEVEL, accepts, compile, constraint, is_live, validator, walk};

fn generate_pattern(random: &mut Rng, depth: u32) -> String {
    let part = |random: &mut Rng| match random.u8(..if depth == 0 { 9 } else { 14 }) {
        0..6 => {
            random
                .choice(["a", "b", " ", ".", "[ab]", "[^a]", r"\w", "é"])
                .unwrap()
                .to_owned()
                + random.choice(["", "", "", "*", "+", "?", "{2}"]).unwrap()
        }
        6..9 => random
            .choice(["^", "$", r"\b", r"\B", "(?<=a)", "(?<!b|^ )"])
            .unwrap()
            .to_owned(),
        9 | 10 => format!(
            "(?{}{})",
            random.choice(["=", "!"]).unwrap(),
            generate_pattern(random, depth - 1)
        ),
        _ => {
            let counts = ["", "?", "*", "+", "{2,3}"];
            // regress runs out of memory on some loops whose iterations can be empty.
            let cases = [(); 2].map(|()| match random.bool() {
                true => generate_pattern(random, depth - 1) + ".",
                false => ".".to_owned() + &generate_pattern(random, depth - 1),
            });
            format!(
                "(?:{}){}",
                cases[..random.usize(1..=2)].join("|"),
                random.choice(counts).unwrap()
            )
        }
    };
    (0..random.usize(1..=3)).map(|_| part(random)).collect()
}

#[test]
fn random_patterns_match_what_regress_matches() {
    let mut random = Rng::with_seed(3);
    for _ in 0..1500 {
        let pattern = generate_pattern(&mut random, 2);
        let reference = regress::Regex::with_flags(&pattern, "u").unwrap();
        let constraint = compile(
            &json!({"type": "string", "pattern": pattern}).to_string(),
            &BYTE_LEVEL,
            Options::default(),
        );
        assert!(
            matches!(constraint, Ok(_) | Err(CompileError::Unsatisfiable { .. })),
            "{pattern}"
        );
        for _ in 0..30 {
            let text: String = (0..random.usize(..6))
                .map(|_| random.choice(['a', 'a', 'b', ' ', 'é']).unwrap())
                .collect();
            let found = constraint
                .as_ref()
                .is_ok_and(|constraint| is_live(constraint, &json!(text).to_string()));
            assert_eq!(
                found,
                reference.find(&text).is_some(),
                "{pattern} on {text:?}"
            );
        }
    }
}

#[test]
fn walks_through_patterns_formats_and_lengths_match_the_oracle() {
    let patterns = [
        r"^[a-z]+(-[a-z]+)*$",
        r"^[A-Z][a-z ]{3,40}$",
        r"^\S+( \S+)*$",
        r"^[\u4e00-\u9fff]+$",
        r"^(?=.*\d)(?=.*a).{6,}$",
        r"\bdog\b|a",
        r"^(?:ab|c{3})+$",
    ];
    let formats = [
        "date-time",
        "email",
        "uri",
        "uuid",
        "ipv6",
        "hostname",
        "duration",
        "json-pointer",
    ];
    let strings = patterns
        .map(|pattern| ("pattern", pattern))
        .into_iter()
        .chain(formats.map(|format| ("format", format)));
    let mut random = Rng::with_seed(5);
    for (keyword, value) in strings {
        for (min, max) in [(0, 300), (5, 36), (36, 36), (0, 9)] {
            let schema =
                json!({"type": "string", keyword: value, "minLength": min, "maxLength": max});
            let Ok(constraint) = compile(&schema.to_string(), &BYTE_LEVEL, Options::default())
            else {
                assert!(
                    ["date-time", "uuid"].contains(&value) && max == 9,
                    "{schema}"
                );
                continue;
            };
            let text = walk(&mut constraint.matcher().unwrap(), &mut random, 30, &schema);
            assert!(
                validator(&schema).is_valid(&serde_json::from_str(&text).unwrap()),
                "{schema}: {text}"
            );
        }
    }
}

#[test]
fn an_unreachable_length_is_rejected_immediately() {
    let pairs = constraint(
        r#"{"pattern": "^(?:x|(?:ab)+)$", "minLength": 3, "maxLength": 5}"#,
        Options::default(),
    );
    assert!(
        accepts(&pairs, r#""abab""#) && !is_live(&pairs, r#""x"#) && !is_live(&pairs, r#""ababa"#)
    );
}

#[test]
fn an_empty_iteration_counts_towards_the_minimum() {
    let rounds = constraint(r#"{"pattern": "^(?:a|(?=b)){3}b$"}"#, Options::default());
    assert!(
        accepts(&rounds, r#""b""#) && accepts(&rounds, r#""ab""#) && !is_live(&rounds, r#""aaaa"#)
    );
}

#[test]
fn a_count_after_an_unanchored_look_around_has_bounded_cost() {
    let late = constraint(
        r#"{"type": "string", "pattern": "(?=.*b)(?!c)\\b(a|字){40}"}"#,
        Options::default(),
    );
    assert!(accepts(&late, &format!("\"x {}b\"", "a".repeat(40))));
}

#[test]
fn date_formats_accept_only_valid_dates() {
    let date = constraint(r#"{"format": "date"}"#, Options::default());
    assert!(
        accepts(&date, r#""2024-02-29""#)
            && !is_live(&date, r#""2100-02-29"#)
            && !is_live(&date, r#""2024-02-3"#)
    );
}

#[test]
fn a_negated_format_excludes_its_superset() {
    let other = constraint(
        r#"{"type": "string", "not": {"format": "hostname"}}"#,
        Options::default(),
    );
    assert!(accepts(&other, r#""no host""#) && !accepts(&other, r#""xn--nxasmq6b.example""#));
}

#[test]
fn a_trimmed_string_has_no_outer_space() {
    let city = constraint(
        r#"{"type": "string", "x-trim": true, "minLength": 1, "maxLength": 4}"#,
        Options::default(),
    );
    assert!(accepts(&city, r#""a  b""#));
    for prefix in [
        r#"" "#,
        "\"\u{3000}",
        r#""a ""#,
        r#""abc "#,
        r#""a\n""#,
        r#""""#,
    ] {
        assert!(!is_live(&city, prefix), "{prefix}");
    }
}
