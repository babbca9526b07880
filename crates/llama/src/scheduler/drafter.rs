//! Guesses how a sequence continues, so that one batch can verify several tokens.
//!
//! A guess comes from what followed the same n-gram in earlier completions, from the policy, or
//! else from the sequence's own tokens. Each kind of guess has a running acceptance rate, and a
//! draft ends where its probability of acceptance no longer pays for a token.

use std::collections::HashMap;

use maskwright_core::TokenId;

use super::request::ClientId;
use super::sequence::Sequence;
use crate::{GenerateError, Suggestion};

const MAX_DRAFT_LENGTH: usize = 24;
const NGRAM_LENGTH: usize = 4;
const MAX_NGRAMS: usize = 1 << 16;
/// The initial acceptance rate after a match of 1, 2, 3, and 4 or more of the sequence's own tokens.
const MATCH_PRIORS: [f32; 4] = [0.3, 0.5, 0.6, 0.7];
/// How many tokens back a match is searched for.
const MAX_MATCH_DISTANCE: usize = 4096;

/// A guessed token, or one that the guesses before it force.
#[derive(Clone, Copy)]
pub(super) struct DraftToken {
    pub token: TokenId,
    pub is_forced: bool,
    /// With its initial acceptance rate. `None` for a forced token, and for an n-gram's.
    kind: Option<(GuessKind, f32)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum GuessKind {
    Match { length: usize },
    Suggestion(u8),
}

/// The most frequent token after an n-gram, by majority vote.
#[derive(Clone)]
struct NgramEntry {
    token: TokenId,
    vote_count: u32,
    hit_count: u32,
    total_count: u32,
}

#[derive(Clone, Default)]
pub(super) struct Drafter {
    /// By client: an accepted draft shows in latency, and so would reveal another's completion.
    ngrams: HashMap<(Option<ClientId>, [TokenId; NGRAM_LENGTH]), NgramEntry>,
    acceptance_rates: HashMap<GuessKind, f32>,
}

impl Drafter {
    /// At most `max_length` tokens to follow the sequence's, each accepted with a probability of
    /// `min_probability` or more.
    pub fn create_draft(
        &self,
        sequence: &mut Sequence,
        max_length: usize,
        min_probability: f32,
    ) -> Result<Vec<DraftToken>, GenerateError> {
        let Some(policy) = sequence.policy.get_draft_support() else {
            return Ok(Vec::new());
        };
        let max_length = (max_length.min(MAX_DRAFT_LENGTH))
            .min(policy.get_max_draft_length())
            .min(sequence.max_length - sequence.tokens.len());
        let start = sequence.tokens.len().saturating_sub(MAX_MATCH_DISTANCE);
        let mut tokens = sequence.tokens[start..].to_vec();
        let mut draft = Vec::new();
        let (mut probability, mut pushed_count) = (1.0, 0);
        while draft.len() < max_length {
            let guesses = self.list_guesses(
                sequence.scope.client,
                &tokens,
                policy.suggest_tokens(&tokens),
            );
            let allowed = (guesses.into_iter())
                .take_while(|(rate, _)| probability * rate >= min_probability)
                .find_map(|(rate, guess)| Some((rate, guess, policy.push_draft(guess.token)?)));
            let Some((rate, guess, step)) = allowed else {
                break;
            };
            let forced = step.forced_tokens.into_iter().map(|token| DraftToken {
                token,
                is_forced: true,
                kind: None,
            });
            let run = Vec::from_iter([guess].into_iter().chain(forced));
            pushed_count += run.len();
            probability *= rate;
            // No logits are needed after the last token. A wrong guess wastes all that it forces.
            if step.is_complete
                || draft.len() + run.len() > max_length
                || probability < min_probability * run.len() as f32 * (1.0 - probability)
            {
                break;
            }
            tokens.extend(run.iter().map(|it| it.token));
            draft.extend(run);
        }
        policy.rollback(pushed_count)?;
        Ok(draft)
    }

    /// Tokens that may follow `tokens`, with their acceptance rates in descending order.
    fn list_guesses(
        &self,
        client: Option<ClientId>,
        tokens: &[TokenId],
        suggestions: Vec<Suggestion>,
    ) -> Vec<(f32, DraftToken)> {
        let create_guess = |token, kind| DraftToken {
            token,
            is_forced: false,
            kind,
        };
        let mut guesses = Vec::new();
        if let Some(entry) = (tokens.last_chunk()).and_then(|key| self.ngrams.get(&(client, *key)))
        {
            let rate = entry.hit_count as f32 / (entry.total_count + 1) as f32;
            guesses.push((rate, create_guess(entry.token, None)));
        }
        let mut add_guess = |token, kind, prior| {
            let rate = self.acceptance_rates.get(&kind).copied().unwrap_or(prior);
            guesses.push((rate, create_guess(token, Some((kind, prior)))));
        };
        for it in &suggestions {
            add_guess(it.token, GuessKind::Suggestion(it.kind), it.prior);
        }
        if suggestions.is_empty()
            && let Some((length, token)) = find_longest_match(tokens)
        {
            add_guess(token, GuessKind::Match { length }, MATCH_PRIORS[length - 1]);
        }
        guesses.sort_by(|a, b| b.0.total_cmp(&a.0));
        guesses
    }

    /// Learns from a draft whose first `accepted_count` tokens were accepted.
    pub fn update_rates(&mut self, draft: &[DraftToken], accepted_count: usize) {
        for (index, token) in draft.iter().enumerate().take(accepted_count + 1) {
            if let Some((kind, prior)) = token.kind {
                let rate = self.acceptance_rates.entry(kind).or_insert(prior);
                // The floor keeps a kind of guess in use, so that its rate can recover.
                *rate = (*rate + (f32::from(index < accepted_count) - *rate) / 32.0).max(0.1);
            }
        }
    }

    /// Learns from a finished sequence's tokens, each with whether it was forced.
    pub fn update_ngrams(&mut self, client: Option<ClientId>, tokens: &[(TokenId, bool)]) {
        for window in tokens.windows(NGRAM_LENGTH + 1) {
            let (token, is_forced) = window[NGRAM_LENGTH];
            if is_forced {
                continue;
            }
            if self.ngrams.len() == MAX_NGRAMS {
                self.ngrams.clear();
            }
            let key = std::array::from_fn(|index| window[index].0);
            let entry = self.ngrams.entry((client, key)).or_insert(NgramEntry {
                token,
                vote_count: 0,
                hit_count: 0,
                total_count: 0,
            });
            if entry.vote_count == 0 {
                entry.token = token;
            }
            if entry.token == token {
                entry.vote_count += 1;
                entry.hit_count += 1;
            } else {
                entry.vote_count -= 1;
            }
            entry.total_count += 1;
            // Older completions count for less.
            if entry.total_count == 256 {
                entry.vote_count /= 2;
                entry.hit_count /= 2;
                entry.total_count /= 2;
            }
        }
    }
}

/// The longest start of `draft` with at most `max_length` tokens that does not end in forced text.
pub(super) fn truncate_draft(draft: &[DraftToken], max_length: usize) -> &[DraftToken] {
    let is_boundary = |&length: &usize| draft.get(length).is_none_or(|next| !next.is_forced);
    let length = (0..=max_length.min(draft.len())).rfind(is_boundary);
    &draft[..length.unwrap_or(0)]
}

/// The length of the longest earlier match of the last tokens, and the token after the latest such.
fn find_longest_match(tokens: &[TokenId]) -> Option<(usize, TokenId)> {
    let last = tokens.last()?;
    let ends = (1..tokens.len()).filter(|&end| tokens[end - 1] == *last);
    let matches = ends.map(|end| {
        let pairs = tokens[..end].iter().rev().zip(tokens.iter().rev());
        let pairs = pairs.take(MATCH_PRIORS.len());
        (pairs.take_while(|(a, b)| a == b).count(), tokens[end])
    });
    matches.max_by_key(|&(length, _)| length)
}
