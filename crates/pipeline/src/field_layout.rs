//! Maps the fields of a schema to the columns of a table, and a value to its rows.

use maskwright_record_io::MAX_COLUMNS;
use maskwright_schema::pointer::Key;
use maskwright_schema::{Format, NodeId, Outline, Schema, Types};
use serde_json::{Map, Value};

use crate::error::{Error, Result};

/// The name of the whole value, where the schema names no fields.
pub(crate) const ROOT_NAME: &str = "value";
/// An object below this depth stays JSON in one cell.
const MAX_DEPTH: usize = 16;

/// The type of a column's values other than null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    String,
    Integer,
    Number,
    Boolean,
    Date,
    Time,
    DateTime,
    /// An array, an object, or values of several types.
    Json,
}

impl ColumnType {
    pub fn from_outline(outline: &Outline<'_>) -> ColumnType {
        match (
            Types(outline.named_types().0 & !Types::NULL.0),
            outline.format(),
        ) {
            (Types::STRING, Some(Format::Date)) => ColumnType::Date,
            (Types::STRING, Some(Format::Time)) => ColumnType::Time,
            (Types::STRING, Some(Format::DateTime)) => ColumnType::DateTime,
            (Types::STRING, _) => ColumnType::String,
            (Types::INTEGER, _) => ColumnType::Integer,
            (Types::NUMBER, _) => ColumnType::Number,
            (Types::BOOLEAN, _) => ColumnType::Boolean,
            _ => ColumnType::Json,
        }
    }

    pub(crate) fn is_temporal(self) -> bool {
        matches!(
            self,
            ColumnType::Date | ColumnType::Time | ColumnType::DateTime
        )
    }
}

/// A position in the values of a schema.
#[derive(Clone)]
pub struct FieldNode<'s> {
    pub schema: &'s Schema,
    pub outline: Outline<'s>,
    /// The keys from the root. An array's items have the array's path.
    pub path: Vec<String>,
    pub is_required: bool,
    /// The subschemas of the enclosing objects.
    ancestors: Vec<NodeId>,
}

impl<'s> FieldNode<'s> {
    pub fn new(schema: &'s Schema) -> FieldNode<'s> {
        FieldNode {
            schema,
            outline: Outline::at(schema, ""),
            path: Vec::new(),
            is_required: true,
            ancestors: Vec::new(),
        }
    }

    /// The keys of the path, joined with dots.
    pub fn get_name(&self) -> String {
        match self.path.is_empty() {
            true => ROOT_NAME.to_owned(),
            false => self.path.join("."),
        }
    }

    pub fn is_array(&self) -> bool {
        self.outline.named_types().intersects(Types::ARRAY)
    }

    pub fn is_nullable(&self) -> bool {
        let types = self.outline.named_types();
        types == Types::NONE || types.intersects(Types::NULL)
    }

    pub fn get_item(&self) -> FieldNode<'s> {
        FieldNode {
            outline: self.outline.items(),
            ..self.clone()
        }
    }

    /// The members that can have columns of their own. A recursive object has none, and so has a
    /// nested value that may also be of another type.
    pub fn list_members(&self) -> Vec<FieldNode<'s>> {
        let nodes = self.outline.nodes();
        let other_types = Types(!(Types::OBJECT.0 | Types::NULL.0));
        if !self.path.is_empty()
            && (self.outline.named_types().intersects(other_types)
                || self.path.len() == MAX_DEPTH
                || nodes.iter().any(|node| self.ancestors.contains(node)))
        {
            return Vec::new();
        }
        let members = self.outline.fields().into_iter().map(|field| FieldNode {
            schema: self.schema,
            outline: Outline::possible(self.schema, &field.nodes),
            path: [&self.path[..], &[field.name.to_owned()]].concat(),
            is_required: field.is_required,
            ancestors: [&self.ancestors, nodes].concat(),
        });
        members.collect()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FieldColumn {
    pub name: String,
    /// The keys from the root. In the exploded array they continue in each item, with no index.
    pub path: Vec<String>,
    pub column_type: ColumnType,
}

/// The columns for the values of a schema.
#[derive(Clone, Debug, Default)]
pub struct FieldLayout {
    columns: Vec<FieldColumn>,
    /// The name and the path of the array that has one row for each item.
    exploded: Option<(String, Vec<String>)>,
    /// The names of the other arrays.
    array_names: Vec<String>,
}

/// One row of a value.
pub(crate) struct FieldRow {
    /// One for each column. Null also stands for an absent value.
    pub values: Vec<Value>,
    /// What has no column, unless that is nothing.
    pub remainder: Option<Value>,
    /// The length of the exploded array, unless it is null or absent.
    pub item_count: Option<usize>,
}

impl FieldLayout {
    /// A nested object gets one column for each field if `is_nested` is set or `explode` names an
    /// array. Fails if it names anything else.
    pub fn new(schema: &Schema, is_nested: bool, explode: Option<&str>) -> Result<FieldLayout> {
        let mut layout = FieldLayout::default();
        layout.add_columns(
            FieldNode::new(schema),
            is_nested || explode.is_some(),
            explode,
        );
        match explode {
            Some(field) if layout.exploded.is_none() => Err(Error::UnknownArray {
                field: field.to_owned(),
                array_names: layout.array_names,
            }),
            _ => Ok(layout),
        }
    }

    fn add_columns(&mut self, mut node: FieldNode<'_>, is_nested: bool, mut explode: Option<&str>) {
        let name = node.get_name();
        let mut members = node.list_members();
        if node.is_array() && members.is_empty() {
            if explode
                .take_if(|it| *it == name && self.exploded.is_none())
                .is_some()
            {
                self.exploded = Some((name.clone(), node.path.clone()));
                node = node.get_item();
                members = node.list_members();
            } else {
                self.array_names.push(name.clone());
            }
        }
        let is_split = node.path.is_empty() || (is_nested && self.columns.len() <= MAX_COLUMNS);
        if members.is_empty() || !is_split {
            return self.columns.push(FieldColumn {
                name,
                column_type: ColumnType::from_outline(&node.outline),
                path: node.path,
            });
        }
        for member in members {
            self.add_columns(member, is_nested, explode);
        }
    }

    pub(crate) fn get_columns(&self) -> &[FieldColumn] {
        &self.columns
    }

    pub(crate) fn get_exploded_name(&self) -> Option<&str> {
        self.exploded.as_ref().map(|(name, _)| name.as_str())
    }

    /// The JSON Pointer of each column's value in the row of the exploded array's item at
    /// `item_index`. In a row without an item, that array's columns have its own pointer.
    pub(crate) fn list_pointers(&self, item_index: Option<usize>) -> impl Iterator<Item = String> {
        let join = |keys: &[String]| String::from_iter(keys.iter().map(|it| Key(it).to_string()));
        self.columns.iter().map(move |column| {
            let array = self.exploded.as_ref().map(|(_, path)| path);
            match (array.filter(|it| column.path.starts_with(it)), item_index) {
                (Some(array), Some(index)) => {
                    format!(
                        "{}/{index}{}",
                        join(array),
                        join(&column.path[array.len()..])
                    )
                }
                (Some(array), None) => join(array),
                (None, _) => join(&column.path),
            }
        })
    }

    /// One row for each item of the exploded array, and at least one.
    pub(crate) fn split_value(&self, value: &Value) -> Vec<FieldRow> {
        let mut value = value.clone();
        let Some((_, path)) = &self.exploded else {
            return vec![self.create_row(value, None)];
        };
        let items = find_member(&mut value, path).and_then(Value::as_array_mut);
        match items.map(std::mem::take) {
            None => vec![self.create_row(value, None)],
            Some(items) if items.is_empty() => {
                take_member(&mut value, path);
                vec![self.create_row(value, Some(0))]
            }
            Some(items) => {
                let item_count = Some(items.len());
                Vec::from_iter(items.into_iter().map(|item| {
                    let mut value = value.clone();
                    *find_member(&mut value, path).expect("the array was at this path") = item;
                    self.create_row(value, item_count)
                }))
            }
        }
    }

    fn create_row(&self, mut value: Value, item_count: Option<usize>) -> FieldRow {
        let columns = self.columns.iter();
        FieldRow {
            values: Vec::from_iter(columns.map(|it| take_member(&mut value, &it.path))),
            remainder: (!is_empty_object(&value)).then_some(value),
            item_count,
        }
    }
}

fn is_empty_object(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty)
}

fn find_member<'v>(value: &'v mut Value, path: &[String]) -> Option<&'v mut Value> {
    path.iter().try_fold(value, |value, key| value.get_mut(key))
}

/// Removes the member at `path`, and each object around it that is then empty or was null.
fn take_member(value: &mut Value, path: &[String]) -> Value {
    let Some((key, rest)) = path.split_first() else {
        return std::mem::replace(value, Map::new().into());
    };
    let Some(member) = value.get_mut(key) else {
        return Value::Null;
    };
    let taken = take_member(member, rest);
    if member.is_null() || is_empty_object(member) {
        value.as_object_mut().map(|it| it.shift_remove(key));
    }
    taken
}
