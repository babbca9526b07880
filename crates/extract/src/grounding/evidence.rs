//! What a task's examples say about one record.

use std::sync::Arc;

use maskwright_contract::to_line;
use maskwright_normalize::Conventions;

use super::examples::{Grounding, get_key};
use super::score::{MAX_COPIED_RATE, PRIOR_DERIVED_RATE};
use super::similarity::SimilarityIndex;
use crate::Example;
use crate::values::{Field, get_pattern};

/// The bonus of an `enum` string for its similarity to the text, and for that of its examples.
const NAME_WEIGHT: f32 = 10.0;
const EXAMPLE_WEIGHT: f32 = 5.0;

/// The examples of a task, as they relate to one record's text. Created by
/// [`Task::request`](crate::Task::request).
#[derive(Clone, Default)]
pub struct Evidence {
    grounding: Arc<Grounding>,
    /// The text's similarity to each example's.
    similarities: Arc<[f32]>,
    /// Whether the prompt demonstrates the reverse question.
    pub(crate) can_verify: bool,
}

impl Evidence {
    pub(crate) fn new(grounding: Arc<Grounding>, text: &str) -> Evidence {
        Evidence {
            similarities: grounding.index.compute_similarities(text).into(),
            can_verify: grounding.can_verify,
            grounding,
        }
    }

    /// For a request whose messages are not [`Prompt::messages`](crate::Prompt::messages).
    pub fn without_verification(self) -> Evidence {
        Evidence {
            can_verify: false,
            ..self
        }
    }

    /// The `count` examples that are most like the text, the most similar first.
    pub(crate) fn list_nearest_examples(&self, count: usize) -> Vec<&Example> {
        let similarities = &self.similarities;
        let compare =
            |&a: &usize, &b: &usize| similarities[b].total_cmp(&similarities[a]).then(a.cmp(&b));
        let mut indices = Vec::from_iter(0..similarities.len());
        if count < indices.len() {
            indices.select_nth_unstable_by(count, compare);
            indices.truncate(count);
        }
        indices.sort_unstable_by(compare);
        indices
            .iter()
            .map(|&it| &self.grounding.examples[it])
            .collect()
    }

    /// Whether `json` holds a name that only the prompt's demonstration has.
    pub(crate) fn is_in_prompt(&self, json: &str) -> bool {
        self.grounding
            .prompt_names
            .iter()
            .any(|name| json.contains(name))
    }

    /// `conventions`, with what the examples settle.
    pub(crate) fn complete_conventions(&self, conventions: &Conventions) -> Conventions {
        self.grounding.complete_conventions(conventions)
    }

    pub(crate) fn get_derived_rate(&self, pointer: &str, field: &Field) -> f32 {
        let statistics = self.grounding.fields.get(&get_pattern(pointer));
        let (derived_count, count) =
            statistics.map_or((0, 0), |it| (it.derived_count, it.analyzed_count));
        match field.is_verbatim {
            Some(is_verbatim) => f32::from(!is_verbatim),
            None => (derived_count as f32 + PRIOR_DERIVED_RATE) / (count + 1) as f32,
        }
    }

    /// Whether the schema or the examples show that the field's values are copied from the text.
    pub(crate) fn is_copied_field(&self, pointer: &str, field: &Field) -> bool {
        self.get_derived_rate(pointer, field) < MAX_COPIED_RATE
    }

    fn list_examples(&self, pointer: &str, json: &str) -> &[usize] {
        let statistics = self.grounding.fields.get(&get_pattern(pointer));
        (statistics.and_then(|it| it.values.get(&get_key(json)))).map_or(&[], Vec::as_slice)
    }

    /// Whether some example has `json` at `pointer`.
    pub(crate) fn is_in_examples(&self, pointer: &str, json: &str) -> bool {
        !self.list_examples(pointer, json).is_empty()
    }

    /// What to add to the log-probability of each of `field`'s choices. A small model tells a few
    /// choices apart by their meaning. Among many, it needs the help of their wording.
    pub(crate) fn compute_choice_bonuses(
        &self,
        pointer: &str,
        field: &Field,
        text: &str,
    ) -> Vec<f32> {
        let weight = (field.choices.len() as f32 / 2.0).ln().max(0.0);
        let index = SimilarityIndex::new(field.choices.iter().map(String::as_str));
        let compute_bonus = |(choice, name_similarity): (&String, f32)| {
            let examples = self.list_examples(pointer, &to_line(choice)).iter();
            let example_similarity = examples
                .map(|&it| self.similarities[it].powi(3))
                .sum::<f32>()
                .cbrt();
            // A few examples would favour the choices that they happen to have.
            let example_similarity = if self.similarities.len() >= field.choices.len() {
                example_similarity
            } else {
                0.0
            };
            weight * (NAME_WEIGHT * name_similarity + EXAMPLE_WEIGHT * example_similarity)
        };
        field
            .choices
            .iter()
            .zip(index.compute_similarities(text))
            .map(compute_bonus)
            .collect()
    }
}
