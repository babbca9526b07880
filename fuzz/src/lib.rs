//! What the fuzz targets share.

pub mod generate;
pub mod grammar;

use std::sync::{Arc, LazyLock};

use maskwright_contract::{Context, Date};
use maskwright_core::{Constraint, Vocabulary};
use maskwright_schema::{Config, Schema};

/// Tokens that span JSON's punctuation or hold part of a character.
const LONG_TOKENS: [&[u8]; 14] = [
    b"{\"",
    b"\":",
    b"\": ",
    b"\", \"",
    b"\"}",
    b"\"]",
    b"}]",
    b"ab",
    b"10",
    b".5",
    b"true",
    b"\\u00",
    b"\xe5\xad",
    b"\x97\"",
];

/// The token that ends a completion. Each id below it is that byte.
pub const END: u32 = 256;

/// One for all runs, so that its caches are warm and shared.
pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let bytes = (0..=u8::MAX).map(|byte| Some(vec![byte]));
    let long = LONG_TOKENS.map(|token| Some(token.to_vec()));
    let tokens: Vec<_> = bytes.chain([None]).chain(long).collect();
    Vocabulary::new(&tokens, &[END]).expect("the vocabulary is valid")
});

pub fn load(text: &str) -> Option<Arc<Schema>> {
    Schema::parse(text, &Config::default()).ok().map(Arc::new)
}

pub fn context() -> Context<'static> {
    Context::new(None, "2024-02-29".parse::<Date>().expect("the date is real"))
}

/// Whether the matcher takes `text` as a whole document.
pub fn accepts(constraint: &Constraint, text: &str) -> bool {
    let mut matcher = constraint.matcher().expect("no text is needed");
    matcher.advance_bytes(text.as_bytes()).is_ok() && matcher.is_complete()
}
