//! A cursor over a grammar's text, with the syntax that GBNF and Lark share.

use crate::error::{GrammarError, Result};
use crate::limits::MAX_DEPTH;

pub(crate) struct Reader<'a> {
    pub text: &'a str,
    pub rest: &'a str,
    /// The number of open groups.
    pub depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Reader<'a> {
        Reader {
            text,
            rest: text,
            depth: 0,
        }
    }

    pub fn get_offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn read_character(&mut self) -> Option<char> {
        let character = self.peek()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    /// Consumes `prefix` if the rest starts with it.
    pub fn consume(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        rest.map(|rest| self.rest = rest).is_some()
    }

    pub fn read_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.find(|character| !predicate(character));
        let (taken, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Skips spaces, tabs and comments, and line breaks too with `is_multiline`.
    pub fn skip_space(&mut self, comment_starts: &[&str], is_multiline: bool) {
        loop {
            self.read_while(|c| matches!(c, ' ' | '\t') || is_multiline && is_line_break(c));
            if !(comment_starts.iter()).any(|start| self.rest.starts_with(start)) {
                return;
            }
            self.read_while(|c| !is_line_break(c));
        }
    }

    pub fn is_at_line_end(&self) -> bool {
        self.peek().is_none_or(is_line_break)
    }

    pub fn expect(&mut self, prefix: &str) -> Result<()> {
        if self.consume(prefix) {
            Ok(())
        } else {
            Err(self.create_unexpected_error(&format!("`{prefix}`")))
        }
    }

    /// Reads the `digit_count` hexadecimal digits of the escape at `offset`.
    pub fn read_hexadecimal(&mut self, digit_count: usize, offset: usize) -> Result<u32> {
        let digits = (self.rest.get(..digit_count))
            .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let Some(value) = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) else {
            let message = format!("this escape needs {digit_count} hexadecimal digits");
            return Err(self.create_error(offset, message));
        };
        self.rest = &self.rest[digit_count..];
        Ok(value)
    }

    /// Reads a repeat count and the spaces around it, if there is one.
    pub fn read_count(&mut self) -> Result<Option<u32>> {
        self.skip_space(&[], self.depth > 0);
        let offset = self.get_offset();
        let digits = self.read_while(|c| c.is_ascii_digit());
        self.skip_space(&[], self.depth > 0);
        if digits.is_empty() {
            return Ok(None);
        }
        let count = digits.parse::<i32>().map_err(|_| {
            self.create_error(offset, format!("a count exceeds the limit of {}", i32::MAX))
        })?;
        Ok(Some(count.cast_unsigned()))
    }

    /// Reads `*`, `+`, `?`, `{n}`, `{n,}`, `{,m}` or `{n,m}`, and returns the minimum and maximum.
    pub fn read_quantifier(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        let offset = self.get_offset();
        for (operator, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.consume(operator) {
                return Ok(Some(bounds));
            }
        }
        if !self.consume("{") {
            return Ok(None);
        }
        let min = self.read_count()?;
        let max = if self.consume(",") {
            self.read_count()?
        } else if min.is_some() {
            min
        } else {
            return Err(self.create_unexpected_error("a count"));
        };
        self.expect("}")?;
        self.check_bounds(min.unwrap_or(0), max, offset).map(Some)
    }

    pub fn check_bounds(
        &self,
        min: u32,
        max: Option<u32>,
        offset: usize,
    ) -> Result<(u32, Option<u32>)> {
        match max {
            Some(max) if max < min => {
                let message = format!("the repeat's minimum {min} exceeds its maximum {max}");
                Err(self.create_error(offset, message))
            }
            _ => Ok((min, max)),
        }
    }

    /// Increments the depth, for the group that opens at `offset`.
    pub fn open_group(&mut self, offset: usize) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("groups are nested deeper than the limit of {MAX_DEPTH}");
            return Err(self.create_error(offset, message));
        }
        Ok(())
    }

    /// Consumes the `bracket` that closes the group at `offset`.
    pub fn close_group(&mut self, bracket: &str, offset: usize) -> Result<()> {
        self.depth -= 1;
        if self.rest.is_empty() {
            return Err(self.create_error(offset, format!("this group has no closing `{bracket}`")));
        }
        self.expect(bracket)
    }

    pub fn create_error(&self, offset: usize, message: impl Into<String>) -> GrammarError {
        GrammarError::at(self.text, offset, message)
    }

    /// An error for the next character, where `expected` was required.
    pub fn create_unexpected_error(&self, expected: &str) -> GrammarError {
        let found = match self.peek() {
            None => "the end of the grammar".into(),
            Some('\r' | '\n') => "the end of the line".into(),
            Some(other) if other.is_ascii_graphic() => format!("`{other}`"),
            Some(other) => format!("{other:?} (U+{:04X})", u32::from(other)),
        };
        self.create_error(
            self.get_offset(),
            format!("expected {expected}, found {found}"),
        )
    }

    pub fn create_unsupported_error(&self, offset: usize, feature: &str) -> GrammarError {
        self.create_error(offset, format!("{feature} is not supported"))
    }
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\r' | '\n')
}
