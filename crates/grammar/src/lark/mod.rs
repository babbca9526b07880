//! Parses Lark, in the dialect of llguidance.

mod common;
mod literal;
mod terminals;

use maskwright_schema::{Config, Schema};
use serde_json::{Map, Value};

use crate::error::Result;
use crate::expression::{Definitions, Expression};
use crate::limits::MAX_PATTERN_SIZE;
use crate::lower::{Lowering, find_start_rule};
use crate::pattern::Pattern;
use crate::reader::Reader;
use crate::rules::Rules;
use common::COMMON_TERMINALS;
use literal::{parse_regex, read_json, read_regex_pattern, read_string_pattern};
use terminals::{Expander, create_size_error, is_terminal_name};

const COMMENT_STARTS: &[&str] = &["#", "//"];

pub(crate) fn parse_lark(text: &str) -> Result<Rules> {
    let mut parser = Parser {
        reader: Reader::new(text),
        definitions: Definitions::default(),
        ignored: Vec::new(),
        allows_leading_ignored: false,
        total_size: 0,
    };
    parser.skip_lines();
    while !parser.reader.rest.is_empty() {
        parser.parse_statement()?;
        parser.skip_lines();
    }
    let mut definitions = parser.definitions;
    if let Some(entry) = (definitions.find_undefined()).filter(|it| is_terminal_name(it.name)) {
        let name = entry.name;
        let hint = match COMMON_TERMINALS.iter().any(|common| common.0 == name) {
            true => format!("; add `%import common.{name}`"),
            false => String::new(),
        };
        let message = format!("the terminal `{name}` is not defined{hint}");
        return Err(parser.reader.create_error(entry.offset, message));
    }
    let start = find_start_rule(text, &definitions, "start")?;
    let mut expander = Expander {
        text,
        definitions: &mut definitions,
        total_size: parser.total_size,
    };
    expander.expand_terminals()?;
    let ignored = (parser.ignored.into_iter())
        .map(|(expression, offset)| expander.expand(expression, offset, 0))
        .collect::<Result<_>>()?;
    let mut lowering = Lowering::new(text, definitions);
    lowering.add_ignored(ignored, parser.allows_leading_ignored);
    lowering.lower_rules(start)
}

struct Parser<'a> {
    reader: Reader<'a>,
    definitions: Definitions<'a>,
    /// The argument and the offset of each `%ignore`.
    ignored: Vec<(Expression, usize)>,
    allows_leading_ignored: bool,
    /// The size of the patterns so far.
    total_size: usize,
}

impl<'a> Parser<'a> {
    fn skip_lines(&mut self) {
        self.reader.skip_space(COMMENT_STARTS, true);
    }

    fn skip_space(&mut self) {
        self.reader
            .skip_space(COMMENT_STARTS, self.reader.depth > 0);
    }

    /// Consumes `prefix` and the space after it, if the rest starts with it.
    fn consume(&mut self, prefix: &str) -> bool {
        let is_present = self.reader.consume(prefix);
        self.skip_space();
        is_present
    }

    /// Reads a name and the space after it.
    fn read_name(&mut self) -> Result<&'a str> {
        let start = self.reader.rest;
        if !start.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.reader.create_unexpected_error("a name"));
        }
        let mut name = (self.reader).read_while(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if name.ends_with('-') && self.reader.peek() == Some('>') {
            (name, self.reader.rest) = start.split_at(name.len() - 1);
        }
        self.skip_space();
        Ok(name)
    }

    fn parse_statement(&mut self) -> Result<()> {
        let offset = self.reader.get_offset();
        if self.reader.consume("%") {
            self.parse_directive(offset)?;
        } else {
            self.parse_definition(offset)?;
        }
        self.skip_space();
        if !self.reader.is_at_line_end() {
            return Err(self.reader.create_unexpected_error("the end of the line"));
        }
        Ok(())
    }

    fn parse_definition(&mut self, offset: usize) -> Result<()> {
        // These prefixes affect only a parse tree.
        self.reader.consume("!");
        self.reader.consume("?");
        let name = self.read_name()?;
        let rest = self.reader.rest;
        let feature = match self.reader.peek() {
            Some('[') => {
                let attribute = rest[1..].split(['=', ',', ']', '\n']).next();
                format!("the rule attribute `{}`", attribute.unwrap_or("").trim())
            }
            Some('.') => "a priority".into(),
            Some('{') => "a template".into(),
            _ if rest.starts_with("::=") => "GBNF's `::=` in a Lark grammar".into(),
            _ if rest.starts_with("::") => "a parametric rule".into(),
            _ => {
                self.reader.expect(":")?;
                let body = self.parse_alternatives()?;
                return self.define(name, offset, body);
            }
        };
        Err(self
            .reader
            .create_unsupported_error(self.reader.get_offset(), &feature))
    }

    fn define(&mut self, name: &'a str, offset: usize, body: Expression) -> Result<()> {
        if self.definitions.define(name, offset, body) {
            Ok(())
        } else {
            Err(self
                .reader
                .create_error(offset, format!("`{name}` is defined twice")))
        }
    }

    fn parse_directive(&mut self, offset: usize) -> Result<()> {
        match self.read_name()? {
            "ignore" => {
                let expression = self.parse_alternatives()?;
                self.ignored.push((expression, offset));
                Ok(())
            }
            "import" => self.parse_import(),
            "llguidance" => self.parse_options(offset),
            other => Err(self
                .reader
                .create_unsupported_error(offset, &format!("`%{other}`"))),
        }
    }

    fn parse_import(&mut self) -> Result<()> {
        let offset = self.reader.get_offset();
        if self.reader.peek() == Some('.') || self.read_name()? != "common" {
            let feature = "an import from a module other than `common`";
            return Err(self.reader.create_unsupported_error(offset, feature));
        }
        if self.consume(".") {
            return self.import_terminal();
        }
        self.reader.expect("(")?;
        loop {
            self.skip_lines();
            self.import_terminal()?;
            if !self.consume(",") {
                return self.reader.expect(")");
            }
        }
    }

    /// Reads `NAME` or `NAME -> ALIAS`.
    fn import_terminal(&mut self) -> Result<()> {
        let offset = self.reader.get_offset();
        let mut name = self.read_name()?;
        let Some((_, regex)) = COMMON_TERMINALS.iter().find(|common| common.0 == name) else {
            let names = COMMON_TERMINALS.map(|common| common.0).join(", ");
            let message = format!("`common` has no terminal `{name}`; it has {names}");
            return Err(self.reader.create_error(offset, message));
        };
        if self.consume("->") {
            name = self.read_name()?;
        }
        let pattern = parse_regex(regex, "").expect("the common terminals are tested");
        self.define(name, offset, Expression::Pattern(pattern))
    }

    fn parse_options(&mut self, offset: usize) -> Result<()> {
        let json = read_json(&mut self.reader, "llguidance")?;
        let options: Map<String, Value> = serde_json::from_str(json).map_err(|_| {
            self.reader
                .create_error(offset, "`%llguidance` needs a JSON object")
        })?;
        for (name, value) in options {
            match (name.as_str(), value) {
                ("allow_initial_skip", Value::Bool(value)) => self.allows_leading_ignored = value,
                (_, value) => {
                    let feature = format!("the `%llguidance` option `{name}: {value}`");
                    return Err(self.reader.create_unsupported_error(offset, &feature));
                }
            }
        }
        Ok(())
    }

    fn parse_alternatives(&mut self) -> Result<Expression> {
        let mut alternatives = Vec::new();
        loop {
            alternatives.push(self.parse_sequence()?);
            // An alias affects only a parse tree.
            if self.consume("->") {
                self.read_name()?;
            }
            let line_end = self.reader.rest;
            self.skip_lines();
            if !self.reader.consume("|") {
                self.reader.rest = line_end;
                return Ok(Expression::combine(alternatives, Expression::Alternatives));
            }
        }
    }

    fn parse_sequence(&mut self) -> Result<Expression> {
        let mut parts = Vec::new();
        self.skip_space();
        while let Some(part) = self.parse_atom()? {
            self.skip_space();
            parts.push(match self.parse_quantifier()? {
                Some(bounds) => part.repeat(bounds),
                None => part,
            });
            self.skip_space();
        }
        Ok(Expression::combine(parts, Expression::Sequence))
    }

    /// Also reads `~n` and `~n..m`.
    fn parse_quantifier(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        let (offset, rest) = (self.reader.get_offset(), self.reader.rest);
        let starts_with_letter = |text: &str| text.trim_start().starts_with(char::is_alphabetic);
        if rest.strip_prefix('{').is_some_and(starts_with_letter) {
            return Err(self.reader.create_unsupported_error(offset, "a template"));
        } else if !self.reader.consume("~") {
            return self.reader.read_quantifier();
        }
        let Some(min) = self.reader.read_count()? else {
            self.reader.rest = rest;
            return Ok(None);
        };
        let max = match self.reader.consume("..") {
            true => self.reader.read_count()?,
            false => Some(min),
        };
        let max = max.ok_or_else(|| self.reader.create_unexpected_error("a count"))?;
        self.reader.check_bounds(min, Some(max), offset).map(Some)
    }

    fn parse_atom(&mut self) -> Result<Option<Expression>> {
        let offset = self.reader.get_offset();
        let feature = match self.reader.peek() {
            Some('"') => return self.parse_pattern(read_string_pattern).map(Some),
            Some('/') => return self.parse_pattern(read_regex_pattern).map(Some),
            Some('(') => return self.parse_group(")").map(Some),
            Some('[') => return Ok(Some(self.parse_group("]")?.repeat((0, Some(1))))),
            Some('a'..='z' | 'A'..='Z' | '_') => {
                let name = self.read_name()?;
                let index = self.definitions.intern_name(name, offset);
                return Ok(Some(Expression::Reference(index)));
            }
            Some('%') => {
                self.reader.consume("%");
                match self.read_name()? {
                    "json" => return self.parse_schema(offset).map(Some),
                    other => format!("`%{other}`"),
                }
            }
            Some('<') => "a special token such as `<|end|>`".into(),
            Some('@') => "a reference to another grammar (`@name`)".into(),
            Some('&') => "the intersection operator `&`".into(),
            Some('~') => "the complement operator `~`".into(),
            Some('\'') => "a string in single quotes".into(),
            _ if self.reader.rest.starts_with("::") => "a parametric rule".into(),
            _ => return Ok(None),
        };
        Err(self.reader.create_unsupported_error(offset, &feature))
    }

    fn parse_pattern(
        &mut self,
        read: fn(&mut Reader<'a>) -> Result<Pattern>,
    ) -> Result<Expression> {
        let offset = self.reader.get_offset();
        let pattern = read(&mut self.reader)?;
        self.total_size += pattern.size;
        if self.total_size > MAX_PATTERN_SIZE {
            return Err(create_size_error(self.reader.text, offset));
        }
        Ok(Expression::Pattern(pattern))
    }

    fn parse_group(&mut self, closing_bracket: &str) -> Result<Expression> {
        let offset = self.reader.get_offset();
        self.reader.read_character();
        self.reader.open_group(offset)?;
        let group = self.parse_alternatives()?;
        self.reader.close_group(closing_bracket, offset)?;
        Ok(group)
    }

    fn parse_schema(&mut self, offset: usize) -> Result<Expression> {
        let json = read_json(&mut self.reader, "json")?;
        let schema = Schema::parse(json, &Config::default()).map_err(|error| {
            self.reader
                .create_error(offset, format!("`%json`: {error}"))
        })?;
        Ok(Expression::Json(schema.into(), offset))
    }
}
