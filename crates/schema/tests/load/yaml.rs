//! Schemas in YAML files.

use std::fs;

use maskwright_schema::{Config, Schema};

/// The JSON of `schema.yaml`, or the error.
fn convert_yaml(yaml: &str) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("schema.yaml");
    fs::write(&path, yaml).unwrap();
    fs::write(directory.path().join("name.YML"), "maxLength: many").unwrap();
    let schema = Schema::from_file(&path, &Config::default()).map_err(|it| it.to_string())?;
    Ok(schema.to_json(schema.documents()[0].root))
}

#[test]
fn yaml_keeps_the_order_of_keys_and_every_digit() {
    let yaml = "\u{feff}# A comment\r\n---\r\nproperties:\r\n  z: &base {maximum: 0.12345678901234567890123, minimum: .5}\r\n  \
                a:\r\n    <<: *base\r\n    minimum: -1\r\n  1:\r\n    description: >-\r\n      two\r\n      lines\r\n    \
                enum: [no, 007, 2021-03-05, '1', !!str 2, ~, True]\r\n";
    let expected = concat!(
        r#"{"properties":{"z":{"maximum":0.12345678901234567890123,"minimum":0.5},"#,
        r#""a":{"maximum":0.12345678901234567890123,"minimum":-1},"#,
        r#""1":{"description":"two lines","enum":["no","007","2021-03-05","1","2",null,true]}}}"#
    );
    assert_eq!(convert_yaml(yaml).unwrap(), expected);
}

#[test]
fn an_error_in_yaml_has_its_location() {
    let create_level = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(40));
    let expansion =
        format!("a0: &a0 {}\n", "x".repeat(50_000)) + &create_level(1) + &create_level(2);
    for (yaml, expected) in [
        ("type: object\nrequired: [a\n", "line 3, column 1"),
        (
            "type: object\ntype: array",
            r#"line 2, column 1: the key "type" occurs twice"#,
        ),
        (
            "type: object\n---\ntype: array",
            "line 3, column 1: a second document",
        ),
        ("# nothing", "no YAML document"),
        ("properties:\n  a:\n    type: str", "/properties/a/type: "),
        ("$ref: name.YML", "name.YML#/maxLength: "),
        (&expansion, "larger than the limit of 64 MiB"),
    ] {
        let error = convert_yaml(yaml).unwrap_err();
        assert!(error.contains(expected), "{expected}: {error}");
    }
}
