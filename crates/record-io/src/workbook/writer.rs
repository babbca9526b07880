//! Writes one table as an `.xlsx` workbook, in constant memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::number::encode_number;
use super::temporal::encode_temporal;
use crate::cell::{Cell, CellType};
use crate::formula::needs_escape;
use crate::limits::{MAX_CELL_LENGTH, MAX_SHEET_ROWS};

const HIGHLIGHT_COLOR: u32 = 0xFF_EB_9C;
/// In characters.
const COLUMN_WIDTHS: std::ops::RangeInclusive<usize> = 8..=60;
/// The number of rows that determine the widths of the columns.
const MEASURED_ROW_COUNT: u32 = 200;
/// The format code under which an edited cell stays text.
const TEXT_FORMAT_CODE: &str = "@";

/// The names of the sheets that a table fills, in order.
pub fn list_sheet_names() -> impl Iterator<Item = String> {
    std::iter::once("results".to_owned()).chain((2..).map(|number| format!("results {number}")))
}

/// Splits `text` after the longest prefix that a cell holds. `None` if a cell holds all of it.
pub fn split_oversized_text(text: &str) -> Option<(&str, &str)> {
    if text.len() <= MAX_CELL_LENGTH {
        return None;
    }
    let mut length = 0;
    let (offset, _) = text.char_indices().find(|(_, character)| {
        length += character.len_utf16();
        length > MAX_CELL_LENGTH
    })?;
    Some(text.split_at(offset))
}

/// The header is frozen and has a filter. Rows past a sheet's limit continue on another sheet.
pub struct WorkbookWriter {
    workbook: Workbook,
    sheet: Worksheet,
    header: Vec<Cell>,
    /// In `sheet`, with the header.
    row_count: u32,
    column_widths: Vec<usize>,
    /// By format code, and by whether the row is highlighted.
    formats: HashMap<(String, bool), Format>,
}

fn convert_error(error: XlsxError) -> io::Error {
    match error {
        XlsxError::IoError(error) => error,
        error => io::Error::other(error),
    }
}

impl WorkbookWriter {
    /// The rows are buffered in an unnamed file in `temporary_directory`.
    pub fn new(header: Vec<Cell>, temporary_directory: &Path) -> io::Result<WorkbookWriter> {
        let mut workbook = Workbook::new();
        (workbook.set_tempdir(temporary_directory)).map_err(convert_error)?;
        Ok(WorkbookWriter {
            sheet: create_sheet(&mut workbook, 0, &header).map_err(convert_error)?,
            workbook,
            // The filter's button covers about three characters.
            column_widths: Vec::from_iter(header.iter().map(|it| measure_width(&it.text) + 3)),
            header,
            row_count: 1,
            formats: HashMap::new(),
        })
    }

    /// A number or a date that a cell cannot hold exactly is written as text. No text is a formula.
    /// Fails if a text is [oversized](split_oversized_text).
    pub fn write_row(&mut self, cells: &[Cell], is_highlighted: bool) -> io::Result<()> {
        self.write_cells(cells, is_highlighted)
            .map_err(convert_error)
    }

    fn write_cells(&mut self, cells: &[Cell], is_highlighted: bool) -> Result<(), XlsxError> {
        if self.row_count as usize == MAX_SHEET_ROWS {
            let index = self.workbook.worksheets().len() + 1;
            let next_sheet = create_sheet(&mut self.workbook, index, &self.header)?;
            self.finish_sheet(next_sheet)?;
        }
        let row = self.row_count;
        self.row_count += 1;
        for (index, Cell { text, cell_type }) in cells.iter().enumerate() {
            let column = u16::try_from(index).map_err(|_| XlsxError::RowColumnLimitError)?;
            let number = match cell_type {
                CellType::Number => encode_number(text),
                CellType::Temporal => encode_temporal(text),
                _ => None,
            };
            let (number, mut format_code) = number.unzip();
            if number.is_none() && (needs_escape(text) || text.parse::<f64>().is_ok()) {
                format_code = Some(TEXT_FORMAT_CODE.to_owned());
            }
            let format = (self.formats)
                .entry((format_code.unwrap_or_default(), is_highlighted))
                .or_insert_with_key(|(code, is_highlighted)| create_format(code, *is_highlighted));
            match (number, text.parse::<bool>()) {
                (Some(number), _) => self
                    .sheet
                    .write_number_with_format(row, column, number, format),
                (_, Ok(value)) if *cell_type == CellType::Boolean => self
                    .sheet
                    .write_boolean_with_format(row, column, value, format),
                _ if text.is_empty() && !is_highlighted => continue,
                _ if text.is_empty() => self.sheet.write_blank(row, column, format),
                _ => self
                    .sheet
                    .write_string_with_format(row, column, text, format),
            }?;
            if let Some(width) =
                (self.column_widths.get_mut(index)).filter(|_| row <= MEASURED_ROW_COUNT)
            {
                *width = measure_width(text).max(*width);
            }
        }
        Ok(())
    }

    fn finish_sheet(&mut self, next_sheet: Worksheet) -> Result<(), XlsxError> {
        let mut sheet = std::mem::replace(&mut self.sheet, next_sheet);
        for (column, width) in (0..).zip(&self.column_widths) {
            let width = (width + 1).clamp(*COLUMN_WIDTHS.start(), *COLUMN_WIDTHS.end());
            sheet.set_column_width(column, width as f64)?;
        }
        sheet.autofilter(
            0,
            0,
            self.row_count - 1,
            self.header.len().max(1) as u16 - 1,
        )?;
        self.workbook.push_worksheet(sheet);
        self.row_count = 1;
        Ok(())
    }

    pub fn save(mut self, file: &File) -> io::Result<()> {
        self.finish_sheet(Worksheet::new()).map_err(convert_error)?;
        let mut writer = BufWriter::new(file);
        (self.workbook.save_to_writer(&mut writer)).map_err(convert_error)?;
        writer.flush()
    }
}

fn create_sheet(
    workbook: &mut Workbook,
    index: usize,
    header: &[Cell],
) -> Result<Worksheet, XlsxError> {
    let mut sheet = workbook.new_worksheet_with_constant_memory()?;
    sheet.set_name(list_sheet_names().nth(index).expect("the names do not end"))?;
    sheet.set_freeze_panes(1, 0)?;
    let format = Format::new().set_bold();
    for (column, name) in (0..).zip(header) {
        sheet.write_string_with_format(0, column, &name.text, &format)?;
    }
    Ok(sheet)
}

fn create_format(format_code: &str, is_highlighted: bool) -> Format {
    let mut format = Format::new();
    if !format_code.is_empty() {
        format = format.set_num_format(format_code);
    }
    if is_highlighted {
        format = format.set_background_color(HIGHLIGHT_COLOR);
    }
    format
}

/// An estimate, in which a CJK character counts twice.
fn measure_width(text: &str) -> usize {
    let characters = text.chars().take(*COLUMN_WIDTHS.end());
    characters.map(|it| 1 + usize::from(it >= '\u{2e80}')).sum()
}
