//! A model with random weights still gives no invalid output.

use std::fs;

use maskwright::llama::testing::{TinyModel, VocabularyKind};

use crate::support::{ProcessOutput, Sandbox, get_grammar_path};

#[test]
fn no_grammar_stops_at_parse_or_schema() {
    let mut names: Vec<String> = (fs::read_dir(get_grammar_path("")).unwrap())
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| name.ends_with(".json"))
        .collect();
    names.sort();
    for kind in [VocabularyKind::BytePairs, VocabularyKind::SentencePiece] {
        let sandbox = Sandbox::with_model(TinyModel::new(kind));
        sandbox.write_file(
            "in.txt",
            "Rain in Oslo?\n上海明天下雨吗？🙂\n<|im_end|>\n\"}\n",
        );
        let mut accepted_count = 0;
        for name in &names {
            let flags = "--input in.txt --temperature 1 --accept-clipped --keep-raw --retries 0 \
                         --max-tokens 400";
            let run = sandbox.run_extract(
                &get_grammar_path(name),
                &Vec::from_iter(flags.split_whitespace()),
            );
            assert_eq!(run.parse_stdout().len(), 4, "{run:#?}");
            for line in run.parse_stdout() {
                let stage = line["stage"].as_str().unwrap();
                assert!(
                    matches!(stage, "accepted" | "business" | "truncated"),
                    "{name}: {line}"
                );
                if stage == "accepted" {
                    accepted_count += 1;
                    let validate =
                        sandbox.create_command(&["validate", "--schema", &get_grammar_path(name)]);
                    ProcessOutput::from_command(validate, line["raw"].as_str().unwrap())
                        .assert_status(0);
                }
            }
        }
        assert!(accepted_count >= 12, "only {accepted_count} were accepted");
    }
}

#[test]
fn a_verbatim_string_is_a_span_of_its_own_record() {
    let sandbox = Sandbox::new();
    let texts = ["🙂🙂上海明天下雨吗？", "é\"quoted\" \\ text", "𝒜𝒷𝒸 plain"];
    sandbox.write_file("in.txt", texts.join("\n"));
    let schema = r#"{"properties": {"s": {"type": "string", "minLength": 2, "x-verbatim": true}},
        "required": ["s"], "type": "object"}"#;
    let run = sandbox.run_extract(schema, &["--input", "in.txt", "--accept-clipped"]);
    let lines = run.assert_status(0).parse_stdout();
    assert_eq!(lines.len(), texts.len());
    for (line, text) in lines.iter().zip(texts) {
        let [start, end] = [0, 1].map(|it| line["spans"]["/s"][it].as_u64().unwrap() as usize);
        let span: String = text.chars().take(end).skip(start).collect();
        assert_eq!(line["value"]["s"], span);
    }
}

#[test]
fn a_text_without_a_fitting_span_never_reaches_the_model() {
    let schema = r#"{"type": "string", "pattern": "^[0-9]+$", "x-verbatim": true}"#;
    let run = Sandbox::new().run_extract(schema, &["no digits"]);
    run.assert_failure(
        1,
        "business: no value that meets the schema can be made from spans",
    );
}
