//! Size, strict parse and result lines.

use maskwright_contract::{Date, Stage, parse, to_line};
use serde_json::{Value, json};

use crate::{check, create_context, create_contract, get_stage, list_errors, load_grammar};

#[test]
fn each_city_completion_stops_at_its_stage() {
    let city = load_grammar("city.json");
    let mut counts = std::collections::BTreeMap::new();
    for line in include_str!("city-completions.jsonl").lines() {
        let case = parse(line).unwrap();
        let stage = get_stage(&city, case["raw"].as_str().unwrap()).name();
        assert_eq!(stage, case["stage"], "{}", case["name"]);
        *counts.entry(stage).or_insert(0) += 1;
    }
    assert_eq!(
        Vec::from_iter(counts),
        [
            ("accepted", 2),
            ("business", 3),
            ("parse", 4),
            ("schema", 5)
        ]
    );
}

#[test]
fn size_counts_bytes_before_trimming() {
    let city = load_grammar("city.json");
    let padded = |spaces: usize| format!(r#"{{"city":"成都{}"}}"#, " ".repeat(spaces));
    assert_eq!(
        check(&city, padded(81)).value,
        Some(json!({"city": "成都"}))
    );
    let remaining_bytes = 8192 - padded(0).len();
    assert_eq!(get_stage(&city, padded(remaining_bytes)), Stage::Accepted);
    assert_eq!(get_stage(&city, padded(remaining_bytes + 1)), Stage::Size);
    assert_eq!(
        get_stage(&create_contract(true), format!("1{}", " ".repeat(1 << 20))),
        Stage::Size
    );
}

#[test]
fn parse_is_strict() {
    let any = create_contract(true);
    let completions = [
        "",
        " ",
        "1 2",
        "{} x",
        "[1,]",
        "{\"a\":1,}",
        "{'a':1}",
        "{a:1}",
        "[01]",
        "1.",
        "+1",
        ".5",
        "-",
        "1e",
        "NaN",
        "-Infinity",
        "nul",
        "True",
        "\"\\x\"",
        "\"a\nb\"",
        "\"\\ud800\"",
        "\"open",
        "[",
        "{\"a\"",
        "{\"a\":",
        "[1}",
        "// c\n1",
        "{“a”：1}",
        "\u{feff}1",
        r#"{"a":1,"\u0061":2}"#,
    ];
    for completion in completions {
        assert_eq!(get_stage(&any, completion), Stage::Parse, "{completion}");
    }
    assert_eq!(any.check(b"\"\xff\"", create_context()).stage, Stage::Parse);
    assert_eq!(
        list_errors(&any, r#"{"a/b": [0, {"k": 1, "k": 2}]}"#),
        ["/a~1b/1: must not have the same key twice"]
    );
    assert_eq!(
        list_errors(&any, "{\n\"城\": x}"),
        [": must be exactly one JSON value: expected a value, at line 2, column 6"]
    );
}

#[test]
fn parse_agrees_with_serde_json_on_damaged_documents() {
    let document = r#"{"a": [1, -2.50e+3, true, null, {}], "城\n": "\ud83d\ude00 \"q\" \\", "c": [[], {"d": false}]}"#;
    let alphabet: Vec<char> = "{}[]\",:\\ 0-+.eEu\n\t“，".chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut text: Vec<char> = document.chars().collect();
        for _ in 0..random.usize(0..3) {
            let (at, new) = (
                random.usize(..text.len()),
                random.choice(&alphabet).copied(),
            );
            text.splice(at..at + random.usize(0..2), new.filter(|_| random.bool()));
        }
        let text = String::from_iter(text);
        assert_eq!(
            parse(&text).ok(),
            serde_json::from_str::<Value>(&text).ok(),
            "{text}"
        );
    }
}

#[test]
fn numbers_keep_every_digit() {
    let completion = r#"[1.10, 123456789012345678901234567890, 0.1000000000000000000001, -0.0, {"$serde_json::private::Number": "1"}]"#;
    assert_eq!(
        to_line(&check(&create_contract(true), completion).value),
        completion
    );
    let bounded = create_contract(r#"{"maximum": 9007199254740992, "multipleOf": 0.01}"#);
    assert_eq!(get_stage(&bounded, "9007199254740992"), Stage::Accepted);
    assert_eq!(get_stage(&bounded, "9007199254740993"), Stage::Schema);
    assert_eq!(get_stage(&bounded, "19.99"), Stage::Accepted);
    assert_eq!(get_stage(&bounded, "19.990000000000000001"), Stage::Schema);
    assert_eq!(
        get_stage(
            &create_contract(r#"{"maximum": 1}"#),
            "1.00000000000000000001"
        ),
        Stage::Schema
    );
    assert_eq!(
        get_stage(&create_contract(r#"{"exclusiveMinimum": 0}"#), "1e-400"),
        Stage::Accepted
    );
    assert_eq!(
        get_stage(
            &create_contract(r#"{"const": 0.1}"#),
            "0.10000000000000000001"
        ),
        Stage::Schema
    );
    assert_eq!(
        get_stage(
            &create_contract(r#"{"type": "integer"}"#),
            "1.00000000000000000001"
        ),
        Stage::Schema
    );
}

#[test]
fn only_an_accepted_line_has_a_value() {
    let invoice = load_grammar("invoice.json");
    let line = |total| {
        to_line(&check(
            &invoice,
            format!(r#"{{"items":[{{"name":"tea","price":2.50}}],"total":{total}}}"#),
        ))
    };
    assert_eq!(
        line("2.5"),
        r#"{"stage": "accepted", "value": {"items": [{"name": "tea", "price": 2.50}], "total": 2.5}}"#
    );
    assert_eq!(
        line("3"),
        r#"{"stage": "business", "errors": [{"path": "/total", "message": "must equal the sum of the items"}]}"#
    );
}

#[test]
fn messages_quote_nothing_from_the_completion() {
    let strict = create_contract(json!({
        "properties": {
            "a": {"enum": ["x"], "pattern": "^x", "format": "date", "maxLength": 1},
            "b": {"type": "number"},
            "c": {"propertyNames": {"maxLength": 1}, "unevaluatedProperties": false},
            "d": {"maximum": 1}
        },
        "additionalProperties": false,
        "x-rules": [{"rule": "number(b) > d(a).year()"}]
    }));
    let completions = [
        r#"{"a": "SECRET", "b": "SECRET", "c": {"SECRET": 1}, "d": 4711, "SECRET": 1}"#,
        r#"{"SECRET": 1, "SECRET": 2}"#,
        r#"{"b": 4711}"#,
        "SECRET",
    ];
    for completion in completions {
        let line = to_line(&check(&strict, completion));
        assert!(
            line.contains("errors") && !line.contains("SECRET") && !line.contains("4711"),
            "{line}"
        );
    }
}

#[test]
fn a_date_is_real_and_written_in_full() {
    assert_eq!("2026-10-03".parse::<Date>().unwrap().weekday(), "Saturday");
    for text in ["2026-02-30", "26-10-03", "2026-1-3", "03/10/2026", ""] {
        assert!(text.parse::<Date>().is_err(), "{text}");
    }
}
