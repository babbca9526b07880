//! Reads texts with their expected values: examples, fixtures and training data.
//!
//! A file is JSON lines of `{"text": ..., "expected": ...}`, or a *labelled table*: a table with the
//! text's columns and one column for each field, whose cells are parsed by the schema's types. A
//! table of results is one, also after a person has corrected it.

mod cell_parser;
mod error;
mod inference;
mod label_parser;
mod table;

use std::path::Path;

use maskwright_extract::{Example, Settings};
use maskwright_record_io::{self as record_io, Fixture, Format, InputOptions, get_display_name};
use maskwright_schema::Schema;

pub use cell_parser::CellParser;
pub use error::{LabelError, LabelErrorKind};
pub use inference::infer_schema;
use label_parser::{LabelParser, Purpose};
use table::LabelledTable;

/// A comparison holds its fixtures in memory, with each mode's completions.
const MAX_FIXTURE_BYTES: usize = 64 << 20;
/// The maximum size of a file of examples.
pub const MAX_EXAMPLE_BYTES: usize = 256 << 20;

/// The examples of a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExampleFile {
    pub examples: Vec<Example>,
    /// The line of each example.
    pub lines: Vec<u64>,
    /// The lines of a table's rows that have no label, and were skipped.
    pub unlabelled_lines: Vec<u64>,
}

impl ExampleFile {
    /// A notice, if any rows were skipped.
    pub fn describe_unlabelled_rows(&self) -> Option<String> {
        let (line, count) = (self.unlabelled_lines.first()?, self.unlabelled_lines.len());
        Some(format!(
            "line {line} has no label or no text; such rows are skipped: {count}"
        ))
    }
}

fn is_table(path: &Path, options: &InputOptions) -> bool {
    (options.format.or_else(|| Format::from_path(path))).is_some_and(Format::is_table)
}

/// Reads texts to score. A label may omit fields, and its null also stands for an absent field.
///
/// `settings` gives the date order and the time zone of a table's cells.
pub fn read_fixtures(
    path: &Path,
    schema: &Schema,
    options: &InputOptions,
    settings: &Settings,
) -> Result<Vec<Fixture>, LabelError> {
    if !is_table(path, options) {
        return Ok(record_io::read_fixtures(
            path,
            options.encoding,
            MAX_FIXTURE_BYTES,
        )?);
    }
    let table = LabelledTable::read(path, options, MAX_FIXTURE_BYTES)?;
    LabelParser::new(&table, schema, settings, Purpose::Fixtures)?.parse_records()
}

/// Like [`read_fixtures`], for labels that are whole values of the schema. They are not validated.
pub fn read_examples(
    path: &Path,
    schema: &Schema,
    options: &InputOptions,
    settings: &Settings,
) -> Result<ExampleFile, LabelError> {
    let fixtures = if is_table(path, options) {
        let table = LabelledTable::read(path, options, MAX_EXAMPLE_BYTES)?;
        LabelParser::new(&table, schema, settings, Purpose::Examples)?.parse_records()?
    } else {
        read_example_lines(path, options)?
    };
    let mut file = ExampleFile::default();
    for Fixture {
        line,
        text,
        expected,
        ..
    } in fixtures
    {
        match expected {
            Some(expected) => {
                file.examples.push(Example { text, expected });
                file.lines.push(line);
            }
            None => file.unlabelled_lines.push(line),
        }
    }
    if file.examples.is_empty() {
        return Err(LabelErrorKind::NoLabels.in_file(&get_display_name(path)));
    }
    Ok(file)
}

/// Each of the fixtures has a label.
fn read_example_lines(path: &Path, options: &InputOptions) -> Result<Vec<Fixture>, LabelError> {
    let fixtures = record_io::read_fixtures(path, options.encoding, MAX_EXAMPLE_BYTES)?;
    match fixtures.iter().find(|it| it.expected.is_none()) {
        Some(&Fixture { line, .. }) => {
            Err(LabelErrorKind::MissingExpected { line }.in_file(&get_display_name(path)))
        }
        None => Ok(fixtures),
    }
}
