//! Builds a value from an edited form.

use maskwright_contract::parse;
use maskwright_extract::Settings;
use maskwright_normalize::{parse_date, parse_date_time, parse_number, parse_time};
use maskwright_pipeline::labels::CellParser;
use maskwright_pipeline::{ColumnType, FieldNode};
use maskwright_schema::pointer::Key;
use serde_json::{Map, Value};

use crate::form::{FieldKind, FormField};

/// The position of a field in the form and in the value.
#[derive(Clone, Default)]
pub(crate) struct FieldLocation {
    /// The index of each child from the form's root, as in `/2/0`.
    pub address: String,
    /// A JSON Pointer. Its indexes may differ from those of `address`, since blank items are omitted.
    pub pointer: String,
}

pub(crate) struct ParsedForm {
    /// Lacks the fields that have an error.
    pub value: Value,
    /// Every field but the blank items, each with the cause if it could not be parsed.
    pub fields: Vec<(FieldLocation, Option<String>)>,
}

/// `text` is the record's.
pub(crate) fn parse_form(
    root: &FieldNode<'_>,
    form: &FormField,
    text: &str,
    settings: &Settings,
) -> ParsedForm {
    let mut parser = FormParser {
        text,
        settings,
        fields: Vec::new(),
    };
    let value = parser.parse_field(root, form, FieldLocation::default());
    ParsedForm {
        value: value.unwrap_or_default(),
        fields: parser.fields,
    }
}

struct FormParser<'a> {
    text: &'a str,
    settings: &'a Settings,
    fields: Vec<(FieldLocation, Option<String>)>,
}

impl FormParser<'_> {
    /// `None` if the value omits the field, or the field has an error.
    fn parse_field(
        &mut self,
        node: &FieldNode<'_>,
        field: &FormField,
        location: FieldLocation,
    ) -> Option<Value> {
        let original = field.original.as_deref().filter(|_| !field.is_edited);
        let is_root_object = location.address.is_empty() && field.kind == FieldKind::Object;
        let is_blank = field.is_blank() && !is_root_object;
        let parsed = match (original, field.kind) {
            // Text cannot distinguish null from "", or keep the padding of a string.
            (Some(json), _) => {
                if !is_blank {
                    self.parse_children(node, field, &location);
                }
                parse(json).map(Some).map_err(|error| error.to_string())
            }
            (_, FieldKind::Array) if field.is_edited => {
                Ok(self.parse_children(node, field, &location))
            }
            _ if is_blank && !node.is_required && !field.is_edited => Ok(None),
            _ if is_blank && node.is_nullable() => Ok(Some(Value::Null)),
            _ if is_blank && !node.is_required => Ok(None),
            (_, FieldKind::Text) if is_blank => Err("needs a value".to_owned()),
            (_, FieldKind::Text) => self.parse_text(node, field).map(Some),
            _ => Ok(self.parse_children(node, field, &location)),
        };
        self.fields.push((location, parsed.as_ref().err().cloned()));
        parsed.ok().flatten()
    }

    fn parse_children(
        &mut self,
        node: &FieldNode<'_>,
        field: &FormField,
        location: &FieldLocation,
    ) -> Option<Value> {
        let locate_child = |index: usize, key: &str| FieldLocation {
            address: format!("{}/{index}", location.address),
            pointer: format!("{}{}", location.pointer, Key(key)),
        };
        let children = field.children.iter().enumerate();
        match field.kind {
            FieldKind::Text => None,
            FieldKind::Object => {
                let mut object = Map::new();
                for ((index, child), member) in children.zip(node.list_members()) {
                    let key = member.path.last()?;
                    let value = self.parse_field(&member, child, locate_child(index, key));
                    object.extend(value.map(|it| (key.clone(), it)));
                }
                Some(object.into())
            }
            FieldKind::Array => {
                let (item, mut items) = (node.get_item(), Vec::new());
                let is_original = |it: &FormField| it.original.is_some() && !it.is_edited;
                for (index, child) in children.filter(|(_, it)| !it.is_blank() || is_original(it)) {
                    let location = locate_child(index, &items.len().to_string());
                    items.push(self.parse_field(&item, child, location).unwrap_or_default());
                }
                Some(items.into())
            }
        }
    }

    /// Typed text is parsed as a cell of a labelled table is.
    fn parse_text(&self, node: &FieldNode<'_>, field: &FormField) -> Result<Value, String> {
        let text = field.text.trim();
        let selection = field.is_selected.then(|| self.parse_selection(node, text));
        selection.flatten().map(Ok).unwrap_or_else(|| {
            CellParser::new(
                node.schema,
                &node.outline,
                self.settings,
                [text].into_iter(),
            )
            .parse_cell(text, false)
        })
    }

    /// A selected number or date follows the conventions of the record's text, and may be relative.
    fn parse_selection(&self, node: &FieldNode<'_>, selection: &str) -> Option<Value> {
        let conventions = &self.settings.create_context(self.text).infer_conventions();
        let string = match ColumnType::from_outline(&node.outline) {
            ColumnType::Integer | ColumnType::Number => {
                return parse(&parse_number(selection, conventions).ok()?.to_string()).ok();
            }
            ColumnType::Date => parse_date(selection, conventions).ok()?.to_string(),
            ColumnType::Time => parse_time(selection, conventions).ok()?.to_string(),
            ColumnType::DateTime => parse_date_time(selection, conventions).ok()?.to_string(),
            _ => return None,
        };
        Some(string.into())
    }
}
