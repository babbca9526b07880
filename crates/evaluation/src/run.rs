//! Generates the outputs of each mode.

use std::sync::Arc;
use std::time::{Duration, Instant};

use maskwright_contract::ValidationResult;
use maskwright_core::{Constraint, Options, Vocabulary};
use maskwright_extract::{
    Batch, CalibrationNotice, Decoding, Engine, Error, Outcome, Settings, Task, validate_attempt,
};
use maskwright_llama::{Model, SchedulerOptions};
use maskwright_schema::Schema;
use serde_json::Value;

use crate::segment::split_completion;
use crate::{Config, Fixture, Mode, Segment, Tasks};

/// One mode's outputs, in the fixtures' order.
#[derive(Clone, Debug)]
pub struct ModeRun {
    pub mode: Mode,
    pub outputs: Vec<RecordOutput>,
    pub elapsed: Duration,
}

/// The output of one mode for one fixture. Counts and times cover every attempt.
#[derive(Clone, Debug)]
pub struct RecordOutput {
    pub validation: ValidationResult,
    /// Of the whole value, if it is valid and the schema masked it.
    pub confidence: Option<f64>,
    /// The value of a record that stopped at `low_confidence`.
    pub candidate_value: Option<Value>,
    /// The last completion.
    pub segments: Vec<Segment>,
    pub attempts: usize,
    /// The prompt tokens that were not shared with another record.
    pub prompt_tokens: usize,
    pub output_tokens: usize,
    pub mask_time: Duration,
}

/// Runs `fixtures` through each mode of `config`.
///
/// A mode and its variant with retries make the same first attempt, so it is generated once.
/// `on_progress` receives the mode and its number of finished fixtures.
pub fn run_modes(
    model: &Model,
    options: SchedulerOptions,
    tasks: &Tasks,
    fixtures: &[Fixture],
    config: &Config,
    mut on_progress: impl FnMut(Mode, usize),
) -> Result<Vec<ModeRun>, Error> {
    let vocabulary = model.vocabulary();
    let modes = || {
        Mode::ALL
            .into_iter()
            .filter(|mode| config.modes.contains(mode))
    };
    let retry_mode = |mode: Mode| {
        mode.with_retries()
            .filter(|retry_mode| config.modes.contains(retry_mode))
    };

    let mut runs = Vec::new();
    for mode in modes().filter(|&mode| retry_mode(mode).is_none()) {
        // A reused engine would have the fixtures in its KV cache and undercount prompt tokens.
        let mut engine = Engine::new(model, options)?;
        let task = create_mode_task(mode, tasks, fixtures, config)?;
        if mode.has_schema_mask() {
            calibrate_tasks(model, tasks, |_| {})?;
        }
        warm_up(&mut engine, &task)?;
        let start = Instant::now();
        let texts = fixtures.iter().map(|fixture| ((), fixture.text.clone()));
        let mut outcomes = Vec::new();
        on_progress(mode, 0);
        for result in Batch::new(&mut engine, &task).run(texts) {
            outcomes.push(result?.1);
            on_progress(mode, outcomes.len());
        }
        let outputs = outcomes
            .iter()
            .map(|outcome| RecordOutput::new(outcome, vocabulary))
            .collect();
        let full_run = ModeRun {
            mode,
            outputs,
            elapsed: start.elapsed(),
        };

        if let Some(mode) = modes().find(|&other| retry_mode(other) == Some(mode)) {
            let task = create_mode_task(mode, tasks, fixtures, config)?;
            let to_first_output = |(outcome, fixture)| {
                Ok(RecordOutput::new(
                    &validate_first_attempt(outcome, &task, fixture)?,
                    vocabulary,
                ))
            };
            let outputs: Vec<RecordOutput> = outcomes
                .into_iter()
                .zip(fixtures)
                .map(to_first_output)
                .collect::<Result<_, Error>>()?;
            // First attempts and retries shared batches, so the time is split by tokens.
            let fraction = count_evaluated_tokens(&outputs) as f64
                / count_evaluated_tokens(&full_run.outputs).max(1) as f64;
            runs.push(ModeRun {
                mode,
                outputs,
                elapsed: full_run.elapsed.mul_f64(fraction),
            });
        }
        runs.push(full_run);
    }
    runs.sort_by_key(|run| run.mode);
    Ok(runs)
}

/// Fits the scale of confidence for the modes with the schema's mask, as [`Task::calibrate`] does.
/// [`run_modes`] calls it, without notices.
pub fn calibrate_tasks(
    model: &Model,
    tasks: &Tasks,
    on_notice: impl FnMut(CalibrationNotice),
) -> Result<(), Error> {
    let task = tasks.masked.with_settings(Settings {
        confidence: true,
        ..tasks.masked.settings().clone()
    });
    if task.needs_calibration() {
        let mut engine = Engine::new(model, task.settings().get_scheduler_options())?;
        task.calibrate(&mut engine, on_notice, || false)?;
    }
    Ok(())
}

fn count_evaluated_tokens(outputs: &[RecordOutput]) -> usize {
    outputs
        .iter()
        .map(|output| output.prompt_tokens + output.output_tokens)
        .sum()
}

/// Evaluates the prompt that all records share, so that it is excluded from the timing.
pub fn warm_up(engine: &mut Engine, task: &Task) -> Result<(), Error> {
    let settings = Settings {
        decoding: Decoding::Free,
        max_tokens: 1,
        retries: 0,
        ..task.settings().clone()
    };
    let task = task.with_settings(settings);
    let texts = ["0", "1"].map(|text| ((), text.to_owned()));
    Batch::new(engine, &task)
        .run(texts)
        .try_for_each(|result| result.map(drop))
}

fn create_mode_task(
    mode: Mode,
    tasks: &Tasks,
    fixtures: &[Fixture],
    config: &Config,
) -> Result<Task, Error> {
    let task = match mode {
        Mode::Prompt | Mode::Json | Mode::Retry => &tasks.unmasked,
        Mode::Constrained | Mode::ConstrainedRetry => &tasks.masked,
    };
    let mut settings = task.settings().clone();
    settings.decoding = match mode {
        Mode::Prompt | Mode::Retry => Decoding::Free,
        Mode::Json => Decoding::Other(compile_any_json(task, fixtures)?),
        Mode::Constrained | Mode::ConstrainedRetry => Decoding::Schema,
    };
    settings.confidence = mode.has_schema_mask();
    if !mode.has_schema_mask() {
        settings.min_confidence = None;
        settings.max_tokens = config.unmasked_tokens;
    }
    if !matches!(mode, Mode::Retry | Mode::ConstrainedRetry) {
        settings.retries = 0;
    }
    settings.repair = (mode == Mode::Retry).then(|| config.coerce.clone());
    Ok(task.with_settings(settings))
}

/// A constraint for any object if the schema allows only objects, like a server's JSON mode, and
/// otherwise for any JSON value.
fn compile_any_json(task: &Task, fixtures: &[Fixture]) -> Result<Constraint, Error> {
    let constraint = task.schema().constraint();
    let matcher = fixtures
        .iter()
        .find_map(|fixture| constraint.matcher_for(&fixture.text).ok());
    let other_starts = b"[\"-0123456789tfn";
    let only_objects = matcher.is_some_and(|mut matcher| {
        other_starts
            .iter()
            .all(|&byte| matcher.allowed_prefix(&[byte]) == 0)
    });
    let source = if only_objects {
        r#"{"type": "object"}"#
    } else {
        "true"
    };
    let schema = Schema::parse(source, &Default::default()).expect("both schemas are valid");
    Ok(Constraint::new(
        Arc::new(schema),
        constraint.vocabulary(),
        Options::default(),
    )?)
}

/// The outcome that `task`, which neither repairs nor retries, would have had.
fn validate_first_attempt(
    mut outcome: Outcome,
    task: &Task,
    fixture: &Fixture,
) -> Result<Outcome, Error> {
    outcome.attempts.truncate(1);
    if let Some(attempt) = outcome.attempts.first_mut() {
        let request = task.request(fixture.text.clone(), 0);
        attempt.verdict = validate_attempt(&request, &[], &attempt.completion)?;
        outcome = Outcome::from_attempts(&request, outcome.attempts);
    }
    Ok(outcome)
}

impl RecordOutput {
    fn new(outcome: &Outcome, vocabulary: &Vocabulary) -> RecordOutput {
        let usages = || {
            outcome
                .attempts
                .iter()
                .map(|attempt| attempt.completion.usage)
        };
        RecordOutput {
            validation: outcome.verdict.clone(),
            confidence: outcome.confidence.as_ref().map(|it| it.get_total()),
            candidate_value: outcome.candidate_value.clone(),
            segments: outcome
                .get_completion()
                .map(|completion| split_completion(completion, vocabulary))
                .unwrap_or_default(),
            attempts: outcome.attempts.len(),
            prompt_tokens: usages()
                .map(|usage| usage.prompt_tokens - usage.cached_tokens)
                .sum(),
            output_tokens: usages()
                .map(|usage| usage.output_tokens + usage.thinking_tokens)
                .sum(),
            mask_time: usages().map(|usage| usage.mask_time).sum(),
        }
    }
}
