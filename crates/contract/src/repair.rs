//! Mechanical repair of unmasked text. A repair is applied only if it is unambiguous.

use maskwright_schema::Types;
use maskwright_schema::pointer::Key;
use serde_json::Value;

use crate::parse::{ParseError, ParseErrorKind, Parser, parse};
use crate::prepared::PreparedSchema;
use crate::result::{Repair, RepairKind};
use crate::walk::{WalkMode, Walker};

const FENCE: &str = "```";
/// Wrapping a value in an array can expose a type error inside it, which the next round repairs.
const MAX_ROUNDS: usize = 8;

/// The one value in `text`, with the repairs that were applied.
pub(crate) fn repair(
    prepared: &PreparedSchema,
    text: &str,
    coerce: &[String],
) -> Result<(Value, Vec<Repair>), ParseError> {
    let (mut value, kinds) = find_value(text)?;
    let mut repairs: Vec<Repair> = kinds
        .into_iter()
        .map(|kind| Repair { kind, path: None })
        .collect();
    for _ in 0..MAX_ROUNDS {
        let before = repairs.len();
        // Inner values come last in the list, and must change while their paths are still valid.
        let mistyped = Walker::new(prepared, WalkMode::Mistyped)
            .walk(&value)
            .mistyped;
        for (path, expected_types) in mistyped.into_iter().rev() {
            if let Some(kind) = convert_type(&mut value, &path, expected_types, coerce) {
                repairs.push(Repair {
                    kind,
                    path: Some(path),
                });
            }
        }
        if repairs.len() == before {
            break;
        }
        repairs[before..].reverse();
    }
    Ok((value, repairs))
}

type ParsedValue = (Value, Vec<RepairKind>);

fn find_value(text: &str) -> Result<ParsedValue, ParseError> {
    let error = match parse_lenient(text, 0) {
        Ok(found) => return Ok(found),
        Err(error) => error,
    };
    let (start, end, (value, mut kinds)) = match find_fenced_value(text) {
        Some(found) => found,
        None => find_first_container(text).ok_or(error)??,
    };
    let mut outer = Vec::new();
    for range in [0..start, end..text.len()] {
        let surrounding_text = &text[range.clone()];
        let mut lines = surrounding_text
            .lines()
            .filter(|line| !line.trim().is_empty());
        let is_fence = |line: &str| {
            line.trim()
                .strip_prefix(FENCE)
                .is_some_and(|tag| tag.chars().all(char::is_alphanumeric))
        };
        if lines.clone().any(|line| line.contains(FENCE)) {
            outer.push(RepairKind::CodeFence);
        }
        if !lines.all(is_fence) {
            outer.push(RepairKind::Prose);
        }
        if let Some(kind) = find_conflicting_json(surrounding_text) {
            return Err(ParseError::new(kind, text, range.start));
        }
    }
    // Whitespace that JSON does not allow, such as U+3000, was dropped like any other text.
    outer.extend(outer.is_empty().then_some(RepairKind::Prose));
    outer.sort_by_key(|kind| *kind == RepairKind::Prose);
    outer.dedup();
    outer.append(&mut kinds);
    Ok((value, outer))
}

fn parse_lenient(text: &str, offset: usize) -> Result<ParsedValue, ParseError> {
    let mut parser = Parser::new(text, offset, Some(Vec::new()));
    Ok((parser.parse_document()?, parser.repairs.unwrap_or_default()))
}

/// The value that fills a code fence, with its byte range. Only here may prose surround a scalar.
fn find_fenced_value(text: &str) -> Option<(usize, usize, ParsedValue)> {
    let opener = text.find(FENCE)?;
    let start = opener + text[opener..].find('\n')?;
    let end = start + text[start..].rfind(FENCE)?;
    Some((start, end, parse_lenient(&text[..end], start).ok()?))
}

/// The first array or object, with its byte range. If it is malformed, repair fails, since a
/// later value could be a fragment of it.
fn find_first_container(text: &str) -> Option<Result<(usize, usize, ParsedValue), ParseError>> {
    let (start, _) = text
        .match_indices(['{', '['])
        .find(|&(start, _)| measure_bracketed_words(&text[start..]).is_none())?;
    let mut parser = Parser::new(text, start, Some(Vec::new()));
    Some(parser.parse_value().map(|value| {
        (
            start,
            parser.offset,
            (value, parser.repairs.unwrap_or_default()),
        )
    }))
}

/// The length of the words in square brackets that `text` starts with, as in `[see above]`.
fn measure_bracketed_words(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('[')?;
    let end = inside.find(|c: char| !c.is_alphabetic() && c != ' ')?;
    let words = inside[..end].trim();
    (inside[end..].starts_with(']') && !words.is_empty() && parse(words).is_err())
        .then_some(end + 2)
}

/// An error if `surrounding_text` contains another value, or the remainder of a larger one.
fn find_conflicting_json(surrounding_text: &str) -> Option<ParseErrorKind> {
    let mut rest = surrounding_text;
    while let Some(bracket) = rest.find(['{', '}', '[', ']']) {
        match measure_bracketed_words(&rest[bracket..]) {
            Some(length) => rest = &rest[bracket + length..],
            None if rest[bracket..].starts_with(['{', '[']) => {
                return Some(ParseErrorKind::SecondValue);
            }
            None => return Some(ParseErrorKind::TrailingText),
        }
    }
    let is_value = |line: &str| {
        parse_lenient(
            line.trim_matches(|c: char| c.is_whitespace() || c == ',' || c == '`'),
            0,
        )
        .is_ok()
    };
    let has_key = ["\":", "\"：", "”:"]
        .iter()
        .any(|mark| surrounding_text.contains(mark));
    (has_key || surrounding_text.lines().any(is_value)).then_some(ParseErrorKind::SecondValue)
}

/// Converts the value at `path` to one of `expected_types`, if the conversion is unambiguous.
fn convert_type(
    root: &mut Value,
    path: &str,
    expected_types: Types,
    coerce: &[String],
) -> Option<RepairKind> {
    let parent = path.rsplit_once('/').map(|(parent, _)| parent);
    let is_item = parent
        .and_then(|parent| root.pointer(parent))
        .is_some_and(Value::is_array);
    let value = root.pointer_mut(path)?;
    let field = parent.filter(|_| is_item).unwrap_or(path);
    if expected_types.intersects(Types::NUMBER)
        && coerce
            .iter()
            .any(|name| matches_path(name, path) || matches_path(name, field))
        && let Some(Ok(number @ Value::Number(_))) = value.as_str().map(parse)
    {
        *value = number;
        return Some(RepairKind::Coerced);
    }
    let is_single_value = match &*value {
        // These may as well mean an empty list, or a list written inside a string.
        Value::Null | Value::Array(_) => false,
        Value::String(string) => !string.trim().is_empty() && !string.trim().starts_with('['),
        _ => true,
    };
    // For rows of numbers, `[1, 2]` could be one row or two.
    if expected_types.intersects(Types::ARRAY) && is_single_value && !is_item {
        *value = Value::Array(vec![value.take()]);
        return Some(RepairKind::WrappedInArray);
    }
    None
}

/// Whether `name`, a key or a JSON Pointer with `*`, names the value at `path`.
fn matches_path(name: &str, path: &str) -> bool {
    if !name.is_empty() && !name.starts_with('/') {
        return path.ends_with(&Key(name).to_string());
    }
    let (pattern, segments) = (name.split('/'), path.split('/'));
    pattern.clone().count() == segments.clone().count()
        && pattern
            .zip(segments)
            .all(|(expected, actual)| expected == "*" || expected == actual)
}
