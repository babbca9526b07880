//! Regexes, choices and context-free grammars.

mod generate;
mod invariants;
mod matching;
mod refusals;
mod syntax;

use std::sync::Arc;

use maskwright_contract::{Context, Contract, Date};
use maskwright_core::grammar::Syntax;
use maskwright_core::{Constraint, Grammar, Options};

use crate::support::{BYTE_LEVEL, accepts};

/// A grammar's constraint and its independent validator.
struct Engines {
    constraint: Constraint,
    contract: Contract,
}

impl Engines {
    fn new(grammar: Grammar) -> Engines {
        let grammar = Arc::new(grammar);
        Engines {
            constraint: Constraint::from_grammar(grammar.clone(), &BYTE_LEVEL, Options::default())
                .unwrap(),
            contract: Contract::from_grammar(grammar).unwrap(),
        }
    }

    fn parse(text: &str) -> Engines {
        Engines::new(
            Grammar::parse(text, Syntax::detect(text))
                .unwrap_or_else(|error| panic!("{text}: {error}")),
        )
    }

    fn is_valid(&self, text: &[u8]) -> bool {
        let context = Context::new(None, Date::today());
        self.contract.check(text, context).is_accepted()
    }

    /// Checks the masks and the validator on texts that are `valid` and `invalid`.
    #[track_caller]
    fn assert_language(&self, valid: &[&str], invalid: &[&str]) {
        for (texts, expected) in [(valid, true), (invalid, false)] {
            for text in texts {
                assert_eq!(accepts(&self.constraint, text), expected, "masks: {text:?}");
                assert_eq!(
                    self.is_valid(text.as_bytes()),
                    expected,
                    "validator: {text:?}"
                );
            }
        }
    }
}
