//! The input of an evaluation.

use serde_json::Value;

/// A text, and what should be extracted from it.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Fixture {
    pub id: Value,
    pub text: String,
    /// Only the fields that it names are scored. Without it, only validity is.
    pub expected: Option<Value>,
}
