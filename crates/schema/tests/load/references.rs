use maskwright_schema::{Draft, Schema};

use crate::{create_config, get_load_error, list_reference_targets, load, load_as};

#[test]
fn pointers_anchors_and_identifiers_resolve() {
    let schema = load(
        r##"{"$id": "https://example.com/a/root", "allOf": [{"$ref": "#/$defs/a~1b%25"}, {"$ref": "#/$defs/地 址"}, {"$ref": "#top"}, {"$ref": "../inner#top"}, {"$ref": "/inner#/not"}],
        "$defs": {"a/b%": {}, "地 址": {"$anchor": "top"}, "in": {"$id": "/inner", "not": {"$anchor": "top"}}, "unused": {"type": 7}}}"##,
    );
    assert_eq!(
        list_reference_targets(&schema),
        [
            "/$defs/a~1b%",
            "/$defs/地 址",
            "/$defs/地 址",
            "/$defs/in/not",
            "/$defs/in/not"
        ]
    );
}

#[test]
fn draft_4_has_anchors_in_id_and_bundles_that_point_from_the_root() {
    let text = r##"{"allOf": [{"$ref": "#name"}], "definitions": {"a": {"id": "#name"}, "b": {"id": "parts/b", "items": {"$ref": "#/definitions/a"}}}, "not": {"$ref": "parts/b"}}"##;
    assert_eq!(
        list_reference_targets(&load_as(Draft::Draft4, text)),
        ["/definitions/a", "/definitions/b", "/definitions/a"]
    );
}

#[test]
fn supplied_documents_are_reached_by_name_or_identifier() {
    let config = create_config(&[
        ("broken.json", "{"),
        ("a.json", r#"{"$ref": "urn:b"}"#),
        ("b.json", r#"{"$id": "urn:b"}"#),
    ]);
    let schema = Schema::parse(r#"{"$ref": "a.json"}"#, &config).unwrap();
    assert_eq!(list_reference_targets(&schema), ["a.json#", "b.json#"]);
    assert_eq!(schema.documents()[1].uri, "json-schema:///a.json");
    assert_eq!(
        Schema::parse(r#"{"$ref": "broken.json"}"#, &config)
            .unwrap_err()
            .pointer,
        "broken.json"
    );
}

#[test]
fn the_standard_metaschemas_are_built_in() {
    for draft in Draft::ALL {
        let schema = load(&format!(r#"{{"$ref": "{}"}}"#, draft.uri()));
        assert!(schema.node_count() > 30 && schema.documents()[1].standard);
        assert_eq!(schema.documents()[1].dialect.draft, draft);
    }
}

#[test]
fn a_dynamic_reference_has_a_target_for_each_path() {
    let list =
        r##"{"items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}}"##;
    let text = r#"{"anyOf": [{"$id": "a", "$ref": "list", "$defs": {"i": {"$dynamicAnchor": "item"}}}, {"$ref": "list"}]}"#;
    let schema = Schema::parse(text, &create_config(&[("list", list)])).unwrap();
    assert_eq!(
        list_reference_targets(&schema),
        ["list#", "list#", "/anyOf/0/$defs/i", "list#/$defs/any"]
    );
}

#[test]
fn a_recursive_reference_reaches_the_outermost_anchor() {
    for (anchor, target) in [(true, ""), (false, "/not")] {
        let text = format!(
            r##"{{"$recursiveAnchor": {anchor}, "not": {{"$id": "a", "$recursiveAnchor": true, "items": {{"$recursiveRef": "#"}}}}}}"##
        );
        assert_eq!(
            list_reference_targets(&load_as(Draft::Draft2019, &text)),
            [target]
        );
    }
}

#[test]
fn only_cycles_that_consume_no_input_are_rejected() {
    assert_eq!(
        list_reference_targets(&load(
            r##"{"items": {"$ref": "#"}, "propertyNames": {"$ref": "#"}}"##
        )),
        ["", ""]
    );
    for text in [
        r##"{"$ref": "#"}"##,
        r##"{"items": {"anyOf": [true, {"not": {"$ref": "#/items"}}]}}"##,
    ] {
        assert!(get_load_error(text).contains("refers to itself without end"));
    }
}

#[test]
fn a_long_chain_needs_no_stack() {
    let links: String = (0..100_000)
        .map(|index| format!(r##""d{index}": {{"$ref": "#/$defs/d{}"}}, "##, index + 1))
        .collect();
    let chain =
        |last| format!(r##"{{"$ref": "#/$defs/d0", "$defs": {{{links}"d100000": {last}}}}}"##);
    assert_eq!(load(&chain("true")).node_count(), 100_002);
    assert!(get_load_error(&chain(r##"{"$ref": "#"}"##)).contains("without end"));
}

#[test]
fn unresolved_references_report_the_cause() {
    assert_eq!(
        get_load_error(r##"{"$ref": "#/$defs/adress", "$defs": {"Address": {}}}"##),
        r##"/$ref: cannot resolve "#/$defs/adress": /$defs has no "adress"; did you mean "Address"?"##
    );
    assert!(
        get_load_error(r##"{"$ref": "#$defs/a"}"##)
            .ends_with(r##"a JSON Pointer starts with "#/""##)
    );
    assert!(get_load_error(r#"{"$ref": "other.json"}"#).ends_with("no file or URL is read"));
}

#[test]
fn a_long_base_cannot_multiply_into_gigabytes() {
    let parts = vec![r#"{"$id": "a"}"#; 20_000].join(",");
    let text = format!(
        r#"{{"$id": "http://x/{}/", "allOf": [{parts}]}}"#,
        "b".repeat(4_000)
    );
    assert!(get_load_error(&text).ends_with("more than the limit of 64 MiB"));
}
