//! Any text loads or is rejected, and what loads is what an independent parser reads.
//! Texts are cut at NUL bytes: the first is the schema, and the others are documents `a` and `b`.
#![no_main]

use maskwright_schema::{Config, Draft, Schema};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut texts = input.split('\0');
    let text = texts
        .next()
        .unwrap_or_default()
        .trim_start_matches('\u{feff}');
    let documents = ["a", "b"]
        .into_iter()
        .zip(texts)
        .map(|(uri, text)| (uri.into(), text.into()))
        .collect();
    let draft = Draft::ALL.get(input.len() % 8).copied();
    let Ok(schema) = Schema::parse(
        text,
        &Config {
            draft,
            documents,
            ..Config::default()
        },
    ) else {
        return;
    };

    let root = maskwright_contract::parse(text).expect("the other parser reads it");
    let written = schema.to_json(schema.source(schema.root()));
    assert_eq!(maskwright_contract::parse(&written).as_ref(), Ok(&root));
    for node in schema.nodes() {
        let pointer = schema.pointer(node);
        if pointer.starts_with('/') {
            let source = maskwright_contract::parse(&schema.to_json(schema.source(node))).ok();
            assert_eq!(root.pointer(&pointer), source.as_ref());
        }
        for keyword in schema.keywords(node) {
            keyword.for_each_child(|child| assert!(child.index() < schema.node_count()));
        }
    }
    let _ = schema.examples();
    maskwright_contract::lint(&schema, &[]);
});
