//! Makes a candidate of a written scalar, with what the text and the examples say for it.

use std::ops::Range;

use super::{Proposal, ValueWriter, is_equal};
use crate::grounding::{Candidate, Evidence, Support, measure_mention};
use crate::policy::scalar::Scalar;
use crate::values::{FieldKind, fold};

/// A string counts as composed from this many words.
const MIN_COMPOSED_WORDS: usize = 6;

impl ValueWriter<'_> {
    pub(super) fn create_proposal(
        &self,
        scalar: &Scalar,
        json: String,
        spans: Vec<Range<usize>>,
    ) -> Proposal {
        let mut cursor = scalar.cursor.clone();
        cursor.text.splice(scalar.start.., json.bytes());
        let no_evidence = Evidence::default();
        let evidence = self.evidence.unwrap_or(&no_evidence);
        let likelihood = (cursor.get_log_probability() - self.base - self.presence).min(0.0);
        let mut candidate = Candidate {
            presence: self.presence,
            likelihood,
            verification: None,
            choice_probability: None,
            is_later_item: self.is_later_item && self.field.has_rival,
            is_unrivalled: !self.field.has_rival,
            support: self.classify_support(&json, !spans.is_empty()),
            spans,
            derived_rate: evidence.get_derived_rate(self.pointer, self.field),
            json,
            error: None,
            clip: None,
        };
        if matches!(candidate.support, Support::Judgement(_)) {
            candidate.spans.clear();
        }
        if self.is_hallucinated(&candidate) {
            candidate.support = Support::Hallucinated;
        }
        Proposal {
            cursor,
            candidate,
            is_repeat: false,
        }
    }

    fn classify_support(&self, json: &str, is_in_text: bool) -> Support {
        let field = self.field;
        let is_long = field.kind == FieldKind::Text && count_words(json) >= MIN_COMPOSED_WORDS;
        // A summary may copy a sentence. An item that is as long is more often a whole list.
        let is_copied_field = self
            .evidence
            .is_some_and(|it| it.is_copied_field(self.pointer, field));
        match field.kind {
            FieldKind::Choice | FieldKind::Boolean => {
                Support::Judgement(measure_mention(field, json, self.source.text))
            }
            _ if field.listed_count > 0 && !is_in_text => Support::Judgement(0.0),
            _ if is_in_text && (!is_long || is_copied_field || field.is_item) => Support::Span,
            _ if is_long && !field.is_item => Support::Composed,
            _ if field.default.as_ref().is_some_and(|it| is_equal(it, json)) => Support::Worded,
            FieldKind::Text => Support::Worded,
            _ => Support::Derived,
        }
    }

    fn is_hallucinated(&self, candidate: &Candidate) -> bool {
        let (field, json) = (self.field, &candidate.json);
        let Some(evidence) = self.evidence.filter(|_| field.is_verbatim != Some(false)) else {
            return false;
        };
        let is_default = field.default.as_ref().is_some_and(|it| is_equal(it, json));
        if is_default || matches!(candidate.support, Support::Span | Support::Judgement(_)) {
            return false;
        }
        let is_in_examples = evidence.is_in_examples(self.pointer, json);
        match field.kind {
            FieldKind::Address => true,
            // It may be derived, so one signal is not enough.
            kind if kind.is_normalized() => {
                let prefers_null =
                    self.null_probability > (candidate.presence + candidate.likelihood).exp();
                // Where the examples' values are derived, an equal one is no copy.
                let is_copy = is_in_examples && candidate.derived_rate < 0.5;
                (prefers_null || is_copy) && !self.source.has_number_or_date()
            }
            FieldKind::Text | FieldKind::Code if self.source.list_spans(json).is_empty() => {
                // A model that has no value repeats the prompt, or quotes null.
                ["null", &field.name, &field.description]
                    .iter()
                    .any(|it| !it.is_empty() && fold(it) == fold(json))
                    || evidence.is_in_prompt(json)
                    || (is_in_examples
                        && evidence.is_copied_field(self.pointer, field)
                        && candidate.compute_score() < 0.0)
            }
            _ => false,
        }
    }
}

/// Two characters of a script without spaces count as a word.
fn count_words(text: &str) -> usize {
    let unspaced_count = text
        .chars()
        .filter(|it| ('\u{3040}'..='\u{9fff}').contains(it))
        .count();
    text.split_whitespace().count().max(unspaced_count / 2)
}
