//! Parses rows of delimited text.
//!
//! The `csv` crate drops a misplaced quote without reporting it, and cannot skip the spaces before a
//! quoted cell. Both alter records, so this parser tracks how each cell was quoted.

use std::io::Read;

use csv::ByteRecord;

use crate::cell::CellType;
use crate::encoding::{Encoding, normalize_line_breaks};
use crate::error::{ErrorContext, ErrorKind, Result};
use crate::limits::MAX_RECORD_BYTES;
use crate::options::Quoting;
use crate::readers::byte_reader::{ByteReader, is_line_break};

#[derive(Clone, Copy, Default)]
pub struct Dialect {
    /// `None` for a table with one column, whose commas are text.
    pub delimiter: Option<u8>,
    /// `None` is standard quoting, with a check for ambiguous quotes.
    pub quoting: Option<Quoting>,
    /// Whether spaces after a delimiter are padding.
    pub skips_spaces: bool,
    /// See [`InputOptions::uses_legacy_dialect`](crate::InputOptions::uses_legacy_dialect).
    pub is_legacy: bool,
}

#[derive(Default)]
pub(super) struct Row {
    /// The row's first line, from 1.
    pub line: u64,
    pub cells: ByteRecord,
    /// Empty unless the row is a sheet's.
    pub cell_types: Vec<CellType>,
    /// Whether some cell that is not empty has a space after its delimiter.
    pub has_padded_cell: bool,
    /// Whether some cell that is not empty has none.
    pub has_unpadded_cell: bool,
    /// Whether a cell opens with a quote, holds the delimiter, and continues after the next quote.
    pub has_misquoted_delimiter: bool,
    pub has_unclosed_quote: bool,
    /// The first byte of the line break that ends the row, or else the previous row.
    pub terminator: Option<u8>,
}

impl Row {
    pub fn decode_cells(&self, encoding: Encoding) -> Result<Vec<String>, ErrorKind> {
        let cells = self.cells.iter();
        cells
            .map(|cell| Ok(normalize_line_breaks(encoding.validate_text(cell)?)))
            .collect()
    }

    pub fn decode_cells_lossily(&self) -> Vec<String> {
        let cells = self.cells.iter();
        cells.map(|it| String::from_utf8_lossy(it).into()).collect()
    }

    /// The cell count without the empty cells that spreadsheets pad a row with.
    pub fn count_used_columns(&self) -> usize {
        let mut indexes = (0..self.cells.len()).rev();
        let last_index = indexes.find(|&index| !self.cells[index].trim_ascii().is_empty());
        last_index.map_or(0, |index| index + 1)
    }

    pub fn count_filled_cells(&self) -> usize {
        let cells = self.cells.iter();
        cells.filter(|cell| !cell.trim_ascii().is_empty()).count()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CellState {
    Start,
    Unquoted,
    Quoted,
    AfterQuote,
    AfterQuoteAndSpace,
    /// Text follows the closing quote, as in `"Best" pizza`.
    Misquoted,
}

pub(super) struct RowParser<R> {
    bytes: ByteReader<R>,
    dialect: Dialect,
    row_length: usize,
    last_terminator: Option<u8>,
}

impl<R: Read> RowParser<R> {
    pub fn new(reader: R, dialect: Dialect) -> RowParser<R> {
        RowParser {
            bytes: ByteReader::new(reader),
            dialect,
            row_length: 0,
            last_terminator: None,
        }
    }

    /// The next row that is not blank. Fails if an unclosed quote would join it with later rows.
    pub fn read_row(&mut self) -> Result<Option<Row>> {
        match self.read_unchecked_row()? {
            Some(row) if row.has_unclosed_quote => {
                Err(ErrorKind::UnclosedQuote).with_line(row.line)
            }
            row => Ok(row),
        }
    }

    pub fn read_unchecked_row(&mut self) -> Result<Option<Row>> {
        loop {
            let line = self.bytes.line;
            let mut row = Row {
                line,
                ..Row::default()
            };
            self.row_length = 0;
            let terminator = loop {
                let terminator = self.read_cell(&mut row);
                match terminator.with_line(line)? {
                    Some(byte) if !is_line_break(&byte) => {}
                    terminator => break terminator,
                }
            };
            if row.count_used_columns() > 0 {
                row.terminator = terminator.or(self.last_terminator);
                self.last_terminator = row.terminator;
                return Ok(Some(row));
            }
            if terminator.is_none() {
                return Ok(None);
            }
        }
    }

    /// Appends a cell to `row`, and returns the delimiter or line break that ended it.
    fn read_cell(&mut self, row: &mut Row) -> Result<Option<u8>, ErrorKind> {
        let dialect = self.dialect;
        let follows_delimiter = !row.cells.is_empty();
        let is_padded = self.bytes.peek_byte()? == Some(b' ');
        let skips_spaces = follows_delimiter && dialect.skips_spaces && !dialect.is_legacy;
        // The cell as the file has it, and without its quoting.
        let (mut raw, mut content) = (Vec::new(), Vec::new());
        let mut state = CellState::Start;
        let terminator = loop {
            let Some(byte) = self.bytes.read_byte()? else {
                break None;
            };
            self.row_length += 1;
            if self.row_length > MAX_RECORD_BYTES {
                return Err(ErrorKind::RowTooLarge);
            }
            let is_terminator = is_line_break(&byte) || Some(byte) == dialect.delimiter;
            let is_content;
            (state, is_content) = match (state, byte) {
                (CellState::Quoted, b'"') => (CellState::AfterQuote, false),
                (CellState::Quoted, _) | (CellState::AfterQuote, b'"') => (CellState::Quoted, true),
                _ if is_terminator => break Some(byte),
                (CellState::Start, b' ') if skips_spaces => continue,
                (CellState::Start, b'"') if dialect.quoting != Some(Quoting::None) => {
                    (CellState::Quoted, false)
                }
                (CellState::Start | CellState::Unquoted, _) => (CellState::Unquoted, true),
                (CellState::AfterQuote | CellState::AfterQuoteAndSpace, b' ') => {
                    (CellState::AfterQuoteAndSpace, dialect.is_legacy)
                }
                _ => (CellState::Misquoted, true),
            };
            raw.push(byte);
            if is_content {
                content.push(byte);
            }
        };

        if matches!(state, CellState::Quoted | CellState::Misquoted) {
            row.has_unclosed_quote |= content.iter().any(is_line_break);
            if !dialect.is_legacy {
                row.has_unclosed_quote |= state == CellState::Quoted;
                row.has_misquoted_delimiter |=
                    dialect.delimiter.is_some_and(|it| raw.contains(&it));
                content = raw;
            }
        }
        if follows_delimiter && !content.trim_ascii().is_empty() {
            row.has_padded_cell |= is_padded;
            row.has_unpadded_cell |= !is_padded;
        }
        row.cells.push_field(&content);
        Ok(terminator)
    }
}
