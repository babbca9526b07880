use std::fs;

use maskwright_schema::{Config, Schema, SchemaError};
use tempfile::TempDir;

use crate::list_reference_targets;

/// Loads `模式 a/root.json` from a new directory that also holds `files`.
fn load_with_files(
    root: &[u8],
    files: &[(&str, &str)],
    prepare: impl Fn(&TempDir) -> Config,
) -> Result<Schema, SchemaError> {
    let top = tempfile::tempdir().unwrap();
    fs::create_dir_all(top.path().join("模式 a/parts")).unwrap();
    for (name, text) in files {
        fs::write(top.path().join("模式 a").join(name), text).unwrap();
    }
    let path = top.path().join("模式 a/root.json");
    fs::write(&path, root).unwrap();
    Schema::from_file(&path, &prepare(&top))
}

fn load(root: &str, files: &[(&str, &str)]) -> Result<Schema, SchemaError> {
    load_with_files(root.as_bytes(), files, |_| Config::default())
}

#[test]
fn references_reach_files_beside_the_schema_whatever_its_id() {
    let files = [
        ("parts/地 址.json", r#"{"items": {"$ref": "../city.json"}}"#),
        ("city.json", "\u{feff}{}"),
    ];
    for id in ["", r#""$id": "https://example.com/v1/root.json","#] {
        let schema = load(&format!(r#"{{{id} "$ref": "parts/地 址.json"}}"#), &files).unwrap();
        assert_eq!(
            list_reference_targets(&schema),
            ["parts/地 址.json#", "city.json#"]
        );
    }
    let schema = load(
        r#"{"$id": "https://example.com/root.json", "$ref": "https://example.com/city.json"}"#,
        &files,
    );
    assert_eq!(list_reference_targets(&schema.unwrap()), ["city.json#"]);
}

#[test]
fn references_stay_inside_the_directory() {
    let files = [("../outside.json", "{}")];
    for reference in [
        "../outside.json",
        "..%2Foutside.json",
        "parts/%2E%2E/%2E%2E/outside.json",
    ] {
        let error = load(&format!(r#"{{"$ref": "{reference}"}}"#), &files).unwrap_err();
        assert!(
            error.message.contains("outside the schema's directory"),
            "{error}"
        );
    }
    let wider = |top: &TempDir| Config {
        directory: Some(top.path().into()),
        ..Config::default()
    };
    assert!(load_with_files(br#"{"$ref": "../outside.json"}"#, &files, wider).is_ok());
    assert!(
        load(r#"{"$ref": "https://example.com/a.json"}"#, &[])
            .unwrap_err()
            .message
            .contains("the network is never used")
    );
    assert!(
        load(r#"{"$ref": "gone.json"}"#, &[])
            .unwrap_err()
            .message
            .contains("there is no file gone.json")
    );
}

#[cfg(unix)]
#[test]
fn a_symlink_cannot_escape_the_directory() {
    let link = |top: &TempDir| {
        std::os::unix::fs::symlink(
            top.path().join("outside.json"),
            top.path().join("模式 a/link.json"),
        )
        .unwrap();
        Config::default()
    };
    let error = load_with_files(
        br#"{"$ref": "link.json"}"#,
        &[("../outside.json", "{}")],
        link,
    )
    .unwrap_err();
    assert!(error.message.contains("outside the schema's directory"));
}

#[test]
fn utf_16_requires_a_byte_order_mark() {
    let marked: Vec<u8> = "\u{feff}{\"const\":\"上海\"}"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let schema = load_with_files(&marked, &[], |_| Config::default()).unwrap();
    assert_eq!(
        schema.to_json(schema.source(schema.root())),
        r#"{"const":"上海"}"#
    );
    let error = load_with_files(b"{\n\"const\": \"\xc9\xcf\xba\xa3\"}", &[], |_| {
        Config::default()
    })
    .unwrap_err();
    assert_eq!(
        error.message,
        "line 2 is not UTF-8 text; save the file as UTF-8"
    );
}
