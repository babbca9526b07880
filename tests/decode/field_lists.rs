//! `--fields`, YAML schemas and `decode generate-schema`.

use serde_json::{Value, json};

use crate::support::{ProcessOutput, Sandbox};

fn generate_schema(sandbox: &Sandbox, flags: &[&str]) -> Value {
    let run = sandbox.run_command(&[&["generate-schema"], flags].concat());
    serde_json::from_str(&run.assert_status(0).stdout).unwrap()
}

#[test]
fn a_field_list_is_the_schema_that_generate_schema_prints() {
    let (sandbox, fields) = (Sandbox::new(), "mood:angry|calm (the tone), stars:1|2?");
    let schema = generate_schema(&sandbox, &["--fields", fields]).to_string();
    let flags = ["--model", "tiny.gguf", "--show-prompt", "Hello"];
    let run = sandbox.run_command(&[&["--fields", fields][..], &flags].concat());
    let expected = sandbox
        .run_extract(&schema, &flags)
        .assert_stderr_contains("the tone");
    assert_eq!((run.stdout, run.stderr), (expected.stdout, expected.stderr));

    let run = sandbox.run_command(&["--fields", "a, b:nmber", "Hello"]);
    run.assert_failure(2, r#"--fields: character 6: "nmber" is not a type"#);
    sandbox
        .run_extract("true", &["--fields", "a"])
        .assert_status(2);
}

#[test]
fn validate_takes_a_field_list_or_a_yaml_file() {
    let sandbox = Sandbox::new();
    sandbox.write_file("schema.yml", "properties:\n  n: {type: integer}\n");
    for flags in [["--fields", "n:int"], ["--schema", "schema.yml"]] {
        for (completion, status) in [(r#"{"n": 1}"#, 0), (r#"{"n": "1"}"#, 1)] {
            let command = sandbox.create_command(&["validate", flags[0], flags[1]]);
            ProcessOutput::from_command(command, completion).assert_status(status);
        }
    }
}

#[test]
fn a_table_and_its_json_lines_give_the_same_schema() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "labels.csv",
        "id,text,nights,day,room.zip,is_paid,tags\n1,a,2,2021-03-05,01234,TRUE,[1]\n2,b,3,,99999,false,[]\n",
    );
    let lines = [
        json!({"nights": 2, "day": "2021-03-05", "room": {"zip": "01234"}, "is_paid": true, "tags": [1]}),
        json!({"nights": 3, "day": null, "room": {"zip": "99999"}, "is_paid": false, "tags": []}),
    ];
    let lines = lines.map(|it| json!({"text": "a", "expected": it}).to_string());
    sandbox.write_file("labels.jsonl", lines.join("\n"));
    let schema = generate_schema(&sandbox, &["--examples", "labels.csv"]);
    assert_eq!(
        schema,
        generate_schema(&sandbox, &["--examples", "labels.jsonl"])
    );
    let fields = "nights:int, day:date?, room:{zip}, is_paid:bool, tags:[int]";
    assert_eq!(schema, generate_schema(&sandbox, &["--fields", fields]));
}
