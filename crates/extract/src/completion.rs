//! What the model generated in one attempt.

use maskwright_contract::Violation;
use maskwright_core::TokenId;
use maskwright_llama::Usage;

use crate::confidence::Decisions;
use crate::grounding::{Clip, Slot};

#[derive(Clone, Debug, Default)]
pub struct Completion {
    /// Under a schema's mask, its values are normalised and grounded.
    pub text: String,
    /// The reasoning that came before the text.
    pub thinking: String,
    pub finish: FinishReason,
    /// The values that the mask altered, each once.
    pub clipped: Vec<Clip>,
    /// The hallucinated values that were set to null or omitted.
    pub dropped_paths: Vec<String>,
    /// The values that stop the record: impossible or ambiguous dates, and hallucinations.
    pub errors: Vec<Violation>,
    /// The candidates from which the text's scalars were chosen.
    pub slots: Vec<Slot>,
    pub decisions: Decisions,
    /// The tokens that the model saw as its answer, without thinking or the end token.
    pub tokens: Vec<CompletionToken>,
    /// One for each of `tokens`, if the request asks for them.
    pub logprobs: Vec<TokenLogprobs>,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TokenLogprobs {
    pub token: Logprob,
    /// The model's likeliest tokens at this position, whether or not the mask allows them.
    pub top: Vec<Logprob>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Logprob {
    /// Empty for a control token.
    pub bytes: Vec<u8>,
    /// Before the mask and the temperature. 0 for a token that the model was not asked for, and
    /// negative infinity for one that is too unlikely to be among its row's candidates.
    pub log_probability: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FinishReason {
    /// The value is whole, the model ended its turn, or a stop string came.
    #[default]
    Complete,
    /// `max_tokens` or the context was reached.
    Truncated,
    /// The completion repeated itself more often than its text explains.
    Repetition,
}

/// Its bytes are `Vocabulary::token_bytes(id)`, maybe part of a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompletionToken {
    pub id: TokenId,
    pub origin: TokenOrigin,
}

/// What decided a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenOrigin {
    /// Neither the mask nor grounding changed the model's choice.
    Model,
    /// The schema left no choice, and the model was not asked.
    Forced,
    /// The mask refused the model's first choice, or grounding chose another.
    Overridden { argmax: TokenId },
}
