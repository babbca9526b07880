//! Each record gets one result, in input order.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, get_column};

#[test]
fn results_are_in_input_order_and_deterministic() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 100);
    let schema = r#"{"type": "string", "maxLength": 30}"#;
    let run_with_seed = |seed| {
        let flags = [
            "--input",
            "in.jsonl",
            "--accept-clipped",
            "--temperature",
            "1",
        ];
        sandbox
            .run_extract(schema, &[&flags[..], &["--seed", seed]].concat())
            .assert_status(0)
    };
    let first = run_with_seed("1");
    assert_eq!(
        get_column(&first.parse_stdout(), "id"),
        json!(Vec::from_iter(1..=100))
    );
    assert_eq!(first.stdout, run_with_seed("1").stdout);
    assert_ne!(first.stdout, run_with_seed("2").stdout);
}

#[test]
fn an_invalid_record_does_not_stop_the_run() {
    let sandbox = Sandbox::new();
    let long = json!({"id": "long", "text": "word ".repeat(5000)}).to_string();
    let lines: [&[u8]; 9] = [
        br#"{"id": 123456789012345678901234567890, "text": "a"}"#,
        br#"{"id": "blank", "text": null}"#,
        br#"{"id": "cut", "text": "secret"#,
        long.as_bytes(),
        b"{\"text\": \"\xff\"}",
        br#"{"note": "no text"}"#,
        br#"{"Text": "b"}"#,
        br#""c""#,
        br#"{"ID": [9], "text": 5}"#,
    ];
    sandbox.write_file("in.jsonl", lines.join(&b'\n'));
    let run = sandbox
        .run_extract(ENUM_SCHEMA, &["--input", "in.jsonl"])
        .assert_status(1);
    let run = run.assert_stderr_contains("9 records: 4 accepted, 1 too_long, 4 empty");
    assert!(
        run.stdout
            .starts_with(r#"{"id": 123456789012345678901234567890, "stage": "accepted""#)
    );
    let lines = &run.parse_stdout()[1..];
    assert_eq!(
        get_column(lines, "id"),
        json!(["blank", 3, "long", 5, 6, 7, 8, [9]])
    );
    assert_eq!(
        get_column(lines, "attempts"),
        json!([0, 0, 0, 0, 0, 1, 1, 1])
    );
    assert!(
        lines[1]["errors"][0]["message"]
            .to_string()
            .contains("line 3")
    );
    assert!(!run.stdout.contains("secret"));
}

#[test]
fn the_summary_gives_null_and_blank_percentages() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 2);
    let schema = r#"{"properties": {"a": {"const": null}, "b": {"const": " "}, "c": {"const": 0}},
        "required": ["a", "b", "c"], "type": "object"}"#;
    let run = sandbox
        .run_extract(schema, &["--input", "in.jsonl"])
        .assert_status(0);
    run.assert_stderr_contains("100.0%    0.0%  a\n   0.0%  100.0%  b\n   0.0%    0.0%  c");
}

#[test]
fn a_directory_has_one_record_per_file() {
    let sandbox = Sandbox::new();
    for name in ["b.txt", "a 文.md", "sub/c.txt", ".hidden"] {
        sandbox.write_file(&format!("in/{name}"), "text");
    }
    let run = sandbox
        .run_extract(ENUM_SCHEMA, &["--input", "in"])
        .assert_status(0);
    assert_eq!(
        get_column(&run.parse_stdout(), "id"),
        json!(["a 文.md", "b.txt", "sub/c.txt"])
    );
    let inside = sandbox.run_extract(ENUM_SCHEMA, &["--input", "in", "--output", "in/out.jsonl"]);
    inside.assert_failure(2, "inside the input directory");
}

#[test]
fn a_file_given_as_the_text_gets_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 2);
    sandbox
        .run_extract(ENUM_SCHEMA, &["in.jsonl"])
        .assert_stderr_contains("use --input");
}

#[test]
fn stdin_is_json_lines_text_or_a_table() {
    let sandbox = Sandbox::new();
    for (flags, stdin, ids) in [
        (
            &[][..],
            "\n{\"id\": \"a\", \"text\": \"x\"}\n",
            json!(["a"]),
        ),
        (&[], "{braces} in text\nsecond", json!([1, 2])),
        (&["--column", "body"], "id;body\na;x\n", json!(["a"])),
    ] {
        let command =
            sandbox.create_extract_command(ENUM_SCHEMA, &[&["--input", "-"], flags].concat());
        assert_eq!(
            get_column(
                &ProcessOutput::from_command(command, stdin)
                    .assert_status(0)
                    .parse_stdout(),
                "id"
            ),
            ids
        );
    }
}

#[test]
fn a_result_does_not_wait_for_the_next_record() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .create_extract_command(ENUM_SCHEMA, &["--input", "-"])
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut results = BufReader::new(child.stdout.take().unwrap()).lines();
    for id in 1..=2 {
        writeln!(stdin, "a record").unwrap();
        let result = results.next().unwrap().unwrap();
        assert!(
            result.starts_with(&format!(r#"{{"id": {id}, "#)),
            "{result}"
        );
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_prompt_and_the_statistics_go_to_stderr() {
    let flags = [
        "--show-prompt",
        "--stats",
        "--instructions",
        "Count them.",
        "Two cats",
    ];
    let run = Sandbox::new()
        .run_extract(ENUM_SCHEMA, &flags)
        .assert_status(0);
    let run = run
        .assert_stderr_contains("Count them.")
        .assert_stderr_contains("Two cats")
        .assert_stderr_contains("per token");
    assert!(run.parse_stdout().len() == 1 && run.parse_stdout()[0]["n"].is_number());
}
