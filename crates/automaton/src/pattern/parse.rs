//! Parses ECMA-262 patterns, with Unicode semantics.
//!
//! Real schemas target many engines, so unambiguous syntax extensions are also accepted: those of
//! the specification's Annex B (`\-`, a literal `{`, `[\w-.]`), and `(?P<name>`, `(?i)`, `\A`, `\z`
//! and `\Z`. Any other escaped letter differs between engines, and is an error.

mod class;
#[cfg(test)]
pub(super) mod tests;

use regex_syntax::hir::ClassUnicode;

use super::ast::Ast;
use class::Item;

/// The maximum length of a pattern, in bytes.
const MAX_BYTES: usize = 1 << 20;
/// The maximum nesting depth of groups.
const MAX_DEPTH: usize = 100;
/// The maximum number of ranges in all of a pattern's classes. `\p{L}` alone has about 700.
const MAX_RANGES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum PatternError {
    /// The pattern has a syntax error.
    #[error("not a valid pattern: {0}")]
    Syntax(String),
    /// The pattern is valid, but a mask cannot enforce it.
    #[error("{0}")]
    Unsupported(String),
}

type Result<T> = std::result::Result<T, PatternError>;

pub(crate) fn parse(pattern: &str) -> Result<Ast> {
    if pattern.len() > MAX_BYTES {
        return Err(PatternError::Unsupported(format!(
            "the pattern is longer than the limit of {MAX_BYTES} bytes"
        )));
    }
    let mut parser = Parser {
        pattern,
        rest: pattern,
        flags: Flags::default(),
        depth: 0,
        ranges: 0,
        refers_back: false,
    };
    let ast = parser.parse_alternatives()?;
    if !parser.rest.is_empty() {
        return Err(parser.create_syntax_error(parser.rest, "`)` closes no group"));
    }
    if parser.refers_back {
        return Err(PatternError::Unsupported(
            "a mask cannot follow a back-reference".into(),
        ));
    }
    Ok(ast)
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multiline: bool,
    dot_all: bool,
}

struct Parser<'a> {
    pattern: &'a str,
    rest: &'a str,
    flags: Flags,
    depth: usize,
    ranges: usize,
    /// Reported last, so that a syntax error takes precedence.
    refers_back: bool,
}

impl<'a> Parser<'a> {
    fn parse_alternatives(&mut self) -> Result<Ast> {
        let first = self.parse_sequence()?;
        if !self.rest.starts_with('|') {
            return Ok(first);
        }
        let mut branches = vec![first];
        while self.eat("|") {
            branches.push(self.parse_sequence()?);
        }
        Ok(Ast::Either(branches))
    }

    fn parse_sequence(&mut self) -> Result<Ast> {
        let mut parts = Vec::new();
        while !matches!(self.rest.as_bytes().first(), None | Some(b'|' | b')')) {
            let part = match self.parse_assertion()? {
                Some(assertion) => assertion,
                None => {
                    let atom = self.parse_atom()?;
                    match self.parse_quantifier()? {
                        Some((min, max)) => Ast::Repeat {
                            inner: Box::new(atom),
                            min,
                            max,
                        },
                        None => atom,
                    }
                }
            };
            parts.push(part);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            Ast::Concat(parts)
        })
    }

    /// Reads one of the assertions that take no quantifier.
    fn parse_assertion(&mut self) -> Result<Option<Ast>> {
        let line_break = || Box::new(Ast::Class(class::build_line_break_class()));
        let (length, assertion) = match self.rest.as_bytes() {
            [b'^', ..] if self.flags.multiline => (
                1,
                Ast::Either(vec![
                    Ast::Start,
                    Ast::LookBehind {
                        inner: line_break(),
                        negated: false,
                    },
                ]),
            ),
            [b'$', ..] if self.flags.multiline => (
                1,
                Ast::Either(vec![
                    Ast::End,
                    Ast::LookAhead {
                        inner: line_break(),
                        negated: false,
                    },
                ]),
            ),
            [b'^', ..] => (1, Ast::Start),
            [b'$', ..] => (1, Ast::End),
            [b'\\', b'A', ..] => (2, Ast::Start),
            [b'\\', b'z' | b'Z', ..] => (2, Ast::End),
            [b'\\', letter @ (b'b' | b'B'), ..] => (
                2,
                Ast::WordBoundary {
                    negated: *letter == b'B',
                },
            ),
            [b'(', b'?', b'<', sign @ (b'=' | b'!'), ..] => {
                let inner =
                    Box::new(self.parse_group_body(self.rest, &self.rest[4..], self.flags)?);
                (
                    0,
                    Ast::LookBehind {
                        inner,
                        negated: *sign == b'!',
                    },
                )
            }
            _ => return Ok(None),
        };
        self.rest = &self.rest[length..];
        Ok(Some(assertion))
    }

    fn parse_atom(&mut self) -> Result<Ast> {
        let start = self.rest;
        if self.parse_quantifier()?.is_some() {
            return Err(self.create_syntax_error(start, "there is nothing to repeat"));
        }
        let item = match self.next() {
            Some('(') => return self.parse_group(start),
            Some('[') => return self.parse_class(start).map(Ast::Class),
            Some('.') if self.flags.dot_all => Item::Set(class::complement(&ClassUnicode::empty())),
            Some('.') => Item::Set(class::complement(&class::build_line_break_class())),
            Some('\\')
                if self.rest.starts_with(|c| matches!(c, '1'..='9'))
                    || self.rest.starts_with("k<") =>
            {
                self.refers_back = true;
                return Ok(Ast::Concat(Vec::new()));
            }
            Some('\\') => self.parse_escape(start)?,
            other => Item::Point(other.map_or(0, u32::from)),
        };
        let set = match item {
            Item::Point(point) => match char::from_u32(point) {
                Some(character) if !self.flags.ignore_case => return Ok(Ast::Char(character)),
                _ => ClassUnicode::new(class::build_scalar_class(point, point)),
            },
            Item::Set(set) => set,
        };
        self.finish(set).map(Ast::Class)
    }

    fn parse_group(&mut self, start: &'a str) -> Result<Ast> {
        let mut flags = self.flags;
        if self.eat("?=") || self.eat("?!") {
            let inner = Box::new(self.parse_group_body(start, self.rest, flags)?);
            return Ok(Ast::LookAhead {
                inner,
                negated: start.starts_with("(?!"),
            });
        }
        if self.eat("?<") || self.eat("?P<") {
            let name = self.take_while(|c| c.is_alphanumeric() || c == '_' || c == '$');
            if name.is_empty() || !self.eat(">") {
                return Err(self.create_syntax_error(start, "a group's name is written `(?<name>`"));
            }
        } else if self.eat("?P=") {
            self.refers_back = true;
        } else if self.eat("?") {
            let mut on = true;
            loop {
                match self.next() {
                    Some('i') => flags.ignore_case = on,
                    Some('m') => flags.multiline = on,
                    Some('s') => flags.dot_all = on,
                    Some('u') if on => {}
                    Some('-') if on => on = false,
                    Some(':') => break,
                    Some(')') if !start.starts_with("(?)") => {
                        self.flags = flags;
                        return Ok(Ast::Concat(Vec::new()));
                    }
                    Some('x' | '>') => {
                        let message = "a mask cannot follow an atomic group or the flag `x`";
                        return Err(PatternError::Unsupported(message.into()));
                    }
                    _ => return Err(self.create_syntax_error(start, "this is no kind of group")),
                }
            }
        }
        self.parse_group_body(start, self.rest, flags)
    }

    /// Reads from `inside` through the `)` of the group that opens at `start`.
    fn parse_group_body(&mut self, start: &str, inside: &'a str, flags: Flags) -> Result<Ast> {
        if self.depth == MAX_DEPTH {
            return Err(PatternError::Unsupported(format!(
                "groups are nested deeper than the limit of {MAX_DEPTH}"
            )));
        }
        let outer = std::mem::replace(&mut self.flags, flags);
        (self.rest, self.depth) = (inside, self.depth + 1);
        let body = self.parse_alternatives()?;
        (self.flags, self.depth) = (outer, self.depth - 1);
        if self.eat(")") {
            Ok(body)
        } else {
            Err(self.create_syntax_error(start, "`(` is never closed"))
        }
    }

    #[inline]
    fn parse_quantifier(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        let (length, bounds) = match self.rest.as_bytes().first() {
            Some(b'*') => (1, (0, None)),
            Some(b'+') => (1, (1, None)),
            Some(b'?') => (1, (0, Some(1))),
            Some(b'{') => match self.parse_counts()? {
                Some(bounds) => (0, bounds),
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        self.rest = &self.rest[length..];
        self.eat("?");
        Ok(Some(bounds))
    }

    /// Reads `{n}`, `{n,}` or `{n,m}`. Any other `{` is a literal, and is left unread.
    fn parse_counts(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        let start = self.rest;
        self.eat("{");
        let min = self.take_while(|c| c.is_ascii_digit());
        let max = if self.eat(",") {
            self.take_while(|c| c.is_ascii_digit())
        } else {
            min
        };
        if min.is_empty() || !self.eat("}") {
            self.rest = start;
            return Ok(None);
        }
        let count = |digits: &str| {
            digits.parse().map_err(|_| {
                PatternError::Unsupported(format!("a count is above the limit of {}", u32::MAX))
            })
        };
        let (min, max) = (
            count(min)?,
            (!max.is_empty()).then(|| count(max)).transpose()?,
        );
        if max.is_some_and(|max| max < min) {
            return Err(self.create_syntax_error(start, "the counts are out of order"));
        }
        Ok(Some((min, max)))
    }

    #[inline]
    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    #[inline]
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self
            .rest
            .split_at(self.rest.find(|c| !predicate(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// An error at the start of `tail`, a suffix of the pattern.
    #[cold]
    fn create_syntax_error(&self, tail: &str, what: &str) -> PatternError {
        let position = self.pattern[..self.pattern.len() - tail.len()]
            .chars()
            .count()
            + 1;
        PatternError::Syntax(format!("{what}, at character {position}"))
    }
}
