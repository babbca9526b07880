//! Candidates that the text or the schema supports, for a field whose own candidate it does not.

use maskwright_contract::to_line;

use super::{Proposal, ValueWriter};
use crate::policy::choices::{Choice, search_choices};
use crate::policy::cursor::Cursor;
use crate::policy::scalar::Mode;
use crate::policy::writer::Halt;
use crate::values::{FieldKind, Mention};

/// Larger `enum`s and longer lists of mentions are not searched.
const MAX_CHOICES: usize = 1024;

impl ValueWriter<'_> {
    /// The likeliest string that is whole words of the text.
    pub(super) async fn write_span(
        &mut self,
        start: &Cursor,
        minimum: f32,
    ) -> Result<Option<Proposal>, Halt> {
        let Some(scalar) = self.reopen(start, true).await? else {
            return Ok(None);
        };
        let scalar = self
            .write(scalar, Mode::Span, minimum)
            .await?
            .into_complete();
        Ok(scalar.and_then(|it| self.propose(&it, &[])))
    }

    /// The likeliest of the text's numbers or dates.
    pub(super) async fn write_mention(
        &mut self,
        start: &Cursor,
        mentions: &[Mention],
        minimum: f32,
    ) -> Result<Option<Proposal>, Halt> {
        let is_string = self.field.kind != FieldKind::Number;
        let mut spellings = Vec::new();
        for mention in mentions.iter().take(MAX_CHOICES) {
            let text = &self.source.text[mention.range.clone()];
            let digits = text.trim_matches(|it: char| !it.is_ascii_digit());
            // One digit does not stand for a number with a scale word.
            let digits = if digits.len() > 1 { digits } else { "" };
            let forms = [if is_string { text } else { digits }]
                .into_iter()
                .chain(mention.value.as_deref());
            spellings.extend(forms.filter(|it| !it.is_empty()).map(|it| {
                if is_string {
                    to_line(it)
                } else {
                    it.to_owned()
                }
            }));
        }
        let choices = Vec::from_iter(spellings.iter().map(|it| Choice::new(it, 0.0)));
        let Some(scalar) = self
            .reopen(start, is_string)
            .await?
            .filter(|_| !choices.is_empty())
        else {
            return Ok(None);
        };
        // A number's first digit is part of the search.
        let mut root = scalar.clone();
        if !scalar.is_string() {
            root.cursor.pending.pop();
            root.cursor.text.pop();
            root.raw.clear();
        }
        let Some((_, found, _)) =
            search_choices(self.writer, root, &choices, false, minimum).await?
        else {
            return Ok(None);
        };
        if let Some(proposal) = self.propose(&found, mentions) {
            return Ok(Some(proposal));
        }
        // The schema needs some value in the text, although the record will stop.
        let masked = self
            .write(scalar, Mode::Masked, f32::NEG_INFINITY)
            .await?
            .into_complete();
        Ok(masked.map(|it| self.propose_masked(Some(&found), it, mentions)))
    }

    /// Of the `enum` strings whose JSON passes `filter`, the one with the best sum of log-probability
    /// and bonus.
    pub async fn write_choice(
        &mut self,
        start: &Cursor,
        minimum: f32,
        filter: impl Fn(&str) -> bool,
    ) -> Result<Option<Proposal>, Halt> {
        let field = self.field;
        let Some(evidence) = self.evidence.filter(|_| field.choices.len() <= MAX_CHOICES) else {
            return Ok(None);
        };
        let Some(root) = self.reopen(start, true).await? else {
            return Ok(None);
        };
        let bonuses = evidence.compute_choice_bonuses(self.pointer, field, self.source.text);
        let mut members = Vec::from_iter(field.choices.iter().map(to_line).zip(bonuses));
        let prefix = &root.cursor.text[..root.start];
        members.retain(|(json, _)| self.writer.get_matchers().allows(prefix, json.as_bytes()));
        // A member that the filter refuses still competes for the probability.
        for (_, bonus) in members.iter_mut().filter(|it| !filter(&it.0)) {
            *bonus = f32::NEG_INFINITY;
        }
        let choices = Vec::from_iter(
            members
                .iter()
                .map(|(json, bonus)| Choice::new(json, *bonus)),
        );
        let Some((index, mut scalar, probability)) =
            search_choices(self.writer, root, &choices, true, minimum).await?
        else {
            return Ok(None);
        };
        // Members that differ only in case have one spelling in the search.
        let exact = members.iter().find(|it| it.0.as_bytes() == scalar.raw);
        let json = &exact.unwrap_or(&members[index]).0;
        scalar.raw = json.as_bytes()[..scalar.raw.len()].to_vec();
        scalar
            .cursor
            .text
            .splice(scalar.start.., scalar.raw.iter().copied());
        if scalar.raw.len() < json.len() {
            let rest = &json.as_bytes()[scalar.raw.len()..json.len() - 1];
            scalar.raw.extend_from_slice(rest);
            let log_probability = scalar.cursor.get_log_probability();
            if !rest.is_empty() {
                scalar
                    .cursor
                    .push_bytes(rest, &self.writer.session.vocabulary);
            }
            let Some(complete) = self
                .write(scalar, Mode::Masked, f32::NEG_INFINITY)
                .await?
                .into_complete()
            else {
                return Ok(None);
            };
            scalar = complete;
            scalar
                .cursor
                .add_log_probability(log_probability - scalar.cursor.get_log_probability());
        }
        let mut proposal = self.create_proposal(&scalar, json.clone(), Vec::new());
        proposal.candidate.choice_probability = Some(probability);
        Ok(Some(proposal))
    }
}
