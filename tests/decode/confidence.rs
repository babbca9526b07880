//! `--confidence`, `--min-confidence` and calibration.

use serde_json::{Value, json};

use crate::support::{ENUM_SCHEMA, Sandbox, get_column, parse_csv, parse_json_lines};

fn split_flags(flags: &str) -> Vec<&str> {
    flags.split(' ').collect()
}

#[test]
fn a_record_under_the_minimum_has_a_candidate_value_and_no_retry() {
    let sandbox = Sandbox::new();
    let get_line = |flags: &str, status| {
        let run = sandbox.run_extract(
            ENUM_SCHEMA,
            &split_flags(&format!("--result-line Hi{flags}")),
        );
        run.assert_status(status).parse_stdout().remove(0)
    };
    let (plain, rated) = (get_line("", 0), get_line(" --confidence", 0));
    let total = rated["confidence"][""].as_f64().unwrap();
    assert_eq!(
        (&plain["value"], plain.get("confidence")),
        (&rated["value"], None)
    );
    assert_eq!(rated["confidence"], json!({"": total, "/n": total}));
    assert_eq!(get_line(&format!(" --min-confidence {total}"), 0), rated);
    assert_eq!(
        get_line(&format!(" --min-confidence {}", total + 0.001), 1),
        json!({"stage": "low_confidence", "candidate_value": plain["value"],
            "confidence": rated["confidence"], "attempts": 1})
    );
    (sandbox.run_extract(ENUM_SCHEMA, &["--min-confidence", "90", "Hi"]))
        .assert_status(2)
        .assert_stderr_contains("a number from 0 to 1");
}

#[test]
fn a_rejected_record_stays_rejected_and_has_no_confidence() {
    let flags = split_flags("--result-line Hi --min-confidence 0");
    let run = Sandbox::with_completion("250")
        .run_extract(r#"{"type": "integer", "maximum": 100}"#, &flags);
    let line = run.parse_stdout().remove(0);
    assert_eq!(
        (&line["stage"], line.get("confidence")),
        (&json!("clipped"), None)
    );
}

#[test]
fn a_table_has_confidence_columns_and_a_retry_may_lower_the_minimum() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", "text\none\ntwo\n");
    let run = |flags: &str| {
        sandbox.run_extract(
            ENUM_SCHEMA,
            &split_flags(&format!("--input in.csv -o out.csv{flags}")),
        )
    };
    run(" --min-confidence 1")
        .assert_status(1)
        .assert_stderr_contains("2 low_confidence");
    let rows = parse_csv(&sandbox.read_file("out.csv"));
    assert_eq!(
        rows[0].join(" "),
        "text stage n notes confidence confidence.n candidate_value"
    );
    assert_eq!(rows[1][1..3], ["low_confidence", ""]);
    let candidate: Value = serde_json::from_str(&rows[1][6]).unwrap();

    run("")
        .assert_status(2)
        .assert_stderr_contains("--confidence");
    run(" --min-confidence 0 --retry-failed").assert_status(0);
    let row = &parse_csv(&sandbox.read_file("out.csv"))[1];
    assert_eq!(
        row[1..3],
        ["accepted".to_owned(), candidate["n"].to_string()]
    );
    assert_eq!((&row[4..6], &*row[6]), (&rows[1][4..6], ""));
}

#[test]
fn an_exploded_row_has_the_confidence_of_its_item() {
    let sandbox = Sandbox::with_completion("[1,2]");
    let schema = r#"{"type": "array", "items": {"type": "integer"}}"#;
    sandbox.write_file("in.csv", "text\n1 and then 7\n");
    let flags = "--input in.csv --confidence --no-grounding --whitespace compact";
    let line = sandbox
        .run_extract(schema, &split_flags(flags))
        .parse_stdout()
        .remove(0);
    let flags = format!("{flags} -o out.csv --explode value");
    sandbox
        .run_extract(schema, &split_flags(&flags))
        .assert_status(0);
    let rows = parse_csv(&sandbox.read_file("out.csv"));
    let index = rows[0]
        .iter()
        .position(|it| it == "confidence.value")
        .unwrap();
    let expected = ["/0", "/1"].map(|it| line["confidence"][it].to_string());
    assert_ne!(expected[0], expected[1]);
    assert_eq!([rows[1][index].clone(), rows[2][index].clone()], expected);
}

#[test]
fn calibration_follows_the_labels_and_a_resumed_run_keeps_its_scale() {
    let sandbox = Sandbox::with_completion("7");
    sandbox.write_file("in.txt", "a\nb\n");
    let run = |label: u8, flags: &str| {
        let lines = (0..30).map(|it| format!("{{\"text\": \"t{it}\", \"expected\": {label}}}\n"));
        sandbox.write_file("examples.jsonl", String::from_iter(lines));
        let flags = format!("--input in.txt --examples examples.jsonl --confidence{flags}");
        sandbox
            .run_extract(r#"{"enum": [7, 8]}"#, &split_flags(&flags))
            .assert_status(0)
    };
    let get_total = |line: &Value| line["confidence"][""].as_f64().unwrap();
    let correct = run(7, "").assert_stderr_contains("calibrating confidence on 30 examples");
    let wrong = run(8, "")
        .assert_stderr_contains("calibrated in")
        .parse_stdout();
    assert!(get_total(&correct.parse_stdout()[0]) > 0.9, "{correct:?}");
    assert!(get_total(&wrong[0]) < 0.2, "{wrong:?}");

    run(8, " -o out.jsonl --limit 1");
    assert!(!run(8, " -o out.jsonl").stderr.contains("calibrat"));
    let resumed = parse_json_lines(&sandbox.read_file("out.jsonl"));
    assert_eq!(
        get_column(&resumed, "confidence"),
        get_column(&wrong, "confidence")
    );
}
