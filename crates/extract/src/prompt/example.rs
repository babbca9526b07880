//! A text with its expected value.

use maskwright_contract::{Violation, parse, to_line};
use maskwright_normalize::Conventions;
use maskwright_schema::Schema;
use maskwright_schema::pointer::Key;
use serde::Deserialize;
use serde_json::Value;

use crate::grounding::{format_question, get_label};
use crate::values::{Source, find_value};
use crate::{CompiledSchema, Error};

/// A text with the value that should be extracted from it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Example {
    pub text: String,
    pub expected: Value,
}

/// Of a long list, a few items are as instructive as all.
const MAX_LABELS: usize = 5;

/// The assistant's turn after an example's text, in either form.
pub(super) struct Answer {
    pub json: String,
    /// A line for each phrase of the text that is a value, which names its field.
    pub labels: String,
}

impl Example {
    /// The schema's `x-examples`.
    pub fn in_schema(schema: &Schema) -> Result<Vec<Example>, Error> {
        let examples = schema.examples()?.into_iter().zip(1..);
        let example = |((text, expected), number): ((&str, _), _)| {
            let expected = parse(&schema.to_json(expected)).map_err(|error| Error::Example {
                number,
                violation: Violation::new("", error.to_string()),
            })?;
            let text = text.to_owned();
            Ok(Example { text, expected })
        };
        examples.map(example).collect()
    }

    /// With `conventions`, a date is shown as the text spells it, since the model is to copy it and
    /// code to convert it.
    pub(super) fn format_answer(
        &self,
        schema: &CompiledSchema,
        conventions: Option<&Conventions>,
    ) -> Answer {
        let Some(conventions) = conventions else {
            let text = (self.expected.as_str()).filter(|_| schema.get_grammar().is_some());
            return Answer {
                json: text.map_or_else(|| to_line(&self.expected), str::to_owned),
                labels: String::new(),
            };
        };
        let source = Source::new(&self.text, conventions.clone());
        let (mut answer, mut labels) = (self.expected.clone(), Vec::new());
        let mut pending = vec![(String::new(), &mut answer)];
        while let Some((pointer, value)) = pending.pop() {
            match value {
                Value::Object(members) => pending.extend(
                    members
                        .iter_mut()
                        .map(|(key, it)| (format!("{pointer}{}", Key(key)), it)),
                ),
                Value::Array(items) => {
                    pending.extend(items.iter_mut().map(|it| (format!("{pointer}/0"), it)))
                }
                Value::Null | Value::Bool(_) => {}
                _ => {
                    let field = schema.get_field(&pointer);
                    let Some(span) = find_value(&field, &to_line(value), &source) else {
                        continue;
                    };
                    let phrase = &self.text[span.clone()];
                    if field.kind.is_temporal() {
                        *value = phrase.into();
                    }
                    if field.is_verifiable() {
                        labels.push((
                            span.start,
                            format!("{} {}", format_question(phrase), get_label(&pointer)),
                        ));
                    }
                }
            }
        }
        labels.sort();
        let stride = labels.len().div_ceil(MAX_LABELS).max(1);
        let lines = Vec::from_iter(labels.into_iter().step_by(stride).map(|it| it.1));
        Answer {
            json: to_line(&answer),
            labels: lines.join("\n"),
        }
    }
}
