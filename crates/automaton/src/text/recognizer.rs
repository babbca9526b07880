//! The byte-level recogniser. It is the reference for masks: a token is allowed exactly if its bytes
//! are.
//!
//! A text may split into lexemes in several ways, so a [`State`] is a set of *threads*, each a
//! parser row with a lexer state. Most states have one.

use smallvec::{SmallVec, smallvec};

use super::byte_set::ByteSet;
use super::lexer::{Lexer, LexerCursor};
use super::parser::{Parser, Row};
use super::symbols::{Symbol, TerminalKind};
use crate::error::MatchError;
use crate::json::{JsonConstraint, JsonMatcher};
use crate::options::is_space;
use crate::vocabulary::trie::{Trie, TrieNode};

/// A lexeme in progress, and the row at its start.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Thread {
    pub row: Row,
    pub cursor: LexerCursor,
}

pub(super) type Threads = SmallVec<[Thread; 2]>;

/// A JSON value in progress, and the row at its start.
#[derive(Clone, Copy)]
pub(super) struct JsonThread {
    pub row: Row,
    pub terminal: Symbol,
    /// An index into [`Recognizer::json_matchers`].
    matcher_index: u32,
    /// The number of bytes of the value so far.
    length: u32,
}

/// A state stays valid while only it and its successors are used, so a speculative parse needs no
/// rollback.
#[derive(Clone, Default)]
pub(super) struct State {
    /// Sorted.
    pub threads: Threads,
    pub json_threads: SmallVec<[JsonThread; 1]>,
    /// The number of JSON matchers that this state and its predecessors use.
    json_matcher_count: u32,
}

impl State {
    /// The state between two lexemes.
    pub fn from_row(parser: &Parser, row: Row) -> State {
        let cursor = parser.get_prediction(row).start_state.into();
        State::from_threads(smallvec![Thread { row, cursor }])
    }

    pub fn from_threads(threads: Threads) -> State {
        State {
            threads,
            ..State::default()
        }
    }

    /// The state between two lexemes, as a successor of this state.
    pub fn replace_threads(&self, parser: &Parser, row: Row) -> State {
        State {
            json_matcher_count: self.json_matcher_count,
            ..State::from_row(parser, row)
        }
    }

    /// The state of only `thread`, one of this state's JSON threads.
    pub fn select_json_thread(&self, thread: JsonThread) -> State {
        State {
            threads: Threads::new(),
            json_threads: smallvec![thread],
            json_matcher_count: self.json_matcher_count,
        }
    }
}

pub(super) struct Recognizer<'a> {
    pub lexer: &'a mut Lexer,
    pub parser: &'a mut Parser,
    pub schemas: &'a [JsonConstraint],
    /// A matcher for each JSON value that has started. Each takes one step per byte.
    pub json_matchers: &'a mut Vec<JsonMatcher>,
}

type Rows = SmallVec<[Row; 2]>;

impl Recognizer<'_> {
    /// Returns the number of `bytes` accepted, and leaves `state` after them.
    #[inline]
    pub fn push_all(&mut self, state: &mut State, bytes: &[u8]) -> usize {
        bytes
            .iter()
            .take_while(|&&byte| self.push(state, byte))
            .count()
    }

    /// Returns whether `byte` is accepted. If it is not, `state` is unchanged.
    #[inline]
    pub fn push(&mut self, state: &mut State, byte: u8) -> bool {
        if let ([only], []) = (&mut state.threads[..], &state.json_threads[..]) {
            let info = self.lexer.get_info(only.cursor);
            if !info.is_start && !info.exits.contains(byte) {
                let next = self.lexer.push(only.cursor, byte);
                return next.map(|next| only.cursor = next).is_some();
            }
        }
        let next = self.compute_successor(state, byte);
        next.map(|next| *state = next).is_some()
    }

    pub fn compute_successor(&mut self, state: &State, byte: u8) -> Option<State> {
        if !self
            .lexer
            .patterns
            .spend(4 * (state.threads.len() + state.json_threads.len()))
        {
            return None;
        }
        let mut next = State {
            json_matcher_count: state.json_matcher_count,
            ..State::default()
        };
        // The rows at which a lexeme may start with `byte`.
        let mut rows = Rows::new();
        for &Thread { row, cursor } in &state.threads {
            let info = self.lexer.get_info(cursor);
            if info.is_start {
                self.add_row(&mut rows, row);
                continue;
            }
            if info.exits.contains(byte) {
                for matched in info.matches.into_iter().flatten() {
                    let successor = self.parser.advance(self.lexer, row, matched);
                    self.add_row(&mut rows, successor);
                }
            }
            next.threads.extend(
                self.lexer
                    .push(cursor, byte)
                    .map(|cursor| Thread { row, cursor }),
            );
        }
        for &thread in &state.json_threads {
            let successor = self.finish_json(thread);
            if let Some(successor) = successor {
                self.add_row(&mut rows, successor);
            }
            if successor.is_none() || !is_space(byte) {
                next.json_threads.extend(self.push_json(thread, byte));
            }
        }
        for row in rows {
            let prediction = self.parser.get_prediction(row);
            let cursor = self.lexer.push(prediction.start_state.into(), byte);
            next.threads
                .extend(cursor.map(|cursor| Thread { row, cursor }));
            if prediction.json_first.contains(byte) {
                for terminal in prediction.json_terminals.clone() {
                    self.start_json(&mut next, row, terminal, byte);
                }
            }
        }
        next.threads.sort_unstable();
        next.threads.dedup();
        (!next.threads.is_empty() || !next.json_threads.is_empty()).then_some(next)
    }

    /// Rows are merged only if they expect the same terminals, since those terminals determine the
    /// longest match.
    fn add_row(&mut self, rows: &mut Rows, row: Row) {
        let get_start_state = |row| self.parser.get_prediction(row).start_state;
        match rows
            .iter_mut()
            .find(|other| get_start_state(**other) == get_start_state(row))
        {
            Some(other) => *other = self.parser.merge(self.lexer, *other, row),
            None => rows.push(row),
        }
    }

    pub fn is_complete(&mut self, state: &State) -> bool {
        let is_thread_complete = |&Thread { row, cursor }: &Thread| {
            let info = self.lexer.get_info(cursor);
            info.is_start && self.parser.is_accepting(row)
                || info.matches.into_iter().flatten().any(|matched| {
                    let successor = self.parser.advance(self.lexer, row, matched);
                    self.parser.is_accepting(successor)
                })
        };
        state.threads.iter().any(is_thread_complete)
            || (state.json_threads.iter()).any(|&thread| {
                (self.finish_json(thread)).is_some_and(|row| self.parser.is_accepting(row))
            })
    }

    /// A superset of the bytes that `state` accepts.
    pub fn get_candidate_bytes(&self, state: &State) -> ByteSet {
        let get_bytes = |thread: &Thread| {
            let info = self.lexer.get_info(thread.cursor);
            let json_first = self.parser.get_prediction(thread.row).json_first;
            info.next | info.exits | json_first
        };
        match state.json_threads[..] {
            [] => state
                .threads
                .iter()
                .fold(ByteSet::EMPTY, |set, it| set | get_bytes(it)),
            _ => ByteSet::ALL,
        }
    }

    /// Calls `visit` for each trie node below `node` whose bytes `state` accepts and start with one
    /// of `first`, until it returns true. Returns whether it did.
    pub fn search_trie(
        &mut self,
        trie: &Trie,
        node: TrieNode,
        state: &State,
        first: ByteSet,
        visit: &mut impl FnMut(TrieNode) -> bool,
    ) -> bool {
        let candidates = first & self.get_candidate_bytes(state);
        trie.children(node).any(|(byte, child)| {
            candidates.contains(byte)
                && self.compute_successor(state, byte).is_some_and(|next| {
                    visit(child)
                        || crate::support::with_stack_growth(|| {
                            self.search_trie(trie, child, &next, ByteSet::ALL, visit)
                        })
                })
        })
    }

    /// The matcher of `thread`, rolled back to that thread's length.
    pub fn get_json_matcher(&mut self, thread: JsonThread) -> &mut JsonMatcher {
        let matcher = &mut self.json_matchers[thread.matcher_index as usize];
        let excess = matcher.bytes().len() - thread.length as usize;
        matcher.rollback(excess).expect("each byte is a step");
        matcher
    }

    /// Converts the result of a JSON matcher. Its limit on work exhausts this call's fuel too.
    pub fn check_json_result<T>(&mut self, result: Result<T, MatchError>) -> Option<T> {
        if matches!(result, Err(MatchError::TooMuchWork)) {
            self.lexer.patterns.fuel = -1;
        }
        result.ok()
    }

    fn start_json(&mut self, state: &mut State, row: Row, terminal: Symbol, byte: u8) {
        let TerminalKind::Json(schema) = self.lexer.symbols.get_terminal(terminal).kind else {
            return;
        };
        self.lexer.patterns.spend(64);
        let Some(matcher) = self.check_json_result(self.schemas[schema as usize].matcher()) else {
            return;
        };
        let matcher_index = state.json_matcher_count;
        self.json_matchers.truncate(matcher_index as usize);
        self.json_matchers.push(matcher);
        if let Some(thread) = self.push_json(
            JsonThread {
                row,
                terminal,
                matcher_index,
                length: 0,
            },
            byte,
        ) {
            state.json_threads.push(thread);
            state.json_matcher_count += 1;
        }
    }

    fn push_json(&mut self, thread: JsonThread, byte: u8) -> Option<JsonThread> {
        let result = self.get_json_matcher(thread).advance_bytes(&[byte]);
        self.check_json_result(result)?;
        Some(JsonThread {
            length: thread.length + 1,
            ..thread
        })
    }

    /// The row after the value of `thread`, if the value is complete.
    pub fn finish_json(&mut self, thread: JsonThread) -> Option<Row> {
        self.get_json_matcher(thread)
            .is_complete()
            .then(|| self.advance_past_json(thread))
    }

    pub fn advance_past_json(&mut self, thread: JsonThread) -> Row {
        let matched = self.lexer.intern_match_set(smallvec![thread.terminal]);
        self.parser.advance(self.lexer, thread.row, matched)
    }
}
