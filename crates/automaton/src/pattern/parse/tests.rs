use std::collections::BTreeSet;

use super::{Ast, PatternError, parse};

/// Whether the pattern matches somewhere in the text, by the plain definition.
pub(in crate::pattern) fn is_match(ast: &Ast, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    !ends(ast, &text, (0..=text.len()).collect()).is_empty()
}

/// Where a match that starts at one of `starts` can end.
fn ends(ast: &Ast, text: &[char], mut starts: BTreeSet<usize>) -> BTreeSet<usize> {
    if starts.is_empty() {
        return starts;
    }
    let keep =
        |holds: &dyn Fn(usize) -> bool| starts.iter().copied().filter(|&at| holds(at)).collect();
    let step = |takes: &dyn Fn(char) -> bool| {
        starts
            .iter()
            .filter(|&&at| text.get(at).is_some_and(|&c| takes(c)))
            .map(|at| at + 1)
            .collect()
    };
    let is_word = |at: usize| {
        text.get(at)
            .is_some_and(|&c| c.is_ascii_alphanumeric() || c == '_')
    };
    match ast {
        Ast::Char(expected) => step(&|c| c == *expected),
        Ast::Class(set) => step(&|c| {
            set.iter()
                .any(|range| (range.start()..=range.end()).contains(&c))
        }),
        Ast::Start => keep(&|at| at == 0),
        Ast::End => keep(&|at| at == text.len()),
        Ast::WordBoundary { negated } => {
            keep(&|at| (is_word(at) != is_word(at.wrapping_sub(1))) != *negated)
        }
        Ast::LookAhead { inner, negated } => {
            keep(&|at| ends(inner, text, [at].into()).is_empty() == *negated)
        }
        Ast::LookBehind { inner, negated } => {
            keep(&|at| ends(inner, text, (0..=at).collect()).contains(&at) != *negated)
        }
        Ast::Concat(parts) => parts
            .iter()
            .fold(starts, |starts, part| ends(part, text, starts)),
        Ast::Either(branches) => branches
            .iter()
            .flat_map(|branch| ends(branch, text, starts.clone()))
            .collect(),
        Ast::Repeat { inner, min, max } => {
            starts = (0..*min).fold(starts, |starts, _| ends(inner, text, starts));
            let mut all = starts.clone();
            for _ in *min..max.unwrap_or(u32::MAX) {
                starts = &ends(inner, text, starts) - &all;
                if starts.is_empty() {
                    break;
                }
                all.extend(&starts);
            }
            all
        }
    }
}

#[test]
fn patterns_follow_ecma_262() {
    for (pattern, yes, no) in [
        (r"^\d\w$", "1_", "１é"),
        (r"^\s+$", "\u{feff}\u{3000}\u{b}", "\u{85}"),
        (r"^.$", "🐲", "\u{2028}"),
        (r"a$", "ba", "a\n"),
        (r"^[^]$", "\n", ""),
        (r"^[]|b", "b", "a"),
        (r"^\p{Script=Han}\P{L}\p{Zl}$", "字1\u{2028}", "a1\u{2028}"),
        (
            r"^\u{1F432}\uD83D\uDC32[\uD83D\uDC00-\uD83D\uDCFF]$",
            "🐲🐲🐲",
            "🐲🐲a",
        ),
        (r"^[^\0-\uD7FF\uE000-\uFFFF]$", "🐲", "\u{e000}"),
        (r"^[^\uD800-\uDFFF]$", "🐲", ""),
        (r"^\cJ\x41\0\012[\b]$", "\nA\0\n\u{8}", "cJ"),
        (r"\bcole", "école", "ecole"),
        (r"^(?<year>\d{4})(?=-)(?<!0)", "2024-", "2020-"),
        (r"^(?i:straße)(?s:.)$", "STRAẞE\n", "strasse\n"),
        (r"(?m:^b$)", "a\nb\nc", "ab"),
    ] {
        let ast = parse(pattern).unwrap();
        assert!(is_match(&ast, yes) && !is_match(&ast, no), "{pattern}");
    }
}

#[test]
fn lenient_syntax_is_accepted() {
    for (pattern, yes, no) in [
        (r"^\-\_\:\<\字$", "-_:<字", "-"),
        (r"^{a}x{,2}]$", "{a}x{,2}]", "{a}xx]"),
        (r"^[\w-.]+$", "a-b.c", "a/b"),
        (r"^[[a&&b]+$", "[a&", "c"),
        (r"(?i)\A(?P<unit>kg|[^\W\d])\z", "S", "1"),
        (r"^(?:(?i)a)b$", "Ab", "AB"),
    ] {
        let ast = parse(pattern).unwrap();
        assert!(is_match(&ast, yes) && !is_match(&ast, no), "{pattern}");
    }
}

#[test]
fn errors_give_the_cause_and_offset() {
    for (pattern, message) in [
        ("字(a", "`(` is never closed, at character 2"),
        ("a)", "`)` closes no group, at character 2"),
        ("[a", "`[` is never closed, at character 1"),
        ("a**", "there is nothing to repeat, at character 3"),
        ("a{2,1}", "the counts are out of order, at character 2"),
        ("[z-a]", "the range is out of order, at character 2"),
        (
            r"\h",
            r"this `\h` is not an ECMA-262 escape, at character 1",
        ),
        (
            r"\p{Nope}",
            "this is not a Unicode property, at character 1",
        ),
        (
            r"(a)\1\",
            "the pattern ends with a backslash, at character 6",
        ),
    ] {
        assert_eq!(parse(pattern), Err(PatternError::Syntax(message.into())));
    }
}

#[test]
fn back_references_and_oversized_patterns_are_unsupported() {
    let large = [
        "(".repeat(100_000),
        "a".repeat(2 << 20),
        r"\p{L}".repeat(10_000),
    ];
    for pattern in [r"(a)\1", r"(?<n>a)\k<n>", "a{99999999999}"]
        .into_iter()
        .chain(large.iter().map(String::as_str))
    {
        assert!(matches!(parse(pattern), Err(PatternError::Unsupported(_))));
    }
}

#[test]
fn random_patterns_agree_with_another_engine() {
    let pieces: Vec<_> = r"a b é 1 - . ^ $ | ( ) ) (?: (?= (?! (?<= (?<! [ [^ ] ] * + ? {2} {1,} {0,2} \d \W \s \b \B \. \u0061 a-é"
        .split(' ')
        .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut compared = 0;
    for _ in 0..20_000 {
        let pattern: String = (0..rng.usize(1..9))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        // It lets a word boundary take a quantifier, which ECMA-262 does not.
        let repeats_boundary = pattern
            .to_lowercase()
            .split(r"\b")
            .skip(1)
            .any(|rest| rest.starts_with(['*', '+', '?', '{']));
        let Some(other) = regress::Regex::with_flags(&pattern, "u")
            .ok()
            .filter(|_| !repeats_boundary)
        else {
            continue;
        };
        let ast = parse(&pattern).unwrap_or_else(|error| panic!("{pattern}: {error}"));
        for _ in 0..8 {
            let text: String = (0..rng.usize(..5))
                .map(|_| ['a', 'b', 'é', '1', '-', ' ', '\n'][rng.usize(..7)])
                .collect();
            assert_eq!(
                is_match(&ast, &text),
                other.find(&text).is_some(),
                "{pattern} on {text:?}"
            );
        }
        compared += 1;
    }
    assert!(compared > 2_000);
}
