//! The choice between one more item and the end of an array.

use maskwright_core::{MatchError, ValueKind};

use super::{DocumentWriter, Written, sum_symbol};
use crate::completion::FinishReason;
use crate::grounding::{Absence, Clip, MIN_LOG_PROBABILITY};
use crate::policy::cursor::{Continuation, Cursor};
use crate::policy::repetition::is_degenerate;
use crate::policy::writer::Halt;

impl DocumentWriter<'_> {
    /// After `[` or an item.
    pub(super) async fn write_item_or_end(
        &mut self,
        mut cursor: Cursor,
        pointer: String,
    ) -> Result<Cursor, Halt> {
        let (row, pending) = (
            cursor.row.clone().expect("it was loaded"),
            cursor.pending.clone(),
        );
        let (matchers, text) = (self.writer.get_matchers(), &cursor.text);
        let is_first = text.trim_ascii_end().ends_with(b"[");
        let can_end = matchers.allows(text, b"]");
        let can_continue = if is_first {
            matchers.can_start_value(text)
        } else {
            matchers.allows(text, b",")
        };
        let is_decision = |it: &Continuation<'_>| match it.find_symbol() {
            Some(symbol) => is_first || b",]".contains(&symbol),
            None => is_first && it.tail.is_empty() && !it.token.is_control,
        };
        let ends = |it: Option<Continuation<'_>>| it.map(|it| it.find_symbol() == Some(b']'));
        let preferred = row.list_preferred(&pending).find(is_decision);
        if let Some(next) = preferred.filter(|it| {
            it.tail.is_empty()
                && !(can_end && can_continue && self.is_greedy && self.evidence.is_some())
        }) {
            cursor.push_token(next.token);
            return Ok(cursor);
        }
        let is_clipped = match preferred {
            Some(_) if ends(preferred) == Some(true) => !can_end,
            Some(next) => {
                !can_continue
                    && matchers.is_limited(
                        text,
                        &next.tail[..next.tail.len().min(1)],
                        ValueKind::Array,
                    )
            }
            None => false,
        };
        if is_clipped {
            self.clips.push(Clip {
                pointer: pointer.clone(),
                kind: ValueKind::Array,
                value: None,
            });
        }
        if !is_first && can_end && is_degenerate(text, &self.source) {
            return Err(Halt::Finished(FinishReason::Repetition, cursor));
        }

        let base = cursor.get_log_probability();
        let mut next = cursor.clone();
        let item_pointer = match can_continue && !is_first {
            true => {
                next.take_bytes(b",");
                matchers.get_position(&next.text)?.pointer
            }
            false => format!("{pointer}/0"),
        };
        let field = self.schema.get_field(&item_pointer);
        let end_probability = sum_symbol(&cursor, b']');
        if can_end && can_continue {
            (self.decisions.absences).push((item_pointer.clone(), end_probability));
        }
        let presence = if can_end {
            (1.0 - end_probability).max(f32::MIN_POSITIVE).ln()
        } else {
            0.0
        };
        let is_tentative = can_end
            && self.is_greedy
            && self.get_absence(&field, &next) == Some(Absence::OmittedItem);
        let has_item = match is_tentative {
            true => presence > MIN_LOG_PROBABILITY,
            false => !can_end || ends(row.list_choices(&pending).find(is_decision)) == Some(false),
        };
        if can_continue && has_item {
            match self
                .write_value(&next, &item_pointer, base, presence, is_tentative)
                .await?
            {
                Written::Value(cursor) => return Ok(cursor),
                Written::Repeat(mut repeated) => {
                    // The repeats are part of what the model wrote, but not of the text.
                    let vocabulary = &self.writer.session.vocabulary;
                    let bytes = repeated
                        .list_token_ids()
                        .flat_map(|it| vocabulary.token_bytes(it));
                    if is_degenerate(&Vec::from_iter(bytes.copied()), &self.source) {
                        return Err(Halt::Finished(FinishReason::Repetition, cursor));
                    }
                    repeated.text = cursor.text;
                    return Ok(repeated);
                }
                Written::Absent if !can_end => return Err(MatchError::EmptyMask.into()),
                Written::Absent => {}
            }
        }
        let spaces = (ends(preferred) == Some(true))
            .then(|| preferred?.tail.split(|&it| it == b']').next())
            .flatten();
        let spaces = spaces.filter(|it| self.writer.get_matchers().allows(&cursor.text, it));
        cursor.take_bytes(&[spaces.unwrap_or_default(), b"]"].concat());
        Ok(cursor)
    }
}
