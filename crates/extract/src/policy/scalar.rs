//! Writes one spelling of a scalar, greedily.

use maskwright_core::{MatchError, TokenId, ValueKind};

use super::cursor::{Continuation, Cursor};
use super::matchers::Matchers;
use super::repetition::is_degenerate;
use super::writer::{Halt, Writer};
use crate::completion::FinishReason;
use crate::values::{Source, Spelling};

/// The tokens that the model gets to finish a value without the mask.
const MAX_FREE_TOKENS: usize = 48;
/// Only within its first tokens is a scalar abandoned as unlikely.
const MAX_SCORED_TOKENS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Under the mask, until it would override the model.
    Unaltered,
    /// Without the mask.
    Free,
    Masked,
    /// Under the mask, as whole words of the source.
    Span,
}

/// A scalar of which at least the first byte is written.
#[derive(Clone)]
pub(super) struct Scalar {
    pub cursor: Cursor,
    /// Its offset in `cursor.text`, which has the escapes that the model left out.
    pub start: usize,
    /// The model's own bytes.
    pub raw: Vec<u8>,
    /// Whether the schema's forced tokens are taken without asking the model.
    pub skips_forced_tokens: bool,
}

pub(super) enum Progress {
    Complete(Scalar),
    /// In `Mode::Unaltered`: the mask refuses the model's next token.
    Overridden(Scalar),
    /// The scalar became too unlikely or too long, or has no continuation in this mode.
    Abandoned,
}

impl Progress {
    pub fn into_complete(self) -> Option<Scalar> {
        match self {
            Progress::Complete(scalar) => Some(scalar),
            _ => None,
        }
    }
}

/// What a token does to a scalar.
struct Step {
    /// How many of the token's bytes belong to the scalar.
    length: usize,
    /// Those bytes as JSON.
    text: Vec<u8>,
    is_last: bool,
}

impl Scalar {
    pub fn get_text(&self) -> &[u8] {
        &self.cursor.text[self.start..]
    }

    pub fn is_string(&self) -> bool {
        self.raw.starts_with(b"\"")
    }

    pub fn is_literal(&self) -> bool {
        self.raw[0].is_ascii_lowercase()
    }

    pub fn get_kind(&self) -> ValueKind {
        match self.is_string() {
            true => ValueKind::String,
            false => ValueKind::Number,
        }
    }

    pub fn to_spelling(&self) -> Spelling {
        Spelling::new(&self.raw, self.get_text())
    }

    /// `None` for a token that cannot follow in any mode.
    fn plan_step(&self, next: &Continuation<'_>) -> Option<Step> {
        let tail = next.tail;
        if self.is_string() {
            return (!next.token.is_control).then(|| self.plan_string_step(tail));
        }
        let (length, is_last) = if self.is_literal() {
            let remaining_length = 4 + usize::from(self.raw[0] == b'f') - self.raw.len();
            let length = tail.len().min(remaining_length);
            (length, length == remaining_length)
        } else {
            let is_end = |index: &usize| match tail[*index..] {
                [b',', next, ..] => !next.is_ascii_digit(),
                [b' ', next, ..] => b" ,]}\n".contains(&next),
                [byte, ..] => b",]}\"\n\r\t".contains(&byte),
                [] => false,
            };
            let end = (0..tail.len()).find(is_end);
            (
                end.unwrap_or(tail.len()),
                end.is_some() || next.token.is_control,
            )
        };
        let text = tail[..length].to_vec();
        (is_last || !next.token.is_control).then_some(Step {
            length,
            text,
            is_last,
        })
    }

    /// Escapes a control character, and a backslash that starts no escape.
    fn plan_string_step(&self, tail: &[u8]) -> Step {
        let backslashes = self.get_text().iter().rev().take_while(|&&it| it == b'\\');
        let (mut is_escaped, mut text) = (backslashes.count() % 2 == 1, Vec::new());
        for (index, &byte) in tail.iter().enumerate() {
            if is_escaped && !b"\"\\/bfnrtu".contains(&byte) {
                text.push(b'\\');
                is_escaped = false;
            }
            match byte {
                b'\n' => text.extend(b"\\n"),
                b'\t' => text.extend(b"\\t"),
                ..b' ' => text.extend(format!("\\u{byte:04x}").bytes()),
                _ => text.push(byte),
            }
            if byte == b'"' && !is_escaped {
                return Step {
                    length: index + 1,
                    text,
                    is_last: true,
                };
            }
            is_escaped = byte == b'\\' && !is_escaped;
        }
        Step {
            length: tail.len(),
            text,
            is_last: false,
        }
    }

    fn is_allowed(&self, writer: &mut Writer, step: &Step) -> bool {
        let (matchers, text) = (writer.get_matchers(), &self.cursor.text);
        match (self.is_string(), step.is_last) {
            (false, true) => matchers.allows_value(text, &step.text),
            // Some layouts allow a space after a number, but it is no part of the number.
            (false, false) if step.text.iter().any(|it| b" ,".contains(it)) => false,
            _ => matchers.allows(text, &step.text),
        }
    }

    /// Whether the string so far is a word of the source with a symbol after it, as `A` is in `A-`.
    /// The model must then be asked, although only `A+` can follow.
    fn may_be_copy(&self, source: &Source<'_>) -> bool {
        let spans = source.list_spans(&self.to_spelling().value);
        spans
            .iter()
            .any(|span| source.text[span.end..].starts_with(['+', '-', '#']))
    }

    fn is_in_source(&self, source: &Source<'_>, next: &Continuation<'_>, step: &Step) -> bool {
        let raw = [&self.raw, &next.tail[..step.length]].concat();
        let spelling = Spelling::new(&raw, &[self.get_text(), &step.text].concat());
        match step.is_last {
            true => source.find_span(&spelling).is_some(),
            false => source.has_span_prefix(&spelling),
        }
    }

    fn apply_step(&mut self, next: &Continuation<'_>, step: &Step) {
        let bytes = &next.tail[..step.length];
        self.raw.extend_from_slice(bytes);
        self.cursor.text.extend_from_slice(&step.text);
        match step.is_last {
            true => self.cursor.pending.extend_from_slice(bytes),
            false => self.cursor.push_token(next.token),
        }
    }
}

/// Abandons the scalar when its cursor's log-probability is below `min_log_probability`.
pub(super) async fn write_scalar(
    writer: &mut Writer,
    source: &Source<'_>,
    mut scalar: Scalar,
    mode: Mode,
    min_log_probability: f32,
) -> Result<Progress, Halt> {
    for step_count in 1.. {
        if mode == Mode::Free
            && (step_count > MAX_FREE_TOKENS || writer.count_remaining_tokens(&scalar.cursor) <= 1)
        {
            return Ok(Progress::Abandoned);
        }
        if step_count % 16 == 0 && scalar.is_string() && is_degenerate(scalar.get_text(), source) {
            return Err(Halt::Finished(FinishReason::Repetition, scalar.cursor));
        }
        if scalar.skips_forced_tokens && mode != Mode::Free && !scalar.may_be_copy(source) {
            append_forced_content(writer, &mut scalar)?;
        }
        let row = writer
            .load_row(&mut scalar.cursor, mode != Mode::Free)
            .await?;
        let pending = scalar.cursor.pending.clone();
        let plan_step = |next| Some((next, scalar.plan_step(&next)?));
        let mut chosen = None;
        if matches!(mode, Mode::Unaltered | Mode::Free) && !scalar.is_literal() {
            chosen = row.list_preferred(&pending).find_map(plan_step);
            if let Some((next, step)) = &mut chosen
                && is_comma_in_number(writer, source, &scalar, next).await?
            {
                let text = next.tail.to_vec();
                *step = Step {
                    length: text.len(),
                    text,
                    is_last: false,
                };
            }
            if mode == Mode::Unaltered
                && (chosen.as_ref()).is_some_and(|(_, step)| !scalar.is_allowed(writer, step))
            {
                return Ok(Progress::Overridden(scalar));
            }
        }
        if mode != Mode::Free && (chosen.is_none() || row.sampled_token.is_some()) {
            // A model would write by `\u` escapes what it was refused, in a form that it cannot read.
            let is_evasion = |next: &Continuation<'_>| {
                mode == Mode::Masked
                    && next.tail.contains(&b'\\')
                    && next.token.id != row.tokens[0].id
            };
            let choices = || row.list_choices(&pending);
            let choices = choices()
                .filter(|it| !is_evasion(it))
                .chain(choices().filter(is_evasion));
            chosen = choices.filter_map(plan_step).find(|(next, step)| {
                (mode != Mode::Span || scalar.is_in_source(source, next, step))
                    && scalar.is_allowed(writer, step)
            });
        }
        let Some((next, mut step)) = chosen else {
            if mode == Mode::Span || mode == Mode::Free {
                return Ok(Progress::Abandoned);
            } else if !pending.is_empty() {
                writer.flush(&mut scalar.cursor);
                continue;
            } else if scalar.is_string() || scalar.is_literal() {
                return Err(MatchError::EmptyMask.into());
            }
            // The mask's best token ends this number and has more bytes than a step can take.
            return Ok(Progress::Complete(scalar));
        };
        if step.is_last && scalar.is_string() && mode != Mode::Free {
            step.text.insert(step.text.len() - 1, b'\\');
            let content = Spelling::new(&scalar.raw, &[scalar.get_text(), &step.text].concat());
            if source.has_inner_quote(&content.value)
                && writer
                    .get_matchers()
                    .allows(&scalar.cursor.text, &step.text)
            {
                scalar.raw.extend_from_slice(&step.text);
                scalar.cursor.take_bytes(&step.text);
                writer.flush(&mut scalar.cursor);
                continue;
            }
            step.text.remove(step.text.len() - 2);
        }
        // A token that could have been forced has no probability, whether or not it was.
        if scalar.skips_forced_tokens
            && !writer.session.uses_forced_tokens
            && mode != Mode::Free
            && pending.is_empty()
            && !step.is_last
            && !list_forced_content(writer.get_matchers(), &scalar.cursor.text)?.is_empty()
        {
            (scalar.cursor).add_log_probability(-next.token.log_probability);
        }
        scalar.apply_step(&next, &step);
        if step.is_last && step.length == 0 {
            let is_end =
                |it: &Continuation<'_>| scalar.plan_step(it).is_some_and(|it| it.length == 0);
            let probability = row.sum_probabilities(&pending, is_end);
            (scalar.cursor).add_log_probability(probability.max(f32::MIN_POSITIVE).ln());
        }
        // A long string is unlikely for its length alone.
        let is_short = step_count <= MAX_SCORED_TOKENS || mode == Mode::Span;
        if is_short && scalar.cursor.get_log_probability() < min_log_probability {
            break;
        } else if step.is_last {
            return Ok(Progress::Complete(scalar));
        }
    }
    Ok(Progress::Abandoned)
}

/// The forced tokens after `text` that lie inside a string.
fn list_forced_content(matchers: &mut Matchers, text: &[u8]) -> Result<Vec<TokenId>, MatchError> {
    let matcher = matchers.strict.seek(text)?;
    let tokens = matcher.forced_tokens().into_iter();
    let vocabulary = matcher.constraint().vocabulary();
    Ok(tokens
        .take_while(|&it| !vocabulary.token_bytes(it).contains(&b'"'))
        .collect())
}

fn append_forced_content(writer: &mut Writer, scalar: &mut Scalar) -> Result<(), Halt> {
    let length = scalar.cursor.text.len();
    writer.append_forced_tokens(&mut scalar.cursor, list_forced_content)?;
    scalar.raw.extend_from_slice(&scalar.cursor.text[length..]);
    Ok(())
}

/// Whether `next` is a comma that digits follow, as in `1,234.50`. In a list, `[1,234]` is two items
/// unless the source holds that number.
async fn is_comma_in_number(
    writer: &mut Writer,
    source: &Source<'_>,
    scalar: &Scalar,
    next: &Continuation<'_>,
) -> Result<bool, Halt> {
    if scalar.is_string() || next.tail != b"," {
        return Ok(false);
    }
    let mut cursor = scalar.cursor.clone();
    let mut digits = Vec::new();
    cursor.push_token(next.token);
    let is_item = !cursor.text[..scalar.start].trim_ascii_end().ends_with(b":") && scalar.start > 0;
    while digits.len() <= 3 && writer.count_remaining_tokens(&cursor) > 0 {
        let row = writer.load_row(&mut cursor, false).await?;
        let token = &row.tokens[0];
        let length = token
            .bytes
            .iter()
            .take_while(|it| it.is_ascii_digit())
            .count();
        digits.extend_from_slice(&token.bytes[..length]);
        if !is_item || length == 0 || length < token.bytes.len() {
            break;
        }
        cursor.push_token(token);
    }
    let number = [&scalar.raw[..], b",", &digits].concat();
    Ok(!digits.is_empty()
        && (!is_item || source.has_number_prefix(&String::from_utf8_lossy(&number))))
}
