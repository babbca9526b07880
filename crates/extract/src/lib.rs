//! Prompt, generate, validate and retry.
//!
//! The work is split by lifetime:
//!
//! | type | one for each | holds |
//! | --- | --- | --- |
//! | [`Engine`] | loaded model | the scheduler and the retry loop |
//! | [`CompiledSchema`] | schema | its constraint and its contract |
//! | [`Task`] | kind of record | a compiled schema, a [`Prompt`] and [`Settings`] |
//! | [`Request`] | completion | messages, and how to generate and validate the completion |
//!
//! A [`Batch`] feeds a task's records to an engine and returns each [`Outcome`] in input order.
//! An [`Extractor`] owns an engine and a task. Every frontend creates these with a [`Builder`].

mod batch;
mod builder;
mod calibration;
mod compiled;
mod completion;
mod confidence;
mod contract_check;
mod engine;
mod error;
mod extractor;
mod falsification;
mod grounding;
mod limits;
mod outcome;
mod policy;
mod prompt;
mod request;
mod settings;
mod task;
mod validation;
mod values;

pub use batch::Batch;
pub use builder::{Builder, resolve_model};
pub use calibration::CalibrationNotice;
pub use compiled::CompiledSchema;
pub use completion::{
    Completion, CompletionToken, FinishReason, Logprob, TokenLogprobs, TokenOrigin,
};
pub use confidence::{Claim, Confidence, Decisions, Scale, list_claims};
pub use engine::{Engine, Event};
pub use error::{Error, ValueError};
pub use extractor::Extractor;
pub use grounding::{Absence, Candidate, Clip, Evidence, Slot, Support, choose_candidates};
pub use jiff::tz::TimeZone;
pub use maskwright_llama::RequestId;
pub use maskwright_model_store::{Digest, digest, digest_file, digest_model};
pub use maskwright_normalize::DateOrder;
pub use outcome::{Attempt, Outcome};
pub use prompt::{Example, Prompt};
pub use request::Request;
pub use settings::{
    Check, CheckError, Decoding, ManifestSettings, Optimization, Setting, SettingError,
    SettingKind, Settings, format_time_zone, parse_time_zone, uses_time_zone,
};
pub use task::{Task, TaskConfig};
pub use validation::validate_attempt;
