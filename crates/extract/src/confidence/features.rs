//! The numbers that describe a claim. Each has a name, by which a scale weighs it.

use crate::grounding::{Candidate, Slot, Support};
use crate::values::fold;

pub(super) type Features = Vec<(&'static str, f32)>;

/// Beyond this magnitude, a model's log-odds say little more.
const MAX_LOG_ODDS: f32 = 7.0;
/// A long string's likelihood is taken for each run of so many bytes.
const COMPOSED_BYTES: f32 = 16.0;

fn to_log_odds(probability: f32) -> f32 {
    let probability = probability.clamp(0.0, 1.0);
    (probability / (1.0 - probability))
        .ln()
        .clamp(-MAX_LOG_ODDS, MAX_LOG_ODDS)
}

/// The claim that `candidate` is correct. `slot` is its own, if it has one.
pub(super) fn describe_value(candidate: &Candidate, slot: Option<&Slot>) -> Features {
    let is_number = |it: &Candidate| !it.json.starts_with('"');
    let is_respelling = |it: &&Candidate| {
        it.json != candidate.json && !is_number(it) && fold(&it.json) == fold(&candidate.json)
    };
    let siblings = slot.into_iter().flat_map(|it| &it.candidates);
    let respellings = siblings.filter(is_respelling).map(|it| it.likelihood.exp());
    let likelihood = match candidate.support {
        Support::Composed => {
            (candidate.likelihood * (COMPOSED_BYTES / candidate.json.len() as f32).min(1.0)).exp()
        }
        _ => candidate.likelihood.exp() + respellings.sum::<f32>(),
    };
    let mut features = vec![
        ("value", 1.0),
        ("likelihood", to_log_odds(likelihood)),
        ("presence", to_log_odds(candidate.presence.exp()).min(0.0)),
        ("later_item", f32::from(candidate.is_later_item)),
    ];
    match candidate.support {
        Support::Span => {}
        Support::Judgement(coverage) => {
            features.extend([("judgement", 1.0), ("mention", coverage)])
        }
        _ => features.push(("derived_rate", candidate.derived_rate.max(0.01).ln())),
    }
    if let Some(verification) = candidate.verification {
        features.extend([("verified", 1.0), ("verification", verification)]);
    }
    if let Some(probability) = candidate.choice_probability {
        features.extend([
            ("choice", 1.0),
            ("choice_probability", to_log_odds(probability)),
        ]);
    }
    features
}

/// The claim that no value is missing. `probability` is the model's for that, if it is known.
pub(super) fn describe_absence(
    is_list_end: bool,
    probability: Option<f32>,
    rejected: &[&Candidate],
) -> Features {
    let best = (rejected.iter()).max_by(|a, b| a.compute_score().total_cmp(&b.compute_score()));
    let probability = probability.or(best.map(|it| 1.0 - it.presence.exp()));
    let mut features = vec![
        ("absence", 1.0),
        ("list_end", f32::from(is_list_end)),
        ("absence_odds", to_log_odds(probability.unwrap_or(1.0))),
    ];
    if let Some(best) = best {
        let score = best.compute_score().clamp(-MAX_LOG_ODDS, 0.0);
        features.extend([("rejected", 1.0), ("rejected_score", score)]);
    }
    features
}

/// The claim that an object or an array is present, where the model's `probability` of that is known.
pub(super) fn describe_container(probability: f32) -> Features {
    vec![("container_odds", to_log_odds(probability))]
}

/// The claim that a completion without a JSON Schema's mask is correct.
pub(super) fn describe_sequence(log_probability: f32) -> Features {
    vec![("sequence_odds", to_log_odds(log_probability.exp()))]
}
