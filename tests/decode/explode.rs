//! `--explode`, and the dotted columns of nested objects.

use maskwright::pipeline::labels::read_examples;
use maskwright::schema::{Config, Schema};
use serde_json::{Value, json};

use crate::support::{ProcessOutput, Sandbox, parse_csv};

/// An invoice whose only valid value is `value`.
fn create_schema(value: &Value) -> String {
    let item = json!({"type": "object", "properties": {"name": {"type": "string"}, "price": {"type": "number"}}});
    let buyer = json!({"type": ["object", "null"], "properties": {"name": {"type": "string"}}});
    let properties = json!({"buyer": buyer, "items": {"type": ["array", "null"], "items": item}});
    json!({"properties": properties, "const": value}).to_string()
}

fn create_invoice() -> Value {
    let items =
        json!([{"name": "=ink", "price": -2}, {"name": "a\nb", "price": 3.5, "unit": "kg"}]);
    json!({"buyer": {"name": "Ada"}, "items": items})
}

fn run_exploded(sandbox: &Sandbox, value: &Value, output: &str) -> ProcessOutput {
    let flags = [
        "--input",
        "in.csv",
        "--output",
        output,
        "--explode",
        "items",
        "--no-grounding",
    ];
    sandbox.run_extract(&create_schema(value), &flags)
}

#[test]
fn each_item_has_a_row_and_a_run_resumes_inside_a_record() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", "id,text\n1,a\n1,a\n2,\n");
    run_exploded(&sandbox, &create_invoice(), "out.csv").assert_status(1);
    let complete = sandbox.read_file("out.csv");
    let header =
        "id,text,stage,buyer.name,items.name,items.price,notes,items.item_number,items.item_count";
    let note = r#"other fields: {"items": {"unit": "kg"}}"#;
    let first = ["1", "a", "accepted", "Ada", "'=ink", "-2", "", "1", "2"];
    let second = ["1", "a", "accepted", "Ada", "a\nb", "3.5", note, "2", "2"];
    let rejected = ["2", "", "empty", "", "", "", "the text is blank", "", ""];
    let rows = parse_csv(&complete);
    assert_eq!(rows[0].join(","), header);
    assert_eq!(rows[1..], [first, second, first, second, rejected]);

    for (offset, _) in complete.match_indices('\n') {
        sandbox.write_file("out.csv", &complete[..=offset]);
        run_exploded(&sandbox, &create_invoice(), "out.csv").assert_stderr_contains("3 records");
        assert_eq!(sandbox.read_file("out.csv"), complete);
    }
}

#[test]
fn an_exploded_table_is_read_back_as_its_values() {
    let mut invoice = create_invoice();
    invoice["items"][1] = invoice["items"][0].clone();
    let values = [
        invoice,
        json!({"buyer": null, "items": []}),
        json!({"buyer": {"name": "Bo"}, "items": null}),
    ];
    for (value, output) in values
        .iter()
        .flat_map(|it| [(it, "out.csv"), (it, "out.xlsx")])
    {
        let sandbox = Sandbox::new();
        sandbox.write_file("in.csv", "id,text\n1,a\n1,a\n2,\n3,b\n");
        run_exploded(&sandbox, value, output).assert_status(1);
        let schema = Schema::parse(&create_schema(value), &Config::default()).unwrap();
        let file = read_examples(
            &sandbox.get_path(output),
            &schema,
            &Default::default(),
            &Default::default(),
        );
        let labels = Vec::from_iter(file.unwrap().examples.into_iter().map(|it| it.expected));
        assert_eq!(labels, vec![value.clone(); 3], "{output}");
    }
}

#[test]
fn a_wrong_explode_is_refused_before_the_model_is_loaded() {
    let (sandbox, schema) = (Sandbox::new(), create_schema(&create_invoice()));
    sandbox.write_file("in.csv", "text\na\n");
    for (output, field, expected) in [
        (
            "out.csv",
            "buyer",
            r#"no array of the schema; its arrays are ["items"]"#,
        ),
        ("out.jsonl", "items", "--explode needs a table"),
    ] {
        let flags = [
            "--model",
            "absent.gguf",
            "-i",
            "in.csv",
            "-o",
            output,
            "--explode",
            field,
        ];
        sandbox
            .run_extract(&schema, &flags)
            .assert_failure(2, expected);
    }
}
