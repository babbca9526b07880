//! One sequence under a grammar.

use std::sync::Arc;

use super::byte_set::ByteSet;
use super::cache::GrammarCache;
use super::constraint::TextConstraint;
use super::parser::Parser;
use super::recognizer::{Recognizer, State};
use crate::cache::{CacheCell, CacheStatus, CellGuard};
use crate::error::MatchError;
use crate::json::JsonMatcher;
use crate::limits::{GRAMMAR_BYTE_WORK, GRAMMAR_STEP_WORK, MAX_FORCED_BYTES, MAX_TEXT_BYTES};
use crate::mask::MaskBuilder;
use crate::token::TokenId;
use crate::vocabulary::trie::TrieNode;

/// The output so far.
#[derive(Clone, Default)]
struct Sequence {
    bytes: Vec<u8>,
    state: State,
    /// The state and the length of the output before each step.
    steps: Vec<(State, usize)>,
    json_matchers: Vec<JsonMatcher>,
}

#[derive(Clone)]
pub(crate) struct TextMatcher {
    pub constraint: Arc<TextConstraint>,
    /// The cache that the ids in `sequence` refer to.
    cache: Arc<CacheCell<GrammarCache>>,
    sequence: Sequence,
    /// The index of the step that consumed the first end token.
    end_step: Option<usize>,
    builder: MaskBuilder,
    /// Whether `builder` is the mask for the current state.
    is_mask_current: bool,
}

/// Ends a computation. If it ran out of fuel, the cache may hold incorrect states and is cleared.
#[inline]
fn commit(guard: &mut CellGuard<'_, GrammarCache>) -> Result<(), MatchError> {
    if guard.lexer.patterns.fuel < 0 {
        guard.clear();
        return Err(MatchError::TooMuchWork);
    }
    guard.commit();
    Ok(())
}

impl TextMatcher {
    pub fn new(constraint: Arc<TextConstraint>) -> Result<TextMatcher, MatchError> {
        let (cache, state) = constraint.acquire_cache(|cell, guard| {
            Ok((cell.clone(), State::from_row(&guard.parser, Parser::START)))
        })?;
        Ok(TextMatcher {
            constraint,
            cache,
            sequence: Sequence {
                state,
                ..Sequence::default()
            },
            end_step: None,
            builder: MaskBuilder::default(),
            is_mask_current: false,
        })
    }

    /// Runs `operation`, which reads `byte_count` bytes, with the cache locked. Migrates first if
    /// the cache is cleared or another thread is using it.
    #[inline]
    fn with_cache<R>(
        &mut self,
        byte_count: usize,
        operation: impl FnOnce(&mut GrammarCache, &TextConstraint, &mut Sequence, &mut MaskBuilder) -> R,
    ) -> Result<R, MatchError> {
        loop {
            if let Some(mut guard) = self.cache.try_lock() {
                guard.lexer.patterns.fuel =
                    GRAMMAR_STEP_WORK + GRAMMAR_BYTE_WORK * byte_count as i64;
                let result = operation(
                    &mut guard,
                    &self.constraint,
                    &mut self.sequence,
                    &mut self.builder,
                );
                return commit(&mut guard).map(|()| result);
            }
            self.migrate()?;
        }
    }

    /// Runs `operation` on a copy of the state.
    #[inline]
    fn with_recognizer<R>(
        &mut self,
        byte_count: usize,
        operation: impl FnOnce(&mut Recognizer<'_>, State) -> R,
    ) -> Result<R, MatchError> {
        self.with_cache(byte_count, |cache, constraint, sequence, _| {
            let mut recognizer =
                cache.borrow_recognizer(&constraint.schemas, &mut sequence.json_matchers);
            operation(&mut recognizer, sequence.state.clone())
        })
    }

    /// Acquires another cache and replays the steps in it.
    #[cold]
    fn migrate(&mut self) -> Result<(), MatchError> {
        let (constraint, old) = (&self.constraint, &self.sequence);
        (self.cache, self.sequence) = constraint.acquire_cache(|cell, mut guard| {
            guard.lexer.patterns.fuel = i64::MAX;
            let mut state = State::from_row(&guard.parser, Parser::START);
            let (mut steps, mut json_matchers) = (Vec::with_capacity(old.steps.len()), Vec::new());
            let mut recognizer = guard.borrow_recognizer(&constraint.schemas, &mut json_matchers);
            let ends = old
                .steps
                .iter()
                .skip(1)
                .map(|step| step.1)
                .chain([old.bytes.len()]);
            for (&(_, start), end) in old.steps.iter().zip(ends) {
                steps.push((state.clone(), start));
                recognizer.push_all(&mut state, &old.bytes[start..end]);
            }
            guard.reserve_growth();
            commit(&mut guard)?;
            Ok((
                cell.clone(),
                Sequence {
                    bytes: old.bytes.clone(),
                    state,
                    steps,
                    json_matchers,
                },
            ))
        })?;
        if self.cache.get_status() == CacheStatus::Oversized {
            constraint.cache_pool.update_retention();
        }
        Ok(())
    }

    #[inline]
    pub fn compute_mask(&mut self) -> Result<&MaskBuilder, MatchError> {
        if self.end_step.is_some() {
            self.builder
                .assign(None, self.constraint.vocabulary.end_tokens());
        } else if !self.is_mask_current {
            self.with_cache(0, |cache, constraint, sequence, builder| {
                let Sequence {
                    json_matchers,
                    state,
                    ..
                } = sequence;
                cache.build_mask(
                    &constraint.vocabulary.tables,
                    &constraint.schemas,
                    json_matchers,
                    state,
                    builder,
                );
            })?;
            self.is_mask_current = true;
        }
        Ok(&self.builder)
    }

    pub fn advance(&mut self, token: TokenId) -> Result<(), MatchError> {
        let vocabulary = &self.constraint.vocabulary;
        let is_allowed = if !vocabulary.token_bytes(token).is_empty() {
            self.push_step(None, token)?.is_none()
        } else if vocabulary.end_tokens().contains(&token) && self.check_complete()? {
            let Sequence {
                steps,
                state,
                bytes,
                ..
            } = &mut self.sequence;
            self.end_step.get_or_insert(steps.len());
            steps.push((state.clone(), bytes.len()));
            true
        } else {
            false
        };
        is_allowed.then_some(()).ok_or(MatchError::Token(token))
    }

    pub fn advance_bytes(&mut self, bytes: &[u8]) -> Result<(), MatchError> {
        match self.push_step(Some(bytes), 0)? {
            None => Ok(()),
            Some(offset) => Err(MatchError::Text { offset }),
        }
    }

    /// Consumes `bytes`, or without them those of `token`. If a byte is rejected, returns its offset
    /// and leaves the state unchanged.
    #[inline]
    fn push_step(
        &mut self,
        bytes: Option<&[u8]>,
        token: TokenId,
    ) -> Result<Option<usize>, MatchError> {
        let length = bytes
            .unwrap_or_else(|| self.constraint.vocabulary.token_bytes(token))
            .len();
        if self.sequence.bytes.len() + length > MAX_TEXT_BYTES {
            return Err(MatchError::TooLong);
        } else if self.end_step.is_some() && length > 0 {
            return Ok(Some(0));
        }
        let (count, state) = self.with_cache(length, |cache, constraint, sequence, _| {
            let bytes = bytes.unwrap_or_else(|| constraint.vocabulary.token_bytes(token));
            let mut state = sequence.state.clone();
            let mut recognizer =
                cache.borrow_recognizer(&constraint.schemas, &mut sequence.json_matchers);
            (recognizer.push_all(&mut state, bytes), state)
        })?;
        if count < length {
            return Ok(Some(count));
        }
        let sequence = &mut self.sequence;
        self.is_mask_current &= state.threads == sequence.state.threads
            && state.json_threads.is_empty()
            && sequence.state.json_threads.is_empty();
        sequence.steps.push((
            std::mem::replace(&mut sequence.state, state),
            sequence.bytes.len(),
        ));
        (sequence.bytes).extend_from_slice(
            bytes.unwrap_or_else(|| self.constraint.vocabulary.token_bytes(token)),
        );
        Ok(None)
    }

    pub fn rollback(&mut self, step_count: usize) -> Result<(), MatchError> {
        let Sequence {
            bytes,
            state,
            steps,
            ..
        } = &mut self.sequence;
        let kept = (steps.len().checked_sub(step_count)).ok_or(MatchError::Rollback {
            asked: step_count,
            taken: steps.len(),
        })?;
        if let Some((earlier, length)) = steps.drain(kept..).next() {
            bytes.truncate(length);
            self.end_step.take_if(|index| *index >= kept);
            (*state, self.is_mask_current) = (earlier, false);
        }
        Ok(())
    }

    pub fn allowed_prefix(&mut self, bytes: &[u8]) -> usize {
        let max_length = if self.end_step.is_some() {
            0
        } else {
            MAX_TEXT_BYTES
        };
        let bytes = &bytes[..bytes.len().min(max_length)];
        self.with_recognizer(bytes.len(), |recognizer, mut state| {
            recognizer.push_all(&mut state, bytes)
        })
        .unwrap_or(0)
    }

    fn check_complete(&mut self) -> Result<bool, MatchError> {
        self.with_recognizer(0, |recognizer, state| recognizer.is_complete(&state))
    }

    pub fn is_complete(&mut self) -> bool {
        self.check_complete().unwrap_or(false)
    }

    pub fn forced_bytes(&mut self) -> Vec<u8> {
        let forced = self.with_recognizer(0, |recognizer, mut state| {
            let mut forced = Vec::new();
            while forced.len() < MAX_FORCED_BYTES && !recognizer.is_complete(&state) {
                let candidates = recognizer.get_candidate_bytes(&state).iter();
                let mut allowed =
                    candidates.filter(|&byte| recognizer.push(&mut state.clone(), byte));
                let (Some(only), None) = (allowed.next(), allowed.next()) else {
                    break;
                };
                recognizer.push(&mut state, only);
                forced.push(only);
            }
            forced
        });
        forced.unwrap_or_default()
    }

    /// The index of the first of `nodes` that has a legal token below it, after `forced`.
    pub fn find_extendable_node(
        &mut self,
        forced: &[u8],
        mut nodes: impl Iterator<Item = Option<TrieNode>>,
    ) -> Result<Option<usize>, MatchError> {
        let tables = self.constraint.vocabulary.tables.clone();
        self.with_recognizer(forced.len(), |recognizer, mut state| {
            recognizer.push_all(&mut state, forced);
            let mut is_token = |node| !tables.trie.values(node).is_empty();
            nodes.position(|node| {
                node.is_some_and(|node| {
                    recognizer.search_trie(&tables.trie, node, &state, ByteSet::ALL, &mut is_token)
                })
            })
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.sequence.bytes
    }
}
