//! The cells of one sheet, stored sparsely.

use std::ops::{Range, RangeInclusive};

use crate::cell::{Cell, CellType};
use crate::error::ErrorKind;
use crate::limits::{MAX_COLUMNS, MAX_SHEET_BYTES};

/// A rectangle of merged cells, whose value is that of its first cell. Indexes are from 0.
#[derive(Clone)]
pub(crate) struct Merge {
    pub rows: RangeInclusive<u32>,
    pub columns: RangeInclusive<u32>,
}

struct StoredCell {
    row: u32,
    column: u16,
    cell_type: CellType,
    /// In [`Sheet::text`].
    range: Range<u32>,
}

/// The cells of a sheet that are not empty.
#[derive(Default)]
pub struct Sheet {
    text: String,
    /// By row and then by column, after [`Sheet::sort_cells`].
    cells: Vec<StoredCell>,
    /// By their first row, after [`Sheet::sort_cells`].
    pub(crate) merges: Vec<Merge>,
}

impl Sheet {
    pub(super) fn add_cell(
        &mut self,
        (row, column): (u32, u32),
        text: &str,
        cell_type: CellType,
    ) -> Result<(), ErrorKind> {
        let (start, max_bytes) = (self.text.len(), MAX_SHEET_BYTES);
        if start + text.len() + self.cells.len() * size_of::<StoredCell>() > max_bytes {
            return Err(ErrorKind::TooLarge { max_bytes });
        }
        if column as usize >= MAX_COLUMNS {
            return Err(ErrorKind::TooManyColumns);
        }
        if !text.is_empty() {
            self.text.push_str(text);
            self.cells.push(StoredCell {
                row,
                column: column as u16,
                cell_type,
                range: start as u32..self.text.len() as u32,
            });
        }
        Ok(())
    }

    pub(super) fn sort_cells(&mut self) {
        self.cells.sort_unstable_by_key(|it| (it.row, it.column));
        self.merges.sort_by_key(|it| *it.rows.start());
    }

    fn get_text(&self, cell: &StoredCell) -> &str {
        &self.text[cell.range.start as usize..cell.range.end as usize]
    }

    fn is_blank(&self, cell: &StoredCell) -> bool {
        self.get_text(cell).trim().is_empty()
    }

    pub(crate) fn find_cell(&self, row: u32, column: u32) -> Option<(&str, CellType)> {
        let cells = &self.cells;
        let index = cells.binary_search_by_key(&(row, column), |it| (it.row, it.column.into()));
        let cell = &cells[index.ok()?];
        Some((self.get_text(cell), cell.cell_type))
    }

    /// The indexes of the columns that have a cell which is not blank, in order.
    pub(crate) fn list_used_columns(&self) -> Vec<u32> {
        let mut is_used = vec![false; MAX_COLUMNS];
        for cell in self.cells.iter().filter(|it| !self.is_blank(it)) {
            is_used[usize::from(cell.column)] = true;
        }
        let indexes = (0..).zip(is_used);
        Vec::from_iter(indexes.filter_map(|(index, is_used)| is_used.then_some(index)))
    }

    /// The next row that is not blank, as its index and its cells with their column indexes.
    /// `cursor` starts at 0.
    pub(crate) fn read_sparse_row(
        &self,
        cursor: &mut usize,
    ) -> Option<(u32, impl Iterator<Item = (u32, &str, CellType)> + use<'_>)> {
        let rows = self.cells[*cursor..].chunk_by(|a, b| a.row == b.row);
        let mut rows = rows.inspect(|cells| *cursor += cells.len());
        let cells = rows.find(|cells| !cells.iter().all(|it| self.is_blank(it)))?;
        let to_tuple = |it: &StoredCell| (it.column.into(), self.get_text(it), it.cell_type);
        Some((cells[0].row, cells.iter().map(to_tuple)))
    }

    /// The rows that are not blank, each from the first column to its last cell.
    pub fn iterate_rows(&self) -> impl Iterator<Item = Vec<Cell>> {
        let mut cursor = 0;
        std::iter::from_fn(move || {
            let mut row = Vec::new();
            for (column, text, cell_type) in self.read_sparse_row(&mut cursor)?.1 {
                row.resize(column as usize, Cell::default());
                row.push(Cell::new(text, cell_type));
            }
            Some(row)
        })
    }
}
