//! One line of the results, and its corrected version.

use std::ops::Range;

use maskwright_contract::{Stage, ValidationResult, Violation, parse, same_value, to_line};
use serde_json::{Map, Value};

/// The key that marks a line of the corrected copy as decided by a person.
const REVIEW_KEY: &str = "review";
/// The keys that describe the model's value, and do not apply to a person's.
const MODEL_KEYS: [&str; 6] = [
    "candidate_value",
    "confidence",
    "errors",
    "clipped",
    "dropped_paths",
    "repairs",
];
/// The keys that locate each value in the text, by JSON Pointer.
const LOCATION_KEYS: [&str; 2] = ["spans", "page_numbers"];

pub(crate) struct ResultLine {
    members: Map<String, Value>,
    /// The model's value. A rejected result has one only if its `raw` completion is JSON.
    pub value: Option<Value>,
}

impl ResultLine {
    /// A line that is not a JSON object has no members.
    pub fn parse(line: &str) -> ResultLine {
        let members: Map<String, Value> = serde_json::from_str(line).unwrap_or_default();
        let value = members.get("value").or(members.get("candidate_value"));
        let value = (value.cloned()).or_else(|| parse(members.get("raw")?.as_str()?).ok());
        ResultLine { members, value }
    }

    pub fn get_member(&self, key: &str) -> &Value {
        self.members.get(key).unwrap_or(&Value::Null)
    }

    pub fn list_errors(&self) -> Vec<Violation> {
        serde_json::from_value(self.get_member("errors").clone()).unwrap_or_default()
    }

    /// Whether `value` and the model's value agree at `pointer`.
    pub fn is_unchanged(&self, value: &Value, pointer: &str) -> bool {
        let original = self.value.as_ref().and_then(|it| it.pointer(pointer));
        (original.zip(value.pointer(pointer))).is_some_and(|(left, right)| same_value(left, right))
    }

    /// In characters.
    pub fn get_span(&self, pointer: &str) -> Option<Range<usize>> {
        let span = self.get_member("spans")[pointer].clone();
        let [start, end] = serde_json::from_value(span).ok()?;
        Some(start..end)
    }

    /// The line with the value of `validation`, which is accepted.
    pub fn format_corrected(&self, validation: &ValidationResult) -> String {
        let value = validation.value.as_ref().unwrap_or(&Value::Null);
        let mut members = Map::new();
        members.insert("id".into(), self.get_member("id").clone());
        members.insert("stage".into(), Stage::Accepted.name().into());
        members.insert("value".into(), value.clone());
        for (key, member) in &self.members {
            if !members.contains_key(key) && !MODEL_KEYS.contains(&key.as_str()) {
                members.insert(key.clone(), member.clone());
            }
        }
        for key in LOCATION_KEYS {
            if let Some(Value::Object(locations)) = members.get_mut(key) {
                locations.retain(|pointer, _| self.is_unchanged(value, pointer));
            }
        }
        for span in &validation.spans {
            if let Value::Object(spans) = members.entry("spans").or_insert(Map::new().into()) {
                (spans.entry(&span.path)).or_insert([span.range.start, span.range.end].into());
            }
        }
        members.insert(REVIEW_KEY.into(), self.get_decision_name(value).into());
        to_line(&members)
    }

    pub fn get_decision_name(&self, value: &Value) -> &'static str {
        match self.is_unchanged(value, "") {
            true => "confirmed",
            false => "corrected",
        }
    }
}
