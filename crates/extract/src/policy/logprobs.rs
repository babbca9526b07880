//! The log-probabilities of a completion's tokens, as the model gave them before the mask.

use maskwright_core::Vocabulary;

use super::cursor::{Cursor, RowToken};
use super::session::CANDIDATE_COUNT;
use crate::completion::{Logprob, TokenLogprobs};

/// One entry for each token of `cursor`, with up to `top_count` alternatives.
pub(super) fn list_logprobs(
    cursor: &Cursor,
    vocabulary: &Vocabulary,
    top_count: usize,
) -> Vec<TokenLogprobs> {
    let convert = |token: &RowToken| Logprob {
        bytes: token.bytes.to_vec(),
        log_probability: token.log_probability.min(0.0),
    };
    let mut rows = cursor.reported_rows.iter().peekable();
    let mut entries = Vec::new();
    for (index, id) in cursor.list_token_ids().enumerate() {
        let create_logprob = |log_probability| Logprob {
            bytes: vocabulary.token_bytes(id).to_vec(),
            log_probability,
        };
        let Some((_, row)) = rows.next_if(|it| it.0 == index) else {
            entries.push(TokenLogprobs {
                token: create_logprob(0.0),
                top: Vec::from_iter((top_count > 0).then(|| create_logprob(0.0))),
            });
            continue;
        };
        // Past the candidates, only the logit of the mask's best token is exact.
        let mut tokens = row.tokens.iter().enumerate();
        let token = tokens
            .find(|(rank, it)| it.id == id && (*rank < CANDIDATE_COUNT || id == row.best_token));
        entries.push(TokenLogprobs {
            token: token.map_or_else(|| create_logprob(f32::NEG_INFINITY), |it| convert(it.1)),
            top: row.tokens.iter().take(top_count).map(convert).collect(),
        });
    }
    entries
}
