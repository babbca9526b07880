//! The result of validating a completion: its stage, and its value or its errors.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

/// The maximum number of errors in one validation result.
pub const MAX_ERRORS: usize = 20;

/// Where a record stopped. Stages are ordered as a record passes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The input was blank.
    Empty,
    /// The input does not fit the model's context.
    TooLong,
    /// Prompt construction or generation failed, so there is no completion to validate.
    GenerationError,
    /// The token budget ran out.
    Truncated,
    /// A limit changed a value that the model was writing.
    Clipped,
    /// The completion is over `x-max-bytes`.
    Size,
    /// The completion is not exactly one strict JSON value.
    Parse,
    /// A JSON Schema keyword failed, or the text does not match its regex, choices or grammar.
    Schema,
    /// A trimmed string broke its limits, a string is not in the text, or a rule failed.
    Business,
    /// The value is valid, but its confidence is under the minimum.
    LowConfidence,
    /// Every stage passed.
    Accepted,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: [Stage; 11] = [
        Stage::Empty,
        Stage::TooLong,
        Stage::GenerationError,
        Stage::Truncated,
        Stage::Clipped,
        Stage::Size,
        Stage::Parse,
        Stage::Schema,
        Stage::Business,
        Stage::LowConfidence,
        Stage::Accepted,
    ];

    /// The name in result lines.
    pub fn name(self) -> &'static str {
        match self {
            Stage::Empty => "empty",
            Stage::TooLong => "too_long",
            Stage::GenerationError => "generation_error",
            Stage::Truncated => "truncated",
            Stage::Clipped => "clipped",
            Stage::Size => "size",
            Stage::Parse => "parse",
            Stage::Schema => "schema",
            Stage::Business => "business",
            Stage::LowConfidence => "low_confidence",
            Stage::Accepted => "accepted",
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One failed constraint. The message never contains a value from the completion or the text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Violation {
    /// A JSON Pointer into the completion; empty for the whole of it.
    pub path: String,
    /// What was expected, such as `must be a string`.
    pub message: String,
}

impl Violation {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Violation {
        Violation {
            path: path.into(),
            message: message.into(),
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Retries show this text to the model, so its wording is part of the prompt.
        match self.path.as_str() {
            "" => write!(f, "the reply {}", self.message),
            path => write!(f, "{path}: {}", self.message),
        }
    }
}

/// Where an `x-verbatim` value occurs in the input text. A string's span splits no word, if possible.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// A JSON Pointer into the value.
    pub path: String,
    /// Offsets in characters (Unicode scalar values).
    pub range: Range<usize>,
}

/// One mechanical change made to a completion before validation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Repair {
    pub kind: RepairKind,
    /// The value that was changed, for the repairs that change one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RepairKind {
    /// A code fence around the value was dropped.
    CodeFence,
    /// Prose around the value was dropped.
    Prose,
    /// A comma before a closing bracket was dropped.
    TrailingComma,
    /// Full-width quotes, colons or commas outside strings became ASCII.
    FullWidth,
    /// A single value became an array of one item.
    WrappedInArray,
    /// A string holding a number became that number.
    Coerced,
}

/// The outcome of checking one completion. It serialises as the body of a result line, so a
/// caller's own line can `#[serde(flatten)]` it between `id` and `attempts`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ValidationResult {
    pub stage: Stage,
    /// The value, trimmed and with every digit. Only an accepted completion has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        serialize_with = "serialize_by_path"
    )]
    pub spans: Vec<Span>,
    /// Empty exactly when the completion is valid.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Violation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Repair>,
}

impl ValidationResult {
    pub fn accepted(value: Value, spans: Vec<Span>) -> ValidationResult {
        ValidationResult {
            stage: Stage::Accepted,
            value: Some(value),
            spans,
            errors: Vec::new(),
            repairs: Vec::new(),
        }
    }

    pub fn rejected(stage: Stage, errors: Vec<Violation>) -> ValidationResult {
        ValidationResult {
            stage,
            value: None,
            spans: Vec::new(),
            errors,
            repairs: Vec::new(),
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.stage == Stage::Accepted
    }
}

fn serialize_by_path<S: Serializer>(spans: &[Span], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        spans
            .iter()
            .map(|span| (&span.path, [span.range.start, span.range.end])),
    )
}
