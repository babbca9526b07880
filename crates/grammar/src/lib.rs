//! Loads a regex, a list of choices, or a grammar in GBNF or Lark.
//!
//! Each becomes a [`Grammar`]: plain context-free [`Rules`] over terminals, which are regular
//! expressions or JSON values. The automaton and the validator both start from these rules, and
//! this crate matches no text.
//!
//! ```
//! use maskwright_grammar::{Grammar, Syntax};
//!
//! let grammar = Grammar::parse(r#"root ::= [0-9]+ | "(" root ")""#, Syntax::Gbnf)?;
//! assert_eq!(grammar.get_rules().terminals.len(), 3);
//!
//! let error = Grammar::parse("start: item", Syntax::Lark).unwrap_err();
//! assert_eq!(error.to_string(), "line 1, column 8: the rule `item` is not defined");
//! # Ok::<(), maskwright_grammar::GrammarError>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod expression;
mod gbnf;
mod grammar;
mod lark;
pub mod limits;
mod lower;
mod pattern;
mod reader;
mod regular;
mod rules;

pub use error::{GrammarError, Location};
pub use grammar::{Definition, Grammar, Syntax};
pub use rules::{Production, Rules, Symbol, Terminal};
