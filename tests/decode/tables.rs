//! Results as CSV.

use serde_json::json;

use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, get_column, parse_csv};

const FILE_FLAGS: [&str; 4] = ["--input", "in.csv", "--output", "out.csv"];

#[test]
fn a_table_keeps_its_columns_and_no_cell_becomes_a_formula() {
    let sandbox = Sandbox::with_completion("5,");
    sandbox.write_file("in.csv", "City,text,stage,=x\n-5,=1+1,@a,+44 20\n-a,,,\n");
    let schema = r#"{"type": "object", "required": ["city", "n", "list", "none"], "properties": {
        "city": {"const": "=CMD()"}, "n": {"const": -1.5}, "list": {"const": [true, null]},
        "none": {"const": null}}}"#;
    sandbox.run_extract(schema, &FILE_FLAGS).assert_status(1);
    let output = sandbox.read_file("out.csv");
    assert!(output.starts_with('\u{feff}'));
    let expected = [
        "City|text|stage|'=x|result.stage|value.city|n|list|none|notes",
        "-5|'=1+1|'@a|'+44 20|accepted|'=CMD()|-1.5|[true, null]||",
        "'-a||||empty|||||the text is blank",
    ];
    assert_eq!(
        Vec::from_iter(parse_csv(&output).iter().map(|it| it.join("|"))),
        expected
    );
}

#[test]
fn a_value_without_a_column_is_not_lost() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", "text\na\n");
    let open = r#"{"properties": {"a": true}, "const": {"a": 1, "b": 2}}"#;
    for (schema, row) in [
        (r#"{"const": [true]}"#, ["a", "accepted", "[true]", ""]),
        (open, ["a", "accepted", "1", r#"other fields: {"b": 2}"#]),
    ] {
        sandbox
            .run_extract(schema, &[&FILE_FLAGS[..], &["--overwrite"]].concat())
            .assert_status(0);
        assert_eq!(parse_csv(&sandbox.read_file("out.csv"))[1], row);
    }
}

#[test]
fn a_results_table_is_read_without_its_formula_escapes() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", include_str!("files/leading-plus.csv"));
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_status(0);
    assert_eq!(
        parse_csv(&sandbox.read_file("out.csv"))[1][..2],
        ["'@ann", "'+44 20 7946 0000"]
    );
    let schema = r#"{"const": "+44", "x-verbatim": true}"#;
    for input in ["out.csv", "-"] {
        let command =
            sandbox.create_extract_command(schema, &["--input", input, "--column", "phone"]);
        let results = ProcessOutput::from_command(command, sandbox.read_file("out.csv"))
            .assert_status(0)
            .parse_stdout();
        assert_eq!(results[0]["id"], "@ann");
        assert_eq!(results[0]["spans"], json!({"": [0, 3]}));
    }
}

#[test]
fn formula_escapes_round_trip_through_chained_runs() {
    let sandbox = Sandbox::new();
    sandbox.write_file("0.csv", "id,@message\n=a,x\n'=a,x\n''-5,x\n'tis,x\n-5,x\n");
    for (input, output) in [("0.csv", "1.csv"), ("1.csv", "2.tsv"), ("2.tsv", "3.csv")] {
        let flags = ["--input", input, "--column", "@message"];
        let results = sandbox
            .run_extract(ENUM_SCHEMA, &flags)
            .assert_status(0)
            .parse_stdout();
        assert_eq!(
            get_column(&results, "id"),
            json!(["=a", "'=a", "''-5", "'tis", "-5"])
        );
        sandbox
            .run_extract(ENUM_SCHEMA, &[&flags[..], &["--output", output]].concat())
            .assert_status(0);
    }
}

#[test]
fn a_foreign_table_keeps_its_apostrophes() {
    let sandbox = Sandbox::new();
    for content in [
        "\u{feff}id,text\r\n'@ann,a\r\n",
        "id,text,stage,notes\n'@ann,a,accepted,\n",
        "id,text,stage,owner,notes\n'@ann,a,won,Bo,\n",
    ] {
        sandbox.write_file("in.csv", content);
        let results = sandbox
            .run_extract(ENUM_SCHEMA, &["--input", "in.csv"])
            .assert_status(0)
            .parse_stdout();
        assert_eq!(results[0]["id"], "'@ann");
    }
}

#[test]
fn a_later_records_keys_are_not_lost() {
    let sandbox = Sandbox::new();
    let content = "{\"text\": \"a\"}\n{\"text\": \"b\", \"owner\": \"Ann\"}\n";
    sandbox.write_file("in.jsonl", content);
    for (input, column_name, expected) in [
        ("in.jsonl", "owner", "Ann"),
        ("-", "notes", r#"other input keys: {"owner": "Ann"}"#),
    ] {
        let flags = ["--input", input, "--output", "out.csv", "--overwrite"];
        ProcessOutput::from_command(sandbox.create_extract_command(ENUM_SCHEMA, &flags), content)
            .assert_status(0);
        let rows = parse_csv(&sandbox.read_file("out.csv"));
        let index = rows[0].iter().position(|it| it == column_name).unwrap();
        assert_eq!([&rows[1][index], &rows[2][index]], ["", expected]);
    }
}
