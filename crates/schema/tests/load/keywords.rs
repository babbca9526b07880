use maskwright_schema::{Keyword, Types};

use crate::{get_load_error, list_keyword_names, load};

#[test]
fn malformed_keywords_report_the_location_and_a_fix() {
    for (text, message) in [
        (
            r#"{"properties": {"city": {"type": "str"}}}"#,
            r#"/properties/city/type: "str" is not a type; did you mean "string"?"#,
        ),
        (
            r#"{"type": ["string", null]}"#,
            r#"/type/1: null is not a type; did you mean "null"?"#,
        ),
        (
            r#"{"properties": {"a/b": "string"}}"#,
            r#"/properties/a~1b: expected a schema (an object, true or false), found "string"; did you mean {"type": "string"}?"#,
        ),
        (
            r#"{"required": true}"#,
            "/required: expected an array of names; list a required property in its object's `required`",
        ),
        (
            r#"{"minLength": -1}"#,
            "/minLength: expected a whole number, 0 or more, found -1",
        ),
        (
            r#"{"maxItems": 1.5}"#,
            "/maxItems: expected a whole number, 0 or more, found 1.5",
        ),
        (
            r#"{"minimum": "1"}"#,
            r#"/minimum: expected a number, found "1""#,
        ),
        (
            r#"{"multipleOf": 0.0}"#,
            "/multipleOf: expected a number above zero, found 0.0",
        ),
        (
            r#"{"anyOf": []}"#,
            "/anyOf: expected at least one schema, found an empty array",
        ),
        (
            r#"{"x-trim": "yes"}"#,
            r#"/x-trim: expected true or false, found "yes""#,
        ),
        (
            r#"{"x-rules": ["a > b"]}"#,
            r#"/x-rules/0: expected {"rule": "...", "message": "..."}"#,
        ),
        (
            r#"{"x-max-bytes": 0}"#,
            "/x-max-bytes: expected a number of bytes, 1 or more, found 0",
        ),
        (
            "[]",
            "expected a schema (an object, true or false), found an array",
        ),
    ] {
        assert_eq!(get_load_error(text), message);
    }
}

#[test]
fn counts_take_any_spelling_and_saturate() {
    for (written, count) in [
        ("2.0", 2),
        ("1.5e3", 1500),
        ("100e-2", 1),
        ("-0", 0),
        ("1e30", u64::MAX),
    ] {
        let schema = load(&format!(r#"{{"maxLength": {written}}}"#));
        assert!(
            matches!(schema.keywords(schema.root()), [Keyword::MaxLength(read)] if *read == count),
            "{written}"
        );
    }
}

#[test]
fn nullable_admits_null() {
    let schema = load(r#"{"type": "string", "nullable": true}"#);
    assert!(
        matches!(schema.keywords(schema.root()), [Keyword::Type(types)] if types.0 == Types::STRING.0 | Types::NULL.0)
    );

    let schema = load(r#"{"type": "string", "enum": ["a"], "nullable": true}"#);
    let [Keyword::AnyOf(parts)] = schema.keywords(schema.root()) else {
        panic!()
    };
    assert_eq!(list_keyword_names(&schema, parts[0]), ["type", "enum"]);
    assert!(matches!(
        schema.keywords(parts[1]),
        [Keyword::Type(Types::NULL)]
    ));
}

#[test]
fn extensions_are_read() {
    let schema = load(
        r#"{"x-trim": true, "x-verbatim": false, "x-rules": [{"rule": "true"}], "format": "int64", "x-max-bytes": 8192, "x-examples": [{"text": "上海", "expected": 1}]}"#,
    );
    assert_eq!(
        list_keyword_names(&schema, schema.root()),
        ["x-trim", "x-rules"]
    );
    assert_eq!(schema.max_bytes(), Some(8192));
    let [(text, expected)] = schema.examples().unwrap()[..] else {
        panic!()
    };
    assert_eq!((text, schema.text(expected)), ("上海", "1"));
    assert_eq!(
        load(r#"{"x-examples": [{"text": "a"}]}"#)
            .examples()
            .unwrap_err()
            .pointer,
        "/x-examples/0"
    );
}
