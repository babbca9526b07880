//! Reads and writes records: tables, workbooks, JSON lines and directories.
//!
//! A [`Record`] has an id, a text and the cells of its row. An [`Input`] yields the records of a
//! file, a directory or a stream, one at a time. An [`OutputFormat`] encodes rows and reads them
//! back.
//!
//! ```
//! use maskwright_record_io::{Input, InputOptions};
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("tickets.csv");
//! std::fs::write(&path, "id;text\nA7;Rain in Oslo?\n")?;
//! let mut input = Input::open(&path, &InputOptions::default())?;
//! let record = input.read_record()?.unwrap();
//! assert_eq!(record.id, "A7");
//! assert_eq!(record.text?, "Rain in Oslo?");
//! assert!(input.read_record()?.is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! No record is dropped, joined or altered silently. An error in one record is stored in
//! [`Record::text`], and reading continues. An ambiguous input is an [`Error`], whose message names
//! the option that resolves it by its command-line flag.
//!
//! To add an input format, add a variant to [`Format`], a `RecordReader` in `readers/`, and an arm
//! to `readers::open_reader`.

mod cell;
mod columns;
mod encoding;
mod error;
mod fixtures;
mod formula;
mod ids;
mod input;
mod limits;
mod lines;
mod notice;
mod options;
mod output;
mod path;
mod readers;
mod record;
mod workbook;

pub use cell::{Cell, CellType, format_cell};
pub use columns::{find_column, join_columns};
pub use encoding::{Encoding, UnknownEncoding};
pub use error::{DecodeError, Error, ErrorKind, Location, Result};
pub use fixtures::{Fixture, read_fixtures};
pub use input::Input;
pub use limits::{
    MAX_CELL_LENGTH, MAX_COLUMNS, MAX_FIXTURES, MAX_RECORD_BYTES, MAX_SHEET_ROWS,
    describe_size_limit,
};
pub use lines::{Line, LineReader};
pub use notice::Notice;
pub use options::{EscapeMarker, Format, InputOptions, Quoting};
pub use output::{OutputFormat, TableCodec, decode_json_line};
pub use path::{get_display_name, is_stdin, is_stream};
pub use record::Record;
pub use workbook::{Sheet, Workbook, WorkbookWriter, list_sheet_names, split_oversized_text};
