//! Tables as `--examples` and `--fixtures`.

use maskwright::pipeline::labels::{read_examples, read_fixtures};
use maskwright::record_io::InputOptions;
use maskwright::schema::{Config, Schema, parse_field_list};
use maskwright::{Settings, TimeZone};
use serde_json::{Value, json};

use crate::support::{ENUM_SCHEMA, Sandbox};

fn load_fields(fields: &str) -> Schema {
    Schema::parse(
        &parse_field_list(fields).unwrap().to_string(),
        &Config::default(),
    )
    .unwrap()
}

fn read_labels(fields: &str, table: &str) -> Result<Value, String> {
    let (sandbox, options) = (Sandbox::new(), InputOptions::default());
    sandbox.write_file("labels.csv", table);
    let settings = Settings {
        time_zone: Some(TimeZone::get("Asia/Shanghai").unwrap()),
        ..Settings::default()
    };
    let file = read_examples(
        &sandbox.get_path("labels.csv"),
        &load_fields(fields),
        &options,
        &settings,
    );
    let examples = file.map_err(|error| error.to_string())?.examples;
    Ok(examples.into_iter().map(|it| it.expected).collect())
}

#[test]
fn a_cell_is_parsed_by_its_fields_type() {
    for (field_type, cells, expected) in [
        ("str", "007|null| padded ", json!(["007", "null", "padded"])),
        ("str?", "a|", json!(["a", null])),
        ("int", "007|1,234|-5", json!([7, 1234, -5])),
        ("int", "1.000|1E+03", json!([1000, 1000])),
        ("int", "2.0", json!([2])),
        ("number", "$1,234.50|1,234|0.5", json!([1234.5, 1234, 0.5])),
        ("number", "12,5|1.234", json!([12.5, 1234])),
        ("bool", "TRUE|no|1", json!([true, false, true])),
        ("paid|unpaid", "Paid", json!(["paid"])),
        (
            "date",
            "25/12/2021|03/04/2021|5 March 2021",
            json!(["2021-12-25", "2021-04-03", "2021-03-05"]),
        ),
        (
            "datetime",
            "2021-03-05 14:30:00|2021-03-05T01:00:00Z",
            json!(["2021-03-05T14:30:00+08:00", "2021-03-05T01:00:00Z"]),
        ),
        (
            "[str]",
            r#"["a, b"]|a, b|a, b; c|"#,
            json!([["a, b"], ["a", "b"], ["a, b", "c"], []]),
        ),
        ("[int]", "1, 2|3", json!([[1, 2], [3]])),
        ("{a:int}", r#"{"a": 1}"#, json!([{"a": 1}])),
    ] {
        let rows = String::from_iter(cells.split('|').map(|cell| format!("t\t{cell}\n")));
        let labels = read_labels(
            &format!("my_field:{field_type}"),
            &format!("text\tMy field\n{rows}"),
        );
        let values = labels
            .unwrap()
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["my_field"].clone())
            .collect::<Value>();
        assert_eq!(values, expected, "{field_type}");
    }
}

#[test]
fn an_unclear_cell_is_refused_with_its_location() {
    for (fields, cell, expected) in [
        (
            "a:number",
            "1,234",
            r#"line 2, column "a": "1,234" could be 1234 or 1.234"#,
        ),
        ("a:number", "many", r#""many" is not a number"#),
        ("a:date", "03/04/2021", "pass --date-order"),
        ("a:date", "tomorrow", "is not a whole date"),
        ("a:bool", "maybe", "write true or false"),
        ("a:[int]", "[1,", "is not JSON"),
        ("a, b?", "x", r#"no column for the field "b""#),
        ("a", "", "no row has a label"),
    ] {
        let error = read_labels(fields, &format!("text;a\nt;{cell}\n")).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_corrected_results_table_has_the_accepted_and_the_corrected_rows() {
    let table = "text,city,stage,value.city,notes\n\
                 a,input,accepted,'=Oslo,\nb,input,accepted,,\nc,input,schema,,error\nd,input,schema,Nice,error\n";
    let expected = json!([{"city": "=Oslo"}, {"city": null}, {"city": "Nice"}]);
    assert_eq!(read_labels("city?", table).unwrap(), expected);
}

#[test]
fn consecutive_rows_with_dotted_columns_are_one_record() {
    let table = "text,total,items.name\na,3,ink\na,,pen\nb,0,\n";
    let expected = json!([{"total": 3, "items": [{"name": "ink"}, {"name": "pen"}]}, {"total": 0, "items": []}]);
    assert_eq!(
        read_labels("total:int, items:[{name}]", table).unwrap(),
        expected
    );
    let error =
        read_labels("total:int, items:[{name}]", &table.replace("a,,", "a,4,")).unwrap_err();
    assert!(
        error.contains(r#"line 3, column "total": "4" differs from "3""#),
        "{error}"
    );
}

#[test]
fn a_fixture_omits_a_field_without_a_column_or_a_label() {
    let sandbox = Sandbox::new();
    sandbox.write_file("labels.csv", "id,text,a,b\nx,t,,\ny,t,1,\n");
    let (path, schema) = (sandbox.get_path("labels.csv"), load_fields("a:int, b?, c"));
    let fixtures = read_fixtures(&path, &schema, &Default::default(), &Default::default()).unwrap();
    let labels = Vec::from_iter(fixtures.into_iter().map(|it| (it.id, it.expected)));
    let expected = json!([["x", null], ["y", {"a": 1, "b": null}]]);
    assert_eq!(json!(labels), expected);
}

#[test]
fn the_commands_take_a_table_like_its_json_lines() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "labels.csv",
        "Labels\nsubject,body,n\nHi,two,2\nHo,later,\n",
    );
    sandbox.write_file(
        "labels.jsonl",
        r#"{"text": "subject: Hi\nbody: two", "expected": {"n": 2}}"#,
    );
    let columns = ["--column", "subject", "--column", "body"];
    let run_examples = |name| {
        let flags = [&columns[..], &["--examples", name, "--show-prompt", "Hi"]].concat();
        sandbox.run_extract(ENUM_SCHEMA, &flags)
    };
    let run = run_examples("labels.csv").assert_stderr_contains("line 4 has no label");
    assert!(
        run.stderr.ends_with(&run_examples("labels.jsonl").stderr),
        "{run:?}"
    );

    let compare = [
        "compare",
        "-s",
        ENUM_SCHEMA,
        "-m",
        "tiny.gguf",
        "--modes",
        "constrained",
        "--fixtures",
        "labels.csv",
    ];
    let run = sandbox.run_command(&[&compare[..], &columns].concat());
    run.assert_status(0)
        .assert_stderr_contains("1 of 2 fixtures");

    sandbox.write_file("labels.csv", "text,n\n\na,1\nb,9\n");
    run_examples("labels.csv").assert_failure(2, "(line 4)");
}
