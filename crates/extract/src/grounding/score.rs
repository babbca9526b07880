//! Rates one candidate.
//!
//! The weights are those of a logistic regression on whether a candidate is correct. The manual's
//! page on accuracy gives the tasks and the method.

use super::candidate::{Absence, Candidate, Slot, Support};

/// A candidate that the model did not prefer is abandoned below this log-probability.
pub(crate) const MIN_LOG_PROBABILITY: f32 = -7.0;
/// Before any example, this fraction of a field's values is taken to be derived.
pub(super) const PRIOR_DERIVED_RATE: f32 = 0.1;
/// A field whose rate is below this is copied from the text. It takes two examples.
pub(super) const MAX_COPIED_RATE: f32 = 0.045;
/// An `enum` string or a Boolean counts as mentioned from this coverage.
pub(super) const MIN_COVERAGE: f32 = 0.3;
/// The score that a value needs if a better one has the same words.
pub(super) const MIN_SHARED_SCORE: f32 = 1.5;

/// Below either log-probability, of itself or of a required string, a union's branch is given up.
const MIN_BRANCH_PRESENCE: f32 = -2.0;
const MIN_BRANCH_LIKELIHOOD: f32 = -0.75;

const BIAS: f32 = -0.5;
const PRESENCE_WEIGHT: f32 = 0.1;
const LIKELIHOOD_WEIGHT: f32 = 0.53;
const LATER_ITEM_WEIGHT: f32 = -1.2;
const DERIVED_RATE_WEIGHT: f32 = 0.75;
const SPAN_WEIGHT: f32 = 1.45;
const VERIFICATION_WEIGHT: f32 = 0.7;
/// What an unverified span is taken to score in the reverse question.
pub(crate) const TYPICAL_VERIFICATION: f32 = -1.2;

fn to_log_odds(log_probability: f32) -> f32 {
    (log_probability - (1.0 - log_probability.exp()).max(1e-4).ln()).clamp(-8.0, 5.0)
}

impl Candidate {
    fn get_log_probability(&self) -> f32 {
        self.presence + self.likelihood
    }

    /// Whether the model would rather write a value than none.
    pub(crate) fn is_preferred(&self) -> bool {
        self.presence > -std::f32::consts::LN_2
    }

    /// Positive if the candidate is a better answer than its absence.
    pub fn compute_score(&self) -> f32 {
        let base = BIAS
            + PRESENCE_WEIGHT * self.presence
            + LIKELIHOOD_WEIGHT * to_log_odds(self.likelihood)
            + LATER_ITEM_WEIGHT * f32::from(self.is_later_item);
        let derived_score = base + DERIVED_RATE_WEIGHT * self.derived_rate.ln();
        let is_copied_field = self.derived_rate < MAX_COPIED_RATE;
        // What a model writes by itself stands unless it is unlikely.
        let own_score = 2.0 * self.presence + 0.5 * self.likelihood + 1.2;
        match self.support {
            // The regression is fitted where fields compete, and most errors are a wrong field.
            Support::Span if self.is_unrivalled && own_score > 0.0 => {
                own_score.max(base + SPAN_WEIGHT)
            }
            Support::Span => {
                base + SPAN_WEIGHT
                    + VERIFICATION_WEIGHT * self.verification.unwrap_or(TYPICAL_VERIFICATION)
            }
            Support::Derived if self.derived_rate > 0.7 => to_log_odds(self.presence),
            Support::Derived => derived_score,
            Support::Worded | Support::Composed if is_copied_field => derived_score,
            Support::Worded if self.derived_rate > 0.7 => to_log_odds(self.presence),
            // A model has several words for one thing, so this asks less of the likelihood.
            Support::Worded => derived_score.max(own_score),
            // The likelihood of a long string says nothing but its length, unless it is a copy.
            Support::Composed if self.spans.is_empty() => self.presence + 3.5,
            Support::Composed => self.get_log_probability() + 4.2,
            Support::Judgement(coverage) => {
                let mention = (coverage / MIN_COVERAGE).min(1.0);
                to_log_odds(self.presence) + mention + (1.0 - mention) * self.derived_rate.ln()
            }
            Support::Hallucinated => -1.0,
        }
    }

    /// Orders the candidates for a number that cannot be absent. Such a number is often derived, as
    /// a rating or a count is, so one from the text wins only if it is nearly as likely.
    pub(crate) fn compute_rank(&self) -> f32 {
        self.likelihood
            + if self.spans.is_empty() {
                self.derived_rate.max(1e-3).ln()
            } else {
                0.0
            }
    }

    /// Whether the model should see the candidate while it writes the rest. A doubtful item is
    /// written, so that the list continues past it.
    pub(crate) fn is_worth_writing(&self, absence: Option<Absence>) -> bool {
        let is_item = absence == Some(Absence::OmittedItem);
        let min_score = if is_item && self.support == Support::Span {
            -1.8
        } else {
            0.0
        };
        self.compute_score() > min_score || (is_item && self.is_unrivalled && self.is_preferred())
    }
}

/// Whether the reverse question is worth its tokens for `candidate`, which is one of `slot`'s.
pub(crate) fn is_doubtful(slots: &[Slot], slot: &Slot, candidate: &Candidate) -> bool {
    const MAX_PHRASE_BYTES: usize = 64;
    let Some(span) = candidate
        .spans
        .first()
        .filter(|it| it.len() <= MAX_PHRASE_BYTES)
    else {
        return false;
    };
    let score = candidate.compute_score();
    let others = slots
        .iter()
        .filter(|it| it.pointer != slot.pointer)
        .flat_map(|it| &it.candidates);
    let is_contested = others
        .filter(|it| it.get_log_probability() > -3.0)
        .any(|it| it.spans.contains(span));
    let is_sure =
        score > 0.0 && candidate.get_log_probability() > if is_contested { -0.02 } else { -0.3 };
    let is_sure = is_sure && slot.absence != Some(Absence::OmittedItem);
    // Even the best answer could not make it a value, or it is past the end of its list.
    let is_hopeless =
        score + VERIFICATION_WEIGHT * -TYPICAL_VERIFICATION <= 0.0 || slot.range.is_empty();
    let is_settled = candidate.support != Support::Span
        || (candidate.is_unrivalled && candidate.is_preferred() && score > 0.0);
    slot.absence.is_some() && !is_settled && !is_sure && !is_hopeless
}

/// Whether a union's branch, whose log-probability is `presence`, beats the branch that extracts nothing.
pub(crate) fn is_branch_likely(presence: f32, slots: &[Slot]) -> bool {
    let required = slots.iter().filter(|it| it.absence.is_none());
    let is_unlikely = |candidate: &Candidate| match candidate.support {
        Support::Hallucinated => true,
        Support::Span => candidate.likelihood < MIN_BRANCH_LIKELIHOOD,
        Support::Worded => candidate.likelihood < 2.0 * MIN_BRANCH_LIKELIHOOD,
        _ => false,
    };
    presence > MIN_BRANCH_PRESENCE && !required.map(|it| &it.candidates[0]).any(is_unlikely)
}
