//! The settings of every frontend: each one's type, default, range and resume policy.
//!
//! One line of the declaration below generates a field of [`Settings`], its default and its
//! [`Setting`] descriptor. The frontends parse values through the descriptors, and the run manifest
//! and the comparison report are derived from them.

#[macro_use]
mod descriptor;
mod optimization;
mod stored;
mod time_zone;
mod value;

use std::path::PathBuf;
use std::sync::Arc;

use jiff::tz::TimeZone;
use maskwright_contract::{Date, Violation};
use maskwright_core::{Constraint, ExtraKeys, KeyOrder, Options, Whitespace};
use maskwright_llama::{ModelOptions, Optimizations, Sampling, SchedulerOptions};
use maskwright_normalize::{Conventions, DateOrder};
use serde_json::Value;

use descriptor::{Range, ResumePolicy};
pub use descriptor::{Setting, SettingError};
pub use optimization::Optimization;
pub use stored::ManifestSettings;
pub use time_zone::{format_time_zone, parse_time_zone, uses_time_zone};
pub use value::SettingKind;
use value::SettingValue;

/// Why a [`Check`] could not run.
pub type CheckError = Box<dyn std::error::Error + Send + Sync>;

/// A caller's business check. It receives a value that passed the contract and the record's text,
/// and returns the violations, which a retry reports to the model like any other.
pub type Check = dyn Fn(&Value, &str) -> Result<Vec<Violation>, CheckError> + Send + Sync;

/// The constraint that masks a completion. The whole schema validates it in every case.
#[derive(Clone, Default)]
pub enum Decoding {
    /// The schema's own constraint.
    #[default]
    Schema,
    /// Another constraint, such as that of any JSON value.
    Other(Constraint),
    /// No mask.
    Free,
}

define_settings! {
    // The fields of `Sampling`, which has their defaults.
    sampling {
        temperature: f32, Retryable, Range::at_least(0.0);
        top_p: f32, Retryable, Range::between(0.0, 1.0);
        top_k: usize, Retryable;
        seed: u64, Retryable;
    }

    // NAME: TYPE = DEFAULT, RESUME_POLICY[, RANGE];
    named {
        /// The maximum number of tokens in one completion.
        max_tokens: usize = Settings::MAX_TOKENS, Retryable, Range::at_least(1.0);
        /// The maximum number of reasoning tokens before each completion. 0 disables reasoning.
        think: usize = 0, Retryable;
        /// The maximum number of attempts after the first.
        retries: usize = Settings::RETRIES, Retryable;
        /// Whether values are weighed against the record's text, and hallucinated ones dropped.
        grounding: bool = true, Retryable;
        /// The value of `today` in rules.
        today: Date = Date::today(), Fixed;
        /// The order of the parts of an ambiguous date.
        date_order: Option<DateOrder> = None, Retryable;
        /// The zone of a date-time whose text gives none. `None` is the system's.
        time_zone: Option<TimeZone> = None, Fixed;
        /// Whether a value that a limit changed is accepted, with its paths listed.
        accept_clipped: bool = false, Retryable;
        /// Whether each result has the probability that each part of its value is correct.
        confidence: bool = false, Fixed;
        /// A valid record whose confidence is under this stops at `low_confidence`. It implies
        /// `confidence`.
        min_confidence: Option<f64> = None, Retryable, Range::between(0.0, 1.0);
        /// The order of an object's keys that the mask allows.
        key_order: KeyOrder = Options::extraction().key_order, Fixed;
        /// Whether the mask allows keys that an object's schema neither names nor forbids.
        extra_keys: ExtraKeys = Options::extraction().extra_keys, Fixed;
        /// The whitespace that the mask allows between JSON tokens.
        whitespace: Whitespace = Options::extraction().whitespace, Fixed;
        /// The maximum number of tokens in a prompt and its completion. `None` is the model's trained
        /// length, if memory allows.
        context_length: Option<usize> = None, Retryable, Range::at_least(1.0);
        /// A LoRA adapter for the model, as a GGUF. It is stored as part of the model's digest.
        lora: Option<PathBuf> = None, Unstored;
        /// The number of CPU threads. `None` is one per core.
        threads: Option<usize> = None, Unstored, Range::at_least(1.0);
        /// The maximum number of concurrent sequences. `None` is chosen for the machine.
        parallel: Option<usize> = None, Unstored, Range::at_least(1.0);
        /// The number of layers on a GPU. `None` is all that fit. More than 0 requires a GPU.
        gpu_layers: Option<u32> = None, Unstored;
        /// The optimizations to disable.
        without: Vec<Optimization> = Vec::new(), Unstored;
    }

    // Only Rust code sets these. They have no textual form and are not stored.
    unnamed {
        /// The constraint that masks a completion.
        decoding: Decoding = Decoding::Schema;
        /// Repairs a completion before validating it. The list names the fields where `"1"` may
        /// become `1`. It applies only to [`Decoding::Free`].
        repair: Option<Vec<String>> = None;
        /// The caller's business check.
        check: Option<Arc<Check>> = None;
    }
}

impl Settings {
    /// The default of [`Settings::max_tokens`].
    pub const MAX_TOKENS: usize = 4096;
    /// The default of [`Settings::retries`].
    pub const RETRIES: usize = 2;

    /// Fails if a setting is out of its range.
    pub fn validate(&self) -> Result<(), SettingError> {
        Setting::ALL.iter().try_for_each(|it| it.validate(self))
    }

    /// Whether [`Settings::confidence`] is set or implied.
    pub fn has_confidence(&self) -> bool {
        self.confidence || self.min_confidence.is_some()
    }

    /// [`Settings::time_zone`], or else the system's zone.
    pub fn get_time_zone(&self) -> TimeZone {
        self.time_zone.clone().unwrap_or_else(TimeZone::system)
    }

    pub(crate) fn get_conventions(&self) -> Conventions {
        Conventions {
            date_order: self.date_order,
            ..Conventions::new(self.today.into(), self.get_time_zone())
        }
    }

    pub fn get_mask_options(&self) -> Options {
        Options {
            key_order: self.key_order,
            extra_keys: self.extra_keys,
            whitespace: self.whitespace,
            ..Options::extraction()
        }
    }

    /// The settings that take effect under a mask with `options`.
    pub(crate) fn resolve(self, options: Options) -> Settings {
        Settings {
            confidence: self.has_confidence(),
            key_order: options.key_order,
            extra_keys: options.extra_keys,
            whitespace: options.whitespace,
            ..self
        }
    }

    pub fn get_model_options(&self) -> ModelOptions {
        ModelOptions {
            gpu_layers: self.gpu_layers,
            lora: self.lora.clone(),
            context_length: self.context_length,
            custom_kernels: self.is_enabled(Optimization::CustomKernels),
        }
    }

    pub fn get_scheduler_options(&self) -> SchedulerOptions {
        SchedulerOptions {
            threads: self.threads,
            parallel: self.parallel,
            optimizations: Optimizations {
                shared_prefix: self.is_enabled(Optimization::SharedPrefix),
                forced_tokens: self.is_enabled(Optimization::ForcedTokens),
                drafts: self.is_enabled(Optimization::Drafts),
                kernels: self.is_enabled(Optimization::CustomKernels),
            },
            ..SchedulerOptions::default()
        }
    }

    fn is_enabled(&self, optimization: Optimization) -> bool {
        !self.without.contains(&optimization)
    }
}

#[cfg(test)]
mod tests;
