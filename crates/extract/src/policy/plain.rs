//! A completion whose tokens are final as they are chosen: without a mask, or under a constraint
//! that is not the schema's.

use maskwright_core::ValueKind;

use super::cursor::Cursor;
use super::grammar::{is_clipped, is_closed};
use super::text::TextBuffer;
use super::writer::{Halt, Writer};
use crate::grounding::Clip;

/// Appends the completion to `text`, which may cut it at a stop string, and a regex's clip to `clips`.
pub(super) async fn write_plain(
    writer: &mut Writer,
    text: &mut TextBuffer,
    clips: &mut Vec<Clip>,
) -> Result<Cursor, Halt> {
    let (mut cursor, mut pushed_length) = (Cursor::default(), 0);
    let is_masked = writer.session.matchers.is_some();
    loop {
        if is_masked {
            writer.append_forced_tokens(&mut cursor, |it, text| Ok(it.find_forced_tokens(text)))?;
        }
        let has_stopped = text.push(&cursor.text[pushed_length..]);
        pushed_length = cursor.text.len();
        let is_closed = is_masked && is_closed(writer.get_matchers(), &cursor.text);
        if has_stopped || is_closed {
            return Ok(cursor);
        }
        writer.session.unsent_text += text.stream(false);
        let row = writer.load_row(&mut cursor, is_masked).await?;
        if is_masked
            && clips.is_empty()
            && is_clipped(writer.get_matchers(), &cursor.text, &row.tokens[0].bytes)
        {
            clips.push(Clip {
                pointer: String::new(),
                kind: ValueKind::String,
                value: None,
            });
        }
        let id = row.sampled_token.unwrap_or(row.best_token);
        let token = row.tokens.iter().find(|it| it.id == id);
        let token = token.expect("a row has its sampled token and its best one");
        if writer.session.vocabulary.end_tokens().contains(&token.id) {
            return Ok(cursor);
        }
        cursor.text.extend_from_slice(&token.bytes);
        cursor.push_token(token);
    }
}
