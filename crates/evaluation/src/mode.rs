//! The ways to get JSON from a model.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

/// The order of the variants is the order of the columns in a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Prompt,
    Json,
    Retry,
    Constrained,
    ConstrainedRetry,
}

impl Mode {
    pub const ALL: [Mode; 5] = [
        Mode::Prompt,
        Mode::Json,
        Mode::Retry,
        Mode::Constrained,
        Mode::ConstrainedRetry,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Mode::Prompt => "prompt",
            Mode::Json => "json",
            Mode::Retry => "retry",
            Mode::Constrained => "constrained",
            Mode::ConstrainedRetry => "constrained-retry",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Mode::Prompt => "the prompt alone",
            Mode::Json => "a mask for any JSON",
            Mode::Retry => "no mask; repair and retry",
            Mode::Constrained => "the schema's mask",
            Mode::ConstrainedRetry => "the schema's mask, and retry",
        }
    }

    pub fn has_schema_mask(self) -> bool {
        matches!(self, Mode::Constrained | Mode::ConstrainedRetry)
    }

    /// The mode that makes the same first attempt and retries if it is rejected.
    pub(crate) fn with_retries(self) -> Option<Mode> {
        match self {
            Mode::Prompt => Some(Mode::Retry),
            Mode::Constrained => Some(Mode::ConstrainedRetry),
            _ => None,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected one of {}", Mode::ALL.map(Mode::name).join(", "))]
pub struct UnknownMode;

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(name: &str) -> Result<Mode, UnknownMode> {
        Mode::ALL
            .into_iter()
            .find(|mode| mode.name() == name)
            .ok_or(UnknownMode)
    }
}
