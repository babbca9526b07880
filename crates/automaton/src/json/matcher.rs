//! One sequence under a schema.

use std::sync::Arc;

use crate::cache::Cache;
use crate::decoder::Decoder;
use crate::error::MatchError;
use crate::json::constraint::JsonConstraint;
use crate::limits::{MAX_TEXT_BYTES, STEP_WORK};
use crate::machine::{Checkpoint, Cursor, Lex, Machine, ParserState, Position};
use crate::mask::{MaskBuilder, Masker};
use crate::pattern::Re;
use crate::token::TokenId;
use crate::vocabulary::bitset;

#[derive(Clone)]
pub(crate) struct JsonMatcher {
    constraint: JsonConstraint,
    record: Option<Arc<str>>,
    /// The cache that the ids in `parser_state`, `cursor` and `steps` refer to.
    pub(crate) cache: Cache,
    parser_state: ParserState,
    cursor: Cursor,
    /// Where each step started.
    steps: Vec<(Cursor, Checkpoint)>,
    builder: MaskBuilder,
    /// Whether `builder` is the mask for `cursor`.
    is_mask_current: bool,
}

impl JsonMatcher {
    pub(crate) fn new(
        constraint: JsonConstraint,
        record: Option<Arc<str>>,
    ) -> Result<JsonMatcher, MatchError> {
        let (cache, root) =
            constraint.acquire_cache(record.as_ref(), |guard| guard.constraint.root)?;
        Ok(JsonMatcher {
            constraint,
            record,
            cache,
            parser_state: ParserState::default(),
            cursor: Cursor::new(root),
            steps: Vec::new(),
            builder: MaskBuilder::default(),
            is_mask_current: false,
        })
    }

    /// Runs `operation` on the cursor with the cache locked. Migrates first if the cache is cleared
    /// or another thread is using it.
    #[inline]
    pub(crate) fn with_masker<R>(
        &mut self,
        operation: impl FnOnce(&mut Masker<'_>, &mut Cursor) -> R,
    ) -> Result<R, MatchError> {
        loop {
            if let Some(mut guard) = self.cache.try_lock() {
                let (automaton, walks, masks) = guard.borrow_parts(STEP_WORK);
                let machine = Machine {
                    automaton,
                    parser_state: &mut self.parser_state,
                    vocabulary: &self.constraint.vocabulary().tables,
                };
                let mut masker = Masker::new(machine, walks, masks, &mut self.builder);
                let result = operation(&mut masker, &mut self.cursor);
                return if guard.commit() {
                    Ok(result)
                } else {
                    Err(MatchError::TooMuchWork)
                };
            }
            self.migrate(true)?;
        }
    }

    /// Acquires another cache and replays the steps in it. With `should_reserve`, the cache's
    /// capacity grows if the replay requires it.
    #[cold]
    fn migrate(&mut self, should_reserve: bool) -> Result<(), MatchError> {
        let (mut parser_state, mut steps) =
            (ParserState::default(), Vec::with_capacity(self.steps.len()));
        let (cache, cursor) = self
            .constraint
            .acquire_cache(self.record.as_ref(), |guard| {
                let mut cursor = Cursor::new(guard.constraint.root);
                let mut machine = Machine {
                    automaton: guard.borrow_parts(i64::MAX).0,
                    parser_state: &mut parser_state,
                    vocabulary: &self.constraint.vocabulary().tables,
                };
                let step_ends = self
                    .steps
                    .iter()
                    .skip(1)
                    .copied()
                    .chain([(self.cursor, self.parser_state.mark())]);
                for (start, end) in self.steps.iter().zip(step_ends) {
                    steps.push((cursor, machine.parser_state.mark()));
                    machine.push_all(
                        &mut cursor,
                        &self.parser_state.bytes[start.1.bytes as usize..end.1.bytes as usize],
                    );
                    if matches!(end.0.lex, Lex::Ended) {
                        cursor.lex = Lex::Ended;
                    }
                }
                if should_reserve {
                    guard.reserve_growth();
                }
                cursor
            })?;
        (self.cache, self.parser_state, self.cursor, self.steps) =
            (cache, parser_state, cursor, steps);
        Ok(())
    }

    #[inline]
    pub fn compute_mask(&mut self) -> Result<&MaskBuilder, MatchError> {
        if !self.is_mask_current {
            self.with_masker(|masker, cursor| masker.build_mask(cursor))?;
            self.is_mask_current = true;
        }
        Ok(&self.builder)
    }

    pub fn advance(&mut self, token: TokenId) -> Result<(), MatchError> {
        if self.advance_in_free_string(token) {
            return Ok(());
        }
        let taken = self.step(|machine, cursor| {
            let bytes = machine.vocabulary.token_bytes.of(token);
            if !bytes.is_empty() {
                return machine.push_all(cursor, bytes) == bytes.len();
            }
            let ends =
                machine.vocabulary.end_tokens.contains(&token) && machine.is_complete(cursor);
            cursor.lex = Lex::Ended;
            ends
        })?;
        if taken {
            Ok(())
        } else {
            Err(MatchError::Token(token))
        }
    }

    /// Fast path for plain text in an unconstrained string, which is the common case. It needs no
    /// automaton state, and leaves the mask unchanged unless a length limit is near.
    #[inline]
    fn advance_in_free_string(&mut self, token: TokenId) -> bool {
        let (before, tables) = (self.cursor, &*self.constraint.vocabulary().tables);
        let Lex::String(string) = &mut self.cursor.lex else {
            return false;
        };
        let is_free = string.re == Re::ANY
            && string.watch == Re::NONE
            && string.names.is_empty()
            && !string.has_exclusions;
        if !is_free
            || string.decoder != Decoder::Idle
            || !bitset::has(&tables.content.whole, token)
            || self.parser_state.bytes.len() >= MAX_TEXT_BYTES
        {
            return false;
        }
        let Some(lengths) = string
            .lengths
            .after(tables.content.lengths[token as usize].into())
        else {
            return false;
        };
        self.is_mask_current &= self.builder.ignores_text
            && string.lengths.min == 0
            && lengths.max > tables.longest_token;
        string.lengths = lengths;
        self.steps.push((before, self.parser_state.mark()));
        self.parser_state
            .bytes
            .extend_from_slice(tables.token_bytes.of(token));
        true
    }

    pub fn advance_bytes(&mut self, bytes: &[u8]) -> Result<(), MatchError> {
        if bytes.len() > MAX_TEXT_BYTES {
            return Err(MatchError::TooLong);
        }
        let mut offset = 0;
        let taken = self.step(|machine, cursor| {
            offset = machine.push_all(cursor, bytes);
            offset == bytes.len()
        })?;
        if taken {
            Ok(())
        } else {
            Err(MatchError::Text { offset })
        }
    }

    /// Commits the changes that `take` makes to the cursor if it succeeds.
    #[inline]
    fn step(
        &mut self,
        take: impl FnOnce(&mut Machine<'_>, &mut Cursor) -> bool,
    ) -> Result<bool, MatchError> {
        if self.parser_state.bytes.len() >= MAX_TEXT_BYTES {
            return Err(MatchError::TooLong);
        }
        let mut before = None;
        let taken = self.with_masker(|masker, cursor| {
            before = Some((*cursor, masker.machine.parser_state.mark()));
            take(&mut masker.machine, cursor)
        });
        self.steps.extend(before);
        if taken == Ok(true) {
            self.is_mask_current = false;
        } else if before.is_some() {
            self.rollback(1)?;
        }
        taken
    }

    pub fn rollback(&mut self, steps: usize) -> Result<(), MatchError> {
        let kept = self
            .steps
            .len()
            .checked_sub(steps)
            .ok_or(MatchError::Rollback {
                asked: steps,
                taken: self.steps.len(),
            })?;
        if let Some((cursor, mark)) = self.steps.drain(kept..).next() {
            self.parser_state.rewind(mark);
            (self.cursor, self.is_mask_current) = (cursor, false);
        }
        Ok(())
    }

    pub fn drop_options(&mut self) -> Result<(), MatchError> {
        let mut widened = self.clone();
        (widened.constraint, widened.is_mask_current) =
            (self.constraint.without_options().clone(), false);
        widened.migrate(false)?;
        *self = widened;
        Ok(())
    }

    pub fn allowed_prefix(&mut self, bytes: &[u8]) -> usize {
        let bytes = &bytes[..bytes.len().min(MAX_TEXT_BYTES)];
        self.with_masker(|masker, cursor| {
            masker
                .machine
                .with_rollback(cursor, |machine, cursor| machine.push_all(cursor, bytes))
        })
        .unwrap_or(0)
    }

    pub fn is_complete(&mut self) -> bool {
        self.with_masker(|masker, cursor| masker.machine.is_complete(cursor))
            .unwrap_or(false)
    }

    /// Calls `visit` with the index of each of `texts` after which the document would be complete.
    pub fn find_completing_texts<'a>(
        &mut self,
        texts: impl Iterator<Item = &'a [u8]>,
        mut visit: impl FnMut(usize),
    ) -> Result<(), MatchError> {
        self.with_masker(|masker, cursor| {
            for (index, text) in texts.enumerate() {
                let is_complete = masker.machine.with_rollback(cursor, |machine, cursor| {
                    machine.push_all(cursor, text) == text.len() && machine.is_complete(cursor)
                });
                if is_complete {
                    visit(index);
                }
            }
        })
    }

    pub fn position(&self) -> Position {
        Position::new(&self.cursor, &self.parser_state)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.parser_state.bytes
    }

    pub fn constraint(&self) -> &JsonConstraint {
        &self.constraint
    }
}
