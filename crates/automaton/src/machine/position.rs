//! Which value of the document is being written.

use std::fmt::Write;

use maskwright_schema::pointer::Key;

use super::{Container, Cursor, Lex, ParserState};
use crate::decoder::unescape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// The innermost value that is open, or the one that must start next (`kind` is then `None`).
/// A number stays open until the byte after it, and a key counts as its object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// A JSON Pointer into the document.
    pub pointer: String,
    pub kind: Option<ValueKind>,
}

impl Position {
    pub(crate) fn new(cursor: &Cursor, parser_state: &ParserState) -> Position {
        let kind = match cursor.lex {
            Lex::Value(_) | Lex::NextItem | Lex::Done | Lex::Ended => None,
            Lex::Literal { literal: 0, .. } => Some(ValueKind::Null),
            Lex::Literal { .. } => Some(ValueKind::Boolean),
            Lex::Number(_) => Some(ValueKind::Number),
            Lex::String(string) if !string.is_key => Some(ValueKind::String),
            Lex::FirstItem | Lex::AfterItem => Some(ValueKind::Array),
            Lex::String(_) | Lex::FirstKey | Lex::NextKey | Lex::Colon | Lex::AfterMember => {
                Some(ValueKind::Object)
            }
        };
        let frames = std::iter::successors(Some(&cursor.frame), |frame| {
            parser_state.frames.get(frame.parent as usize)
        });
        let frames = frames.take_while(|frame| frame.container != Container::Root);
        let is_container = matches!(kind, Some(ValueKind::Array | ValueKind::Object));
        let frames: Vec<_> = frames.skip(usize::from(is_container)).collect();
        let mut pointer = String::new();
        for frame in frames.into_iter().rev() {
            let mut part = String::new();
            match frame.container {
                Container::Object => unescape(
                    &parser_state.bytes[frame.key_start as usize + 1..],
                    &mut part,
                ),
                _ => part = frame.count.to_string(),
            }
            let _ = write!(pointer, "{}", Key(&part));
        }
        Position { pointer, kind }
    }
}
