//! Witnesses of a formula, and whether it has infinitely many. Both are used only by `uniqueItems`.

use super::search::Proof;
use super::{Language, Solver, Term};
use crate::number::Spelling;
use crate::pattern::{Re, UNBOUNDED};
use crate::support::with_stack_growth;

/// The maximum nesting depth that [`Solver::is_inexhaustible`] inspects.
const INEXHAUSTIBLE_DEPTH: u32 = 3;

fn quote_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Solver<'_> {
    /// The JSON text of some value that satisfies `term`.
    pub(super) fn find_witness(&mut self, term: Term) -> Option<String> {
        if !self.check_satisfiable(term) || !self.patterns.spend(32) {
            return None;
        }
        let split = self.split(term);
        let Proof::Via(formula) = self.logic.search.get_proof(term)? else {
            return Some(
                super::Split::LITERALS[split.literals.trailing_zeros() as usize].to_owned(),
            );
        };
        let mut parts = Vec::new();
        if formula == split.number {
            self.build_number_rule(formula, Spelling::default())
                .find_example(None)
                .map(|number| number.to_string())
        } else if formula == split.string {
            self.find_string_example(formula)
                .as_deref()
                .map(quote_string)
        } else if formula == split.array {
            self.add_parts(formula, &mut Vec::new(), &mut parts)?;
            Some(format!("[{}]", parts.join(",")))
        } else {
            self.add_parts(formula, &mut Vec::new(), &mut parts)?;
            Some(format!("{{{}}}", parts.join(",")))
        }
    }

    /// Appends the items or members that the proof of a container's formula uses.
    fn add_parts(
        &mut self,
        formula: Term,
        keys: &mut Vec<super::Name>,
        parts: &mut Vec<String>,
    ) -> Option<()> {
        let rest = match self.logic.search.get_proof(formula)? {
            Proof::Direct => return self.add_required_parts(formula, parts),
            Proof::Via(rest) => rest,
            Proof::All(groups) => {
                let groups = self.get_tuple_parts(groups).to_vec();
                return groups
                    .into_iter()
                    .try_for_each(|group| self.add_parts(group, keys, parts));
            }
            Proof::Item { value, rest } => {
                parts.push(with_stack_growth(|| self.find_witness(value))?);
                rest
            }
            Proof::Member { key, value, rest } => {
                let used = self.build_names_term(keys.iter().copied());
                let fresh = self.and([key, !used]);
                let key = self.find_string_example(fresh)?;
                keys.push(self.names.intern(&key));
                parts.push(format!(
                    "{}:{}",
                    quote_string(&key),
                    with_stack_growth(|| self.find_witness(value))?
                ));
                rest
            }
        };
        with_stack_growth(|| self.add_parts(rest, keys, parts))
    }

    fn add_required_parts(&mut self, formula: Term, parts: &mut Vec<String>) -> Option<()> {
        if let Some(object_constraint) = self.as_object_constraint(formula) {
            for field in object_constraint.iter_required_fields() {
                let value = with_stack_growth(|| self.find_witness(field.test))?;
                parts.push(format!("{}:{value}", quote_string(self.name(field.name))));
            }
        } else if let Some(plain) = self.get_plain_array(formula) {
            for index in 0..plain.min {
                let earlier = if plain.unique {
                    self.parse_enum_term(&parts.join(","))
                } else {
                    Term::FALSE
                };
                let fresh = self.and([plain.get_item_test(index), !earlier]);
                parts.push(with_stack_growth(|| self.find_witness(fresh))?);
            }
        }
        Some(())
    }

    /// Whether `term` structurally has more values than any output can exhaust.
    pub fn is_inexhaustible(&mut self, term: Term) -> bool {
        self.is_inexhaustible_within(term, INEXHAUSTIBLE_DEPTH)
    }

    fn is_inexhaustible_within(&mut self, term: Term, depth: u32) -> bool {
        let split = self.split(term);
        let Language { re, lengths } = self.build_language(split.string);
        let facts = self.patterns.get_facts(re);
        facts.plain && facts.max == UNBOUNDED && lengths.max == UNBOUNDED
            || re == Re::ANY && lengths.max >= 2
            || split.number != Term::FALSE
                && self
                    .build_number_rule(split.number, Spelling::default())
                    .is_inexhaustible()
            || depth > 0
                && (self.is_array_inexhaustible(split.array, depth - 1)
                    || self.is_object_inexhaustible(split.object, depth - 1))
    }

    fn is_array_inexhaustible(&mut self, formula: Term, depth: u32) -> bool {
        self.get_plain_array(formula).is_some_and(|plain| {
            self.check_satisfiable(formula)
                && self.is_inexhaustible_within(plain.get_item_test(0), depth)
        })
    }

    fn is_object_inexhaustible(&mut self, formula: Term, depth: u32) -> bool {
        let formula = self.normalize_formula(formula);
        self.list_disjuncts(formula).into_iter().any(|branch| {
            self.as_object_constraint(branch)
                .is_some_and(|object_constraint| {
                    object_constraint.is_trivially_completable(1)
                        && self.check_satisfiable(branch)
                        && (object_constraint.rules.is_empty()
                            || object_constraint
                                .fields
                                .iter()
                                .any(|field| self.is_inexhaustible_within(field.test, depth)))
                })
        })
    }
}
