//! The boundary between the `async` functions that generate and the policy that polls them.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use maskwright_core::{MatchError, TokenId, Vocabulary};
use maskwright_llama::{GenerateError, LogitRequest, LogitSummary, Sampler, TokenSet};

use super::cursor::{Row, RowToken};
use super::matchers::Matchers;

/// The unmasked candidates in a row. A value whose token is not among them is too unlikely to keep.
pub(super) const CANDIDATE_COUNT: usize = 48;

/// What the future owns while it runs, and the policy while the future awaits a row.
pub(super) struct State {
    pub vocabulary: Vocabulary,
    /// `None` without a mask.
    pub matchers: Option<Matchers>,
    pub sampler: Sampler,
    pub uses_forced_tokens: bool,
    pub reports_rows: bool,
    /// The tokens after the prompt whose row is awaited, and how to summarise that row.
    pub tokens: Vec<TokenId>,
    pub query: Query,
    pub summary: LogitSummary,
    /// The length of `tokens` at which generation must end.
    pub max_token_count: usize,
    /// Final text that the stream has not sent yet.
    pub unsent_text: String,
    pub mask_time: Duration,
    pub forced_time: Duration,
}

#[derive(Default)]
pub(super) struct Query {
    /// The text that the mask follows. `None` for no mask.
    pub masked_text: Option<Vec<u8>>,
    /// Whether a space that starts the token is no part of the text, as in SentencePiece.
    pub strips_space: bool,
    pub needs_probabilities: bool,
    pub allows_drafts: bool,
}

impl State {
    pub fn create_request(&mut self) -> Result<LogitRequest<'_>, MatchError> {
        let mut token_sets = vec![TokenSet::All];
        if let (Some(text), Some(matchers)) = (&self.query.masked_text, &mut self.matchers) {
            let matcher = matchers.strict.seek(text)?;
            let mut spaced_tokens = Vec::new();
            if self.query.strips_space {
                let mut is_allowed = |bytes: &[u8]| matcher.allowed_prefix(bytes) == bytes.len();
                let first_bytes = Vec::from_iter((0..=u8::MAX).map(|byte| is_allowed(&[byte])));
                spaced_tokens.extend((0..self.vocabulary.size() as TokenId).filter(|&token| {
                    let rest = self.vocabulary.token_bytes(token).strip_prefix(b" ");
                    rest.is_some_and(|rest| {
                        (rest.first()).is_none_or(|&byte| first_bytes[usize::from(byte)])
                            && is_allowed(rest)
                    })
                }));
            }
            token_sets.push(TokenSet::Masked(matcher.mask()?, spaced_tokens));
        }
        let needs_probabilities = self.query.needs_probabilities;
        Ok(LogitRequest {
            candidate_count: if needs_probabilities {
                CANDIDATE_COUNT
            } else {
                1
            },
            needs_log_sum_exp: needs_probabilities,
            draw: self.sampler.create_draw(),
            ..LogitRequest::new(token_sets)
        })
    }

    /// The bytes that `token` adds to the text in the awaited row.
    pub fn get_token_bytes(&self, token: TokenId) -> &[u8] {
        let bytes = self.vocabulary.token_bytes(token);
        let stripped = bytes.strip_prefix(b" ").filter(|_| self.query.strips_space);
        stripped.unwrap_or(bytes)
    }

    fn create_row(&mut self) -> Result<Row, GenerateError> {
        let summary = std::mem::take(&mut self.summary);
        let last_index = summary.distributions.len().saturating_sub(1);
        let best = summary
            .get_best(last_index)
            .ok_or(GenerateError::NoLogits)?;
        let unmasked = &summary.distributions[0];
        let mut candidates =
            Vec::from_iter(unmasked.candidates.iter().map(|it| (it.token, it.logit)));
        // The logit of a sampled token that is not a candidate is at most the last one's.
        let sampled = (summary.sampled_token).zip(candidates.last().map(|it| it.1.min(best.logit)));
        for extra in [(best.token, best.logit)].into_iter().chain(sampled) {
            if candidates.iter().all(|it| it.0 != extra.0) {
                candidates.push(extra);
            }
        }
        let create_token = |(id, logit): (TokenId, f32)| RowToken {
            id,
            bytes: self.get_token_bytes(id).into(),
            is_control: self.vocabulary.token_bytes(id).is_empty(),
            log_probability: logit - unmasked.log_sum_exp.unwrap_or(logit),
        };
        Ok(Row {
            tokens: candidates.into_iter().map(create_token).collect(),
            best_token: best.token,
            sampled_token: summary.sampled_token,
            is_reported: self.reports_rows,
            is_masked: self.query.masked_text.is_some(),
        })
    }
}

/// Carries the state between the future and the policy.
#[derive(Clone, Default)]
pub(super) struct StateSlot(Arc<Mutex<Option<Box<State>>>>);

impl StateSlot {
    pub fn swap(&self, state: Option<Box<State>>) -> Option<Box<State>> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut slot, state)
    }
}

/// The future's access to the state and to the model.
pub(super) struct Session {
    state: Option<Box<State>>,
    slot: StateSlot,
}

impl Session {
    pub fn new(state: State, slot: StateSlot) -> Session {
        let state = Some(Box::new(state));
        Session { state, slot }
    }

    /// The row after the prompt and `tokens`.
    pub async fn fetch_row(
        &mut self,
        tokens: Vec<TokenId>,
        query: Query,
    ) -> Result<Row, GenerateError> {
        (self.tokens, self.query) = (tokens, query);
        std::future::poll_fn(|_| {
            // The first poll gives the state to the policy, and the second takes it back.
            self.state = self.slot.swap(self.state.take());
            self.state
                .as_ref()
                .map_or(Poll::Pending, |_| Poll::Ready(()))
        })
        .await;
        self.create_row()
    }
}

/// The policy reads the last of the state when the future has ended.
impl Drop for Session {
    fn drop(&mut self) {
        self.slot.swap(self.state.take());
    }
}

impl Deref for Session {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("no row is awaited")
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("no row is awaited")
    }
}
