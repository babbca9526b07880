//! The scores of a comparison. Their JSON form is stored, so it carries a version.

use std::collections::BTreeMap;

use maskwright_contract::Stage;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::{BaselineComparison, Confusion, CurvePoint, ItemScores, Mode};

/// Incremented only when a released key changes its meaning or is removed.
pub(crate) const VERSION: u32 = 1;
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub version: u32,
    #[serde(flatten)]
    pub sources: Sources,
    pub records: usize,
    /// The records that have `expected`.
    pub labelled: usize,
    pub commonest: MajorityScores,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_precision: Option<f64>,
    pub modes: BTreeMap<Mode, ModeReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineComparison>,
}

/// The inputs and settings of a report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sources {
    pub model: Source,
    pub prompt: Source,
    pub schema: Source,
    pub fixtures: Source,
    /// The digest of the prompt of the modes without the schema's mask, if it differs.
    pub unmasked_prompt: Option<String>,
    /// The settings that affect the outputs or their scores.
    pub settings: serde_json::Map<String, Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    /// SHA-256, in hexadecimal.
    pub digest: String,
}

/// The scores of a predictor that outputs each field's most frequent expected value.
#[derive(Clone, Debug, Serialize)]
pub struct MajorityScores {
    pub field_accuracy: Option<f64>,
    pub record_accuracy: Option<f64>,
}

/// Fractions range from 0 to 1, and are `None` where no record has `expected`.
#[derive(Clone, Debug, Serialize)]
pub struct ModeReport {
    pub valid: f64,
    pub field_accuracy: Option<f64>,
    pub field_interval: Option<[f64; 2]>,
    pub record_accuracy: Option<f64>,
    pub record_interval: Option<[f64; 2]>,
    /// Accepted outputs with a wrong field.
    pub valid_but_wrong: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<ItemScores>,
    /// By descending confidence. Empty in a mode without the schema's mask.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub precision_curve: Vec<CurvePoint>,
    /// The point of the curve that keeps the most records at the target precision, if any does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<CurvePoint>,
    pub stages: BTreeMap<Stage, usize>,
    /// Accepted outputs that needed a repair.
    pub repaired: usize,
    pub attempts: usize,
    pub prompt_tokens: usize,
    pub output_tokens: usize,
    pub seconds: f64,
    /// `None` without a mask.
    pub mask_microseconds_per_token: Option<f64>,
    #[serde(serialize_with = "serialize_by_path")]
    pub fields: Vec<FieldReport>,
    /// The accuracy of each expected field past the limit of `fields`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub other_field_accuracies: BTreeMap<String, f64>,
    pub warnings: Vec<String>,
    pub failed_records: Vec<FailedRecord>,
}

/// A record that was rejected, or accepted with a wrong field.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedRecord {
    /// Among the fixtures, from 0. Unlike `id`, it is unique.
    pub index: usize,
    pub id: Value,
    pub stage: Stage,
    /// JSON Pointers. Empty if the record was rejected.
    pub wrong_fields: Vec<String>,
}

/// One field in one mode. Null and blank rates are fractions of the accepted outputs.
#[derive(Clone, Debug, Serialize)]
pub struct FieldReport {
    #[serde(skip)]
    pub path: String,
    pub accuracy: Option<f64>,
    pub null_rate: Option<f64>,
    pub expected_null_rate: Option<f64>,
    pub blank_rate: Option<f64>,
    pub expected_blank_rate: Option<f64>,
    pub collapsed: bool,
    /// Empty unless the field is an `enum`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub confusion: Vec<Confusion>,
}

fn serialize_by_path<S: Serializer>(
    fields: &[FieldReport],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|field| (&field.path, field)))
}

/// Formats `path` for display. A key may come from a completion, so control characters are
/// replaced.
pub(crate) fn format_path(path: &str) -> String {
    match path {
        "" => "the value".to_owned(),
        _ => replace_controls(path),
    }
}

pub(crate) fn replace_controls(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
