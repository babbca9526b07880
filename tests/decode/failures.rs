//! Each failure gives a one-line message and the documented exit status.

use std::fs;
use std::sync::Arc;

use maskwright::Builder;
use maskwright::extract::{CompiledSchema, Task};
use maskwright::llama::Model;
use maskwright::llama::testing::{TinyModel, VocabularyKind};
use maskwright::schema::Schema;
use serde_json::json;

use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, get_column};

#[test]
fn a_model_that_cannot_be_loaded_is_named() {
    let sandbox = Sandbox::new();
    let model_bytes = fs::read(sandbox.get_path("tiny.gguf")).unwrap();
    sandbox.write_file("cut.gguf", &model_bytes[..model_bytes.len() - 100]);
    sandbox.write_file("head.gguf", &model_bytes[..40]);
    sandbox.write_file("page.gguf", "<html>not found</html>");
    for (model, message) in [
        ("absent.gguf", "absent.gguf: no such model file"),
        ("cut.gguf", "cut.gguf: the file is truncated"),
        ("head.gguf", "head.gguf: the file is truncated"),
        ("page.gguf", "page.gguf: not a GGUF file"),
        ("smollm9", "smollm2-360m"),
    ] {
        sandbox
            .run_extract(ENUM_SCHEMA, &["--model", model, "Hi"])
            .assert_failure(2, message);
    }
}

#[test]
fn a_schema_that_cannot_be_used_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write_file("typo.json", r#"{"properties": {"a": {"type": "str"}}}"#);
    sandbox.write_file("cut.json", r#"{"type": "#);
    for (schema, message) in [
        ("absent.json", "absent.json: "),
        ("cut.json", "cut.json: "),
        ("typo.json", "typo.json: /properties/a/type: "),
        (
            r#"{"type": "integer", "minimum": 3, "maximum": 2}"#,
            "inline JSON: the schema is unsatisfiable",
        ),
    ] {
        sandbox
            .run_extract(schema, &["Hi"])
            .assert_failure(2, message);
    }
}

#[test]
fn a_text_that_cannot_run_is_a_rejected_result() {
    let sandbox = Sandbox::new();
    sandbox
        .run_extract(ENUM_SCHEMA, &[" \n\u{3000}"])
        .assert_failure(1, "empty: the text is blank");
    sandbox
        .run_extract(ENUM_SCHEMA, &[])
        .assert_failure(1, "empty: the text is blank");
    sandbox
        .run_extract(ENUM_SCHEMA, &[&"word ".repeat(5000)])
        .assert_failure(1, "too_long");
    let oversized_text = "word ".repeat(4 << 20);
    ProcessOutput::from_command(
        sandbox.create_extract_command(ENUM_SCHEMA, &[]),
        oversized_text,
    )
    .assert_failure(1, "too_long: the text is over the limit");
}

#[test]
fn a_prompt_failure_stops_one_record_at_generation_error() {
    let template = "{% for message in messages %}\
        {% if 'unsupported' in message.content %}{{ raise_exception('bad content') }}{% endif %}\
        {{ message.content }}<|im_end|>{% endfor %}";
    let sandbox = Sandbox::with_model(TinyModel {
        chat_template: Some(template.to_owned()),
        ..TinyModel::new(VocabularyKind::BytePairs)
    });
    sandbox.write_file("in.txt", "first\nunsupported\nthird\n");
    let results = sandbox
        .run_extract(ENUM_SCHEMA, &["--input", "in.txt"])
        .assert_status(1)
        .parse_stdout();
    assert_eq!(
        get_column(&results, "stage"),
        json!(["accepted", "generation_error", "accepted"])
    );
    assert!(results[1]["errors"].to_string().contains("bad content"));
}

#[test]
fn a_generation_failure_stops_at_generation_error() {
    let sandbox = Sandbox::new();
    let mut model = fs::read(sandbox.get_path("tiny.gguf")).unwrap();
    // NaN weights in the last tensor make every logit NaN.
    let start = model.len() - 4096;
    model[start..].fill(0xff);
    sandbox.write_file("tiny.gguf", model);
    sandbox
        .run_extract(ENUM_SCHEMA, &["Hi"])
        .assert_failure(1, "generation_error: the model gave no usable logits");
}

#[test]
fn a_prompt_that_fills_the_context_stops_the_run() {
    let instructions = "word ".repeat(5000);
    let run = Sandbox::new().run_extract(ENUM_SCHEMA, &["--instructions", &instructions, "Hi"]);
    run.assert_failure(2, "the instructions, schema and examples take");
}

#[test]
fn a_schema_whose_fields_exceed_the_context_stops_the_run() {
    // The first 16 KiB of the list fit the context, and the model_bytes list does not.
    let sandbox = Sandbox::with_model(TinyModel {
        context_length: 20_000,
        ..TinyModel::new(VocabularyKind::BytePairs)
    });
    let field = json!({"const": 1, "description": "x".repeat(1000)});
    let fields = serde_json::Map::from_iter((0..40).map(|it| (format!("f{it}"), field.clone())));
    sandbox.write_file("large.json", json!({"properties": fields}).to_string());
    sandbox
        .run_extract("large.json", &["Hi"])
        .assert_failure(2, "the instructions, schema and examples take");
}

#[test]
fn a_sample_or_a_misspelt_keyword_is_refused_by_every_frontend() {
    let sandbox = Sandbox::new();
    let model = Model::load(&sandbox.get_path("tiny.gguf"), Default::default()).unwrap();
    sandbox.write_file("fixtures.jsonl", r#"{"text": "a"}"#);
    for (source, check, expected) in [
        (
            r#"{"name": "string", "age": "number"}"#,
            "sample-as-schema",
            r#"write {"type": "object", "properties": {"name": {"type": "string"}, "age": {"type": "number"}}, "required": ["name", "age"]}"#,
        ),
        (
            r#"{"type": "integer", "maximun": 100}"#,
            "misspelt-keyword",
            r#"/maximun: "maximun" is not a keyword; write "maximum""#,
        ),
    ] {
        // The schema is refused before the model is resolved.
        sandbox
            .run_extract(source, &["--model", "absent.gguf", "Hi"])
            .assert_failure(2, expected);
        for command in [
            &["validate"][..],
            &["compare", "--fixtures", "fixtures.jsonl"],
        ] {
            let arguments = [command, &["--schema", source]].concat();
            ProcessOutput::from_command(sandbox.create_command(&arguments), "250")
                .assert_failure(2, expected);
        }
        let findings =
            ProcessOutput::from_command(sandbox.create_command(&["lint", "--json", source]), "")
                .assert_status(1)
                .parse_stdout();
        assert_eq!(findings[0]["check"], check);

        let error = Builder::new(source)
            .model("absent.gguf")
            .build()
            .err()
            .unwrap();
        assert!(error.to_string().contains(expected), "{error}");
        // A caller that compiles the schema itself gets the same error.
        let schema = Arc::new(Schema::parse(source, &Default::default()).unwrap());
        let compiled = CompiledSchema::new(schema, model.vocabulary(), Default::default());
        let error = Task::new(&model, Arc::new(compiled.unwrap()), Default::default())
            .err()
            .unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_bad_example_stops_the_run() {
    let sandbox = Sandbox::new();
    for (examples, message) in [
        (
            "\n{\"text\": \"a\"}",
            "examples.jsonl: line 2: an example needs",
        ),
        ("[1]", "examples.jsonl: line 1: not a JSON object"),
        (
            r#"{"text": "a", "expected": {"n": 9}}"#,
            "examples.jsonl: example 1 does not meet the schema: /n",
        ),
        (
            r#"{"text": "a", "expected": {"n": 9, "n": 1}}"#,
            "a key is repeated, at column",
        ),
        (r#"{"text": "a", "expected": NaN}"#, "at column 27"),
        ("\0", "line 1: not UTF-8 text; save it as UTF-8\n"),
    ] {
        sandbox.write_file("examples.jsonl", examples);
        sandbox
            .run_extract(ENUM_SCHEMA, &["--examples", "examples.jsonl", "Hi"])
            .assert_failure(2, message);
    }
}

#[test]
fn a_completion_that_reaches_max_tokens_is_truncated() {
    let run = Sandbox::with_completion("\"abcdefgh\"")
        .run_extract(r#"{"type": "string"}"#, &["--max-tokens", "3", "Hi"]);
    run.assert_failure(1, "stopped at truncated");
}

#[test]
fn a_setting_out_of_range_is_refused() {
    let sandbox = Sandbox::new();
    for flag in [
        "--top-p=1.5",
        "--temperature=-1",
        "--max-tokens=0",
        "--today=2026-02-30",
    ] {
        sandbox
            .run_extract(ENUM_SCHEMA, &[flag, "Hi"])
            .assert_status(2)
            .assert_stderr_contains("invalid value");
    }
}

#[cfg(unix)]
#[test]
fn infinite_input_is_refused() {
    let sandbox = Sandbox::new();
    for (command, message) in [
        ("validate --lines", "line 1 has no end within 256 MiB"),
        ("validate --text-file", "over the limit of 16 MiB"),
        ("compare --fixtures", "over the limit of 64 MiB"),
        ("--examples", "over the limit of 256 MiB"),
    ] {
        let command = format!("{command} /dev/zero --schema true");
        ProcessOutput::from_command(
            sandbox.create_command(&Vec::from_iter(command.split(' '))),
            "",
        )
        .assert_failure(2, message);
    }
}

#[test]
fn a_closed_stdout_is_quiet() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 50);
    let mut command = sandbox.create_extract_command(ENUM_SCHEMA, &["--input", "in.jsonl"]);
    command.stdout(std::io::pipe().unwrap().1);
    assert_eq!(
        ProcessOutput::from_command(command, "")
            .assert_status(0)
            .stderr,
        ""
    );
}
