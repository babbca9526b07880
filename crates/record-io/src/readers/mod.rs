//! One [`RecordReader`] for each input format, and the selection of one for a path.

mod byte_reader;
mod detection;
mod directory;
mod json;
mod json_document;
mod table;
mod text;

use std::path::Path;

use crate::columns::ColumnSelection;
use crate::error::{ErrorContext, ErrorKind, Result};
use crate::lines::LineReader;
use crate::options::{Format, InputOptions};
use crate::path::{get_display_name, is_stdin, is_stream};
use crate::record::RecordReader;
use crate::workbook::Workbook;

use directory::DirectoryReader;
use json::{JsonReader, JsonSource};
use json_document::JsonDocument;
use table::TableReader;
use text::TextReader;

pub(crate) fn open_reader(path: &Path, options: &InputOptions) -> Result<Box<dyn RecordReader>> {
    let (name, encoding) = (get_display_name(path), options.encoding);
    let is_directory = path.is_dir() && !is_stdin(path);
    let explicit_format = options.format.or_else(|| Format::from_path(path));
    if !is_directory && matches!(explicit_format, Some(Format::Xlsx | Format::Ods)) {
        if options.quoting.is_some() {
            return Err(ErrorKind::UnusedQuotingOption { name }.into());
        }
        let sheet = Workbook::open(path)?.read_sheet(options)?;
        return Ok(Box::new(
            TableReader::open_sheet(sheet, options).with_name(&name)?,
        ));
    }
    if options.sheet.is_some() {
        let flag = options.get_sheet_flag();
        return Err(ErrorKind::UnusedSheetOption { name, flag }.into());
    }
    if is_directory {
        reject_column_options(options, &name)?;
        reject_table_options(options, &name)?;
        return Ok(Box::new(DirectoryReader::open(
            path,
            encoding,
            &options.file_order,
        )?));
    }
    let mut reader = encoding.open_file(path)?;
    let selection = ColumnSelection::new(options);
    let expects_table = !options.text_columns.is_empty() || has_table_option(options);
    let format = match explicit_format {
        Some(format) => format,
        None if is_stream(path) => {
            let first_line;
            (first_line, reader) = detection::peek_line(reader).with_name(&name)?;
            detection::detect_format(&first_line, &selection, expects_table).with_name(&name)?
        }
        None => return Err(ErrorKind::UnknownFormat).with_name(&name),
    };
    if !format.is_table() {
        reject_table_options(options, &name)?;
    }
    let is_detected = explicit_format.is_none() && !expects_table;
    Ok(match format {
        Format::Jsonl => {
            let source = JsonSource::Lines(LineReader::new(reader, name));
            Box::new(JsonReader::new(source, encoding, selection))
        }
        Format::Json => {
            let source = JsonSource::Document(JsonDocument::new(reader));
            Box::new(JsonReader::new(source, encoding, selection))
        }
        Format::Txt => {
            reject_column_options(options, &name)?;
            Box::new(TextReader::new(
                LineReader::new(reader, name),
                encoding,
                is_detected,
            ))
        }
        _ => Box::new(TableReader::open(reader, options, is_detected).with_name(&name)?),
    })
}

fn has_table_option(options: &InputOptions) -> bool {
    options.quoting.is_some() || options.header_line.is_some()
}

fn reject_column_options(options: &InputOptions, name: &str) -> Result<(), ErrorKind> {
    if !options.text_columns.is_empty() || options.id_column.is_some() {
        return Err(ErrorKind::UnusedColumnOption { name: name.into() });
    }
    Ok(())
}

fn reject_table_options(options: &InputOptions, name: &str) -> Result<(), ErrorKind> {
    if has_table_option(options) {
        return Err(ErrorKind::UnusedTableOption { name: name.into() });
    }
    Ok(())
}
