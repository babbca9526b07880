//! Writes a JSON value under its schema's mask, and decides where a value or an item is absent.

mod list;
mod object;
mod union;

use maskwright_core::{MatchError, Position, ValueKind};

use super::cursor::Cursor;
use super::opening::{Opening, open_value};
use super::text::TextBuffer;
use super::value::{Proposal, ValueWriter};
use super::verification::verify_candidates;
use super::writer::{Halt, Writer};
use crate::completion::Completion;
use crate::confidence::Decisions;
use crate::grounding::{Absence, Clip, Evidence, MIN_LOG_PROBABILITY, Slot, revise_text};
use crate::values::{Field, FieldKind, Source};
use crate::{CompiledSchema, Request};

pub(super) struct DocumentWriter<'a> {
    writer: &'a mut Writer,
    schema: &'a CompiledSchema,
    source: Source<'a>,
    /// `None` without grounding.
    evidence: Option<&'a Evidence>,
    is_greedy: bool,
    /// In the order of the text.
    slots: Vec<Slot>,
    /// Of containers.
    clips: Vec<Clip>,
    decisions: Decisions,
}

/// The outcome of an attempt to write a value.
enum Written {
    /// The cursor is after the value, or inside its container.
    Value(Cursor),
    /// The model wrote an item again, which the cursor's text omits.
    Repeat(Cursor),
    Absent,
}

impl<'a> DocumentWriter<'a> {
    /// Without evidence, `user_text` is the source.
    pub fn new(
        writer: &'a mut Writer,
        schema: &'a CompiledSchema,
        request: &'a Request,
        user_text: &'a str,
    ) -> DocumentWriter<'a> {
        let (settings, evidence) = (&request.settings, request.evidence.as_ref());
        let text = if evidence.is_some() {
            &request.text
        } else {
            user_text
        };
        DocumentWriter {
            writer,
            schema,
            source: Source::new(text, request.get_conventions()),
            evidence: evidence.filter(|_| settings.grounding),
            is_greedy: settings.sampling.temperature == 0.0,
            slots: Vec::new(),
            clips: Vec::new(),
            decisions: Decisions::default(),
        }
    }

    /// Appends the value to `text` as its parts become final, and its findings to `completion`.
    pub async fn write_document(
        mut self,
        text: &mut TextBuffer,
        completion: &mut Completion,
    ) -> Result<Cursor, Halt> {
        let (mut cursor, mut final_length) = (Cursor::default(), 0);
        loop {
            let slot_count = self.slots.len();
            let result = self.write_step(cursor).await;
            if let Err(Halt::Finished(_, cursor)) = &result {
                text.push(cursor.text.get(final_length..).unwrap_or_default());
            }
            let is_complete;
            (cursor, is_complete) = result?;
            if is_complete {
                break;
            }
            let is_final = |slot: &Slot| {
                slot.absence.is_none()
                    && slot.candidates[0].error.is_none()
                    && slot.candidates[0].clip.is_none()
            };
            if self.slots.len() > slot_count && self.slots.iter().all(is_final) {
                let end = self.slots[self.slots.len() - 1].range.end;
                text.push(&cursor.text[std::mem::replace(&mut final_length, end)..end]);
                self.writer.session.unsent_text += text.stream(false);
            }
        }
        if self.evidence.is_some_and(|it| it.can_verify) && self.is_greedy {
            let labels = self.schema.list_labels();
            verify_candidates(self.writer, &self.source, &labels, &mut self.slots).await?;
        }
        let matchers = self.writer.get_matchers();
        let is_valid = |text: &[u8]| matchers.is_complete(text);
        let revision = revise_text(
            cursor.text.clone(),
            &self.slots,
            self.evidence.is_some(),
            is_valid,
        );
        text.push(&revision.text[final_length..]);
        completion.clipped = [self.clips, revision.clips].concat();
        completion.clipped.dedup();
        (completion.dropped_paths, completion.errors) = (revision.dropped_paths, revision.errors);
        completion.slots = self.slots;
        completion.decisions = self.decisions;
        completion.decisions.chosen = revision.chosen;
        Ok(cursor)
    }

    /// Writes forced text and then one symbol, key token or scalar. True if the value is complete.
    async fn write_step(&mut self, mut cursor: Cursor) -> Result<(Cursor, bool), Halt> {
        self.writer
            .append_forced_tokens(&mut cursor, |it, text| Ok(it.find_forced_tokens(text)))?;
        if self.writer.get_matchers().is_complete(&cursor.text) {
            self.writer.flush(&mut cursor);
            return Ok((cursor, true));
        }
        self.writer.rows.clear();
        if (cursor.row.as_ref())
            .is_some_and(|row| row.list_preferred(&cursor.pending).next().is_none())
        {
            self.writer.flush(&mut cursor);
            return Ok((cursor, false));
        }
        let row = self.writer.load_row(&mut cursor, true).await?;
        let Position { pointer, kind } = self.writer.get_matchers().get_position(&cursor.text)?;
        let last_byte = cursor.text.trim_ascii_end().last().copied();
        let pending = cursor.pending.clone();
        let first = row.list_choices(&pending).find(|it| !it.token.is_control);
        // A model opens an object with a line break. Where the layout forbids that, it has never
        // seen what comes after a lone `{`, and writes an empty key. So it gets `{"`.
        let matchers = self.writer.get_matchers();
        if pending.ends_with(b"{")
            && first.is_some_and(|it| it.find_symbol() != Some(b'}'))
            && !matchers.allows(&cursor.text, b"\n")
            && matchers.allows(&cursor.text, b"\"")
        {
            cursor.take_bytes(b"\"");
            return Ok((cursor, false));
        }
        if let Some(next) = first.filter(|it| it.tail.is_empty() && last_byte != Some(b'[')) {
            cursor.push_token(next.token);
            return Ok((cursor, false));
        }
        if kind.is_none() {
            return Ok((self.write_member(cursor, &pointer).await?, false));
        }
        // A number stays open until the byte after it, so its position does not name its container.
        let (pointer, kind) = match kind {
            Some(ValueKind::Number) => {
                let matchers = self.writer.get_matchers();
                let is_item = matchers.allows(&cursor.text, b"]")
                    || matchers
                        .get_position(&[&cursor.text, &b","[..]].concat())
                        .is_ok_and(|it| it.kind.is_none());
                let parent = pointer[..pointer.rfind('/').unwrap_or(0)].to_owned();
                (
                    parent,
                    Some(if is_item {
                        ValueKind::Array
                    } else {
                        ValueKind::Object
                    }),
                )
            }
            _ => (pointer, kind),
        };
        let cursor = match kind {
            Some(ValueKind::Array) => self.write_item_or_end(cursor, pointer).await?,
            _ => self.write_symbols(cursor, pointer),
        };
        Ok((cursor, false))
    }

    fn get_absence(&mut self, field: &Field, cursor: &Cursor) -> Option<Absence> {
        let is_null_allowed =
            field.is_nullable && self.writer.get_matchers().find_null(&cursor.text).is_some();
        match () {
            _ if self.evidence.is_none() || field.kind == FieldKind::Other => None,
            _ if is_null_allowed => Some(Absence::Null),
            _ if field.is_item => Some(Absence::OmittedItem),
            _ => field.is_optional.then_some(Absence::OmittedMember),
        }
    }

    /// Writes a value that must come next, which may be null.
    async fn write_member(&mut self, mut cursor: Cursor, pointer: &str) -> Result<Cursor, Halt> {
        let field = self.schema.get_field(pointer);
        let (base, absence) = (
            cursor.get_log_probability(),
            self.get_absence(&field, &cursor),
        );
        if let (Some(fallback), Some(_), true) =
            (&field.fallback_choice, self.evidence, self.is_greedy)
            && let Some(cursor) = self
                .write_branch(&cursor, pointer, &field, fallback)
                .await?
        {
            return Ok(cursor);
        }
        let null_probability = sum_symbol(&cursor, b'n');
        if field.is_nullable {
            (self.decisions.absences).push((pointer.to_owned(), null_probability));
        }
        if absence == Some(Absence::Null) && self.is_greedy {
            let presence = (1.0 - null_probability).max(f32::MIN_POSITIVE).ln();
            let slot_count = self.slots.len();
            if presence > MIN_LOG_PROBABILITY
                && let Written::Value(cursor) = self
                    .write_value(&cursor, pointer, base, presence, true)
                    .await?
            {
                return Ok(cursor);
            }
            let null = self
                .writer
                .get_matchers()
                .find_null(&cursor.text)
                .expect("the schema allows null");
            cursor.take_bytes(null);
            if let Some(slot) = self.slots.get_mut(slot_count) {
                slot.range = cursor.text.len() - 4..cursor.text.len();
            }
            return Ok(cursor);
        }
        let presence = if absence.is_some() {
            (1.0 - null_probability).max(f32::MIN_POSITIVE).ln()
        } else {
            0.0
        };
        match self
            .write_value(&cursor, pointer, base, presence, false)
            .await?
        {
            Written::Value(cursor) | Written::Repeat(cursor) => Ok(cursor),
            Written::Absent => Err(MatchError::EmptyMask.into()),
        }
    }

    fn create_value_writer<'w>(
        &'w mut self,
        start: &Cursor,
        pointer: &'w str,
        field: &'w Field,
        base: f32,
        presence: f32,
    ) -> ValueWriter<'w> {
        ValueWriter {
            writer: self.writer,
            source: &self.source,
            evidence: self.evidence,
            pointer,
            field,
            base,
            presence,
            null_probability: sum_symbol(start, b'n'),
            is_later_item: false,
            earlier_items: Vec::new(),
        }
    }

    /// Writes a value at `cursor`, and records its slot. With `is_tentative` the value is not null,
    /// and may be given up.
    async fn write_value(
        &mut self,
        cursor: &Cursor,
        pointer: &str,
        base: f32,
        presence: f32,
        is_tentative: bool,
    ) -> Result<Written, Halt> {
        let field = self.schema.get_field(pointer);
        let mut start = cursor.clone();
        self.writer.load_row(&mut start, true).await?;
        let filter = |symbol| !is_tentative || symbol != b'n';
        let scalar = match open_value(self.writer, start.clone(), field.kind, true, filter).await? {
            Some(Opening::Scalar(scalar)) => scalar,
            Some(Opening::Container(cursor)) => return Ok(Written::Value(cursor)),
            None => return Ok(Written::Absent),
        };
        let (offset, is_null) = (scalar.start, scalar.raw == b"n");
        let absence = self.get_absence(&field, &start).filter(|_| !is_null);
        let array = &pointer[..pointer.rfind('/').map_or(0, |it| it + 1)];
        let siblings = self.slots.iter().filter(|it| {
            field.is_item
                && it.is_filled
                && it
                    .pointer
                    .strip_prefix(array)
                    .is_some_and(|it| !it.contains('/'))
        });
        let siblings = Vec::from_iter(siblings.map(|it| it.candidates[0].json.clone()));
        let mut value_writer = self.create_value_writer(&start, pointer, &field, base, presence);
        value_writer.evidence.take_if(|_| is_null);
        value_writer.is_later_item = !siblings.is_empty();
        if field.is_unique_item {
            value_writer.earlier_items.clone_from(&siblings);
        }
        let may_abandon = is_tentative && presence < -std::f32::consts::LN_2;
        let mut proposals = value_writer
            .write_proposals(&start, scalar, may_abandon)
            .await?;
        // A list has a value at most as often as its text does.
        proposals.retain(|it| {
            let count = siblings
                .iter()
                .filter(|other| other.eq_ignore_ascii_case(&it.candidate.json))
                .count();
            !is_tentative
                || it.is_repeat
                || it.candidate.spans.is_empty()
                || count < it.candidate.spans.len()
        });
        let get_score = |it: &Proposal| match (absence, field.kind) {
            (None, FieldKind::Number) => it.candidate.compute_rank(),
            _ => it.candidate.compute_score(),
        };
        proposals.sort_by(|a, b| get_score(b).total_cmp(&get_score(a)));
        let candidates = Vec::from_iter(
            proposals
                .iter()
                .filter(|it| !it.is_repeat)
                .map(|it| it.candidate.clone()),
        );
        let Some(best) = proposals.into_iter().next() else {
            return Ok(Written::Absent);
        };
        if best.is_repeat {
            return Ok(Written::Repeat(best.cursor));
        }
        let is_filled = !is_tentative || best.candidate.is_worth_writing(absence);
        let end = best.cursor.text.len();
        if field.listed_count == 1 && absence.is_none() && !field.is_nullable && !field.is_item {
            self.decisions.constants.push(pointer.to_owned());
        }
        self.slots.push(Slot {
            pointer: pointer.to_owned(),
            range: if is_filled {
                end - best.candidate.json.len()..end
            } else {
                offset..offset
            },
            absence,
            candidates,
            is_filled,
        });
        Ok(if is_filled {
            Written::Value(best.cursor)
        } else {
            Written::Absent
        })
    }
}

/// Where the start of a JSON text ends.
#[derive(Default)]
struct TextState {
    depth: usize,
    is_in_string: bool,
}

fn scan_text(text: &[u8]) -> TextState {
    let (mut state, mut bytes) = (TextState::default(), text.iter());
    while let Some(byte) = bytes.next() {
        match (byte, state.is_in_string) {
            (b'"', _) => state.is_in_string ^= true,
            (b'\\', true) => drop(bytes.next()),
            (b'{' | b'[', false) => state.depth += 1,
            (b'}' | b']', false) => state.depth -= 1,
            _ => {}
        }
    }
    state
}

/// The probability that `symbol` comes next, after any white space in the same token.
fn sum_symbol(cursor: &Cursor, symbol: u8) -> f32 {
    let Some(row) = &cursor.row else {
        return 0.0;
    };
    let total = if cursor.pending.is_empty() {
        1.0
    } else {
        row.sum_probabilities(&cursor.pending, |_| true)
    };
    row.sum_probabilities(&cursor.pending, |it| it.find_symbol() == Some(symbol))
        / total.max(f32::MIN_POSITIVE)
}
