//! The ready schemas.

use maskwright_contract::{Context, Severity, lint};

use crate::{create_context, get_grammars_directory, load_grammar};

#[test]
fn each_ready_schema_accepts_its_examples_and_passes_lint() {
    let files = std::fs::read_dir(get_grammars_directory())
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<String> = files.filter(|name| name.ends_with(".json")).collect();
    assert!(names.len() >= 8);
    for name in names {
        let contract = load_grammar(&name);
        let schema = contract.schema();
        for (text, expected) in schema.examples().unwrap() {
            let result = contract.check(
                schema.to_json(expected),
                Context {
                    text: Some(text),
                    ..create_context()
                },
            );
            assert_eq!(result.errors, [], "{name}: {text}");
        }
        let grave: Vec<_> = lint(schema, &[])
            .into_iter()
            .filter(|finding| finding.severity > Severity::Note)
            .collect();
        // To be open is the purpose of this one.
        assert_eq!(
            grave.len(),
            usize::from(name == "any-object.json"),
            "{name}: {grave:?}"
        );
    }
}
