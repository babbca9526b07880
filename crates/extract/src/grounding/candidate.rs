//! The values that a model proposed for one position of its completion.

use std::ops::Range;

use maskwright_core::ValueKind;
use serde::{Deserialize, Serialize};

/// A value that the mask altered while the model was writing it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clip {
    pub pointer: String,
    /// `Number`, `String`, `Array` or `Object`.
    pub kind: ValueKind,
    /// For a scalar, the JSON that the mask made of it.
    pub value: Option<String>,
}

/// A position that holds a scalar, or could hold one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// A JSON Pointer into the completion before its revision.
    pub pointer: String,
    /// The bytes of its value or its `null` there. Empty for an item past the end of its list.
    pub range: Range<usize>,
    /// How it can be left without a value. `None` if it cannot.
    pub absence: Option<Absence>,
    /// The best one first.
    pub candidates: Vec<Candidate>,
    /// Whether `range` holds the first candidate.
    pub is_filled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Absence {
    Null,
    OmittedMember,
    OmittedItem,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub json: String,
    /// The log-probability of any value, and not null or the end of the list.
    pub presence: f32,
    /// The log-probability of this value, given that there is one.
    pub likelihood: f32,
    /// The log-probability of its field as the answer to the reverse question, if that was asked.
    pub verification: Option<f32>,
    /// For an `enum` string, its probability among its rivals, with their bonuses and in any case.
    pub choice_probability: Option<f32>,
    /// Whether it follows another item, which makes a model surer of it than it should be.
    pub is_later_item: bool,
    /// Whether no other field of its object takes values of its kind, so that none competes for it.
    #[serde(default)]
    pub is_unrivalled: bool,
    pub support: Support,
    /// The bytes of the text that give the value, at each occurrence.
    pub spans: Vec<Range<usize>>,
    /// How often the examples' values for this field have no support in their texts.
    pub derived_rate: f32,
    /// Why the record must stop if this candidate is chosen.
    pub error: Option<String>,
    /// Set if the mask altered the value that the model was writing.
    #[serde(skip)]
    pub clip: Option<Clip>,
}

/// What the record's text says for a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Support {
    /// The text gives the value, in some spelling.
    Span,
    /// A number, a date or a code that the text does not give. It may be derived, as 2 is from
    /// `me and my wife`.
    Derived,
    /// A short string in the model's own words, such as a category, or the field's `default`.
    Worded,
    /// A long string, such as a summary.
    Composed,
    /// An `enum` string or a Boolean, with the fraction of its name that the text has.
    Judgement(f32),
    /// It cannot have come from the text.
    Hallucinated,
}
