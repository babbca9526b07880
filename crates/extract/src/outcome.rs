//! What became of a record or request.

use maskwright_contract::{Stage, ValidationResult, Violation, to_line};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::completion::Completion;
use crate::confidence::{Confidence, list_claims};
use crate::{Request, ValueError};

/// One completion and its validation result.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub verdict: ValidationResult,
    pub completion: Completion,
}

/// The end of the retry loop.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The last attempt's result, or why the model did not run.
    pub verdict: ValidationResult,
    /// In order. Empty if the model did not run.
    pub attempts: Vec<Attempt>,
    /// The JSON Pointers of hallucinated values that were set to null or omitted.
    pub dropped_paths: Vec<String>,
    /// The valid value of a record that stopped at `low_confidence`.
    pub candidate_value: Option<Value>,
    /// Of a valid value, if [`Settings::confidence`](crate::Settings::confidence) is set.
    pub confidence: Option<Confidence>,
}

impl Outcome {
    /// The outcome of a record that never reached the model.
    pub fn refused(stage: Stage, message: impl Into<String>) -> Outcome {
        Outcome {
            verdict: ValidationResult::rejected(stage, vec![Violation::new("", message)]),
            attempts: Vec::new(),
            dropped_paths: Vec::new(),
            candidate_value: None,
            confidence: None,
        }
    }

    /// The outcome of `request`, whose last attempt stands. `attempts` must not be empty.
    pub fn from_attempts(request: &Request, attempts: Vec<Attempt>) -> Outcome {
        let last = attempts.last().expect("the request has an attempt");
        let (mut verdict, completion) = (last.verdict.clone(), &last.completion);
        let dropped_paths = (verdict.is_accepted()).then(|| completion.dropped_paths.clone());
        let value = verdict.value.as_ref().filter(|_| request.has_confidence());
        let confidence = value.map(|value| {
            let claims = list_claims(value, &completion.slots, &completion.decisions);
            Confidence::new(value, &claims, &request.scale.clone().unwrap_or_default())
        });
        let mut candidate_value = None;
        if let (Some(confidence), Some(minimum)) = (&confidence, request.settings.min_confidence)
            && confidence.get_total() < minimum
        {
            (verdict.stage, candidate_value) = (Stage::LowConfidence, verdict.value.take());
        }
        Outcome {
            verdict,
            dropped_paths: dropped_paths.unwrap_or_default(),
            attempts,
            candidate_value,
            confidence,
        }
    }

    pub fn stage(&self) -> Stage {
        self.verdict.stage
    }

    /// The value, if it was accepted.
    pub fn value(&self) -> Option<&Value> {
        self.verdict.value.as_ref()
    }

    /// The accepted value, as a `T`.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ValueError> {
        let value = self.value().ok_or_else(|| ValueError::Rejected {
            stage: self.stage(),
            errors: self.errors(),
        })?;
        T::deserialize(value).map_err(ValueError::Mismatch)
    }

    /// The last completion.
    pub fn get_completion(&self) -> Option<&Completion> {
        self.attempts.last().map(|attempt| &attempt.completion)
    }

    /// The paths that a limit changed in a valid value. Only
    /// [`Settings::accept_clipped`](crate::Settings::accept_clipped) leaves any.
    pub fn clipped(&self) -> Vec<&str> {
        let completion = self
            .get_completion()
            .filter(|_| self.stage() >= Stage::LowConfidence);
        let clips = completion
            .into_iter()
            .flat_map(|completion| &completion.clipped);
        clips.map(|clip| clip.pointer.as_str()).collect()
    }

    /// The errors, on one line.
    pub fn errors(&self) -> String {
        if let (Stage::LowConfidence, Some(confidence)) = (self.stage(), &self.confidence) {
            return format!(
                "the confidence is {}, under the minimum",
                confidence.get_total()
            );
        }
        let phrase = |error: &Violation| match self.get_completion() {
            Some(_) if self.stage() != Stage::GenerationError => error.to_string(),
            _ => error.message.clone(),
        };
        let phrases: Vec<String> = self.verdict.errors.iter().map(phrase).collect();
        phrases.join("; ")
    }

    /// The result line, without a newline. `keep_raw` adds the last completion as `raw`.
    pub fn to_line(&self, id: Option<&Value>, keep_raw: bool) -> String {
        #[derive(Serialize)]
        struct Line<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<&'a Value>,
            #[serde(flatten)]
            result: &'a ValidationResult,
            #[serde(skip_serializing_if = "Option::is_none")]
            candidate_value: Option<&'a Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            confidence: Option<&'a Confidence>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            clipped: Vec<&'a str>,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            dropped_paths: &'a [String],
            attempts: usize,
            #[serde(skip_serializing_if = "Option::is_none")]
            raw: Option<&'a str>,
        }

        to_line(&Line {
            id,
            result: &self.verdict,
            candidate_value: self.candidate_value.as_ref(),
            confidence: self.confidence.as_ref(),
            clipped: self.clipped(),
            dropped_paths: &self.dropped_paths,
            attempts: self.attempts.len(),
            raw: self
                .get_completion()
                .filter(|_| keep_raw)
                .map(|completion| &*completion.text),
        })
    }
}
