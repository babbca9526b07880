//! Validates text against a context-free grammar, independently of the automaton.
//!
//! It is a textbook Earley recogniser, with one set of items per offset, over terminals that run on
//! the NFAs of `regex-automata`. It caches nothing and knows nothing of tokens.

mod earley;
mod terminals;

pub(crate) use earley::{Recognizer, Rejection};
