//! Paired bootstrap intervals of a difference in F1.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::recording::{RecordedAnswer, Recording};
use crate::score::Score;

const RESAMPLE_COUNT: usize = 10_000;
/// The fraction of the resamples on each side of the interval.
const TAIL_FRACTION: f64 = 0.025;
const SEED: u64 = 0;

/// F1 minus a baseline's F1, on the records that both have.
pub struct Difference {
    pub record_count: usize,
    pub value: f64,
    /// The difference in each resample.
    resampled_values: Vec<f64>,
}

impl Difference {
    /// The difference for each pair of a recording and its baseline. The pairs are resampled
    /// independently of each other.
    pub fn compute_all(pairs: &[(&Recording, &Recording)]) -> Result<Vec<Difference>> {
        let mut random = fastrand::Rng::with_seed(SEED);
        let compute = |&(recording, baseline)| {
            let scores = pair_scores(recording, baseline)?;
            let mut resample = scores.clone();
            let resampled_values = std::iter::repeat_with(|| {
                resample.fill_with(|| scores[random.usize(..scores.len())]);
                subtract_f1(&resample)
            });
            Ok(Difference {
                record_count: scores.len(),
                value: subtract_f1(&scores),
                resampled_values: resampled_values.take(RESAMPLE_COUNT).collect(),
            })
        };
        pairs.iter().map(compute).collect()
    }

    /// The difference in the unweighted mean over tasks.
    pub fn compute_mean(differences: &[Difference]) -> Difference {
        let average = |get_value: &dyn Fn(&Difference) -> f64| {
            differences.iter().map(get_value).sum::<f64>() / differences.len() as f64
        };
        Difference {
            record_count: differences.iter().map(|it| it.record_count).sum(),
            value: average(&|it| it.value),
            resampled_values: (0..RESAMPLE_COUNT)
                .map(|index| average(&|it| it.resampled_values[index]))
                .collect(),
        }
    }

    /// The bounds of the 95% percentile interval.
    pub fn compute_interval(&self) -> (f64, f64) {
        let mut values = self.resampled_values.clone();
        values.sort_by(f64::total_cmp);
        let tail_count = (TAIL_FRACTION * values.len() as f64) as usize;
        (values[tail_count], values[values.len() - 1 - tail_count])
    }
}

fn subtract_f1(scores: &[[Score; 2]]) -> f64 {
    let compute_f1 = |side: usize| scores.iter().map(|it| it[side]).sum::<Score>().compute_f1();
    compute_f1(0) - compute_f1(1)
}

/// The scores of each record that both recordings have, matched by id.
fn pair_scores(recording: &Recording, baseline: &Recording) -> Result<Vec<[Score; 2]>> {
    let name = recording.metadata.key.get_name();
    ensure!(
        recording.metadata.is_development == baseline.metadata.is_development,
        "{name}: only one of the two recordings was made with --development"
    );
    let baseline_records: HashMap<String, &RecordedAnswer> = (baseline.records.iter())
        .map(|record| (record.id.to_string(), record))
        .collect();
    ensure!(
        baseline_records.len() == baseline.records.len(),
        "{name}: the baseline has a duplicate id, so its records cannot be paired"
    );
    let mut scores = Vec::new();
    for record in &recording.records {
        if let Some(other) = baseline_records.get(&record.id.to_string()) {
            ensure!(
                record.expected == other.expected,
                "{name}: record {} has another label in the baseline; record both on the same files",
                record.id
            );
            scores.push([record.compute_score(), other.compute_score()]);
        }
    }
    ensure!(
        !scores.is_empty(),
        "{name}: the baseline has none of its records"
    );
    Ok(scores)
}
