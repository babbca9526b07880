//! Formulas about a string or a key.

use super::{Kind, List, Name, Solver, Sort, Term};
use crate::pattern::{Lengths, Re, UNBOUNDED};
use crate::support::with_stack_growth;

/// A key set up to this size is treated as a list of names, since an object can exhaust it.
const FEW_KEYS: usize = 64;

/// The strings that a formula allows, excluding the names that it mentions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Language {
    pub re: Re,
    pub lengths: Lengths,
}

impl Language {
    pub const NONE: Language = Language {
        re: Re::NONE,
        lengths: Lengths::ANY,
    };
}

impl Solver<'_> {
    pub(super) fn build_match_term(&mut self, re: Re) -> Term {
        match re {
            Re::ANY => Term::TRUE,
            Re::NONE => Term::FALSE,
            _ => self.intern_atom(Kind::Matches(re)),
        }
    }

    pub(super) fn min_length(&mut self, length: u64) -> Term {
        match u32::try_from(length) {
            Ok(0) => Term::TRUE,
            Ok(length) if length < UNBOUNDED => self.intern_atom(Kind::MinLength(length)),
            _ => Term::FALSE,
        }
    }

    /// The names in a formula or a tuple, by id.
    pub fn collect_mentioned_names(&self, formula: Term) -> Vec<Name> {
        let mut names: Vec<Name> = self
            .collect_atoms(formula)
            .iter()
            .flat_map(|&atom| self.get_constant_ids(atom))
            .map(|&id| Name(id))
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn build_names_term(&mut self, names: impl IntoIterator<Item = Name>) -> Term {
        self.build_among_term(Sort::String, names.into_iter().map(|name| name.0).collect())
    }

    /// The truth of a formula for `name`, or the tuple of its parts' truths.
    pub fn evaluate_name(&mut self, formula: Term, name: Name) -> Term {
        self.rewrite(formula, |this, atom| {
            let terms = &this.logic.terms;
            Term::from_bool(match *terms.get_kind(atom) {
                Kind::MinLength(length) => terms.name(name).chars().count() >= length as usize,
                Kind::Matches(re) => {
                    let end = this.patterns.after(re, terms.name(name));
                    this.patterns.accepts_empty(end)
                }
                _ => terms.get_constant_ids(atom).binary_search(&name.0).is_ok(),
            })
        })
    }

    /// Unconditional length bounds become counters, and are omitted from the expression.
    pub fn build_language(&mut self, formula: Term) -> Language {
        let mut lengths = Lengths::ANY;
        let mut parts = Vec::new();
        for part in self.list_conjuncts(formula) {
            match *self.get_kind(part) {
                Kind::MinLength(length) if part.is_negated() => {
                    lengths.max = lengths.max.min(length - 1)
                }
                Kind::MinLength(length) => lengths.min = lengths.min.max(length),
                _ => parts.push(self.get_expression(part)),
            }
        }
        let re = self.patterns.and(parts);
        if !self.patterns.is_live(re, lengths) {
            return Language::NONE;
        }
        let facts = self.patterns.get_facts(re);
        let min = if facts.min >= lengths.min {
            0
        } else {
            lengths.min
        };
        let max = if facts.max <= lengths.max {
            UNBOUNDED
        } else {
            lengths.max
        };
        Language {
            re,
            lengths: Lengths { min, max },
        }
    }

    /// The formula as one expression, which is exact for every string other than its names.
    pub fn get_expression(&mut self, formula: Term) -> Re {
        let negated = formula.is_negated();
        let positive = match *self.get_kind(formula) {
            Kind::True => Re::ANY,
            Kind::Matches(re) => re,
            Kind::MinLength(min) if negated => {
                return self.patterns.of_length(Lengths {
                    min: 0,
                    max: min - 1,
                });
            }
            Kind::MinLength(min) => self.patterns.of_length(Lengths {
                min,
                max: UNBOUNDED,
            }),
            Kind::And(_) => return self.build_compound_expression(formula),
            _ => Re::NONE,
        };
        if negated {
            self.patterns.not(positive)
        } else {
            positive
        }
    }

    fn build_compound_expression(&mut self, formula: Term) -> Re {
        if let Some(&known) = self.logic.expressions.get(&formula) {
            return known;
        }
        let either = formula.is_negated();
        let parts: List = if either {
            self.list_disjuncts(formula)
        } else {
            self.list_conjuncts(formula)
        };
        let parts: Vec<Re> = parts
            .into_iter()
            .map(|part| with_stack_growth(|| self.get_expression(part)))
            .collect();
        let re = if either {
            self.patterns.or(parts)
        } else {
            self.patterns.and(parts)
        };
        self.logic.expressions.insert(formula, re);
        re
    }

    pub(super) fn has_string(&mut self, formula: Term) -> bool {
        if !formula.is_negated() && matches!(self.get_kind(formula), Kind::Among(..)) {
            return true;
        }
        let names = self.collect_mentioned_names(formula);
        if names
            .iter()
            .any(|&name| self.evaluate_name(formula, name) == Term::TRUE)
        {
            return true;
        }
        let Language { re, lengths } = self.build_language(formula);
        let excluded: Vec<&str> = names
            .iter()
            .map(|&name| self.logic.terms.name(name))
            .collect();
        self.patterns.has_other(re, lengths, &excluded)
    }

    /// Some string that satisfies the formula.
    pub(super) fn find_string_example(&mut self, formula: Term) -> Option<String> {
        let names = self.collect_mentioned_names(formula);
        if let Some(&name) = names
            .iter()
            .find(|&&name| self.evaluate_name(formula, name) == Term::TRUE)
        {
            return Some(self.name(name).to_owned());
        }
        let Language { re, lengths } = self.build_language(formula);
        let examples = self.patterns.list_examples(re, lengths, names.len() + 1);
        examples
            .into_iter()
            .find(|text| names.binary_search(&self.names.intern(text)).is_err())
    }

    /// The same set of keys, as a list of names if it is a small one.
    pub(super) fn enumerate_small_key_set(&mut self, keys: Term) -> Term {
        let Language { re, lengths } = self.build_language(keys);
        if re == Re::NONE || self.patterns.get_facts(re).max.min(lengths.max) > 1000 {
            return keys;
        }
        let examples = self.patterns.list_examples(re, lengths, FEW_KEYS + 1);
        if examples.len() > FEW_KEYS {
            return keys;
        }
        let mut names = self.collect_mentioned_names(keys);
        names.extend(examples.iter().map(|text| self.names.intern(text)));
        names.retain(|&name| self.evaluate_name(keys, name) == Term::TRUE);
        self.build_names_term(names)
    }
}
