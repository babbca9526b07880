//! Encodes the rows of an output file, and reads them back byte for byte.

use std::borrow::Cow;
use std::io::{self, BufRead};
use std::path::Path;

use csv::{ReaderBuilder, Terminator, WriterBuilder};
use maskwright_contract::parse;
use serde_json::Value;

use crate::cell::{Cell, CellType};
use crate::encoding::normalize_line_breaks;
use crate::formula::escape_formula;
use crate::options::Format;

/// Without it, Excel reads UTF-8 in the system's legacy encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The first character of each cell of a [`TableCodec::Journal`].
const TYPE_TAGS: [(char, CellType); 5] = [
    ('t', CellType::Text),
    ('n', CellType::Number),
    ('b', CellType::Boolean),
    ('d', CellType::Temporal),
    ('e', CellType::Error),
];

/// A format that can be appended to one row at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    JsonLines,
    Table(TableCodec),
}

impl OutputFormat {
    /// `None` if the extension of `path` is not that of a writable format.
    pub fn from_path(path: &Path) -> Option<OutputFormat> {
        let is_xlsx = path.extension()?.eq_ignore_ascii_case("xlsx");
        match Format::from_path(path)? {
            Format::Jsonl => Some(OutputFormat::JsonLines),
            Format::Csv => Some(OutputFormat::Table(TableCodec::Delimited(b','))),
            Format::Tsv => Some(OutputFormat::Table(TableCodec::Delimited(b'\t'))),
            Format::Xlsx if is_xlsx => Some(OutputFormat::Table(TableCodec::Journal)),
            Format::Json | Format::Txt | Format::Xlsx | Format::Ods => None,
        }
    }

    pub fn is_workbook(self) -> bool {
        self == OutputFormat::Table(TableCodec::Journal)
    }

    fn is_delimited(self) -> bool {
        matches!(self, OutputFormat::Table(TableCodec::Delimited(_)))
    }

    /// Reads the next row with its line break, or else the rest of `reader`.
    pub fn read_row(self, reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
        let mut row = Vec::new();
        let mut quote_count = 0;
        loop {
            let start = row.len();
            if reader.read_until(b'\n', &mut row)? == 0 || !self.is_delimited() {
                return Ok(row);
            }
            quote_count += count_quotes(&row[start..]);
            if quote_count.is_multiple_of(2) {
                return Ok(row);
            }
        }
    }

    /// Whether `row`, the last of a file, was only partially written. An editor may have added a
    /// line break to it.
    pub fn is_partial_row(self, row: &[u8]) -> bool {
        match self.is_delimited() {
            true => !row.ends_with(b"\r\n") || !count_quotes(row).is_multiple_of(2),
            false => decode_json_line(row).is_none(),
        }
    }
}

/// Encodes and decodes the rows of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableCodec {
    /// As spreadsheets expect it: UTF-8, this delimiter, standard quoting and CRLF.
    Delimited(u8),
    /// The rows of a workbook, which cannot be appended to itself. Each is a line with a JSON array
    /// of strings, and each string is a type's tag and a cell's text.
    Journal,
}

impl TableCodec {
    /// The start of a file.
    pub fn encode_header(self, columns: impl IntoIterator<Item = String>) -> Vec<u8> {
        let row = self.encode_row(&Vec::from_iter(columns.into_iter().map(Cell::from_text)));
        match self {
            TableCodec::Delimited(_) => [BYTE_ORDER_MARK.as_bytes(), &row].concat(),
            TableCodec::Journal => row,
        }
    }

    /// The text that [`Self::decode_row`] returns for `cell`.
    pub fn get_stored_text(self, cell: &Cell) -> Cow<'_, str> {
        match (self, cell.cell_type) {
            (TableCodec::Delimited(_), CellType::Number) => (&cell.text).into(),
            (TableCodec::Delimited(_), _) => escape_formula(&cell.text),
            (TableCodec::Journal, _) => normalize_line_breaks(&cell.text).into(),
        }
    }

    /// One row with its line break.
    pub fn encode_row(self, cells: &[Cell]) -> Vec<u8> {
        let TableCodec::Delimited(delimiter) = self else {
            let add_tag = |cell: &Cell| {
                let mut tags = TYPE_TAGS.iter().filter(|_| !cell.text.is_empty());
                let tag = tags.find(|(_, it)| *it == cell.cell_type);
                tag.map_or_else(String::new, |(tag, _)| {
                    format!("{tag}{}", self.get_stored_text(cell))
                })
            };
            return (Value::from_iter(cells.iter().map(add_tag)).to_string() + "\n").into_bytes();
        };
        let mut writer = WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(Terminator::CRLF)
            .from_writer(Vec::new());
        writer
            .write_record(cells.iter().map(|it| self.get_stored_text(it).into_owned()))
            .expect("writing to a Vec cannot fail");
        writer.into_inner().expect("writing to a Vec cannot fail")
    }

    /// `None` if `row` is empty or malformed.
    pub fn decode_row(self, row: &[u8]) -> Option<Vec<Cell>> {
        let TableCodec::Delimited(delimiter) = self else {
            let remove_tag = |mut text: String| {
                let Some(tag) = (!text.is_empty()).then(|| text.remove(0)) else {
                    return Some(Cell::default());
                };
                Some(Cell::new(text, TYPE_TAGS.iter().find(|it| it.0 == tag)?.1))
            };
            let texts: Vec<String> = serde_json::from_slice(row).ok()?;
            return texts.into_iter().map(remove_tag).collect();
        };
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).delimiter(delimiter);
        let record = builder.from_reader(row).into_records().next()?.ok()?;
        Some(record.iter().map(Cell::from_text).collect())
    }
}

/// `None` if `row` is not strict JSON.
pub fn decode_json_line(row: &[u8]) -> Option<Value> {
    parse(str::from_utf8(row).ok()?).ok()
}

fn count_quotes(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'"').count()
}
