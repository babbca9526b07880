//! Encodes a result as a row of the output, and reads it back.

use maskwright_contract::to_line;
use maskwright_extract::{Digest, Outcome};
use maskwright_record_io::{OutputFormat, Record, decode_json_line};

use crate::result_table::{ResultTable, RowSummary};

/// The keys of a rejected result line.
const REJECTED_KEYS: [&str; 10] = [
    "id",
    "stage",
    "spans",
    "errors",
    "candidate_value",
    "confidence",
    "clipped",
    "dropped_paths",
    "attempts",
    "raw",
];
/// In hexadecimal digits. The manifest holds one digest for each rejected row.
const ROW_DIGEST_LENGTH: usize = 16;

pub(crate) enum RowFormat {
    JsonLines { keep_raw: bool },
    Table(Box<ResultTable>),
}

impl RowFormat {
    pub fn get_output_format(&self) -> OutputFormat {
        match self {
            RowFormat::JsonLines { .. } => OutputFormat::JsonLines,
            RowFormat::Table(table) => OutputFormat::Table(table.codec),
        }
    }

    /// The bytes before the first row.
    pub fn encode_header(&self) -> Vec<u8> {
        match self {
            RowFormat::JsonLines { .. } => Vec::new(),
            RowFormat::Table(table) => table.encode_header(),
        }
    }

    /// The bytes that every file of results starts with.
    pub fn get_file_prefix(&self) -> Vec<u8> {
        match self {
            RowFormat::JsonLines { .. } => br#"{"id": "#.to_vec(),
            RowFormat::Table(table) => table.encode_header(),
        }
    }

    /// The row, with its line break. An exploded result is several lines of a table, which count as
    /// one row here.
    pub fn encode_row(&self, record: &Record, outcome: &Outcome) -> Vec<u8> {
        match self {
            RowFormat::JsonLines { keep_raw } => {
                (outcome.to_line(Some(&record.id), *keep_raw) + "\n").into_bytes()
            }
            RowFormat::Table(table) => table.encode_rows(record, outcome),
        }
    }

    /// Whether `line`, a row of a table, is followed by another of the same record.
    pub fn has_next_item(&self, line: &[u8]) -> bool {
        matches!(self, RowFormat::Table(table) if table.has_next_item(line))
    }

    /// `None` if `row` is not a result of `record`.
    pub fn summarize_row(&self, row: &[u8], record: &Record) -> Option<RowSummary> {
        match self {
            RowFormat::JsonLines { .. } => {
                let mut line = decode_json_line(row)?;
                let line = line.as_object_mut()?;
                let summary = RowSummary {
                    has_added_values: line.keys().any(|key| !REJECTED_KEYS.contains(&&**key)),
                    stage: serde_json::from_value(line.remove("stage")?).ok()?,
                    value: line.remove("value"),
                };
                let id = line.get("id")?;
                (id == &record.id || Some(id) == record.raw_id.as_ref()).then_some(summary)
            }
            RowFormat::Table(table) => table.summarize_rows(row, record),
        }
    }

    /// A digest of the row's content, which another spacing or quoting does not change.
    pub fn digest_row(&self, row: &[u8]) -> String {
        let mut digest = Digest::default();
        match self {
            RowFormat::JsonLines { .. } => digest.update(to_line(&decode_json_line(row))),
            RowFormat::Table(table) => {
                for cells in table.decode_rows(row) {
                    let texts = cells.map(|it| Vec::from_iter(it.into_iter().map(|it| it.text)));
                    digest.update(to_line(&texts));
                }
            }
        }
        digest.finish()[..ROW_DIGEST_LENGTH].to_owned()
    }
}
