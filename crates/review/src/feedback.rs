//! Validates a form, and describes each field: its error, its confidence and its range in the text.

use std::collections::BTreeMap;
use std::ops::Range;

use maskwright_contract::{Context, Contract, MentionIndex, ValidationResult, Violation};
use maskwright_record_io::format_cell;
use serde::Serialize;
use serde_json::Value;

use crate::form_parser::ParsedForm;
use crate::result_line::ResultLine;

#[derive(Serialize)]
pub(crate) struct Feedback {
    /// By the field's address.
    fields: BTreeMap<String, FieldFeedback>,
    /// The errors that belong to no field.
    errors: Vec<String>,
    /// `None` unless the form's value is valid.
    #[serde(skip)]
    pub validation: Option<ValidationResult>,
}

#[derive(Serialize)]
struct FieldFeedback {
    errors: Vec<String>,
    /// The scalar that will be saved.
    value: Option<String>,
    /// `None` once the value differs from the model's.
    confidence: Option<f64>,
    /// In UTF-16 code units, as the page's script indexes the text.
    range: Option<[usize; 2]>,
}

impl Feedback {
    pub fn new(
        form: ParsedForm,
        result: &ResultLine,
        contract: &Contract,
        context: Context<'_>,
    ) -> Feedback {
        let is_parsed = form.fields.iter().all(|(_, error)| error.is_none());
        let validation = is_parsed.then(|| contract.check(form.value.to_string(), context));
        let mut violations = Vec::from_iter(validation.iter().flat_map(|it| &it.errors));
        let (text, mentions) = (context.text.unwrap_or_default(), MentionIndex::new(context));

        let mut fields = BTreeMap::new();
        for (location, error) in form.fields {
            let pointer = location.pointer.as_str();
            let value = form.value.pointer(pointer);
            let scalar = value.filter(|it| !matches!(it, Value::Array(_) | Value::Object(_)));
            let is_unchanged = result.is_unchanged(&form.value, pointer);
            let span = result.get_span(pointer).filter(|_| is_unchanged);
            let range = (span.and_then(|it| convert_to_bytes(text, it)))
                .or_else(|| mentions.find_value(scalar?));
            let count_units = |offset| text[..offset].encode_utf16().count();
            let confidence = result.get_member("confidence")[pointer].as_f64();
            let messages = violations.extract_if(.., |it| it.path == pointer);
            let field = FieldFeedback {
                errors: (error
                    .into_iter()
                    .chain(messages.map(|it| it.message.clone())))
                .collect(),
                value: scalar.map(format_cell),
                confidence: confidence.filter(|_| is_unchanged),
                range: range.map(|it| [it.start, it.end].map(count_units)),
            };
            fields.insert(location.address, field);
        }
        Feedback {
            fields,
            errors: violations.into_iter().map(Violation::to_string).collect(),
            validation: validation.filter(ValidationResult::is_accepted),
        }
    }
}

/// `None` if `characters` is not within `text`.
fn convert_to_bytes(text: &str, characters: Range<usize>) -> Option<Range<usize>> {
    let offsets = text.char_indices().map(|it| it.0).chain([text.len()]);
    Some(offsets.clone().nth(characters.start)?..offsets.clone().nth(characters.end)?)
}
