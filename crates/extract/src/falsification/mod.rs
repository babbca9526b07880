//! Detects a retry that passes validation by departing from the text.
//!
//! A model that is told "must equal the sum of the items" can comply by deleting an item or by
//! changing the total. So a valid retry is compared with the rejected value, field by field. A field
//! is a JSON Pointer without its array indices, which makes the order of items irrelevant.
//!
//! - Each supported value that a field loses must be replaced by another supported value.
//! - A field whose values came from the text must gain no unsupported value.
//!
//! Each occurrence in the text supports one value, so the retry may remove a duplicate, and may not
//! give one item the price of another.

mod text_index;

use std::collections::{BTreeMap, HashMap, HashSet};

use maskwright_contract::{Context, Violation};
use maskwright_schema::pointer::Key;
use serde_json::Value;

use text_index::{Term, TextIndex};

const LOST_VALUE: &str =
    "must keep the values that the text gives; a retry dropped or replaced one";
const INVENTED_VALUE: &str = "must come from the text; a retry added a value that does not";

/// The paths at which `retry` falsifies the `rejected` value of an earlier attempt.
pub(crate) fn find_falsifications(
    rejected: &Value,
    retry: &Value,
    context: Context<'_>,
) -> Vec<Violation> {
    let text = TextIndex::new(context);
    let comparison = Comparison::new(rejected, retry, &text);
    let mut violations = Vec::new();
    for ((path, _), [before, after]) in &comparison.fields {
        let message = comparison.check_field(before, after);
        violations.extend(message.map(|message| Violation::new(path, message)));
    }
    violations.dedup();
    violations
}

type TermCounts = HashMap<Term, usize>;

fn get_count(counts: &TermCounts, term: &Term) -> usize {
    counts.get(term).copied().unwrap_or(0)
}

/// Each term that `left` has more often than `right`, with the difference.
fn subtract_counts<'a>(
    left: &'a TermCounts,
    right: &'a TermCounts,
) -> impl Iterator<Item = (&'a Term, usize)> {
    let differences = left
        .iter()
        .map(|(term, count)| (term, count.saturating_sub(get_count(right, term))));
    differences.filter(|(_, count)| *count > 0)
}

/// A term of a string or a number of a value.
struct Scalar<'v> {
    /// The JSON Pointer, up to the first array.
    path: String,
    /// The rest of the pointer, with `*` for each index. Empty outside arrays.
    item_path: String,
    value: &'v Value,
    parent: Option<&'v Value>,
    term: Term,
}

fn collect_scalars(root: &Value) -> Vec<Scalar<'_>> {
    let mut scalars = Vec::new();
    let mut pending = vec![(String::new(), String::new(), root, None)];
    while let Some((path, item_path, value, parent)) = pending.pop() {
        match value {
            Value::Object(members) => pending.extend(members.iter().map(|(key, member)| {
                let (mut path, mut item_path) = (path.clone(), item_path.clone());
                match item_path.is_empty() {
                    true => path += &Key(key).to_string(),
                    false => item_path += &Key(key).to_string(),
                }
                (path, item_path, member, Some(value))
            })),
            Value::Array(items) => pending.extend(
                (items.iter()).map(|item| (path.clone(), format!("{item_path}/*"), item, None)),
            ),
            _ => scalars.extend(Term::list_terms(value).map(|term| Scalar {
                path: path.clone(),
                item_path: item_path.clone(),
                value,
                parent,
                term,
            })),
        }
    }
    scalars
}

/// Each pair holds the terms of the rejected value, then those of the retry.
#[derive(Default)]
struct Comparison {
    /// By [`Scalar::path`] and [`Scalar::item_path`].
    fields: BTreeMap<(String, String), [TermCounts; 2]>,
    totals: [TermCounts; 2],
    text_counts: TermCounts,
    /// The strings of each rejected item whose number the retry has outside arrays. Such an item,
    /// like `{"name": "Total", "price": 35}`, may be a field that was misread as an item.
    field_labels: HashSet<Term>,
}

impl Comparison {
    fn new(rejected: &Value, retry: &Value, text: &TextIndex) -> Comparison {
        let mut comparison = Comparison::default();
        let scalars = [rejected, retry].map(collect_scalars);
        for (side, scalars) in scalars.iter().enumerate() {
            for scalar in scalars {
                let field = (scalar.path.clone(), scalar.item_path.clone());
                let field = &mut comparison.fields.entry(field).or_default()[side];
                for counts in [field, &mut comparison.totals[side]] {
                    *counts.entry(scalar.term.clone()).or_default() += 1;
                }
                (comparison.text_counts.entry(scalar.term.clone()))
                    .or_insert_with(|| text.count_occurrences(&scalar.term, scalar.value));
            }
        }

        let outer_numbers: HashSet<&Term> = (scalars[1].iter())
            .filter(|scalar| scalar.item_path.is_empty() && scalar.term.is_number())
            .map(|scalar| &scalar.term)
            .filter(|term| comparison.text_counts[*term] > 0)
            .collect();
        let labels = (scalars[0].iter())
            .filter(|scalar| !scalar.item_path.is_empty() && outer_numbers.contains(&scalar.term))
            .filter_map(|scalar| scalar.parent?.as_object())
            .flat_map(|item| item.values().filter(|member| member.is_string()))
            .flat_map(Term::list_terms);
        comparison.field_labels = labels.collect();
        comparison
    }

    /// The error message for a field that had the terms `before`, and has `after` in the retry.
    fn check_field(&self, before: &TermCounts, after: &TermCounts) -> Option<&'static str> {
        let lost_count: usize = subtract_counts(before, after)
            .map(|(term, count)| count.min(self.count_lost(term)))
            .sum();
        let (mut supported_count, mut is_invented) = (0, false);
        let is_extracted = self.is_extracted(before);
        for (term, count) in subtract_counts(after, before) {
            let excess = self.totals[1][term].saturating_sub(self.text_counts[term]);
            supported_count += count.saturating_sub(excess);
            is_invented |= excess > 0 && (is_extracted || (before.is_empty() && term.is_number()));
        }
        if lost_count > supported_count {
            return Some(LOST_VALUE);
        }
        is_invented.then_some(INVENTED_VALUE)
    }

    /// How many of the text's occurrences of `term` the rejected value used and the retry does not.
    fn count_lost(&self, term: &Term) -> usize {
        let [before, after] = self.totals.each_ref().map(|it| get_count(it, term));
        let supported_count = before.min(self.text_counts[term]);
        match term {
            Term::Number(_) => supported_count.saturating_sub(after),
            // A text may mention one name many times, so only its last use counts.
            Term::Text(_) | Term::Date(_) | Term::Time(_) => {
                usize::from(supported_count > 0 && after == 0 && !self.field_labels.contains(term))
            }
        }
    }

    /// Whether the text supports most of a field's values. If not, they are derived or generated.
    fn is_extracted(&self, field: &TermCounts) -> bool {
        let supported = (field.iter()).map(|(term, &count)| count.min(self.text_counts[term]));
        2 * supported.sum::<usize>() > field.values().sum()
    }
}

#[cfg(test)]
mod tests;
