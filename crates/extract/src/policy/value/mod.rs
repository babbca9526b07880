//! Writes the candidates for one scalar.
//!
//! One rule keeps the mask from altering a value. Where it overrides the model, the model finishes
//! the value without it, and code reads that spelling. If the schema allows the reading, it is the
//! value. Otherwise the masked value stands only if it is the same in another spelling.

mod alternatives;
mod support;

use maskwright_contract::to_line;
use maskwright_normalize::Number;

use super::cursor::Cursor;
use super::opening::{Opening, open_value};
use super::scalar::{Mode, Progress, Scalar, write_scalar};
use super::writer::{Halt, Writer};
use crate::grounding::{Candidate, Clip, Evidence, MIN_LOG_PROBABILITY, Support};
use crate::values::{
    Field, FieldKind, Mention, Reading, Source, Spelling, fold, is_same_value, list_mentions,
    read_spelling,
};

/// From this log-probability, a number outside an `enum` counts as altered even if the text lacks it.
const MIN_OWN_LOG_PROBABILITY: f32 = -1.0;
/// By more log-probability than this, a number is the model's own even if one in the text starts alike.
const MAX_FRAGMENT_MARGIN: f32 = 5.5;
/// By this log-probability a word of the text must beat every `enum` string to count as altered.
const MIN_COPY_MARGIN: f32 = 2.0;

/// A candidate, and the cursor after it.
pub(super) struct Proposal {
    pub cursor: Cursor,
    pub candidate: Candidate,
    /// Whether it repeats an earlier item under `uniqueItems`. The schema then refuses its text.
    pub is_repeat: bool,
}

/// What is needed to write the value at one pointer.
pub(super) struct ValueWriter<'a> {
    pub writer: &'a mut Writer,
    pub source: &'a Source<'a>,
    /// `None` without grounding.
    pub evidence: Option<&'a Evidence>,
    pub pointer: &'a str,
    pub field: &'a Field,
    /// The cursor's log-probability before the choice between a value and none.
    pub base: f32,
    pub presence: f32,
    /// The probability of null, also where the schema refuses it.
    pub null_probability: f32,
    pub is_later_item: bool,
    /// The items before this one, under `uniqueItems`.
    pub earlier_items: Vec<String>,
}

impl ValueWriter<'_> {
    /// `start` is the cursor from which `scalar` was opened. The result is empty only if
    /// `may_abandon` is set, and then if no value is likely.
    pub async fn write_proposals(
        &mut self,
        start: &Cursor,
        scalar: Scalar,
        may_abandon: bool,
    ) -> Result<Vec<Proposal>, Halt> {
        let mentions = self
            .field
            .kind
            .is_normalized()
            .then(|| list_mentions(self.field, self.source));
        let mentions = mentions.unwrap_or_default();
        let floor = self.base + MIN_LOG_PROBABILITY;
        let minimum = if may_abandon {
            floor
        } else {
            f32::NEG_INFINITY
        };
        let mut proposals = Vec::from_iter(
            self.write_preferred(start, scalar, minimum, &mentions)
                .await?,
        );
        let first = proposals.first();
        let is_settled = first.is_some_and(|it| {
            it.is_repeat
                || !it.candidate.spans.is_empty()
                || (it.candidate.support == Support::Composed && it.candidate.compute_score() > 0.0)
        });
        let is_greedy = start
            .row
            .as_ref()
            .is_none_or(|it| it.sampled_token.is_none());
        let derived_rate = self
            .evidence
            .map(|it| it.get_derived_rate(self.pointer, self.field));
        let is_extracted = derived_rate.is_some_and(|it| it < 0.5) && self.field.listed_count == 0;
        let alternative = match self.field.kind {
            _ if is_settled => None,
            FieldKind::Choice
                if is_greedy
                    && first.is_none_or(|it| {
                        it.candidate.clip.is_none() && it.candidate.support != Support::Hallucinated
                    }) =>
            {
                let choice = self.write_choice(start, minimum, |_| true).await?;
                proposals.retain(|_| choice.is_none());
                choice
            }
            FieldKind::Text | FieldKind::Address | FieldKind::Code if is_extracted => {
                self.write_span(start, minimum.max(floor - 6.0)).await?
            }
            kind if is_extracted && kind.is_normalized() => {
                self.write_mention(start, &mentions, minimum.max(floor - 6.0))
                    .await?
            }
            _ => None,
        };
        if let Some(whole) = &alternative {
            proposals.retain(|it| !self.is_fragment(&it.candidate, &whole.candidate));
        }
        proposals.extend(alternative);
        Ok(proposals)
    }

    /// Whether `own` is a copy of `whole` that broke off: at an accent, after leading zeros or
    /// before a scale word.
    fn is_fragment(&self, own: &Candidate, whole: &Candidate) -> bool {
        let (part, Some(span)) = (fold(&own.json), whole.spans.first()) else {
            return false;
        };
        let spelling = fold(&self.source.text[span.clone()]);
        let is_start = !part.is_empty()
            && (spelling.starts_with(&part) || fold(&whole.json).starts_with(&part));
        is_start
            && match self.field.kind {
                FieldKind::Number => {
                    spelling.len() > 2 && own.likelihood - whole.likelihood < MAX_FRAGMENT_MARGIN
                }
                _ => own.json.is_ascii() && !whole.json.is_ascii(),
            }
    }

    async fn write(&mut self, scalar: Scalar, mode: Mode, minimum: f32) -> Result<Progress, Halt> {
        write_scalar(self.writer, self.source, scalar, mode, minimum).await
    }

    async fn reopen(&mut self, start: &Cursor, is_string: bool) -> Result<Option<Scalar>, Halt> {
        let filter = |symbol| match is_string {
            true => symbol == b'"',
            false => !b"n{[".contains(&symbol),
        };
        let opening =
            open_value(self.writer, start.clone(), self.field.kind, false, filter).await?;
        Ok(opening.and_then(|it| match it {
            Opening::Scalar(scalar) => Some(scalar),
            Opening::Container(_) => None,
        }))
    }

    /// The value that the model writes by itself.
    async fn write_preferred(
        &mut self,
        start: &Cursor,
        scalar: Scalar,
        minimum: f32,
        mentions: &[Mention],
    ) -> Result<Option<Proposal>, Halt> {
        let is_allowed = self.writer.get_matchers().allows(&scalar.cursor.text, b"");
        let progress = match is_allowed {
            true => self.write(scalar, Mode::Unaltered, minimum).await?,
            false => Progress::Overridden(scalar),
        };
        let (free, masked) = match progress {
            Progress::Abandoned => return Ok(None),
            Progress::Complete(scalar) => (Some(scalar.clone()), Some(scalar)),
            Progress::Overridden(scalar) => {
                let free = match self.is_alterable(&scalar) {
                    true => self
                        .write(scalar.clone(), Mode::Free, minimum)
                        .await?
                        .into_complete(),
                    false => None,
                };
                if let Some(proposal) = free.as_ref().and_then(|it| self.propose(it, mentions)) {
                    return Ok(Some(proposal));
                }
                let is_alterable = self.is_alterable(&scalar);
                let scalar = if is_allowed {
                    Some(scalar)
                } else {
                    self.reopen(start, false).await?
                };
                let Some(scalar) = scalar else {
                    return Ok(None);
                };
                // A likely value that the schema refuses must be reported, however unlikely its masked form is.
                let minimum = if free.is_some() {
                    f32::NEG_INFINITY
                } else {
                    minimum
                };
                let masked = self
                    .write(scalar, Mode::Masked, minimum)
                    .await?
                    .into_complete();
                (free.or(masked.clone().filter(|_| !is_alterable)), masked)
            }
        };
        let Some(masked) = masked else {
            return Ok(None);
        };
        let is_unaltered = free.as_ref().is_some_and(|it| it.raw == masked.raw);
        if let Some(proposal) = is_unaltered
            .then(|| self.propose(&masked, mentions))
            .flatten()
        {
            return Ok(Some(proposal));
        }
        Ok(Some(self.propose_masked(free.as_ref(), masked, mentions)))
    }

    /// Whether an override at `scalar` can alter a value. Classifying a text does not, unless the
    /// model is copying, and nor does the span that `x-verbatim` asks for.
    fn is_alterable(&mut self, scalar: &Scalar) -> bool {
        let (row, pending) = (&scalar.cursor.row, &scalar.cursor.pending);
        let next = row
            .as_ref()
            .and_then(|it| it.list_preferred(pending).find(|it| !it.token.is_control));
        let tail = next.map_or(&[][..], |it| it.tail);
        if self.field.listed_count == 1 {
            return false;
        } else if self.field.listed_count > 0 && !scalar.is_string() {
            return true;
        } else if self.field.listed_count > 0 && self.field.kind != FieldKind::Number {
            let raw = [&scalar.raw, tail].concat();
            let content = raw
                .iter()
                .skip(1)
                .position(|&it| it == b'"')
                .map_or(&raw[..], |it| &raw[..=it]);
            return self.field.is_unique_item
                || self
                    .source
                    .has_span_prefix(&Spelling::new(content, content));
        }
        self.field.is_verbatim != Some(true)
            || self.field.kind.is_normalized()
            || self
                .writer
                .get_matchers()
                .is_limited(&scalar.cursor.text, tail, scalar.get_kind())
    }

    /// `None` unless code reads `scalar` as a value that the schema allows.
    fn propose(&mut self, scalar: &Scalar, mentions: &[Mention]) -> Option<Proposal> {
        let written = String::from_utf8_lossy(scalar.get_text()).into_owned();
        if scalar.is_literal() {
            return Some(self.create_proposal(scalar, written, Vec::new()));
        }
        let spelling = scalar.to_spelling();
        let reading = read_spelling(self.field, &spelling, self.source, mentions)?;
        let json = reading.json.clone().ok()?;
        // The model's own escapes stay.
        let is_unchanged = spelling.is_quoted && json == to_line(&spelling.value);
        let jsons = (is_unchanged.then_some(written).into_iter())
            .chain([json])
            .chain(reading.list_respellings(self.field, &spelling, self.source));
        let prefix = &scalar.cursor.text[..scalar.start];
        for json in jsons {
            let is_repeat = self.earlier_items.iter().any(|it| is_equal(it, &json));
            if is_repeat
                || self
                    .writer
                    .get_matchers()
                    .allows_value(prefix, json.as_bytes())
            {
                let proposal = self.create_proposal(scalar, json, reading.spans);
                return Some(Proposal {
                    is_repeat,
                    ..proposal
                });
            }
        }
        None
    }

    /// The masked value, where the schema refuses the model's own. `free` is `None` if the model did
    /// not finish that.
    fn propose_masked(
        &mut self,
        free: Option<&Scalar>,
        masked: Scalar,
        mentions: &[Mention],
    ) -> Proposal {
        let json = String::from_utf8_lossy(masked.get_text()).into_owned();
        let mut proposal = self.create_proposal(&masked, json.clone(), Vec::new());
        let clip = Clip {
            pointer: self.pointer.to_owned(),
            kind: masked.get_kind(),
            value: Some(json.clone()),
        };
        let is_choice = self.field.listed_count > 0;
        let Some(free) = free else {
            proposal.candidate.clip = (!is_choice).then_some(clip);
            return proposal;
        };
        let (spelling, masked_value) = (free.to_spelling(), masked.to_spelling().value);
        let reading = read_spelling(self.field, &spelling, self.source, mentions);
        let is_unread = reading.is_none() && free.raw == masked.raw;
        // A model that writes `"N/A"` for a number has no value that could be altered.
        if reading.is_none() && !masked.is_string() && !spelling.value.contains(char::is_numeric) {
            self.null_probability = 1.0;
            return self
                .propose(&masked, mentions)
                .unwrap_or_else(|| self.create_proposal(&masked, json, Vec::new()));
        }
        let Reading { json: value, spans } = reading.unwrap_or(Reading {
            json: Ok(String::new()),
            spans: Vec::new(),
        });
        let is_altered = if is_choice && !free.is_string() {
            // A rating is a classification too, unless the model has a number of its own.
            let minimum = MIN_OWN_LOG_PROBABILITY
                - if spans.is_empty() {
                    0.0
                } else {
                    MIN_COPY_MARGIN
                };
            spelling.value.parse::<Number>().is_ok()
                && free.cursor.get_log_probability() - self.base > minimum
        } else if is_choice {
            let word = fold(&spelling.value);
            // A member is the same word, a form of it, or one of its words. `A-` is not `A+`.
            let is_related = |choice: &String| match fold(choice) {
                folded if folded == word => is_same_value(choice, &spelling.value, self.source),
                folded => {
                    let has_word = |text: &str, word: &str| {
                        !Source::new(text, self.source.get_conventions().clone())
                            .list_spans(word)
                            .is_empty()
                    };
                    folded.starts_with(&word)
                        || word.starts_with(&folded)
                        || has_word(choice, &spelling.value)
                        || has_word(&spelling.value, choice)
                }
            };
            let is_mentioned =
                fold(&masked_value) != word && !self.source.list_spans(&masked_value).is_empty();
            let margin = free.cursor.get_log_probability() - masked.cursor.get_log_probability();
            !spans.is_empty()
                && margin > MIN_COPY_MARGIN
                && !is_mentioned
                && !self.field.choices.iter().any(is_related)
        } else {
            let is_same = !self.field.kind.is_normalized()
                && is_same_value(&spelling.value, &masked_value, self.source);
            !(is_unread || is_same)
        };
        if is_altered
            && is_choice
            && free.is_string()
            && self.field.is_nullable
            && self.evidence.is_some()
        {
            // The text has none of the choices.
            proposal.candidate.support = Support::Hallucinated;
        } else if is_altered || !is_choice {
            // The candidate is the model's value, whose probability decides whether it is reported.
            proposal.candidate = Candidate {
                json,
                clip: is_altered.then_some(clip),
                error: value.err(),
                ..self
                    .create_proposal(free, to_line(&spelling.value), spans)
                    .candidate
            };
        }
        proposal
    }
}

fn is_equal(first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(maskwright_contract::parse);
    first.is_ok_and(|first| second.is_ok_and(|it| maskwright_contract::same_value(&first, &it)))
}
