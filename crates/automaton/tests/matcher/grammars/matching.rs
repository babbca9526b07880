//! The operations of a matcher under a grammar.

use std::sync::Barrier;

use maskwright_core::{Grammar, MatchError};

use super::Engines;
use crate::support::{BYTE_LEVEL, END, create_matcher_after, get_verified_mask, is_live};

#[test]
fn a_complete_output_may_continue_or_end() {
    let engines = Engines::new(Grammar::from_regex("[0-9]+").unwrap());
    let mut matcher = create_matcher_after(&engines.constraint, "1");
    assert!(matcher.is_complete() && matcher.mask().unwrap().tokens().count() > 10);
    matcher.advance(END).unwrap();
    assert_eq!(matcher.mask().unwrap().list(), [END]);
    assert_eq!(
        matcher.advance_bytes(b"2"),
        Err(MatchError::Text { offset: 0 })
    );
    matcher.rollback(1).unwrap();
    matcher.advance_bytes(b"2").unwrap();
    assert_eq!(get_verified_mask(&mut matcher, &"")[0], END);
    assert_eq!(
        engines.constraint.matcher().unwrap().advance(END),
        Err(MatchError::Token(END))
    );
}

#[test]
fn a_regex_matches_the_whole_output() {
    Engines::new(Grammar::from_regex(r"a|b\d").unwrap())
        .assert_language(&["a", "b1"], &["", "ab1", "a\n", "b١"]);
    Engines::new(Grammar::from_regex("^(?=.*1).{2}$").unwrap())
        .assert_language(&["é1"], &["éé", "1"]);
    Engines::new(Grammar::from_regex("").unwrap()).assert_language(&[""], &["a"]);
}

#[test]
fn choices_are_literal() {
    let engines = Engines::new(Grammar::from_choices(["a.b", "a", "", "上海", "\"\n"]).unwrap());
    engines.assert_language(
        &["a.b", "a", "", "上海", "\"\n"],
        &["axb", "a.", "上", " a"],
    );
}

#[test]
fn forced_text_ends_at_a_choice_or_a_possible_end() {
    let engines =
        Engines::parse(r#"root ::= "the quick " ("brown" | "browse" | "fox") " dog" "s"?"#);
    for (prefix, expected) in [
        ("", "the quick "),
        ("the quick b", "row"),
        ("the quick f", "ox dog"),
    ] {
        let mut matcher = create_matcher_after(&engines.constraint, prefix);
        assert_eq!(matcher.forced_bytes(), expected.as_bytes());
        let tokens = matcher.forced_tokens();
        let text: Vec<u8> = tokens
            .iter()
            .flat_map(|&it| BYTE_LEVEL.token_bytes(it))
            .copied()
            .collect();
        assert!(expected.as_bytes().starts_with(&text));
        // No token can span the start of this text and continue past its end.
        assert!(prefix != "the quick f" || text.starts_with(b"ox"));
    }
}

#[test]
fn a_rejected_step_and_a_copy_leave_the_state_unchanged() {
    let engines =
        Engines::parse(r#"start: "(" start ")" | %json {"type": "array", "maxItems": 1}"#);
    let mut matcher = create_matcher_after(&engines.constraint, "(([1");
    let expected = get_verified_mask(&mut matcher, &"");
    let mut copy = matcher.clone();
    copy.advance_bytes(b"]))").unwrap();
    assert!(copy.is_complete());
    assert_eq!(
        matcher.advance_bytes(b"2]))x"),
        Err(MatchError::Text { offset: 4 })
    );
    copy.rollback(1).unwrap();
    assert_eq!(get_verified_mask(&mut matcher, &""), expected);
    assert_eq!(get_verified_mask(&mut copy, &""), expected);
    assert_eq!(
        engines.constraint.diagnose(b"(([1,", None).unwrap().offset,
        4
    );
}

#[test]
fn the_limits_of_a_regex_are_its_counts() {
    let relaxed = Engines::new(Grammar::from_regex("-?[0-9]{2}").unwrap())
        .constraint
        .without_limits()
        .unwrap();
    assert!(is_live(&relaxed, "250") && create_matcher_after(&relaxed, "2").is_complete());
    assert!(!is_live(&relaxed, "--") && !is_live(&relaxed, "2a"));
}

#[test]
fn recursion_in_either_direction_reuses_parser_states() {
    for source in [
        r#"start: start "," item | item"#,
        r#"start: item "," start | item"#,
    ] {
        let engines = Engines::parse(&format!("{source}\nitem: /[a-z]+/ | \"[\" start \"]\""));
        let measure_cache = |item_count: usize| {
            create_matcher_after(&engines.constraint, &"a,[b,c],".repeat(item_count))
                .mask()
                .unwrap();
            engines.constraint.cache_bytes()
        };
        assert_eq!(measure_cache(3), measure_cache(1000), "{source}");
    }
}

#[test]
fn deep_nesting_and_ambiguity_are_accepted() {
    let nested = format!("{}a{}", "(".repeat(5000), ")".repeat(5000));
    let engines = Engines::parse(r#"root ::= "(" root ")" | "a""#);
    assert!(
        create_matcher_after(&engines.constraint, &nested).is_complete()
            && engines.is_valid(nested.as_bytes())
    );
    Engines::parse(r#"root ::= root root | root "+" root | "a"+"#)
        .assert_language(&[&["aaa"; 12].join("+")], &["a++a"]);
}

#[test]
fn matchers_that_move_to_other_threads_keep_their_state() {
    let engines = Engines::parse(r#"start: "(" start ")" | (%json {"type": "array"} ";")+"#);
    let mut original = create_matcher_after(&engines.constraint, "(([1");
    let (expected, barrier) = (get_verified_mask(&mut original, &""), Barrier::new(4));
    std::thread::scope(|scope| {
        for mut matcher in vec![original; 4] {
            let (expected, barrier) = (&expected, &barrier);
            scope.spawn(move || {
                barrier.wait();
                for _ in 0..20 {
                    matcher.advance_bytes(b"];[2").unwrap();
                    assert_eq!(get_verified_mask(&mut matcher, &""), *expected);
                }
                matcher.rollback(19).unwrap();
                matcher.advance_bytes(b"];))").unwrap();
                assert!(matcher.is_complete());
            });
        }
    });
}
