//! Schemas from field lists and from examples.

use maskwright_schema::{infer_schema, parse_field_list};
use serde_json::{Value, json};

use crate::load;

#[test]
fn each_type_of_a_field_list_has_its_schema() {
    let schema = parse_field_list(
        r#"guest, order id:int, price:number? (in euros (gross), if any), is_paid:bool
           check_in:date?, at:time, sent:datetime, tags:[str], status:paid|not paid?,
           stars:1|2|3, zip:"01"|"a, b", lines:[{name, count?:int}]"#,
    )
    .unwrap();
    let expected = json!({
        "guest": {"type": "string"},
        "order id": {"type": "integer"},
        "price": {"type": ["number", "null"], "description": "in euros (gross), if any"},
        "is_paid": {"type": "boolean"},
        "check_in": {"type": ["string", "null"], "format": "date"},
        "at": {"type": "string", "format": "time"},
        "sent": {"type": "string", "format": "date-time"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "status": {"type": ["string", "null"], "enum": ["paid", "not paid", null]},
        "stars": {"type": "integer", "enum": [1, 2, 3]},
        "zip": {"type": "string", "enum": ["01", "a, b"]},
        "lines": {"type": "array", "items": {
            "type": "object",
            "properties": {"name": {"type": "string"}, "count": {"type": ["integer", "null"]}},
            "required": ["name", "count"],
            "additionalProperties": false,
        }},
    });
    assert_eq!(schema["properties"].to_string(), expected.to_string());
    assert_eq!(
        json!(load(&schema.to_string()).field_names()),
        schema["required"]
    );
}

#[test]
fn full_width_punctuation_is_ascii_punctuation() {
    assert_eq!(
        parse_field_list("城市？（目的地），天数：int，情绪：生气｜平静"),
        parse_field_list("城市?(目的地), 天数:int, 情绪:生气|平静")
    );
}

#[test]
fn an_error_in_a_field_list_has_its_position() {
    for (fields, expected) in [
        ("", "character 1: expected a field's name, found the end"),
        (
            "城市, b:nubmer",
            r#"character 7: "nubmer" is not a type; did you mean "number"?"#,
        ),
        ("a, a", r#"character 4: the field "a" is listed twice"#),
        ("a:", r#"character 3: expected the type of "a""#),
        ("a:x|", r#"character 5: expected a choice of "a""#),
        ("a:int|null", "write ? to allow null"),
        ("a:[str", r#"character 7: expected "]""#),
        ("a:{b", r#"character 5: expected "," or "}""#),
        ("a; b", r#"character 2: expected ",""#),
        ("a (b", "character 3: the description has no closing"),
        (&format!("a:{}", "[".repeat(99)), "over the limit of 32"),
    ] {
        let error = parse_field_list(fields).unwrap_err().to_string();
        assert!(error.contains(expected), "{fields}: {error}");
    }
}

#[test]
fn a_repeated_string_is_a_choice_unless_the_texts_contain_it() {
    let values = [
        json!({"city": "Oslo", "mood": "calm", "total": 1, "note": null, "tags": []}),
        json!({"city": "Oslo", "mood": "angry", "total": 2.5, "note": "x", "tags": [1]}),
        json!({"city": "Nice", "mood": "calm", "total": 3, "note": null}),
        json!({"city": "Nice", "mood": "calm", "total": 4, "note": 5}),
    ];
    let examples = Vec::from_iter(values.iter().map(|it: &Value| ("From Oslo to Nice", it)));
    let schema = infer_schema(&examples, |_| None);
    let expected = json!({
        "city": {"type": "string"},
        "mood": {"type": "string", "enum": ["angry", "calm"]},
        "total": {"type": "number"},
        "note": {"anyOf": [{"type": "integer"}, {"type": "string"}, {"type": "null"}]},
        "tags": {"type": "array", "items": {"type": "integer"}},
    });
    assert_eq!(schema["properties"], expected);
    assert_eq!(schema["required"], json!(["city", "mood", "total", "note"]));
}
