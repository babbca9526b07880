//! One schema's constraints on an object's members, as a single atom.

use std::sync::Arc;

use super::atoms::Field;
use super::{Kind, List, Name, ObjectConstraint, Solver, Sort, Term};
use crate::support::with_stack_growth;

/// The maximum number of branches when a conjunction of unions of object constraints is
/// distributed.
const MAX_PRODUCT: usize = 32;

impl Solver<'_> {
    /// Takes an object constraint whose fields are in declared order.
    pub(super) fn intern_object_constraint(
        &mut self,
        mut object_constraint: ObjectConstraint,
    ) -> Term {
        if object_constraint.min > object_constraint.max
            || object_constraint
                .iter_required_fields()
                .any(|field| field.test == Term::FALSE)
        {
            return Term::FALSE;
        }
        (0..)
            .zip(&mut object_constraint.fields)
            .for_each(|(rank, field)| field.rank = rank);
        object_constraint
            .fields
            .sort_unstable_by_key(|field| field.name);
        object_constraint
            .rules
            .retain(|&(keys, test)| keys != Term::FALSE && test != Term::TRUE);
        object_constraint.rules.sort_unstable();
        object_constraint.rules.dedup();
        if object_constraint.rules.contains(&(Term::TRUE, Term::FALSE)) {
            object_constraint.rules = vec![(Term::TRUE, Term::FALSE)];
            if object_constraint.max >= object_constraint.fields.len() as u64 {
                object_constraint.max = u64::MAX;
            }
        }
        if object_constraint == ObjectConstraint::ANY {
            Term::TRUE
        } else {
            self.intern_atom(Kind::ObjectConstraint(Arc::new(object_constraint)))
        }
    }

    /// The object constraint with these fields and no other restriction.
    pub(super) fn build_object_constraint(&mut self, fields: Vec<Field>) -> Term {
        self.intern_object_constraint(ObjectConstraint {
            fields,
            ..ObjectConstraint::ANY
        })
    }

    /// The object constraint that `term` asserts, if that is all it is.
    pub fn as_object_constraint(&self, term: Term) -> Option<Arc<ObjectConstraint>> {
        match self.get_kind(term) {
            _ if term.is_negated() => None,
            Kind::ObjectConstraint(object_constraint) => Some(object_constraint.clone()),
            Kind::True => Some(Arc::new(ObjectConstraint::ANY)),
            _ => None,
        }
    }

    /// The one object constraint among the conjuncts of a formula in normal form.
    pub fn find_common_object_constraint(&self, formula: Term) -> Option<Arc<ObjectConstraint>> {
        self.list_conjuncts(formula)
            .into_iter()
            .find_map(|part| self.as_object_constraint(part))
    }

    /// The branches of a formula that is a union of object constraints.
    pub fn list_branches(&self, formula: Term) -> Option<List> {
        let is_object_constraint = |&part: &Term| {
            !part.is_negated()
                && matches!(self.get_kind(part), Kind::ObjectConstraint(_) | Kind::True)
        };
        Some(self.list_disjuncts(formula)).filter(|parts| parts.iter().all(is_object_constraint))
    }

    /// The constraint that `object_constraint` puts on the value under `name`.
    pub fn get_member_test(&mut self, object_constraint: &ObjectConstraint, name: Name) -> Term {
        object_constraint.find_field(name).map_or_else(
            || self.test_by_rules(&object_constraint.rules, name),
            |field| field.test,
        )
    }

    pub(super) fn test_by_rules(&mut self, rules: &[(Term, Term)], name: Name) -> Term {
        let tests: List = rules
            .iter()
            .filter(|rule| self.evaluate_name(rule.0, name) == Term::TRUE)
            .map(|rule| rule.1)
            .collect();
        self.and(tests)
    }

    fn merge(&mut self, parts: &[Term]) -> Term {
        if let [only] = parts {
            return *only;
        }
        let object_constraints: Vec<Arc<ObjectConstraint>> = parts
            .iter()
            .filter_map(|&part| self.as_object_constraint(part))
            .collect();
        let mut merged = ObjectConstraint::ANY;
        let mut named = crate::support::Set::default();
        for object_constraint in iter_listing_first(&object_constraints) {
            for Field { name, .. } in object_constraint
                .sort_by_declared_order()
                .into_iter()
                .filter(|field| named.insert(field.name))
            {
                let tests: List = object_constraints
                    .iter()
                    .map(|object_constraint| self.get_member_test(object_constraint, name))
                    .collect();
                let required = object_constraints.iter().any(|object_constraint| {
                    object_constraint
                        .find_field(name)
                        .is_some_and(|field| field.required)
                });
                merged
                    .fields
                    .push(Field::new(name, self.and(tests), required));
            }
            merged.rules.extend_from_slice(&object_constraint.rules);
            merged.min = merged.min.max(object_constraint.min);
            merged.max = merged.max.min(object_constraint.max);
            merged.lists |= object_constraint.lists;
            merged.extra_key_set = self.or([merged.extra_key_set, object_constraint.extra_key_set]);
        }
        self.patterns
            .spend(merged.fields.len() * object_constraints.len());
        self.intern_object_constraint(merged)
    }

    /// The same formula about an object, with object constraints that hold together merged into
    /// one.
    pub fn normalize_formula(&mut self, formula: Term) -> Term {
        if self.sort(formula) != Sort::Object || !matches!(self.get_kind(formula), Kind::And(_)) {
            return formula;
        }
        if let Some(&known) = self.logic.normal_forms.get(&formula) {
            return known;
        }
        let either = formula.is_negated();
        let parts = if either {
            self.list_disjuncts(formula)
        } else {
            self.list_conjuncts(formula)
        };
        let parts: List = parts
            .into_iter()
            .map(|part| with_stack_growth(|| self.normalize_formula(part)))
            .collect();
        let normal = if either {
            self.or(parts)
        } else {
            self.normalize_conjunction(parts)
        };
        self.logic
            .normal_forms
            .extend([(formula, normal), (normal, normal)]);
        normal
    }

    fn normalize_conjunction(&mut self, parts: List) -> Term {
        let all = self.and(parts);
        let (object_constraints, mut others): (List, List) = self
            .list_conjuncts(all)
            .into_iter()
            .partition(|&part| self.as_object_constraint(part).is_some());
        let unions: Option<Vec<List>> = others
            .iter()
            .map(|&part| self.list_branches(part))
            .collect();
        let is_small = |unions: &Vec<List>| {
            unions.len() <= 1
                || unions
                    .iter()
                    .fold(1usize, |size, union| size.saturating_mul(union.len()))
                    <= MAX_PRODUCT
        };
        let base = self.merge(&object_constraints);
        let Some(unions) = unions.filter(is_small).filter(|_| base != Term::FALSE) else {
            others.push(base);
            return self.and(others);
        };
        let mut branches = List::from_slice(&[base]);
        for union in unions {
            let pairs = branches
                .iter()
                .flat_map(|&branch| union.iter().map(move |&other| [branch, other]));
            branches = pairs
                .map(|pair| self.merge(&pair))
                .filter(|&branch| branch != Term::FALSE)
                .collect();
        }
        self.or(branches)
    }

    /// The object constraints of a formula or a tuple, whatever their signs.
    pub fn collect_object_constraints(&self, formula: Term) -> Vec<Arc<ObjectConstraint>> {
        let mut atoms = self.collect_atoms(formula);
        let mut seen = crate::support::Set::default();
        if atoms.len() > 1 {
            atoms.retain(|atom| seen.insert(atom.unsigned()));
        }
        atoms
            .into_iter()
            .filter_map(|atom| self.as_object_constraint(atom.unsigned()))
            .collect()
    }

    /// Every field's name in declared order, with those of `properties` first.
    pub fn collect_names(&self, object_constraints: &[Arc<ObjectConstraint>]) -> Vec<Name> {
        let mut names: Vec<Name> = iter_listing_first(object_constraints)
            .flat_map(|object_constraint| object_constraint.sort_by_declared_order())
            .map(|field| field.name)
            .collect();
        if object_constraints.len() > 1 {
            let mut seen = crate::support::Set::default();
            names.retain(|&name| seen.insert(name));
        }
        names
    }

    /// The keys that are not fields and for which `rules` leave some value.
    pub fn find_allowed_keys(&mut self, rules: &[(Term, Term)], accumulated: Term) -> Term {
        let all = self.and(rules.iter().map(|rule| rule.1).chain([accumulated]));
        if self.check_satisfiable(all) {
            return Term::TRUE;
        }
        if !self.check_satisfiable(accumulated) || !self.patterns.spend(rules.len()) {
            return Term::FALSE;
        }
        // Processing the forbidden sets first lets the fast path above handle the rest.
        let index = rules
            .iter()
            .position(|rule| rule.1 == Term::FALSE)
            .unwrap_or(0);
        let mut rest = rules.to_vec();
        let (keys, test) = rest.remove(index);
        let with_test = self.and([accumulated, test]);
        let inside = with_stack_growth(|| self.find_allowed_keys(&rest, with_test));
        let outside = with_stack_growth(|| self.find_allowed_keys(&rest, accumulated));
        // A subset of the tests is at least as satisfiable, so `inside` implies `outside`.
        let outside = self.and([!keys, outside]);
        self.or([inside, outside])
    }
}

/// The order of `properties` takes precedence over that of a bare `required`.
fn iter_listing_first(
    object_constraints: &[Arc<ObjectConstraint>],
) -> impl Iterator<Item = &Arc<ObjectConstraint>> {
    let filter_by = |lists| {
        object_constraints
            .iter()
            .filter(move |it| it.lists == lists)
    };
    filter_by(true).chain(filter_by(false))
}
