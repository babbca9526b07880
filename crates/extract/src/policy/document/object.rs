//! The punctuation and the keys of an object.

use maskwright_core::ValueKind;

use super::{DocumentWriter, scan_text};
use crate::grounding::Clip;
use crate::policy::cursor::{Continuation, Cursor};

impl DocumentWriter<'_> {
    /// Writes the part of a token that belongs to an object's punctuation and keys.
    pub(super) fn write_symbols(&mut self, mut cursor: Cursor, pointer: String) -> Cursor {
        let (row, pending) = (
            cursor.row.clone().expect("it was loaded"),
            cursor.pending.clone(),
        );
        let (matchers, text) = (self.writer.get_matchers(), cursor.text.clone());
        let follows_number = matchers
            .get_position(&text)
            .is_ok_and(|it| it.kind == Some(ValueKind::Number));
        let is_symbol = |it: &Continuation<'_>| {
            !it.token.is_control
                && (!follows_number || it.find_symbol().is_none_or(|it| b",}".contains(&it)))
        };
        // A line break that the layout forbids says nothing of the model's choice.
        let preferred = row
            .list_preferred(&pending)
            .filter(is_symbol)
            .find(|it| !it.tail.first().is_some_and(|it| b"\n\r\t".contains(it)));
        // In a key, a limit may refuse any byte of the token. Elsewhere, later bytes start a value.
        let is_in_key = scan_text(&text).is_in_string;
        if preferred.is_some_and(|it| {
            let key_length = it
                .tail
                .iter()
                .position(|&it| it == b'"')
                .map_or(usize::MAX, |it| it + 1);
            let length = it.tail.len().min(if is_in_key { key_length } else { 1 });
            matchers.is_limited(&text, &it.tail[..length], ValueKind::Object)
        }) {
            self.clips.push(Clip {
                pointer,
                kind: ValueKind::Object,
                value: None,
            });
        }
        // The bytes up to the next decision, which is after `:` or `}` unless they are in a key.
        let mut count_bytes = |tail: &[u8]| {
            let is_decision = |&index: &usize| {
                b":}".contains(&tail[index])
                    && !scan_text(&[&text, &tail[..index]].concat()).is_in_string
            };
            let length = (0..tail.len())
                .find(is_decision)
                .map_or(tail.len(), |it| it + 1);
            matchers.allows(&text, &tail[..length]).then_some(length)
        };
        match row
            .list_choices(&pending)
            .filter(is_symbol)
            .find_map(|it| Some((it, count_bytes(it.tail)?)))
        {
            Some((next, length)) => {
                cursor.take_bytes(&next.tail[..length]);
                if length == next.tail.len() {
                    cursor.push_token(next.token);
                }
            }
            None if !pending.is_empty() => self.writer.flush(&mut cursor),
            // The row was loaded for a number, and its best token continues that.
            None => {
                let symbol = if matchers.allows(&text, b"}") {
                    b"}"
                } else {
                    b","
                };
                cursor.take_bytes(symbol);
                self.writer.flush(&mut cursor);
            }
        }
        cursor
    }
}
