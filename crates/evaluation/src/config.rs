//! The options of an evaluation.

use maskwright_contract::{Stage, to_line};
use maskwright_extract::Task;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Fixture, Mode};

/// The options that `compare` adds to a task's settings. The field names are keys of a report.
#[derive(Clone, Debug, Serialize)]
pub struct Config {
    /// Not stored as a setting: a baseline is compared in the modes that both reports have.
    #[serde(skip)]
    pub modes: Vec<Mode>,
    /// The maximum number of tokens in a completion that the schema does not mask.
    pub unmasked_tokens: usize,
    /// The fields where the `retry` mode may turn `"1"` into `1`.
    pub coerce: Vec<String>,
    /// Whether strings that differ only in letter case count as equal.
    pub ignore_case: bool,
    /// The precision for which to find a minimum confidence. It affects no score.
    #[serde(skip)]
    pub target_precision: Option<f64>,
}

impl Config {
    /// Selects every mode. An unmasked model may never stop, so `unmasked_tokens` is 4 times the
    /// token count of the longest `expected` plus 64, or `max_tokens` if that count is unknown.
    pub fn new(task: &Task, fixtures: &[Fixture]) -> Config {
        let vocabulary = task.schema().constraint().vocabulary();
        let contract = task.schema().contract();
        let count_tokens = |fixture: &Fixture| {
            let line = to_line(fixture.expected.as_ref()?);
            let context = task.settings().create_context(&fixture.text);
            // A partial `expected` does not bound the length of a completion.
            let is_complete = contract.check(&line, context).stage >= Stage::Business;
            Some(vocabulary.encode(&line).filter(|_| is_complete)?.len())
        };
        let max_token_count = fixtures
            .iter()
            .map(count_tokens)
            .try_fold(0, |max_token_count, count_tokens| {
                Some(count_tokens?.max(max_token_count))
            });
        Config {
            modes: Mode::ALL.into(),
            unmasked_tokens: max_token_count
                .map_or(usize::MAX, |max_token_count| 4 * max_token_count + 64)
                .min(task.settings().max_tokens),
            coerce: Vec::new(),
            ignore_case: false,
            target_precision: None,
        }
    }

    /// The value of [`Sources::settings`](crate::Sources::settings) for a run of `task`.
    /// `same_prompt` is the argument of [`Tasks::new`](crate::Tasks::new).
    pub fn to_report_settings(&self, task: &Task, same_prompt: bool) -> Map<String, Value> {
        let Ok(Value::Object(options)) = serde_json::to_value(self) else {
            unreachable!("`Config` serialises as an object");
        };
        let mut settings = task.settings().to_report_settings(task.schema().contract());
        settings.extend(options);
        settings.insert("same_prompt".to_owned(), same_prompt.into());
        settings.insert("release".to_owned(), env!("CARGO_PKG_VERSION").into());
        settings
    }
}
