//! llama-server's `grammar` and vLLM's `structured_outputs`.

use maskwright_core::grammar::{Definition, Syntax};
use serde_json::Value;

use super::fields::{Fields, into_string};
use super::format::Format;
use crate::error::ApiError;

/// The format that one of the two parameters gives, with the name of that parameter.
pub(super) fn read_structured_outputs(
    request: &mut Fields,
) -> Result<Option<(Format, String)>, ApiError> {
    let create_grammar = |text: String| {
        let syntax = Syntax::detect(&text);
        Format::Grammar(Definition::Text(text, syntax))
    };
    // In llama-server, an empty grammar is none.
    let grammar = request
        .read_string("grammar")?
        .filter(|text| !text.is_empty());
    let mut formats = Vec::from_iter(grammar.map(|text| (create_grammar(text), "grammar".into())));
    if let Some(mut fields) = request.read_object("structured_outputs")? {
        let choices = fields.read("choice", "an array of strings", |value| match value {
            Value::Array(items) => items.into_iter().map(into_string).collect(),
            _ => None,
        })?;
        let schema = fields.read("json", "a schema, or its JSON text", |value| match value {
            Value::String(text) => maskwright_contract::parse(&text).ok(),
            schema => Some(schema),
        })?;
        let regex = fields.read_string("regex")?;
        let members = [
            (
                "choice",
                choices.map(Definition::Choices).map(Format::Grammar),
            ),
            ("regex", regex.map(Definition::Regex).map(Format::Grammar)),
            (
                "grammar",
                fields.read_string("grammar")?.map(create_grammar),
            ),
            (
                "json",
                schema.map(|schema| Format::Schema {
                    schema,
                    description: None,
                }),
            ),
            (
                "json_object",
                fields
                    .read_boolean("json_object")?
                    .then_some(Format::AnyObject),
            ),
        ];
        let given = members
            .into_iter()
            .filter_map(|(name, format)| Some((format?, fields.get_path(name))));
        formats.extend(given);
        fields.finish()?;
    }
    match &formats[..] {
        [(_, first), (_, second), ..] => Err(ApiError::invalid(
            second,
            format!("cannot be combined with {first}"),
        )),
        _ => Ok(formats.pop()),
    }
}
