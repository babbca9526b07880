use maskwright_schema::{Draft, Keyword, NodeId, Schema};

use crate::{create_config, get_load_error, list_keyword_names, load, load_as};

#[test]
fn each_draft_has_its_own_keywords() {
    let text = r#"{"type": "integer", "const": 1, "if": true, "unevaluatedItems": true, "prefixItems": [true], "format": "uuid"}"#;
    let expected: [&[&str]; 5] = [
        &["type", "type", "format"],
        &["type", "const", "format"],
        &["type", "const", "if", "format"],
        &["type", "const", "if", "unevaluatedItems", "format"],
        &[
            "type",
            "const",
            "if",
            "unevaluatedItems",
            "prefixItems",
            "format",
        ],
    ];
    for (draft, expected) in Draft::ALL.into_iter().zip(expected) {
        assert_eq!(
            list_keyword_names(&load_as(draft, text), NodeId(0)),
            expected
        );
        assert_eq!(
            (draft.to_string().parse(), draft.uri().parse()),
            (Ok(draft), Ok(draft))
        );
    }
}

#[test]
fn older_spellings_are_taken_only_where_no_draft_is_named() {
    let older = r#""items": [true], "additionalItems": false, "minimum": 0, "exclusiveMinimum": true, "dependencies": {"a": ["b"], "c": {}}"#;
    let schema = load(&format!("{{{older}}}"));
    assert_eq!(
        list_keyword_names(&schema, schema.root()),
        [
            "prefixItems",
            "items",
            "exclusiveMinimum",
            "dependentRequired",
            "dependentSchemas"
        ]
    );
    assert!(matches!(
        schema.keywords(schema.root())[1],
        Keyword::Items { from: 1, .. }
    ));
    let named = format!(r#"{{"$schema": "{}", {older}}}"#, Draft::Draft2020.uri());
    assert!(get_load_error(&named).starts_with("/items: in draft 2020-12"));
}

#[test]
fn a_reference_hides_its_siblings_up_to_draft_7() {
    let text = r##"{"$ref": "#/definitions/a", "maxLength": 1, "x-trim": true, "definitions": {"a": {}}}"##;
    assert_eq!(
        list_keyword_names(&load_as(Draft::Draft7, text), NodeId(0)),
        ["$ref", "x-trim"]
    );
    assert_eq!(
        list_keyword_names(&load_as(Draft::Draft2019, text), NodeId(0)),
        ["$ref", "maxLength", "x-trim"]
    );
}

#[test]
fn an_embedded_resource_keeps_its_dialect() {
    let schema = load(&format!(
        r#"{{"allOf": [{{"$schema": "{}", "id": "old", "const": 1}}, {{"const": 1}}]}}"#,
        Draft::Draft4.uri()
    ));
    assert_eq!(
        (
            list_keyword_names(&schema, NodeId(1)),
            list_keyword_names(&schema, NodeId(2))
        ),
        (vec![], vec!["const"])
    );
}

#[test]
fn a_custom_metaschema_picks_vocabularies() {
    let config = create_config(&[
        (
            "urn:plain",
            r#"{"$vocabulary": {"https://json-schema.org/draft/2020-12/vocab/applicator": true, "urn:extra": false}}"#,
        ),
        ("urn:strange", r#"{"$vocabulary": {"urn:extra": true}}"#),
    ]);
    let text = r#"{"allOf": [{"$id": "a", "$schema": "urn:plain", "minimum": 1, "not": {}}, {"$id": "b", "minimum": 1}]}"#;
    let schema = Schema::parse(text, &config).unwrap();
    assert_eq!(
        (
            list_keyword_names(&schema, NodeId(1)),
            list_keyword_names(&schema, NodeId(2))
        ),
        (vec!["not"], vec!["minimum"])
    );
    let error = Schema::parse(r#"{"$schema": "urn:strange"}"#, &config).unwrap_err();
    assert_eq!(
        error.to_string(),
        "/$schema: the metaschema requires urn:extra, an unknown vocabulary"
    );
    assert!(
        get_load_error(r#"{"$schema": "http://json-schema.org/draft-03/schema#"}"#)
            .contains("is not a known draft")
    );
}
