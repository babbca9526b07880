//! Detects two stray quotes that join several rows into one well-formed quoted cell.
//!
//! Such a cell is valid CSV, so only its content distinguishes it from a text with line breaks:
//! with the quotes ignored, its lines would be rows of the table.

use super::rows::{Dialect, Row};
use crate::encoding::normalize_line_breaks;
use crate::readers::byte_reader::is_line_break;

/// The last line of `row`, if its lines could be rows of their own. `column_count` is that of the
/// header. `key_index` is the id column, or else the first column other than the text column.
pub(super) fn find_joined_rows(
    row: &Row,
    dialect: Dialect,
    column_count: usize,
    key_index: usize,
) -> Option<u64> {
    let delimiter = char::from(dialect.delimiter?);
    // A quote inside the cell was written as "", so the writer quotes on purpose.
    let may_join_rows = |cell: &[u8]| cell.iter().any(is_line_break) && !cell.contains(&b'"');
    let is_table =
        |cell: &[u8]| row.cells.len() == column_count && is_embedded_table(cell, delimiter);
    let mut cells = row.cells.iter();
    if has_distinct_terminator(row) || !cells.any(|cell| may_join_rows(cell) && !is_table(cell)) {
        return None;
    }
    // Prose has a space after its punctuation, and often ends a line with it.
    let is_punctuation = delimiter != '\t';
    let lines = split_lines(row, delimiter, is_punctuation && !dialect.skips_spaces);
    let last_line = row.line + lines.len() as u64 - 1;

    let count_filled_cells =
        |cells: &[String]| cells.iter().filter(|it| !it.trim().is_empty()).count();
    let has_integer_key = |cells: &[String]| {
        (cells.get(key_index)).is_some_and(|key| key.trim().parse::<i128>().is_ok())
    };
    let is_row = |cells: &[String]| {
        cells.len() >= column_count.min(row.cells.len()).max(2)
            && count_filled_cells(&cells[column_count.min(cells.len())..]) == 0
            && (!is_punctuation || count_filled_cells(cells) >= 2)
            && has_integer_key(cells) == has_integer_key(&lines[0])
            // A line that starts with the delimiter is indented, unless the row starts so too.
            && (!cells[0].is_empty() || lines[0][0].is_empty())
    };
    let line_count = lines.iter().filter(|it| count_filled_cells(it) > 0).count();
    let row_count = (lines
        .iter()
        .filter(|it| count_filled_cells(it) > 0 && is_row(it)))
    .count();
    // Some of the joined rows may be malformed themselves.
    (line_count > 1 && row_count * 4 > line_count * 3).then_some(last_line)
}

/// Whether `row` ends with CR or CRLF while its cells have only LF, as Excel and Python write them.
/// Joined rows would all have the same line break.
pub(super) fn has_distinct_terminator(row: &Row) -> bool {
    row.terminator == Some(b'\r') && !row.cells.as_slice().contains(&b'\r')
}

/// Whether `cell` has three or more lines with the same number of delimiters. Of joined rows, the
/// first and the last line together have only as many as one line between them.
fn is_embedded_table(cell: &[u8], delimiter: char) -> bool {
    let text = normalize_line_breaks(&String::from_utf8_lossy(cell));
    // A delimiter before a space may be the punctuation of a joined row's text.
    let prose_delimiter = format!("{delimiter} ");
    let count_delimiters =
        |line: &str| line.matches(delimiter).count() - line.matches(&prose_delimiter).count();
    let counts = Vec::from_iter(text.lines().map(count_delimiters));
    counts.len() >= 3 && counts.iter().all(|&count| count > 0 && count == counts[0])
}

/// The cells of each line of `row`, with the quotes around its multi-line cells ignored.
fn split_lines(row: &Row, delimiter: char, ignores_prose: bool) -> Vec<Vec<String>> {
    let (mut lines, mut cells) = (Vec::new(), Vec::new());
    for cell in &row.cells {
        let text = normalize_line_breaks(&String::from_utf8_lossy(cell));
        let mut start = 0;
        if text.contains('\n') {
            for (offset, separator) in text.match_indices([delimiter, '\n']) {
                if separator != "\n" && ignores_prose && text[offset + 1..].starts_with(' ') {
                    continue;
                }
                cells.push(text[start..offset].to_owned());
                start = offset + 1;
                if separator == "\n" {
                    lines.push(std::mem::take(&mut cells));
                }
            }
        }
        cells.push(text[start..].to_owned());
    }
    lines.push(cells);
    lines
}
