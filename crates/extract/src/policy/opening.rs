//! The start of a value: its leading white space and the byte that decides its type.

use super::cursor::{Continuation, Cursor};
use super::scalar::Scalar;
use super::writer::{Halt, Writer};
use crate::values::FieldKind;

pub(super) enum Opening {
    Scalar(Scalar),
    /// After `{` or `[`.
    Container(Cursor),
}

/// Takes the white space and the first byte of a value that `filter` accepts. With `is_lenient`,
/// the model may quote a number or leave a string of digits unquoted. `None` if no token does.
pub(super) async fn open_value(
    writer: &mut Writer,
    mut cursor: Cursor,
    kind: FieldKind,
    is_lenient: bool,
    filter: impl Fn(u8) -> bool,
) -> Result<Option<Opening>, Halt> {
    loop {
        let row = writer.load_row(&mut cursor, true).await?;
        let pending = cursor.pending.clone();
        let is_foreign = |symbol: u8| match kind {
            FieldKind::Number => b"\"+-.$".contains(&symbol) || symbol.is_ascii_digit(),
            FieldKind::Choice | FieldKind::Boolean | FieldKind::Other => false,
            _ => symbol.is_ascii_digit(),
        };
        let mut can_open = |next: &Continuation<'_>, is_lenient: bool| {
            let (length, symbol) = (count_leading_spaces(next.tail), next.find_symbol());
            let is_foreign = is_lenient && symbol.is_some_and(is_foreign);
            let length = length + usize::from(symbol.is_some() && !is_foreign);
            // A space is foreign only where the layout allows no symbol without it.
            let needs_space =
                is_foreign && length == 0 && !writer.get_matchers().can_start_value(&cursor.text);
            !next.token.is_control
                && !needs_space
                && symbol.is_none_or(|it| !b"],}".contains(&it) && filter(it))
                && writer
                    .get_matchers()
                    .allows(&cursor.text, &next.tail[..length])
        };
        let preferred = row
            .list_preferred(&pending)
            .find(|it| can_open(it, is_lenient));
        let next = match preferred {
            Some(next) if !can_open(&next, false) => Some(next),
            _ => row.list_choices(&pending).find(|it| can_open(it, false)),
        };
        let Some(next) = next else {
            if pending.is_empty() {
                return Ok(None);
            }
            writer.flush(&mut cursor);
            continue;
        };
        cursor.take_bytes(&next.tail[..count_leading_spaces(next.tail)]);
        let Some(symbol) = next.find_symbol() else {
            cursor.push_token(next.token);
            continue;
        };
        let start = cursor.text.len();
        cursor.take_bytes(&[symbol]);
        return Ok(Some(match symbol {
            b'{' | b'[' => Opening::Container(cursor),
            _ => Opening::Scalar(Scalar {
                cursor,
                start,
                raw: vec![symbol],
                skips_forced_tokens: kind == FieldKind::Choice && symbol == b'"',
            }),
        }));
    }
}

fn count_leading_spaces(bytes: &[u8]) -> usize {
    bytes.len() - bytes.trim_ascii_start().len()
}
