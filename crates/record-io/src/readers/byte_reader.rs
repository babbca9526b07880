//! Reads a byte at a time and counts lines, for the parsers of tables and JSON documents.

use std::io::{self, BufRead, BufReader, Read};

pub(super) struct ByteReader<R> {
    reader: BufReader<R>,
    /// The line of the next byte, from 1. LF, CRLF and CR each end a line.
    pub line: u64,
    is_after_return: bool,
}

impl<R: Read> ByteReader<R> {
    pub fn new(reader: R) -> ByteReader<R> {
        ByteReader {
            reader: BufReader::new(reader),
            line: 1,
            is_after_return: false,
        }
    }

    pub fn peek_byte(&mut self) -> io::Result<Option<u8>> {
        Ok(self.reader.fill_buf()?.first().copied())
    }

    pub fn read_byte(&mut self) -> io::Result<Option<u8>> {
        let byte = self.peek_byte()?;
        if let Some(byte) = byte {
            self.reader.consume(1);
            self.line += u64::from(byte == b'\r' || (byte == b'\n' && !self.is_after_return));
            self.is_after_return = byte == b'\r';
        }
        Ok(byte)
    }
}

pub(super) fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
