//! The schema stage: dialects, references, and what its errors say.

use std::sync::Arc;

use maskwright_contract::{Contract, Stage};
use maskwright_schema::{Config, Draft, Schema};
use serde_json::{Value, json};

use crate::{create_contract, get_stage, list_errors, load_grammar, try_create_contract};

#[track_caller]
fn assert_accepts_and_rejects(schema: Value, valid: Value, invalid: Value) {
    let contract = create_contract(&schema);
    assert_eq!(
        get_stage(&contract, &valid),
        Stage::Accepted,
        "{schema} {valid}"
    );
    assert_eq!(
        get_stage(&contract, &invalid),
        Stage::Schema,
        "{schema} {invalid}"
    );
}

#[test]
fn nullable_and_older_spellings() {
    assert_accepts_and_rejects(
        json!({"type": "string", "nullable": true}),
        json!(null),
        json!(1),
    );
    assert_accepts_and_rejects(
        json!({"enum": ["a"], "nullable": true}),
        json!(null),
        json!("b"),
    );
    assert_accepts_and_rejects(
        json!({"items": [{"type": "string"}], "additionalItems": false}),
        json!(["a"]),
        json!(["a", 1]),
    );
    assert_accepts_and_rejects(
        json!({"minimum": 1, "exclusiveMinimum": true}),
        json!(2),
        json!(1),
    );
    let both = json!({"dependencies": {"a": ["b"]}, "dependentRequired": {"a": ["c"]}});
    assert_accepts_and_rejects(
        both.clone(),
        json!({"a": 1, "b": 1, "c": 1}),
        json!({"a": 1, "b": 1}),
    );
    assert_accepts_and_rejects(both, json!({}), json!({"a": 1, "c": 1}));
    assert_accepts_and_rejects(
        json!({"$schema": Draft::Draft4.uri(), "type": "integer"}),
        json!(1),
        json!(1.0),
    );
}

#[test]
fn known_formats_are_asserted_in_every_draft() {
    for draft in Draft::ALL {
        let with = |format| json!({"$schema": draft.uri(), "format": format});
        assert_accepts_and_rejects(
            with("uuid"),
            json!("0c9f1a52-7d1e-4b6a-9a43-5f2f3a9d8e10"),
            json!("0c9f"),
        );
        assert_accepts_and_rejects(with("date"), json!("2028-02-29"), json!("2026-02-29"));
        assert_accepts_and_rejects(with("duration"), json!("P1D"), json!("1 day"));
        assert_eq!(
            get_stage(&create_contract(with("phone")), json!("anything")),
            Stage::Accepted
        );
    }
}

#[test]
fn patterns_mean_what_ecma_262_says() {
    let cases = [
        (r"^\d+$", "42", "４２"),
        (r"^\w+$", "a_1", "城"),
        (r"^\D$", "４", "4"),
        (r"^\s$", "\u{feff}", "\u{85}"),
        ("b", "abc", "ac"),
        ("^a$", "a", "a\n"),
        ("^.$", "😀", "\r"),
        ("^.$", "城", "\u{2028}"),
        (r"\bcat\b", "猫cat猫", "cats"),
        (r"\Bat", "cat", "猫at"),
        (r"^\<a\>$", "<a>", "a"),
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^[^]a[]?$", "\na", "\naa"),
        (r"^a{,2}b{2}$", "a{,2}bb", "abb"),
        (r"^\ud83d\ude00[^\ud800-\udfff]$", "😀😀", "😀"),
        (r"^[\b\0-\7\x41-\u{43}]+\Z", "\u{8}\u{3}B", "b"),
        (r"^(?=.*\d)\w+$", "a1", "aa"),
        (r"^(a|b)\1$", "aa", "ab"),
        (r"^\p{Script=Han}+$", "成都", "Chengdu"),
    ];
    for (pattern, valid, invalid) in cases {
        assert_accepts_and_rejects(json!({"pattern": pattern}), json!(valid), json!(invalid));
    }
    let error = try_create_contract(json!({"properties": {"a": {"pattern": "("}}}))
        .err()
        .unwrap();
    assert_eq!(error.pointer, "/properties/a/pattern");
}

#[test]
fn a_referenced_document_keeps_its_keywords() {
    let name = json!({"type": "string", "minLength": 1, "x-trim": true}).to_string();
    let config = Config {
        documents: vec![("https://example.com/name.json".into(), name)],
        ..Config::default()
    };
    let schema = Schema::parse(
        r#"{"items": {"$ref": "https://example.com/name.json"}}"#,
        &config,
    )
    .unwrap();
    let contract = Contract::new(Arc::new(schema)).unwrap();
    assert_eq!(list_errors(&contract, "[1]"), ["/0: must be a string"]);
    assert_eq!(get_stage(&contract, r#"[" "]"#), Stage::Business);
    assert_eq!(get_stage(&contract, r#"["a"]"#), Stage::Accepted);
}

#[test]
fn errors_give_the_path_and_the_rule() {
    let ticket = load_grammar("support-ticket.json");
    let expected = [
        r#"/team: must be one of "billing", "technical", "account", "shipping", "other""#,
        "/missing_information/1: must be a string",
        "/reason: is required",
        r#": must have no keys other than "team", "reason", "missing_information""#,
    ];
    assert_eq!(
        list_errors(
            &ticket,
            json!({"team": "x", "missing_information": ["a", 2], "role": 1})
        ),
        expected
    );
}

#[test]
fn a_union_reports_the_errors_of_its_closest_branch() {
    let union = load_grammar("city-or-clarification.json");
    assert_eq!(
        list_errors(&union, json!({"status": "ok"})),
        ["/city: is required"]
    );
    assert_eq!(list_errors(&union, json!([])), [": must be an object"]);
    assert_eq!(
        list_errors(&union, json!({"status": "x"})),
        [
            r#": must be one of {"status": "ok", "city": …}, {"status": "needs_clarification", "reason": …}"#
        ]
    );
    let optional =
        create_contract(json!({"anyOf": [{"type": "integer", "maximum": 5}, {"type": "null"}]}));
    assert_eq!(list_errors(&optional, 6), [": must be at most 5"]);
    assert_eq!(
        list_errors(&optional, true),
        [": must be an integer or null"]
    );
    let overlapping = create_contract(json!({"oneOf": [{"minimum": 0}, {"maximum": 9}]}));
    assert_eq!(
        list_errors(&overlapping, 5),
        [": must match only one of the alternatives"]
    );
}
