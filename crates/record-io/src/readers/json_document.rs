//! Splits a JSON array, or a sequence of objects, into items, and holds only one at a time.

use maskwright_contract::parse;
use serde_json::Value;

use super::byte_reader::ByteReader;
use crate::encoding::{Encoding, Reader};
use crate::error::{ErrorContext, ErrorKind, Location, Result};
use crate::limits::MAX_RECORD_BYTES;

#[derive(Clone, Copy)]
enum State {
    Start,
    AfterOpeningBracket,
    AfterItem,
    AfterComma,
    AfterClosingBracket,
    /// After an object that is not in an array.
    AfterObject,
}

impl State {
    fn describe_expected(self) -> &'static str {
        match self {
            State::Start => "a JSON array or object",
            State::AfterOpeningBracket => "an item or \"]\"",
            State::AfterItem => "\",\" or \"]\" after an item",
            State::AfterComma => "an item after the comma",
            State::AfterClosingBracket => "the end of the input after the JSON array",
            State::AfterObject => "a JSON object or the end of the input",
        }
    }
}

pub(super) struct JsonDocument {
    bytes: ByteReader<Reader>,
    state: State,
    item_count: u64,
}

impl JsonDocument {
    pub fn new(reader: Reader) -> JsonDocument {
        JsonDocument {
            bytes: ByteReader::new(reader),
            state: State::Start,
            item_count: 0,
        }
    }

    /// The next item, with its location. A syntax error is fatal: after one, the boundaries of the
    /// remaining items are unknown.
    pub fn read_item(&mut self, encoding: Encoding) -> Result<Option<(Location, Value)>> {
        if !self.seek_item()? {
            return Ok(None);
        }
        self.item_count += 1;
        let location = Location::Item {
            line: self.bytes.line,
            number: self.item_count,
        };
        let value = self.read_item_bytes().and_then(|bytes| {
            parse(encoding.validate_text(&bytes)?).map_err(ErrorKind::InvalidJsonItem)
        });
        let value = value.with_location(location)?;
        Ok(Some((location, value)))
    }

    /// Consumes what precedes the next item. False at the end of the document.
    fn seek_item(&mut self) -> Result<bool> {
        loop {
            let byte = self.bytes.peek_byte()?;
            self.state = match (self.state, byte) {
                (state, Some(byte)) if byte.is_ascii_whitespace() => state,
                (State::Start, Some(b'[')) => State::AfterOpeningBracket,
                (State::AfterItem, Some(b',')) => State::AfterComma,
                (State::AfterOpeningBracket | State::AfterItem, Some(b']')) => {
                    State::AfterClosingBracket
                }
                (State::AfterClosingBracket | State::AfterObject, None) => return Ok(false),
                (State::Start | State::AfterObject, Some(b'{')) => {
                    self.state = State::AfterObject;
                    return Ok(true);
                }
                (State::AfterOpeningBracket | State::AfterComma, Some(byte))
                    if !b",]".contains(&byte) =>
                {
                    self.state = State::AfterItem;
                    return Ok(true);
                }
                (state, _) => {
                    let error = ErrorKind::UnexpectedByte {
                        expected: state.describe_expected(),
                        found: byte,
                    };
                    return Err(error).with_line(self.bytes.line);
                }
            };
            self.bytes.read_byte()?;
        }
    }

    /// Finds the item's end by its brackets and quotes. The strict parser validates it afterwards.
    fn read_item_bytes(&mut self) -> Result<Vec<u8>, ErrorKind> {
        let mut item = Vec::new();
        let (mut depth, mut is_in_string, mut is_escaped) = (0_usize, false, false);
        while let Some(byte) = self.bytes.peek_byte()? {
            if depth == 0 && !is_in_string && b",]".contains(&byte) {
                break;
            }
            self.bytes.read_byte()?;
            item.push(byte);
            if item.len() > MAX_RECORD_BYTES {
                return Err(ErrorKind::ItemTooLarge);
            }
            match byte {
                _ if is_escaped => is_escaped = false,
                b'"' => is_in_string = !is_in_string,
                b'\n' if is_in_string => break,
                _ if is_in_string => is_escaped = byte == b'\\',
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 && !is_in_string && b"\"}]".contains(&byte) {
                break;
            }
        }
        Ok(item)
    }
}
