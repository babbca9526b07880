//! Reads JSON, with one record per value: a line of JSON Lines, or an item of an array.

use std::collections::HashMap;

use maskwright_contract::parse;
use serde_json::{Map, Value};

use super::json_document::JsonDocument;
use crate::cell::{CellType, format_cell};
use crate::columns::{ColumnSelection, find_column, is_same_name};
use crate::encoding::Encoding;
use crate::error::{ErrorContext, ErrorKind, Location, Result};
use crate::limits::MAX_COLUMNS;
use crate::lines::LineReader;
use crate::record::{Record, RecordReader};

pub(super) enum JsonSource {
    Lines(LineReader),
    Document(JsonDocument),
}

pub(super) struct JsonReader {
    source: JsonSource,
    encoding: Encoding,
    selection: ColumnSelection,
    /// Each key seen so far, with its column index.
    columns: HashMap<String, usize>,
}

impl JsonReader {
    pub fn new(source: JsonSource, encoding: Encoding, selection: ColumnSelection) -> JsonReader {
        JsonReader {
            source,
            encoding,
            selection,
            columns: HashMap::new(),
        }
    }

    /// The next value, with its location.
    fn read_value(&mut self) -> Result<Option<(Location, Result<Value>)>> {
        match &mut self.source {
            JsonSource::Lines(lines) => Ok(lines.read_line()?.map(|line| {
                let value = line.decode_text(self.encoding).and_then(|json| {
                    parse(json)
                        .map_err(ErrorKind::InvalidJsonLine)
                        .with_line(line.number)
                });
                (Location::Line(line.number), value)
            })),
            JsonSource::Document(document) => {
                let item = document.read_item(self.encoding)?;
                Ok(item.map(|(location, value)| (location, Ok(value))))
            }
        }
    }

    /// Fills in the record's id and cells as far as `value` has them, and returns its text.
    fn fill_record(&mut self, value: Value, record: &mut Record) -> Result<String, ErrorKind> {
        let members = match value {
            Value::Object(members) => members,
            Value::String(_) => {
                Map::from_iter([(self.selection.get_text_name().to_owned(), value)])
            }
            _ => return Err(ErrorKind::InvalidRecordType),
        };
        let (keys, values): (Vec<String>, Vec<Value>) = members.into_iter().unzip();
        for (key, value) in keys.iter().zip(&values) {
            let next_index = self.columns.len();
            let is_known = self.columns.contains_key(key);
            if !is_known && next_index >= MAX_COLUMNS {
                return Err(ErrorKind::TooManyKeys);
            }
            let column = *self.columns.entry(key.clone()).or_insert(next_index);
            if record.cells.len() <= column {
                record.cells.resize(column + 1, String::new());
                record.cell_types.resize(column + 1, CellType::Text);
            }
            record.cells[column] = format_cell(value);
            record.cell_types[column] = CellType::from_value(value);
        }
        if let Some(id_index) = self.selection.find_id_column(&keys)? {
            (record.id, record.has_own_id) = (values[id_index].clone(), true);
        }
        let cells = match &self.selection.text[..] {
            [] | [_] => vec![self.read_only_text(&keys, &values)?],
            names => {
                // Exporters omit a key that has no value.
                let columns = names.iter().map(|name| find_column(&keys, name));
                let columns = columns.collect::<Result<Vec<_>, _>>()?;
                if columns.iter().all(Option::is_none) {
                    self.selection.find_text_columns(&keys)?;
                }
                let read_cell = |column: Option<usize>| match column {
                    Some(column) => format_text(&keys[column], &values[column]),
                    None => Ok(String::new()),
                };
                columns
                    .into_iter()
                    .map(read_cell)
                    .collect::<Result<_, _>>()?
            }
        };
        Ok(self.selection.join_cells(&cells))
    }

    fn read_only_text(&self, keys: &[String], values: &[Value]) -> Result<String, ErrorKind> {
        let column = self.selection.find_text_columns(keys)?[0];
        // A record with one key lacks its text if other records have more.
        let name = self.selection.get_text_name();
        if self.columns.len() != 1 && !is_same_name(&keys[column], name) {
            return Err(ErrorKind::MissingTextKey {
                key: name.to_owned(),
            });
        }
        format_text(&keys[column], &values[column])
    }
}

fn format_text(key: &str, value: &Value) -> Result<String, ErrorKind> {
    match value {
        Value::Array(_) | Value::Object(_) => Err(ErrorKind::InvalidTextType {
            key: key.to_owned(),
        }),
        scalar => Ok(format_cell(scalar)),
    }
}

impl RecordReader for JsonReader {
    fn read_record(&mut self) -> Result<Option<Record>> {
        let Some((location, value)) = self.read_value()? else {
            return Ok(None);
        };
        let mut record = Record::new(None, Ok(String::new()), Vec::new());
        record.text =
            value.and_then(|value| self.fill_record(value, &mut record).with_location(location));
        Ok(Some(record))
    }

    fn get_columns(&self) -> Vec<String> {
        let mut columns: Vec<_> = self.columns.iter().collect();
        columns.sort_by_key(|&(_, column)| column);
        columns.into_iter().map(|(key, _)| key.clone()).collect()
    }

    fn check_complete_input(&self) -> Result<()> {
        let columns = self.get_columns();
        if self.selection.text.len() > 1 && !columns.is_empty() {
            for name in &self.selection.text {
                if !columns.iter().any(|column| is_same_name(column, name)) {
                    return Err(ErrorKind::MissingTextColumn {
                        column: name.clone(),
                    }
                    .into());
                }
            }
        }
        Ok(self.selection.require_id_column(&columns)?)
    }
}
