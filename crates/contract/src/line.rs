//! JSON on one line, with a space after each comma and colon: `{"a": 1, "b": 2}`.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Writes `value` as one line, without a newline.
pub fn write_line(writer: impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(writer, SpacedFormatter))?)
}

/// `value` as one line, without a newline.
///
/// # Panics
///
/// If `value` has no JSON form, such as a map whose keys are not strings.
pub fn to_line(value: &(impl Serialize + ?Sized)) -> String {
    let mut line = Vec::new();
    write_line(&mut line, value).expect("the value has a JSON form");
    String::from_utf8(line).expect("JSON is UTF-8")
}

struct SpacedFormatter;

impl Formatter for SpacedFormatter {
    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        if first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
