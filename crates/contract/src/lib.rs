//! The staged validator, business rules, repair and lint.
//!
//! A [`Contract`] takes a completion through four stages: size, strict parse, schema and business.
//! The `jsonschema` crate implements the schema stage, so the validator shares only the schema
//! loader with the automaton, and a bug in one is caught by the other. Messages contain a path and
//! a constraint, never a value from the completion.
//!
//! ```
//! use std::sync::Arc;
//! use maskwright_contract::{Context, Contract, Date, Stage, to_line};
//! use maskwright_schema::{Config, Schema};
//!
//! let text = r#"{"properties": {"city": {"type": "string", "minLength": 1, "x-trim": true}}}"#;
//! let contract = Contract::new(Arc::new(Schema::parse(text, &Config::default())?))?;
//! let context = Context::new(None, Date::today());
//!
//! let result = contract.check(r#"{"city": " 杭州 "}"#, context);
//! assert_eq!(to_line(&result), r#"{"stage": "accepted", "value": {"city": "杭州"}}"#);
//! assert_eq!(contract.check(r#"{"city": " "}"#, context).stage, Stage::Business);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assertions;
mod context;
mod contract;
mod date;
mod error;
mod grammar;
mod graph;
mod line;
mod lint;
mod mentions;
mod message;
mod parse;
mod path;
mod pattern;
mod prepared;
mod repair;
mod result;
mod rules;
mod spelling;
mod translate;
mod walk;
mod words;

pub use context::Context;
pub use contract::Contract;
pub use date::{Date, DateError};
pub use error::ContractError;
/// Equality as JSON Schema defines it: `1.0` equals `1`, and the order of keys does not count.
pub use jsonschema::json::cmp::equal as same_value;
pub use line::{to_line, write_line};
pub use lint::{Check, Finding, Severity, UnknownCheck, check_authoring, lint};
pub use maskwright_normalize::jiff::tz::TimeZone;
pub use maskwright_normalize::{DateOrder, DecimalMark};
pub use mentions::MentionIndex;
pub use message::counted;
pub use parse::{MAX_DEPTH, ParseError, parse};
pub use result::{MAX_ERRORS, Repair, RepairKind, Span, Stage, ValidationResult, Violation};
pub use words::{is_word_boundary, split_camel_case};
