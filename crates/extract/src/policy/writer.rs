//! Loads the rows of a completion's cursors, within its token budget.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use maskwright_core::{MatchError, TokenId};
use maskwright_llama::GenerateError;

use super::cursor::{Cursor, Row};
use super::matchers::Matchers;
use super::session::{Query, Session};
use crate::completion::FinishReason;

/// Why a completion ends before its value is complete.
pub(super) enum Halt {
    Finished(FinishReason, Cursor),
    Failed(GenerateError),
}

impl<E: Into<GenerateError>> From<E> for Halt {
    fn from(error: E) -> Halt {
        Halt::Failed(error.into())
    }
}

pub(super) struct Writer {
    pub session: Session,
    /// The tokens between the prompt and the completion.
    pub reasoning_tokens: Vec<TokenId>,
    /// Whether a space that starts the completion is no part of its text.
    pub strips_space: bool,
    pub needs_probabilities: bool,
    /// Set for the reverse questions, whose answers are read and not written.
    pub is_verifying: bool,
    /// The rows of the current value, by the tokens before them. Its candidates start alike.
    pub rows: HashMap<Vec<TokenId>, Arc<Row>>,
}

impl Writer {
    pub fn get_matchers(&mut self) -> &mut Matchers {
        (self.session.matchers.as_mut()).expect("only a masked completion asks for its matchers")
    }

    pub fn count_remaining_tokens(&self, cursor: &Cursor) -> usize {
        (self.session.max_token_count)
            .saturating_sub(self.reasoning_tokens.len() + cursor.tokens.len())
    }

    /// The row after `cursor`'s tokens. With `is_masked`, the constraint must allow `cursor.text`.
    pub async fn load_row(
        &mut self,
        cursor: &mut Cursor,
        is_masked: bool,
    ) -> Result<Arc<Row>, Halt> {
        let is_usable = |row: &&Arc<Row>| row.is_masked || !is_masked;
        if let Some(row) = cursor
            .row
            .as_ref()
            .filter(|it| is_usable(it) || !cursor.pending.is_empty())
        {
            return Ok(row.clone());
        }
        if self.count_remaining_tokens(cursor) == 0 {
            return Err(Halt::Finished(FinishReason::Truncated, cursor.clone()));
        }
        let tokens = self.reasoning_tokens.iter().copied();
        let tokens = Vec::from_iter(tokens.chain(cursor.list_token_ids()));
        let row = match self.rows.get(&tokens).filter(is_usable) {
            Some(row) => row.clone(),
            None => {
                let query = Query {
                    masked_text: is_masked.then(|| cursor.text.clone()),
                    strips_space: self.strips_space && cursor.tokens.is_empty(),
                    needs_probabilities: self.needs_probabilities,
                    allows_drafts: !self.is_verifying,
                };
                let row = Arc::new(self.session.fetch_row(tokens.clone(), query).await?);
                // A path that is this long is not walked twice.
                if (is_masked || self.is_verifying)
                    && self.needs_probabilities
                    && self.rows.len() < 64
                {
                    self.rows.insert(tokens, row.clone());
                }
                row
            }
        };
        Ok(cursor.row.insert(row).clone())
    }

    /// Appends the tokens that `find_tokens` says are forced after `cursor`, and their text.
    pub fn append_forced_tokens(
        &mut self,
        cursor: &mut Cursor,
        find_tokens: impl FnOnce(&mut Matchers, &[u8]) -> Result<Vec<TokenId>, MatchError>,
    ) -> Result<(), Halt> {
        // Whether the first token has a space depends on the template, so the model chooses it.
        let is_first = self.strips_space && cursor.tokens.is_empty();
        if is_first || !self.session.uses_forced_tokens || !cursor.pending.is_empty() {
            return Ok(());
        }
        let start = Instant::now();
        let mut tokens = find_tokens(self.get_matchers(), &cursor.text)?;
        tokens.truncate(self.count_remaining_tokens(cursor));
        for &token in &tokens {
            (cursor.text).extend_from_slice(self.session.vocabulary.token_bytes(token));
        }
        cursor.push_forced_tokens(&tokens);
        self.session.forced_time += start.elapsed();
        Ok(())
    }

    pub fn flush(&self, cursor: &mut Cursor) {
        cursor.flush(&self.session.vocabulary);
    }
}
