//! Reads Lark's strings, ranges, regexes and embedded JSON.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
use serde_json::value::RawValue;

use crate::error::Result;
use crate::pattern::Pattern;
use crate::reader::Reader;

/// Reads `"text"`, `"text"i` or `"a".."z"`.
pub(super) fn read_string_pattern(reader: &mut Reader<'_>) -> Result<Pattern> {
    let offset = reader.get_offset();
    let text = read_string(reader)?;
    if reader.consume("i") {
        return Ok(Pattern::from_case_insensitive_literal(&text));
    }
    reader.skip_space(&[], false);
    if !reader.consume("..") {
        return Ok(Pattern::from_literal(&text));
    }
    reader.skip_space(&[], false);
    match (text.parse::<char>(), read_string(reader)?.parse::<char>()) {
        (Ok(first), Ok(last)) if first <= last => {
            let range = ClassUnicodeRange::new(first, last);
            Ok(Pattern::from_class(ClassUnicode::new([range])))
        }
        _ => Err(reader.create_error(offset, "a range needs two single characters, in order")),
    }
}

/// Reads a string with JSON's escapes and `\xHH`.
fn read_string(reader: &mut Reader<'_>) -> Result<String> {
    let start = reader.get_offset();
    reader.expect("\"")?;
    let mut units = Vec::new();
    while !reader.consume("\"") {
        let offset = reader.get_offset();
        let is_escape = reader.consume("\\");
        let character = match reader.read_character() {
            None | Some('\r' | '\n') => {
                return Err(reader.create_error(start, "this string has no closing `\"`"));
            }
            Some(letter @ ('x' | 'u')) if is_escape => {
                let digit_count = if letter == 'x' { 2 } else { 4 };
                units.push(reader.read_hexadecimal(digit_count, offset)? as u16);
                continue;
            }
            Some(character) if !is_escape => character,
            Some(character @ ('"' | '\\' | '/')) => character,
            Some('b') => '\x08',
            Some('f') => '\x0C',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some(other) => {
                let message = format!("`\\{other}` is not an escape; write `\\\\` for a backslash");
                return Err(reader.create_error(offset, message));
            }
        };
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units)
        .map_err(|_| reader.create_error(start, "this string has an unpaired surrogate escape"))
}

/// Reads `/regex/flags`.
pub(super) fn read_regex_pattern(reader: &mut Reader<'_>) -> Result<Pattern> {
    let start = reader.get_offset();
    reader.expect("/")?;
    while !reader.consume("/") {
        reader.consume("\\");
        if reader.read_character().is_none() {
            return Err(reader.create_error(start, "this regex has no closing `/`"));
        }
    }
    let written = &reader.text[start + 1..reader.get_offset() - 1];
    // A terminal always matches as a whole, so anchors at its two ends have no effect.
    let regex = written.strip_prefix('^').unwrap_or(written);
    let regex_offset = start + 1 + written.len() - regex.len();
    let is_unescaped =
        |before: &&str| (before.len() - before.trim_end_matches('\\').len()).is_multiple_of(2);
    let regex = regex
        .strip_suffix('$')
        .filter(is_unescaped)
        .unwrap_or(regex);
    let flags = reader.read_while(|flag| "imslux".contains(flag));
    if flags.contains('l') {
        return Err(reader.create_unsupported_error(start, "the regex flag `l`"));
    }
    parse_regex(regex, flags)
        .map_err(|(offset, message)| reader.create_error(regex_offset + offset, message))
}

/// Parses `regex` in the dialect of Rust's `regex` crate. An error has its offset in `regex`.
pub(super) fn parse_regex(
    regex: &str,
    flags: &str,
) -> std::result::Result<Pattern, (usize, String)> {
    let parsed = regex_syntax::ParserBuilder::new()
        .case_insensitive(flags.contains('i'))
        .dot_matches_new_line(flags.contains('s'))
        .ignore_whitespace(flags.contains('x'))
        .build()
        .parse(regex);
    let (offset, reason) = match parsed {
        Ok(hir) if hir.properties().look_set().is_empty() => return Ok(Pattern::from_hir(hir)),
        Ok(_) => (0, "an assertion (`^`, `$`, `\\b`) is not supported".into()),
        Err(regex_syntax::Error::Parse(error)) => {
            (error.span().start.offset, error.kind().to_string())
        }
        Err(regex_syntax::Error::Translate(error)) => {
            (error.span().start.offset, error.kind().to_string())
        }
        Err(other) => (0, other.to_string()),
    };
    Err((offset, format!("invalid regex: {reason}")))
}

/// Reads the text of the JSON value after the directive `name`.
pub(super) fn read_json<'a>(reader: &mut Reader<'a>, name: &str) -> Result<&'a str> {
    reader.skip_space(&[], true);
    let mut values = serde_json::Deserializer::from_str(reader.rest).into_iter::<&RawValue>();
    match values.next() {
        Some(Ok(value)) => {
            reader.rest = &reader.rest[values.byte_offset()..];
            Ok(value.get())
        }
        Some(Err(error)) => {
            let message = format!("`%{name}` needs a JSON value: {error} of that value");
            Err(reader.create_error(reader.get_offset(), message))
        }
        None => Err(reader.create_unexpected_error("a JSON value")),
    }
}
