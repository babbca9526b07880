//! A real model: SmolLM2-135M, which the first run downloads.

use std::path::Path;

use serde_json::json;

use crate::support::{ProcessOutput, create_decode_command, get_grammar_path};

#[test]
fn it_finds_the_city_by_name_by_path_and_on_stdin() {
    let directory = Path::new(".");
    let pulled = ProcessOutput::from_command(
        create_decode_command(directory, &["pull", "smollm2-135m"]),
        "",
    )
    .assert_status(0);
    let schema = get_grammar_path("city.json");
    let text = "Will it rain in Shanghai tomorrow?";
    let flags = ["--schema", &schema, "--threads", "1", "--model"];

    let by_name = create_decode_command(directory, &[&flags[..], &["smollm2-135m", text]].concat());
    let by_path = create_decode_command(
        directory,
        &[&flags[..], &[pulled.stdout.trim_end()]].concat(),
    );
    for run in [
        ProcessOutput::from_command(by_name, ""),
        ProcessOutput::from_command(by_path, text),
    ] {
        let run = run.assert_status(0);
        assert_eq!(
            (&*run.stdout, &*run.stderr),
            ("{\"city\": \"Shanghai\"}\n", "")
        );
    }
}

#[test]
fn grounding_keeps_a_field_null_if_the_text_does_not_mention_it() {
    let schema = r#"{"type": "object", "required": ["colour"],
        "properties": {"colour": {"enum": ["red", "green", "blue", null]}},
        "x-examples": [{"text": "a red hat", "expected": {"colour": "red"}},
            {"text": "green shoes", "expected": {"colour": "green"}},
            {"text": "the blue car", "expected": {"colour": "blue"}}]}"#;
    let extract_colours = |flags: &[&str]| {
        let common = [
            "-s",
            schema,
            "-i",
            "-",
            "--threads",
            "1",
            "--model",
            "smollm2-135m",
        ];
        let command = create_decode_command(Path::new("."), &[&common, flags].concat());
        let records = "{\"text\": \"a hat\"}\n{\"text\": \"a hat in blue\"}\n";
        let results = ProcessOutput::from_command(command, records).parse_stdout();
        Vec::from_iter(results.iter().map(|it| it["value"].clone()))
    };
    let expected = [json!({"colour": null}), json!({"colour": "blue"})];
    assert_eq!(extract_colours(&[]), expected);
    assert_ne!(extract_colours(&["--no-grounding"])[0], expected[0]);
}
