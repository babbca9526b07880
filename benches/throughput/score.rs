//! Scores over facts. A fact is a field with one non-null value, or with one item of its list.

use std::iter::Sum;

use maskwright_schema::pointer::Key;
use serde_json::Value;

/// The counts of one record, or their sum over several.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub record_count: usize,
    /// The records that have a value with exactly the expected facts.
    whole_record_count: usize,
    correct_count: usize,
    expected_count: usize,
    actual_count: usize,
}

impl Score {
    /// Strings match when their letters and digits do, in any case. A rejected answer, whose
    /// `actual` is `None`, has no facts.
    pub fn new(expected: &Value, actual: Option<&Value>) -> Score {
        let facts = actual.map_or(Vec::new(), |it| check_facts(expected, it));
        let (expected_count, actual_count) = (list_facts(expected).len(), facts.len());
        let correct_count = facts.iter().filter(|it| it.1).count();
        let is_whole = correct_count == expected_count && actual_count == expected_count;
        Score {
            record_count: 1,
            whole_record_count: usize::from(is_whole && actual.is_some()),
            correct_count,
            expected_count,
            actual_count,
        }
    }

    pub fn compute_f1(&self) -> f64 {
        divide(
            2 * self.correct_count,
            self.expected_count + self.actual_count,
        )
    }

    pub fn compute_precision(&self) -> f64 {
        divide(self.correct_count, self.actual_count)
    }

    pub fn compute_recall(&self) -> f64 {
        divide(self.correct_count, self.expected_count)
    }

    pub fn compute_whole_record_fraction(&self) -> f64 {
        divide(self.whole_record_count, self.record_count)
    }
}

impl Sum for Score {
    fn sum<I: Iterator<Item = Score>>(scores: I) -> Score {
        scores.fold(Score::default(), |total, score| Score {
            record_count: total.record_count + score.record_count,
            whole_record_count: total.whole_record_count + score.whole_record_count,
            correct_count: total.correct_count + score.correct_count,
            expected_count: total.expected_count + score.expected_count,
            actual_count: total.actual_count + score.actual_count,
        })
    }
}

fn divide(numerator: usize, denominator: usize) -> f64 {
    numerator as f64 / denominator.max(1) as f64
}

/// The JSON Pointer of each fact of `actual`, and whether it is correct.
pub fn check_facts(expected: &Value, actual: &Value) -> Vec<(String, bool)> {
    let mut missing_facts = list_facts(expected);
    let mut checked_facts = Vec::new();
    for (pointer, fact) in list_facts(actual) {
        let index = missing_facts.iter().position(|it| it.1 == fact);
        checked_facts.push((
            pointer,
            index.map(|it| missing_facts.swap_remove(it)).is_some(),
        ));
    }
    checked_facts
}

/// Each fact after its JSON Pointer.
fn list_facts(value: &Value) -> Vec<(String, (&str, Value))> {
    let normalize = |item: &Value| match item {
        Value::String(text) => {
            // The round trip folds case, so that `ß` matches `SS`.
            let folded = (text.chars().flat_map(char::to_uppercase)).flat_map(char::to_lowercase);
            String::from_iter(folded.filter(|it| it.is_alphanumeric())).into()
        }
        Value::Number(number) => number.as_f64().into(),
        other => other.clone(),
    };
    let mut facts = Vec::new();
    for (field, member) in value.as_object().into_iter().flatten() {
        let items = (member.as_array()).map_or(std::slice::from_ref(member), Vec::as_slice);
        for (index, item) in items.iter().enumerate().filter(|it| !it.1.is_null()) {
            let pointer = match member.is_array() {
                true => format!("{}/{index}", Key(field)),
                false => Key(field).to_string(),
            };
            facts.push((pointer, (field.as_str(), normalize(item))));
        }
    }
    facts
}
