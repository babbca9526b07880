//! Generates a form from a schema, and fills it with a value.

use maskwright_contract::parse;
use maskwright_pipeline::{ColumnType, FieldNode};
use maskwright_record_io::format_cell;
use maskwright_schema::{Outline, Types};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A deeper value is edited as JSON. This bounds the form of a recursive schema.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FieldKind {
    /// A scalar, or the JSON of a value that has no other kind of field.
    #[default]
    Text,
    Object,
    Array,
}

/// A node of a form. The page edits it, and sends it back.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FormField {
    pub kind: FieldKind,
    pub text: String,
    /// An object's members in the schema's order, or an array's items.
    pub children: Vec<FormField>,
    /// The JSON of the value that the field was filled with.
    pub original: Option<String>,
    /// Whether the field or one of its descendants was edited.
    pub is_edited: bool,
    /// Whether `text` was selected in the record's text, and not typed.
    pub is_selected: bool,
    name: String,
    description: Option<String>,
    type_name: String,
    is_optional: bool,
    /// Empty unless the field allows only these.
    choices: Vec<String>,
    /// For an array, an empty item.
    template: Option<Box<FormField>>,
}

impl FormField {
    pub fn new(node: &FieldNode<'_>, value: Option<&Value>) -> FormField {
        FormField::from_node(node, value, 0)
    }

    fn from_node(node: &FieldNode<'_>, value: Option<&Value>, depth: usize) -> FormField {
        let mut field = FormField {
            original: value.map(Value::to_string),
            name: node.path.last().cloned().unwrap_or_default(),
            description: node.outline.description().map(str::to_owned),
            is_optional: !node.is_required || node.is_nullable(),
            ..FormField::default()
        };
        let value = value.filter(|it| !it.is_null());
        let create_child =
            |node: &_, value: Option<&Value>| Self::from_node(node, value, depth + 1);
        let members = node.list_members();
        let is_member = |key| members.iter().any(|it| it.path.last() == Some(key));
        let fits_object = !members.is_empty()
            && value.is_none_or(|it| it.as_object().is_some_and(|it| it.keys().all(is_member)));
        let fits_array = get_non_null_types(&node.outline) == Types::ARRAY
            && value.is_none_or(Value::is_array)
            && !(node.outline).has(|it| it.name() == "prefixItems");
        if depth < MAX_DEPTH && fits_object {
            field.kind = FieldKind::Object;
            for member in &members {
                let value = value.and_then(|it| it.get(member.path.last()?));
                field.children.push(create_child(member, value));
            }
        } else if depth < MAX_DEPTH && fits_array {
            let item = node.get_item();
            let items = value.and_then(Value::as_array).into_iter().flatten();
            field.kind = FieldKind::Array;
            field.children = items.map(|it| create_child(&item, Some(it))).collect();
            field.template = Some(Box::new(create_child(&item, None)));
        } else {
            field.text = value.map(format_cell).unwrap_or_default();
            field.type_name = get_type_name(&node.outline).to_owned();
            field.choices = list_choices(node);
        }
        field
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty() && self.children.iter().all(FormField::is_blank)
    }
}

fn get_non_null_types(outline: &Outline<'_>) -> Types {
    Types(outline.named_types().0 & !Types::NULL.0)
}

fn get_type_name(outline: &Outline<'_>) -> &'static str {
    match ColumnType::from_outline(outline) {
        ColumnType::String => "text",
        ColumnType::Integer => "integer",
        ColumnType::Number => "number",
        ColumnType::Boolean => "Boolean",
        ColumnType::Date => "date",
        ColumnType::Time => "time",
        ColumnType::DateTime => "date and time",
        ColumnType::Json => "JSON",
    }
}

fn list_choices(node: &FieldNode<'_>) -> Vec<String> {
    let (schema, outline) = (node.schema, &node.outline);
    let is_enumerated = |&branch: &_| {
        let outline = Outline::certain(schema, &[branch]);
        outline.choices().is_some() || outline.types() == Types::NULL
    };
    if get_non_null_types(outline) == Types::BOOLEAN {
        return vec!["true".to_owned(), "false".to_owned()];
    }
    if !outline.branches().iter().all(is_enumerated) {
        return Vec::new();
    }
    let values = outline.choice_lists().flatten();
    let values = values.filter_map(|&it| parse(&schema.to_json(it)).ok());
    Vec::from_iter(values.filter(|it| !it.is_null()).map(|it| format_cell(&it)))
}
