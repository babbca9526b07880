//! `decode validate` and `decode lint`.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::{ProcessOutput, Sandbox, get_column, get_grammar_path};

fn run_validate(
    sandbox: &Sandbox,
    schema: &str,
    flags: &[&str],
    stdin: impl AsRef<[u8]>,
) -> ProcessOutput {
    ProcessOutput::from_command(
        sandbox.create_command(&[&["validate", "--schema", schema], flags].concat()),
        stdin,
    )
}

#[test]
fn one_completion_gives_one_line_and_an_exit_status() {
    let (sandbox, city) = (Sandbox::new(), get_grammar_path("city.json"));
    let accepted =
        run_validate(&sandbox, &city, &[], "{\n  \"city\": \" 杭州 \"\n}\n").assert_status(0);
    assert_eq!(
        accepted.stdout,
        "{\"id\": 1, \"stage\": \"accepted\", \"value\": {\"city\": \"杭州\"}}\n"
    );
    let padded = |bytes: usize| format!(r#"{{"city":"a"}}{}"#, " ".repeat(bytes - 12));
    run_validate(&sandbox, &city, &[], padded(8192)).assert_status(0);
    for (completion, stage) in [
        (padded(8193).into_bytes(), "size"),
        (Vec::new(), "parse"),
        (b"\"\xb3\xc9\"".to_vec(), "parse"),
    ] {
        assert_eq!(
            run_validate(&sandbox, &city, &[], completion)
                .assert_status(1)
                .parse_stdout()[0]["stage"],
            stage
        );
    }
    run_validate(&sandbox, &city, &["absent.json"], "").assert_failure(2, "absent.json");
}

#[test]
fn lines_are_validated_separately_in_any_encoding() {
    let (sandbox, city) = (Sandbox::new(), get_grammar_path("city.json"));
    let clean = run_validate(
        &sandbox,
        &city,
        &["--lines"],
        "{\"city\": \"成都\"}\n{\n{}\n",
    )
    .assert_status(1)
    .assert_stderr_contains("1 accepted, 1 schema, 1 parse");
    assert_eq!(
        get_column(&clean.parse_stdout(), "stage"),
        json!(["accepted", "parse", "schema"])
    );
    run_validate(&sandbox, &city, &["--lines"], "\n").assert_failure(2, "no completions");
    let saved = "\u{feff}{\"city\": \"成都\"}\r\n\r\n{\r\n{}";
    sandbox.write_file("回复 1.jsonl", saved);
    sandbox.write_file(
        "wide.jsonl",
        Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    for file in ["回复 1.jsonl", "wide.jsonl"] {
        assert_eq!(
            run_validate(&sandbox, &city, &["--lines", file], "").stdout,
            clean.stdout
        );
    }
}

#[test]
fn raw_lines_are_repaired_only_on_request() {
    let (sandbox, schema) = (
        Sandbox::new(),
        r#"{"properties": {"n": {"type": "integer"}}}"#,
    );
    let completions = format!(
        "{}\n{}\n{{}}\n",
        json!("```json\n{\"n\": 1}\n```"),
        json!(r#"{"n": "1"}"#)
    );
    let stages = |flags: &[&str]| {
        get_column(
            &run_validate(
                &sandbox,
                schema,
                &[&["--raw-lines"], flags].concat(),
                &completions,
            )
            .assert_status(1)
            .parse_stdout(),
            "stage",
        )
    };
    assert_eq!(stages(&[]), json!(["parse", "schema", "parse"]));
    assert_eq!(
        stages(&["--repair"]),
        json!(["accepted", "schema", "parse"])
    );
    assert_eq!(
        stages(&["--repair", "--coerce", "n"]),
        json!(["accepted", "accepted", "parse"])
    );
}

#[test]
fn the_date_order_and_the_time_zone_reach_the_contract() {
    let sandbox = Sandbox::new();
    let schema = r#"{"format": "date-time", "x-verbatim": true}"#;
    for (date_order, time_zone, expected) in [
        ("dmy", "-05:00", "accepted"),
        ("mdy", "-05:00", "business"),
        ("dmy", "Asia/Shanghai", "business"),
    ] {
        let flags = [
            "--text",
            "Meet on 03/04/2021 14:30",
            "--date-order",
            date_order,
            "--time-zone",
            time_zone,
        ];
        let run = run_validate(&sandbox, schema, &flags, r#""2021-04-03T19:30:00Z""#);
        assert_eq!(run.parse_stdout()[0]["stage"], expected, "{flags:?}");
    }
}

#[test]
fn the_text_and_the_date_reach_the_contract() {
    let sandbox = Sandbox::new();
    let verbatim = r#"{"x-verbatim": true}"#;
    run_validate(&sandbox, verbatim, &[], "\"上海\"").assert_failure(2, "--text");
    assert_eq!(
        run_validate(&sandbox, verbatim, &["--text", "去上海"], "\"上海\"").parse_stdout()[0]["spans"],
        json!({"": [1, 3]})
    );
    // Spans count line breaks as extraction does.
    sandbox.write_file("text.txt", "去\r\n上\r\n海\r\n");
    let run = run_validate(
        &sandbox,
        verbatim,
        &["--text-file", "text.txt"],
        r#""上\n海""#,
    );
    assert_eq!(run.parse_stdout()[0]["spans"], json!({"": [2, 5]}));
    let on = |today| {
        run_validate(
            &sandbox,
            &get_grammar_path("city-and-date.json"),
            &["--today", today],
            r#"{"city": "Oslo", "date": "2026-10-02"}"#,
        )
    };
    on("2026-10-02").assert_status(0);
    assert_eq!(
        on("2026-10-03").assert_status(1).parse_stdout()[0]["stage"],
        "business"
    );
}

#[test]
fn a_result_does_not_wait_for_the_end_of_the_input() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .create_command(&["validate", "--schema", "true", "--lines"])
        .spawn()
        .unwrap();
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(b"[1, 2]\r\n")
        .unwrap();
    let line = BufReader::new(child.stdout.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    assert!(line.contains("accepted") && child.wait().unwrap().success());
}

#[test]
fn lint_fails_on_warnings_and_errors() {
    let sandbox = Sandbox::new();
    let lint = |arguments: &[&str]| {
        ProcessOutput::from_command(sandbox.create_command(&[&["lint"], arguments].concat()), "")
    };
    let city = get_grammar_path("city.json");
    assert!(
        lint(&[&city])
            .assert_status(0)
            .stdout
            .contains("[no-version]\n  fix: ")
    );
    lint(&[&city, "--strict"]).assert_status(1);
    assert_eq!(
        lint(&[&city, "--strict", "--allow", "no-version"])
            .assert_status(0)
            .stdout,
        ""
    );

    let union = |maximum| {
        json!({"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 5, "maximum": maximum}]})
            .to_string()
    };
    let findings = lint(&[&union(4), "--json"]).assert_status(1).parse_stdout();
    assert_eq!(
        (
            get_column(&findings, "check"),
            get_column(&findings, "pointer")
        ),
        (json!(["unsatisfiable"]), json!(["/anyOf/1"]))
    );
    lint(&[&union(5)]).assert_status(0);
    lint(&[r#"{"properties": {"total": {}}, "x-rules": [{"rule": "totl > 0"}]}"#])
        .assert_failure(2, "did you mean `total`");
}
