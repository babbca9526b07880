//! Infers a schema from a file of examples.

use std::path::Path;

use maskwright_contract::parse;
use maskwright_extract::Settings;
use maskwright_record_io::{CellType, Fixture, InputOptions, Record, find_column};
use maskwright_schema::{Config, Format, Schema};
use serde_json::{Value, json};

use super::cell_parser::find_temporal_format;
use super::error::{LabelError, LabelErrorKind};
use super::label_parser::{LabelParser, Purpose};
use super::table::LabelledTable;
use super::{MAX_EXAMPLE_BYTES, is_table, read_example_lines};
use crate::field_layout::ROOT_NAME;
use crate::result_table::{FIELD_PREFIX, find_result_column};

/// The number of keys that a dotted name is split into.
const MAX_KEY_COUNT: usize = 8;

/// A schema that accepts the examples in `path`. The fields of a table are its columns other than
/// the text and the id, or those between `stage` and `notes` in a table of results.
pub fn infer_schema(path: &Path, options: &InputOptions) -> Result<Value, LabelError> {
    let fixtures = match is_table(path, options) {
        true => read_table_labels(path, options)?,
        false => read_example_lines(path, options)?,
    };
    let examples = fixtures
        .iter()
        .filter_map(|it| Some((&*it.text, it.expected.as_ref()?)));
    let find_format = |text: &str| find_temporal_format(text).map(Format::name);
    Ok(maskwright_schema::infer_schema(
        &Vec::from_iter(examples),
        find_format,
    ))
}

/// Reads the labels under a schema that has only the structure and each column's type.
fn read_table_labels(path: &Path, options: &InputOptions) -> Result<Vec<Fixture>, LabelError> {
    let table = LabelledTable::read(path, options, MAX_EXAMPLE_BYTES)?;
    let columns = &table.columns;
    let id_index = find_column(columns, options.id_column.as_deref().unwrap_or("id"));
    let id_index = id_index.ok().flatten();
    let indexes = match table.stage_index {
        Some(index) => index + 1..find_result_column(columns, "notes").unwrap_or(columns.len()),
        None => 0..columns.len(),
    };
    let is_field = |index: &usize| {
        !columns[*index].is_empty()
            && !table.text_indexes.contains(index)
            && id_index != Some(*index)
    };
    let mut root = json!({});
    for index in indexes.filter(is_field) {
        // `value.` is the path of an exploded root, or else a prefix that made a name unique.
        let (mut node, mut name) = (&mut root, columns[index].as_str());
        if table.stage_index.is_some() {
            name = name.trim_start_matches(FIELD_PREFIX);
            if table.find_item_number_column(ROOT_NAME).is_some() {
                node = add_items(node);
            }
        }
        let is_path = name
            .split('.')
            .all(|key| !key.is_empty() && key.trim() == key);
        let keys = Vec::from_iter(name.splitn(if is_path { MAX_KEY_COUNT } else { 1 }, '.'));
        for (key_index, key) in keys.iter().enumerate() {
            node = &mut node["properties"][key];
            if table
                .find_item_number_column(&keys[..=key_index].join("."))
                .is_some()
            {
                node = add_items(node);
            }
        }
        *node = infer_column(&table.rows, index);
    }
    let no_labels = || LabelErrorKind::NoLabels.in_file(&table.name);
    let schema = Schema::parse(&root.to_string(), &Config::default()).map_err(|_| no_labels())?;
    let settings = Settings::default();
    let fixtures =
        LabelParser::new(&table, &schema, &settings, Purpose::Fixtures)?.parse_records()?;
    match fixtures.iter().any(|it| it.expected.is_some()) {
        true => Ok(fixtures),
        false => Err(no_labels()),
    }
}

fn add_items(node: &mut Value) -> &mut Value {
    node["type"] = "array".into();
    &mut node["items"]
}

/// A column is of strings unless all of its cells are JSON of other types, or all are Booleans.
fn infer_column(rows: &[Record], index: usize) -> Value {
    let cells = rows
        .iter()
        .map(|row| (row.cells[index].trim(), row.cell_types.get(index)));
    let mut cells = cells.filter(|(cell, _)| !cell.is_empty());
    let is_boolean = |cell: &str| {
        ["true", "false"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(cell))
    };
    if cells.clone().all(|(cell, _)| is_boolean(cell)) {
        return json!({"type": ["boolean", "null"]});
    }
    let is_json = |(cell, cell_type): (&str, Option<&CellType>)| match parse(cell) {
        Ok(Value::Number(_)) => cell_type != Some(&CellType::Text),
        Ok(value) => value.is_array() || value.is_object(),
        Err(_) => false,
    };
    match cells.all(is_json) {
        true => json!({"type": ["number", "array", "object", "null"]}),
        false => json!({"type": ["string", "null"]}),
    }
}
