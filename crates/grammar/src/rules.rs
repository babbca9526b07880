//! A context-free grammar in Backus-Naur form.

use std::ops::Range;
use std::sync::Arc;

use maskwright_schema::Schema;
use regex_syntax::hir::Hir;

use crate::error::Location;

#[derive(Clone, Debug)]
pub enum Terminal {
    /// A regular expression without assertions.
    Pattern(Hir),
    /// An ECMA-262 regex, which is then the whole grammar. Each engine parses it itself.
    Regex(String),
    /// A JSON value without surrounding whitespace, and the location of its `%json`.
    Json(Arc<Schema>, Location),
}

/// An index into [`Rules::terminals`], or the number of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Terminal(u32),
    Rule(u32),
}

/// One alternative of a rule.
#[derive(Clone, Debug)]
pub struct Production {
    pub rule: u32,
    pub symbols: Vec<Symbol>,
}

/// The rules of a grammar. Every production derives some text.
///
/// A text is valid if it can be split into terminals that derive from `start`, with *ignored*
/// terminals between them. Ignored text may also follow the last terminal if a further terminal
/// could.
///
/// Without `separators`, every split counts. With them, the *longest match* rule applies: a terminal
/// cannot end before a byte with which any terminal that was expected at its start could continue.
/// Two exceptions guarantee that every prefix can be completed. The rule does not apply after
/// [`Rules::get_separator_terminal`], nor where every separator would continue the match too.
#[derive(Clone, Debug)]
pub struct Rules {
    pub terminals: Vec<Terminal>,
    /// Sorted by rule.
    pub productions: Vec<Production>,
    pub rule_count: usize,
    pub start: Symbol,
    /// The indices of the ignored terminals, which no production uses.
    pub ignored: Vec<u32>,
    /// The whitespace characters that are ignored on their own.
    pub separators: Vec<u8>,
    /// Whether ignored text may precede the first terminal.
    pub allows_leading_ignored: bool,
}

impl Rules {
    pub(crate) fn from_terminal(terminal: Terminal) -> Rules {
        Rules {
            terminals: vec![terminal],
            productions: Vec::new(),
            rule_count: 0,
            start: Symbol::Terminal(0),
            ignored: Vec::new(),
            separators: Vec::new(),
            allows_leading_ignored: false,
        }
    }

    /// The ignored terminal that matches any run of separators.
    pub fn get_separator_terminal(&self) -> Option<u32> {
        (self.ignored.last().copied()).filter(|_| !self.separators.is_empty())
    }

    /// The indices of the productions of `rule`.
    pub fn find_productions(&self, rule: u32) -> Range<usize> {
        let productions = &self.productions;
        let start = productions.partition_point(|production| production.rule < rule);
        start..productions.partition_point(|production| production.rule <= rule)
    }

    /// For each rule, whether it derives a sequence of the terminals that `is_included` accepts.
    pub fn find_derivable_rules(&self, is_included: impl Fn(u32) -> bool) -> Vec<bool> {
        let (mut missing_counts, mut uses, mut ready) = (Vec::new(), Vec::new(), Vec::new());
        for (index, production) in self.productions.iter().enumerate() {
            let mut missing_count = 0;
            for &symbol in &production.symbols {
                match symbol {
                    Symbol::Terminal(terminal) if is_included(terminal) => continue,
                    Symbol::Terminal(_) => {}
                    Symbol::Rule(rule) => uses.push((rule, index)),
                }
                missing_count += 1;
            }
            missing_counts.push(missing_count);
            ready.extend((missing_count == 0).then_some(production.rule));
        }
        uses.sort_unstable();
        let mut is_derivable = vec![false; self.rule_count];
        while let Some(rule) = ready.pop() {
            if std::mem::replace(&mut is_derivable[rule as usize], true) {
                continue;
            }
            let rule_uses = &uses[uses.partition_point(|entry| entry.0 < rule)..];
            for &(_, index) in rule_uses.iter().take_while(|entry| entry.0 == rule) {
                missing_counts[index] -= 1;
                ready.extend((missing_counts[index] == 0).then_some(self.productions[index].rule));
            }
        }
        is_derivable
    }
}
