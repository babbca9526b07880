//! `x-verbatim`.

use maskwright_core::{MatchError, Options};

use crate::support::{constraint, walk};

const TEXT: &str = "Will it rain in 上海 🚲, \"New York\"\nor 2024-02-29?";

#[test]
fn walks_generate_only_spans_that_satisfy_the_other_keywords() {
    let quoted = constraint(
        r#"{"type": "string", "x-verbatim": true, "x-trim": true, "minLength": 2, "maxLength": 12}"#,
        Options::default(),
    );
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..40 {
        let text = walk(
            &mut quoted.matcher_for(TEXT).unwrap(),
            &mut random,
            8,
            &"verbatim",
        );
        let value: String = serde_json::from_str(&text).unwrap();
        assert!(
            TEXT.contains(&value)
                && value.trim() == value
                && (2..=12).contains(&value.chars().count()),
            "{text}"
        );
    }
}

#[test]
fn the_only_span_that_matches_a_pattern_is_forced() {
    let date = constraint(
        r#"{"type": "string", "x-verbatim": true, "pattern": "^\\d{4}-\\d\\d-\\d\\d$"}"#,
        Options::extraction(),
    );
    assert_eq!(
        date.matcher_for(TEXT).unwrap().forced_bytes(),
        br#""2024-02-29""#
    );
    assert_eq!(
        date.matcher_for("no date here").unwrap_err(),
        MatchError::NoSpanFits
    );
    assert_eq!(date.matcher().unwrap_err(), MatchError::NeedsText);
}

#[test]
fn a_date_need_not_be_a_substring() {
    for schema in [
        r#"{"type": "string", "format": "date", "x-verbatim": true}"#,
        r#"{"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}], "x-verbatim": true}"#,
    ] {
        let date = constraint(schema, Options::extraction());
        let mut matcher = date.matcher_for("Due 25/12/2018").unwrap();
        assert!(matcher.clone().advance_bytes(br#""25/"#).is_err());
        assert!(matcher.advance_bytes(br#""2018-12-25""#).is_ok());
    }
}

#[test]
fn a_branch_with_no_span_is_masked() {
    let optional = constraint(
        r#"{"type": ["string", "null"], "x-verbatim": true, "pattern": "^[0-9]+$"}"#,
        Options::extraction(),
    );
    assert_eq!(
        optional.matcher_for("no digits").unwrap().forced_bytes(),
        b"null"
    );
}
