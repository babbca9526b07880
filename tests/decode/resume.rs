//! However a run was stopped, the same command gives every record exactly once.

use std::fs;
use std::io::Write;
use std::thread::sleep;
use std::time::Duration;

use maskwright::llama::testing::{TinyAdapter, TinyModel, VocabularyKind};
use serde_json::json;

use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, get_column, parse_json_lines};

/// The completion does not depend on which records are in the same batch.
const CONST_SCHEMA: &str =
    r#"{"type": "object", "properties": {"a": {"const": "x\n\"y\""}}, "required": ["a"]}"#;
pub const FILE_FLAGS: [&str; 4] = ["--input", "in.jsonl", "--output", "out.jsonl"];

pub fn with_files<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&FILE_FLAGS, flags].concat()
}

pub fn wait_until(mut condition: impl FnMut() -> bool) {
    for _ in 0..60_000 {
        if condition() {
            return;
        }
        sleep(Duration::from_millis(2));
    }
    panic!("wait_until timed out after 120 s");
}

fn get_file_size(sandbox: &Sandbox, name: &str) -> u64 {
    fs::metadata(sandbox.get_path(name)).map_or(0, |file| file.len())
}

#[track_caller]
pub fn assert_each_id_once(sandbox: &Sandbox, count: usize) {
    let ids = get_column(&parse_json_lines(&sandbox.read_file("out.jsonl")), "id");
    assert_eq!(ids, json!(Vec::from_iter(1..=count)));
}

#[test]
fn an_output_truncated_at_any_offset_is_completed() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 3);
    for output in ["out.jsonl", "out.csv"] {
        let flags = ["--input", "in.jsonl", "--output", output];
        sandbox.run_extract(CONST_SCHEMA, &flags).assert_status(0);
        let complete = sandbox.read_file(output);
        let line_breaks = complete
            .match_indices('\n')
            .flat_map(|(offset, _)| [offset, offset + 1]);
        for length in line_breaks
            .chain((0..complete.len()).step_by(37))
            .chain([1])
        {
            sandbox.write_file(output, &complete.as_bytes()[..length]);
            sandbox
                .run_extract(CONST_SCHEMA, &flags)
                .assert_status(0)
                .assert_stderr_contains("3 records: 3 accepted");
            assert_eq!(sandbox.read_file(output), complete, "truncated to {length}");
        }
    }
}

#[test]
fn a_killed_run_is_completed() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 1500);
    for _ in 0..3 {
        let before = get_file_size(&sandbox, "out.jsonl");
        let mut child = sandbox
            .create_extract_command(ENUM_SCHEMA, &FILE_FLAGS)
            .spawn()
            .unwrap();
        wait_until(|| {
            get_file_size(&sandbox, "out.jsonl") > before || child.try_wait().unwrap().is_some()
        });
        child.kill().unwrap();
        child.wait().unwrap();
    }
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_status(0)
        .assert_stderr_contains("Continuing after");
    assert_each_id_once(&sandbox, 1500);
}

#[cfg(unix)]
#[test]
fn a_write_error_is_reported_and_the_run_is_resumable() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 100);
    // A limit on the size of files fails a write partway, as a full disk does.
    let decode = sandbox.create_extract_command(ENUM_SCHEMA, &FILE_FLAGS);
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 4; exec "$@""#, "sh"]);
    limited.arg(decode.get_program()).args(decode.get_args());
    let output = limited.current_dir(sandbox.get_path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write out.jsonl"));
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_status(0)
        .assert_stderr_contains("Continuing after");
    assert_each_id_once(&sandbox, 100);
}

#[test]
fn a_second_run_on_the_same_output_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 1);
    let from_stdin = ["--input", "-", "--output", "out.jsonl"];
    let mut first = sandbox
        .create_extract_command(ENUM_SCHEMA, &from_stdin)
        .spawn()
        .unwrap();
    let mut stdin = first.stdin.take().unwrap();
    writeln!(stdin, "one").unwrap();
    wait_until(|| get_file_size(&sandbox, "out.jsonl") > 0);
    sandbox
        .run_extract(ENUM_SCHEMA, &with_files(&["--overwrite"]))
        .assert_failure(2, "another run is writing to out.jsonl");
    writeln!(stdin, "two").unwrap();
    drop(stdin);
    assert!(first.wait().unwrap().success());
    assert_each_id_once(&sandbox, 2);
    ProcessOutput::from_command(
        sandbox.create_extract_command(ENUM_SCHEMA, &from_stdin),
        "one",
    )
    .assert_failure(2, "cannot be resumed");
}

#[test]
fn an_incompatible_run_is_refused_with_its_differences() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 2);
    sandbox
        .run_extract(ENUM_SCHEMA, &with_files(&["--today", "2020-01-01"]))
        .assert_status(0);
    let before = sandbox.read_file("out.jsonl");
    let other = TinyModel {
        seed: 1,
        ..TinyModel::new(VocabularyKind::BytePairs)
    };
    other.write(&sandbox.get_path("other.gguf")).unwrap();
    for (flags, message) in [
        (["--model", "other.gguf"], "differs in the model;"),
        (["--instructions", "Hurry."], "differs in the prompt;"),
        (
            ["--date-order", "dmy"],
            "differs in --date-order (was null);",
        ),
        (["--seed", "5"], "differs in --seed (was 0);"),
        (
            ["--today", "2020-01-02"],
            "differs in --today (was 2020-01-01);",
        ),
        (
            ["--retry-failed", "--keep-raw"],
            "differs in --keep-raw (was false);",
        ),
    ] {
        sandbox
            .run_extract(ENUM_SCHEMA, &with_files(&flags))
            .assert_failure(2, message);
    }
    sandbox
        .run_extract(CONST_SCHEMA, &FILE_FLAGS)
        .assert_failure(2, "differs in the schema");
    // The first date stays, and the hardware settings may change.
    sandbox
        .run_extract(ENUM_SCHEMA, &with_files(&["--parallel", "1"]))
        .assert_status(0);
    sandbox.write_records("in.jsonl", 3);
    let changed = sandbox
        .read_file("in.jsonl")
        .replace("record 1", "record one");
    sandbox.write_file("in.jsonl", changed);
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_failure(2, "differs in the input;");
    assert_eq!(sandbox.read_file("out.jsonl"), before);
    sandbox
        .run_extract(ENUM_SCHEMA, &with_files(&["--overwrite"]))
        .assert_status(0);
    assert_each_id_once(&sandbox, 3);
}

#[test]
fn the_system_time_zone_is_reported_stored_and_kept_on_resuming() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 2);
    let schema = r#"{"format": "date-time", "const": "2024-03-06T14:30:00+08:00"}"#;
    let run_in_zone = |zone: &str, flags: &[&str]| {
        let mut command = sandbox.create_extract_command(schema, &with_files(flags));
        command.env("TZ", zone);
        ProcessOutput::from_command(command, "")
    };
    for system_zone in ["Asia/Shanghai", "Europe/Oslo"] {
        run_in_zone(system_zone, &[])
            .assert_stderr_contains("is read in Asia/Shanghai;")
            .assert_stderr_contains("2 records");
    }
    run_in_zone("Asia/Shanghai", &["--time-zone", "-05:00"])
        .assert_failure(2, r#"differs in --time-zone (was "Asia/Shanghai");"#);
    run_in_zone("Europe/Oslo", &["--overwrite"]).assert_stderr_contains("is read in Europe/Oslo;");
}

#[test]
fn the_examples_are_compared_by_content() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 1);
    let run_with_example = |example: &str| {
        sandbox.write_file("examples.jsonl", example);
        sandbox.run_extract(ENUM_SCHEMA, &with_files(&["--examples", "examples.jsonl"]))
    };
    run_with_example(r#"{"text": "one", "expected": {"n": 1}}"#).assert_stderr_contains("1 record");
    // Version 2 stored this digest, so every later release must compute it.
    assert!(
        sandbox
            .read_file("out.jsonl.run")
            .contains("62df05241790c2319ca2fc94b78dec51a01e3a2002c7bf48689190b60c108533")
    );
    run_with_example(r#"{"expected":{"n":1},"text":"one"}"#).assert_stderr_contains("Continuing");
    run_with_example(r#"{"text": "one", "expected": {"n": 2}}"#)
        .assert_failure(2, "differs in the prompt;");
}

#[test]
fn an_adapter_counts_as_part_of_the_model() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 1);
    let run_with_adapter = |name: &str, seed| {
        let adapter = TinyAdapter {
            seed,
            ..TinyAdapter::default()
        };
        adapter.write(&sandbox.get_path(name)).unwrap();
        sandbox.run_extract(ENUM_SCHEMA, &with_files(&["--lora", name]))
    };
    run_with_adapter("a.gguf", 0).assert_stderr_contains("1 record");
    run_with_adapter("renamed.gguf", 0).assert_stderr_contains("Continuing");
    run_with_adapter("a.gguf", 1).assert_failure(2, "differs in the model;");
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_failure(2, "differs in the model;");
}

#[test]
fn a_retry_may_raise_the_context_length() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "in.jsonl",
        format!("{{\"text\": \"{}\"}}\n", "z".repeat(1500)),
    );
    sandbox
        .run_extract(ENUM_SCHEMA, &with_files(&["--context-length", "1024"]))
        .assert_stderr_contains("1 too_long");
    sandbox
        .run_extract(ENUM_SCHEMA, &with_files(&["--retry-failed"]))
        .assert_stderr_contains("--context-length (was 1024)")
        .assert_status(0);
}

#[test]
fn unrelated_files_are_not_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 3);
    let onto_input = [
        "--input",
        "in.jsonl",
        "--output",
        "./in.jsonl",
        "--overwrite",
    ];
    sandbox
        .run_extract(ENUM_SCHEMA, &onto_input)
        .assert_failure(2, "is read by this run");
    sandbox.write_file("out.jsonl", "my notes");
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_failure(2, "pass --overwrite");
    assert_eq!(sandbox.read_file("out.jsonl"), "my notes");

    sandbox
        .run_extract(ENUM_SCHEMA, &with_files(&["--overwrite"]))
        .assert_status(0);
    let complete = sandbox.read_file("out.jsonl");
    sandbox.write_file("out.jsonl", complete.split_once('\n').unwrap().1);
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_failure(2, "result 1 has been changed");
    let later = sandbox
        .read_file("out.jsonl.run")
        .replace("\"version\": 2", "\"version\": 3");
    sandbox.write_file("out.jsonl.run", later);
    sandbox
        .run_extract(ENUM_SCHEMA, &FILE_FLAGS)
        .assert_failure(2, "from a later release");
}

#[test]
fn retry_failed_reruns_only_the_rejected_records() {
    let sandbox = Sandbox::with_completion("\"abcdefgh\"");
    sandbox.write_file("in.jsonl", "\"ab\"\n\"abcdefgh\"\n\" \"\n\"ab\"\n");
    let schema = r#"{"type": "string", "x-verbatim": true}"#;
    sandbox
        .run_extract(schema, &with_files(&["--max-tokens", "6"]))
        .assert_status(1);
    let read_stages = || get_column(&parse_json_lines(&sandbox.read_file("out.jsonl")), "stage");
    assert_eq!(
        read_stages(),
        json!(["accepted", "truncated", "empty", "accepted"])
    );

    // The marker shows that a row is kept, and not generated again.
    let marked = sandbox.read_file("out.jsonl").replace("\"ab\"", "\"kept\"");
    sandbox.write_file("out.jsonl", &marked);
    // An earlier retry was stopped in its second row.
    sandbox.write_file("out.jsonl.retry", &marked[..marked.find('\n').unwrap() + 9]);
    let run = sandbox
        .run_extract(schema, &with_files(&["--retry-failed"]))
        .assert_status(1);
    run.assert_stderr_contains("Retrying with another --max-tokens (was 6)")
        .assert_stderr_contains("3 accepted, 1 empty");
    let values = get_column(&parse_json_lines(&sandbox.read_file("out.jsonl")), "value");
    assert_eq!(values, json!(["kept", "abcdefgh", null, "kept"]));
    assert!(!sandbox.get_path("out.jsonl.retry").exists());
}
