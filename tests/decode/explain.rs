//! `decode explain`, and the other commands that only describe.

use crate::support::{ProcessOutput, Sandbox};

const SCHEMA: &str = r#"{"type": "object", "required": ["code", "twice"], "properties": {
    "code": {"type": "string", "maxLength": 2},
    "twice": {"type": "string", "pattern": "^(.+)\\1$"}}}"#;

fn run_explain(schema: &str, prefix: &str) -> ProcessOutput {
    let sandbox = Sandbox::new();
    let flags = [
        "explain",
        "--schema",
        schema,
        "--model",
        "tiny.gguf",
        "--prefix",
        prefix,
    ];
    ProcessOutput::from_command(sandbox.create_command(&flags), "")
}

#[test]
fn it_separates_mask_keywords_from_validator_keywords() {
    let run = run_explain(SCHEMA, "").assert_status(0);
    let (mask, rest) = run.stdout.split_once("Left to the validator").unwrap();
    assert!(
        mask.contains("maxLength") && !mask.contains("pattern"),
        "{mask}"
    );
    assert!(
        rest.contains("pattern at /properties/twice/pattern"),
        "{rest}"
    );
}

#[test]
fn it_leaves_verbatim_numbers_and_dates_to_the_validator() {
    let schema = r#"{"properties": {"name": {"type": "string", "x-verbatim": true},
        "total": {"type": "number", "x-verbatim": true},
        "due": {"type": "string", "format": "date", "x-verbatim": true}}}"#;
    let run = run_explain(schema, "").assert_status(0);
    let (mask, rest) = run.stdout.split_once("Left to the validator").unwrap();
    assert!(mask.contains("x-verbatim\n"), "{mask}");
    let is_listed = |name| rest.contains(&format!("x-verbatim at /properties/{name}/"));
    assert_eq!(["name", "total", "due"].map(is_listed), [false, true, true]);
}

#[test]
fn it_shows_what_follows_a_prefix() {
    let run = run_explain(SCHEMA, r#"{"code": "上海"#).assert_status(0);
    assert!(
        run.stdout.contains(r#"forced    `", "twice": "`"#),
        "{run:#?}"
    );
    assert!(run.stdout.contains("`\"`\n"), "{run:#?}");
}

#[test]
fn it_names_the_byte_and_the_keyword_that_reject_a_prefix() {
    let run = run_explain(SCHEMA, r#"{"code": "上海市"#).assert_status(1);
    assert!(run.stdout.contains("rejected at byte 16"), "{run:#?}");
    assert!(
        run.stdout
            .contains("maxLength at /properties/code/maxLength"),
        "{run:#?}"
    );
}

#[test]
fn extraction_reports_an_unenforced_keyword_once() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 3);
    let run = sandbox.run_extract(SCHEMA, &["--input", "in.jsonl", "--max-tokens", "20"]);
    assert_eq!(
        run.stderr.matches("/properties/twice/pattern").count(),
        1,
        "{run:#?}"
    );
}

#[test]
fn version_completions_and_pull_print_information() {
    let sandbox = Sandbox::new();
    for (arguments, expected_output) in [
        (&["--version"][..], "back ends: CPU"),
        (&["completions", "bash"], "--retry-failed"),
        (&["pull"], "smollm2-360m"),
    ] {
        let run =
            ProcessOutput::from_command(sandbox.create_command(arguments), "").assert_status(0);
        assert!(run.stdout.contains(expected_output), "{run:#?}");
    }
}
