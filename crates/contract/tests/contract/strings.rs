//! `x-trim` and `x-verbatim`.

use maskwright_contract::{Context, Contract, Stage, ValidationResult, to_line};
use serde_json::json;

use crate::{check, create_context, create_contract, get_stage, list_errors};

#[test]
fn trim_applies_wherever_its_subschema_does() {
    let short = json!({"type": "string", "minLength": 1, "maxLength": 2, "x-trim": true});
    let schemas = [
        short.clone(),
        json!({"$ref": "#/$defs/short", "$defs": {"short": short}}),
        json!({"anyOf": [{"type": "null"}, short]}),
        json!({"oneOf": [short, {"type": "integer"}]}),
        json!({"allOf": [{"x-trim": true}, {"minLength": 1, "maxLength": 2}]}),
        json!({"x-trim": true, "anyOf": [{"type": "string", "minLength": 1, "maxLength": 2}, {"type": "null"}]}),
        json!({"if": {"type": "string"}, "then": short}),
    ];
    for schema in schemas {
        let contract = create_contract(&schema);
        assert_eq!(
            check(&contract, json!("\u{3000}杭州 \n")).value,
            Some(json!("杭州")),
            "{schema}"
        );
        for bad in ["", "  ", " abc "] {
            assert_eq!(
                get_stage(&contract, json!(bad)),
                Stage::Business,
                "{schema} {bad:?}"
            );
        }
    }
}

#[test]
fn trim_does_not_change_other_strings() {
    let tagged =
        |tag, trim| json!({"properties": {"tag": {"const": tag}, "text": {"x-trim": trim}}});
    let union =
        create_contract(json!({"items": {"oneOf": [tagged("a", true), tagged("b", false)]}}));
    let value = check(
        &union,
        json!([{"tag": "a", "text": " x ", "more": " y "}, {"tag": "b", "text": " x "}]),
    )
    .value;
    assert_eq!(
        value,
        Some(json!([{"tag": "a", "text": "x", "more": " y "}, {"tag": "b", "text": " x "}]))
    );
    assert_eq!(
        get_stage(&create_contract(json!({"minLength": 1})), json!("")),
        Stage::Schema
    );
}

#[test]
fn the_trimmed_value_meets_the_whole_schema() {
    let date = create_contract(json!({"format": "date", "x-trim": true}));
    assert_eq!(get_stage(&date, json!(" 2026-10-03 ")), Stage::Accepted);
    assert_eq!(
        list_errors(&date, json!(" soon ")),
        [": must be a real date, as YYYY-MM-DD, once trimmed"]
    );
    let unique = create_contract(json!({"items": {"x-trim": true}, "uniqueItems": true}));
    assert_eq!(get_stage(&unique, json!(["a", "a "])), Stage::Schema);
    let patterns =
        create_contract(json!({"x-trim": true, "oneOf": [{"pattern": "^a"}, {"pattern": "^b"}]}));
    assert_eq!(get_stage(&patterns, json!(" b")), Stage::Accepted);
    assert_eq!(get_stage(&patterns, json!(" c")), Stage::Business);
}

#[test]
fn a_schema_error_comes_before_a_business_error() {
    let both = create_contract(
        json!({"properties": {"a": {"minLength": 1, "x-trim": true}}, "required": ["b"]}),
    );
    assert_eq!(list_errors(&both, json!({"a": " "})), ["/b: is required"]);
}

fn check_with_text(contract: &Contract, completion: impl ToString, text: &str) -> ValidationResult {
    contract.check(
        completion.to_string(),
        Context {
            text: Some(text),
            ..create_context()
        },
    )
}

#[test]
fn spans_count_characters() {
    let cities = create_contract(json!({"items": {"x-verbatim": true, "x-trim": true}}));
    assert!(cities.needs_text());
    let result = check_with_text(
        &cities,
        json!(["Köln", " 上海", true]),
        "🌧 明天上海 or Köln?",
    );
    assert_eq!(
        to_line(&result),
        r#"{"stage": "accepted", "value": ["Köln", "上海", true], "spans": {"/0": [10, 14], "/1": [4, 6]}}"#
    );
}

#[test]
fn a_span_prefers_an_occurrence_that_splits_no_word() {
    let verbatim = create_contract(json!({"x-verbatim": true}));
    for (string, text, expected_start) in [
        ("Rome", "Romeo asks whether it will rain in Rome.", 35),
        ("Rome", "Rome, Romeo and Rome", 0),
        ("Rome", "Romeo likes Rome's food", 12),
        ("Rome", "Romeo想去Rome旅行", 7),
        ("ork", "York ork", 5),
        ("Рим", "Римма едет в Рим", 13),
        ("Jose", "Jose\u{301} and Jose", 10),
        ("5", "15 or 5.50 or 1,5 or 5.", 21),
        ("1 1", "11 1 1", 3),
        ("上海", "去上海市或上海", 1),
        // Without a whole word, the start or the end of one is the best there is.
        ("Rome", "xRomeo or Romeo", 10),
        ("ome", "Romeo, Romeo", 1),
        ("", "Rome", 0),
    ] {
        let range = expected_start..expected_start + string.chars().count();
        let result = check_with_text(&verbatim, json!(string), text);
        assert_eq!(result.spans[0].range, range, "{string:?} in {text:?}");
    }
}

#[test]
fn a_verbatim_value_cannot_be_invented() {
    let city = create_contract(
        json!({"anyOf": [{"type": "string", "x-verbatim": true}, {"const": "unknown"}]}),
    );
    assert_eq!(
        check_with_text(&city, json!("paris"), "in Paris").stage,
        Stage::Business
    );
    assert_eq!(get_stage(&city, json!("Paris")), Stage::Business);
    let other_branch = check_with_text(&city, json!("unknown"), "in Paris");
    assert!(other_branch.is_accepted() && other_branch.spans.is_empty());
    let keys = create_contract(json!({"propertyNames": {"x-verbatim": true}}));
    assert!(check_with_text(&keys, json!({"Paris": 1}), "in Paris").is_accepted());
    assert_eq!(
        check_with_text(&keys, json!({"Rome": 1}), "in Paris").stage,
        Stage::Business
    );
}
