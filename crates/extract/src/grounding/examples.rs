//! What a task's examples show about each field.

use std::collections::HashMap;
use std::sync::Arc;

use maskwright_contract::to_line;
use maskwright_normalize::{self as normalize, Conventions};
use maskwright_schema::pointer::Key;
use serde_json::Value;

use super::score::MIN_COVERAGE;
use super::similarity::{SimilarityIndex, compute_coverage};
use crate::values::{Field, FieldKind, Source, find_value, fold};
use crate::{CompiledSchema, Example};

/// Rates and conventions come from an even sample of this many examples.
const MAX_ANALYZED_EXAMPLES: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct Grounding {
    pub examples: Arc<[Example]>,
    /// Whether the prompt demonstrates the reverse question.
    pub can_verify: bool,
    /// The names that only the prompt's demonstrations hold.
    pub prompt_names: Vec<&'static str>,
    pub(super) index: SimilarityIndex,
    /// By [`get_pattern`](crate::values::get_pattern).
    pub(super) fields: HashMap<String, FieldStatistics>,
    /// The date order and the decimal mark.
    conventions: normalize::Evidence,
}

#[derive(Debug, Default)]
pub(super) struct FieldStatistics {
    /// The indices of the examples that have each folded value.
    pub values: HashMap<String, Vec<usize>>,
    pub analyzed_count: usize,
    /// The analyzed values that their texts do not give.
    pub derived_count: usize,
}

impl Grounding {
    pub fn new(
        schema: &CompiledSchema,
        examples: Arc<[Example]>,
        conventions: &Conventions,
    ) -> Grounding {
        let mut grounding = Grounding {
            index: SimilarityIndex::new(examples.iter().map(|it| &*it.text)),
            examples: examples.clone(),
            ..Grounding::default()
        };
        let stride = examples.len().div_ceil(MAX_ANALYZED_EXAMPLES);
        for (index, example) in examples.iter().enumerate() {
            let source = Source::new(&example.text, conventions.clone());
            for (pattern, value) in &list_scalars(&example.expected) {
                let statistics = grounding.fields.entry(pattern.clone()).or_default();
                let json = to_line(value);
                statistics
                    .values
                    .entry(get_key(&json))
                    .or_default()
                    .push(index);
                if index % stride != 0 {
                    continue;
                }
                let field = schema.get_field(pattern);
                statistics.analyzed_count += 1;
                statistics.derived_count += usize::from(!is_supported(&field, &json, &source));
                let text = value.as_str().unwrap_or(&json);
                if let (true, Some(Ok(date))) =
                    (field.kind.is_temporal(), text.get(..10).map(str::parse))
                {
                    grounding.conventions.add_date_example(&example.text, date);
                } else if let (FieldKind::Number, Ok(number)) = (field.kind, text.parse()) {
                    grounding
                        .conventions
                        .add_number_example(&example.text, &number);
                }
            }
        }
        grounding
    }

    /// `conventions`, with what the examples settle.
    pub fn complete_conventions(&self, conventions: &Conventions) -> Conventions {
        conventions.with_evidence(&self.conventions)
    }
}

/// The form in which a value is looked up among the examples'.
pub(crate) fn get_key(json: &str) -> String {
    match json.parse::<normalize::Number>() {
        Ok(number) => number.to_string(),
        Err(_) => fold(json),
    }
}

/// How much of the name of an `enum` string, or of a Boolean's field, `text` has.
pub(crate) fn measure_mention(field: &Field, json: &str, text: &str) -> f32 {
    compute_coverage(
        if json.starts_with('"') {
            json
        } else {
            &field.name
        },
        text,
    )
}

fn is_supported(field: &Field, json: &str, source: &Source<'_>) -> bool {
    if matches!(field.kind, FieldKind::Choice | FieldKind::Boolean) {
        return measure_mention(field, json, source.text) >= MIN_COVERAGE;
    }
    find_value(field, json, source).is_some()
}

/// Each scalar that is not null, with its pointer's pattern.
pub(crate) fn list_scalars(root: &Value) -> Vec<(String, &Value)> {
    let (mut scalars, mut pending) = (Vec::new(), vec![(String::new(), root)]);
    while let Some((pattern, value)) = pending.pop() {
        match value {
            Value::Object(members) => pending.extend(
                members
                    .iter()
                    .map(|(key, it)| (format!("{pattern}{}", Key(key)), it)),
            ),
            Value::Array(items) => {
                pending.extend(items.iter().map(|it| (format!("{pattern}/0"), it)))
            }
            Value::Null => {}
            _ => scalars.push((pattern, value)),
        }
    }
    scalars
}
