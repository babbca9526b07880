//! Mechanical repair.

use maskwright_contract::{Contract, RepairKind, Stage, ValidationResult, to_line};
use serde_json::json;

use crate::{create_context, create_contract, get_stage};

fn check_repaired(contract: &Contract, completion: &str, coerce: &[&str]) -> ValidationResult {
    let coerce: Vec<String> = coerce.iter().map(|name| name.to_string()).collect();
    contract.check_repaired(completion, create_context(), &coerce)
}

#[test]
fn each_repair_of_the_text_is_made_and_listed() {
    use RepairKind::{CodeFence, FullWidth, Prose, TrailingComma};
    let cases: [(&str, &str, &[RepairKind]); 11] = [
        ("[]\u{3000}", "[]", &[Prose]),
        (
            r#"{"a": "```x, ]，“y”："}"#,
            r#"{"a": "```x, ]，“y”："}"#,
            &[],
        ),
        ("```json\n{\"a\": 1}\n```", r#"{"a": 1}"#, &[CodeFence]),
        ("```\r\n\"成都\"\r\n```\r\n", r#""成都""#, &[CodeFence]),
        (
            "```json\n{\"a\": \"```\"}\n```",
            r#"{"a": "```"}"#,
            &[CodeFence],
        ),
        (
            "Here is [the answer]: {\"a\": \"}\"}. Anything else?",
            r#"{"a": "}"}"#,
            &[Prose],
        ),
        (
            "答案：\n```json\n[1, 2,]\n```\n以上。",
            "[1, 2]",
            &[CodeFence, Prose, TrailingComma],
        ),
        (
            r#"{"a": [1,], "b": ",]",}"#,
            r#"{"a": [1], "b": ",]"}"#,
            &[TrailingComma],
        ),
        (
            "{“a”：“你好，世界：”，＂b＂：2}",
            r#"{"a": "你好，世界：", "b": 2}"#,
            &[FullWidth],
        ),
        (
            "{\"a\"：\"“x”\"，}",
            r#"{"a": "“x”"}"#,
            &[FullWidth, TrailingComma],
        ),
        (
            "The total is below.\n{\"total\": 1.10}",
            r#"{"total": 1.10}"#,
            &[Prose],
        ),
    ];
    let any = create_contract(true);
    for (completion, value, kinds) in cases {
        let result = check_repaired(&any, completion, &[]);
        assert_eq!(to_line(&result.value), value, "{completion}");
        assert_eq!(
            Vec::from_iter(result.repairs.iter().map(|repair| repair.kind)),
            kinds,
            "{completion}"
        );
        assert_eq!(
            get_stage(&any, completion) == Stage::Parse,
            !kinds.is_empty()
        );
    }
}

#[test]
fn ambiguous_text_is_not_repaired() {
    let completions = [
        r#"{"a": 1} or {"a": 2}"#,
        "```json\n{\"a\": 1}\n```\n```json\n{\"a\": 2}\n```",
        "```json\n1\n```\nor {\"a\": 2}",
        "{\"a\": 1}\nnull",
        "{\"a\": 1} or maybe {\"a\":",
        r#"{"a": {"b": 1}, "c": "#,
        r#"[{"a": 1}, {"a""#,
        "```json\n{\"a\": [1, 2]\n```",
        r#""a": {"b": 1}"#,
        r#"{"a": 1}, "b": 2}"#,
        r#"{"total": 1,234.50}"#,
        "1,234.50",
        "The answer is 42.",
        r#"{"a": 1, "a": 2}"#,
        "[1,,]",
        "[,]",
        "{'a': 1}",
        "{“a”：“他说“好””}",
        "{“a\": \"b”: 1}",
        "{\"a\": \"line\nbreak\"}",
    ];
    let any = create_contract(true);
    for completion in completions {
        assert_eq!(
            check_repaired(&any, completion, &[]).stage,
            Stage::Parse,
            "{completion}"
        );
    }
}

#[test]
fn a_single_value_is_wrapped_where_an_array_is_expected() {
    let tags =
        json!({"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "boolean"}]});
    let rows = json!({"type": "array", "items": {"type": "array"}});
    let lists = create_contract(
        json!({"type": "array", "items": {"properties": {"tags": tags, "rows": rows}}}),
    );
    let line = r#"{"stage": "accepted", "value": [{"tags": ["a, b"]}], "repairs": [{"kind": "wrapped_in_array", "path": ""}, {"kind": "wrapped_in_array", "path": "/0/tags"}]}"#;
    assert_eq!(
        to_line(&check_repaired(&lists, r#"{"tags": "a, b"}"#, &[])),
        line
    );
    assert_eq!(
        check_repaired(&lists, r#"[{"tags": true}]"#, &[]).repairs,
        []
    );
    for completion in [
        r#"[{"tags": null}]"#,
        r#"[{"tags": ""}]"#,
        r#"[{"tags": "[\"a\"]"}]"#,
        r#"[{"rows": [1, 2]}]"#,
    ] {
        let result = check_repaired(&lists, completion, &[]);
        assert_eq!(
            (result.stage, result.repairs),
            (Stage::Schema, vec![]),
            "{completion}"
        );
    }
}

#[test]
fn only_named_fields_are_coerced() {
    let number = json!({"type": "number"});
    let order = create_contract(
        json!({"properties": {"total": number, "zip": {"type": "string"}, "lines": {"items": {"properties": {"price": number}}}}}),
    );
    let completion = r#"{"total": "1.10", "zip": "1", "lines": [{"price": "2"}]}"#;
    for names in [
        &["total", "price", "zip"][..],
        &["/total", "/lines/*/price"],
    ] {
        let result = check_repaired(&order, completion, names);
        assert_eq!(
            to_line(&result.value),
            r#"{"total": 1.10, "zip": "1", "lines": [{"price": 2}]}"#
        );
        assert_eq!(result.repairs.len(), 2);
    }
    assert_eq!(check_repaired(&order, completion, &[]).stage, Stage::Schema);
    assert_eq!(
        check_repaired(&order, completion, &["total", "/price"]).stage,
        Stage::Schema
    );
    for total in ["1,234.50", "007", "$1", "1 2", "", "true"] {
        assert_eq!(
            check_repaired(&order, &json!({"total": total}).to_string(), &["total"]).stage,
            Stage::Schema,
            "{total}"
        );
    }
}
