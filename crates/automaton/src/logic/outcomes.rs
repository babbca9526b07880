//! Formulas that depend on pending tests of the current key or value.

use super::{Kind, List, Solver, Sort, Term};
use crate::support::{Table, with_stack_growth};

/// The maximum number of tests for which branching is cheap.
const MANY_TESTS: usize = 8;

/// One continuation: a key and a value that can be written, and the satisfiable formula after them.
pub(super) struct Choice {
    pub key: Term,
    pub value: Term,
    pub rest: Term,
}

impl Solver<'_> {
    /// Tests are stored without their sign, so that a term and its negation are one test.
    pub fn build_test_term(&mut self, term: Term) -> Term {
        if term.is_constant() {
            term
        } else {
            self.intern_atom(Kind::Test(term.unsigned()))
                .negated_if(term.is_negated())
        }
    }

    fn get_tested_term(&self, atom: Term) -> Option<Term> {
        match *self.get_kind(atom) {
            Kind::Test(term) => Some(term.negated_if(atom.is_negated())),
            _ => None,
        }
    }

    /// The terms tested in a formula or a tuple, sorted.
    pub fn collect_tests(&self, formula: Term) -> List {
        let mut tests: List = self
            .collect_atoms(formula)
            .into_iter()
            .filter_map(|atom| self.get_tested_term(atom.unsigned()))
            .collect();
        tests.sort_unstable();
        tests.dedup();
        tests
    }

    /// Substitutes the results of the tests that `evaluate_test` decides.
    pub fn decide(
        &mut self,
        formula: Term,
        mut evaluate_test: impl FnMut(&mut Self, Term) -> Option<bool>,
    ) -> Term {
        if !self.has_test(formula) {
            return formula;
        }
        self.rewrite(formula, |this, atom| {
            this.get_tested_term(atom)
                .and_then(|test| evaluate_test(this, test))
                .map_or(atom, Term::from_bool)
        })
    }

    /// The formula where the value is known to satisfy `known`.
    pub fn assume(&mut self, formula: Term, known: Term) -> Term {
        if !self.has_test(formula) {
            return formula;
        }
        let facts = self.list_conjuncts(known);
        let is_fact = |term: &Term| facts.binary_search(term).is_ok();
        self.decide(formula, |this, test| {
            if test == known || is_fact(&test) || this.list_conjuncts(test).iter().all(is_fact) {
                return Some(true);
            }
            let comparable = !known.is_negated() && this.sort(test) == this.sort(known);
            (test == !known || is_fact(&!test) || comparable && this.are_disjoint(known, test))
                .then_some(false)
        })
    }

    /// The formula with the most favourable outcome of every test if `best`, or else the least
    /// favourable.
    fn assume_extreme_outcomes(&mut self, formula: Term, best: bool) -> Term {
        self.rewrite_signed(formula, |this, atom| {
            if this.has_test(atom) {
                Term::from_bool(best)
            } else {
                atom
            }
        })
    }

    /// A test to branch on, with the sign that favours the formula. Required tests come first.
    fn select_next_test(&self, formula: Term) -> Option<Term> {
        let demanded = self
            .list_conjuncts(formula)
            .into_iter()
            .find_map(|part| self.get_tested_term(part));
        demanded.or_else(|| {
            self.collect_atoms(formula)
                .into_iter()
                .find_map(|atom| self.get_tested_term(atom))
        })
    }

    /// Searches for outcomes of the tests that a key within `key` and a value within `value` can
    /// have, and that leave the formula satisfiable.
    pub(super) fn choose(&mut self, formula: Term, key: Term, value: Term) -> Option<Choice> {
        // Branching rewrites the formula once for each test. With many tests, such as those against
        // the earlier items of an array, one value usually satisfies them all.
        let wishes: List = (self.collect_atoms(formula).into_iter())
            .filter_map(|atom| self.get_tested_term(atom))
            .collect();
        if wishes.len() > MANY_TESTS {
            let (keys, values): (List, List) = wishes
                .into_iter()
                .partition(|&wish| self.sort(wish) == Sort::String);
            let key = self.and(keys.into_iter().chain([key]));
            let value = self.and(values.into_iter().chain([value]));
            let rest = self.assume_extreme_outcomes(formula, true);
            if let Some(choice) = self.branch(rest, key, value) {
                return Some(choice);
            }
        }
        self.branch(formula, key, value)
    }

    fn branch(&mut self, formula: Term, key: Term, value: Term) -> Option<Choice> {
        if formula == Term::FALSE || !self.check_satisfiable(key) || !self.check_satisfiable(value)
        {
            return None;
        }
        let Some(test) = self.select_next_test(formula) else {
            return self.check_satisfiable(formula).then_some(Choice {
                key,
                value,
                rest: formula,
            });
        };
        for outcome in [test, !test] {
            let rest = self.assume(formula, outcome);
            let (key, value) = match self.sort(test) {
                Sort::String => (self.and([key, outcome]), value),
                _ => (key, self.and([value, outcome])),
            };
            if let Some(choice) = with_stack_growth(|| self.branch(rest, key, value)) {
                return Some(choice);
            }
            if outcome == test && self.collect_tests(formula).len() > 2 {
                let best = self.assume_extreme_outcomes(formula, true);
                if !self.patterns.spend(1) || !self.check_satisfiable(best) {
                    break;
                }
            }
        }
        None
    }

    /// The values that keep the formula satisfiable, given that they satisfy `known`. `can_finish`
    /// evaluates the residual formula once it has no tests.
    pub fn find_viable_values(
        &mut self,
        formula: Term,
        known: Term,
        can_finish: &mut impl FnMut(&mut Self, Term) -> bool,
    ) -> Term {
        if !self.has_test(formula) {
            return Term::from_bool(formula != Term::FALSE && can_finish(self, formula));
        }
        if self.sort(formula) == Sort::None {
            return self.rewrite(formula, |this, atom| {
                this.get_tested_term(atom).unwrap_or(atom)
            });
        }
        if !self.patterns.spend(16) {
            return Term::FALSE;
        }
        let mut descend = |this: &mut Self, formula, known| {
            with_stack_growth(|| this.find_viable_values(formula, known, can_finish))
        };
        if self.is_disjunction(formula) {
            let parts: List = self
                .list_disjuncts(formula)
                .into_iter()
                .map(|part| descend(self, part, known))
                .collect();
            return self.or(parts);
        }
        let (demands, others): (List, List) = self
            .list_conjuncts(formula)
            .into_iter()
            .partition(|&part| self.sort(part) == Sort::None);
        if !demands.is_empty() {
            let (demands, others) = (self.and(demands), self.and(others));
            let demanded = descend(self, demands, known);
            let others = self.assume(others, demanded);
            let known = if self.has_test(others) {
                self.and([known, demanded])
            } else {
                known
            };
            let rest = descend(self, others, known);
            return self.and([demanded, rest]);
        }
        for (best, settles) in [(false, Term::TRUE), (true, Term::FALSE)] {
            let extreme = self.assume_extreme_outcomes(formula, best);
            if descend(self, extreme, known) == settles {
                return settles;
            }
        }
        // A value equals at most one constant, so the conjuncts specific to one constant are
        // evaluated separately.
        let (common, cases) = self.group_by_constant(formula);
        if cases.len() > MANY_TESTS {
            let mut parts = List::from_slice(&[descend(self, common, known)]);
            for (constant, mut asked) in cases {
                asked.push(common);
                let asked = self.and(asked);
                let rest = self.assume(asked, constant);
                let viable = descend(self, rest, constant);
                parts.push(self.or([!constant, viable]));
            }
            return self.and(parts);
        }
        let Some(test) = self.select_next_test(formula) else {
            return Term::FALSE;
        };
        let [met, unmet] = [test, !test].map(|outcome| {
            let (known, rest) = (self.and([known, outcome]), self.assume(formula, outcome));
            self.check_satisfiable(known)
                .then(|| descend(self, rest, known))
        });
        self.build_conditional(test, met, unmet)
    }

    /// The unconditional conjuncts, then those that apply only if the value is a given string or
    /// number, grouped by that constant.
    fn group_by_constant(&mut self, formula: Term) -> (Term, Table<Term, List>) {
        let (mut common, mut cases) = (List::new(), Table::<Term, List>::default());
        for part in self.list_conjuncts(formula) {
            match self.collect_tests(part)[..] {
                [test]
                    if self.is_one_scalar(test)
                        && self.decide(part, |_, _| Some(false)) == Term::TRUE =>
                {
                    cases.entry(test).or_default().push(part)
                }
                _ => common.push(part),
            }
        }
        (self.and(common), cases)
    }

    /// `met` where `test` holds and `unmet` elsewhere. A case that is `None` cannot arise.
    pub(super) fn build_conditional(
        &mut self,
        test: Term,
        met: Option<Term>,
        unmet: Option<Term>,
    ) -> Term {
        match (met, unmet) {
            (Some(met), Some(unmet)) if met != unmet => {
                let cases = [self.and([test, met]), self.and([!test, unmet])];
                self.or(cases)
            }
            _ => met.or(unmet).unwrap_or(Term::FALSE),
        }
    }
}
