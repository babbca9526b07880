//! `response_format`.

use maskwright_core::Whitespace;
use maskwright_core::grammar::Definition;
use serde_json::{Value, json};

use super::fields::Fields;
use crate::cache::SchemaSource;
use crate::error::ApiError;

/// The required format of a message's content.
pub(super) enum Format {
    Text,
    AnyObject,
    Grammar(Definition),
    Schema {
        schema: Value,
        description: Option<String>,
    },
}

impl Format {
    pub(super) fn read(request: &mut Fields) -> Result<Format, ApiError> {
        let Some(mut fields) = request.read_object("response_format")? else {
            return Ok(Format::Text);
        };
        let format = match fields.read_required("type", Fields::read_string)?.as_str() {
            "text" => Format::Text,
            "json_object" => Format::AnyObject,
            "json_schema" => {
                let mut definition = fields.read_required("json_schema", Fields::read_object)?;
                let schema =
                    definition.read_required("schema", |fields, name| Ok(fields.take(name)))?;
                let description = definition.read_string("description")?;
                definition.read_string("name")?;
                // The schema is enforced either way.
                definition.read_boolean("strict")?;
                definition.finish()?;
                Format::Schema {
                    schema,
                    description,
                }
            }
            _ => {
                return Err(ApiError::invalid(
                    &fields.get_path("type"),
                    "expected text, json_object or json_schema",
                ));
            }
        };
        fields.finish()?;
        Ok(format)
    }

    /// The schema to compile, or `None` for text.
    pub(super) fn create_source(&self) -> Option<SchemaSource> {
        // Without a declared key, a model whose line break is masked writes an empty key.
        let whitespace = match self {
            Format::AnyObject => Whitespace::Flexible,
            _ => Whitespace::SingleLine,
        };
        Some(SchemaSource {
            root: self.get_schema()?.to_string(),
            documents: Vec::new(),
            whitespace,
        })
    }

    /// `None` for text.
    pub(super) fn get_schema(&self) -> Option<Value> {
        match self {
            Format::Text | Format::Grammar(_) => None,
            Format::AnyObject => Some(json!({"type": "object"})),
            Format::Schema { schema, .. } => Some(schema.clone()),
        }
    }
}
