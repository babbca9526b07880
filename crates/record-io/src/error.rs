//! Errors of a whole input or of one record.

use std::{fmt, io};

use maskwright_contract::ParseError;
use serde_json::Value;

use crate::limits::{
    MAX_COLUMNS, MAX_FIXTURES, MAX_RECORD_BYTES, MAX_SKIPPED_BYTES, MAX_WORKBOOK_BYTES,
    describe_size_limit,
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An [`ErrorKind`] with its file and location. It is displayed as `name: location: kind`.
#[derive(Debug)]
pub struct Error {
    name: Option<String>,
    location: Option<Location>,
    kind: Box<ErrorKind>,
}

impl Error {
    pub fn get_kind(&self) -> &ErrorKind {
        &self.kind
    }

    pub fn get_location(&self) -> Option<Location> {
        self.location
    }

    /// Whether the cause is a size limit, and not malformed content.
    pub fn is_too_large(&self) -> bool {
        matches!(*self.kind, ErrorKind::TooLarge { .. })
    }
}

impl<E: Into<ErrorKind>> From<E> for Error {
    fn from(kind: E) -> Error {
        Error {
            name: None,
            location: None,
            kind: Box::new(kind.into()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            write!(f, "{name}: ")?;
        }
        if let Some(location) = self.location {
            write!(f, "{location}: ")?;
        }
        self.kind.fmt(f)
    }
}

impl std::error::Error for Error {}

/// Sets the file name or the location of an error.
pub(crate) trait ErrorContext<T>: Sized {
    fn with_name(self, name: &str) -> Result<T>;

    fn with_location(self, location: Location) -> Result<T>;

    fn with_line(self, line: u64) -> Result<T> {
        self.with_location(Location::Line(line))
    }
}

impl<T, E: Into<Error>> ErrorContext<T> for Result<T, E> {
    fn with_name(self, name: &str) -> Result<T> {
        self.map_err(|error| Error {
            name: Some(name.to_owned()),
            ..error.into()
        })
    }

    fn with_location(self, location: Location) -> Result<T> {
        self.map_err(|error| Error {
            location: Some(location),
            ..error.into()
        })
    }
}

/// A position in an input. Lines and items are numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Line(u64),
    /// An item of a JSON array.
    Item {
        line: u64,
        number: u64,
    },
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Line(line) => write!(f, "line {line}"),
            Location::Item { line, number } => write!(f, "line {line}, item {number}"),
        }
    }
}

const FIXTURE_SYNTAX: &str = r#"expected one {"text": "...", "expected": ...} a line"#;

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    // Files and encodings.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error("not a plain file")]
    NotRegularFile,
    #[error("{}", describe_size_limit(*max_bytes))]
    TooLarge { max_bytes: usize },
    #[error("line {line} has no end within {} MiB", MAX_SKIPPED_BYTES >> 20)]
    UnterminatedLine { line: u64 },
    #[error(
        "{name} changed while it was being read, after {record_count} records; run again on an \
         input that stays unchanged"
    )]
    InputModified { name: String, record_count: usize },

    // Formats and options.
    #[error(
        "expected .jsonl, .json, .csv, .tsv, .txt, .xlsx or .ods; name the format with --input-format"
    )]
    UnknownFormat,
    #[error(
        "the first line could be a table's header or a text; pass --input-format csv or \
         --input-format txt"
    )]
    AmbiguousFormat,
    #[error(
        "line {line} starts a JSON array; remove the lines above it, or pass --input-format txt"
    )]
    ArrayInText { line: u64 },
    #[error("line {line} is a table's header; pass --input-format csv, or --input-format txt")]
    HeaderInText { line: u64 },
    #[error("{name} is plain text, so it has no columns")]
    UnusedColumnOption { name: String },
    #[error("{name} is not a CSV or TSV table, so --quoting and --header-line do not apply")]
    UnusedTableOption { name: String },
    #[error("{name} is not a workbook, so {flag} does not apply")]
    UnusedSheetOption { name: String, flag: &'static str },
    #[error("{name} is a workbook, so --quoting does not apply")]
    UnusedQuotingOption { name: String },

    // Workbooks.
    #[error("not a readable .xlsx or .ods workbook; save it again in one of these formats: {0}")]
    InvalidWorkbook(Box<dyn std::error::Error + Send + Sync>),
    #[error("the workbook is encrypted; save a copy without a password")]
    EncryptedWorkbook,
    #[error(
        "decompressed, the workbook is {}; save the sheet as .csv",
        describe_size_limit(MAX_WORKBOOK_BYTES)
    )]
    WorkbookTooLarge,
    #[error("the sheets {names:?} all have data; name one with {flag}")]
    AmbiguousSheet {
        names: Vec<String>,
        flag: &'static str,
    },
    #[error("no sheet {name:?}, which {flag} names; the sheets are {names:?}")]
    MissingSheet {
        name: String,
        names: Vec<String>,
        flag: &'static str,
    },
    #[error(
        "the column {column:?} has {cell:?}, which is an error or a formula without a stored \
         result; correct it, or save the workbook in a spreadsheet program"
    )]
    ErrorCell { column: String, cell: String },

    // Columns and ids.
    #[error("no column {column:?}; name the text's column with --column")]
    MissingTextColumn { column: String },
    #[error("no column {column:?}, which --id-column names")]
    MissingIdColumn { column: String },
    #[error("two columns are named {column:?}; rename one")]
    DuplicateColumn { column: String },
    #[error(
        "record {record_number} has the id {id}, which was already generated for an earlier record \
         without an id; give every record an id, or pass the input as a file"
    )]
    IdCollision { record_number: u64, id: Value },

    // Tables.
    #[error("there is no header")]
    MissingHeader,
    #[error("no row starts on line {line}, which --header-line names")]
    MissingHeaderLine { line: u64 },
    #[error("line {line} has the columns {columns:?}: {cause}")]
    InvalidHeader {
        line: u64,
        columns: Vec<String>,
        cause: Box<ErrorKind>,
    },
    #[error(
        "line {line} has the columns {columns:?}, and {text_column:?} first occurs on line \
         {text_column_line}; name the text's column with --column, or pass --header-line \
         {text_column_line} if that line is the header"
    )]
    AmbiguousHeader {
        line: u64,
        columns: Vec<String>,
        text_column: String,
        text_column_line: u64,
    },
    #[error("over {MAX_COLUMNS} columns")]
    TooManyColumns,
    #[error(
        "the row is {}, or a quote is not closed",
        describe_size_limit(MAX_RECORD_BYTES)
    )]
    RowTooLarge,
    #[error(
        "a quote opens a cell and is not closed; write a quote inside a cell as \"\", or pass \
         --quoting none if quotes are text"
    )]
    UnclosedQuote,
    #[error(
        "a quote opens a cell that ends on line {last_line}, but these lines look like separate \
         rows; pass --quoting none if quotes are text, or --quoting standard if it is one cell"
    )]
    JoinedRows { last_line: u64 },
    #[error(
        "a stray quote joins cells; write a quote inside a cell as \"\", or pass --quoting none if \
         quotes are text"
    )]
    JoinedCells,
    #[error(
        "{cell_count} cells under a header of {column_count}; put a cell that holds the delimiter \
         in quotes"
    )]
    TooManyCells {
        cell_count: usize,
        column_count: usize,
    },
    #[error(
        "the row ends before the column {column:?}; put a cell that holds a line break in quotes"
    )]
    MissingCell { column: String },

    // JSON.
    #[error("expected one JSON object a line: {}", describe_line_error(.0))]
    InvalidJsonLine(ParseError),
    #[error("{0} of the item")]
    InvalidJsonItem(ParseError),
    #[error("expected {expected}, found {}", describe_byte(*found))]
    UnexpectedByte {
        expected: &'static str,
        found: Option<u8>,
    },
    #[error(
        "the item is {}, or a quote or bracket is not closed",
        describe_size_limit(MAX_RECORD_BYTES)
    )]
    ItemTooLarge,
    #[error("expected a JSON object or a string")]
    InvalidRecordType,
    #[error("the input has over {MAX_COLUMNS} different keys")]
    TooManyKeys,
    #[error("no column {key:?}")]
    MissingTextKey { key: String },
    #[error("{key:?} is not a string")]
    InvalidTextType { key: String },

    // Fixtures.
    #[error("{FIXTURE_SYNTAX}: {}", describe_line_error(.0))]
    InvalidFixtureJson(ParseError),
    #[error("not a JSON object; {FIXTURE_SYNTAX}")]
    InvalidFixtureType,
    #[error("no \"text\" string; {FIXTURE_SYNTAX}")]
    MissingFixtureText,
    #[error("over the limit of {MAX_FIXTURES} fixtures")]
    TooManyFixtures,
    #[error("{name} is empty")]
    NoFixtures { name: String },
}

pub(crate) fn convert_workbook_error(
    cause: impl std::error::Error + Send + Sync + 'static,
) -> ErrorKind {
    ErrorKind::InvalidWorkbook(Box::new(cause))
}

/// Omits the parser's line number, which is always 1. The [`Location`] has the line in the file.
fn describe_line_error(error: &ParseError) -> String {
    error.to_string().replace("line 1, ", "")
}

fn describe_byte(byte: Option<u8>) -> String {
    match byte {
        Some(byte) => format!("\"{}\"", byte.escape_ascii()),
        None => "the end of the input".to_owned(),
    }
}

/// Bytes that are not text in the encoding that they were read in.
#[derive(Debug)]
pub struct DecodeError {
    pub(crate) encoding_name: &'static str,
    /// Whether the user has no option to select another encoding.
    pub(crate) is_fixed: bool,
    pub(crate) offset: usize,
    pub(crate) is_nul: bool,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.encoding_name;
        write!(f, "not {name} text; save it as UTF-8")?;
        if !self.is_fixed {
            write!(f, ", or name the input's encoding, as in --encoding gbk")?;
            if self.is_nul {
                write!(f, "; if it is {name}, remove its NUL characters")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for DecodeError {}
