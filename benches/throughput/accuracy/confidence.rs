//! How well the fixed scale of confidence separates correct facts from wrong ones, and its fit.

use anyhow::{Context, Result};
use maskwright_contract::to_line;
use maskwright_extract::{Claim, Confidence, Decisions, Scale, Slot, list_claims};
use serde::Deserialize;
use serde_json::Value;

use super::recording::{Recording, System};
use super::report::{describe_group, group_runs};
use crate::score::{Score, check_facts};

const HIGH_CONFIDENCE: f64 = 0.9;

/// An accepted answer with its label.
struct Sample<'r> {
    value: &'r Value,
    expected: &'r Value,
    claims: Vec<Claim>,
}

fn list_samples(recording: &Recording) -> Result<Vec<Sample<'_>>> {
    let mut samples = Vec::new();
    for record in &recording.records {
        let answer = &record.answer;
        if let (Some(value), Some(slots), Some(decisions)) =
            (&answer.value, &answer.slots, &answer.decisions)
        {
            let context = "the recording has another format than this version's; record it again";
            let slots = Vec::<Slot>::deserialize(slots).context(context)?;
            let decisions = Decisions::deserialize(decisions).context(context)?;
            samples.push(Sample {
                value,
                expected: &record.expected,
                claims: list_claims(value, &slots, &decisions),
            });
        }
    }
    Ok(samples)
}

/// Confidences, each with whether its fact or its record is correct.
#[derive(Default)]
struct Ratings {
    facts: Vec<(f64, bool)>,
    records: Vec<(f64, bool)>,
}

impl Ratings {
    fn new(recording: &Recording, scale: &Scale) -> Result<Ratings> {
        let mut ratings = Ratings::default();
        for sample in list_samples(recording)? {
            let confidence = Confidence::new(sample.value, &sample.claims, scale);
            for (pointer, is_correct) in check_facts(sample.expected, sample.value) {
                let probability = confidence
                    .get(&pointer)
                    .context("a fact has no confidence")?;
                ratings.facts.push((probability, is_correct));
            }
            let score = Score::new(sample.expected, Some(sample.value));
            let is_whole = score.compute_whole_record_fraction() == 1.0;
            ratings.records.push((confidence.get_total(), is_whole));
        }
        Ok(ratings)
    }

    fn print(&self, name: &str) {
        let kept =
            Vec::from_iter((self.facts.iter().copied()).filter(|it| it.0 >= HIGH_CONFIDENCE));
        let compute_means = |ratings: &[(f64, bool)]| {
            let sums = (ratings.iter()).fold((0.0, 0.0), |sums, it| {
                (sums.0 + it.0, sums.1 + f64::from(it.1))
            });
            (sums.0 / ratings.len() as f64, sums.1 / ratings.len() as f64)
        };
        let (facts, records) = (compute_means(&self.facts), compute_means(&self.records));
        let fractions = [
            compute_auroc(&self.facts),
            kept.len() as f64 / self.facts.len() as f64,
            compute_means(&kept).1,
            facts.0,
            facts.1,
            compute_auroc(&self.records),
            records.0,
            records.1,
        ];
        let cells = fractions.map(|it| match it.is_nan() {
            true => format!("{:>10}", "-"),
            false => format!("{it:>10.3}"),
        });
        println!("  {name:<20} {:>6}{}", self.facts.len(), cells.concat());
    }
}

/// The probability that a correct item has a higher confidence than a wrong one. A tie counts half.
fn compute_auroc(ratings: &[(f64, bool)]) -> f64 {
    let mut ratings = ratings.to_vec();
    ratings.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wrong_count, mut pair_count) = (0.0, 0.0);
    for ties in ratings.chunk_by(|a, b| a.0 == b.0) {
        let tied_wrong_count = ties.iter().filter(|it| !it.1).count() as f64;
        pair_count +=
            (ties.len() as f64 - tied_wrong_count) * (wrong_count + tied_wrong_count / 2.0);
        wrong_count += tied_wrong_count;
    }
    pair_count / (wrong_count * (ratings.len() as f64 - wrong_count))
}

fn print_ratings(
    recordings: &[Recording],
    title: &str,
    get_scale: impl Fn(&Recording) -> Result<Scale>,
) -> Result<()> {
    for group in group_runs(recordings).filter(|it| it[0].metadata.key.system == System::Maskwright)
    {
        println!("\n{}: {title}", describe_group(group));
        let headings = [
            "AUROC",
            "at 0.9+",
            "precision",
            "mean",
            "correct",
            "records",
            "mean",
            "whole",
        ];
        println!(
            "{:>29}{}",
            "facts",
            headings.map(|it| format!("{it:>10}")).concat()
        );
        let mut pooled = Ratings::default();
        for recording in group {
            let ratings = Ratings::new(recording, &get_scale(recording)?)?;
            ratings.print(&recording.metadata.key.task);
            pooled.facts.extend(ratings.facts);
            pooled.records.extend(ratings.records);
        }
        pooled.print("pooled");
    }
    Ok(())
}

/// `recordings` are sorted by their keys.
pub fn print_confidence(recordings: &[Recording]) -> Result<()> {
    print_ratings(recordings, "confidence on the fixed scale", |_| {
        Ok(Scale::default())
    })
}

fn fit_scale<'r>(recordings: impl Iterator<Item = &'r Recording>) -> Result<Scale> {
    let mut observations = Vec::new();
    for recording in recordings {
        for sample in list_samples(recording)? {
            for claim in sample.claims {
                let is_correct = claim.is_correct(sample.value, sample.expected);
                observations.push((claim, is_correct));
            }
        }
    }
    Ok(Scale::fit_across_tasks(&observations))
}

/// Rates each task on a scale that is fitted to the others, and prints the scale that fits all.
pub fn print_fitted_scale(recordings: &[Recording]) -> Result<()> {
    print_ratings(recordings, "confidence, leave-one-task-out", |held_out| {
        let task = &held_out.metadata.key.task;
        fit_scale(recordings.iter().filter(|it| it.metadata.key.task != *task))
    })?;
    println!(
        "\nfitted scale: {}",
        to_line(&fit_scale(recordings.iter())?)
    );
    Ok(())
}
