//! Evaluates `x-verbatim` for one scalar.

use std::ops::Range;

use maskwright_normalize::get_field_scale;
use maskwright_schema::Outline;
use serde_json::Value;

use super::{Step, Target, Walker};
use crate::mentions::MentionIndex;
use crate::message::Mismatch;
use crate::words::find_occurrence;

impl<'a> Walker<'a> {
    /// `value` is that of `target`, trimmed if necessary. `None` for null and Booleans.
    pub(super) fn check_verbatim(
        &mut self,
        target: Target<'a>,
        value: &Value,
        mentions: &MentionIndex<'_>,
    ) -> Option<Step<'a>> {
        let formats = &self.prepared.get_assertions(target.node).temporal_formats;
        let (range, mismatch) = match (value, mentions.context.text) {
            (Value::String(_) | Value::Number(_), None) => (None, Mismatch::NoText),
            (Value::String(string), Some(text)) if formats.is_empty() => {
                (find_substring(text, string), Mismatch::NotInText)
            }
            (Value::String(string), Some(text)) => {
                let find_mention = |&format| mentions.find_temporal(string, format);
                let range = find_substring(text, string);
                let range = range.or_else(|| formats.iter().find_map(find_mention));
                (range, Mismatch::NotMentioned("a date or time"))
            }
            (Value::Number(number), Some(_)) => {
                let range = mentions.find_number(number, self.get_scale(target));
                (range, Mismatch::NotMentioned("a number"))
            }
            _ => return None,
        };
        Some(range.map_or(Step::Mismatch(mismatch), Step::Verbatim))
    }

    /// The power of ten of the unit that the name or a description of `target`'s field states.
    fn get_scale(&mut self, target: Target<'a>) -> i32 {
        let schema = &*self.prepared.schema;
        let parse_description =
            |node| get_field_scale(Outline::possible(schema, &[node]).description()?);
        let key = (target.field, target.node);
        *self.scales.entry(key).or_insert_with(|| {
            (target.field.and_then(|field| get_field_scale(field.name)))
                .or_else(|| parse_description(target.node))
                .or_else(|| parse_description(target.field?.node))
                .unwrap_or(0)
        })
    }
}

fn find_substring(text: &str, string: &str) -> Option<Range<usize>> {
    find_occurrence(text, string).map(|start| start..start + string.len())
}
