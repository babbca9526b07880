//! A strict JSON parser that fills the arena without recursion.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;

use super::{Json, Kind, MAX_LINEAR_SEARCH_MEMBERS, Slot, ValueId};
use crate::limits::{MAX_BYTES, MAX_DIGITS, MAX_NESTING};

/// A byte offset in the document and the error message.
type SyntaxError = Box<(usize, String)>;

impl Json {
    /// Adds a document and returns its root. An error names the line and the column.
    pub(crate) fn parse(&mut self, source: &str) -> Result<ValueId, String> {
        let source = source.strip_prefix('\u{feff}').unwrap_or(source);
        if self.source_bytes + source.len() > MAX_BYTES {
            return Err(format!(
                "the schema is larger than the limit of {} MiB",
                MAX_BYTES >> 20
            ));
        }
        self.source_bytes += source.len();
        let base = self.text.len();
        self.text.reserve(source.len() + source.len() / 8);
        self.text.push_str(source);
        self.slots.reserve(source.len() / 12 + 8);
        self.members.reserve(source.len() / 24 + 4);
        self.items.reserve(source.len() / 128 + 8);
        let mut parser = Parser {
            json: self,
            source,
            at: 0,
            base,
        };
        parser.parse_document().map_err(|error| {
            let (at, message) = *error;
            let before = &source[..source.floor_char_boundary(at)];
            let line = before.matches('\n').count() + 1;
            let column = before
                .rsplit('\n')
                .next()
                .map_or(0, |line| line.chars().count())
                + 1;
            format!("line {line}, column {column}: {message}")
        })
    }

    /// The first key that repeats an earlier one. Indexes the keys of a wide object.
    fn find_duplicate_key(&mut self, object: ValueId, keys: &[ValueId]) -> Option<ValueId> {
        if keys.len() <= MAX_LINEAR_SEARCH_MEMBERS {
            // Most keys differ in length or in their last byte.
            let mut seen = 0u64;
            return keys.iter().enumerate().find_map(|(index, &key)| {
                let name = self.key(key);
                let bit = 1 << ((name.len() * 5 + usize::from(*name.last().unwrap_or(&0))) % 64);
                let repeats = seen & bit != 0 && keys[..index].iter().any(|&k| self.key(k) == name);
                seen |= bit;
                repeats.then_some(key)
            });
        }
        let mut table = std::mem::take(&mut self.keys);
        let hash =
            |&(owner, key): &(ValueId, ValueId)| self.hasher.hash_one((owner, self.key(key)));
        table.reserve(keys.len(), hash);
        let repeated = keys.iter().copied().find(|&key| {
            let same = |&(owner, other): &_| owner == object && self.key(other) == self.key(key);
            match table.entry(hash(&(object, key)), same, hash) {
                Entry::Occupied(_) => true,
                Entry::Vacant(vacancy) => {
                    vacancy.insert((object, key));
                    false
                }
            }
        });
        self.keys = table;
        repeated
    }
}

struct Parser<'a> {
    json: &'a mut Json,
    source: &'a str,
    at: usize,
    /// Where `source` starts in the arena's text.
    base: usize,
}

/// A container whose closer has not been read.
#[derive(Clone, Copy)]
struct OpenContainer {
    value: ValueId,
    closer: u8,
    /// Where its items or keys start on the stack of children.
    first: usize,
}

impl Parser<'_> {
    fn parse_document(&mut self) -> Result<ValueId, SyntaxError> {
        let root = self.next_id();
        let mut open: Vec<OpenContainer> = Vec::with_capacity(16);
        let mut children: Vec<ValueId> = Vec::with_capacity(64);
        loop {
            let mut first_child = false;
            match self.skip_whitespace() {
                b'"' => self.parse_string()?,
                opener @ (b'{' | b'[') => {
                    if open.len() == MAX_NESTING {
                        return Err(self.create_error(format!(
                            "nested deeper than the limit of {MAX_NESTING}"
                        )));
                    }
                    open.push(OpenContainer {
                        value: self.next_id(),
                        closer: opener + 2,
                        first: children.len(),
                    });
                    self.push(Kind::Null, 0, 0);
                    self.at += 1;
                    first_child = true;
                }
                b'-' | b'0'..=b'9' => self.parse_number()?,
                b't' => self.parse_literal("true", Kind::True)?,
                b'f' => self.parse_literal("false", Kind::False)?,
                _ => self.parse_literal("null", Kind::Null)?,
            }
            let parent = loop {
                let byte = self.skip_whitespace();
                let Some(&parent) = open.last() else {
                    let ended = self.at == self.source.len();
                    return if ended {
                        Ok(root)
                    } else {
                        Err(self.create_expected_error("the end of the text"))
                    };
                };
                if byte == parent.closer {
                    self.close_container(parent, &children[parent.first..])?;
                    children.truncate(parent.first);
                    open.pop();
                    first_child = false;
                } else if first_child {
                    break parent;
                } else if byte == b',' {
                    self.at += 1;
                    break parent;
                } else {
                    return Err(self.create_expected_error(&format!(
                        "`,` or `{}`",
                        char::from(parent.closer)
                    )));
                }
            };
            children.push(self.next_id());
            if parent.closer == b'}' {
                self.parse_key()?;
            }
        }
    }

    #[inline(always)]
    fn parse_key(&mut self) -> Result<(), SyntaxError> {
        if self.skip_whitespace() != b'"' {
            return Err(self.create_expected_error("a key in double quotes"));
        }
        self.parse_string()?;
        if self.skip_whitespace() != b':' {
            return Err(self.create_expected_error("`:`"));
        }
        self.at += 1;
        Ok(())
    }

    fn close_container(
        &mut self,
        container: OpenContainer,
        children: &[ValueId],
    ) -> Result<(), SyntaxError> {
        let (kind, end) = if container.closer == b']' {
            self.json.items.extend_from_slice(children);
            (Kind::Array, self.json.items.len())
        } else {
            if children.len() > 1
                && let Some(key) = self.json.find_duplicate_key(container.value, children)
            {
                // A key with escapes lies past the source; the closer then stands for it.
                let start = self.json.slots[key.index()].start as usize - self.base - 1;
                self.at = self.at.min(start);
                let key = self.json.describe(key);
                return Err(self.create_error(format!("the key {key} appears twice in one object")));
            }
            self.json
                .members
                .extend(children.iter().map(|&key| (key, ValueId(key.0 + 1))));
            (Kind::Object, self.json.members.len())
        };
        let (start, end) = ((end - children.len()) as u32, end as u32);
        self.json.slots[container.value.index()] = Slot { kind, start, end };
        self.at += 1;
        Ok(())
    }

    fn parse_literal(&mut self, word: &str, kind: Kind) -> Result<(), SyntaxError> {
        if !self.source.as_bytes()[self.at..].starts_with(word.as_bytes()) {
            return Err(self.create_expected_error("a JSON value"));
        }
        self.at += word.len();
        self.push(kind, 0, 0);
        Ok(())
    }

    fn parse_number(&mut self) -> Result<(), SyntaxError> {
        let start = self.at;
        self.eat(b"-");
        if !self.eat(b"0") {
            self.parse_digits()?;
        }
        if self.eat(b".") {
            self.parse_digits()?;
        }
        let mut exponent = 0;
        if self.eat(b"eE") {
            self.eat(b"+-");
            exponent = self.parse_digits()?.parse().unwrap_or(usize::MAX);
        }
        if exponent.max(self.at - start) > MAX_DIGITS {
            self.at = start;
            return Err(self.create_error(format!(
                "this number is over the limit of {MAX_DIGITS} digits"
            )));
        }
        self.push(Kind::Number, self.base + start, self.base + self.at);
        Ok(())
    }

    fn parse_digits(&mut self) -> Result<&str, SyntaxError> {
        let start = self.at;
        while self.peek().is_ascii_digit() {
            self.at += 1;
        }
        if self.at == start {
            Err(self.create_expected_error("a digit"))
        } else {
            Ok(&self.source[start..self.at])
        }
    }

    #[inline(always)]
    fn parse_string(&mut self) -> Result<(), SyntaxError> {
        let start = self.at + 1;
        self.at = find_unescaped_end(self.source.as_bytes(), start);
        if self.peek() != b'"' {
            return self.parse_escaped_string(start);
        }
        self.push(Kind::String, self.base + start, self.base + self.at);
        self.at += 1;
        Ok(())
    }

    fn parse_escaped_string(&mut self, mut unescaped_start: usize) -> Result<(), SyntaxError> {
        let start = self.json.text.len();
        loop {
            self.json
                .text
                .push_str(&self.source[unescaped_start..self.at]);
            if self.eat(b"\"") {
                self.push(Kind::String, start, self.json.text.len());
                return Ok(());
            }
            if !self.eat(b"\\") {
                return Err(self.create_expected_error("the string's closing quote"));
            }
            let character = self.parse_escape()?;
            self.json.text.push(character);
            unescaped_start = self.at;
            self.at = find_unescaped_end(self.source.as_bytes(), unescaped_start);
        }
    }

    fn parse_escape(&mut self) -> Result<char, SyntaxError> {
        let character = match self.peek() {
            byte @ (b'"' | b'\\' | b'/') => char::from(byte),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let high = self.parse_code_unit()?;
                let paired = (0xD800..0xDC00).contains(&high) && self.eat(b"\\");
                let low = if paired {
                    Some(self.parse_code_unit()?)
                } else {
                    None
                };
                let character = char::decode_utf16([high].into_iter().chain(low)).next();
                return character.and_then(Result::ok).ok_or_else(|| {
                    self.create_error(format!("\\u{high:04x} is half of a surrogate pair"))
                });
            }
            _ => {
                return Err(
                    self.create_error("not a JSON escape; write a backslash as `\\\\`".into())
                );
            }
        };
        self.at += 1;
        Ok(character)
    }

    fn parse_code_unit(&mut self) -> Result<u16, SyntaxError> {
        let unit = (self.source.get(self.at..self.at + 5))
            .and_then(|escape| escape.strip_prefix('u'))
            .filter(|digits| !digits.starts_with('+'))
            .and_then(|digits| u16::from_str_radix(digits, 16).ok())
            .ok_or_else(|| {
                self.create_error("expected `\\u` and four hexadecimal digits".into())
            })?;
        self.at += 5;
        Ok(unit)
    }

    /// The next byte, or 0 at the end.
    #[inline(always)]
    fn peek(&self) -> u8 {
        self.source.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = any_of.contains(&self.peek());
        // Not `+= usize::from(found)`: once a caller branches on the result, rustc 1.95's
        // SimplifyComparisonIntegral pass drops the comparison that the addition reads.
        if found {
            self.at += 1;
        }
        found
    }

    #[inline(always)]
    fn skip_whitespace(&mut self) -> u8 {
        loop {
            let byte = self.peek();
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return byte;
            }
            self.at += 1;
        }
    }

    fn next_id(&self) -> ValueId {
        ValueId(self.json.slots.len() as u32)
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize, end: usize) {
        self.json.slots.push(Slot {
            kind,
            start: start as u32,
            end: end as u32,
        });
    }

    #[cold]
    fn create_error(&self, message: String) -> SyntaxError {
        Box::new((self.at, message))
    }

    #[cold]
    fn create_expected_error(&self, expected: &str) -> SyntaxError {
        let (before, rest) = self.source.split_at(self.at);
        let found = match rest.chars().next() {
            None if before.trim().is_empty() => "an empty text".into(),
            None => "the end of the text".into(),
            Some('\n' | '\r') => "the end of the line".into(),
            Some('/') => "a comment, which JSON does not allow".into(),
            Some(closer @ ('}' | ']')) if before.trim_end().ends_with(',') => {
                format!("`{closer}`; remove the comma before it")
            }
            Some(other) => format!("`{}`", other.escape_debug()),
        };
        self.create_error(format!(
            "not valid JSON: expected {expected}, found {found}"
        ))
    }
}

/// The offset of the first quote, backslash or control byte from `at` on, or the end.
#[inline(always)]
fn find_unescaped_end(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // The lowest flag is exact: a borrow only disturbs the bytes above it.
    let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word & (ONES << 7);
    while let Some(chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        // Flipping bit 1 moves the quote next to the control bytes.
        let flags = below(word ^ (ONES * 2), 0x21) | below(word ^ (ONES * u64::from(b'\\')), 1);
        if flags != 0 {
            return at + flags.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    let rest = bytes[at..]
        .iter()
        .position(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
    rest.map_or(bytes.len(), |length| at + length)
}
