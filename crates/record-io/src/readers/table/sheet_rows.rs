//! The rows of a sheet, in the form that a delimited file's rows have.

use std::sync::Arc;

use super::rows::Row;
use crate::cell::CellType;
use crate::columns::is_same_name;
use crate::workbook::{Merge, Sheet};

/// Omits blank rows and blank columns. A row's line is its number in the sheet.
#[derive(Clone)]
pub(super) struct SheetRows {
    sheet: Arc<Sheet>,
    used_columns: Vec<u32>,
    /// Below this line, a merged cell's value fills all of its columns. Up to it, only the first, so
    /// that a title stays one cell and a header has no duplicate name.
    header_line: u64,
    cursor: usize,
    /// The index of the first merge that starts below the rows read so far.
    next_merge_index: usize,
    active_merges: Vec<Merge>,
}

impl SheetRows {
    pub fn new(sheet: Arc<Sheet>, header_line: u64) -> SheetRows {
        SheetRows {
            used_columns: sheet.list_used_columns(),
            sheet,
            header_line,
            cursor: 0,
            next_merge_index: 0,
            active_merges: Vec::new(),
        }
    }

    pub fn read_row(&mut self) -> Option<Row> {
        let sheet = &*self.sheet;
        let (row_index, sparse_cells) = sheet.read_sparse_row(&mut self.cursor)?;
        let line = u64::from(row_index) + 1;
        let mut cells = vec![("", CellType::Text); self.used_columns.len()];
        for (column, text, cell_type) in sparse_cells {
            if let Ok(index) = self.used_columns.binary_search(&column) {
                cells[index] = (text, cell_type);
            }
        }

        let merges = &sheet.merges[self.next_merge_index..];
        let started_count = merges.partition_point(|it| *it.rows.start() <= row_index);
        self.next_merge_index += started_count;
        self.active_merges
            .extend_from_slice(&merges[..started_count]);
        self.active_merges.retain(|it| it.rows.contains(&row_index));
        for Merge { rows, columns } in &self.active_merges {
            let Some(value) = sheet.find_cell(*rows.start(), *columns.start()) else {
                continue;
            };
            let last_column = match line > self.header_line {
                true => columns.end(),
                false => columns.start(),
            };
            let start = self.used_columns.partition_point(|it| it < columns.start());
            let end = self.used_columns.partition_point(|it| it <= last_column);
            cells[start..end.max(start)].fill(value);
        }
        Some(Row {
            line,
            cells: cells.iter().map(|(text, _)| text).collect(),
            cell_types: cells.iter().map(|&(_, cell_type)| cell_type).collect(),
            ..Row::default()
        })
    }
}

/// The last line of a header that starts on `line`, and whose cell `name` may span several rows.
pub(super) fn find_header_end(sheet: &Sheet, line: u64, name: &str) -> u64 {
    let merge = sheet.merges.iter().find(|Merge { rows, columns }| {
        let cell = sheet.find_cell(*rows.start(), *columns.start());
        u64::from(*rows.start()) + 1 == line && cell.is_some_and(|it| is_same_name(it.0, name))
    });
    merge.map_or(line, |it| u64::from(*it.rows.end()) + 1)
}
