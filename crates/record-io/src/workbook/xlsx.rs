//! Loads a sheet of an `.xlsx` workbook, and the cells that `.ods` has in common with it.

use std::borrow::Cow;
use std::io::{Read, Seek};

use calamine::{DataRef, Xlsx};

use super::number::format_number;
use super::sheet::{Merge, Sheet};
use super::temporal::{format_duration, format_iso_duration, format_serial};
use crate::cell::CellType;
use crate::error::{ErrorKind, convert_workbook_error};

/// Stops after the row in which `max_row_count` is reached, and then omits merges and formulas.
pub(super) fn load_sheet<R: Read + Seek>(
    workbook: &mut Xlsx<R>,
    name: &str,
    max_row_count: usize,
) -> Result<Sheet, ErrorKind> {
    let (mut sheet, is_1904) = (Sheet::default(), workbook.has_1904_epoch());
    let (mut has_empty_cell, mut row_count, mut last_row) = (false, 0, None);
    let mut reader = (workbook.worksheet_cells_reader(name)).map_err(convert_workbook_error)?;
    while let Some((cell, style_index)) =
        (reader.next_cell_with_style_id()).map_err(convert_workbook_error)?
    {
        let style = reader.styles().get(style_index);
        let format = style.and_then(|it| it.number_format.as_ref());
        let format_code = format.map_or("", |it| &it.format_code);
        let (text, cell_type) = format_data(cell.get_value(), format_code, is_1904);
        sheet.add_cell(cell.get_position(), &text, cell_type)?;
        has_empty_cell |= *cell.get_value() == DataRef::Empty;
        let row = cell.get_position().0;
        row_count += usize::from(!text.trim().is_empty() && last_row.replace(row) != Some(row));
        if row_count == max_row_count {
            return Ok(sheet);
        }
    }
    drop(reader);

    // A library that writes a formula cannot compute it, and stores no result.
    if has_empty_cell {
        let mut reader = (workbook.worksheet_cells_reader(name)).map_err(convert_workbook_error)?;
        while let Some(cell) = (reader.next_cell_with_formula()).map_err(convert_workbook_error)? {
            if let (DataRef::Empty, Some(formula)) = (cell.value, cell.formula) {
                sheet.add_cell(cell.pos, &format!("={formula}"), CellType::Error)?;
            }
        }
    }
    let merges = (workbook.merge_cells_by_sheet_name(name)).map_err(convert_workbook_error)?;
    sheet.merges = Vec::from_iter(merges.into_iter().map(|it| Merge {
        rows: it.start.0..=it.end.0,
        columns: it.start.1..=it.end.1,
    }));
    Ok(sheet)
}

pub(super) fn format_data<'a>(
    data: &'a DataRef<'_>,
    format_code: &str,
    is_1904: bool,
) -> (Cow<'a, str>, CellType) {
    let (text, cell_type) = match data {
        DataRef::Empty => return ("".into(), CellType::Text),
        DataRef::String(text) => return (text.into(), CellType::Text),
        DataRef::SharedString(text) => return ((*text).into(), CellType::Text),
        DataRef::Int(value) => (value.to_string(), CellType::Number),
        DataRef::Float(value) => (format_number(*value, format_code), CellType::Number),
        DataRef::Bool(value) => (value.to_string(), CellType::Boolean),
        DataRef::DateTime(value) if value.is_duration() => {
            (format_duration(value.as_f64()), CellType::Temporal)
        }
        DataRef::DateTime(value) => match format_serial(value.as_f64(), is_1904, format_code) {
            Some(text) => (text, CellType::Temporal),
            None => (format_number(value.as_f64(), ""), CellType::Number),
        },
        DataRef::DateTimeIso(text) => (text.replace('T', " "), CellType::Temporal),
        DataRef::DurationIso(text) => {
            let time = format_iso_duration(text);
            (time.unwrap_or_else(|| text.clone()), CellType::Temporal)
        }
        DataRef::Error(error) => (error.to_string(), CellType::Error),
    };
    (text.into(), cell_type)
}
