//! `--regex`, `--choice` and `--grammar`.

use maskwright::llama::testing::{TinyModel, VocabularyKind};
use serde_json::json;

use crate::support::{ProcessOutput, Sandbox, get_column, get_grammar_path};

fn run_with_model(sandbox: &Sandbox, arguments: &[&str]) -> ProcessOutput {
    sandbox.run_command(&[arguments, &["--model", "tiny.gguf", "--threads", "1"]].concat())
}

#[test]
fn an_output_that_could_continue_ends_when_the_model_ends_it() {
    let sandbox = Sandbox::with_completion("250");
    sandbox.write_file("digits.gbnf", "root ::= [0-9]+\r\n");
    for arguments in [
        &["--regex", "[0-9]+", "text"][..],
        &["--choice", "2", "--choice", "250", "text"],
        &["--grammar", "digits.gbnf", "text"],
    ] {
        assert_eq!(
            run_with_model(&sandbox, arguments).assert_status(0).stdout,
            "250\n"
        );
    }
}

#[test]
fn a_regex_that_cuts_or_pads_a_number_stops_at_clipped() {
    let sandbox = Sandbox::with_completion("250");
    for regex in ["[0-9]{2}", r"\d\d", "[0-9]{4}"] {
        run_with_model(&sandbox, &["--regex", regex, "text"])
            .assert_failure(1, "stopped at clipped");
    }
    let run = run_with_model(
        &sandbox,
        &["--regex", "[0-9]{2}", "--accept-clipped", "text"],
    );
    assert_eq!(run.assert_status(0).stdout, "25\n");
    assert_eq!(
        run_with_model(&sandbox, &["--regex", "[0-9]{3}", "text"]).stdout,
        "250\n"
    );
}

#[test]
fn a_random_model_gives_no_invalid_output() {
    for kind in [VocabularyKind::BytePairs, VocabularyKind::SentencePiece] {
        let sandbox = Sandbox::with_model(TinyModel::new(kind));
        sandbox.write_records("in.jsonl", 4);
        sandbox.write_file(
            "pair.lark",
            r#"start: "(" %json {"type": "boolean"} ("é" | start) ")""#,
        );
        let mut accepted_count = 0;
        for path in ["pair.lark".to_owned(), get_grammar_path("select.lark")] {
            let flags = [
                "--input",
                "in.jsonl",
                "--temperature",
                "1",
                "--max-tokens",
                "100",
            ];
            let lines = run_with_model(&sandbox, &[&["--grammar", &path], &flags[..]].concat())
                .parse_stdout();
            assert_eq!(lines.len(), 4);
            for line in lines {
                assert!(
                    line["value"].is_string() || line["stage"] == "truncated",
                    "{line}"
                );
                accepted_count += usize::from(line["stage"] == "accepted");
            }
        }
        assert!(accepted_count > 0);
    }
}

#[test]
fn a_run_does_not_continue_under_another_grammar() {
    let sandbox = Sandbox::with_completion("a");
    sandbox.write_records("in.jsonl", 2);
    let run_records = |grammar: &str| {
        sandbox.write_file("g.gbnf", grammar);
        run_with_model(
            &sandbox,
            &[
                "--grammar",
                "g.gbnf",
                "--input",
                "in.jsonl",
                "--output",
                "out.csv",
            ],
        )
    };
    run_records("root ::= [a-z]").assert_status(0);
    assert!(
        sandbox
            .read_file("out.csv")
            .lines()
            .next()
            .unwrap()
            .contains("value")
    );
    run_records("root ::= [a-y]")
        .assert_status(2)
        .assert_stderr_contains("the schema");
}

#[test]
fn validate_checks_plain_text() {
    let sandbox = Sandbox::new();
    let validate = |arguments: &[&str], stdin: &str| {
        ProcessOutput::from_command(
            sandbox.create_command(&[&["validate"], arguments].concat()),
            stdin,
        )
    };
    let lines = validate(&["--regex", "-?[0-9]{2}"], "25\n")
        .assert_status(0)
        .parse_stdout();
    assert_eq!(lines[0]["value"], "25");
    let path = get_grammar_path("arithmetic.gbnf");
    let lines = validate(&["--grammar", &path, "--lines"], "1 + 2\n1 + + 2\n")
        .assert_status(1)
        .parse_stdout();
    assert_eq!(get_column(&lines, "stage"), json!(["accepted", "schema"]));
    assert!(
        lines[1]["errors"][0]["message"]
            .as_str()
            .unwrap()
            .ends_with("line 1, column 5")
    );
}

#[test]
fn an_invalid_grammar_is_refused_before_the_model_loads() {
    let sandbox = Sandbox::new();
    sandbox.write_file("bad.lark", "start: item");
    for (arguments, expected) in [
        (
            ["--grammar", "bad.lark"],
            "bad.lark: line 1, column 8: the rule `item` is not defined",
        ),
        (
            ["--regex", "a("],
            "--regex: the regex is invalid: `(` is never closed, at character 2",
        ),
    ] {
        (sandbox.run_command(&[&arguments[..], &["--model", "absent.gguf", "text"]].concat()))
            .assert_failure(2, expected);
    }
    sandbox
        .run_command(&["--regex", "a", "--choice", "a", "text"])
        .assert_status(2);
}

#[test]
fn explain_and_compare_take_a_grammar() {
    let sandbox = Sandbox::with_completion("no");
    let choices = ["--choice", "yes", "--choice", "no"];
    let explain = |prefix| {
        sandbox.run_command(
            &[
                &["explain", "--model", "tiny.gguf", "--prefix", prefix],
                &choices[..],
            ]
            .concat(),
        )
    };
    assert!(
        explain("y")
            .assert_status(0)
            .stdout
            .contains("forced    `es`")
    );
    assert!(
        explain("yo")
            .assert_status(1)
            .stdout
            .contains("by       the choices")
    );

    sandbox.write_file(
        "fixtures.jsonl",
        "{\"text\": \"a\", \"expected\": \"no\"}\n{\"text\": \"b\", \"expected\": \"yes\"}\n",
    );
    let arguments = [&["compare", "--fixtures", "fixtures.jsonl"], &choices[..]].concat();
    let table = run_with_model(&sandbox, &arguments).assert_status(0).stdout;
    assert!(
        table.contains("constrained") && table.contains("50"),
        "{table}"
    );
    run_with_model(&sandbox, &[&arguments[..], &["--modes", "json"]].concat())
        .assert_failure(2, "needs a schema");
}
