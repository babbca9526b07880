//! Forced text, rollback, copies and positions.

use maskwright_core::{MatchError, Options, ValueKind, Vocabulary};

use crate::support::{END, compile, constraint, create_matcher_after};

const LOCATION_SCHEMA: &str = r#"{"type": "object", "required": ["city", "near"], "additionalProperties": false,
    "properties": {"city": {"enum": ["York", "Yorkshire", "上海"]}, "near": {"type": ["string", "null"]}}}"#;

#[test]
fn forced_bytes_end_at_the_next_branch() {
    let location = constraint(LOCATION_SCHEMA, Options::extraction());
    for (prefix, forced) in [
        ("", r#"{"city": ""#),
        (r#"{"city": "Y"#, "ork"),
        (r#"{"city": "上"#, r#"海", "near": "#),
        (r#"{"city": "York", "near": n"#, "ull}"),
    ] {
        assert_eq!(
            String::from_utf8(create_matcher_after(&location, prefix).forced_bytes()).unwrap(),
            forced
        );
    }
}

#[test]
fn an_unnecessary_escape_does_not_end_forced_bytes() {
    assert_eq!(
        create_matcher_after(&constraint(LOCATION_SCHEMA, Options::default()), r#"{"c"#)
            .forced_bytes(),
        br#"ity""#
    );
    assert_eq!(
        create_matcher_after(
            &constraint(r#"{"enum": ["a\"", "ab"]}"#, Options::default()),
            "\""
        )
        .forced_bytes(),
        b"a"
    );
}

#[test]
fn forced_tokens_stop_where_a_legal_token_spans_the_end() {
    let pieces = [
        "{\"", "city", "\":", " \"", "York", "\",", "near", " null", " ", "null", "}", "\"",
    ];
    let tokens: Vec<Option<&str>> = [None].into_iter().chain(pieces.map(Some)).collect();
    let vocabulary = Vocabulary::new(&tokens, &[END]).unwrap();
    let location = compile(LOCATION_SCHEMA, &vocabulary, Options::extraction()).unwrap();
    let spelled = |prefix| -> Vec<&str> {
        create_matcher_after(&location, prefix)
            .forced_tokens()
            .iter()
            .map(|&token| pieces[token as usize - 1])
            .collect()
    };
    assert_eq!(spelled(""), ["{\"", "city", "\":", " \""]);
    assert_eq!(spelled(r#"{"city": "York","#), [" \"", "near", "\":"]);
    assert_eq!(spelled(r#"{"city": "York", "near": null"#), ["}"]);
}

#[test]
fn a_rejected_step_changes_nothing_and_rollback_removes_keys() {
    let mut matcher = create_matcher_after(&constraint("{}", Options::default()), r#"{"a": 1, "#);
    assert_eq!(
        matcher.advance_bytes(br#""b": 2, "a""#),
        Err(MatchError::Text { offset: 10 })
    );
    matcher.advance_bytes(br#""b": 2, "#).unwrap();
    let mut copy = matcher.clone();
    matcher.rollback(1).unwrap();
    assert_eq!(
        (
            matcher.allowed_prefix(br#""b""#),
            copy.allowed_prefix(br#""b""#)
        ),
        (3, 2)
    );
    assert_eq!(
        matcher.rollback(2),
        Err(MatchError::Rollback { asked: 2, taken: 1 })
    );
}

#[test]
fn only_end_tokens_follow_an_end_token() {
    let mut matcher = create_matcher_after(&constraint("{}", Options::default()), "[1");
    assert_eq!(matcher.advance(END), Err(MatchError::Token(END)));
    matcher.advance_bytes(b"]").unwrap();
    assert_eq!(matcher.advance(1), Err(MatchError::Token(1)));
    matcher.advance(END).unwrap();
    assert_eq!(matcher.mask().unwrap().tokens().collect::<Vec<_>>(), [END]);
}

#[test]
fn the_position_names_the_open_value() {
    let any = constraint("{}", Options::default());
    for (prefix, pointer, kind) in [
        (
            r#"{"a/b": [1, {"c": 2"#,
            "/a~1b/1/c",
            Some(ValueKind::Number),
        ),
        (r#"{"a": [1, "#, "/a/1", None),
        (r#"{"a": ["x""#, "/a", Some(ValueKind::Array)),
        (r#"{"a": 1, "b"#, "", Some(ValueKind::Object)),
    ] {
        let position = create_matcher_after(&any, prefix).position();
        assert_eq!(
            (&*position.pointer, position.kind),
            (pointer, kind),
            "{prefix}"
        );
    }
}

#[test]
fn best_returns_the_allowed_token_with_the_highest_logit() {
    let any = constraint("{}", Options::default());
    let mut random = fastrand::Rng::with_seed(1);
    for prefix in ["", "\"a", "[1", "nu"] {
        let mut matcher = create_matcher_after(&any, prefix);
        let mask = matcher.mask().unwrap();
        let logits: Vec<f32> = (0..any.vocabulary().size())
            .map(|_| f32::from(random.u8(..)))
            .collect();
        let expected = mask
            .tokens()
            .max_by_key(|&token| (logits[token as usize] as u8, std::cmp::Reverse(token)));
        assert_eq!(mask.best(&logits), expected);
    }
}
