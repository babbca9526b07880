//! Loads a sheet of an `.ods` workbook.
//!
//! `calamine` gives the values. It omits merges and number formats, which a second pass reads.

use std::io::{BufReader, Read, Seek};
use std::ops::Range;

use calamine::{Data, DataRef, Ods, Reader};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::sheet::{Merge, Sheet};
use super::xlsx::format_data;
use crate::cell::CellType;
use crate::error::{ErrorKind, convert_workbook_error};

/// LibreOffice stores a Boolean from an `.xlsx` file as a number with this format.
const BOOLEAN_CODE: &str = "BOOLEAN";

/// What `calamine` omits of a sheet.
#[derive(Default)]
struct Layout {
    merges: Vec<Merge>,
    /// The format code of each number whose display matters, in the order of the cells.
    formats: Vec<FormatRange>,
}

/// A cell with its repetitions.
struct FormatRange {
    rows: Range<u32>,
    columns: Range<u32>,
    code: String,
}

impl Layout {
    fn get_format_code(&self, (row, column): (u32, u32)) -> &str {
        let is_before = |it: &FormatRange| {
            it.rows.end <= row || (it.rows.start <= row && it.columns.end <= column)
        };
        let format = self.formats.get(self.formats.partition_point(is_before));
        let format = format.filter(|it| it.rows.contains(&row) && it.columns.contains(&column));
        format.map_or("", |it| &it.code)
    }
}

pub(super) fn load_sheet<R: Read + Seek>(
    workbook: &mut Ods<R>,
    archive: &mut ZipArchive<R>,
    name: &str,
) -> Result<Sheet, ErrorKind> {
    let range = (workbook.worksheet_range(name)).map_err(convert_workbook_error)?;
    let content = (archive.by_name("content.xml")).map_err(convert_workbook_error)?;
    let layout = read_layout(content, name).map_err(convert_workbook_error)?;
    let mut sheet = Sheet::default();
    let (first_row, first_column) = range.start().unwrap_or_default();
    for (row, column, data) in range.used_cells() {
        let position = (first_row + row as u32, first_column + column as u32);
        let format_code = layout.get_format_code(position);
        let data = match data {
            Data::Float(value) if format_code == BOOLEAN_CODE => DataRef::Bool(*value != 0.0),
            Data::Float(value) => DataRef::Float(*value),
            Data::Bool(value) => DataRef::Bool(*value),
            Data::DateTimeIso(text) => DataRef::DateTimeIso(text.clone()),
            Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
            Data::Error(error) => DataRef::Error(error.clone()),
            other => {
                sheet.add_cell(position, &other.to_string(), CellType::Text)?;
                continue;
            }
        };
        let (text, cell_type) = format_data(&data, format_code, false);
        sheet.add_cell(position, &text, cell_type)?;
    }
    sheet.merges = layout.merges;
    Ok(sheet)
}

fn get_attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let attribute = element.try_get_attribute(name).ok()??;
    Some(
        attribute
            .normalized_value(XmlVersion::Implicit1_0)
            .ok()?
            .into_owned(),
    )
}

fn get_count(element: &BytesStart<'_>, name: &str) -> u32 {
    let count = get_attribute(element, name).and_then(|it| it.parse().ok());
    count.unwrap_or(1).max(1)
}

fn read_layout(content: impl Read, sheet_name: &str) -> quick_xml::Result<Layout> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(content));
    reader.config_mut().expand_empty_elements = true;
    let (mut layout, mut buffer, mut is_in_sheet) = (Layout::default(), Vec::new(), false);
    let (mut row, mut next_row, mut columns) = (0_u32, 0_u32, 0_u32..0);
    // The number of the cell that is being read.
    let mut number: Option<f64> = None;
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) => match element.name().0 {
                "table:table" if is_in_sheet => return Ok(layout),
                "table:table" => {
                    is_in_sheet =
                        get_attribute(&element, "table:name").is_some_and(|it| it == sheet_name);
                }
                "table:table-row" if is_in_sheet => {
                    let count = get_count(&element, "table:number-rows-repeated");
                    (row, next_row, columns) = (next_row, next_row.saturating_add(count), 0..0);
                }
                "table:table-cell" | "table:covered-table-cell" if is_in_sheet => {
                    let count = get_count(&element, "table:number-columns-repeated");
                    columns = columns.end..columns.end.saturating_add(count);
                    number = get_attribute(&element, "office:value").and_then(|it| it.parse().ok());
                    let height = get_count(&element, "table:number-rows-spanned");
                    let width = get_count(&element, "table:number-columns-spanned");
                    layout
                        .merges
                        .extend((height > 1 || width > 1).then(|| Merge {
                            rows: row..=row.saturating_add(height - 1),
                            columns: columns.start..=columns.start.saturating_add(width - 1),
                        }));
                }
                _ => {}
            },
            Event::Text(text) => {
                let displayed = text.xml10_content();
                if let Some(value) = number
                    && let Some(code) = infer_format_code(displayed.trim(), value)
                {
                    let (rows, columns) = (row..next_row, columns.clone());
                    layout.formats.push(FormatRange {
                        rows,
                        columns,
                        code,
                    });
                }
            }
            Event::Eof => return Ok(layout),
            _ => {}
        }
    }
}

/// The code under which `value` is `displayed` as a Boolean, or with leading or trailing zeros.
fn infer_format_code(displayed: &str, value: f64) -> Option<String> {
    if matches!(displayed, "TRUE" | "FALSE") {
        return Some(BOOLEAN_CODE.to_owned());
    }
    let mask_digits = |text: &str| text.replace(|it: char| it.is_ascii_digit(), "0");
    if let Some((_, decimals)) = displayed.split_once('.') {
        let is_padded = decimals.ends_with('0') && displayed.parse() == Ok(value);
        return is_padded.then(|| format!("0.{}", mask_digits(decimals)));
    }
    let digits = String::from_iter(displayed.chars().filter(char::is_ascii_digit));
    let is_padded = value != 0.0 && digits.starts_with('0') && digits.parse() == Ok(value);
    let escape = |it: char| match it {
        '0' => "0".to_owned(),
        _ => format!("\\{it}"),
    };
    is_padded.then(|| mask_digits(displayed).chars().map(escape).collect())
}
