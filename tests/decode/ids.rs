//! Duplicate ids get a notice, and a generated id never equals one of the input.

use serde_json::json;

use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, get_column};

fn run_input(sandbox: &Sandbox, input: &str, content: &str) -> ProcessOutput {
    if input != "-" {
        sandbox.write_file(input, content);
    }
    ProcessOutput::from_command(
        sandbox.create_extract_command(ENUM_SCHEMA, &["--input", input]),
        content,
    )
}

fn format_records(ids: &[serde_json::Value]) -> String {
    let format_record = |id: &serde_json::Value| match id.is_null() {
        true => "{\"text\": \"a\"}\n".to_owned(),
        false => format!("{}\n", json!({"id": id, "text": "a"})),
    };
    ids.iter().map(format_record).collect()
}

#[test]
fn a_duplicate_id_gets_a_notice() {
    let sandbox = Sandbox::new();
    for input in ["in.csv", "-"] {
        let run = run_input(&sandbox, input, "id,text\n7,a\n8,b\n7,c\n").assert_status(0);
        let run = run.assert_stderr_contains("record 3 has the duplicate id \"7\"");
        assert_eq!(
            get_column(&run.parse_stdout(), "id"),
            json!(["7", "8", "7"])
        );
        let run = run_input(&sandbox, input, "id,text\n7,a\n8,b\n").assert_status(0);
        assert!(!run.stderr.contains("duplicate"));
    }
}

#[test]
fn a_generated_id_differs_from_every_id_of_a_file() {
    let ids = [json!(null), json!("1"), json!(null), json!("record-1")];
    let run = run_input(&Sandbox::new(), "in.jsonl", &format_records(&ids)).assert_status(0);
    let expected = json!(["record-record-1", "1", 3, "record-1"]);
    assert_eq!(get_column(&run.parse_stdout(), "id"), expected);
}

#[test]
fn a_generated_id_differs_from_every_id_of_a_stream() {
    let sandbox = Sandbox::new();
    let content = format_records(&[json!(1), json!(null), json!(2)]);
    let run = run_input(&sandbox, "-", &content).assert_status(0);
    assert_eq!(
        get_column(&run.parse_stdout(), "id"),
        json!([1, "record-2", 2])
    );

    let run = run_input(&sandbox, "-", &format_records(&[json!(null), json!(1)])).assert_status(2);
    let run = run.assert_stderr_contains("record 2 has the id 1, which was already generated");
    assert_eq!(get_column(&run.parse_stdout(), "id"), json!([1]));
}
