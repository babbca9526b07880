//! The three options.

use maskwright_core::{ExtraKeys, KeyOrder, MAX_GAP, Options, Whitespace};

use crate::support::{accepts, constraint, is_live};

const ORDERED: &str = r#"{"type": "object", "properties": {"a": {}, "b": {}, "c": {}, "d": {}}, "required": ["c", "a"]}"#;

/// An object with these one-letter keys, in this order.
fn object(keys: &str) -> String {
    format!(
        "{{{}}}",
        keys.chars()
            .map(|key| format!("\"{key}\": 1"))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn assert_keys(schema: &str, options: Options, allowed: &[&str], refused: &[&str]) {
    let constraint = constraint(schema, options);
    allowed.iter().for_each(|keys| {
        assert!(
            accepts(&constraint, &object(keys)),
            "{keys} under {options:?}"
        )
    });
    refused.iter().for_each(|keys| {
        assert!(
            !accepts(&constraint, &object(keys)),
            "{keys} under {options:?}"
        )
    });
}

fn ordered(key_order: KeyOrder) -> Options {
    Options {
        key_order,
        ..Options::default()
    }
}

const FORBID: Options = Options {
    key_order: KeyOrder::Any,
    extra_keys: ExtraKeys::Forbid,
    whitespace: Whitespace::Flexible,
    unenforceable: maskwright_core::Unenforceable::Refuse,
};

#[test]
fn any_order_rejects_only_duplicate_keys() {
    assert_keys(
        ORDERED,
        Options::default(),
        &["ac", "xdcba"],
        &["aca", "axcx", "a"],
    );
}

#[test]
fn guided_order_keeps_a_skipped_key_available() {
    assert_keys(
        ORDERED,
        ordered(KeyOrder::Guided),
        &["abcd", "acdb", "acxb"],
        &["ca", "bac", "axc"],
    );
}

#[test]
fn declared_order_is_strict() {
    assert_keys(
        ORDERED,
        ordered(KeyOrder::Declared),
        &["abcd", "ac", "acdx"],
        &["ca", "acb", "acxd"],
    );
}

#[test]
fn declared_order_does_not_skip_a_key_that_a_later_one_needs() {
    let schema = r#"{"properties": {"a": {}, "b": {}}, "not": {"required": ["b"], "maxProperties": 1}, "additionalProperties": false}"#;
    let constraint = constraint(schema, ordered(KeyOrder::Declared));
    assert!(accepts(&constraint, &object("ab")));
    assert!(!is_live(&constraint, r#"{"b"#));
}

#[test]
fn each_branch_keeps_its_own_order() {
    let schema = r#"{"anyOf": [{"properties": {"a": {}, "b": {}}, "required": ["a", "b"]},
                               {"properties": {"c": {}, "a": {}}, "required": ["a", "c"]}]}"#;
    assert_keys(schema, Options::extraction(), &["ab", "ca"], &["ba", "abx"]);
}

#[test]
fn extra_keys_are_forbidden_only_if_unspecified() {
    assert_keys(ORDERED, FORBID, &["dcba"], &["acx"]);
    assert_keys(
        r#"{"properties": {"a": {}}, "additionalProperties": true}"#,
        FORBID,
        &["ax"],
        &[],
    );
    assert_keys(
        r#"{"type": "object", "required": ["a"]}"#,
        FORBID,
        &["ax"],
        &[],
    );
    assert_keys(
        r#"{"properties": {"a": {}}, "patternProperties": {"^x": {}}}"#,
        FORBID,
        &["ax"],
        &["ay"],
    );
    assert_keys(
        r#"{"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}], "required": ["c"]}"#,
        FORBID,
        &["abc"],
        &["cx"],
    );
}

#[test]
fn forbidding_extra_keys_preserves_branches_and_conditions() {
    assert_keys(
        r#"{"anyOf": [{"properties": {"a": {}}, "required": ["a"]}, {"required": ["b"]}]}"#,
        FORBID,
        &["bx"],
        &[],
    );
    assert_keys(
        r#"{"type": "object", "properties": {"a": {}}, "minProperties": 2}"#,
        FORBID,
        &["ax"],
        &[],
    );
    let conditional = r#"{"properties": {"a": {}, "b": {}}, "if": {"properties": {"a": {"const": 1}}}, "then": {"required": ["c"]}}"#;
    assert_keys(conditional, FORBID, &["abc"], &["ab", "abcx"]);
}

#[test]
fn each_layout_accepts_only_its_whitespace() {
    let texts = [
        r#"{"a":[1,2]}"#,
        r#"{"a": [1, 2]}"#,
        " {\n\t\"a\" : [ 1,2 ]\r\n} ",
    ];
    for (whitespace, expected) in [
        (Whitespace::Flexible, [true, true, true]),
        (Whitespace::SingleLine, [false, true, false]),
        (Whitespace::Compact, [true, false, false]),
    ] {
        let constraint = constraint(
            "{}",
            Options {
                whitespace,
                ..Options::default()
            },
        );
        assert_eq!(
            texts.map(|text| accepts(&constraint, text)),
            expected,
            "{whitespace}"
        );
    }
}

#[test]
fn consecutive_whitespace_is_limited() {
    let any = constraint("{}", Options::default());
    assert!(accepts(&any, &format!("[{}1]", " ".repeat(MAX_GAP))));
    assert!(!is_live(&any, &format!("[{}", " ".repeat(MAX_GAP + 1))));
}

#[test]
fn strict_layouts_require_canonical_names_and_integers() {
    let schema = r#"{"enum": ["a\n", 1]}"#;
    let [flexible, strict] =
        [Options::default(), Options::extraction()].map(|options| constraint(schema, options));
    for text in [r#""\u0061\n""#, r#""a\u000A""#, "1.0", "1e0"] {
        assert!(
            accepts(&flexible, text) && !accepts(&strict, text),
            "{text}"
        );
    }
    assert!(accepts(&strict, r#""a\n""#) && accepts(&strict, "1"));
}

#[test]
fn an_unknown_option_value_lists_the_known_ones() {
    let error = "pretty".parse::<Whitespace>().unwrap_err().to_string();
    assert_eq!(
        error,
        r#""pretty" is not a value of whitespace; use flexible, single-line, compact"#
    );
}
