//! The constraint and the matcher of a regex, a list of choices or a context-free grammar.
//!
//! All three are rules over terminals; a regex or a list of choices is a single terminal. Each
//! module uses only those before it:
//!
//! - `symbols` flattens the rules, and computes which bytes can follow each terminal.
//! - `lexer` is a lazy DFA over the terminals that may come next.
//! - `parser` is an Earley parser whose rows are interned, so that it is a lazy automaton too.
//! - `recognizer` joins the two, a byte at a time. It is the reference for masks.
//! - `scan` finds the tokens that stay within a terminal, and groups those that leave it.
//! - `masks` asks the parser about each group, and caches the union.

mod byte_set;
mod cache;
mod constraint;
mod embedded;
mod lexer;
mod masks;
mod matcher;
mod parser;
mod recognizer;
mod scan;
mod symbols;

pub(crate) use constraint::TextConstraint;
pub(crate) use matcher::TextMatcher;
