//! The constraint and the matcher of a JSON Schema.

mod constraint;
mod forced;
mod matcher;

pub(crate) use constraint::JsonConstraint;
pub(crate) use matcher::JsonMatcher;
