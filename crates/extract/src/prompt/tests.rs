use std::sync::Arc;

use maskwright_core::{Options, Vocabulary};
use serde_json::{Map, Value, json};

use super::*;

const BOOK: &str = r#"{"type": "object", "required": ["title", "genre", "in_print", "pages"],
    "properties": {
        "title": {"type": "string", "description": "As on the cover"},
        "genre": {"enum": ["crime", "poetry", null]},
        "in_print": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        "pages": {"type": ["integer", "null"], "maximum": 900}}}"#;

fn create_prompt(schema: &str, examples: &[(&str, Value)]) -> Prompt {
    let schema = Arc::new(Schema::parse(schema, &Default::default()).unwrap());
    let tokens = Vec::from_iter((0..=u8::MAX).map(|byte| Some([byte])).chain([None]));
    let vocabulary = Vocabulary::new(&tokens, &[256]).unwrap();
    let schema = CompiledSchema::new(schema, &vocabulary, Options::extraction()).unwrap();
    let example = |(text, expected): &(&str, Value)| Example {
        text: (*text).to_owned(),
        expected: expected.clone(),
    };
    let examples: Vec<Example> = examples.iter().map(example).collect();
    Prompt::new(&Arc::new(schema), None, examples, &Settings::default()).unwrap()
}

fn list_contents(prompt: &Prompt) -> Vec<String> {
    let messages = prompt.messages(" the text\n").into_iter();
    messages.map(|message| message.content).collect()
}

#[test]
fn fields_are_listed_without_their_bounds() {
    let expected = "- title (string): As on the cover\n\
                    - genre (\"crime\", \"poetry\" or null)\n\
                    - in_print (true or false or null)\n\
                    - pages (integer or null)\n";
    assert!(
        list_contents(&create_prompt(BOOK, &[]))
            .concat()
            .contains(expected)
    );
}

#[test]
fn an_object_with_no_fields_gets_no_demonstration_to_copy() {
    let shows = |schema| {
        list_contents(&create_prompt(schema, &[]))
            .concat()
            .contains(demonstration::EXTRACTION.answer)
    };
    assert!(!shows(r#"{"type": "object"}"#));
    assert!(shows(r#"{"type": "object", "required": ["city"]}"#));
}

#[test]
fn an_example_shows_its_date_as_spelled_and_labels_its_phrases() {
    let schema = r#"{"properties": {"due": {"type": ["string", "null"], "format": "date"},
        "count": {"type": "integer"}}, "required": ["due", "count"]}"#;
    let example = (
        "two by 5 March 2018",
        json!({"due": "2018-03-05", "count": 2}),
    );
    let contents = list_contents(&create_prompt(schema, &[example]));
    let expected = [
        "\"5 March 2018\" -> due",
        "Text: two by 5 March 2018",
        r#"{"due": "5 March 2018", "count": 2}"#,
        "Text: the text",
    ];
    assert_eq!(contents[contents.len() - 4..], expected);
}

#[test]
fn of_many_examples_a_record_is_shown_its_nearest() {
    let texts = Vec::from_iter((0..40).map(|index| match index {
        7 => "请把发票寄到杭州".to_owned(),
        23 => "My parcel never arrived".to_owned(),
        _ => format!("Question {index} about opening hours"),
    }));
    let examples = Vec::from_iter(texts.iter().map(|it| (&**it, json!({"topic": it}))));
    let prompt = create_prompt(r#"{"required": ["topic"]}"#, &examples);
    for (text, expected) in [
        ("Has the parcel arrived?", &texts[23]),
        ("发票寄到哪里", &texts[7]),
    ] {
        let messages = prompt.messages(text);
        assert_eq!(messages.len(), 2 + 2 * MAX_NEAREST_EXAMPLES);
        assert_eq!(&messages[messages.len() - 3].content, expected);
    }
}

#[test]
fn a_default_and_a_decimal_are_described() {
    let price = json!({"anyOf": [{"type": "number"}, {"type": "string"}]});
    let currency = json!({"type": "string", "default": "EUR"});
    let listed = format_prompt(&json!({"properties": {"price": price, "currency": currency}}));
    assert!(listed.contains("- price (number, optional)"), "{listed}");
    assert!(listed.contains("- currency (string, \"EUR\" unless the text says otherwise"));
}

#[test]
fn a_recursive_schema_has_a_short_description() {
    let tree = r##"{"properties": {"children": {"items": {"$ref": "#"}}}}"##;
    let listed = list_contents(&create_prompt(tree, &[])).concat();
    assert!(
        listed.contains("list of object with the fields of the answer"),
        "{listed}"
    );

    // With two sources of fields, each of the 6^12 paths would be described.
    let links = Map::from_iter((0..6).map(|it| (format!("link{it}"), json!({"$ref": "#"}))));
    let graph = json!({"properties": links, "allOf": [{"properties": {"last": {}}}]});
    let listed = format_prompt(&graph);
    assert!(
        listed.len() < 100_000 && listed.contains("\n- last ("),
        "{listed}"
    );
}

fn format_prompt(schema: &Value) -> String {
    list_contents(&create_prompt(&schema.to_string(), &[])).concat()
}

#[test]
fn every_field_of_a_large_schema_is_listed_in_full() {
    let description = "long ".repeat(20) + "end";
    let field = json!({"enum": ["a", "b"], "description": description});
    let fields = Map::from_iter((0..500).map(|index| (format!("field{index}"), field.clone())));
    let listed = format_prompt(&json!({"properties": fields}));
    for name in fields.keys() {
        let line = format!("- {name} (\"a\", \"b\", optional): {description}");
        assert!(listed.contains(&line), "{name}");
    }
}

#[test]
fn a_field_outside_the_nested_list_is_listed_by_its_path() {
    let object = |name: &str, field: Value| json!({"properties": {name: field}});
    let leaf = || object("leaf", json!({"type": "integer"}));
    let deep = (0..13).fold(leaf(), |inner, _| object("a", inner));
    let mut branches = Vec::from_iter((0..300).map(|it| object(&format!("f{it}"), json!({}))));
    branches.push(leaf());
    let conditional = json!({"properties": {"a": {}}, "if": {"required": ["a"]}, "then": leaf()});
    let [one, two] = [1, 2].map(|it| object("leaf", json!({"const": it})));
    for (schema, expected) in [
        (
            json!({"if": {}, "then": one, "else": two}),
            "- leaf (1 or 2",
        ),
        (deep, "- a.a.a.a.a.a.a.a.a.a.a.a.a.leaf (integer"),
        (json!({"anyOf": branches}), "- leaf (integer"),
        (json!({"anyOf": [{}], "oneOf": [leaf()]}), "- leaf (integer"),
        (
            json!({"dependentSchemas": {"a": leaf()}}),
            "- leaf (integer",
        ),
        (
            object("list", json!({"items": conditional})),
            "- list.leaf (integer",
        ),
    ] {
        let listed = format_prompt(&schema);
        assert!(listed.contains(expected), "{listed}");
    }
}

#[test]
fn a_condition_on_a_listed_field_adds_no_line() {
    let plain = json!({"properties": {"a": {"type": "integer"}}});
    let mut conditional = plain.clone();
    conditional["if"] = json!({"properties": {"b": {"const": 1}}});
    conditional["then"] = json!({"properties": {"a": {"minimum": 1}}});
    assert_eq!(format_prompt(&conditional), format_prompt(&plain));
}

#[test]
fn a_field_list_over_the_limit_is_refused() {
    let fields = Map::from_iter((0..100).map(|it| (it.to_string(), json!({"$ref": "#/$defs/it"}))));
    let source =
        json!({"properties": fields, "$defs": {"it": {"description": "x".repeat(50_000)}}});
    let schema = Schema::parse(&source.to_string(), &Default::default()).unwrap();
    assert!(matches!(
        fields::format_field_list(&schema, true),
        Err(Error::FieldListTooLong { .. })
    ));
}

#[test]
fn an_enum_is_listed_whole_or_by_a_few_samples() {
    let listed = |count: usize| {
        let codes = Vec::from_iter((0..count).map(|index| format!("code{index}")));
        let schema = json!({"properties": {"it": {"enum": codes}}});
        list_contents(&create_prompt(&schema.to_string(), &[])).concat()
    };
    let (whole, samples) = (listed(300), listed(1200));
    assert_eq!(whole.matches("code").count(), 300);
    assert!(!whole.contains("and others"));
    assert_eq!(samples.matches("code").count(), 12);
    assert!(samples.contains(r#""code1100" and others"#));
}

#[test]
fn the_template_shows_keys_and_no_values() {
    let format_template = |source: Value| {
        template::format_instruction(
            &Schema::parse(&source.to_string(), &Default::default()).unwrap(),
        )
    };
    let tags = json!({"type": "array", "items": {"type": "string"}});
    let near = json!({"anyOf": [{"type": "string"}, {"type": "null"}]});
    let flat = format_template(
        json!({"properties": {"v": {"const": 1}, "tags": tags, "near": near, "age": {"type": "integer"}}}),
    );
    assert_eq!(
        flat,
        r#"Your whole answer must be JSON in exactly this form: {"v": 1, "tags": ["..."], "near": null, "age": ...}"#
    );
    let tree = format_template(
        json!({"properties": {"left": {"$ref": "#"}, "right": {"$ref": "#"}, "op": {"enum": ["+", "-"]}}}),
    );
    assert!(
        tree.starts_with("Use only the listed values") && tree.len() < 4096,
        "{tree}"
    );
}
