//! Non-fatal findings about an input.

use std::fmt;

use serde_json::Value;

/// A decision about the input that its user should know of. Reading continues.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// A row above the header was skipped.
    SkippedRow { line: u64 },
    /// The only column holds the text, although it has another name.
    SingleColumnHeader { line: u64 },
    /// A stream was classified as a table by its first line.
    DetectedHeader { line: u64 },
    /// The first quoted cell of several lines in a table with one column.
    MultilineCell { line: u64 },
    /// The first record whose id is that of an earlier record.
    DuplicateId {
        record_number: u64,
        id: Value,
        /// The number of duplicates and the number of records. `None` for a stream.
        counts: Option<(usize, usize)>,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Notice::SkippedRow { line } => write!(f, "line {line} is above the header: skipped"),
            Notice::SingleColumnHeader { line } => {
                write!(f, "line {line} is the header of the only column")
            }
            Notice::DetectedHeader { line } => write!(f, "line {line} is read as a table's header"),
            Notice::MultilineCell { line } => write!(
                f,
                "line {line} starts a quoted cell of several lines, which is one record; pass \
                 --quoting none if each line is a record"
            ),
            Notice::DuplicateId {
                record_number,
                id,
                counts,
            } => {
                write!(f, "record {record_number} has the duplicate id {id}")?;
                if let Some((duplicate_count, record_count)) = counts {
                    write!(
                        f,
                        " ({duplicate_count} of {record_count} records repeat an id)"
                    )?;
                }
                Ok(())
            }
        }
    }
}
