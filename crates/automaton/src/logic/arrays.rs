//! Formulas about an array's remaining items.

use std::sync::Arc;

use super::search::Proof;
use super::{Kind, List, PlainArray, Solver, Term};
use crate::support::with_stack_growth;

const END: u64 = u64::MAX;

impl Solver<'_> {
    /// At least `count` items from index `from` up to `to` satisfy `test`.
    pub(super) fn build_items_term(&mut self, from: u64, to: u64, test: Term, count: u64) -> Term {
        if count == 0 {
            Term::TRUE
        } else if test == Term::FALSE || count > to - from || count == END {
            Term::FALSE
        } else {
            self.intern_atom(Kind::Items {
                from,
                to,
                test,
                count,
            })
        }
    }

    pub(super) fn build_min_items_term(&mut self, count: u64) -> Term {
        self.build_items_term(0, END, Term::TRUE, count)
    }

    pub(super) fn build_all_items_term(&mut self, from: u64, to: u64, test: Term) -> Term {
        !self.build_items_term(from, to, !test, 1)
    }

    pub fn get_plain_array(&mut self, formula: Term) -> Option<Arc<PlainArray>> {
        if let Some(known) = self.logic.plain_arrays.get(&formula) {
            return known.clone();
        }
        let plain = self.read_plain_array(formula).map(Arc::new);
        self.logic.plain_arrays.insert(formula, plain.clone());
        plain
    }

    fn read_plain_array(&mut self, formula: Term) -> Option<PlainArray> {
        let mut plain = PlainArray {
            prefix: Vec::new(),
            rest: Term::TRUE,
            min: 0,
            max: END,
            unique: false,
        };
        let mut ranges = Vec::new();
        for part in self.list_conjuncts(formula) {
            match (self.get_kind(part), part.is_negated()) {
                (Kind::Unique(Term::FALSE), false) => plain.unique = true,
                (
                    &Kind::Items {
                        from: 0,
                        to: END,
                        test: Term::TRUE,
                        count,
                    },
                    false,
                ) => plain.min = plain.min.max(count),
                (
                    &Kind::Items {
                        from,
                        to: END,
                        test: Term::TRUE,
                        count,
                    },
                    true,
                ) => plain.max = plain.max.min((count - 1).saturating_add(from)),
                (
                    &Kind::Items {
                        from,
                        to,
                        test,
                        count: 1,
                    },
                    true,
                ) => ranges.push((from, to, !test)),
                _ => return None,
            }
        }
        let length = ranges
            .iter()
            .map(|&(from, to, _)| if to == END { from } else { to })
            .max()
            .unwrap_or(0);
        let mut tests = vec![List::new(); length as usize + 1];
        for (from, to, test) in ranges {
            tests[from as usize..to.min(length + 1) as usize]
                .iter_mut()
                .for_each(|tests| tests.push(test));
        }
        plain.prefix = tests.into_iter().map(|tests| self.and(tests)).collect();
        plain.rest = plain.prefix.pop()?;
        // An early item could consume a value that a later, required item needs.
        let has_conflict = plain.unique && plain.min > 1 && !plain.prefix.is_empty();
        (!has_conflict).then_some(plain)
    }

    /// The derivative of the formula by one item, with tests for that item. The caller must add the
    /// item to `Unique`.
    pub fn derive_by_item(&mut self, formula: Term) -> Term {
        self.rewrite(formula, |this, atom| match *this.get_kind(atom) {
            Kind::Items {
                from,
                to,
                test,
                count,
            } => {
                let to = if to == END { END } else { to - 1 };
                if from > 0 {
                    return this.build_items_term(from - 1, to, test, count);
                }
                let (hit, fewer, same) = (
                    this.build_test_term(test),
                    this.build_items_term(0, to, test, count - 1),
                    this.build_items_term(0, to, test, count),
                );
                let cases = [
                    this.and([hit, fewer]),
                    if count == 1 {
                        same
                    } else {
                        this.and([!hit, same])
                    },
                ];
                this.or(cases)
            }
            Kind::Unique(earlier) => {
                let repeats = this.build_test_term(earlier);
                this.and([!repeats, atom])
            }
            _ => atom,
        })
    }

    /// Maps the term for the earlier items in each `Unique`.
    pub fn map_earlier_items(
        &mut self,
        formula: Term,
        mut change: impl FnMut(&mut Self, Term) -> Term,
    ) -> Term {
        if !self.has_unique(formula) {
            return formula;
        }
        self.rewrite(formula, |this, atom| match *this.get_kind(atom) {
            Kind::Unique(earlier) => {
                let earlier = change(this, earlier);
                this.intern_atom(Kind::Unique(earlier))
            }
            _ => atom,
        })
    }

    pub(super) fn prove_array(&mut self, formula: Term) -> Option<Proof> {
        if self.holds_at_close(formula) {
            return Some(Proof::Direct);
        }
        if self.is_disjunction(formula) {
            return self.prove_any(&self.list_disjuncts(formula));
        }
        if let Some(plain) = self.get_plain_array(formula) {
            let mut due = (0..plain.min.min(plain.prefix.len() as u64 + 1))
                .map(|index| plain.get_item_test(index));
            if plain.min > plain.max || !due.all(|test| self.check_satisfiable(test)) {
                return None;
            }
            if !plain.unique || plain.min <= 1 || self.is_inexhaustible(plain.rest) {
                return Some(Proof::Direct);
            }
        }
        if !self.has_unique(formula) {
            let step = self.derive_by_item(formula);
            return self
                .choose(step, Term::TRUE, Term::TRUE)
                .map(|choice| Proof::Item {
                    value: choice.value,
                    rest: choice.rest,
                });
        }
        let relaxed = self.rewrite_signed(formula, |this, atom| {
            if this.has_unique(atom) {
                Term::TRUE
            } else {
                atom
            }
        });
        if !self.check_satisfiable(relaxed) {
            return None;
        }
        let forget = |this: &mut Self, term| this.map_earlier_items(term, |_, _| Term::FALSE);
        let bare = forget(self, formula);
        let denies = self.denies_unique(formula);
        self.partition_items(formula).into_iter().find_map(|class| {
            let (value, rest) = self.advance_by_example(formula, &class)?;
            // An item that leaves the formula unchanged is useful only as the first duplicate of
            // its class.
            let is_useful = forget(self, rest) != bare || denies && !class.has_earlier;
            (is_useful && self.check_satisfiable(rest)).then_some(Proof::Item { value, rest })
        })
    }

    /// The next items after which a formula with `Unique` can still be satisfied.
    pub fn find_viable_unique_items(&mut self, formula: Term) -> Term {
        let mut viable = List::new();
        for class in self.partition_items(formula) {
            if self
                .advance_by_example(formula, &class)
                .is_some_and(|(_, rest)| self.check_satisfiable(rest))
            {
                viable.push(class.values);
            }
        }
        self.or(viable)
    }

    /// Whether infinitely many next items leave the formula no stricter, so that the earlier items
    /// cannot exclude them all.
    pub fn has_unlimited_next_items(&mut self, formula: Term) -> bool {
        self.partition_items(formula).into_iter().any(|class| {
            let rest = self
                .advance_by_example(formula, &class)
                .map(|(_, rest)| self.map_earlier_items(rest, |_, _| Term::FALSE));
            let denies = self.denies_unique(formula);
            rest.is_some_and(|rest| rest == formula || self.holds_at_close(rest) && !denies)
                && self.is_inexhaustible(class.values)
        })
    }

    fn denies_unique(&self, formula: Term) -> bool {
        self.collect_atoms(formula)
            .into_iter()
            .any(|atom| self.has_unique(atom) && atom.is_negated())
    }

    /// Partitions all values by the formula's tests into equivalence classes.
    fn partition_items(&mut self, formula: Term) -> Vec<ItemClass> {
        let (mut tests, mut earlier) = (List::new(), Term::FALSE);
        for atom in self.collect_atoms(formula) {
            match *self.get_kind(atom) {
                Kind::Items { test, .. } if !test.is_constant() => tests.push(test.unsigned()),
                Kind::Unique(own) => earlier = own,
                _ => {}
            }
        }
        tests.sort_unstable();
        tests.dedup();
        let mut classes = vec![(List::new(), Term::TRUE)];
        for test in tests {
            for (met, values) in std::mem::take(&mut classes) {
                for signed in [test, !test] {
                    let values = self.and([values, signed]);
                    if self.patterns.spend(met.len()) && self.check_satisfiable(values) {
                        classes.push((met.iter().copied().chain([signed]).collect(), values));
                    }
                }
            }
        }
        let mut cut = Vec::new();
        for (met, values) in classes {
            let (fresh, repeated) = (self.and([values, !earlier]), self.and([values, earlier]));
            let has_earlier = self.check_satisfiable(repeated);
            for (values, is_repeat) in [(fresh, false), (repeated, true)] {
                cut.push(ItemClass {
                    values,
                    met: met.clone(),
                    is_repeat,
                    has_earlier,
                });
            }
        }
        cut
    }

    /// Some item of the class, as a term, and the formula after it.
    fn advance_by_example(&mut self, formula: Term, class: &ItemClass) -> Option<(Term, Term)> {
        let step = self.derive_by_item(formula);
        let rest = self.rewrite(step, |this, atom| match *this.get_kind(atom) {
            Kind::Test(test) if class.met.contains(&test) => Term::TRUE,
            Kind::Test(test) if class.met.contains(&!test) => Term::FALSE,
            Kind::Test(test) => {
                Term::from_bool(class.is_repeat != this.negates_earlier(formula, test))
            }
            _ => atom,
        });
        if rest == Term::FALSE || !self.check_satisfiable(class.values) {
            return None;
        }
        let example = with_stack_growth(|| self.find_witness(class.values))?;
        let value = self.parse_enum_term(&example);
        let rest = self.map_earlier_items(rest, |this, earlier| {
            let parts = [this.split(earlier), this.split(value)];
            let both = this.join(&parts, true);
            this.build_value_term(both)
        });
        Some((value, rest))
    }

    /// Tests are stored unsigned; this recovers the sign of this test in `Unique`.
    fn negates_earlier(&self, formula: Term, test: Term) -> bool {
        self.collect_atoms(formula)
            .into_iter()
            .any(|atom| *self.get_kind(atom) == Kind::Unique(!test))
    }
}

struct ItemClass {
    values: Term,
    /// The formula's tests, each with the sign under which these values satisfy it.
    met: List,
    is_repeat: bool,
    /// Whether an item already read satisfies the same tests.
    has_earlier: bool,
}
