//! Fits a task's [`Scale`] to its examples, by extracting each of a sample without its own label.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::time::{Duration, Instant};

use maskwright_llama::SubmitError;

use crate::confidence::{Claim, Scale, list_claims};
use crate::{Decoding, Engine, Error, Event, Example, Outcome, Task};

/// With fewer examples, the fixed scale applies.
const MIN_EXAMPLE_COUNT: usize = 30;
const MAX_SAMPLE_COUNT: usize = 128;
/// Each fold indexes the other examples anew, so it holds out this fraction of them, and at least one.
const FOLD_DIVISOR: usize = 64;

/// What a user is told about a calibration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CalibrationNotice {
    Started { sample_count: usize },
    Finished { elapsed: Duration },
}

impl fmt::Display for CalibrationNotice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CalibrationNotice::Started { sample_count } => write!(
                f,
                "calibrating confidence on {sample_count} examples, which takes as long as \
                 {sample_count} records"
            ),
            CalibrationNotice::Finished { elapsed } => {
                write!(f, "calibrated in {:.1} s", elapsed.as_secs_f64())
            }
        }
    }
}

/// The folds of an even sample of `examples`.
fn list_folds(examples: &[Example]) -> Vec<Vec<&Example>> {
    let sample_count = examples.len().min(MAX_SAMPLE_COUNT);
    let sample = (0..sample_count).map(|it| &examples[it * examples.len() / sample_count]);
    let sample = Vec::from_iter(sample.filter(|it| !it.text.trim().is_empty()));
    let fold_count = sample_count.div_ceil((examples.len() / FOLD_DIVISOR).max(1));
    // Interleaved, so that a fold of a sorted file does not take all examples of one kind.
    let create_fold =
        |start| Vec::from_iter(sample.iter().copied().skip(start).step_by(fold_count));
    (0..fold_count).map(create_fold).collect()
}

/// The examples that have none of the texts of `fold`.
fn exclude_fold(examples: &[Example], fold: &[&Example]) -> Vec<Example> {
    let texts = HashSet::<&str>::from_iter(fold.iter().map(|it| it.text.trim()));
    let others = examples.iter().filter(|it| !texts.contains(it.text.trim()));
    others.cloned().collect()
}

fn list_observations(outcome: &Outcome, expected: &serde_json::Value) -> Vec<(Claim, bool)> {
    let (Some(value), Some(completion)) = (outcome.value(), outcome.get_completion()) else {
        return Vec::new();
    };
    let claims = list_claims(value, &completion.slots, &completion.decisions).into_iter();
    let observe = |claim: Claim| {
        let is_correct = claim.is_correct(value, expected);
        (claim, is_correct)
    };
    claims.map(observe).collect()
}

impl Task {
    /// Whether the settings ask for confidence, there are 30 examples or more, and the task has no
    /// fitted scale yet.
    pub fn needs_calibration(&self) -> bool {
        self.settings().confidence
            && matches!(self.settings().decoding, Decoding::Schema)
            && self.prompt().get_examples().len() >= MIN_EXAMPLE_COUNT
            && self.get_fitted_scale().is_none()
    }

    /// Fits the scale of confidence to the examples, if the task [needs that](Task::needs_calibration).
    /// A [`Batch`](crate::Batch) calls it before its first record. `engine` must be idle.
    ///
    /// Returns false, and fits nothing, once `is_cancelled` returns true.
    pub fn calibrate(
        &self,
        engine: &mut Engine,
        mut on_notice: impl FnMut(CalibrationNotice),
        mut is_cancelled: impl FnMut() -> bool,
    ) -> Result<bool, Error> {
        let examples = self.prompt().get_examples();
        if !self.needs_calibration() {
            return Ok(true);
        }
        let (folds, start) = (list_folds(examples), Instant::now());
        let sample_count = folds.iter().map(Vec::len).sum();
        on_notice(CalibrationNotice::Started { sample_count });
        let (mut folds, mut labels) = (folds.into_iter(), BTreeMap::new());
        // By request, so that the order in which they finish does not affect the fit.
        let mut observations = BTreeMap::new();
        let mut run_folds = || loop {
            if is_cancelled() {
                return Ok(false);
            }
            if (engine.is_idle() || engine.has_capacity())
                && let Some(fold) = folds.next()
            {
                let task = self.create_fold_task(exclude_fold(examples, &fold))?;
                for example in fold {
                    match engine.submit(task.request(example.text.clone(), 0)) {
                        Ok(request) => drop(labels.insert(request, &example.expected)),
                        Err(Error::Submit(SubmitError::Prompt(_))) => {}
                        Err(error) => return Err(error),
                    }
                }
                continue;
            } else if engine.is_idle() {
                return Ok(true);
            }
            for event in engine.step_to_outcomes()? {
                if let Event::Finished { request, outcome } = event
                    && let Some(expected) = labels.remove(&request)
                {
                    observations.insert(request, list_observations(&outcome, expected));
                }
            }
        };
        let result = run_folds();
        for request in labels.into_keys() {
            engine.cancel(request);
        }
        if let Ok(true) = result {
            let observations = Vec::from_iter(observations.into_values().flatten());
            self.set_fitted_scale(Scale::fit_to_task(&observations));
            let elapsed = start.elapsed();
            on_notice(CalibrationNotice::Finished { elapsed });
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_examples(count: usize) -> Vec<Example> {
        let create_example = |index: usize| Example {
            text: format!("text {}", index.max(1)),
            expected: index.into(),
        };
        (0..count).map(create_example).collect()
    }

    #[test]
    fn the_sample_is_bounded_and_a_fold_is_a_small_fraction() {
        for (count, fold_count, sample_count) in [(30, 30, 30), (127, 127, 127), (1000, 9, 128)] {
            let examples = create_examples(count);
            let folds = list_folds(&examples);
            let labels = HashSet::<_>::from_iter(folds.iter().flatten().map(|it| &it.expected));
            assert_eq!((folds.len(), labels.len()), (fold_count, sample_count));
        }
    }

    #[test]
    fn an_example_is_held_out_with_its_duplicates() {
        let examples = create_examples(30);
        assert_eq!(exclude_fold(&examples, &[&examples[0]]), examples[2..]);
    }
}
