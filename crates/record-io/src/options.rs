//! Options for parsing an input.

use std::path::Path;

use crate::encoding::Encoding;

/// Build it with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    /// `None` selects the format by the extension, or by the first line of a stream.
    pub format: Option<Format>,
    pub encoding: Encoding,
    /// The columns that make the text, [joined](crate::join_columns) if there are several. None
    /// selects `text`, or the only column.
    pub text_columns: Vec<String>,
    /// A workbook's sheet. `None` selects the only sheet of data.
    pub sheet: Option<String>,
    /// The flag for `sheet` in messages. `None` is `--sheet`.
    pub sheet_flag: Option<&'static str>,
    /// The files of a directory that come first, in this order. The others follow by name.
    pub file_order: Vec<String>,
    /// The column that holds the id. `None` selects `id`, or else the record's number.
    pub id_column: Option<String>,
    /// The line of a table's header, from 1. `None` selects the first that names the text column.
    pub header_line: Option<u64>,
    /// `None` is standard quoting, but an ambiguous quote is an error.
    pub quoting: Option<Quoting>,
    /// Identifies the table rows whose formula escapes are removed. `None` removes none.
    pub escape_marker: Option<EscapeMarker>,
    /// Parses tables as release 0.1.0 did: keeps padding and drops misplaced quotes.
    pub uses_legacy_dialect: bool,
}

impl InputOptions {
    pub(crate) fn get_sheet_flag(&self) -> &'static str {
        self.sheet_flag.unwrap_or("--sheet")
    }
}

/// The format of an input file or stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Jsonl,
    Json,
    Csv,
    Tsv,
    Txt,
    Xlsx,
    Ods,
}

impl Format {
    pub const ALL: [Format; 7] = [
        Format::Jsonl,
        Format::Json,
        Format::Csv,
        Format::Tsv,
        Format::Txt,
        Format::Xlsx,
        Format::Ods,
    ];

    /// The usual extension, which also names the format.
    pub fn get_extension(self) -> &'static str {
        match self {
            Format::Jsonl => "jsonl",
            Format::Json => "json",
            Format::Csv => "csv",
            Format::Tsv => "tsv",
            Format::Txt => "txt",
            Format::Xlsx => "xlsx",
            Format::Ods => "ods",
        }
    }

    /// Ignores letter case.
    pub fn from_extension(extension: &str) -> Option<Format> {
        match extension.to_ascii_lowercase().as_str() {
            "ndjson" => Some(Format::Jsonl),
            "xlsm" => Some(Format::Xlsx),
            extension => (Format::ALL.into_iter()).find(|it| it.get_extension() == extension),
        }
    }

    /// Whether the format has a header and rows of cells.
    pub fn is_table(self) -> bool {
        matches!(self, Format::Csv | Format::Tsv | Format::Xlsx | Format::Ods)
    }

    pub fn from_path(path: &Path) -> Option<Format> {
        Format::from_extension(path.extension()?.to_str()?)
    }
}

/// The meaning of a double quote in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// Quotes enclose a cell, which may hold delimiters and line breaks.
    Standard,
    /// Quotes are text, and each line is a row.
    None,
}

/// Identifies rows that were written with formula escapes, by the value in
/// a marker column. In any other row, a leading apostrophe is content.
#[derive(Clone, Copy, Debug)]
pub struct EscapeMarker {
    /// Returns the indexes of the possible marker columns of a header. If there is one, the header
    /// is unescaped.
    pub find_columns: fn(header: &[String]) -> Vec<usize>,
    /// Whether a cell in one of those columns marks its row as escaped.
    pub is_marker: fn(cell: &[u8]) -> bool,
}
