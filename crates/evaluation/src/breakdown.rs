//! Scores within a field: over the items of lists, and between the values of an `enum`.

use std::collections::BTreeMap;

use maskwright_contract::to_line;
use serde::Serialize;
use serde_json::Value;

use crate::metrics::{FieldComparator, compute_fraction, flatten_fields, get_field};

/// A label, and the accepted output for it.
pub(crate) type Pair<'a> = (&'a Value, Option<&'a Value>);

/// Over the items of all expected lists, in any order. A rejected output has no items.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ItemScores {
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
}

/// One cell of a confusion matrix that is not 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Confusion {
    pub expected: Value,
    /// `None`, and absent in JSON, for the rejected outputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Value>,
    pub count: usize,
}

/// `None` if no labelled field is a list.
pub(crate) fn score_items(pairs: &[Pair<'_>], comparator: FieldComparator) -> Option<ItemScores> {
    let (mut correct_count, mut expected_count, mut actual_count) = (0, 0, 0);
    let mut has_list = false;
    for (label, output) in pairs {
        for (path, expected) in flatten_fields(label) {
            let lists = [Some(expected), output.map(|it| get_field(it, &path))];
            let lists = lists.map(|it| it.and_then(Value::as_array));
            has_list |= lists[0].is_some();
            let [mut missing, actual] = lists.map(|it| Vec::from_iter(it.into_iter().flatten()));
            expected_count += missing.len();
            actual_count += actual.len();
            for item in actual {
                if let Some(index) = missing.iter().position(|it| comparator.is_equal(it, item)) {
                    missing.swap_remove(index);
                    correct_count += 1;
                }
            }
        }
    }
    has_list.then(|| ItemScores {
        precision: compute_fraction(correct_count, actual_count),
        recall: compute_fraction(correct_count, expected_count),
        f1: compute_fraction(2 * correct_count, expected_count + actual_count),
    })
}

/// The confusion matrix of the field at `path`, over the labels that have it.
pub(crate) fn count_confusions(
    pairs: &[Pair<'_>],
    path: &str,
    comparator: FieldComparator,
) -> Vec<Confusion> {
    let mut cells = BTreeMap::new();
    for (label, output) in pairs {
        let Some(expected) = label.pointer(path) else {
            continue;
        };
        let actual = output.map(|it| get_field(it, path));
        let actual = actual.map(|it| {
            if comparator.is_equal(expected, it) {
                expected
            } else {
                it
            }
        });
        let cell = cells.entry((to_line(expected), actual.map(to_line)));
        let cell = cell.or_insert_with(|| Confusion {
            expected: expected.clone(),
            actual: actual.cloned(),
            count: 0,
        });
        cell.count += 1;
    }
    cells.into_values().collect()
}
