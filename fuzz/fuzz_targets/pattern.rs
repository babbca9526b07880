//! The mask reads a pattern as an independent ECMA-262 engine does. The first line is the pattern,
//! and the others are strings to try.
#![no_main]

use maskwright_core::{Constraint, Options};
use maskwright_fuzz::{VOCABULARY, accepts, load};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut lines = input.split('\n');
    let pattern = lines.next().unwrap_or_default();
    // With null allowed, a pattern that matches nothing still compiles.
    let schema = load(&json!({"type": ["string", "null"], "pattern": pattern}).to_string());
    let Some(Ok(constraint)) =
        schema.map(|schema| Constraint::new(schema, &VOCABULARY, Options::default()))
    else {
        return;
    };

    // The other engine backtracks, so it gets short strings and few, small repeats.
    let is_tame = pattern.matches(['*', '+', '{']).count() <= 3
        && !pattern
            .as_bytes()
            .windows(2)
            .any(|pair| pair.iter().all(u8::is_ascii_digit) && pattern.contains('{'));
    let other = regress::Regex::with_flags(pattern, "u")
        .ok()
        .filter(|_| is_tame);
    for text in lines.take(4) {
        let accepted = accepts(&constraint, &json!(text).to_string());
        if let Some(other) = other.as_ref().filter(|_| text.len() <= 10) {
            assert_eq!(
                accepted,
                other.find(text).is_some(),
                "{pattern:?} on {text:?}"
            );
        }
    }
});
