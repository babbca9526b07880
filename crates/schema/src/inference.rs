//! Infers a JSON Schema from examples, as a draft for a person to edit.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::{Map, Value, json};

use crate::generated::{allow_null, create_object_schema};

/// A value, and the text that it was extracted from.
type Sample<'a> = (&'a str, &'a Value);

/// The maximum number of distinct strings that become an `enum`.
const MAX_CHOICES: usize = 200;
/// Deeper values are unconstrained.
const MAX_NESTING: usize = 32;

/// A schema that accepts every value of `examples`, which are pairs of a text and its value.
///
/// `find_format` returns the `format` that a string satisfies, if any.
pub fn infer_schema(
    examples: &[(&str, &Value)],
    find_format: fn(&str) -> Option<&'static str>,
) -> Value {
    Inference { find_format }.infer_value(examples, 0)
}

struct Inference {
    find_format: fn(&str) -> Option<&'static str>,
}

impl Inference {
    fn infer_value(&self, samples: &[Sample<'_>], depth: usize) -> Value {
        if depth == MAX_NESTING {
            return json!({});
        }
        let mut types = BTreeSet::from_iter(samples.iter().map(|(_, value)| get_type(value)));
        let is_nullable = types.remove("null");
        if types.contains("number") {
            types.remove("integer");
        }
        let infer_branch = |json_type: &str| match json_type {
            "object" => self.infer_object(samples, depth),
            "array" => {
                let items = samples.iter().flat_map(|&(text, value)| {
                    let items = value.as_array().into_iter().flatten();
                    items.map(move |item| (text, item))
                });
                let items = self.infer_value(&Vec::from_iter(items), depth + 1);
                json!({"type": "array", "items": items})
            }
            "string" => self.infer_string(samples),
            _ => json!({"type": json_type}),
        };
        let mut branches = Vec::from_iter(types.into_iter().map(infer_branch));
        if branches.len() > 1 {
            branches.extend(is_nullable.then(|| json!({"type": "null"})));
            return json!({"anyOf": branches});
        }
        // A value that is always null, or the item of a list that is always empty, is a string.
        let mut schema = branches.pop().unwrap_or_else(|| json!({"type": "string"}));
        if is_nullable {
            allow_null(&mut schema);
        }
        schema
    }

    fn infer_object(&self, samples: &[Sample<'_>], depth: usize) -> Value {
        let (mut members, mut indexes) = (Vec::new(), HashMap::default());
        let mut object_count = 0;
        for &(text, value) in samples {
            object_count += usize::from(value.is_object());
            for (key, member) in value.as_object().into_iter().flatten() {
                let index = *indexes.entry(key).or_insert_with(|| {
                    members.push((key, Vec::new()));
                    members.len() - 1
                });
                members[index].1.push((text, member));
            }
        }
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (key, samples) in members {
            required.extend((samples.len() == object_count).then(|| key.clone()));
            properties.insert(key.clone(), self.infer_value(&samples, depth + 1));
        }
        create_object_schema(properties, required)
    }

    fn infer_string(&self, samples: &[Sample<'_>]) -> Value {
        let strings = samples.iter();
        let strings = Vec::from_iter(strings.filter_map(|(text, it)| Some((*text, it.as_str()?))));
        let mut formats = strings.iter().map(|(_, it)| (self.find_format)(it));
        if let Some(format) = formats.next().flatten()
            && formats.all(|it| it == Some(format))
        {
            return json!({"type": "string", "format": format});
        }
        // A class repeats, and is not copied from its text. A name or a city may repeat too.
        let choices = BTreeSet::from_iter(strings.iter().map(|(_, it)| *it));
        let is_copied =
            |(text, string): &&(&str, &str)| text.to_lowercase().contains(&string.to_lowercase());
        if (2..=MAX_CHOICES.min(strings.len() / 2)).contains(&choices.len())
            && strings.iter().filter(is_copied).count() * 2 <= strings.len()
        {
            return json!({"type": "string", "enum": choices});
        }
        json!({"type": "string"})
    }
}

fn get_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.to_string().contains(['.', 'e', 'E']) => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
