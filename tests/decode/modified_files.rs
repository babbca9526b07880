//! A run detects concurrent changes to its files, and never destroys a user's files or edits.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};

use crate::resume::wait_until;
use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, parse_json_lines};

/// With `--max-tokens 1`, each record stops at `truncated`.
fn run_rejected(sandbox: &Sandbox, output: &str) {
    sandbox.write_records("in.jsonl", 3);
    let flags = [
        "--input",
        "in.jsonl",
        "--output",
        output,
        "--max-tokens",
        "1",
    ];
    sandbox
        .run_extract(ENUM_SCHEMA, &[&flags[..], &["--overwrite"]].concat())
        .assert_status(1);
}

fn retry_failed(sandbox: &Sandbox, output: &str) -> ProcessOutput {
    sandbox.run_extract(
        ENUM_SCHEMA,
        &["--input", "in.jsonl", "--output", output, "--retry-failed"],
    )
}

/// Replaces the first occurrence of `old`, and returns the new content.
#[track_caller]
fn edit_file(sandbox: &Sandbox, name: &str, old: &str, new: &str) -> String {
    let content = sandbox.read_file(name);
    assert!(content.contains(old), "no {old:?} in {content}");
    sandbox.write_file(name, content.replacen(old, new, 1));
    sandbox.read_file(name)
}

/// Leaves only the keys that release 0.1.0 wrote, which are also those of an interrupted run.
fn remove_row_digests(sandbox: &Sandbox, name: &str) {
    let mut manifest: serde_json::Value = serde_json::from_str(&sandbox.read_file(name)).unwrap();
    manifest.as_object_mut().unwrap().remove("rejected_digests");
    sandbox.write_file(name, manifest.to_string());
}

#[cfg(unix)]
#[test]
fn an_output_that_changes_during_the_run_fails_it() {
    for change in ["deleted", "replaced", "truncated", "edited"] {
        for remaining_input in ["", "two\n"] {
            let sandbox = Sandbox::new();
            let (flags, path) = (
                ["--input", "-", "--output", "out.jsonl"],
                sandbox.get_path("out.jsonl"),
            );
            let mut child = sandbox
                .create_extract_command(ENUM_SCHEMA, &flags)
                .spawn()
                .unwrap();
            let mut stdin = child.stdin.take().unwrap();
            writeln!(stdin, "one").unwrap();
            wait_until(|| fs::read(&path).is_ok_and(|it| it.ends_with(b"\n")));
            let content = sandbox.read_file("out.jsonl");
            match change {
                "deleted" => fs::remove_file(&path).unwrap(),
                "replaced" => {
                    sandbox.write_file("copy", content);
                    fs::rename(sandbox.get_path("copy"), &path).unwrap();
                }
                "truncated" => sandbox.write_file("out.jsonl", ""),
                _ => sandbox.write_file("out.jsonl", content.replace("\"id\": 1", "\"id\": 9")),
            }
            write!(stdin, "{remaining_input}").unwrap();
            drop(stdin);
            let output = child.wait_with_output().unwrap();
            let stderr = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(2), "{change}: {stderr}");
            assert!(stderr.contains("out.jsonl was "), "{change}: {stderr}");
        }
    }
}

#[test]
fn an_input_that_changes_during_the_run_fails_it() {
    // Blank texts skip the model. The full stdout pipe blocks the run far from the last record.
    let format_record = |id| format!("{{\"id\": \"old-{id:060}\", \"text\": \"\"}}\n");
    let content: String = (1..=8000).map(format_record).collect();
    for input in ["in.jsonl", "-"] {
        let sandbox = Sandbox::new();
        sandbox.write_file("in.jsonl", &content);
        let mut command = sandbox.create_extract_command(ENUM_SCHEMA, &["--input", input]);
        command.stdin(fs::File::open(sandbox.get_path("in.jsonl")).unwrap());
        let mut child = command.spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        stdout.fill_buf().unwrap();
        let mut file = fs::File::options()
            .write(true)
            .open(sandbox.get_path("in.jsonl"))
            .unwrap();
        file.write_all(content.replace("old-", "new-").as_bytes())
            .unwrap();

        let mut results = String::new();
        stdout.read_to_string(&mut results).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("changed while it was being read")
        );
        // A file's run can be resumed, so none of its results may come from the new version.
        assert!(input == "-" || !results.contains("new-"));
    }
}

#[cfg(unix)]
#[test]
fn a_retry_keeps_the_file_modes() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    for mode in [0o600, 0o664] {
        run_rejected(&sandbox, "out.jsonl");
        let paths = ["out.jsonl", "out.jsonl.run"].map(|name| sandbox.get_path(name));
        for path in &paths {
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        retry_failed(&sandbox, "out.jsonl").assert_status(0);
        for path in &paths {
            assert_eq!(
                fs::metadata(path).unwrap().permissions().mode() & 0o777,
                mode
            );
        }
    }
}

#[test]
fn a_retry_keeps_edited_rejected_rows() {
    let sandbox = Sandbox::new();
    for (output, old, new, has_digests) in [
        ("out.csv", "truncated,,", "truncated,EDIT,", true),
        ("out.csv", "truncated,,", "truncated,EDIT,", false),
        (
            "out.jsonl",
            "\"errors\"",
            "\"value\": \"EDIT\", \"errors\"",
            true,
        ),
        (
            "out.jsonl",
            "\"errors\"",
            "\"comment\": \"EDIT\", \"errors\"",
            false,
        ),
        ("out.jsonl", "\"message\": \"", "\"message\": \"EDIT", true),
    ] {
        run_rejected(&sandbox, output);
        edit_file(&sandbox, output, old, new);
        if !has_digests {
            remove_row_digests(&sandbox, &format!("{output}.run"));
        }
        // The edit also survives a second retry.
        for _ in 0..2 {
            let run = retry_failed(&sandbox, output).assert_status(1);
            run.assert_stderr_contains("edited are kept, not retried: 1")
                .assert_stderr_contains("2 accepted, 1 truncated");
            assert!(sandbox.read_file(output).contains(new));
        }
    }
}

#[test]
fn a_retry_backs_up_rows_whose_edits_it_cannot_detect() {
    for (output, is_resumed_first) in [("out.csv", false), ("out.jsonl", true)] {
        let sandbox = Sandbox::new();
        let get_backup_name = |number: u32| format!("{output}.backup-{number}");
        sandbox.write_file(&get_backup_name(1), "my notes");
        run_rejected(&sandbox, output);
        remove_row_digests(&sandbox, &format!("{output}.run"));
        let edited = edit_file(&sandbox, output, "was not finished", "ask Ann");
        let flags = [
            "--input",
            "in.jsonl",
            "--output",
            output,
            "--max-tokens",
            "1",
        ];
        if is_resumed_first {
            sandbox.run_extract(ENUM_SCHEMA, &flags).assert_status(1);
        }
        sandbox
            .run_extract(ENUM_SCHEMA, &[&flags[..], &["--retry-failed"]].concat())
            .assert_status(1)
            .assert_stderr_contains(&get_backup_name(2));
        assert_eq!(sandbox.read_file(&get_backup_name(1)), "my notes");
        assert_eq!(sandbox.read_file(&get_backup_name(2)), edited);
        // The retry recorded a digest for each row that it wrote.
        retry_failed(&sandbox, output).assert_status(0);
        assert!(!sandbox.get_path(&get_backup_name(3)).exists());
    }
}

#[test]
fn a_retry_reruns_rows_that_were_only_reformatted_or_retried() {
    let sandbox = Sandbox::new();
    run_rejected(&sandbox, "out.jsonl");
    let flags = [
        "--input",
        "in.jsonl",
        "--output",
        "out.jsonl",
        "--retry-failed",
    ];
    sandbox
        .run_extract(ENUM_SCHEMA, &[&flags[..], &["--max-tokens", "2"]].concat())
        .assert_status(1);
    let compact = Vec::from_iter(
        parse_json_lines(&sandbox.read_file("out.jsonl"))
            .iter()
            .map(|it| it.to_string()),
    );
    sandbox.write_file("out.jsonl", compact.join("\r\n"));
    retry_failed(&sandbox, "out.jsonl")
        .assert_status(0)
        .assert_stderr_contains("3 accepted");
}

#[test]
fn a_resumed_retry_keeps_edits_made_since_its_interruption() {
    let sandbox = Sandbox::new();
    run_rejected(&sandbox, "out.jsonl");
    retry_failed(&sandbox, "out.jsonl").assert_status(0);
    sandbox.write_file("out.jsonl.retry", sandbox.read_file("out.jsonl"));
    let edited = edit_file(
        &sandbox,
        "out.jsonl",
        "\"id\": 2,",
        "\"id\": 2, \"checked\": true,",
    );
    retry_failed(&sandbox, "out.jsonl")
        .assert_status(0)
        .assert_stderr_contains("3 records: 3 accepted");
    assert_eq!(sandbox.read_file("out.jsonl"), edited);
}

#[test]
fn a_retry_refuses_to_drop_appended_rows() {
    let sandbox = Sandbox::new();
    for (appended, message) in [
        ("{\"id\": 4}\n", "row 4 belongs to no record"),
        ("my notes\n", "row 4 is malformed"),
    ] {
        run_rejected(&sandbox, "out.jsonl");
        let edited = sandbox.read_file("out.jsonl") + appended;
        sandbox.write_file("out.jsonl", &edited);
        retry_failed(&sandbox, "out.jsonl")
            .assert_status(2)
            .assert_stderr_contains(message);
        assert_eq!(sandbox.read_file("out.jsonl"), edited);
    }
}

#[test]
fn an_input_named_like_a_sidecar_is_refused() {
    let sandbox = Sandbox::new();
    for input in ["out.jsonl.retry", "out.jsonl.run", "out.jsonl.run.new"] {
        sandbox.write_file(input, "Rain\n");
        let flags = [
            "--input",
            input,
            "--input-format",
            "txt",
            "--output",
            "out.jsonl",
        ];
        sandbox
            .run_extract(ENUM_SCHEMA, &flags)
            .assert_failure(2, &format!("{input} is read by this run"));
        assert_eq!(sandbox.read_file(input), "Rain\n");
    }
}

#[test]
fn an_unrelated_file_named_like_the_retry_file_is_preserved() {
    for is_older_than_run in [true, false] {
        let sandbox = Sandbox::new();
        if is_older_than_run {
            sandbox.write_file("out.jsonl.retry", "my notes");
        }
        run_rejected(&sandbox, "out.jsonl");
        if !is_older_than_run {
            sandbox.write_file("out.jsonl.retry", "my notes");
        }
        retry_failed(&sandbox, "out.jsonl")
            .assert_status(2)
            .assert_stderr_contains("was not written by this run");
        assert_eq!(sandbox.read_file("out.jsonl.retry"), "my notes");
        fs::remove_file(sandbox.get_path("out.jsonl.retry")).unwrap();
        retry_failed(&sandbox, "out.jsonl").assert_status(0);
    }
}

#[test]
fn overwrite_discards_an_interrupted_retry() {
    let sandbox = Sandbox::new();
    run_rejected(&sandbox, "out.jsonl");
    // A row that matches no record stops the retry after it has created its file.
    edit_file(&sandbox, "out.jsonl", "\"id\": 3", "\"id\": 9");
    retry_failed(&sandbox, "out.jsonl")
        .assert_status(2)
        .assert_stderr_contains("result 3 has been changed");
    assert!(sandbox.get_path("out.jsonl.retry").exists());
    run_rejected(&sandbox, "out.jsonl");
    assert!(!sandbox.get_path("out.jsonl.retry").exists());
}
