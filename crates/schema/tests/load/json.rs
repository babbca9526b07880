use maskwright_schema::limits::{MAX_BYTES, MAX_NESTING};
use maskwright_schema::{Config, Schema};

use crate::{get_load_error, load};

#[test]
fn values_keep_every_digit_and_character() {
    let schema = load(
        "\u{feff}{\r\n\"const\": [1.10, -0, 123456789012345678901234567890e-2, \"\\u4e0a海\\ud83d\\udc32\\n\", {}]}",
    );
    let written = r#"{"const":[1.10,-0,123456789012345678901234567890e-2,"上海🐲\n",{}]}"#;
    assert_eq!(schema.to_json(schema.source(schema.root())), written);
}

#[test]
fn syntax_errors_name_the_line_and_the_column() {
    for (text, message) in [
        (
            "",
            "line 1, column 1: not valid JSON: expected a JSON value, found an empty text",
        ),
        (
            "{\n\"城\": 1,}",
            "line 2, column 8: not valid JSON: expected a key in double quotes, found `}`; remove the comma before it",
        ),
        (
            "{“a”: 1}",
            "line 1, column 2: not valid JSON: expected a key in double quotes, found `“`",
        ),
        (
            r#"{"pattern": "\d"}"#,
            r"line 1, column 15: not a JSON escape; write a backslash as `\\`",
        ),
        (
            r#"{"a": 1, "a": 2}"#,
            r#"line 1, column 10: the key "a" appears twice in one object"#,
        ),
        (
            r#"{"a": "\ud800"}"#,
            r"line 1, column 14: \ud800 is half of a surrogate pair",
        ),
    ] {
        assert_eq!(get_load_error(text), message);
    }
}

#[test]
fn wide_objects_find_their_keys_and_their_duplicates() {
    let members: String = (0..500)
        .map(|index| format!(r#""k{index}": {index}, "#))
        .collect();
    let schema = load(&format!(r#"{{{members}"last": {{{members}"k": 0}}}}"#));
    let root = schema.source(schema.root());
    assert_eq!(
        schema.pointer_of(schema.get(root, "k321").unwrap()),
        "/k321"
    );
    assert_eq!(schema.get(root, "k"), None);
    assert!(
        get_load_error(&format!(r#"{{{members}"\u006b7": 0}}"#)).contains(r#""k7" appears twice"#)
    );
}

#[test]
fn exceeded_limits_are_named_in_the_error() {
    let nested = |depth| r#"{"items":"#.repeat(depth) + "true" + &"}".repeat(depth);
    assert_eq!(load(&nested(MAX_NESTING)).node_count(), MAX_NESTING + 1);
    assert!(get_load_error(&nested(100_000)).ends_with("nested deeper than the limit of 1000"));
    assert!(get_load_error(&" ".repeat(MAX_BYTES + 1)).ends_with("limit of 64 MiB"));
    assert!(get_load_error(r#"{"maximum": 1e999999999}"#).ends_with("limit of 4096 digits"));
}

#[test]
fn the_parser_agrees_with_serde_json() {
    let pieces = r#"{ } [ ] [ ] , , : "a": "b": " \ \" \u00e9 \ud83d \udc32 "字字字abcdefgh" 0 1 - . e true null"#;
    let pieces: Vec<_> = pieces.split(' ').chain([" ", "\n", "\0"]).collect();
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..50_000 {
        let value: String = (0..rng.usize(1..8))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        let quote = if rng.bool() { "\"" } else { "" };
        let text = format!(r#"{{"x": {quote}{value}{quote}}}"#);
        let read = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        match Schema::parse(&text, &Config::default()) {
            Ok(schema) => assert_eq!(
                read(&schema.to_json(schema.source(schema.root()))),
                Some(read(&text).expect(&text))
            ),
            Err(error) => assert!(
                read(&text).is_none() || error.message.contains("twice"),
                "{text}: {error}"
            ),
        }
    }
}
