//! `x-rules`.

use maskwright_contract::{Contract, ContractError, Stage};
use serde_json::json;

use crate::{create_contract, get_stage, list_errors, load_grammar, try_create_contract};

fn create_rule_contract(rule: &str) -> Result<Contract, ContractError> {
    try_create_contract(json!({
        "properties": {
            "items": {"type": "array", "items": {"properties": {"price": {"type": "number"}, "数量": {}}}},
            "count": {}, "total": {}, "name": {"type": "string"}, "unit price": {}, "总额": {}, "a_U_b": {},
            "start": {"format": "date"}, "end": {"format": "date"},
            "sent": {"format": "date-time"}, "seen": {"format": "date-time"},
            "extras": {"additionalProperties": {"properties": {"fee": {}}}}
        },
        "x-rules": [{"rule": rule, "message": "broken"}]
    }))
}

#[test]
fn each_rule_accepts_and_rejects() {
    let cases = [
        (
            "sum(map(items, #.price)) == total",
            r#"{"items": [{"price": 1.10}, {"price": 2.20}], "total": 3.30}"#,
            r#"{"items": [{"price": 1.10}], "total": 1.100000000000000000001}"#,
            "/total",
        ),
        (
            "count == len(items)",
            r#"{"count": 1, "items": [{}]}"#,
            r#"{"count": 2, "items": [{}]}"#,
            "/count",
        ),
        (
            "len(name) == 2",
            r#"{"name": "成都"}"#,
            r#"{"name": "é"}"#,
            "/name",
        ),
        (
            "end >= start",
            r#"{"start": "2026-01-31", "end": "2026-02-01"}"#,
            r#"{"start": "2026-02-01", "end": "2026-01-31"}"#,
            "/end",
        ),
        (
            "end.diff(start, 'day') <= 7",
            r#"{"start": "2026-01-01", "end": "2026-01-08"}"#,
            r#"{"start": "2026-01-01", "end": "2026-01-09"}"#,
            "",
        ),
        (
            "d(name) <= today.add(1, 'day')",
            r#"{"name": "2026-10-04"}"#,
            r#"{"name": "2026-10-05"}"#,
            "/name",
        ),
        (
            "d(name).isValid()",
            r#"{"name": "2028-02-29"}"#,
            r#"{"name": "2026-02-29"}"#,
            "/name",
        ),
        (
            "start == today",
            r#"{"start": "2026-10-03"}"#,
            r#"{"start": "2026-10-04"}"#,
            "/start",
        ),
        (
            "sent != seen",
            r#"{"sent": "2026-10-03T08:00:00Z"}"#,
            r#"{"sent": "2026-10-03T08:00:00+08:00", "seen": "2026-10-03T00:00:00Z"}"#,
            "/sent",
        ),
        (
            "sent in ['2026-10-03T00:00:00Z']",
            r#"{"sent": "2026-10-03T08:00:00+08:00"}"#,
            r#"{"sent": "2026-10-03T08:00:00Z"}"#,
            "/sent",
        ),
        (
            "today in [start..end]",
            r#"{"start": "2026-10-01", "end": "2026-10-03"}"#,
            r#"{"start": "2026-10-01", "end": "2026-10-02"}"#,
            "",
        ),
        (
            "name[0] == 'a' and name[1:2] == 'bc' and items[0].price == 1",
            r#"{"name": "abc", "items": [{"price": 1}]}"#,
            r#"{"name": "abd", "items": [{"price": 1}]}"#,
            "",
        ),
        (
            "total == null or total > 0",
            "{}",
            r#"{"total": -1e2}"#,
            "/total",
        ),
        (
            "count in [1..5]",
            r#"{"count": 5}"#,
            r#"{"count": 6}"#,
            "/count",
        ),
        (
            "name in ['成都', '杭州']",
            r#"{"name": "成都"}"#,
            r#"{"name": "北京"}"#,
            "/name",
        ),
        (
            "总额 == sum(map(items, #.数量))",
            r#"{"总额": 2, "items": [{"数量": 2}]}"#,
            r#"{"总额": 3, "items": []}"#,
            "/总额",
        ),
        (
            "$root['unit price'] * a_U_b == total",
            r#"{"unit price": 0.1, "a_U_b": 3, "total": 0.3}"#,
            r#"{"unit price": 1, "a_U_b": 1, "total": 2}"#,
            "/total",
        ),
        (
            "all(items as item, item.price / 2 < len(items))",
            r#"{"items": [{"price": 1}]}"#,
            r#"{"items": [{"price": 2}]}"#,
            "/items",
        ),
        (
            "extras.post.fee == 1",
            r#"{"extras": {"post": {"fee": 1}}}"#,
            r#"{"extras": {}}"#,
            "/extras",
        ),
    ];
    for (rule, good, bad, path) in cases {
        let contract = create_rule_contract(rule).unwrap();
        assert_eq!(list_errors(&contract, good), [""; 0], "{rule}");
        assert_eq!(
            list_errors(&contract, bad),
            [format!("{path}: broken")],
            "{rule}"
        );
        assert_eq!(get_stage(&contract, bad), Stage::Business);
    }
}

#[test]
fn a_date_is_not_before_today() {
    let forecast = load_grammar("city-and-date.json");
    assert!(forecast.uses_today() && !load_grammar("invoice.json").uses_today());
    assert_eq!(
        list_errors(&forecast, json!({"city": "成都", "date": "2026-10-02"})),
        ["/date: must not be before today"]
    );
    assert_eq!(
        get_stage(&forecast, json!({"city": "成都", "date": "2026-10-02"})),
        Stage::Business
    );
    assert_eq!(
        get_stage(&forecast, json!({"city": "成都", "date": "2026-10-03"})),
        Stage::Accepted
    );
    assert_eq!(
        get_stage(
            &forecast,
            json!({"city": "成都", "date": "2026-10-03", "role": "root"})
        ),
        Stage::Schema
    );
}

#[test]
fn a_rule_that_cannot_be_evaluated_fails() {
    let many = json!({"items": vec![json!({"price": 1}); 4000]}).to_string();
    let cases = [
        ("total > 0", "{}"),
        ("total", r#"{"total": 1}"#),
        ("sum(map(items, #.price)) >= 0", r#"{"items": [{}]}"#),
        ("total / count != 1", r#"{"total": 1, "count": 0}"#),
        ("total != 1", r#"{"total": 1e40}"#),
        (
            "total == 1",
            r#"{"total": 1.00000000000000000000000000000001}"#,
        ),
        ("d(name) <= today", r#"{"name": "2026-02-30"}"#),
        ("d(name) >= today", r#"{"name": "Europe/Paris"}"#),
        ("d(start) <= today", "{}"),
        (
            "start.add(count, 'day') <= today",
            r#"{"start": "2026-10-01", "count": 2000000000}"#,
        ),
        ("count != total", r#"{"count": [1], "total": [1]}"#),
        ("name[0] != '上'", r#"{"name": "上海"}"#),
        ("name[0:2] != '上海市'", r#"{"name": "上海市"}"#),
        ("not today.isBefore(name)", r#"{"name": "soon"}"#),
        ("all(items as a, all(items, #.price == a.price))", &many),
    ];
    for (rule, completion) in cases {
        let errors = list_errors(&create_rule_contract(rule).unwrap(), completion);
        assert!(
            matches!(&errors[..], [error] if error.ends_with("could not be evaluated)")),
            "{rule}: {errors:?}"
        );
    }
}

#[test]
fn a_bad_rule_is_an_error_at_load() {
    let cases = [
        ("totl > 0", "did you mean `total`"),
        ("sum(map(items, #.prize)) > 0", "did you mean `price`"),
        ("all(filter(items, true) as item, item.cost > 0)", "`cost`"),
        ("items[0].cost > 0", "`cost`"),
        ("items.price > 0", "`price`"),
        ("name.length > 0", "`length`"),
        ("all(values(extras), #.tax > 0)", "`tax`"),
        ("合计 > 0", "`合计`"),
        ("total >", "not a valid expression"),
        ("summ(items) > 0", "not a valid expression"),
        ("total = 1", "write `==`"),
        ("items != []", "cannot be compared"),
        ("start < d()", "clock"),
        ("rand(9) > 1", "clock"),
        ("date(start) > 0", "use d()"),
        ("all([0..999999999], # >= 0)", "range"),
    ];
    for (rule, hint) in cases {
        let error = create_rule_contract(rule)
            .err()
            .unwrap_or_else(|| panic!("{rule} loaded"));
        assert_eq!(error.pointer, "/x-rules/0");
        assert!(error.message.contains(hint), "{rule}: {error}");
    }
    assert!(try_create_contract(json!({"x-rules": [{"rule": "true", "mesage": "x"}]})).is_err());
}

#[test]
fn rules_apply_where_their_subschema_does() {
    let rows = create_contract(json!({"items": {
        "properties": {"kind": {}, "low": {}, "high": {}},
        "if": {"properties": {"kind": {"const": "range"}}},
        "then": {"x-rules": [{"rule": "low < high", "field": "high"}]}
    }}));
    let completion =
        json!([{"kind": "other", "low": 2, "high": 1}, {"kind": "range", "low": 2, "high": 1}]);
    assert_eq!(
        list_errors(&rows, completion),
        ["/1/high: must meet the rule low < high"]
    );
}

#[test]
fn recommendations_differ() {
    let three = |names: [&str; 3]| json!({"recommendations": names.map(|name| json!({"name": name, "reason": "r"}))});
    let products = load_grammar("product-recommendations.json");
    assert_eq!(
        get_stage(&products, three(["a", "b", "c"])),
        Stage::Accepted
    );
    assert_eq!(
        get_stage(&products, three(["a", "b", "a"])),
        Stage::Business
    );
}
