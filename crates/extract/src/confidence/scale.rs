//! A logistic regression from a claim's features to the probability that it is correct.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::claims::Claim;
use crate::values::get_pattern;

/// Fitted across tasks by the accuracy benchmark's `--fit-scale`. The manual's page on confidence
/// gives the method.
const FIXED_WEIGHTS: &[(&str, f32)] = &[
    ("absence", 1.67),
    ("absence_odds", 0.1),
    ("container_odds", 1.0),
    ("derived_rate", 0.62),
    ("judgement", 0.12),
    ("later_item", -1.18),
    ("likelihood", 0.38),
    ("list_end", -0.42),
    ("mention", 1.13),
    ("presence", 0.02),
    ("rejected", -0.96),
    ("rejected_score", -0.42),
    ("sequence_odds", 1.0),
    ("value", 0.13),
    ("verification", 0.84),
    ("verified", 0.67),
];

/// The inverse variance of a weight around its prior value.
const FEATURE_PENALTY: f64 = 4.0;
const FIELD_PENALTY: f64 = 1.0;
const SWEEP_COUNT: usize = 400;

/// The weight of each feature, by name. A scale that was fitted to one task also has an intercept
/// for each field. A run's manifest stores it, so a name must keep its meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Scale(BTreeMap<String, f32>);

/// The fixed scale.
impl Default for Scale {
    fn default() -> Scale {
        let weights = FIXED_WEIGHTS.iter();
        Scale(weights.map(|it| (it.0.to_owned(), it.1)).collect())
    }
}

fn get_intercept_name(claim: &Claim) -> String {
    format!("{}:{}", claim.features[0].0, get_pattern(&claim.pointer))
}

fn to_probability(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

impl Scale {
    fn get_weight(&self, name: &str) -> f64 {
        self.0.get(name).map_or(0.0, |&it| it.into())
    }

    fn compute_log_odds(&self, claim: &Claim) -> f64 {
        let terms = (claim.features.iter()).map(|it| self.get_weight(it.0) * f64::from(it.1));
        terms.sum::<f64>() + self.get_weight(&get_intercept_name(claim))
    }

    pub(super) fn compute_probability(&self, claim: &Claim) -> f64 {
        to_probability(self.compute_log_odds(claim))
    }

    /// The fixed scale, adapted to one task's claims, each with whether it is correct.
    pub fn fit_to_task(observations: &[(Claim, bool)]) -> Scale {
        Scale::default().fit(observations, true)
    }

    /// A scale for the claims of several tasks. Only a feature that none of them has keeps its
    /// weight in the fixed scale.
    pub fn fit_across_tasks(observations: &[(Claim, bool)]) -> Scale {
        let mut prior = Scale::default();
        for (name, _) in observations.iter().flat_map(|it| &it.0.features) {
            prior.0.remove(*name);
        }
        prior.fit(observations, false)
    }

    /// Maximises the likelihood with an L2 penalty on the distance from `self`, by coordinate descent.
    fn fit(mut self, observations: &[(Claim, bool)], has_intercepts: bool) -> Scale {
        #[derive(Default)]
        struct Column {
            /// The index of an observation, and its value of the feature.
            entries: Vec<(usize, f64)>,
            penalty: f64,
            change: f64,
        }

        let mut columns = BTreeMap::<String, Column>::new();
        for (index, (claim, _)) in observations.iter().enumerate() {
            let features = (claim.features.iter()).map(|it| (it.0.into(), it.1, FEATURE_PENALTY));
            let intercept = has_intercepts.then(|| (get_intercept_name(claim), 1.0, FIELD_PENALTY));
            for (name, value, penalty) in features.chain(intercept) {
                let column = columns.entry(name).or_default();
                column.entries.push((index, value.into()));
                column.penalty = penalty;
            }
        }
        let mut log_odds =
            Vec::from_iter(observations.iter().map(|it| self.compute_log_odds(&it.0)));
        for _ in 0..SWEEP_COUNT {
            for column in columns.values_mut() {
                let (mut gradient, mut curvature) =
                    (-column.penalty * column.change, column.penalty);
                for &(index, value) in &column.entries {
                    gradient += value
                        * (f64::from(observations[index].1) - to_probability(log_odds[index]));
                    // An upper bound on the second derivative, so that no step overshoots.
                    curvature += value * value / 4.0;
                }
                let step = gradient / curvature;
                column.change += step;
                (column.entries.iter()).for_each(|&(index, value)| log_odds[index] += step * value);
            }
        }
        for (name, column) in columns {
            let weight = self.get_weight(&name) + column.change;
            self.0
                .insert(name, (weight * 1000.0).round() as f32 / 1000.0);
        }
        self
    }
}
