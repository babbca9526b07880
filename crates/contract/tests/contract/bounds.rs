//! Inputs that would overflow a stack or never end, were the validator not bounded.

use maskwright_contract::{Context, MAX_DEPTH, MAX_ERRORS, Stage, to_line};
use serde_json::{Map, Value, json};

use crate::{check, create_contract, get_stage, list_errors};

fn reference(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

#[test]
fn nesting_is_limited() {
    let lists = create_contract(json!({"type": "array", "items": {"$ref": "#"}}));
    let nested = |depth, leaf| format!("{}{leaf}{}", "[".repeat(depth), "]".repeat(depth));
    let deepest = check(&lists, nested(MAX_DEPTH, ""));
    assert_eq!(to_line(&deepest.value), nested(MAX_DEPTH, ""));
    assert_eq!(
        list_errors(&lists, nested(MAX_DEPTH, "1")),
        [format!("{}: must be an array", "/0".repeat(MAX_DEPTH))]
    );
    assert_eq!(get_stage(&lists, nested(MAX_DEPTH + 1, "")), Stage::Parse);
    assert_eq!(get_stage(&lists, nested(100_000, "")), Stage::Parse);
    assert_eq!(
        lists
            .check_repaired("[".repeat(100_000), crate::create_context(), &[])
            .stage,
        Stage::Parse
    );
}

#[test]
fn numbers_are_limited() {
    let thirds = create_contract(json!({"multipleOf": 3}));
    assert_eq!(get_stage(&thirds, "3e4096"), Stage::Accepted);
    for number in ["3e4097", "3e-999999999999999999999", &"3".repeat(4097)] {
        assert_eq!(get_stage(&thirds, number), Stage::Parse);
    }
}

#[test]
fn a_diamond_of_references_is_explained() {
    let mut definitions = Map::new();
    for level in 0..60 {
        let side = |more| json!({"allOf": [reference(level + 1), more]});
        definitions.insert(
            level.to_string(),
            json!({"allOf": [side(json!({"type": "object"})), side(json!({"required": ["id"]}))]}),
        );
    }
    definitions.insert(
        "60".into(),
        json!({"properties": {"id": {"type": "integer"}}}),
    );
    let diamond = create_contract(
        json!({"$defs": definitions, "$ref": "#/$defs/0", "unevaluatedProperties": false}),
    );
    assert_eq!(
        list_errors(&diamond, json!({"id": "1"})),
        ["/id: must be an integer"]
    );
    assert_eq!(get_stage(&diamond, json!({"id": 1})), Stage::Accepted);
}

#[test]
fn a_recursive_union_is_explained() {
    let operation =
        |op| json!({"type": "object", "properties": {"left": {"$ref": "#"}, "op": {"const": op}}});
    let expression = create_contract(
        json!({"anyOf": [{"type": "integer"}, operation("+"), operation("-"), operation("*")]}),
    );
    let completion = (0..60).fold(json!("1"), |left, _| json!({"left": left, "op": "*"}));
    assert_eq!(
        list_errors(&expression, completion),
        [format!(
            "{}: must be an object or an integer",
            "/left".repeat(60)
        )]
    );
}

#[test]
fn a_long_chain_of_references_needs_no_large_stack() {
    let mut definitions: Map<_, _> = (0..3000)
        .map(|link| (link.to_string(), reference(link + 1)))
        .collect();
    definitions.insert(
        "3000".into(),
        json!({"type": "array", "items": reference(0)}),
    );
    let chain = create_contract(json!({"$defs": definitions, "$ref": "#/$defs/0"}));
    assert_eq!(
        list_errors(&chain, "[[[[1]]]]"),
        ["/0/0/0/0: must be an array"]
    );
    assert_eq!(get_stage(&chain, "[[[[]]]]"), Stage::Accepted);
}

#[test]
fn a_word_is_found_at_the_end_of_the_longest_string() {
    let text = format!("{}cat", "word ".repeat(200_000));
    assert_eq!(
        get_stage(
            &create_contract(json!({"pattern": r"\bcat\b"})),
            json!(text)
        ),
        Stage::Accepted
    );
}

#[test]
fn errors_are_capped() {
    let strings = create_contract(json!({"items": {"type": "string"}}));
    assert_eq!(
        list_errors(&strings, json!(vec![0; 10_000])).len(),
        MAX_ERRORS
    );
}

#[test]
fn a_long_key_is_not_repeated_for_each_value_under_it() {
    let under_key = |item| create_contract(json!({"additionalProperties": {"items": item}}));
    let key = "k".repeat(400_000);
    let completion = json!({&key: vec![" a"; 100_000]});

    let trimmed = check(&under_key(json!({"x-trim": true})), &completion);
    assert!(trimmed.value == Some(json!({&key: vec!["a"; 100_000]})));

    let context = Context {
        text: Some(" a"),
        ..crate::create_context()
    };
    let copied = under_key(json!({"x-verbatim": true})).check(completion.to_string(), context);
    assert!(copied.errors[0].message.starts_with("must be smaller"));
}
