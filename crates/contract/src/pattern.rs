//! Rewrites the ECMA-262 syntax that `jsonschema` would misinterpret or reject.
//!
//! Its `\b` is Unicode's and its `\<` is a word boundary, unlike ECMA-262's. It also lacks that
//! standard's Annex B syntax: a literal `{`, `[^]`, `[\w-.]`, octal and surrogate escapes. Other
//! syntax is copied unchanged, for `jsonschema` to check.

use std::fmt::Write;

const BOUNDARY: &str = r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))";
const NO_BOUNDARY: &str = r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))";
const MATCH_ANY: &str = r"[\s\S]";
const MATCH_NONE: &str = r"[^\s\S]";

pub(crate) fn rewrite_pattern(pattern: &str) -> String {
    let mut reader = Reader { rest: pattern };
    let mut out = String::with_capacity(pattern.len());
    while !reader.rest.is_empty() {
        if reader.eat(r"\b") {
            out += BOUNDARY;
        } else if reader.eat(r"\B") {
            out += NO_BOUNDARY;
        } else if reader.eat(r"\Z") {
            out += r"\z";
        } else if reader.eat("[") {
            reader.rewrite_class(&mut out);
        } else if let Some(quantifier) = reader.read_quantifier() {
            out += quantifier;
        } else if reader.eat("{") {
            out += r"\{";
        } else if reader.rest.starts_with('\\') {
            match reader.read_item(false) {
                Item::CodePoint(code_point) => match char::from_u32(code_point) {
                    Some(c) => write_char(&mut out, c),
                    None => out += MATCH_NONE,
                },
                Item::Other(text) => out += text,
            }
        } else {
            out.extend(reader.next());
        }
    }
    out
}

enum Item<'a> {
    /// A code point. A surrogate may bound a range, but matches nothing.
    CodePoint(u32),
    /// A set, a back-reference or an invalid escape, as written.
    Other(&'a str),
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// Rewrites a class, from just after its `[`.
    fn rewrite_class(&mut self, out: &mut String) {
        let negated = self.eat("^");
        let mut inside = String::new();
        while !self.eat("]") {
            if self.rest.is_empty() {
                return out.push('[');
            }
            let low = self.read_item(true);
            if self.rest.starts_with("-]") || !self.eat("-") {
                write_item(&mut inside, low);
                continue;
            }
            match (low, self.read_item(true)) {
                (Item::CodePoint(low), Item::CodePoint(high)) => {
                    write_range(&mut inside, low, high)
                }
                (low, high) => [low, Item::CodePoint('-'.into()), high]
                    .into_iter()
                    .for_each(|item| write_item(&mut inside, item)),
            }
        }
        match (inside.is_empty(), negated) {
            (true, true) => *out += MATCH_ANY,
            (true, false) => *out += MATCH_NONE,
            (false, _) => out.extend([if negated { "[^" } else { "[" }, &inside, "]"]),
        }
    }

    fn read_item(&mut self, in_class: bool) -> Item<'a> {
        let start = self.rest;
        let code_point = match self.next() {
            Some('\\') => self.read_escape(in_class),
            other => other.map(u32::from),
        };
        code_point.map_or(
            Item::Other(&start[..start.len() - self.rest.len()]),
            Item::CodePoint,
        )
    }

    /// Reads what follows a backslash, and gives its code point if it stands for one.
    fn read_escape(&mut self, in_class: bool) -> Option<u32> {
        let start = self.rest;
        match self.next()? {
            letter @ ('b' | 't' | 'n' | 'v' | 'f' | 'r') => {
                "btnvfr".find(letter).map(|index| 8 + index as u32)
            }
            'c' => self
                .next()
                .filter(char::is_ascii_alphabetic)
                .map(|letter| u32::from(letter) % 32),
            'x' | 'u' if self.eat("{") => self
                .read_digits(16, 8)
                .filter(|code_point| *code_point <= char::MAX.into() && self.eat("}")),
            'x' => self
                .read_digits(16, 2)
                .filter(|_| start.len() - self.rest.len() == 3),
            'u' => self
                .read_digits(16, 4)
                .filter(|_| start.len() - self.rest.len() == 5)
                .map(|unit| self.read_surrogate_pair(unit)),
            digit @ '0'..='7' if in_class || digit == '0' => {
                self.rest = start;
                self.read_digits(8, if digit < '4' { 3 } else { 2 })
            }
            'p' | 'P' if self.rest.starts_with('{') => {
                self.rest = self.rest.split_once('}')?.1;
                None
            }
            other => (!other.is_ascii_alphanumeric()).then_some(other.into()),
        }
    }

    /// Joins a high surrogate with an escaped low one after it.
    fn read_surrogate_pair(&mut self, high: u32) -> u32 {
        let mut after = Reader { rest: self.rest };
        match (
            high,
            after.eat(r"\u").then(|| after.read_digits(16, 4)).flatten(),
        ) {
            (0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) => {
                self.rest = after.rest;
                0x1_0000 + (high - 0xD800) * 0x400 + (low - 0xDC00)
            }
            _ => high,
        }
    }

    /// Reads `{n}`, `{n,}` or `{n,m}`.
    fn read_quantifier(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix('{')?;
        let end = inside.find(|c: char| !c.is_ascii_digit() && c != ',')?;
        let is_count = inside.starts_with(|c: char| c.is_ascii_digit())
            && inside[..end].matches(',').count() < 2;
        if !is_count || !inside[end..].starts_with('}') {
            return None;
        }
        let (quantifier, rest) = self.rest.split_at(end + 2);
        self.rest = rest;
        Some(quantifier)
    }

    fn read_digits(&mut self, radix: u32, max_count: usize) -> Option<u32> {
        let length = self
            .rest
            .chars()
            .take(max_count)
            .take_while(|c| c.is_digit(radix))
            .count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        u32::from_str_radix(digits, radix).ok()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }
}

fn write_item(out: &mut String, item: Item<'_>) {
    match item {
        Item::CodePoint(code_point) => char::from_u32(code_point)
            .into_iter()
            .for_each(|c| write_char(out, c)),
        Item::Other(text) => *out += text,
    }
}

fn write_range(out: &mut String, low: u32, high: u32) {
    let (first, last) = (
        char::from_u32(low).unwrap_or('\u{e000}'),
        char::from_u32(high).unwrap_or('\u{d7ff}'),
    );
    // A range of surrogates alone is empty. One that is out of order stays, to be rejected.
    if first <= last || low > high {
        write_char(out, first);
        out.push('-');
        write_char(out, last);
    }
}

fn write_char(out: &mut String, c: char) {
    match c {
        _ if c.is_ascii_alphanumeric() || !c.is_ascii() => out.push(c),
        _ => write!(out, r"\x{:02x}", u32::from(c)).expect("a string takes any text"),
    }
}
