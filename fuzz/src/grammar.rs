//! The checks of the two grammar targets. The input is a grammar, then texts, separated by NUL.

use std::sync::Arc;

use maskwright_contract::Contract;
use maskwright_core::grammar::{Syntax, Terminal};
use maskwright_core::{Constraint, Grammar, MatchError, Options};

use crate::{END, VOCABULARY, context};

const MAX_STEP_COUNT: usize = 12;

pub fn check_grammar(input: &str, syntax: Syntax) {
    let mut parts = input.split('\0');
    let source = parts.next().unwrap_or_default();
    let grammar = match Grammar::parse(source, syntax) {
        Ok(grammar) => Arc::new(grammar),
        Err(error) => {
            let line = error.location.map_or(1, |location| location.line);
            return assert!(line <= source.split('\n').count(), "{error}");
        }
    };
    // Long counted repeats are only slow: the validator unrolls them.
    let has_long_count =
        (source.as_bytes().windows(3)).any(|run| run.iter().all(u8::is_ascii_digit));
    if has_long_count && source.contains(['{', '~']) {
        return;
    }
    let (Ok(constraint), Ok(contract)) = (
        Constraint::from_grammar(grammar.clone(), &VOCABULARY, Options::default()),
        Contract::from_grammar(grammar.clone()),
    ) else {
        return;
    };
    // The `matcher` target compares the two on JSON, where the mask may be narrower.
    let has_json =
        (grammar.get_rules().terminals.iter()).any(|it| matches!(it, Terminal::Json(..)));

    // The walk follows each text where the mask allows it, and otherwise takes an allowed token.
    for text in parts.take(3).chain([source]) {
        let mut matcher = constraint.matcher().expect("no text is needed");
        for byte in text.bytes().take(MAX_STEP_COUNT) {
            let mut allowed: Vec<u32> = matcher.mask().expect("no dead end").tokens().collect();
            allowed.sort_unstable();
            let expected = (0..VOCABULARY.size() as u32).filter(|&token| {
                match VOCABULARY.token_bytes(token) {
                    [] => matcher.is_complete(),
                    bytes => matcher.allowed_prefix(bytes) == bytes.len(),
                }
            });
            assert_eq!(allowed, expected.collect::<Vec<_>>());
            if !has_json {
                let is_valid = contract.check(matcher.bytes(), context()).is_accepted();
                assert_eq!(allowed.contains(&END), is_valid);
            }
            let index =
                (allowed.binary_search(&byte.into())).unwrap_or(usize::from(byte) % allowed.len());
            matcher
                .advance(allowed[index])
                .expect("the mask allows the token");
        }
        if !has_json && contract.check(text, context()).is_accepted() {
            let mut matcher = constraint.matcher().expect("no text is needed");
            // A highly ambiguous grammar may meet the limit on work.
            match matcher.advance_bytes(text.as_bytes()) {
                Err(MatchError::TooMuchWork) => {}
                result => assert!(result.is_ok() && matcher.is_complete()),
            }
        }
    }
}
