//! Finds a table's delimiter and header in a sample of its first rows.

use std::cmp::Reverse;

use super::rows::{Dialect, Row, RowParser};
use crate::columns::{ColumnSelection, is_same_name};
use crate::error::ErrorKind;
use crate::formula::unescape_formula;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The number of rows that are searched for the header.
pub const MAX_HEADER_ROWS: usize = 30;

/// The first rows of a sample, parsed with one delimiter.
struct Candidate {
    delimiter: u8,
    rows: Vec<Row>,
}

fn parse_candidates(sample: &[u8], dialect: Dialect, first_line: u64) -> [Candidate; 4] {
    DELIMITERS.map(|delimiter| {
        let dialect = Dialect {
            delimiter: Some(delimiter),
            skips_spaces: true,
            ..dialect
        };
        let mut rows = RowParser::new(sample, dialect);
        let rows = std::iter::from_fn(|| rows.read_unchecked_row().ok()?);
        let rows = rows.skip_while(|row| row.line < first_line);
        Candidate {
            delimiter,
            rows: rows.take(MAX_HEADER_ROWS).collect(),
        }
    })
}

fn has_column(row: &Row, name: &str) -> bool {
    let mut cells = row.cells.iter().map(String::from_utf8_lossy);
    cells.any(|cell| is_same_name(&cell, name) || is_same_name(unescape_formula(&cell), name))
}

/// The table's dialect and its header's line, which is `header_line` or else the first line that
/// names the text's column.
pub(super) fn find_header(
    sample: &[u8],
    dialect: Dialect,
    selection: &ColumnSelection,
    header_line: Option<u64>,
) -> Result<(Dialect, u64), ErrorKind> {
    let mut candidates = parse_candidates(sample, dialect, header_line.unwrap_or(0));
    let (delimiter, header) = select_header(&mut candidates, selection, header_line)?;
    let dialect = Dialect {
        delimiter: (header.cells.len() > 1).then_some(delimiter),
        skips_spaces: header.has_padded_cell && !header.has_unpadded_cell,
        ..dialect
    };
    Ok((dialect, header.line))
}

/// Like [`find_header`], for rows that are already split into cells.
pub(super) fn find_header_line(
    rows: impl Iterator<Item = Row>,
    selection: &ColumnSelection,
    header_line: Option<u64>,
) -> Result<u64, ErrorKind> {
    let rows = rows.skip_while(|row| Some(row.line) < header_line);
    let candidate = Candidate {
        delimiter: DELIMITERS[0],
        rows: rows.take(MAX_HEADER_ROWS).collect(),
    };
    Ok(select_header(&mut [candidate], selection, header_line)?
        .1
        .line)
}

/// The header and its delimiter.
fn select_header<'a>(
    candidates: &'a mut [Candidate],
    selection: &ColumnSelection,
    header_line: Option<u64>,
) -> Result<(u8, &'a Row), ErrorKind> {
    if let Some(line) = header_line {
        for candidate in &mut *candidates {
            candidate.rows.retain(|row| row.line == line);
        }
    }
    let named_rows = candidates.iter().filter_map(|candidate| {
        let mut rows = candidate.rows.iter();
        let row = rows.find(|row| has_column(row, selection.get_text_name()))?;
        Some((candidate.delimiter, row))
    });
    let named_row = named_rows.min_by_key(|(_, row)| (row.line, Reverse(row.cells.len())));
    if let Some((_, row)) = named_row
        && let Some(earlier) = find_earlier_header(candidates, row, selection)
    {
        return Err(ErrorKind::AmbiguousHeader {
            line: earlier.line,
            columns: earlier.decode_cells_lossily()[..earlier.count_used_columns()].to_vec(),
            text_column: selection.get_text_name().to_owned(),
            text_column_line: row.line,
        });
    }
    let header = named_row.or_else(|| find_widest_header(candidates));
    header.ok_or(match header_line {
        Some(line) => ErrorKind::MissingHeaderLine { line },
        None => ErrorKind::MissingHeader,
    })
}

/// A row above `named_row` that could be the header instead, with `named_row` as one of its records.
/// A title is narrower than the table, so it is no such row.
fn find_earlier_header<'a>(
    candidates: &'a [Candidate],
    named_row: &Row,
    selection: &ColumnSelection,
) -> Option<&'a Row> {
    let has_id = |row: &Row| has_column(row, selection.get_id_name());
    let headers = candidates.iter().filter_map(|candidate| {
        let mut rows = candidate.rows.iter().rev();
        let record = rows.find(|row| row.line <= named_row.line)?;
        let mut rows_above = candidate.rows.iter().filter(|row| row.line < record.line);
        if named_row.cells.len() == 1 && record.cells.len() == 1 {
            // With one column, only a blank line separates a title from the table.
            let is_adjacent = |row: &Row| row.line + 1 == record.line;
            return rows_above.any(is_adjacent).then(|| &candidate.rows[0]);
        }
        rows_above.find(|row| {
            record.cells.len() > 1
                && row.count_filled_cells() > 1
                && row.count_used_columns() >= record.count_used_columns()
                && (has_id(row) || !has_id(named_row))
        })
    });
    headers.min_by_key(|row| (row.line, Reverse(row.cells.len())))
}

/// The first row of the widest table, whose columns an error can list.
fn find_widest_header(candidates: &[Candidate]) -> Option<(u8, &Row)> {
    let headers = candidates
        .iter()
        .filter_map(|Candidate { delimiter, rows }| {
            let column_count = rows.last()?.cells.len();
            // A spreadsheet pads a title to the table's width.
            let has_width = |row: &&Row| row.cells.len() == column_count;
            let mut wide_rows = rows.iter().filter(has_width);
            let header = (wide_rows.find(|row| row.count_filled_cells() > 1))
                .or_else(|| rows.iter().find(has_width))?;
            let mut below = rows.iter().filter(|row| row.line > header.line).peekable();
            let is_table =
                below.peek().is_some() && below.all(|row| row.cells.len() == column_count);
            Some((*delimiter, if is_table { header } else { rows.first()? }))
        });
    headers.rev().max_by_key(|(_, header)| header.cells.len())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HeaderMatch {
    None,
    Ambiguous,
    OneColumn,
    SeveralColumns,
}

/// Whether a single `line` is a header, and not a sentence such as `Please call, text, or write.`
pub fn match_header(line: &[u8], selection: &ColumnSelection) -> HeaderMatch {
    let match_row = |row: &Row| {
        let has_text = has_column(row, selection.get_text_name());
        if row.cells.len() == 1 && has_text {
            return HeaderMatch::OneColumn;
        }
        if row.cells.len() == 1 || !(has_text || has_column(row, selection.get_id_name())) {
            return HeaderMatch::None;
        }
        if !row.has_padded_cell {
            return HeaderMatch::SeveralColumns;
        }
        let cells = row.decode_cells_lossily();
        let word_counts = cells.iter().map(|cell| cell.split_whitespace().count());
        match (line.trim_ascii_end().last(), word_counts.max()) {
            (Some(b'.' | b'?' | b'!'), _) | (_, Some(3..)) => HeaderMatch::None,
            (_, Some(2)) => HeaderMatch::Ambiguous,
            _ => HeaderMatch::SeveralColumns,
        }
    };
    let candidates = parse_candidates(line, Dialect::default(), 0);
    let rows = candidates.iter().flat_map(|candidate| &candidate.rows);
    rows.map(match_row).max().unwrap_or(HeaderMatch::None)
}
