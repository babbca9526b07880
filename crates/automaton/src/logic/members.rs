//! Formulas about an object's remaining members, key by key, for object constraints that interact.

use super::search::Proof;
use super::{Kind, List, Name, Solver, Term};
use crate::support::{Map, Table, with_stack_growth};

/// The state of a partially written object.
pub(crate) struct Progress<'a> {
    /// Every name that the object constraints mention, as a formula about a key.
    pub named: Term,
    /// The subset of those names that may still occur, sorted by id.
    pub unseen: &'a [Name],
    pub count: u64,
}

impl Solver<'_> {
    pub fn build_member_term(&mut self, name: Name, test: Term) -> Term {
        if test == Term::FALSE {
            test
        } else {
            self.intern_atom(Kind::Member(name, test))
        }
    }

    pub fn build_other_member_term(&mut self, keys: Term, test: Term) -> Term {
        if keys == Term::FALSE || test == Term::FALSE {
            Term::FALSE
        } else {
            self.intern_atom(Kind::Other(keys, test))
        }
    }

    fn build_count_term(&mut self, count: u64, free_keys: Term) -> Term {
        if count == 0 {
            Term::TRUE
        } else {
            self.intern_atom(Kind::Count(count, free_keys))
        }
    }

    /// The residual of a formula over object constraints, for the remaining members.
    pub fn derive_remaining_members(&mut self, formula: Term, progress: &Progress<'_>) -> Term {
        let &Progress {
            named,
            unseen,
            count,
        } = progress;
        let mut expanded: Map<Term, Term> = Map::default();
        let members = self.rewrite(formula, |this, atom| {
            let Some(object_constraint) = this.as_object_constraint(atom) else {
                return atom;
            };
            *expanded.entry(atom).or_insert_with(|| {
                let mut parts = List::new();
                let fields = || {
                    object_constraint
                        .fields
                        .iter()
                        .filter(|field| unseen.binary_search(&field.name).is_ok())
                };
                let names = if object_constraint.rules.is_empty() {
                    fields().map(|field| field.name).collect()
                } else {
                    unseen.to_vec()
                };
                for name in names {
                    let test = this.get_member_test(&object_constraint, name);
                    parts.push(!this.build_member_term(name, !test));
                }
                parts.extend(
                    fields()
                        .filter(|field| field.required)
                        .map(|field| this.build_member_term(field.name, Term::TRUE)),
                );
                for &(keys, test) in &object_constraint.rules {
                    let keys = this.and([keys, !named]);
                    parts.push(!this.build_other_member_term(keys, !test));
                }
                parts.push(
                    this.build_count_term(object_constraint.min.saturating_sub(count), !named),
                );
                if object_constraint.max != u64::MAX {
                    parts.push(!this.build_count_term(
                        (object_constraint.max + 1).saturating_sub(count),
                        !named,
                    ));
                }
                this.patterns.spend(parts.len());
                this.and(parts)
            })
        });
        if !self.has_count(members) {
            return members;
        }
        let spares: List = unseen
            .iter()
            .map(|&name| self.intern_atom(Kind::Spare(name)))
            .collect();
        self.and(spares.into_iter().chain([members]))
    }

    pub(super) fn prove_object(&mut self, formula: Term) -> Option<Proof> {
        let normal = self.normalize_formula(formula);
        if normal != formula || self.is_disjunction(formula) {
            return self.prove_any(&self.list_disjuncts(normal));
        }
        if let Some(object_constraint) = self
            .as_object_constraint(formula)
            .filter(|object_constraint| object_constraint.is_trivially_completable(0))
        {
            return object_constraint
                .iter_required_fields()
                .all(|field| self.check_satisfiable(field.test))
                .then_some(Proof::Direct);
        }
        let mut unseen = self.collect_names(&self.collect_object_constraints(formula));
        unseen.sort_unstable();
        let named = self.build_names_term(unseen.iter().copied());
        let members = self.derive_remaining_members(
            formula,
            &Progress {
                named,
                unseen: &unseen,
                count: 0,
            },
        );
        self.prove_any(&[members])
    }

    pub(super) fn prove_members(&mut self, formula: Term) -> Option<Proof> {
        if self.holds_at_close(formula) {
            return Some(Proof::Direct);
        }
        if self.is_disjunction(formula) {
            return self.prove_any(&self.list_disjuncts(formula));
        }
        let groups = self.find_independent_groups(formula);
        if groups.len() > 1 {
            return groups
                .iter()
                .all(|&group| self.check_satisfiable(group))
                .then(|| Proof::All(self.build_tuple(groups)));
        }
        let Some(name) = self.select_branching_name(formula) else {
            return self.prove_with_free_key(formula);
        };
        let present = self.derive_by_name(formula, name, true);
        if let Some(choice) = self.choose(present, Term::TRUE, Term::TRUE) {
            return Some(Proof::Member {
                key: self.build_names_term([name]),
                value: choice.value,
                rest: choice.rest,
            });
        }
        let absent = self.derive_by_name(formula, name, false);
        self.prove_any(&[absent])
    }

    /// The keys outside `named` with which a satisfiable formula can continue.
    pub fn find_viable_other_keys(&mut self, formula: Term, named: Term) -> Term {
        let (mut rules, mut sets, mut independent) = (Vec::new(), List::new(), true);
        for part in self.list_conjuncts(formula) {
            match *self.get_kind(part) {
                Kind::Other(keys, test) if part.is_negated() => rules.push((keys, !test)),
                _ => independent = false,
            }
        }
        if independent {
            return self.find_allowed_keys(&rules, Term::TRUE);
        }
        for atom in self.collect_atoms(formula) {
            if let Kind::Other(keys, _) = *self.get_kind(atom) {
                sets.push(keys);
            }
        }
        sets.sort_unstable();
        sets.dedup();
        self.find_viable_keys_within(formula, !named, &sets)
    }

    fn find_viable_keys_within(&mut self, formula: Term, keys: Term, sets: &[Term]) -> Term {
        let present = self.build_other_member_term(keys, Term::TRUE);
        let with = self.and([formula, present]);
        if !self.check_satisfiable(keys) || !self.check_satisfiable(with) {
            return Term::FALSE;
        }
        let Some((&set, sets)) = sets.split_first() else {
            return Term::TRUE;
        };
        let [inside, outside] = [set, !set].map(|side| {
            let keys = self.and([keys, side]);
            self.check_satisfiable(keys)
                .then(|| with_stack_growth(|| self.find_viable_keys_within(formula, keys, sets)))
        });
        self.build_conditional(set, inside, outside)
    }

    /// The name that an atom is about.
    pub fn get_atom_name(&self, atom: Term) -> Option<Name> {
        match *self.get_kind(atom) {
            Kind::Member(name, _) | Kind::Spare(name) => Some(name),
            _ => None,
        }
    }

    /// The conjuncts, grouped so that no two groups share a key. Solving the groups separately
    /// avoids a product of independent rules. A member count joins all keys into one group.
    pub fn find_independent_groups(&mut self, formula: Term) -> List {
        let parts = self.list_conjuncts(formula);
        if parts.len() < 2 || self.has_count(formula) {
            return List::from_slice(&[formula]);
        }
        let mut leaders: Vec<usize> = (0..parts.len()).collect();
        let find = |leaders: &mut Vec<usize>, mut index: usize| {
            while leaders[index] != index {
                leaders[index] = leaders[leaders[index]];
                index = leaders[index];
            }
            index
        };
        let mut first_use: Map<Option<Name>, usize> = Map::default();
        for (index, &part) in parts.iter().enumerate() {
            for atom in self.collect_atoms(part) {
                self.patterns.spend(1);
                let other = find(
                    &mut leaders,
                    *first_use.entry(self.get_atom_name(atom)).or_insert(index),
                );
                let own = find(&mut leaders, index);
                leaders[own] = other;
            }
        }
        let mut groups: Table<usize, List> = Table::default();
        for (index, &part) in parts.iter().enumerate() {
            groups
                .entry(find(&mut leaders, index))
                .or_default()
                .push(part);
        }
        groups.into_values().map(|group| self.and(group)).collect()
    }

    /// A missing key that prevents the object from closing, or else any key.
    fn select_branching_name(&self, formula: Term) -> Option<Name> {
        let mut blocker = formula;
        while let Kind::And(parts) = self.get_kind(blocker) {
            let mut signed = parts
                .iter()
                .map(|part| part.negated_if(blocker.is_negated()));
            blocker = signed.find(|&part| !self.holds_at_close(part))?;
        }
        self.get_atom_name(blocker).or_else(|| {
            self.collect_atoms(formula)
                .into_iter()
                .find_map(|atom| self.get_atom_name(atom))
        })
    }

    fn derive_by_name(&mut self, formula: Term, name: Name, present: bool) -> Term {
        self.rewrite(formula, |this, atom| match *this.get_kind(atom) {
            Kind::Member(own, test) if own == name => {
                this.build_test_term(if present { test } else { Term::FALSE })
            }
            Kind::Spare(own) if own == name => Term::TRUE,
            Kind::Count(count, free_keys) if present => this.build_count_term(count - 1, free_keys),
            _ => atom,
        })
    }

    /// Key sets that are not lists of names are assumed inexhaustible, since small sets are
    /// converted to names.
    fn prove_with_free_key(&mut self, formula: Term) -> Option<Proof> {
        let mut free = Term::TRUE;
        let step = self.rewrite(formula, |this, atom| match *this.get_kind(atom) {
            Kind::Other(keys, test) => {
                let tests = [this.build_test_term(keys), this.build_test_term(test)];
                let found = this.and(tests);
                this.or([found, atom])
            }
            Kind::Count(count, free_keys) => {
                free = free_keys;
                this.build_count_term(count - 1, free_keys)
            }
            _ => atom,
        });
        let choice = self.choose(step, free, Term::TRUE)?;
        Some(Proof::Member {
            key: choice.key,
            value: choice.value,
            rest: choice.rest,
        })
    }
}
