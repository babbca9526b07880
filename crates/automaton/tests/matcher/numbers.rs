//! Bounds, multiples and the digit cap.

use maskwright_core::Options;

use crate::support::{accepts, constraint, create_matcher_after, get_verified_mask, is_live};

#[test]
fn a_prefix_is_live_only_if_plain_digits_can_complete_it() {
    let small = constraint(
        r#"{"type": "number", "minimum": 0, "maximum": 10}"#,
        Options::default(),
    );
    for (prefix, live) in [
        ("5", true),
        ("50", false),
        ("-", false),
        ("10.0", true),
        ("10.01", false),
        ("1e1", true),
        ("2e1", false),
    ] {
        assert_eq!(is_live(&small, prefix), live, "{prefix}");
    }
    let large = constraint(
        r#"{"type": "integer", "minimum": 250, "maximum": 3000}"#,
        Options::default(),
    );
    for (prefix, live) in [
        ("1", true),
        ("24", true),
        ("4", true),
        ("4000", false),
        ("0", false),
        ("24e", false),
    ] {
        assert_eq!(is_live(&large, prefix), live, "{prefix}");
    }
}

#[test]
fn multiples_are_exact() {
    let price = constraint(
        r#"{"multipleOf": 0.01, "exclusiveMinimum": 0.07, "type": "number"}"#,
        Options::default(),
    );
    for (text, valid) in [
        ("0.07", false),
        ("0.08", true),
        ("19.99", true),
        ("1.100", true),
        ("1.101", false),
    ] {
        assert_eq!(accepts(&price, text), valid, "{text}");
    }
    let rare = constraint(
        r#"{"type": "integer", "multipleOf": 997, "maximum": 2000, "minimum": 1}"#,
        Options::default(),
    );
    assert!(
        is_live(&rare, "19")
            && is_live(&rare, "9")
            && !is_live(&rare, "18")
            && !is_live(&rare, "2")
    );
}

#[test]
fn a_listed_number_is_not_padded_with_zeros() {
    let listed = constraint(r#"{"enum": [1.5, 2.5]}"#, Options::extraction());
    for constraint in [listed.without_limits().unwrap(), listed] {
        assert_eq!(create_matcher_after(&constraint, "1").forced_bytes(), b".5");
        assert!(accepts(&constraint, "1.5") && !is_live(&constraint, "1.50"));
    }
}

#[test]
fn integers_beyond_64_bits_keep_every_digit() {
    let huge = constraint(
        r#"{"type": "integer", "minimum": 1, "maximum": 340282366920938463463374607431768211456}"#,
        Options::default(),
    );
    assert!(accepts(&huge, "340282366920938463463374607431768211456"));
    assert!(!accepts(&huge, "340282366920938463463374607431768211457"));
}

#[test]
fn digits_are_capped_unless_a_bound_needs_more() {
    let any = constraint(r#"{"type": "number"}"#, Options::default());
    assert!(accepts(&any, &"9".repeat(64)) && !is_live(&any, &"9".repeat(65)));
    assert!(!is_live(&any, &format!("0.{}", "1".repeat(65))) && !is_live(&any, "1e309"));
    assert!(accepts(&any.without_limits().unwrap(), &"9".repeat(65)));
    assert!(accepts(
        &constraint(r#"{"minimum": 1e100}"#, Options::default()),
        &"9".repeat(101)
    ));
}

#[test]
fn masks_match_the_oracle_at_every_kind_of_bound() {
    let schemas = [
        r#"{"type": "number"}"#,
        r#"{"type": "integer"}"#,
        r#"{"type": "number", "exclusiveMinimum": 0.5, "maximum": 130.25}"#,
        r#"{"type": "integer", "minimum": -190, "maximum": 65535}"#,
        r#"{"type": "number", "multipleOf": 0.05, "minimum": 0}"#,
        r#"{"type": "integer", "multipleOf": 7, "maximum": 1400}"#,
        r#"{"type": "number", "not": {"type": "integer"}}"#,
        r#"{"enum": [1, 13, 130, 1.3, -0.001]}"#,
    ];
    let long = ["1".repeat(62), format!("1.{}", "0".repeat(62))];
    let prefixes = [
        "", "-", "0", "0.", "0.5", "1", "13", "130.", "130.2", "-0.0", "655", "1e", "1e-", "1e3",
        &long[0], &long[1],
    ];
    for (schema, options) in schemas.iter().flat_map(|schema| {
        [
            (schema, Options::default()),
            (schema, Options::extraction()),
        ]
    }) {
        let constraint = constraint(schema, options);
        for prefix in prefixes
            .iter()
            .filter(|prefix| is_live(&constraint, prefix))
        {
            get_verified_mask(&mut create_matcher_after(&constraint, prefix), schema);
        }
    }
}

#[test]
fn unique_numbers_are_compared_by_value_and_exhausted() {
    let schema =
        r#"{"items": {"type": "integer", "minimum": 1, "maximum": 2}, "uniqueItems": true}"#;
    let unique = constraint(schema, Options::default());
    assert!(
        accepts(&unique, "[2, 1.0]") && !is_live(&unique, "[1.0, 1") && !is_live(&unique, "[1, 2,")
    );
}
