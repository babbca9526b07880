//! Reads a sheet, or CSV and TSV as spreadsheets save them, with one record per row.

mod header;
mod joined_rows;
mod rows;
mod sheet_rows;

use std::io::{Cursor, Read};
use std::sync::Arc;

use super::byte_reader::is_line_break;
use crate::cell::CellType;
use crate::columns::{ColumnSelection, is_same_name};
use crate::encoding::{Encoding, Reader};
use crate::error::{ErrorContext, ErrorKind, Result};
use crate::formula::unescape_formula;
use crate::limits::MAX_COLUMNS;
use crate::notice::Notice;
use crate::options::{EscapeMarker, InputOptions, Quoting};
use crate::record::{Record, RecordReader};
use crate::workbook::Sheet;

pub(super) use header::{HeaderMatch, MAX_HEADER_ROWS, match_header};
use header::{find_header, find_header_line};
use joined_rows::{find_joined_rows, has_distinct_terminator};
use rows::{Dialect, Row, RowParser};
use sheet_rows::{SheetRows, find_header_end};

/// The length of the prefix in which the delimiter and the header are detected.
const SAMPLE_BYTES: u64 = 1 << 20;

enum RowSource {
    Delimited(RowParser<Reader>),
    Sheet(SheetRows),
}

impl RowSource {
    fn read_row(&mut self) -> Result<Option<Row>> {
        match self {
            RowSource::Delimited(parser) => parser.read_row(),
            RowSource::Sheet(rows) => Ok(rows.read_row()),
        }
    }
}

pub(super) struct TableReader {
    rows: RowSource,
    /// A sheet's rows as they were before the first record.
    initial_rows: Option<SheetRows>,
    selection: ColumnSelection,
    dialect: Dialect,
    encoding: Encoding,
    columns: Vec<String>,
    /// The column count without trailing unnamed columns.
    used_column_count: usize,
    text_indexes: Vec<usize>,
    id_index: Option<usize>,
    escape_marker: Option<EscapeMarker>,
    /// The columns that `escape_marker` found in the header.
    marker_indexes: Vec<usize>,
    notices: Vec<Notice>,
    has_multiline_notice: bool,
}

impl TableReader {
    /// `is_detected` is true if only the first line shows that the input is a table.
    pub fn open(
        mut reader: Reader,
        options: &InputOptions,
        is_detected: bool,
    ) -> Result<TableReader> {
        let selection = &ColumnSelection::new(options);
        let dialect = Dialect {
            quoting: options.quoting,
            is_legacy: options.uses_legacy_dialect,
            ..Dialect::default()
        };
        let mut sample = Vec::new();
        reader
            .by_ref()
            .take(SAMPLE_BYTES)
            .read_to_end(&mut sample)?;
        let (dialect, header_line) = find_header(&sample, dialect, selection, options.header_line)?;
        let rows = RowParser::new(Box::new(Cursor::new(sample).chain(reader)) as _, dialect);
        let mut table =
            TableReader::new(RowSource::Delimited(rows), dialect, header_line, options)?;
        table
            .notices
            .extend(is_detected.then_some(Notice::DetectedHeader { line: header_line }));
        Ok(table)
    }

    pub fn open_sheet(sheet: Sheet, options: &InputOptions) -> Result<TableReader> {
        let (sheet, selection) = (Arc::new(sheet), &ColumnSelection::new(options));
        let list_rows = || {
            let mut rows = SheetRows::new(sheet.clone(), u64::MAX);
            std::iter::from_fn(move || rows.read_row())
        };
        let first_line = find_header_line(list_rows(), selection, options.header_line)?;
        let end_line = find_header_end(&sheet, first_line, selection.get_text_name());
        let lines = list_rows().map(|row| row.line);
        let header_line = lines
            .take_while(|&it| it <= end_line)
            .last()
            .unwrap_or(first_line);
        let dialect = Dialect {
            quoting: Some(Quoting::None),
            ..Dialect::default()
        };
        // A sheet's text is Unicode, and has no formula escapes.
        let options = InputOptions {
            encoding: Encoding::UNICODE,
            escape_marker: None,
            ..options.clone()
        };
        let rows = RowSource::Sheet(SheetRows::new(sheet, header_line));
        TableReader::new(rows, dialect, header_line, &options)
    }

    fn new(
        mut rows: RowSource,
        dialect: Dialect,
        header_line: u64,
        options: &InputOptions,
    ) -> Result<TableReader> {
        let (encoding, selection) = (options.encoding, ColumnSelection::new(options));
        let mut notices = Vec::new();
        let header = loop {
            match rows.read_row()?.ok_or(ErrorKind::MissingHeader)? {
                row if row.line >= header_line => break row,
                row => notices.push(Notice::SkippedRow { line: row.line }),
            }
        };
        let line = header.line;
        if header.cells.len() > MAX_COLUMNS {
            return Err(ErrorKind::TooManyColumns.into());
        }
        let mut columns = header.decode_cells(encoding).with_line(line)?;
        let marker_indexes =
            (options.escape_marker).map_or_else(Vec::new, |it| (it.find_columns)(&columns));
        if !marker_indexes.is_empty() {
            (columns.iter_mut()).for_each(|it| *it = unescape_formula(it).to_owned());
        }
        let used_column_count = header.count_used_columns();
        let names = &columns[..used_column_count];
        let add_header = |cause| ErrorKind::InvalidHeader {
            line,
            columns: names.to_vec(),
            cause: Box::new(cause),
        };
        let text_indexes = selection.find_text_columns(names).map_err(add_header)?;
        selection.require_id_column(names).map_err(add_header)?;
        let id_index = selection.find_id_column(names).with_line(line)?;
        if !is_same_name(&names[text_indexes[0]], selection.get_text_name()) {
            notices.push(Notice::SingleColumnHeader { line });
        }
        columns.iter_mut().for_each(|it| *it = it.trim().to_owned());
        Ok(TableReader {
            initial_rows: match &rows {
                RowSource::Sheet(rows) => Some(rows.clone()),
                RowSource::Delimited(_) => None,
            },
            rows,
            selection,
            dialect,
            encoding,
            columns,
            used_column_count,
            text_indexes,
            id_index,
            escape_marker: options.escape_marker,
            marker_indexes,
            notices,
            has_multiline_notice: false,
        })
    }

    fn is_escaped_row(&self, row: &Row) -> bool {
        let indexes = self.marker_indexes.iter();
        let mut cells = indexes.filter_map(|&index| row.cells.get(index));
        (self.escape_marker).is_some_and(|marker| cells.any(marker.is_marker))
    }

    /// Fails if the line breaks inside the cells of `row` could separate rows instead.
    fn check_line_breaks(&mut self, row: &Row) -> Result<()> {
        let line = row.line;
        let key_index = self
            .id_index
            .unwrap_or(usize::from(self.text_indexes[0] == 0));
        if let Some(last_line) =
            find_joined_rows(row, self.dialect, self.used_column_count, key_index)
        {
            return Err(ErrorKind::JoinedRows { last_line }).with_line(line);
        }
        // With one column, any line could be a row, so nothing distinguishes stray quotes.
        if self.used_column_count == 1
            && !self.has_multiline_notice
            && !has_distinct_terminator(row)
            && row.cells.as_slice().iter().any(is_line_break)
        {
            self.has_multiline_notice = true;
            self.notices.push(Notice::MultilineCell { line });
        }
        Ok(())
    }

    /// The text of `row`, unless its `cells` do not align with the header.
    fn get_text(&self, row: &Row, cells: &[String], is_escaped: bool) -> Result<String, ErrorKind> {
        let (cell_count, column_count) = (cells.len(), self.columns.len());
        let mut surplus_cells = cells.iter().skip(column_count);
        if surplus_cells.any(|it| !it.trim().is_empty()) {
            return Err(ErrorKind::TooManyCells {
                cell_count,
                column_count,
            });
        }
        if row.has_misquoted_delimiter && cell_count < self.used_column_count {
            return Err(ErrorKind::JoinedCells);
        }
        let get_cell = |&index: &usize| {
            let column = || self.columns[index].clone();
            match cells.get(index) {
                Some(cell) if row.cell_types.get(index) == Some(&CellType::Error) => {
                    Err(ErrorKind::ErrorCell {
                        column: column(),
                        cell: cell.clone(),
                    })
                }
                // A text of one cell is unescaped later, since its digest covers the escape.
                Some(cell) if is_escaped && self.text_indexes.len() > 1 => {
                    Ok(unescape_formula(cell))
                }
                Some(cell) => Ok(cell.as_str()),
                None if self.dialect.is_legacy => Ok(""),
                None => Err(ErrorKind::MissingCell { column: column() }),
            }
        };
        let text_cells: Result<Vec<&str>, _> = self.text_indexes.iter().map(get_cell).collect();
        Ok(self.selection.join_cells(&text_cells?))
    }
}

impl RecordReader for TableReader {
    fn read_record(&mut self) -> Result<Option<Record>> {
        let Some(row) = self.rows.read_row()? else {
            return Ok(None);
        };
        let is_escaped = self.is_escaped_row(&row);
        if !is_escaped && self.dialect.quoting.is_none() {
            self.check_line_breaks(&row)?;
        }
        let (text, mut cells) = match row.decode_cells(self.encoding) {
            Ok(cells) => (self.get_text(&row, &cells, is_escaped), cells),
            Err(error) => (Err(error), row.decode_cells_lossily()),
        };
        let text = text.with_line(row.line);
        cells.resize(self.columns.len(), String::new());
        let id = self.id_index.map(|index| cells[index].trim().into());
        Ok(Some(Record {
            is_escaped,
            line: Some(row.line),
            cell_types: row.cell_types,
            ..Record::new(id, text, cells)
        }))
    }

    fn get_columns(&self) -> Vec<String> {
        self.columns.clone()
    }

    fn try_rewind(&mut self) -> bool {
        let rows = self.initial_rows.clone();
        rows.map(|rows| self.rows = RowSource::Sheet(rows))
            .is_some()
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }
}
