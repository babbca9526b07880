//! One path through the model's tokens, and the JSON text that it stands for.
//!
//! A token can end one value and decide the next, as `"],` does. So a cursor moves by bytes: it can
//! stand inside a row's token, where every token that starts with the same bytes is still open.

use std::sync::Arc;

use maskwright_core::{TokenId, Vocabulary};

use crate::completion::{CompletionToken, TokenOrigin};

/// The likeliest next tokens, and the best one that the mask allows.
pub(super) struct Row {
    /// By descending probability.
    pub tokens: Vec<RowToken>,
    /// The likeliest token that the mask allows.
    pub best_token: TokenId,
    pub sampled_token: Option<TokenId>,
    pub is_masked: bool,
    /// Whether a cursor keeps it, for the request's log-probabilities.
    pub is_reported: bool,
}

pub(super) struct RowToken {
    pub id: TokenId,
    /// Empty for a control token.
    pub bytes: Box<[u8]>,
    pub is_control: bool,
    pub log_probability: f32,
}

/// A token that agrees with a cursor's pending bytes.
#[derive(Clone, Copy)]
pub(super) struct Continuation<'r> {
    pub token: &'r RowToken,
    /// The token's bytes after the pending ones.
    pub tail: &'r [u8],
}

impl Continuation<'_> {
    /// The first byte that is not white space.
    pub fn find_symbol(&self) -> Option<u8> {
        self.tail.trim_ascii_start().first().copied()
    }
}

impl Row {
    /// By descending probability, with control tokens.
    pub fn list_preferred<'r>(&'r self, pending: &[u8]) -> impl Iterator<Item = Continuation<'r>> {
        self.tokens.iter().filter_map(move |token| {
            let tail = token.bytes.strip_prefix(pending)?;
            Some(Continuation { token, tail })
        })
    }

    /// The sampled token, if there is one, and then [`Row::list_preferred`].
    pub fn list_choices<'r>(&'r self, pending: &[u8]) -> impl Iterator<Item = Continuation<'r>> {
        let is_sampled = |it: &Continuation<'_>| Some(it.token.id) == self.sampled_token;
        let sampled =
            (self.sampled_token).and_then(|_| self.list_preferred(pending).find(is_sampled));
        sampled.into_iter().chain(self.list_preferred(pending))
    }

    /// The total probability of the tokens that start with `pending` and pass `filter`.
    pub fn sum_probabilities(
        &self,
        pending: &[u8],
        filter: impl Fn(&Continuation<'_>) -> bool,
    ) -> f32 {
        let tokens = self.list_preferred(pending).filter(filter);
        tokens.map(|it| it.token.log_probability.exp()).sum()
    }
}

#[derive(Clone, Default)]
pub(super) struct Cursor {
    /// What the model sees. A value may have another spelling here than in `text`.
    pub tokens: Vec<CompletionToken>,
    /// The output.
    pub text: Vec<u8>,
    /// The row after `tokens`, once it has been loaded.
    pub row: Option<Arc<Row>>,
    /// The bytes that have been taken from `row` without choosing one of its tokens.
    pub pending: Vec<u8>,
    /// The reported rows, each with the index of the token that followed it.
    pub reported_rows: Vec<(usize, Arc<Row>)>,
    /// Of `tokens`, without the forced ones.
    log_probability: f32,
}

impl Cursor {
    /// The log-probability of `tokens` and `pending`.
    pub fn get_log_probability(&self) -> f32 {
        let row = self.row.as_ref().filter(|_| !self.pending.is_empty());
        let mass = row.map_or(1.0, |row| row.sum_probabilities(&self.pending, |_| true));
        self.log_probability + mass.max(f32::MIN_POSITIVE).ln()
    }

    pub fn add_log_probability(&mut self, log_probability: f32) {
        self.log_probability += log_probability;
    }

    /// Takes `bytes` from the row, and appends them to the text.
    pub fn take_bytes(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        self.text.extend_from_slice(bytes);
    }

    fn report_row(&mut self) {
        let row = self.row.as_ref().filter(|it| it.is_reported);
        (self.reported_rows).extend(row.map(|it| (self.tokens.len(), it.clone())));
    }

    /// Chooses a token of the row. The text does not change.
    pub fn push_token(&mut self, token: &RowToken) {
        self.report_row();
        let argmax = self.row.take().map_or(token.id, |row| row.tokens[0].id);
        let origin = match argmax == token.id {
            true => TokenOrigin::Model,
            false => TokenOrigin::Overridden { argmax },
        };
        let id = token.id;
        self.tokens.push(CompletionToken { id, origin });
        self.log_probability += token.log_probability;
        self.pending.clear();
    }

    /// Appends tokens for which the model is not asked. The text does not change.
    pub fn push_forced_tokens(&mut self, tokens: &[TokenId]) {
        let origin = TokenOrigin::Forced;
        (self.tokens).extend(tokens.iter().map(|&id| CompletionToken { id, origin }));
        self.row.take_if(|_| !tokens.is_empty());
    }

    /// Turns the pending bytes into tokens.
    pub fn flush(&mut self, vocabulary: &Vocabulary) {
        if self.pending.is_empty() {
            return;
        }
        let (row, pending) = (self.row.clone(), self.pending.clone());
        let exact =
            (row.iter().flat_map(|row| row.list_preferred(&pending))).find(|it| it.tail.is_empty());
        if let Some(exact) = exact {
            return self.push_token(exact.token);
        }
        self.log_probability = self.get_log_probability();
        let tokens = vocabulary.encode_cached(&String::from_utf8_lossy(&pending));
        let start = self.tokens.len();
        self.report_row();
        self.push_forced_tokens(&tokens.unwrap_or_default());
        if let Some(argmax) = row.map(|row| row.tokens[0].id) {
            (self.tokens[start..].iter_mut())
                .for_each(|it| it.origin = TokenOrigin::Overridden { argmax });
        }
        (self.row, self.pending) = (None, Vec::new());
    }

    /// Appends `bytes` to the text and to the tokens.
    pub fn push_bytes(&mut self, bytes: &[u8], vocabulary: &Vocabulary) {
        self.take_bytes(bytes);
        self.flush(vocabulary);
    }

    pub fn list_token_ids(&self) -> impl Iterator<Item = TokenId> {
        self.tokens.iter().map(|token| token.id)
    }
}
