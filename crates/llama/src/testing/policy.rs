//! The simplest policy that uses drafts, for tests of the scheduler.

use maskwright_core::TokenId;

use crate::{
    Action, DecodePolicy, DraftStep, DraftSupport, GenerateError, LogitRequest, LogitSummary,
    Sampler, Sampling, TokenSet, Usage,
};

/// Generates a fixed number of tokens, with no mask. An end token is like any other.
#[derive(Clone, Debug)]
pub struct FixedLengthPolicy {
    pub tokens: Vec<TokenId>,
    length: usize,
    sampler: Sampler,
}

impl FixedLengthPolicy {
    /// Panics if `sampling` is out of range.
    pub fn new(length: usize, sampling: Sampling) -> FixedLengthPolicy {
        FixedLengthPolicy {
            tokens: Vec::new(),
            length,
            sampler: Sampler::new(sampling).expect("the sampling settings are valid"),
        }
    }
}

impl DecodePolicy for FixedLengthPolicy {
    fn prepare(&mut self) -> Result<LogitRequest<'_>, GenerateError> {
        Ok(LogitRequest {
            draw: self.sampler.create_draw(),
            ..LogitRequest::new(vec![TokenSet::All])
        })
    }

    fn select(&mut self, summary: LogitSummary) -> Result<Action, GenerateError> {
        let best = summary.get_best(0).ok_or(GenerateError::NoLogits)?;
        let token = summary.sampled_token.unwrap_or(best.token);
        self.tokens.push(token);
        Ok(match self.tokens.len() < self.length {
            true => Action::Accept(vec![token]),
            false => Action::Stop(vec![token]),
        })
    }

    fn record_usage(&self, usage: &mut Usage) {
        usage.output_tokens = self.tokens.len();
    }

    fn get_draft_support(&mut self) -> Option<&mut dyn DraftSupport> {
        Some(self)
    }

    fn list_output_tokens(&self) -> Vec<(TokenId, bool)> {
        self.tokens.iter().map(|&token| (token, false)).collect()
    }
}

impl DraftSupport for FixedLengthPolicy {
    fn get_max_draft_length(&self) -> usize {
        self.length.saturating_sub(self.tokens.len() + 1)
    }

    fn push_draft(&mut self, _: TokenId) -> Option<DraftStep> {
        Some(DraftStep::default())
    }

    fn rollback(&mut self, _: usize) -> Result<(), GenerateError> {
        Ok(())
    }
}
