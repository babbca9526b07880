//! Grammars that are invalid, unsupported, empty or too large.

use maskwright_contract::Contract;
use maskwright_core::grammar::Syntax;
use maskwright_core::{Constraint, Grammar, MatchError, Options};

use super::Engines;
use crate::support::BYTE_LEVEL;

fn get_compile_error(grammar: Grammar) -> String {
    Constraint::from_grammar(grammar.into(), &BYTE_LEVEL, Options::default())
        .unwrap_err()
        .to_string()
}

#[track_caller]
fn assert_errors(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let message = Grammar::parse(source, Syntax::detect(source))
            .map_or_else(|error| error.to_string(), get_compile_error);
        assert!(message.contains(expected), "{source:.80}: {message}");
    }
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    assert_errors(&[
        (
            "root ::= \"é\" item",
            "line 1, column 14: the rule `item` is not defined",
        ),
        ("item ::= \"a\"", "the grammar has no rule `root`"),
        (
            "root ::= \"a\"\n  | \"b\"",
            "line 2, column 3: a line cannot start with `|`",
        ),
        (
            "root ::= (\"a\"",
            "line 1, column 10: this group has no closing `)`",
        ),
        (
            "root ::= \"a",
            "line 1, column 10: this string has no closing",
        ),
        (
            "root ::= [\\d]",
            "line 1, column 11: `\\d` is not a GBNF escape",
        ),
        (
            "root ::= [z-a]",
            "line 1, column 11: the range is out of order",
        ),
        (
            "root ::= \"a\"{3,2}",
            "line 1, column 13: the repeat's minimum 3 exceeds its maximum 2",
        ),
        (
            "root ::= “a”",
            "line 1, column 10: expected the end of the rule, found '“' (U+201C)",
        ),
        (
            "start: WS",
            "line 1, column 8: the terminal `WS` is not defined; add `%import common.WS`",
        ),
        (
            "start: /a(/",
            "line 1, column 10: invalid regex: unclosed group",
        ),
        (
            "start: A\nA: \"a\" A",
            "line 2, column 1: the terminal `A` refers to itself",
        ),
        (
            "start: A\nA: start",
            "line 2, column 1: a terminal cannot refer to the rule `start`",
        ),
        (
            "start: \"a\"\nstart: \"b\"",
            "line 2, column 1: `start` is defined twice",
        ),
        (
            "start: %json {\"type\": \"str\"}",
            "line 1, column 8: `%json`: /type",
        ),
        (
            "%import common.FOO",
            "line 1, column 16: `common` has no terminal `FOO`",
        ),
    ]);
}

#[test]
fn an_unsupported_construct_is_refused_by_name() {
    assert_errors(&[
        ("root ::= <think>", "line 1, column 10: a token reference"),
        ("start: <|end|>", "line 1, column 8: a special token"),
        (
            "start[lazy]: /a/",
            "line 1, column 6: the rule attribute `lazy`",
        ),
        ("start.2: /a/", "line 1, column 6: a priority"),
        ("start: list{item}", "line 1, column 12: a template"),
        ("start: item::0", "line 1, column 12: a parametric rule"),
        (
            "start: @other",
            "line 1, column 8: a reference to another grammar",
        ),
        (
            "start: /a/ & /b/",
            "line 1, column 12: the intersection operator",
        ),
        ("start: ~/a/", "line 1, column 8: the complement operator"),
        ("start: %regex {}", "line 1, column 8: `%regex`"),
        ("%declare A", "line 1, column 1: `%declare`"),
        (
            "%import python.NAME",
            "line 1, column 9: an import from a module other than `common`",
        ),
        (
            "%llguidance {\"ignore_once\": true}",
            "the `%llguidance` option `ignore_once: true`",
        ),
        (
            "start: /a$b/",
            "line 1, column 9: invalid regex: an assertion",
        ),
        (
            "start: %json {\"x-verbatim\": true}",
            "line 1, column 8: `%json`: x-verbatim",
        ),
    ]);
    assert!(get_compile_error(Grammar::from_regex(r"(a)\1").unwrap()).contains("back-reference"));
}

#[test]
fn an_unbalanced_regex_is_refused_by_both_engines() {
    let grammar = Grammar::from_regex("a)(b").unwrap();
    assert!(Contract::from_grammar(grammar.clone().into()).is_err());
    assert!(get_compile_error(grammar).ends_with("`)` closes no group, at character 2"));
}

#[test]
fn an_empty_language_is_refused() {
    assert_errors(&[
        (
            "root ::= \"a\" root",
            "line 1, column 1: the rule `root` matches no text",
        ),
        (
            "start: a\na: \"(\" a \")\" | /[^\\s\\S]/",
            "the rule `start` matches no text",
        ),
        (
            "start: %json false",
            "line 1, column 8: `%json`: the schema is unsatisfiable",
        ),
    ]);
    assert_eq!(
        get_compile_error(Grammar::from_regex("(?=a)b").unwrap()),
        "the regex matches no text"
    );
    assert!(Grammar::from_choices(Vec::<String>::new()).is_err());
    Engines::parse("root ::= \"a\" loop | \"b\"\nloop ::= \"(\" loop \")\"")
        .assert_language(&["b"], &["a"]);
}

#[test]
fn a_grammar_that_would_explode_meets_a_limit() {
    let doubling = |name: &str, operator: &str| -> String {
        (0..40)
            .map(|level| {
                format!(
                    "{name}{} {operator} {name}{level} {name}{level}\n",
                    level + 1
                )
            })
            .collect()
    };
    assert_errors(&[
        (
            &format!("root ::= {}", "(".repeat(10_000)),
            "nested deeper than the limit of 100",
        ),
        (
            "root ::= (\"a\" root){0,2000000000}",
            "beyond the limit of 500000 symbols",
        ),
        (
            &format!("start: T40\nT0: \"ab\"\n{}", doubling("T", ":")),
            "beyond the limit of 2000000 characters",
        ),
        (&"#".repeat(5 << 20), "the limit is 4194304"),
    ]);
    // Rules are not expanded, so the same doubling is cheap in GBNF.
    let engines = Engines::parse(&format!(
        "root ::= r40\nr0 ::= \"ab\"\n{}",
        doubling("r", "::=")
    ));
    assert!(
        engines
            .constraint
            .matcher()
            .unwrap()
            .forced_bytes()
            .starts_with(b"ababab")
    );
}

#[test]
fn an_ambiguous_output_meets_the_limit_on_work_and_leaves_the_matcher_usable() {
    let engines = Engines::parse("root ::= root root | \"a\"");
    let mut matcher = engines.constraint.matcher().unwrap();
    matcher.advance_bytes(b"aaa").unwrap();
    assert_eq!(
        matcher.advance_bytes(&[b'a'; 2000]),
        Err(MatchError::TooMuchWork)
    );
    assert!(matcher.is_complete() && matcher.bytes() == b"aaa");
}
