//! Reads labelled texts: files of `{"text": "...", "expected": ...}` lines.

use std::path::Path;

use maskwright_contract::parse;
use serde_json::Value;

use crate::columns::find_column;
use crate::encoding::Encoding;
use crate::error::{ErrorContext, ErrorKind, Result};
use crate::limits::MAX_FIXTURES;
use crate::path::get_display_name;

/// A text with its expected value.
#[derive(Clone, Debug)]
pub struct Fixture {
    /// The line in its file, from 1.
    pub line: u64,
    pub id: Option<Value>,
    pub text: String,
    pub expected: Option<Value>,
}

/// Reads every fixture of a file. Fails if it has none, or is larger than `max_bytes`.
pub fn read_fixtures(path: &Path, encoding: Encoding, max_bytes: usize) -> Result<Vec<Fixture>> {
    let (name, text) = (get_display_name(path), encoding.read_text(path, max_bytes)?);
    let lines = text.lines().zip(1..);
    let mut fixtures = Vec::new();
    for (json, line) in lines.filter(|(json, _)| !json.trim().is_empty()) {
        if fixtures.len() == MAX_FIXTURES {
            return Err(ErrorKind::TooManyFixtures).with_name(&name);
        }
        fixtures.push(parse_fixture(json, line).with_line(line).with_name(&name)?);
    }
    if fixtures.is_empty() {
        return Err(ErrorKind::NoFixtures { name }.into());
    }
    Ok(fixtures)
}

fn parse_fixture(json: &str, line: u64) -> Result<Fixture, ErrorKind> {
    let Value::Object(members) = parse(json).map_err(ErrorKind::InvalidFixtureJson)? else {
        return Err(ErrorKind::InvalidFixtureType);
    };
    let (keys, mut values): (Vec<String>, Vec<Value>) = members.into_iter().unzip();
    let mut take_member =
        |key| find_column(&keys, key).map(|index| index.map(|index| values[index].take()));
    let Some(Value::String(text)) = take_member("text")? else {
        return Err(ErrorKind::MissingFixtureText);
    };
    Ok(Fixture {
        line,
        id: take_member("id")?,
        text,
        expected: take_member("expected")?,
    })
}
