//! Each finding, on a schema that earns it and on one that does not.

use maskwright_contract::{Check, lint};
use maskwright_schema::Draft;
use serde_json::{Value, json};

use crate::load_schema;

fn list_pointers(check: Check, source: &Value) -> Vec<String> {
    let findings = lint(&load_schema(source), &[])
        .into_iter()
        .filter(|finding| finding.check == check);
    findings
        .inspect(|finding| assert!(!finding.fix.is_empty()))
        .map(|finding| finding.pointer)
        .collect()
}

#[track_caller]
fn assert_finding(check: Check, pointer: &str, bad: Value, good: Value) {
    assert_eq!(list_pointers(check, &bad), [pointer], "{bad}");
    assert_eq!(list_pointers(check, &good), [""; 0], "{good}");
}

fn field(name: &str, schema: Value) -> Value {
    json!({"type": "object", "properties": {name: schema}, "required": [name]})
}

#[test]
fn verbatim_applies_to_numbers_but_not_to_booleans() {
    let create_schema = |name: &str| json!({"type": name, "x-verbatim": true});
    assert_finding(
        Check::MisplacedKeyword,
        "/x-verbatim",
        create_schema("boolean"),
        create_schema("integer"),
    );
}

#[test]
fn findings_about_one_field() {
    let string = || json!({"type": "string"});
    let cases = [
        (
            Check::StatusWithoutEnum,
            "orderStatus",
            string(),
            json!({"type": "string", "enum": ["open"]}),
        ),
        (
            Check::StatusWithoutEnum,
            "订单状态",
            string(),
            json!({"type": "integer"}),
        ),
        (
            Check::BlankString,
            "name",
            json!({"type": "string", "minLength": 1}),
            json!({"type": "string", "minLength": 1, "x-trim": true}),
        ),
        (
            Check::BlankString,
            "name",
            string(),
            json!({"type": "string", "format": "email"}),
        ),
        (
            Check::SkippableField,
            "age",
            json!({"anyOf": [{"type": "integer"}, {"type": "null"}]}),
            json!({"type": "integer"}),
        ),
        (
            Check::MoneyAsFloat,
            "unit_price",
            json!({"type": "number"}),
            json!({"type": "number", "multipleOf": 0.01}),
        ),
        (
            Check::MoneyAsFloat,
            "金额",
            json!({"type": "number"}),
            json!({"type": "integer"}),
        ),
        (
            Check::DateWithoutFormat,
            "due_date",
            string(),
            json!({"type": "string", "format": "date"}),
        ),
        (
            Check::DateWithoutFormat,
            "shipped_at",
            string(),
            json!({"type": "string", "pattern": "^\\d{8}$"}),
        ),
        (
            Check::NoDescription,
            "name",
            string(),
            json!({"type": "string", "description": "Full name"}),
        ),
        (
            Check::InventedValue,
            "ticketID",
            string(),
            json!({"type": "string", "x-verbatim": true}),
        ),
        (
            Check::InventedValue,
            "order_id",
            json!({"type": "integer"}),
            json!({"type": "integer", "x-verbatim": true}),
        ),
        (
            Check::InventedValue,
            "order_id",
            string(),
            json!({"type": "string", "x-verbatim": false}),
        ),
        (
            Check::InventedValue,
            "created_at",
            string(),
            json!({"const": 0}),
        ),
        (
            Check::InventedValue,
            "sha256",
            string(),
            json!({"enum": ["a"]}),
        ),
        (
            Check::UncappedList,
            "tags",
            json!({"type": "array"}),
            json!({"type": "array", "maxItems": 5}),
        ),
        (
            Check::UntypedList,
            "tags",
            json!({"type": "array", "items": {}}),
            json!({"type": "array", "items": string()}),
        ),
    ];
    for (check, name, bad, good) in cases {
        assert_finding(
            check,
            &format!("/properties/{name}"),
            field(name, bad),
            field(name, good),
        );
    }
}

#[test]
fn names_match_by_whole_words() {
    let named = |name| field(name, json!({"type": ["string", "number"]}));
    assert_finding(
        Check::SelfReportedConfidence,
        "/properties/confidence",
        named("confidence"),
        named("confidence_interval"),
    );
    assert_finding(
        Check::InventedValue,
        "/properties/id",
        named("id"),
        named("paid"),
    );
    assert_finding(
        Check::DateWithoutFormat,
        "/properties/date",
        named("date"),
        named("candidate"),
    );
    assert_finding(
        Check::MoneyAsFloat,
        "/properties/tax",
        named("tax"),
        named("tax_rate"),
    );
}

#[test]
fn findings_about_the_whole_schema() {
    let nested =
        |levels| (0..levels).fold(json!({"type": "integer"}), |inner, _| field("a", inner));
    assert_finding(
        Check::DeepNesting,
        &"/properties/a".repeat(3),
        nested(6),
        nested(3),
    );
    assert_finding(
        Check::SkippableField,
        "/properties/a",
        json!({"properties": {"a": {}}}),
        nested(1),
    );
    assert_finding(
        Check::NoVersion,
        "",
        field("version", json!({"type": "integer"})),
        field("schema_version", json!({"const": 1})),
    );
    let closed = json!({"type": "object", "additionalProperties": false});
    assert_finding(Check::OpenObject, "", nested(1), closed.clone());
    assert_finding(
        Check::OpenObject,
        "/anyOf/1",
        json!({"anyOf": [closed, nested(1)]}),
        json!({"anyOf": [closed, {"type": "null"}]}),
    );
}

#[test]
fn misspelt_keywords() {
    let cases = [
        (
            "/maxlength",
            json!({"maxlength": 1}),
            json!({"maxLength": 1}),
        ),
        (
            "/requierd",
            json!({"requierd": ["a"]}),
            json!({"vendorNote": 1}),
        ),
        ("/x-trimm", json!({"x-trimm": true}), json!({"x-order": 1})),
        (
            "/format",
            json!({"format": "datetime"}),
            json!({"format": "int64"}),
        ),
        (
            "/required",
            json!({"properties": {"city": {}}, "required": ["citty"]}),
            json!({"properties": {"city": {}}, "required": ["city"]}),
        ),
    ];
    for (pointer, bad, good) in cases {
        assert_finding(Check::MisspeltKeyword, pointer, bad, good);
    }
}

#[test]
fn misplaced_keywords() {
    let beside_ref =
        |draft: Draft| json!({"$schema": draft.uri(), "items": {"$ref": "#", "minItems": 1}});
    let constant = |draft: Draft| json!({"$schema": draft.uri(), "const": 1});
    let cases = [
        (
            "/maxLength",
            json!({"type": "array", "maxLength": 1}),
            json!({"type": "string", "enum": ["a"], "nullable": true, "maxLength": 1}),
        ),
        (
            "/items/x-max-bytes",
            json!({"items": {"x-max-bytes": 9}}),
            json!({"x-max-bytes": 9}),
        ),
        ("/then", json!({"then": {}}), json!({"if": {}, "then": {}})),
        (
            "/city",
            json!({"type": "object", "city": {"type": "string"}}),
            field("city", json!({"type": "string"})),
        ),
        (
            "/properties",
            json!({"properties": {"additionalProperties": false}}),
            json!({"properties": {}, "additionalProperties": false}),
        ),
        (
            "/items/minItems",
            beside_ref(Draft::Draft7),
            beside_ref(Draft::Draft2020),
        ),
        ("/const", constant(Draft::Draft4), constant(Draft::Draft6)),
    ];
    for (pointer, bad, good) in cases {
        assert_finding(Check::MisplacedKeyword, pointer, bad, good);
    }
}

#[test]
fn an_unsatisfiable_branch_is_reported_where_it_starts() {
    let branch = field("a", json!({"type": "integer", "minimum": 2, "maximum": 1}));
    let schema =
        load_schema(json!({"anyOf": [branch, {"type": "null"}], "additionalProperties": false}));
    let found = |dead: &[&str]| {
        let dead: Vec<_> = schema
            .nodes()
            .filter(|&node| dead.contains(&schema.pointer(node).as_str()))
            .collect();
        let findings = lint(&schema, &dead)
            .into_iter()
            .filter(|finding| finding.check == Check::Unsatisfiable);
        findings.map(|finding| finding.pointer).collect::<Vec<_>>()
    };
    assert_eq!(
        found(&["/anyOf/0", "/anyOf/0/properties/a", "/additionalProperties"]),
        ["/anyOf/0/properties/a"]
    );
    assert_eq!(found(&["/additionalProperties"]), [""; 0]);
}

#[test]
fn many_or_long_names_are_not_all_compared_with_each_other() {
    let long = |last| format!("{}{last}", "n".repeat(200_000));
    let mut names: Vec<String> = (0..20_000).map(|index| format!("field{index}")).collect();
    let mut properties: serde_json::Map<_, _> = names
        .iter()
        .map(|name| (name.clone(), json!(true)))
        .collect();
    properties.extend([(long('a'), json!(true)), ("city".to_owned(), json!(true))]);
    names.extend((0..50).map(|index| format!("undeclared{index}")));
    names.extend([long('b'), "ctiy".to_owned()]);
    // Under `not`, only the keywords are linted.
    let schema = crate::load_schema(json!({"not": {"properties": properties, "required": names}}));
    assert_eq!(lint(&schema, &[])[0].fix, r#"write "city""#);
}
