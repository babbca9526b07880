//! Samples and misspelt keywords are rejected, and other unknown keywords stay legal.

use maskwright_contract::{Check, check_authoring, lint, parse};
use serde_json::{Value, json};

use crate::{get_grammars_directory, load_schema};

/// The refusal's message. `lint` must report the same fault as `check`.
#[track_caller]
fn get_rejection(source: &Value, check: Check) -> String {
    let schema = load_schema(source);
    let error = check_authoring(&schema).expect_err(&source.to_string());
    let findings = lint(&schema, &[]);
    assert!(
        (findings.iter()).any(|it| it.check == check && it.pointer == error.pointer),
        "{source}: {findings:?}"
    );
    error.message
}

#[test]
fn a_near_miss_is_rejected_with_its_keyword() {
    for (source, keyword) in [
        (json!({"maximun": 100}), "maximum"),
        (
            json!({"properties": {"a": {"type": "string", "max_length": 3}}}),
            "maxLength",
        ),
        (json!({"type": "string", "max": 3}), "maxLength"),
        (json!({"type": ["integer", "null"], "min": 3}), "minimum"),
        (json!({"type": "number", "inclusiveMaximum": 3}), "maximum"),
        (
            json!({"type": "array", "item": {"type": "string"}}),
            "items",
        ),
        (
            json!({"type": "object", "additonalProperties": false}),
            "additionalProperties",
        ),
        (json!({"items": {"ref": "#"}}), "$ref"),
        (json!({"Type": "string"}), "type"),
        (json!({"anyof": [{"type": "string"}]}), "anyOf"),
        (json!({"requierd": ["a"]}), "required"),
        (json!({"type": "string", "regex": "^a"}), "pattern"),
        (json!({"type": "string", "verbatim": true}), "x-verbatim"),
        (json!({"x-rule": [{"rule": "a > 1"}]}), "x-rules"),
        (
            json!({"type": "string", "decription": "A name"}),
            "description",
        ),
    ] {
        let message = get_rejection(&source, Check::MisspeltKeyword);
        assert!(message.contains(&format!("write {keyword:?}")), "{message}");
    }
}

#[test]
fn a_sample_is_rejected_with_the_intended_schema() {
    let object = |properties: Value| {
        let required = Vec::from_iter(properties.as_object().unwrap().keys());
        json!({"type": "object", "properties": properties, "required": required})
    };
    let string = json!({"type": "string"});
    for (source, properties) in [
        (json!({"name": "string"}), json!({"name": string})),
        (
            json!({"name": "Ann", "age": 34, "is_member": true}),
            json!({"name": string, "age": {"type": "number"}, "is_member": {"type": "boolean"}}),
        ),
        (
            json!({"title": "string", "description": "str"}),
            json!({"title": string, "description": string}),
        ),
        (
            json!({"type": "string", "count": "int", "due": "date"}),
            json!({"type": string, "count": {"type": "integer"}, "due": {"type": "string", "format": "date"}}),
        ),
        (
            json!({"tags": ["string"], "address": {"city": "string"}}),
            json!({"tags": {"type": "array", "items": string}, "address": object(json!({"city": string}))}),
        ),
        (
            json!({"type": "object", "city": {"type": "string", "maxLength": 9}}),
            json!({"city": {"type": "string", "maxLength": 9}}),
        ),
        (
            json!({"properties": {"address": {"city": "string"}}}),
            json!({"city": string}),
        ),
    ] {
        let message = get_rejection(&source, Check::SampleAsSchema);
        let intended = parse(message.split_once("; write ").unwrap().1).unwrap();
        assert_eq!(intended, object(properties));
        assert_eq!(check_authoring(&load_schema(intended)), Ok(()));
    }
}

#[test]
fn a_schema_in_an_envelope_is_rejected_with_its_key() {
    for key in ["schema", "parameters"] {
        let source = json!({"name": "person", key: {"type": "object", "properties": {"a": {}}}});
        let message = get_rejection(&source, Check::SampleAsSchema);
        assert!(
            message.contains(&format!("pass only the value of {key:?}")),
            "{message}"
        );
    }
}

#[test]
fn other_unknown_keywords_stay_legal() {
    for source in [
        json!({}),
        json!(true),
        json!({"description": "Any value"}),
        json!({"x-order": 1}),
        json!({"type": "string", "widget": "email", "_format": "date", "//pattern": "^a"}),
        json!({"type": "string", "readonly": true, "example": "a", "x-example": "a"}),
        json!({"type": "string", "unique": true, "note": "b", "cost": 3, "x-nullable": true}),
        json!({"type": "object", "multiple": false, "@type": "string", "x-minimum": 1}),
        json!({"type": "object", "required": ["a"], "requires": ["b"], "when": {}}),
        json!({"type": "integer", "_maximun": 100}),
        json!({"type": "string", "uiPattern": "flag"}),
        json!({"items": {"links": [{"targetSchema": {"type": "string"}}]}}),
        json!({"properties": {"maximun": {"javaType": "Long"}, "b": {"extends": "b.json#/b"}}}),
        json!({"properties": {"any": {"xml": {"name": "number"}}}, "type": "object"}),
        json!({"externalDocs": {"url": "a"}, "nullable": true, "example": {"a": "string"}}),
        json!({"type": "object", "discriminator": {"propertyName": "type"}}),
        json!({"const": {"name": "string"}, "default": {"maximun": 1}}),
    ] {
        assert_eq!(check_authoring(&load_schema(&source)), Ok(()), "{source}");
    }
    for entry in std::fs::read_dir(get_grammars_directory()).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "json") {
            let source = std::fs::read_to_string(&path).unwrap();
            assert_eq!(check_authoring(&load_schema(source)), Ok(()), "{path:?}");
        }
    }
}
