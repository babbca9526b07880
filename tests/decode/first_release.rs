//! Runs that release 0.1.0 stored can be finished. That release wrote the files in `data/run-0.1.0`.

use std::fs;
use std::path::Path;

use maskwright::extract::digest_file;

use crate::resume::assert_each_id_once;
use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, get_column, parse_json_lines};

const PROMPT_NOTICE: &str = "instructions and examples could not be checked";

/// Copies the fixture directory `name` to a test directory. Only the model digest in the manifest of
/// `output` is replaced, with that of the tiny model, so that no test depends on a downloaded model.
fn copy_stored_run(name: &str, output: &str) -> Sandbox {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/decode/data/run-0.1.0");
    let sandbox = Sandbox::new();
    fs::copy(root.join("in.txt"), sandbox.get_path("in.txt")).unwrap();
    for entry in fs::read_dir(root.join(name)).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), sandbox.get_path("").join(entry.file_name())).unwrap();
    }
    let manifest_name = format!("{output}.run");
    let mut manifest: serde_json::Value =
        serde_json::from_str(&sandbox.read_file(&manifest_name)).unwrap();
    manifest["model"] = digest_file(&sandbox.get_path("tiny.gguf")).unwrap().into();
    sandbox.write_file(&manifest_name, manifest.to_string());
    sandbox
}

/// Copies a complete run, and truncates its output to the first row.
fn restore_first_release_run(name: &str) -> Sandbox {
    let sandbox = copy_stored_run(name, "out.jsonl");
    let rows = sandbox.read_file("out.jsonl");
    sandbox.write_file("out.jsonl", rows.split_inclusive('\n').next().unwrap());
    sandbox
}

fn read_ids(content: &str, output: &str) -> serde_json::Value {
    if output.ends_with(".jsonl") {
        return get_column(&parse_json_lines(content), "id");
    }
    let delimiter = if output.ends_with(".tsv") {
        b'\t'
    } else {
        b','
    };
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).from_reader(content.as_bytes());
    reader
        .into_records()
        .map(|row| row.unwrap()[0].to_owned())
        .collect()
}

/// Each run was killed with SIGKILL after three of its six records.
#[test]
fn an_interrupted_run_is_finished_in_each_output_format() {
    for output in ["out.jsonl", "out.csv", "out.tsv"] {
        let sandbox = copy_stored_run("interrupted", output);
        let stored_rows = sandbox.read_file(output);
        let run_decode = |flags: &[&str]| {
            let files = ["--input", "in.csv", "--output", output];
            sandbox.run_extract("schema.json", &[&files, flags].concat())
        };
        run_decode(&["--seed", "5"]).assert_failure(2, "differs in --seed (was 0);");

        let run = run_decode(&[])
            .assert_status(1)
            .assert_stderr_contains("Continuing after 3 results\n6 records");
        // Any other notice would mean that a stored digest was not reproduced.
        let mut lines = run.stderr.lines().filter(|it| !it.contains(PROMPT_NOTICE));
        assert_eq!(lines.next(), Some("Continuing after 3 results"));
        let content = sandbox.read_file(output);
        assert!(content.starts_with(&stored_rows));
        assert_eq!(
            read_ids(&content, output),
            serde_json::json!(["a", "b", "c", "d", "e", "f"])
        );

        run_decode(&[])
            .assert_status(1)
            .assert_stderr_contains("Continuing after 6 results");
        assert_eq!(sandbox.read_file(output), content);
    }
}

/// Each case has an input that is now read differently, with the digest and the first rows that
/// release 0.1.0 stored for it.
#[test]
fn a_run_of_the_first_release_is_resumed() {
    let cases = [
        (
            [
                "in.csv",
                "id, text\n1, Rain\n2,\"Best\" pizza\n3\n4, Snow\n",
            ],
            "b19693213e99fa513024f231bbe9a6b5b979532623d21c77e1afe29725b815da",
            [
                "out.csv",
                "\u{feff}id,text,stage,n,notes\r\n1, Rain,accepted,3,\r\n",
            ],
            "4 records: 3 accepted, 1 empty",
        ),
        (
            [
                "in.jsonl",
                "{\"text\": \"a\"}\n{\"id\": 1, \"text\": \"b\"}\n{\"text\": \"c\"}\n",
            ],
            "26453827eb38bf7bff1a1ed81336fb2873c9b39ee59cd9707e9b9f915674b64d",
            [
                "out.jsonl",
                "{\"id\": 1, \"stage\": \"accepted\", \"value\": {\"n\": 1}, \"attempts\": 1}\n",
            ],
            "3 records: 3 accepted",
        ),
        (
            [
                "in.csv",
                "id,text,stage,n,notes\n'@ann,'+44,accepted,1,\n'@bob,a,accepted,1,\n",
            ],
            "46d95677988df27f6424121d4ef6b89560cc80e41e7f00068dddcf9e32a3dae7",
            [
                "out.jsonl",
                "{\"id\": \"'@ann\", \"stage\": \"accepted\", \"value\": {\"n\": 1}, \"attempts\": 1}\n",
            ],
            "2 records: 2 accepted",
        ),
        (
            ["in.csv", "id,text\n'@ann,'+44\n'@bob,a\n"],
            "4ae15e2ae83ef4fb9d132c209e3a10535a507ce0f6c89d1d5f2c382096a8edff",
            [
                "out.csv",
                "\u{feff}id,text,stage,n,notes\r\n'@ann,'+44,accepted,1,\r\n",
            ],
            "2 records: 2 accepted",
        ),
    ];
    for ([input, content], digest, [output, stored_rows], summary) in cases {
        let sandbox = Sandbox::new();
        sandbox.write_file(input, content);
        let (flags, manifest_name) = (
            ["--input", input, "--output", output],
            format!("{output}.run"),
        );
        sandbox.run_extract(ENUM_SCHEMA, &flags);
        let mut manifest =
            parse_json_lines(&sandbox.read_file(&manifest_name).replace('\n', "")).remove(0);
        manifest["input"] = digest.into();
        manifest.as_object_mut().unwrap().remove("rejected_digests");
        sandbox.write_file(&manifest_name, manifest.to_string());
        sandbox.write_file(output, stored_rows);
        sandbox
            .run_extract(ENUM_SCHEMA, &flags)
            .assert_stderr_contains("Continuing after 1 results")
            .assert_stderr_contains(summary);
        assert!(sandbox.read_file(output).starts_with(stored_rows));
    }
}

#[test]
fn a_run_with_another_prompt_is_resumed_with_one_notice() {
    let sandbox = restore_first_release_run("conditional-field");
    let stored_row = sandbox.read_file("out.jsonl");
    let resume_run = |flags: &[&str]| {
        let files = ["--input", "in.txt", "--output", "out.jsonl"];
        sandbox.run_extract("schema.json", &[&files, flags].concat())
    };
    resume_run(&["--seed", "5"]).assert_failure(2, "differs in --seed (was 0);");
    resume_run(&[])
        .assert_stderr_contains(PROMPT_NOTICE)
        .assert_stderr_contains("Continuing after 1 results");
    assert_each_id_once(&sandbox, 3);
    assert!(sandbox.read_file("out.jsonl").starts_with(&stored_row));
    assert!(
        !resume_run(&[])
            .assert_stderr_contains("3 records")
            .stderr
            .contains(PROMPT_NOTICE)
    );
    resume_run(&["--instructions", "Be brief."]).assert_failure(2, "differs in the prompt;");
}

#[test]
fn a_run_without_a_model_flag_keeps_the_default_model_of_its_release() {
    let sandbox = restore_first_release_run("conditional-field");
    sandbox.write_file(
        "cache/models/v1/HuggingFaceTB/SmolLM2-360M-Instruct/default/model.gguf",
        fs::read(sandbox.get_path("tiny.gguf")).unwrap(),
    );
    let run_decode = |flags: &[&str]| {
        let mut command = sandbox.create_command(&["--schema", "schema.json", "--threads", "1"]);
        command
            .args(["--input", "in.txt", "--output", "out.jsonl"])
            .args(flags);
        command
            .env("MASKWRIGHT_CACHE", "cache")
            .env("HF_HUB_OFFLINE", "1");
        ProcessOutput::from_command(command, "")
    };
    // The second run reads the upgraded manifest.
    for result_count in [1, 3] {
        run_decode(&[])
            .assert_stderr_contains("Using smollm2-360m, the default model when this run started")
            .assert_stderr_contains(&format!("Continuing after {result_count} results"));
        assert_each_id_once(&sandbox, 3);
    }
    run_decode(&["--overwrite"]).assert_failure(2, "granite-4.0-350m is not in the cache");
}

#[test]
fn a_run_with_a_misspelt_keyword_is_resumed_but_not_restarted() {
    let sandbox = restore_first_release_run("misspelt-keyword");
    let resume_run = |flags: &[&str]| {
        let files = ["--input", "in.txt", "--output", "out.jsonl"];
        sandbox.run_extract("schema.json", &[&files, flags].concat())
    };
    resume_run(&[])
        .assert_status(0)
        .assert_stderr_contains("only a stored run may keep this schema");
    resume_run(&["--overwrite"]).assert_failure(2, "\"decription\" is not a keyword");
    assert_each_id_once(&sandbox, 3);
}
