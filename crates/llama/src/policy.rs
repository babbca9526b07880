//! The boundary between the scheduler, which knows tokens, and whatever decides on them.

use std::any::Any;

use maskwright_core::TokenId;

use crate::{GenerateError, LogitRequest, LogitSummary, Usage};

/// Decides how one sequence continues. The scheduler calls it on a worker thread.
///
/// A step has two phases. [`prepare`](DecodePolicy::prepare) needs no logits, and says what to
/// compute from them. [`select`](DecodePolicy::select) gets that summary, never the row itself, and
/// returns an [`Action`]. The other methods are optional.
pub trait DecodePolicy: Any + Send {
    /// Called once, first. Returns [`Action::Accept`] with the tokens that need no logits, if any,
    /// or [`Action::Stop`].
    fn start(&mut self) -> Result<Action, GenerateError> {
        Ok(Action::Accept(Vec::new()))
    }

    fn prepare(&mut self) -> Result<LogitRequest<'_>, GenerateError>;

    fn select(&mut self, summary: LogitSummary) -> Result<Action, GenerateError>;

    /// The text to report since the last call, if the sequence is streamed.
    fn take_text(&mut self) -> Option<String> {
        None
    }

    /// Fills in the fields that only the policy knows, when the sequence has ended.
    fn record_usage(&self, _usage: &mut Usage) {}

    /// `None` if no tokens may be drafted now.
    fn get_draft_support(&mut self) -> Option<&mut dyn DraftSupport> {
        None
    }

    /// The tokens of a finished sequence from which later drafts may learn, each with whether it
    /// was forced.
    fn list_output_tokens(&self) -> Vec<(TokenId, bool)> {
        Vec::new()
    }
}

/// What a policy does with a row of logits.
pub enum Action {
    /// Appends tokens. The model evaluates them in one batch, and gives logits only after the last.
    Accept(Vec<TokenId>),
    /// Keeps only the first `kept_count` tokens after the prompt, and then is like `Accept`.
    Backtrack {
        kept_count: usize,
        tokens: Vec<TokenId>,
    },
    /// Asks for another summary of the same row.
    Refine,
    /// Starts a further sequence from the same tokens for each of these policies, and then asks
    /// for another summary of the same row. The request finishes when all its sequences have.
    Fork(Vec<Box<dyn DecodePolicy>>),
    /// Like `Accept`, and then ends the sequence.
    Stop(Vec<TokenId>),
}

/// Lets the scheduler draft tokens: guess several ahead, and verify them in one batch. Drafts change
/// which tokens are evaluated, never which are chosen.
pub trait DraftSupport {
    fn get_max_draft_length(&self) -> usize;

    /// The policy's own guesses at what follows `tokens`, which end with the draft so far.
    fn suggest_tokens(&mut self, _tokens: &[TokenId]) -> Vec<Suggestion> {
        Vec::new()
    }

    /// Advances by `token` and by the tokens that it forces. `None` if it is not allowed.
    fn push_draft(&mut self, token: TokenId) -> Option<DraftStep>;

    /// Undoes `push_draft` for `token_count` tokens, forced ones included.
    fn rollback(&mut self, token_count: usize) -> Result<(), GenerateError>;
}

#[derive(Clone, Copy, Debug)]
pub struct Suggestion {
    pub token: TokenId,
    /// The scheduler tracks how often each kind is accepted, starting from `prior`.
    pub kind: u8,
    pub prior: f32,
}

#[derive(Debug, Default)]
pub struct DraftStep {
    pub forced_tokens: Vec<TokenId>,
    /// Whether the sequence would stop here, and so need no further logits.
    pub is_complete: bool,
}
