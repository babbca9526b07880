//! Arrays of unique items that are long enough to exhaust most of their allowed values.

use fastrand::Rng;
use maskwright_core::Options;
use serde_json::{Value, json};

use crate::support::{constraint, get_verified_mask, validator};

/// Appends `items` in random order, each twice. The matcher must accept what the validator does,
/// with exact masks at each step, and allow a comma exactly while an unused item remains.
fn assert_exhaustion(item_schema: Value, items: Vec<Value>) {
    let schema = json!({"type": "array", "uniqueItems": true, "items": item_schema});
    let validator = validator(&schema);
    let left = items.iter().filter(|it| validator.is_valid(&json!([it])));
    let mut left = left.count();
    let constraint = constraint(&schema.to_string(), Options::default());
    let mut matcher = constraint.matcher().unwrap();
    let mut offers = [items.clone(), items].concat();
    Rng::with_seed(7).shuffle(&mut offers);
    let mut taken = Vec::new();
    for (index, item) in offers.into_iter().enumerate() {
        let text = format!("{}{item} ", if taken.is_empty() { "[" } else { "," });
        taken.push(item);
        let is_valid = validator.is_valid(&json!(taken));
        let allowed = matcher.allowed_prefix(text.as_bytes());
        assert_eq!(allowed == text.len(), is_valid, "{taken:?}");
        for byte in text[..allowed].bytes() {
            matcher.advance_bytes(&[byte]).unwrap();
            if index % 7 == 0 {
                get_verified_mask(&mut matcher, &schema);
            }
        }
        if is_valid {
            left -= 1;
            assert_eq!(matcher.allowed_prefix(b",") == 1, left > 0, "{taken:?}");
        } else {
            matcher.rollback(allowed).unwrap();
            taken.pop();
        }
    }
    assert_eq!(left, 0);
}

#[test]
fn bounded_integers_are_exhausted() {
    let schema = json!({"type": "integer", "minimum": -12, "maximum": 130});
    assert_exhaustion(schema, (-14..133).map(Value::from).collect());
}

#[test]
fn bounded_decimals_are_exhausted() {
    let schema = json!({"type": "number", "minimum": 0, "maximum": 11, "multipleOf": 0.25});
    assert_exhaustion(
        schema,
        (0..92).map(|it| json!(f64::from(it) / 8.0)).collect(),
    );
}

#[test]
fn closed_objects_are_exhausted_in_either_key_order() {
    let schema = json!({
        "type": "object", "required": ["a", "b"], "additionalProperties": false,
        "properties": {"a": {"enum": ["x", "y"]}, "b": {"type": "integer", "minimum": 1, "maximum": 14}}});
    let pairs = ["x", "y", "z"]
        .into_iter()
        .flat_map(|a| (0..16).map(move |b| (a, b)));
    assert_exhaustion(
        schema.clone(),
        pairs
            .clone()
            .map(|(a, b)| json!({"a": a, "b": b}))
            .collect(),
    );
    assert_exhaustion(
        schema,
        pairs.map(|(a, b)| json!({"b": b, "a": a})).collect(),
    );
}

#[test]
fn objects_with_an_optional_member_are_exhausted() {
    let names = Vec::from_iter((0..12).map(|it| format!("n{it}")));
    let schema = json!({
        "type": "object", "required": ["a"], "additionalProperties": false,
        "properties": {"a": {"enum": names}, "b": {"const": true}}});
    let forms = |a| [json!({"a": a}), json!({"a": a, "b": true})];
    assert_exhaustion(schema, names.iter().flat_map(forms).collect());
}
