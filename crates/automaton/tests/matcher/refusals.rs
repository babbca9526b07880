//! Rejected schemas and prefixes, and their diagnostics.

use std::sync::Arc;

use maskwright_core::{
    CompileError, MatchError, Options, Schema, Unenforceable, Vocabulary, VocabularyError,
    unsatisfiable,
};
use serde_json::json;

use crate::support::{BYTE_LEVEL, accepts, compile, constraint, is_live};

fn create_lenient_options() -> Options {
    Options {
        unenforceable: Unenforceable::Leave,
        ..Options::default()
    }
}

fn get_compile_error(schema: &str) -> String {
    compile(schema, &BYTE_LEVEL, Options::default())
        .unwrap_err()
        .to_string()
}

#[test]
fn an_unsatisfiable_schema_points_at_a_keyword_in_the_conflict() {
    let schema = r#"{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "minimum": 1.2, "maximum": 1.8}}}"#;
    assert_eq!(
        get_compile_error(schema),
        "the schema is unsatisfiable: no JSON value can meet it; see /properties/n/minimum"
    );
    for schema in [
        "false",
        r##"{"type": "object", "required": ["next"], "properties": {"next": {"$ref": "#"}}}"##,
        r#"{"type": "array", "items": {"type": "boolean"}, "uniqueItems": true, "minItems": 3}"#,
    ] {
        assert!(
            get_compile_error(schema).contains("unsatisfiable"),
            "{schema}"
        );
    }
}

#[test]
fn a_key_with_conflicting_subschemas_is_masked() {
    let schema = r#"{"allOf": [{"properties": {"a": {"type": "string"}, "b": {}}, "additionalProperties": false}, {"properties": {"a": {"type": "integer"}}}]}"#;
    assert!(!is_live(&constraint(schema, Options::default()), r#"{"a"#));
}

#[test]
fn unsatisfiable_branches_are_listed() {
    let schema = Arc::new(
        Schema::parse(
            r#"{"anyOf": [{}, false, {"type": "string", "enum": [1]}]}"#,
            &Default::default(),
        )
        .unwrap(),
    );
    assert_eq!(
        unsatisfiable(&schema)
            .into_iter()
            .map(|node| schema.pointer(node))
            .collect::<Vec<_>>(),
        ["/anyOf/2"]
    );
}

#[test]
fn a_back_reference_is_a_compile_error_or_unenforced() {
    let schema = r#"{"properties": {"a": {"pattern": "(a)\\1", "maxLength": 2}}}"#;
    assert!(
        get_compile_error(schema)
            .starts_with("/properties/a/pattern: the mask cannot enforce pattern: ")
    );
    let left = constraint(schema, create_lenient_options());
    assert_eq!(left.unenforced()[0].pointer, "/properties/a/pattern");
    assert!(accepts(&left, r#"{"a": "xy"}"#) && !accepts(&left, r#"{"a": "aaa"}"#));
    assert!(get_compile_error(r#"{"pattern": "(a"}"#).starts_with("/pattern: not a valid pattern"));
}

#[test]
fn ignoring_a_keyword_only_widens_the_mask() {
    let twice = json!({"pattern": r"^(.)\1$"});
    for (schema, valid) in [
        (json!({"not": twice}), r#""ab""#),
        (json!({"oneOf": [twice, {"type": "string"}]}), r#""ab""#),
        (json!({"if": twice, "then": false}), r#""ab""#),
        (
            json!({"contains": twice, "maxContains": 1}),
            r#"["aa", "ab"]"#,
        ),
        (
            json!({"patternProperties": {r"^(.)\1$": {}}, "additionalProperties": false}),
            r#"{"aa": 1}"#,
        ),
        (
            json!({"allOf": [{"patternProperties": {r"^(.)\1$": {}}}], "unevaluatedProperties": false}),
            r#"{"aa": 1}"#,
        ),
    ] {
        assert!(
            accepts(
                &constraint(&schema.to_string(), create_lenient_options()),
                valid
            ),
            "{schema}"
        );
    }
}

#[test]
fn validator_only_keywords_are_listed_as_unenforced() {
    let ruled = constraint(
        r#"{"x-max-bytes": 10, "x-rules": [{"rule": "a > 1"}]}"#,
        Options::default(),
    );
    assert_eq!(
        ruled
            .unenforced()
            .iter()
            .map(|left| left.keyword)
            .collect::<Vec<_>>(),
        ["x-rules", "x-max-bytes"]
    );
}

#[test]
fn an_intractable_schema_is_a_compile_error_or_unenforced() {
    // A pigeonhole formula, with 14 pigeons and 13 holes.
    let key = |pigeon, hole| format!("p{pigeon}h{hole}");
    let housed = (0..14).map(|pigeon| json!({"anyOf": (0..13).map(|hole| json!({"required": [key(pigeon, hole)]})).collect::<Vec<_>>()}));
    let pairs = (0..13).flat_map(|hole| {
        (0..14).flat_map(move |a| {
            (0..a).map(move |b| json!({"not": {"required": [key(a, hole), key(b, hole)]}}))
        })
    });
    let schema =
        json!({"type": "object", "allOf": housed.chain(pairs).collect::<Vec<_>>()}).to_string();
    let error = compile(&schema, &BYTE_LEVEL, Options::default()).unwrap_err();
    assert!(
        matches!(&error, CompileError::Unenforceable(left) if left.pointer == "/allOf"),
        "{error}"
    );
    assert!(accepts(
        &constraint(&schema, create_lenient_options()),
        "{}"
    ));
}

#[test]
fn a_rejected_prefix_reports_its_offset_and_keyword() {
    let schema = r#"{"properties": {"a": {"type": "string", "maxLength": 2}}, "required": ["a"], "additionalProperties": false}"#;
    let constraint = constraint(schema, Options::default());
    for (prefix, offset, pointer) in [
        (r#"{"a": "xyz"#, 9, Some("/properties/a/maxLength")),
        (r#"{"a": 1"#, 6, Some("/properties/a/type")),
        (r#"{"b"#, 2, Some("/additionalProperties")),
        ("{}", 1, Some("/required")),
        ("{a", 1, None),
    ] {
        let dead_end = constraint.diagnose(prefix.as_bytes(), None).unwrap();
        assert_eq!(
            (
                dead_end.offset,
                dead_end.keyword.as_ref().map(|keyword| &*keyword.1)
            ),
            (offset, pointer),
            "{prefix}"
        );
    }
    assert_eq!(constraint.diagnose(br#"{"a": "x"#, None), None);
}

#[test]
fn deep_references_and_brackets_overflow_no_stack() {
    let links = (0..20_000).map(|link| (format!("d{link}"), json!({"type": "array", "minItems": 1, "items": {"$ref": format!("#/$defs/d{}", link + 1)}})));
    let definitions: serde_json::Value = links.chain([("d20000".into(), json!({}))]).collect();
    let chain = constraint(
        &json!({"$defs": definitions, "$ref": "#/$defs/d0"}).to_string(),
        Options::default(),
    );
    assert!(accepts(
        &chain,
        &("[".repeat(100_000) + &"]".repeat(100_000))
    ));
}

#[test]
fn an_empty_mask_is_an_error_and_not_an_end_token() {
    let vocabulary = Vocabulary::new(&[None, Some("x")], &[0]).unwrap();
    let mut matcher = compile("{}", &vocabulary, Options::default())
        .unwrap()
        .matcher()
        .unwrap();
    assert_eq!(matcher.mask().unwrap_err(), MatchError::EmptyMask);
    assert_eq!(
        matcher.fill_mask(&mut []),
        Err(MatchError::MaskTooShort {
            needed: 1,
            given: 0
        })
    );
    assert_eq!(
        Vocabulary::new(&[Some("x")], &[1]).unwrap_err(),
        VocabularyError::UnknownEndToken { token: 1, size: 1 }
    );
}
