//! Field comparison, accuracy and confidence intervals.

use maskwright_contract::same_value;
use maskwright_schema::pointer::Key;
use serde_json::Value;

/// The 97.5th percentile of the normal distribution, for intervals of 95%.
const Z: f64 = 1.959_964;

/// A fraction, and the bounds of its confidence interval.
pub(crate) type Estimate = (f64, [f64; 2]);

/// A value's fields, by JSON Pointer. Nested objects are flattened; an array is one field.
pub(crate) fn flatten_fields(value: &Value) -> Vec<(String, &Value)> {
    let (mut fields, mut pending) = (Vec::new(), vec![(String::new(), value)]);
    while let Some((path, value)) = pending.pop() {
        match value.as_object().filter(|members| !members.is_empty()) {
            Some(members) => pending.extend(
                members
                    .iter()
                    .rev()
                    .map(|(key, member)| (format!("{path}{}", Key(key)), member)),
            ),
            None => fields.push((path, value)),
        }
    }
    fields
}

/// The field at `path`. An absent one reads as null.
pub(crate) fn get_field<'a>(value: &'a Value, path: &str) -> &'a Value {
    value.pointer(path).unwrap_or(&Value::Null)
}

pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::String(string) => string.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// Compares output values with expected values.
#[derive(Clone, Copy)]
pub(crate) struct FieldComparator {
    pub ignore_case: bool,
}

impl FieldComparator {
    /// Each expected field, and whether `output` matches it. `None`, a rejected output, matches
    /// none.
    pub fn compare_fields(self, expected: &Value, output: Option<&Value>) -> Vec<(String, bool)> {
        let compare_field = |(path, expected): (String, &Value)| {
            let is_correct =
                output.is_some_and(|output| self.is_equal(expected, get_field(output, &path)));
            (path, is_correct)
        };
        flatten_fields(expected)
            .into_iter()
            .map(compare_field)
            .collect()
    }

    pub fn is_equal(self, left: &Value, right: &Value) -> bool {
        match (left, right) {
            _ if !self.ignore_case => same_value(left, right),
            (Value::String(left), Value::String(right)) => {
                left.to_lowercase() == right.to_lowercase()
            }
            (Value::Array(left), Value::Array(right)) => {
                left.len() == right.len()
                    && left
                        .iter()
                        .zip(right)
                        .all(|(left, right)| self.is_equal(left, right))
            }
            (Value::Object(left), Value::Object(right)) => {
                let matches = |(key, left)| {
                    right
                        .get::<String>(key)
                        .is_some_and(|right| self.is_equal(left, right))
                };
                left.len() == right.len() && left.iter().all(matches)
            }
            _ => same_value(left, right),
        }
    }
}

/// `None` if `denominator` is 0.
pub(crate) fn compute_fraction(numerator: usize, denominator: usize) -> Option<f64> {
    (denominator > 0).then(|| numerator as f64 / denominator as f64)
}

/// The fraction of correct fields and its interval, from each record's correct and total counts.
///
/// Errors within a record are correlated, so the effective sample size is below the field count.
/// It is estimated from the variance between records (the design effect) and used in the Wilson
/// interval. With one field per record this is the plain Wilson interval.
pub(crate) fn estimate_accuracy(records: &[(usize, usize)]) -> Option<Estimate> {
    let total: usize = records.iter().map(|record| record.1).sum();
    let rate = compute_fraction(records.iter().map(|record| record.0).sum(), total)?;
    let (min_trials, max_trials) = (records.len() as f64, total as f64);
    let squared_error: f64 = records
        .iter()
        .map(|&(correct, total)| (correct as f64 - rate * total as f64).powi(2))
        .sum();
    let trials = match squared_error > 0.0 {
        true => (rate * (1.0 - rate) * max_trials * max_trials / squared_error)
            .clamp(min_trials, max_trials),
        false => min_trials,
    };
    Some(estimate_proportion(rate, trials))
}

/// `rate` with its Wilson interval.
pub(crate) fn estimate_proportion(rate: f64, trials: f64) -> Estimate {
    let correction = Z * Z / trials;
    let centre = (rate + correction / 2.0) / (1.0 + correction);
    let radius = (correction * rate * (1.0 - rate) + correction * correction / 4.0).sqrt()
        / (1.0 + correction);
    (
        rate,
        [
            (centre - radius).clamp(0.0, rate),
            (centre + radius).clamp(rate, 1.0),
        ],
    )
}

/// The maximum number of frequent of `values` and its count. The first wins a tie.
pub(crate) fn find_most_common<'a>(
    values: impl IntoIterator<Item = &'a Value>,
) -> Option<(&'a Value, usize)> {
    let mut counts = std::collections::HashMap::new();
    for (position, value) in values.into_iter().enumerate() {
        counts
            .entry(value)
            .or_insert((0, std::cmp::Reverse(position)))
            .0 += 1;
    }
    counts
        .into_iter()
        .max_by_key(|(_, rank)| *rank)
        .map(|(value, (count, _))| (value, count))
}
