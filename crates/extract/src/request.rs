//! What to ask the model.

use std::sync::Arc;

use maskwright_core::Constraint;
use maskwright_llama::{ClientId, Message};
use maskwright_normalize::Conventions;

use crate::{CompiledSchema, Decoding, Evidence, Scale, Settings};

/// One answer to get. Start from [`Request::new`] or [`Task::request`](crate::Task::request).
#[derive(Clone)]
pub struct Request {
    pub messages: Vec<Message>,
    /// As in [`PromptEncoder::encode`](maskwright_llama::PromptEncoder::encode).
    pub shared_messages: Arc<[Message]>,
    /// As in [`SubmitOptions::client`](maskwright_llama::SubmitOptions::client).
    pub client: Option<ClientId>,
    /// `None` is plain chat: a finished completion is accepted, with its text as the value.
    pub schema: Option<Arc<CompiledSchema>>,
    /// The text that `x-verbatim` strings are spans of.
    pub text: String,
    /// Set where the values are to be extracted from `text`, and not made up.
    pub evidence: Option<Evidence>,
    pub settings: Settings,
    /// An unmasked completion ends before the first of these.
    pub stop: Vec<String>,
    /// Reports the completion piece by piece. What was sent cannot be taken back, so there is no retry.
    pub stream: bool,
    /// Asks for each token's log-probability, with so many of the likeliest alternatives.
    pub top_logprobs: Option<usize>,
    /// The scale of confidence. `None` is the fixed one.
    pub scale: Option<Arc<Scale>>,
}

impl Request {
    /// Plain chat with the default settings.
    pub fn new(messages: Vec<Message>) -> Request {
        Request {
            messages,
            shared_messages: Arc::default(),
            client: None,
            schema: None,
            text: String::new(),
            evidence: None,
            settings: Settings::default(),
            stop: Vec::new(),
            stream: false,
            top_logprobs: None,
            scale: None,
        }
    }

    /// Whether its value gets a confidence. Plain chat has none.
    pub(crate) fn has_confidence(&self) -> bool {
        self.settings.has_confidence() && (self.schema.is_some() || self.get_constraint().is_some())
    }

    /// Those of the settings, with what the examples settle.
    pub(crate) fn get_conventions(&self) -> Conventions {
        let conventions = self.settings.get_conventions();
        match &self.evidence {
            Some(evidence) => evidence.complete_conventions(&conventions),
            None => conventions,
        }
    }

    /// The constraint that masks the completion.
    pub(crate) fn get_constraint(&self) -> Option<&Constraint> {
        match (&self.settings.decoding, &self.schema) {
            (Decoding::Schema, Some(schema)) => Some(schema.constraint()),
            (Decoding::Other(constraint), _) => Some(constraint),
            (Decoding::Schema, None) | (Decoding::Free, _) => None,
        }
    }

    /// `None` unless this request's completions are repaired.
    pub(crate) fn get_coerced_fields(&self) -> Option<&[String]> {
        let settings = &self.settings;
        (settings.repair.as_deref()).filter(|_| matches!(settings.decoding, Decoding::Free))
    }
}
