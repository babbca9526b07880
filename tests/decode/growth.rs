//! `--limit`, and inputs that grow between runs.

use serde_json::json;

use crate::resume::{FILE_FLAGS, assert_each_id_once, with_files};
use crate::support::{
    ENUM_SCHEMA, ProcessOutput, Sandbox, get_column, parse_csv, parse_json_lines,
};

#[test]
fn the_same_command_without_a_limit_continues() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 5);
    let run = |flags: &[&str]| {
        sandbox
            .run_extract(ENUM_SCHEMA, &with_files(flags))
            .assert_status(0)
    };
    run(&["--limit", "3"]).assert_stderr_contains("stopped after 3 of 5 records");
    assert_each_id_once(&sandbox, 3);
    // A lower limit removes no result.
    run(&["--limit", "1"]);
    run(&["--limit", "1", "--retry-failed"]);
    assert_each_id_once(&sandbox, 3);
    run(&[]).assert_stderr_contains("Continuing after 3 results");
    assert_each_id_once(&sandbox, 5);

    let command = sandbox.create_extract_command(ENUM_SCHEMA, &["--input", "-", "--limit", "2"]);
    assert_eq!(
        ProcessOutput::from_command(command, "a\nb\nc\n")
            .parse_stdout()
            .len(),
        2
    );
}

#[test]
fn only_appended_records_are_run_and_with_the_current_date() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 2);
    sandbox
        .run_extract(ENUM_SCHEMA, &with_files(&["--today", "2020-01-01"]))
        .assert_status(0);
    let edited = sandbox.read_file("out.jsonl").replace("attempts", "edited");
    sandbox.write_file("out.jsonl", &edited);
    for count in [4, 5] {
        sandbox.write_records("in.jsonl", count);
        let run = sandbox.run_extract(ENUM_SCHEMA, &FILE_FLAGS);
        run.assert_status(0)
            .assert_stderr_contains("records added since the last run");
        assert_each_id_once(&sandbox, count);
    }
    assert!(sandbox.read_file("out.jsonl").starts_with(&edited));
    assert!(!sandbox.read_file("out.jsonl.run").contains("2020-01-01"));

    sandbox.write_records("in.jsonl", 4);
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_failure(2, "differs in the input");
}

#[test]
fn a_new_key_of_an_appended_record_goes_to_the_notes() {
    let (sandbox, flags) = (
        Sandbox::new(),
        ["--input", "in.jsonl", "--output", "out.csv"],
    );
    let lines = [
        r#"{"text": "a"}"#,
        r#"{"text": "b", "by": "x"}"#,
        r#"{"text": "c"}"#,
    ];
    for count in 1..=3 {
        sandbox.write_file("in.jsonl", lines[..count].join("\n"));
        sandbox.run_extract(ENUM_SCHEMA, &flags).assert_status(0);
    }
    let notes = Vec::from_iter(
        parse_csv(&sandbox.read_file("out.csv"))
            .into_iter()
            .map(|it| it[3].clone()),
    );
    assert_eq!(notes, ["notes", "", r#"other input keys: {"by": "x"}"#, ""]);
}

#[test]
fn files_added_to_a_directory_follow_the_earlier_ones() {
    let (sandbox, flags) = (Sandbox::new(), ["--input", "in", "--output", "out.jsonl"]);
    for names in [&["m.txt", "z.txt"][..], &["n.txt", "b.txt"], &["a.txt"]] {
        for name in names {
            sandbox.write_file(&format!("in/{name}"), name);
        }
        sandbox.run_extract(ENUM_SCHEMA, &flags).assert_status(0);
    }
    let ids = get_column(&parse_json_lines(&sandbox.read_file("out.jsonl")), "id");
    assert_eq!(ids, json!(["m.txt", "z.txt", "b.txt", "n.txt", "a.txt"]));

    sandbox.write_file("in/m.txt", "changed");
    sandbox.write_file("in/new.txt", "new");
    sandbox
        .run_extract(ENUM_SCHEMA, &flags)
        .assert_failure(2, "differs in the input");
}
