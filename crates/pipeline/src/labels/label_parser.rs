//! Builds each record's expected value from the cells of a labelled table.

use maskwright_contract::Stage;
use maskwright_extract::Settings;
use maskwright_record_io::{CellType, Fixture, MAX_FIXTURES, Record};
use maskwright_schema::Schema;
use serde_json::{Map, Value};

use super::cell_parser::CellParser;
use super::error::{LabelError, LabelErrorKind};
use super::table::LabelledTable;
use crate::field_layout::{ColumnType, FieldNode};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A label is a whole value, so every required field needs a column.
    Examples,
    /// A label states the fields to score, with null for one that must be absent.
    Fixtures,
}

/// A field that the table has columns for.
struct Field<'s> {
    node: FieldNode<'s>,
    source: Source<'s>,
}

enum Source<'s> {
    Column {
        index: usize,
        parser: Box<CellParser>,
    },
    Members(Vec<Field<'s>>),
    /// An array with one item in each of a record's rows.
    Items {
        item: Box<Field<'s>>,
        number_index: Option<usize>,
    },
}

pub(super) struct LabelParser<'a> {
    table: &'a LabelledTable,
    settings: &'a Settings,
    purpose: Purpose,
    /// `None` if no field has a column.
    root: Option<Field<'a>>,
}

impl<'a> LabelParser<'a> {
    pub fn new(
        table: &'a LabelledTable,
        schema: &'a Schema,
        settings: &'a Settings,
        purpose: Purpose,
    ) -> Result<LabelParser<'a>, LabelError> {
        let mut parser = LabelParser {
            table,
            settings,
            purpose,
            root: None,
        };
        let root = parser.find_field(FieldNode::new(schema), false);
        parser.root = root.map_err(|kind| kind.in_file(&table.name))?;
        Ok(parser)
    }

    /// `is_in_item` is set inside an exploded array, where no other array is exploded.
    fn find_field(
        &self,
        node: FieldNode<'a>,
        is_in_item: bool,
    ) -> Result<Option<Field<'a>>, LabelErrorKind> {
        let (table, name, members) = (self.table, node.get_name(), node.list_members());
        let has_members = match node.path.is_empty() {
            true => !members.is_empty(),
            false => !members.is_empty() && table.has_member_column(&name),
        };
        let is_exploded = node.is_array() && !is_in_item && table.has_member_column(&name);
        let source = if has_members {
            let members = members
                .into_iter()
                .map(|it| self.find_field(it, is_in_item));
            let members: Vec<_> = members
                .filter_map(Result::transpose)
                .collect::<Result<_, _>>()?;
            (!members.is_empty()).then_some(Source::Members(members))
        } else if is_exploded {
            self.find_field(node.get_item(), true)?
                .map(|item| Source::Items {
                    item: Box::new(item),
                    number_index: table.find_item_number_column(&name),
                })
        } else {
            table.find_field_column(&name)?.map(|index| {
                let cells = table.rows.iter().map(|row| row.cells[index].trim());
                let parser = Box::new(CellParser::new(
                    node.schema,
                    &node.outline,
                    self.settings,
                    cells,
                ));
                Source::Column { index, parser }
            })
        };
        if source.is_none() && node.is_required && self.purpose == Purpose::Examples {
            return Err(LabelErrorKind::MissingColumn {
                field: name,
                columns: table.columns.clone(),
            });
        }
        Ok(source.map(|source| Field { node, source }))
    }

    pub fn parse_records(&self) -> Result<Vec<Fixture>, LabelError> {
        let (mut rows, mut fixtures, mut label_count) = (&self.table.rows[..], Vec::new(), 0);
        while let Some(record_rows) = rows.split_off(..self.count_record_rows(rows)) {
            let Some(first_row) = record_rows.first() else {
                break;
            };
            let fixture = self.parse_record(first_row, record_rows);
            let fixture = fixture.map_err(|kind| kind.in_file(&self.table.name))?;
            label_count +=
                usize::from(fixture.expected.is_some() || self.purpose == Purpose::Fixtures);
            if label_count > MAX_FIXTURES {
                return Err(LabelErrorKind::TooManyLabels.in_file(&self.table.name));
            }
            fixtures.push(fixture);
        }
        Ok(fixtures)
    }

    /// The number of rows at the start of `rows` that belong to one record. Only an exploded array
    /// gives several. They have the same text, and the same id if the table has ids.
    fn count_record_rows(&self, rows: &[Record]) -> usize {
        let (Some(first), Some(number_index)) =
            (rows.first(), self.root.as_ref().and_then(Field::find_items))
        else {
            return rows.len().min(1);
        };
        // A duplicate record starts with the same row again. Two equal items differ in their numbers.
        let is_duplicate = |row: &Record| number_index.is_some() && row.cells == first.cells;
        let is_same_record = |row: &&Record| {
            let has_same_id = !row.id.is_string() || row.id == first.id;
            has_same_id && row.text.as_ref().ok() == first.text.as_ref().ok() && !is_duplicate(row)
        };
        1 + rows[1..].iter().take_while(is_same_record).count()
    }

    fn parse_record(&self, first_row: &Record, rows: &[Record]) -> Result<Fixture, LabelErrorKind> {
        let stage = self.table.get_stage(first_row);
        let is_labelled = |root: &&Field<'_>| match stage {
            _ if (first_row.text.as_ref()).is_ok_and(|it| it.trim().is_empty()) => false,
            _ if !root.is_blank(rows) => true,
            Some(stage) => stage == Stage::Accepted,
            None => root.allows_blank(),
        };
        let expected = match self.root.as_ref().filter(is_labelled) {
            Some(root) => self.parse_field(root, rows)?,
            None => None,
        };
        let line = first_row.line.unwrap_or_default();
        let text = match &first_row.text {
            Ok(text) => text.clone(),
            Err(_) if expected.is_none() && stage.is_some() => String::new(),
            Err(error) => return Err(LabelErrorKind::UnreadableRow(error.to_string())),
        };
        Ok(Fixture {
            line,
            id: Some(first_row.id.clone()).filter(Value::is_string),
            expected,
            text,
        })
    }

    /// `None` if the label omits the field.
    fn parse_field(
        &self,
        field: &Field<'_>,
        rows: &[Record],
    ) -> Result<Option<Value>, LabelErrorKind> {
        let Field { node, source } = field;
        let is_root_object = node.path.is_empty() && matches!(source, Source::Members(_));
        if field.is_blank(rows) && !is_root_object {
            let is_result = self.table.get_stage(&rows[0]) == Some(Stage::Accepted);
            match source {
                // An exploded result's `item_count` is 0 for an empty array, and blank for null.
                Source::Items {
                    number_index: Some(index),
                    ..
                } if rows[0].cells.get(index + 1).is_some_and(|it| it == "0") => {}
                _ if node.is_nullable() => return Ok(Some(Value::Null)),
                _ if !node.is_required => {
                    return Ok((self.purpose == Purpose::Fixtures).then_some(Value::Null));
                }
                Source::Column { .. } if node.is_array() => {
                    return Ok(Some(Value::Array(Vec::new())));
                }
                Source::Column { .. } => {
                    let is_string = ColumnType::from_outline(&node.outline) == ColumnType::String;
                    return Ok((is_result && is_string).then(|| "".into()));
                }
                _ => {}
            }
        }
        Ok(Some(match source {
            Source::Column { index, parser } => self.parse_column(*index, parser, rows)?,
            Source::Members(members) => {
                let mut object = Map::new();
                for member in members {
                    let key = member.node.path.last().expect("a member has a key");
                    object.extend(self.parse_field(member, rows)?.map(|it| (key.clone(), it)));
                }
                object.into()
            }
            Source::Items { item, .. } => {
                let rows = rows.chunks(1).filter(|row| !item.is_blank(row));
                let items = rows.filter_map(|row| self.parse_field(item, row).transpose());
                items.collect::<Result<_, _>>()?
            }
        }))
    }

    /// The rows of a record repeat a field outside the exploded array, or leave it blank.
    fn parse_column(
        &self,
        index: usize,
        parser: &CellParser,
        rows: &[Record],
    ) -> Result<Value, LabelErrorKind> {
        let mut rows = rows
            .iter()
            .filter(|row| !row.cells[index].trim().is_empty());
        let first_row = rows.next().expect("the field is not blank");
        let cell = first_row.cells[index].trim();
        let create_error = |row: &Record, cause| LabelErrorKind::InvalidCell {
            line: row.line.unwrap_or_default(),
            column: self.table.columns[index].clone(),
            cause,
        };
        if let Some(row) = rows.find(|row| row.cells[index].trim() != cell) {
            let other = &row.cells[index];
            let cause =
                format!("{other:?} differs from {cell:?} in an earlier row of the same record");
            return Err(create_error(row, cause));
        }
        let value = match first_row.cell_types.get(index) {
            Some(CellType::Error) => Err(format!(
                "{cell:?} is an error, or a formula without a stored result"
            )),
            cell_type => parser.parse_cell(cell, cell_type == Some(&CellType::Number)),
        };
        value.map_err(|cause| create_error(first_row, cause))
    }
}

impl Field<'_> {
    fn is_blank(&self, rows: &[Record]) -> bool {
        match &self.source {
            Source::Column { index, .. } => {
                rows.iter().all(|row| row.cells[*index].trim().is_empty())
            }
            Source::Members(members) => members.iter().all(|it| it.is_blank(rows)),
            Source::Items { item, .. } => item.is_blank(rows),
        }
    }

    /// Whether blank cells are a value of the field, and not a missing label.
    fn allows_blank(&self) -> bool {
        let node = &self.node;
        match &self.source {
            Source::Members(members) if node.path.is_empty() => {
                members.iter().all(Field::allows_blank)
            }
            _ if !node.is_required || node.is_nullable() || node.is_array() => true,
            Source::Members(members) => members.iter().all(Field::allows_blank),
            _ => false,
        }
    }

    /// The `number_index` of an exploded array, if there is one.
    fn find_items(&self) -> Option<Option<usize>> {
        match &self.source {
            Source::Column { .. } => None,
            Source::Members(members) => members.iter().find_map(Field::find_items),
            Source::Items { number_index, .. } => Some(*number_index),
        }
    }
}
