//! Parses GBNF, the grammar syntax of llama.cpp.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use crate::error::Result;
use crate::expression::{Definitions, Expression};
use crate::lower::{Lowering, find_start_rule};
use crate::pattern::Pattern;
use crate::reader::Reader;
use crate::regular::extract_terminals;
use crate::rules::Rules;

pub(crate) fn parse_gbnf(text: &str) -> Result<Rules> {
    let mut parser = Parser {
        reader: Reader::new(text),
        definitions: Definitions::default(),
    };
    parser.skip_lines();
    while !parser.reader.rest.is_empty() {
        parser.parse_rule()?;
        parser.skip_lines();
    }
    let mut definitions = parser.definitions;
    let start = find_start_rule(text, &definitions, "root")?;
    extract_terminals(&mut definitions, start);
    Lowering::new(text, definitions).lower_rules(start)
}

struct Parser<'a> {
    reader: Reader<'a>,
    definitions: Definitions<'a>,
}

impl<'a> Parser<'a> {
    fn skip_lines(&mut self) {
        self.reader.skip_space(&["#"], true);
    }

    /// A line break ends a rule, except inside a group.
    fn skip_space(&mut self) {
        self.reader.skip_space(&["#"], self.reader.depth > 0);
    }

    fn read_name(&mut self) -> &'a str {
        self.reader.read_while(is_name_character)
    }

    fn parse_rule(&mut self) -> Result<()> {
        let offset = self.reader.get_offset();
        let name = self.read_name();
        if name.is_empty() && self.reader.peek() == Some('|') {
            let message = "a line cannot start with `|`; move it to the end of the previous line, \
                           or put the alternatives in parentheses";
            return Err(self.reader.create_error(offset, message));
        } else if name.is_empty() {
            return Err(self.reader.create_unexpected_error("a rule name"));
        }
        self.skip_space();
        self.reader.expect("::=")?;
        self.skip_lines();
        let body = self.parse_alternatives()?;
        if !self.reader.is_at_line_end() {
            return Err(self.reader.create_unexpected_error("the end of the rule"));
        }
        // As in llama.cpp, a later definition replaces an earlier one.
        self.definitions.define(name, offset, body);
        Ok(())
    }

    fn parse_alternatives(&mut self) -> Result<Expression> {
        let mut alternatives = vec![self.parse_sequence()?];
        while self.reader.consume("|") {
            self.skip_lines();
            alternatives.push(self.parse_sequence()?);
        }
        Ok(Expression::combine(alternatives, Expression::Alternatives))
    }

    fn parse_sequence(&mut self) -> Result<Expression> {
        let mut parts = Vec::new();
        while let Some(mut part) = self.parse_atom()? {
            self.skip_space();
            // `a+?` is `(a+)?`. The limit bounds the depth of the tree.
            let mut quantifier_count = 0;
            while let Some(bounds) = self.reader.read_quantifier()? {
                part = part.repeat(bounds);
                quantifier_count += 1;
                if quantifier_count > 3 {
                    let offset = self.reader.get_offset() - 1;
                    let feature = "a run of more than 3 quantifiers";
                    return Err(self.reader.create_unsupported_error(offset, feature));
                }
                self.skip_space();
            }
            parts.push(part);
        }
        Ok(Expression::combine(parts, Expression::Sequence))
    }

    fn parse_atom(&mut self) -> Result<Option<Expression>> {
        let offset = self.reader.get_offset();
        let pattern = if self.reader.consume("\"") {
            self.parse_literal(offset)?
        } else if self.reader.consume("[") {
            self.parse_class(offset)?
        } else if self.reader.consume(".") {
            Pattern::from_class(ClassUnicode::new([ClassUnicodeRange::new('\0', char::MAX)]))
        } else if self.reader.consume("(") {
            self.reader.open_group(offset)?;
            self.skip_space();
            let group = self.parse_alternatives()?;
            self.reader.close_group(")", offset)?;
            return Ok(Some(group));
        } else if self.reader.rest.starts_with('<') || self.reader.rest.starts_with("!<") {
            let feature = "a token reference such as `<think>` or `<[42]>`";
            return Err(self.reader.create_unsupported_error(offset, feature));
        } else {
            let name = Some(self.read_name()).filter(|name| !name.is_empty());
            let index = name.map(|name| self.definitions.intern_name(name, offset));
            return Ok(index.map(Expression::Reference));
        };
        Ok(Some(Expression::Pattern(pattern)))
    }

    fn parse_literal(&mut self, start: usize) -> Result<Pattern> {
        let mut text = String::new();
        while !self.reader.consume("\"") {
            let offset = self.reader.get_offset();
            let code_point = self.parse_code_point(start, "this string has no closing `\"`")?;
            text.push(char::from_u32(code_point).ok_or_else(|| {
                let message = format!("U+{code_point:04X} is not a Unicode character");
                self.reader.create_error(offset, message)
            })?);
        }
        Ok(Pattern::from_literal(&text))
    }

    fn parse_class(&mut self, start: usize) -> Result<Pattern> {
        const UNCLOSED: &str = "this character class has no closing `]`";
        let is_negated = self.reader.consume("^");
        let mut ranges = Vec::new();
        while !self.reader.consume("]") {
            let offset = self.reader.get_offset();
            let first = self.parse_code_point(start, UNCLOSED)?;
            let mut last = first;
            if !self.reader.rest.starts_with("-]") && self.reader.consume("-") {
                last = self.parse_code_point(start, UNCLOSED)?;
            }
            if last < first {
                return Err(self
                    .reader
                    .create_error(offset, "the range is out of order"));
            }
            ranges.push((first, last));
        }
        if ranges.is_empty() {
            let message = "the character class is empty; write `\\]` for a bracket";
            return Err(self.reader.create_error(start, message));
        }
        Ok(Pattern::from_class(build_class(&ranges, is_negated)))
    }

    /// Reads a character or an escape. At the end of the text, reports `message` at `start`.
    fn parse_code_point(&mut self, start: usize, message: &str) -> Result<u32> {
        let offset = self.reader.get_offset();
        let is_escape = self.reader.consume("\\");
        let Some(character) = self.reader.read_character() else {
            return Err(self.reader.create_error(start, message));
        };
        match character {
            _ if !is_escape => Ok(character.into()),
            'x' => self.reader.read_hexadecimal(2, offset),
            'u' => self.reader.read_hexadecimal(4, offset),
            'U' => self.reader.read_hexadecimal(8, offset),
            't' => Ok('\t'.into()),
            'r' => Ok('\r'.into()),
            'n' => Ok('\n'.into()),
            '\\' | '"' | '[' | ']' | '-' => Ok(character.into()),
            _ => {
                let message = format!(
                    "`\\{character}` is not a GBNF escape; the escapes are \
                     \\t \\r \\n \\\\ \\\" \\[ \\] \\- \\xHH \\uHHHH \\UHHHHHHHH"
                );
                Err(self.reader.create_error(offset, message))
            }
        }
    }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}

/// The Unicode characters among the code points of `ranges`, or all the others.
fn build_class(ranges: &[(u32, u32)], is_negated: bool) -> ClassUnicode {
    let scalar_ranges = [('\0', '\u{D7FF}'), ('\u{E000}', char::MAX)];
    let clip = |&(first, last): &(u32, u32)| {
        scalar_ranges.into_iter().filter_map(move |(low, high)| {
            let (first, last) = (first.max(low.into()), last.min(high.into()));
            let range = ClassUnicodeRange::new(char::from_u32(first)?, char::from_u32(last)?);
            (first <= last).then_some(range)
        })
    };
    let class = ClassUnicode::new(ranges.iter().flat_map(clip));
    if !is_negated {
        return class;
    }
    let mut others = ClassUnicode::new(clip(&(0, u32::MAX)));
    others.difference(&class);
    others
}
