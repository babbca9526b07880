//! Reads plain text, with one record per line.

use super::detection::check_plain_text;
use crate::encoding::Encoding;
use crate::error::Result;
use crate::lines::LineReader;
use crate::record::{Record, RecordReader};

pub(super) struct TextReader {
    lines: LineReader,
    encoding: Encoding,
    /// Whether the format was detected, and not given by an option or an extension.
    is_detected: bool,
    record_count: u64,
}

impl TextReader {
    pub fn new(lines: LineReader, encoding: Encoding, is_detected: bool) -> Self {
        TextReader {
            lines,
            encoding,
            is_detected,
            record_count: 0,
        }
    }
}

impl RecordReader for TextReader {
    fn read_record(&mut self) -> Result<Option<Record>> {
        let Some(line) = self.lines.read_line()? else {
            return Ok(None);
        };
        self.record_count += 1;
        let text = line.decode_text(self.encoding).map(str::to_owned);
        let cell = text.as_deref().unwrap_or_default().to_owned();
        if self.is_detected {
            check_plain_text(&cell, line.number, self.record_count)?;
        }
        let cells = vec![self.record_count.to_string(), cell];
        Ok(Some(Record::new(None, text, cells)))
    }

    fn get_columns(&self) -> Vec<String> {
        vec!["id".to_owned(), "text".to_owned()]
    }
}
