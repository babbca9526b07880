//! The rows of a labelled table, and the lookup of its columns.

use std::path::Path;

use maskwright_contract::Stage;
use maskwright_record_io::{ErrorKind, Input, InputOptions, Record, find_column};

use super::error::{LabelError, LabelErrorKind};
use crate::field_layout::ROOT_NAME;
use crate::result_table::{
    ESCAPE_MARKER, FIELD_PREFIX, ITEM_NUMBER_SUFFIX, RESULT_PREFIX, find_result_column,
};

pub(super) struct LabelledTable {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: Vec<Record>,
    pub text_indexes: Vec<usize>,
    /// The column `stage`, if the table is one of results.
    pub stage_index: Option<usize>,
}

impl LabelledTable {
    /// A table that lacks one of the named text columns may have the column `text` instead.
    pub fn read(path: &Path, options: &InputOptions, max_bytes: usize) -> Result<Self, LabelError> {
        let mut options = options.clone();
        options.escape_marker.get_or_insert(ESCAPE_MARKER);
        let mut input = Input::open(path, &options).or_else(|error| {
            let is_header_error = matches!(error.get_kind(), ErrorKind::InvalidHeader { .. });
            if !is_header_error || options.text_columns.is_empty() {
                return Err(error);
            }
            options.text_columns = vec!["text".to_owned()];
            Input::open(path, &options).map_err(|_| error)
        })?;
        let (name, columns) = (input.get_name().to_owned(), input.freeze_columns(None)?);
        let (mut rows, mut byte_count) = (Vec::new(), 0);
        while let Some(record) = input.read_record()? {
            byte_count += record.cells.iter().map(|it| it.len() + 1).sum::<usize>();
            if byte_count > max_bytes {
                return Err(LabelErrorKind::Table(ErrorKind::TooLarge { max_bytes }).in_file(&name));
            }
            rows.push(record);
        }
        if rows.is_empty() {
            return Err(LabelError::Input(ErrorKind::NoFixtures { name }.into()));
        }

        if options.text_columns.is_empty() {
            options.text_columns.push("text".to_owned());
        }
        // The input has resolved these names, and a text without its name is in the only column.
        let find_text = |name: &String| find_column(&columns, name).ok().flatten().unwrap_or(0);
        let has_stage = |&index: &usize| {
            rows.iter()
                .any(|row| parse_stage(&row.cells[index]).is_some())
        };
        Ok(LabelledTable {
            text_indexes: options.text_columns.iter().map(find_text).collect(),
            stage_index: find_result_column(&columns, "stage").filter(has_stage),
            name,
            columns,
            rows,
        })
    }

    /// The column of the field with this dotted name. Where a run had to prefix the name, the
    /// column with the most prefixes is the latest run's.
    pub fn find_field_column(&self, field: &str) -> Result<Option<usize>, ErrorKind> {
        // `Check in` is the column of `check_in`.
        let simplify = |name: &str| name.replace(['_', '-'], " ");
        let mut names = self.columns.clone();
        for &index in self.text_indexes.iter().chain(&self.stage_index) {
            names[index] = "\0".to_owned();
        }
        let prefix = if field == ROOT_NAME {
            RESULT_PREFIX
        } else {
            FIELD_PREFIX
        };
        let is_prefixed = |column: &String| {
            let prefixes = column.strip_suffix(field).filter(|it| !it.is_empty());
            prefixes.is_some_and(|it| it.trim_start_matches(prefix).is_empty())
        };
        if let Some(index) = names.iter().rposition(is_prefixed) {
            return Ok(Some(index));
        }
        match find_column(&names, field)? {
            None => find_column(
                &Vec::from_iter(names.iter().map(|it| simplify(it))),
                &simplify(field),
            ),
            index => Ok(index),
        }
    }

    /// The column that numbers the items of the array `field`, if a run exploded that.
    pub fn find_item_number_column(&self, field: &str) -> Option<usize> {
        let name = format!("{field}{ITEM_NUMBER_SUFFIX}");
        let notes_index = find_result_column(&self.columns, "notes").unwrap_or(0);
        find_result_column(&self.columns, &name).filter(|&index| index > notes_index)
    }

    /// Whether some column belongs to a member of `field`.
    pub fn has_member_column(&self, field: &str) -> bool {
        let prefix = format!("{}.", field.to_lowercase());
        self.columns.iter().any(|column| {
            let column = column.to_lowercase();
            column.starts_with(&prefix)
                || column.trim_start_matches(FIELD_PREFIX).starts_with(&prefix)
        })
    }

    pub fn get_stage(&self, row: &Record) -> Option<Stage> {
        parse_stage(&row.cells[self.stage_index?])
    }
}

fn parse_stage(cell: &str) -> Option<Stage> {
    (Stage::ALL.into_iter()).find(|it| it.name().eq_ignore_ascii_case(cell.trim()))
}
