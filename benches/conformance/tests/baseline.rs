//! `--baseline` and `--update-baseline`, through the executable.

use std::fs;
use std::path::Path;
use std::process::Command;

const PASSING_TESTS: &str = r#"[{"valid": true, "data": 1}]"#;
const FAILING_TESTS: &str = r#"[{"valid": true, "data": "text"}]"#;

/// Runs one integer schema with each of `tests`. Returns the exit code and the standard output.
fn run_cases(directory: &Path, tests: &[&str], should_update: bool) -> (i32, String) {
    let format_case =
        |tests| format!("{{\"schema\": {{\"type\": \"integer\"}}, \"tests\": {tests}}}\n");
    let lines: String = tests.iter().map(format_case).collect();
    fs::write(directory.join("cases.jsonl"), lines).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_conformance"))
        .current_dir(directory)
        .args(["cases.jsonl", "--baseline", "baseline.json"])
        .args(should_update.then_some("--update-baseline"))
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

#[test]
fn a_baseline_can_only_improve() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let read_baseline = || fs::read_to_string(directory.join("baseline.json")).unwrap();
    let assert_run = |tests: &[&str], should_update, expected_code, expected_text| {
        let (code, output) = run_cases(directory, tests, should_update);
        assert!(
            code == expected_code && output.contains(expected_text),
            "exit code {code}: {output}"
        );
    };
    let initial_tests = [PASSING_TESTS, FAILING_TESTS];
    assert_run(&initial_tests, false, 2, "");
    assert_run(&initial_tests, true, 0, "Updated");
    assert_run(&initial_tests, false, 0, "matches");

    // An equal pass rate does not hide a regression, and removing a failing case is not a fix.
    let initial_baseline = read_baseline();
    assert_run(
        &[FAILING_TESTS, PASSING_TESTS],
        true,
        1,
        "REGRESSION blocked cases/1",
    );
    assert_run(
        &[PASSING_TESTS],
        true,
        1,
        "REGRESSION cases: 1 cases, expected 2",
    );
    assert_run(&[PASSING_TESTS; 2], false, 1, "IMPROVEMENT blocked cases/2");
    assert_eq!(read_baseline(), initial_baseline);

    assert_run(&[PASSING_TESTS; 2], true, 0, "Updated");
    assert_run(&initial_tests, false, 1, "REGRESSION blocked cases/2");
}
