//! `decode compare`.

use serde_json::{Value, json};

use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, get_grammar_path};

const LIST: &str = r#"{"type": "array", "items": {"type": "integer"}}"#;

fn run_compare(sandbox: &Sandbox, schema: &str, flags: &[&str]) -> ProcessOutput {
    let fixed = [
        "compare",
        "--schema",
        schema,
        "--model",
        "tiny.gguf",
        "--threads",
        "1",
        "--fixtures",
        "fixtures.jsonl",
    ];
    ProcessOutput::from_command(sandbox.create_command(&[&fixed, flags].concat()), "")
}

fn get_report(sandbox: &Sandbox, schema: &str, flags: &[&str]) -> Value {
    serde_json::from_str(
        &run_compare(sandbox, schema, &[flags, &["--json"]].concat())
            .assert_status(0)
            .stdout,
    )
    .unwrap()
}

fn get_by_mode(report: &Value, key: &str) -> Value {
    report["modes"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(mode, scores)| (mode, scores[key].clone()))
        .collect()
}

#[test]
fn each_mode_applies_its_own_mask_and_repair() {
    // Only repair or the schema's mask gets this model past its preamble.
    let sandbox = Sandbox::with_completion("A:[7]");
    sandbox.write_file(
        "fixtures.jsonl",
        "{\"text\": \"seven\", \"expected\": [7]}\n{\"text\": \"eight\", \"expected\": [8]}\n",
    );
    let all = get_report(&sandbox, LIST, &["--html", "report.html"]);
    let modes = &all["modes"];
    assert_eq!(
        Vec::from_iter(modes.as_object().unwrap().keys()),
        [
            "prompt",
            "json",
            "retry",
            "constrained",
            "constrained-retry"
        ]
    );
    assert_eq!(modes["prompt"]["stages"]["parse"], 2);
    assert_eq!(
        (
            &modes["json"]["stages"]["parse"],
            &modes["retry"]["repaired"]
        ),
        (&json!(0), &json!(2))
    );
    for mode in ["retry", "constrained", "constrained-retry"] {
        let scores =
            ["valid", "field_accuracy", "valid_but_wrong"].map(|key| modes[mode][key].clone());
        assert_eq!(scores, [json!(1.0), json!(0.5), json!(1)], "{mode}");
    }
    // A list can only start with a bracket, and no JSON starts with the preamble.
    let page = sandbox.read_file("report.html");
    assert!(page.contains(r#"<mark class="forced">[</mark>7]"#));
    assert!(page.contains(r#"<del>A</del><mark class="overridden">"#));

    // First attempts that were shared score as they do alone.
    let alone = get_report(&sandbox, LIST, &["--modes", "prompt,constrained"]);
    for key in ["stages", "attempts", "prompt_tokens", "output_tokens"] {
        assert_eq!(
            get_by_mode(&alone, key),
            json!({"prompt": modes["prompt"][key], "constrained": modes["constrained"][key]})
        );
    }
}

#[test]
fn a_masked_random_model_never_fails_parse_or_schema() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "fixtures.jsonl",
        std::fs::read(get_grammar_path("fixtures/city-zh.jsonl")).unwrap(),
    );
    let flags = [
        "--limit",
        "6",
        "--unmasked-tokens",
        "8",
        "--examples",
        "one.jsonl",
    ];
    sandbox.write_file(
        "one.jsonl",
        r#"{"text": "Oslo", "expected": {"status": "ok", "city": "Oslo"}}"#,
    );
    let report = get_report(
        &sandbox,
        &get_grammar_path("city-or-clarification.json"),
        &flags,
    );
    assert_eq!(
        (&report["records"], &report["modes"]["prompt"]["valid"]),
        (&json!(6), &json!(0.0))
    );
    for mode in ["constrained", "constrained-retry"] {
        let stages = &report["modes"][mode]["stages"];
        assert_eq!(
            (&stages["parse"], &stages["schema"]),
            (&json!(0), &json!(0))
        );
    }
}

#[test]
fn the_unmasked_modes_get_a_plain_prompt() {
    let sandbox = Sandbox::with_completion("{}");
    sandbox.write_file("fixtures.jsonl", r#"{"text": "a"}"#);
    let maybe = json!({"type": ["string", "null"]});
    let fields = json!({"name": {"type": "string"}, "near": maybe, "kind": {"enum": ["pub", "bar", null]}, "open": {"type": ["boolean", "null"]}});
    let schema = json!({"type": "object", "properties": fields, "required": ["name", "near", "kind", "open"]}).to_string();
    let prompt = |flags: &[&str]| {
        get_report(&sandbox, &schema, &[&["--modes", "prompt"], flags].concat())["unmasked_prompt"]
            .take()
    };
    assert!(prompt(&[]).is_string());
    assert!(prompt(&["--same-prompt"]).is_null());
}

#[test]
fn a_baseline_fails_the_run_and_names_the_change() {
    let sandbox = Sandbox::with_completion("[7]");
    sandbox.write_file("fixtures.jsonl", r#"{"text": "seven", "expected": [7]}"#);
    sandbox.write_file(
        "old.json",
        get_report(&sandbox, LIST, &["--modes", "constrained"]).to_string(),
    );
    let flags = ["--modes", "constrained", "--baseline", "old.json"];
    let same = run_compare(&sandbox, LIST, &flags)
        .assert_status(0)
        .assert_stderr_contains("no input or setting has changed");
    assert!(same.stdout.contains("field accuracy"));
    let other = Sandbox::with_completion("[8]");
    std::fs::copy(other.get_path("tiny.gguf"), sandbox.get_path("tiny.gguf")).unwrap();
    run_compare(&sandbox, LIST, &flags)
        .assert_status(1)
        .assert_stderr_contains("constrained: field_accuracy fell from 1.000 to 0.000")
        .assert_stderr_contains("changed since the baseline: model\n");
    run_compare(
        &sandbox,
        LIST,
        &["--modes", "json", "--baseline", "old.json"],
    )
    .assert_failure(2, "none of the modes");
}

#[test]
fn the_baseline_status_is_in_the_json_and_html_reports() {
    let sandbox = Sandbox::with_completion("[7]");
    sandbox.write_file(
        "fixtures.jsonl",
        r#"{"id": "a", "text": "seven", "expected": [7]}"#,
    );
    let run_against_baseline = |flags: &[&str], exit_code, expected_status: &str| {
        let fixed = "--modes constrained --baseline old.json --json --html report.html";
        let flags = [&Vec::from_iter(fixed.split(' ')), flags].concat();
        let stdout = run_compare(&sandbox, LIST, &flags)
            .assert_status(exit_code)
            .stdout;
        let new: Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!(new["baseline"]["status"], expected_status);
        assert!(
            sandbox
                .read_file("report.html")
                .contains(&format!("<h2>Baseline: {expected_status}</h2>"))
        );
        new
    };
    sandbox.write_file(
        "old.json",
        get_report(&sandbox, LIST, &["--modes", "constrained"]).to_string(),
    );
    // A report that has a `baseline` key is a baseline too.
    sandbox.write_file(
        "old.json",
        run_against_baseline(&[], 0, "passed").to_string(),
    );
    run_against_baseline(&["--ignore-case"], 1, "incomparable");

    std::fs::copy(
        Sandbox::with_completion("[8]").get_path("tiny.gguf"),
        sandbox.get_path("tiny.gguf"),
    )
    .unwrap();
    let regressed = run_against_baseline(&[], 1, "regressed");
    assert_eq!(
        regressed["baseline"]["changed_records"],
        json!([{"mode": "constrained", "id": "a",
            "before": {"stage": "accepted", "wrong_fields": []},
            "after": {"stage": "accepted", "wrong_fields": [""]}}])
    );
    assert!(
        sandbox
            .read_file("report.html")
            .contains("is now wrong in the value")
    );

    // Every score equals the baseline's.
    sandbox.write_file(
        "fixtures.jsonl",
        r#"{"id": "a", "text": "eight", "expected": [8]}"#,
    );
    run_against_baseline(&[], 1, "incomparable");
}

#[test]
fn a_report_of_release_0_1_0_is_a_baseline() {
    let sandbox = Sandbox::with_completion("[7]");
    sandbox.write_file("fixtures.jsonl", r#"{"text": "seven", "expected": [7]}"#);
    sandbox.write_file("old.json", include_str!("data/report-0.1.0.json"));
    let flags = ["--modes", "constrained", "--baseline", "old.json"];
    run_compare(&sandbox, LIST, &flags)
        .assert_status(0)
        .assert_stderr_contains("the baseline does not list its records");
    std::fs::copy(
        Sandbox::with_completion("[8]").get_path("tiny.gguf"),
        sandbox.get_path("tiny.gguf"),
    )
    .unwrap();
    run_compare(&sandbox, LIST, &flags)
        .assert_status(1)
        .assert_stderr_contains("accuracy of the value fell from 1.000 to 0.000")
        .assert_stderr_contains("valid_but_wrong rose");
}

#[test]
fn a_report_stores_the_settings_of_release_0_1_0() {
    let sandbox = Sandbox::with_completion("[7]");
    sandbox.write_file("fixtures.jsonl", r#"{"text": "seven", "expected": [7]}"#);
    let mut released: Value = serde_json::from_str(include_str!("data/report-0.1.0.json")).unwrap();
    released["settings"]["release"] = json!(env!("CARGO_PKG_VERSION"));
    for added_setting in [
        "context_length",
        "date_order",
        "time_zone",
        "min_confidence",
    ] {
        released["settings"][added_setting] = Value::Null;
    }
    released["settings"]["confidence"] = json!(false);
    let report = get_report(&sandbox, LIST, &["--modes", "constrained"]);
    assert_eq!(report["settings"], released["settings"]);
    assert_eq!(report["prompt"]["name"], released["prompt"]["name"]);
}

#[test]
fn the_released_rust_path_opens_a_released_report() {
    use maskwright::extract::compare;

    let baseline = compare::Baseline::parse(include_str!("data/report-0.1.0.json")).unwrap();
    assert!(baseline.has(compare::Mode::Constrained));
    let _: fn(&compare::Report) -> String = compare::table;
    let _: fn(_, _, &[compare::Run], _) -> String = compare::page;
}

#[test]
fn an_invalid_label_produces_a_notice() {
    let sandbox = Sandbox::new();
    let schema = r#"{"type": "object", "required": ["n", "m"],
        "properties": {"n": {"enum": [1]}, "m": {"enum": [2]}, "k": {"enum": [3]}}}"#;
    let notices = |line: &str| {
        let first = r#"{"text": "a", "expected": {"n": 1}}"#;
        sandbox.write_file("fixtures.jsonl", format!("{first}\r\n\r\n{line}"));
        run_compare(&sandbox, schema, &["--modes", "constrained"])
            .assert_status(0)
            .stderr
    };
    assert_eq!(
        notices(r#"{"Text": "b", "Expected": {"m": 2, "k": null}}"#),
        ""
    );
    for (line, expected_message) in [
        (
            r#"{"text": "b", "label": {"n": 1}}"#,
            "only validity is scored (1 of 2",
        ),
        (
            r#"{"text": "b", "expected": {"N": 1}}"#,
            "names no field \"N\"",
        ),
        (
            r#"{"text": "b", "expected": {"n": "1"}}"#,
            "(1 of 2 fixtures): /n: ",
        ),
        (
            r#"{"text": "b", "expected": "{\"n\": 1}"}"#,
            "must be an object",
        ),
    ] {
        let stderr = notices(line);
        assert!(
            stderr.contains("fixtures.jsonl: line 3: ") && stderr.contains(expected_message),
            "{stderr}"
        );
    }
}

#[test]
fn invalid_files_are_rejected_before_the_model_runs() {
    let sandbox = Sandbox::new();
    let fixtures = "{\"text\": \"a\"}\n";
    sandbox.write_file("fixtures.jsonl", fixtures);
    run_compare(&sandbox, ENUM_SCHEMA, &["--html", "fixtures.jsonl"])
        .assert_failure(2, "does not end in .html");
    assert_eq!(sandbox.read_file("fixtures.jsonl"), fixtures);
    run_compare(&sandbox, ENUM_SCHEMA, &["--html", "absent/report.html"])
        .assert_failure(2, "absent/report.html");
    run_compare(&sandbox, ENUM_SCHEMA, &["--baseline", "fixtures.jsonl"])
        .assert_failure(2, "not a report");
    sandbox.write_file("fixtures.jsonl", "{\"text\": \"a\"}\n{\"txt\": \"b\"}\n");
    run_compare(&sandbox, ENUM_SCHEMA, &[]).assert_failure(2, "line 2");
    sandbox.write_file("fixtures.jsonl", fixtures.repeat(100_001));
    run_compare(&sandbox, ENUM_SCHEMA, &[]).assert_failure(2, "over the limit of 100000 fixtures");
}

#[test]
fn several_models_are_scored_side_by_side_without_the_examples() {
    let sandbox = Sandbox::with_completion("[7]");
    std::fs::copy(
        Sandbox::with_completion("[8]").get_path("tiny.gguf"),
        sandbox.get_path("other.gguf"),
    )
    .unwrap();
    let example = "{\"text\": \"8\", \"expected\": [8]}\n";
    sandbox.write_file("examples.jsonl", example);
    sandbox.write_file(
        "fixtures.jsonl",
        format!("{example}{{\"text\": \"7 or 8\", \"expected\": [7]}}\n"),
    );
    let flags = "--model other.gguf --examples examples.jsonl --modes constrained --no-grounding \
                 --target-precision 0.9 --html report.html";
    let flags = Vec::from_iter(flags.split(' '));
    let reports = get_report(&sandbox, LIST, &flags);
    for (index, (name, f1)) in [("tiny.gguf", 1.0), ("other.gguf", 0.0)]
        .into_iter()
        .enumerate()
    {
        let (report, scores) = (&reports[index], &reports[index]["modes"]["constrained"]);
        assert_eq!(
            (&report["model"]["name"], &report["records"]),
            (&json!(name), &json!(1))
        );
        assert_eq!(
            (&scores["items"]["f1"], scores["threshold"].is_object()),
            (&json!(f1), index == 0)
        );
    }
    assert_eq!(
        sandbox
            .read_file("report.html")
            .matches("<polyline")
            .count(),
        2
    );
    let run = run_compare(&sandbox, LIST, &flags)
        .assert_stderr_contains("also examples are excluded: 1, from id 1");
    let summary = run.stdout.split_once("Models side by side").unwrap().1;
    let row = summary
        .lines()
        .find(|it| it.contains("record accuracy"))
        .unwrap();
    assert_eq!(
        Vec::from_iter(row.split_whitespace().skip(2)),
        ["100.0%", "0.0%"]
    );

    sandbox.write_file("fixtures.jsonl", example);
    run_compare(&sandbox, LIST, &flags).assert_failure(2, "every fixture is also an example");
}
