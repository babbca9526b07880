//! JSON Schemas, regexes and grammars to token masks.
//!
//! A [`Vocabulary`] is prepared once for a model, a [`Constraint`] once for a schema, and a
//! [`Matcher`] follows one output. Two invariants hold. *Sound:* whatever a matcher calls complete
//! is valid under the schema. *Live:* every token that a mask allows can be completed.
//!
//! ```
//! use maskwright_core::{Constraint, Options, Schema, Vocabulary};
//!
//! let tokens = [Some("{\""), Some("city"), Some("\": \""), Some("Oslo"), Some("\"}"), Some("7"), None];
//! let vocabulary = Vocabulary::new(&tokens, &[6])?;
//! let schema = r#"{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}"#;
//! let schema = Schema::parse(schema, &Default::default())?;
//! let constraint = Constraint::new(schema.into(), &vocabulary, Options::extraction())?;
//!
//! let mut matcher = constraint.matcher()?;
//! assert_eq!(matcher.mask()?.list(), [0]);
//! for token in 0..5 {
//!     assert!(matcher.mask()?.allows(token));
//!     matcher.advance(token)?;
//! }
//! assert!(matcher.is_complete());
//! assert_eq!(matcher.bytes(), br#"{"city": "Oslo"}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The layers, each using only those before it: `pattern` and `number` evaluate scalars; `logic`
//! turns a schema into formulas and decides them; `states` is the lazy automaton over those
//! formulas; `machine` reads bytes with it; and `mask` finds the tokens of a `vocabulary` that it
//! would accept. `cache` holds the states and masks that these layers build lazily. `json` joins them into
//! a constraint and a matcher, and `text` does the same for regexes and grammars.

#![forbid(unsafe_code)]

mod cache;
mod compile;
mod constraint;
mod decoder;
mod error;
mod forced;
mod interrupt;
mod json;
mod limits;
mod logic;
mod machine;
mod mask;
mod matcher;
mod number;
mod options;
mod pattern;
mod states;
mod support;
mod text;
mod token;
pub mod tokenizer_json;
mod vocabulary;

pub use compile::unsatisfiable;
pub use constraint::{Constraint, check_grammar};
pub use error::{CompileError, DeadEnd, MatchError, Unenforced, VocabularyError};
pub use interrupt::Interrupt;
pub use limits::{
    CONSTRAINT_CACHE_BYTES, GRAMMAR_CACHE_BYTES, MAX_POOLED_CACHES, VOCABULARY_CACHE_BYTES,
};
pub use machine::{Position, ValueKind};
pub use mask::Mask;
pub use maskwright_grammar::{self as grammar, Grammar};
pub use maskwright_schema::{self as schema, NodeId, Schema};
pub use matcher::Matcher;
pub use options::{ExtraKeys, KeyOrder, MAX_GAP, OptionError, Options, Unenforceable, Whitespace};
pub use token::TokenId;
pub use vocabulary::{Encoder, Vocabulary};
#[cfg(feature = "tokenizer-file")]
pub use vocabulary::{TokenizerFileError, TokenizerFileErrorKind};
