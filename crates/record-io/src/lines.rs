//! Splits text into lines, in bounded memory.

use std::io::BufRead;
use std::path::Path;

use crate::encoding::{Encoding, Reader};
use crate::error::{ErrorContext, ErrorKind, Result};
use crate::limits::{MAX_RECORD_BYTES, MAX_SKIPPED_BYTES};
use crate::path::get_display_name;

/// Reads lines that end in LF, CRLF or CR, and never holds more than [`MAX_RECORD_BYTES`] of one.
pub struct LineReader {
    reader: Reader,
    name: String,
    line_count: u64,
    is_after_return: bool,
    is_drained: bool,
    line: Vec<u8>,
}

/// A line that is not blank.
pub struct Line<'a> {
    /// From 1, counting blank lines too.
    pub number: u64,
    /// Without the line break. `None` if the line is over [`MAX_RECORD_BYTES`].
    pub bytes: Option<&'a [u8]>,
}

impl<'a> Line<'a> {
    /// The line as text. The error has the line's number.
    pub(crate) fn decode_text(&self, encoding: Encoding) -> Result<&'a str> {
        let bytes = self.bytes.ok_or(ErrorKind::TooLarge {
            max_bytes: MAX_RECORD_BYTES,
        });
        let text = bytes.and_then(|bytes| Ok(encoding.validate_text(bytes)?));
        text.with_line(self.number)
    }
}

impl LineReader {
    /// Opens a file, or stdin for `-`. Pass each line through [`Encoding::validate_text`].
    pub fn open(path: &Path, encoding: Encoding) -> Result<LineReader> {
        Ok(LineReader::new(
            encoding.open_file(path)?,
            get_display_name(path),
        ))
    }

    /// `name` identifies the file in errors.
    pub(crate) fn new(reader: Reader, name: String) -> LineReader {
        LineReader {
            reader,
            name,
            line_count: 0,
            is_after_return: false,
            is_drained: false,
            line: Vec::new(),
        }
    }

    /// The next line that is not blank.
    pub fn read_line(&mut self) -> Result<Option<Line<'_>>> {
        loop {
            if !self.fill_line().with_name(&self.name)? {
                return Ok(None);
            }
            self.line_count += 1;
            let is_within_limit = self.line.len() <= MAX_RECORD_BYTES;
            if !is_within_limit || !self.line.trim_ascii().is_empty() {
                return Ok(Some(Line {
                    number: self.line_count,
                    bytes: is_within_limit.then_some(&self.line[..]),
                }));
            }
        }
    }

    /// Whether only white space is buffered, so that reading the next line may block.
    pub fn is_drained(&self) -> bool {
        self.is_drained
    }

    /// Reads the next line into `self.line`. False at the end of the file.
    fn fill_line(&mut self) -> Result<bool, ErrorKind> {
        self.line.clear();
        let mut scanned_length = 0;
        loop {
            let chunk = self.reader.fill_buf()?;
            if chunk.is_empty() {
                return Ok(!self.line.is_empty());
            }
            if std::mem::take(&mut self.is_after_return) && chunk[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = chunk.iter().position(|&it| it == b'\n' || it == b'\r');
            let length = end.unwrap_or(chunk.len());
            let remaining_capacity = MAX_RECORD_BYTES + 1 - self.line.len();
            self.line
                .extend_from_slice(&chunk[..length.min(remaining_capacity)]);
            self.is_after_return = chunk.get(length) == Some(&b'\r');
            self.is_drained = chunk[length..].trim_ascii_start().is_empty();
            self.reader.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
            scanned_length += length;
            if scanned_length > MAX_SKIPPED_BYTES {
                return Err(ErrorKind::UnterminatedLine {
                    line: self.line_count + 1,
                });
            }
        }
    }
}
