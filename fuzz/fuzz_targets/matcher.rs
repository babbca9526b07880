//! On generated schemas the matcher takes exactly what the validator takes, its masks are those of
//! the byte-level matcher, and no walk through them meets a dead end.
#![no_main]

use maskwright_contract::{Contract, to_line};
use maskwright_core::{Constraint, Options};
use maskwright_fuzz::generate::Choices;
use maskwright_fuzz::{END, VOCABULARY, accepts, context, load};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut choices = Choices(input);
    let text = choices.schema(3).to_string();
    if std::env::var_os("SHOW_SCHEMA").is_some() {
        eprintln!("{text}");
    }
    let Some(schema) = load(&text) else { return };
    let contract = Contract::new(schema.clone()).expect("its patterns are valid");
    let Ok(constraint) = Constraint::new(schema.clone(), &VOCABULARY, Options::default()) else {
        return;
    };
    for value in (0..3).map(|_| choices.value(3)).collect::<Vec<Value>>() {
        let line = to_line(&value);
        assert_eq!(
            accepts(&constraint, &line),
            contract.check(&line, context()).is_accepted(),
            "{text} on {line}"
        );
    }
    let narrow = Options {
        unenforceable: Options::default().unenforceable,
        ..Options::extraction()
    };
    let constraint = match choices.below(2) {
        0 => constraint,
        _ => Constraint::new(schema, &VOCABULARY, narrow).unwrap_or(constraint),
    };
    walk(&constraint, &contract, &mut choices, &text);
});

fn walk(constraint: &Constraint, contract: &Contract, choices: &mut Choices<'_>, schema: &str) {
    let mut matcher = constraint.matcher().expect("no text is needed");
    for _ in 0..choices.0.len().min(48) {
        let so_far = String::from_utf8_lossy(matcher.bytes()).into_owned();
        let mask = matcher
            .mask()
            .unwrap_or_else(|error| panic!("{schema} after {so_far}: {error}"));
        let mut allowed: Vec<u32> = mask.tokens().collect();
        allowed.sort_unstable();
        assert_eq!(
            allowed.contains(&END),
            matcher.is_complete(),
            "{schema} after {so_far}"
        );
        assert!(
            !matcher.is_complete() || contract.check(matcher.bytes(), context()).is_accepted(),
            "{schema} on {so_far}"
        );
        allowed.retain(|token| *token != END);
        for token in b"\"{}[],:01.-abe\\"
            .map(u32::from)
            .into_iter()
            .chain(END + 1..VOCABULARY.size() as u32)
        {
            let bytes = VOCABULARY.token_bytes(token);
            let fits = matcher.allowed_prefix(bytes) == bytes.len();
            assert_eq!(
                allowed.binary_search(&token).is_ok(),
                fits,
                "{schema} after {so_far}: token {token}"
            );
        }
        if allowed.is_empty() {
            return;
        }
        matcher
            .advance(choices.pick(&allowed))
            .expect("the mask allowed it");
    }
}
