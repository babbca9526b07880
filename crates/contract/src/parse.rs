//! Strict JSON: one value, no duplicate key, every digit kept, bounded in depth.
//!
//! `serde_json` keeps the last of two equal keys and recurses once per level, so the structure is
//! read here, on an explicit stack. Escapes and numbers are still left to it.

use maskwright_schema::pointer::Key;
use serde_json::{Map, Number, Value};

use crate::result::{RepairKind, Violation};

/// The maximum number of arrays and objects that may be open at once.
pub const MAX_DEPTH: usize = 2048;
/// The maximum number of characters in a number, and the largest exponent. Exact arithmetic on a
/// number takes time proportional to its expanded length.
const MAX_NUMBER_LENGTH: usize = 4096;

/// Why a text is not exactly one strict JSON value. It quotes nothing from the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}, at line {line}, column {column}")]
pub struct ParseError {
    kind: ParseErrorKind,
    /// The object that has a key twice; empty for the other causes.
    path: String,
    line: usize,
    column: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ParseErrorKind {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("it ends too early")]
    UnexpectedEnd,
    #[error("there is a code fence")]
    CodeFence,
    #[error("more text follows the value")]
    TrailingText,
    #[error("there is a second value")]
    SecondValue,
    #[error("a key is repeated")]
    DuplicateKey,
    #[error("a string has a bad escape or an unescaped control character")]
    InvalidString,
    #[error("a number is malformed")]
    InvalidNumber,
    #[error(
        "a number has over {MAX_NUMBER_LENGTH} characters or an exponent beyond ±{MAX_NUMBER_LENGTH}"
    )]
    NumberTooLarge,
    #[error("it is nested over {MAX_DEPTH} levels deep")]
    TooDeep,
}

impl ParseError {
    pub(crate) fn new(kind: ParseErrorKind, text: &str, offset: usize) -> ParseError {
        let before = &text[..offset];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        ParseError {
            kind,
            path: String::new(),
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }
}

impl From<ParseError> for Violation {
    fn from(error: ParseError) -> Violation {
        let message = match error.kind {
            ParseErrorKind::DuplicateKey => "must not have the same key twice".to_owned(),
            _ => format!("must be exactly one JSON value: {error}"),
        };
        Violation::new(error.path, message)
    }
}

/// Reads exactly one strict JSON value.
pub fn parse(text: &str) -> Result<Value, ParseError> {
    Parser::new(text, 0, None).parse_document()
}

enum OpenContainer {
    Array(Vec<Value>),
    /// The members so far, and the key whose value is being read.
    Object(Map<String, Value>, String),
}

pub(crate) struct Parser<'a> {
    text: &'a str,
    pub offset: usize,
    /// The repairs applied so far in lenient mode; `None` in strict mode.
    pub repairs: Option<Vec<RepairKind>>,
    stack: Vec<OpenContainer>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, offset: usize, repairs: Option<Vec<RepairKind>>) -> Parser<'a> {
        Parser {
            text,
            offset,
            repairs,
            stack: Vec::new(),
        }
    }

    /// Reads a value that runs to the end of the text.
    pub fn parse_document(&mut self) -> Result<Value, ParseError> {
        let value = self.parse_value()?;
        self.skip_whitespace();
        match self.remaining_text() {
            "" => Ok(value),
            _ => Err(self.create_error(ParseErrorKind::TrailingText)),
        }
    }

    /// Reads a value and stops just after it.
    pub fn parse_value(&mut self) -> Result<Value, ParseError> {
        loop {
            let Some(mut value) = self.start_value()? else {
                continue;
            };
            loop {
                let (closer, expected) = match self.stack.last_mut() {
                    None => return Ok(value),
                    Some(OpenContainer::Array(items)) => {
                        items.push(value);
                        (b']', "a comma or ]")
                    }
                    Some(OpenContainer::Object(members, key)) => {
                        members.insert(std::mem::take(key), value);
                        (b'}', "a comma or }")
                    }
                };
                let comma = self.eat_separator(b',', '，');
                if comma && self.repairs.is_some() && self.eat(closer) {
                    self.record_repair(RepairKind::TrailingComma);
                } else if comma {
                    if closer == b'}' {
                        self.parse_key()?;
                    }
                    break;
                } else if !self.eat(closer) {
                    return Err(self.create_expected_error(expected));
                }
                value = self.close_container();
            }
        }
    }

    /// Reads a scalar or an empty container, or else opens a container and returns `None`.
    fn start_value(&mut self) -> Result<Option<Value>, ParseError> {
        let (container, closer) = if self.eat(b'[') {
            (OpenContainer::Array(Vec::new()), b']')
        } else if self.eat(b'{') {
            (OpenContainer::Object(Map::new(), String::new()), b'}')
        } else {
            return self.parse_scalar().map(Some);
        };
        if self.stack.len() == MAX_DEPTH {
            return Err(self.create_error(ParseErrorKind::TooDeep));
        }
        self.stack.push(container);
        if self.eat(closer) {
            return Ok(Some(self.close_container()));
        }
        if closer == b'}' {
            self.parse_key()?;
        }
        Ok(None)
    }

    fn close_container(&mut self) -> Value {
        match self.stack.pop().expect("a container is open") {
            OpenContainer::Array(items) => Value::Array(items),
            OpenContainer::Object(members, _) => Value::Object(members),
        }
    }

    fn parse_key(&mut self) -> Result<(), ParseError> {
        self.skip_whitespace();
        let Some(key) = self.parse_string()? else {
            return Err(self.create_expected_error("a key in double quotes"));
        };
        let Some(OpenContainer::Object(members, current_key)) = self.stack.last_mut() else {
            unreachable!("keys are read inside objects");
        };
        if members.contains_key(&key) {
            self.stack.pop();
            let path = self.stack.iter().map(|container| match container {
                OpenContainer::Array(items) => format!("/{}", items.len()),
                OpenContainer::Object(_, key) => Key(key).to_string(),
            });
            return Err(ParseError {
                path: path.collect(),
                ..self.create_error(ParseErrorKind::DuplicateKey)
            });
        }
        *current_key = key;
        match self.eat_separator(b':', '：') {
            true => Ok(()),
            false => Err(self.create_expected_error("a colon")),
        }
    }

    fn parse_scalar(&mut self) -> Result<Value, ParseError> {
        if let Some(string) = self.parse_string()? {
            return Ok(Value::String(string));
        }
        let rest = self.remaining_text();
        if rest.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            return self.parse_number().map(Value::Number);
        }
        for (word, value) in [
            ("null", Value::Null),
            ("true", true.into()),
            ("false", false.into()),
        ] {
            if rest.starts_with(word) {
                self.offset += word.len();
                return Ok(value);
            }
        }
        Err(match rest.starts_with("```") {
            true => self.create_error(ParseErrorKind::CodeFence),
            false => self.create_expected_error("a value"),
        })
    }

    fn parse_number(&mut self) -> Result<Number, ParseError> {
        let rest = self.remaining_text();
        let part = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let digits = &rest[..rest.bytes().take_while(part).count()];
        let number = digits
            .parse()
            .map_err(|_| self.create_error(ParseErrorKind::InvalidNumber))?;
        let exponent = digits
            .split_once(['e', 'E'])
            .map_or(Ok(0), |(_, power)| power.parse::<isize>());
        if digits.len() > MAX_NUMBER_LENGTH
            || !exponent.is_ok_and(|power| power.unsigned_abs() <= MAX_NUMBER_LENGTH)
        {
            return Err(self.create_error(ParseErrorKind::NumberTooLarge));
        }
        self.offset += digits.len();
        Ok(number)
    }

    /// Reads a string, if one starts here.
    fn parse_string(&mut self) -> Result<Option<String>, ParseError> {
        let rest = self.remaining_text();
        let (opener, closer) = match rest.chars().next() {
            Some('"') => ('"', '"'),
            Some('“') if self.repairs.is_some() => ('“', '”'),
            Some('＂') if self.repairs.is_some() => ('＂', '＂'),
            _ => return Ok(None),
        };
        let inside = &rest[opener.len_utf8()..];
        let (mut escaped, mut is_unescaped) = (false, true);
        let end = inside.char_indices().find(|&(_, c)| {
            let stops = !escaped && (c == closer || c == opener || c == '"');
            is_unescaped &= c != '\\' && c >= ' ';
            escaped = !escaped && c == '\\';
            stops
        });
        let content = match end {
            Some((end, c)) if c == closer => &inside[..end],
            // With mixed quote characters, the end of the string is ambiguous.
            Some(_) => return Err(self.create_expected_error("a string whose quotes match")),
            None => {
                return Err(ParseError::new(
                    ParseErrorKind::UnexpectedEnd,
                    self.text,
                    self.text.len(),
                ));
            }
        };
        let string = match is_unescaped {
            true => content.to_owned(),
            false => serde_json::from_str(&format!("\"{content}\""))
                .map_err(|_| self.create_error(ParseErrorKind::InvalidString))?,
        };
        if opener != '"' {
            self.record_repair(RepairKind::FullWidth);
        }
        self.offset += opener.len_utf8() + content.len() + closer.len_utf8();
        Ok(Some(string))
    }

    fn skip_whitespace(&mut self) {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.text.as_bytes().get(self.offset) {
            self.offset += 1;
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.skip_whitespace();
        if self.text.as_bytes().get(self.offset) != Some(&byte) {
            return false;
        }
        self.offset += 1;
        true
    }

    /// Consumes a comma or a colon; a lenient parser also accepts its full-width form.
    fn eat_separator(&mut self, ascii: u8, full_width: char) -> bool {
        if self.eat(ascii) {
            return true;
        }
        let found = self.repairs.is_some() && self.remaining_text().starts_with(full_width);
        if found {
            self.offset += full_width.len_utf8();
            self.record_repair(RepairKind::FullWidth);
        }
        found
    }

    fn record_repair(&mut self, kind: RepairKind) {
        if let Some(repairs) = self.repairs.as_mut().filter(|seen| !seen.contains(&kind)) {
            repairs.push(kind);
        }
    }

    fn remaining_text(&self) -> &'a str {
        &self.text[self.offset..]
    }

    fn create_expected_error(&self, expected: &'static str) -> ParseError {
        self.create_error(match self.remaining_text() {
            "" if !self.stack.is_empty() => ParseErrorKind::UnexpectedEnd,
            _ => ParseErrorKind::Expected(expected),
        })
    }

    fn create_error(&self, kind: ParseErrorKind) -> ParseError {
        ParseError::new(kind, self.text, self.offset)
    }
}
