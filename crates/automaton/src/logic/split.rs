//! A term about a value, as one formula for each JSON type.

use super::{Kind, List, Solver, Sort, Split, Term};
use crate::support::{Map, with_stack_growth};

/// The maximum nesting depth that [`Solver::are_disjoint`] inspects.
const DISJOINT_DEPTH: u32 = 3;

impl Solver<'_> {
    pub fn build_value_term(&mut self, split: Split) -> Term {
        match split {
            Split::ALL => Term::TRUE,
            Split::NONE => Term::FALSE,
            _ => self.intern_atom(Kind::Split(split)),
        }
    }

    pub fn split(&mut self, term: Term) -> Split {
        self.split_as(term, false)
    }

    /// With `outline`, returns a superset that relaxes `oneOf`, which needs no proof of
    /// disjointness.
    fn split_as(&mut self, term: Term, outline: bool) -> Split {
        let negated = term.is_negated();
        match *self.get_kind(term) {
            Kind::True => return Split::ALL.negated_if(negated),
            Kind::Split(split) => return split.negated_if(negated),
            _ => {}
        }
        if let Some(&known) = self.logic.splits.get(&(term, outline)) {
            return known;
        }
        let each = |this: &mut Self, parts: List| -> Vec<Split> {
            parts
                .into_iter()
                .map(|part| with_stack_growth(|| this.split_as(part, outline)))
                .collect()
        };
        let split = match *self.get_kind(term) {
            Kind::OneOf(..) if outline && negated => Split::ALL,
            Kind::OneOf(asserted, denied) => {
                let asserted = each(self, self.get_tuple_parts(asserted).into());
                if outline {
                    self.join(&asserted, true)
                } else {
                    let denied = each(self, self.get_tuple_parts(denied).into());
                    self.split_exactly_one(&asserted, &denied)
                        .negated_if(negated)
                }
            }
            Kind::And(_) => {
                let parts = each(
                    self,
                    if negated {
                        self.list_disjuncts(term)
                    } else {
                        self.list_conjuncts(term)
                    },
                );
                self.join(&parts, negated)
            }
            _ => with_stack_growth(|| {
                self.split_as(
                    self.logic.recursions[&term.unsigned()].negated_if(negated),
                    outline,
                )
            }),
        };
        self.logic.splits.insert((term, outline), split);
        split
    }

    /// The intersection, or with `union` the union.
    pub(super) fn join(&mut self, parts: &[Split], union: bool) -> Split {
        let signed = || parts.iter().map(|part| part.negated_if(union));
        let formulas = std::array::from_fn(|index| {
            let all = self.and(signed().map(|part| part.get_formulas()[index]));
            self.gather_exclusions(all)
        });
        Split::new(
            signed().fold(0b111, |all, part| all & part.literals),
            formulas,
        )
        .negated_if(union)
    }

    /// Merges a conjunction's excluded constants into one set, so that a long union needs one
    /// lookup.
    fn gather_exclusions(&mut self, formula: Term) -> Term {
        let sort = self.sort(formula);
        if !matches!(sort, Sort::Number | Sort::String) {
            return formula;
        }
        let is_exclusion =
            |part: &Term| part.is_negated() && matches!(self.get_kind(*part), Kind::Among(..));
        let (exclusions, others): (List, List) = self
            .list_conjuncts(formula)
            .into_iter()
            .partition(is_exclusion);
        if exclusions.len() < 2 {
            return formula;
        }
        let ids = exclusions
            .iter()
            .flat_map(|&part| self.get_constant_ids(part))
            .copied()
            .collect();
        let excluded = self.build_among_term(sort, ids);
        self.and(others.into_iter().chain([!excluded]))
    }

    fn split_exactly_one(&mut self, asserted: &[Split], denied: &[Split]) -> Split {
        let literal = |bit: u8| {
            let deniers = denied
                .iter()
                .filter(|split| split.literals & bit != 0)
                .count();
            let alone = |(own, denial): (&Split, &Split)| {
                own.literals & bit != 0 && deniers == usize::from(denial.literals & bit != 0)
            };
            if asserted.iter().zip(denied).any(alone) {
                bit
            } else {
                0
            }
        };
        let formulas = std::array::from_fn(|index| {
            let pairs = asserted
                .iter()
                .zip(denied)
                .map(|(own, denial)| (own.get_formulas()[index], denial.get_formulas()[index]));
            self.build_exactly_one_formula(
                &pairs
                    .filter(|&pair| pair != (Term::FALSE, Term::FALSE))
                    .collect::<Vec<_>>(),
            )
        });
        Split::new(literal(1) | literal(2) | literal(4), formulas)
    }

    /// A branch denies only the others that it may overlap, so a tagged union is a plain
    /// disjunction.
    fn build_exactly_one_formula(&mut self, branches: &[(Term, Term)]) -> Term {
        let tags = self.find_unique_tags(branches);
        let mut cases = List::new();
        for (index, &(own, _)) in branches.iter().enumerate() {
            let mut case = List::from_slice(&[own]);
            if !tags.as_ref().is_some_and(|unique| unique[index])
                && self.patterns.spend(branches.len())
            {
                for (other, &(_, denial)) in branches.iter().enumerate() {
                    if other != index && !self.are_disjoint(own, denial) {
                        case.push(!denial);
                    }
                }
            }
            cases.push(self.and(case));
        }
        let none = !self.or(cases);
        !self.gather_exclusions(none)
    }

    /// For each branch of a long union, whether no other branch has its constants: those of the
    /// branch itself, or of a key that all branches require. This avoids pairwise comparison.
    fn find_unique_tags(&mut self, branches: &[(Term, Term)]) -> Option<Vec<bool>> {
        let &(first, _) = branches.get(8).and(branches.first())?;
        let first = self.normalize_formula(first);
        let keys: Vec<_> = match self.as_object_constraint(first) {
            Some(object_constraint) => object_constraint
                .iter_required_fields()
                .map(|field| Some(field.name))
                .collect(),
            None => vec![None],
        };
        keys.into_iter().find_map(|key| {
            let mut tag_of = |formula: Term| {
                let mut tag = formula;
                if let Some(key) = key {
                    let formula = self.normalize_formula(formula);
                    let test = self
                        .as_object_constraint(formula)?
                        .find_field(key)
                        .filter(|field| field.required)?
                        .test;
                    let split = self.split_as(test, true);
                    tag = (split
                        == Split {
                            string: split.string,
                            ..Split::NONE
                        })
                    .then_some(split.string)?;
                }
                (!tag.is_negated() && matches!(self.get_kind(tag), Kind::Among(..))).then_some(tag)
            };
            let tags = branches
                .iter()
                .map(|&(own, denial)| tag_of(own).filter(|&tag| tag_of(denial) == Some(tag)));
            let tags: Vec<Term> = tags.collect::<Option<_>>()?;
            let mut uses: Map<u32, u32> = Map::default();
            for &id in tags.iter().flat_map(|&tag| self.get_constant_ids(tag)) {
                *uses.entry(id).or_default() += 1;
            }
            Some(
                tags.iter()
                    .map(|&tag| self.get_constant_ids(tag).iter().all(|id| uses[id] == 1))
                    .collect(),
            )
        })
    }

    /// Whether the two are structurally disjoint. `false` is inconclusive.
    pub(super) fn are_disjoint(&mut self, a: Term, b: Term) -> bool {
        self.are_disjoint_within(a, b, DISJOINT_DEPTH)
    }

    fn are_disjoint_within(&mut self, a: Term, b: Term, depth: u32) -> bool {
        if a == Term::FALSE || b == Term::FALSE || a == !b {
            return true;
        }
        if a == Term::TRUE || b == Term::TRUE || a == b || !self.patterns.spend(1) {
            return false;
        }
        match (self.sort(a), self.get_kind(a), self.get_kind(b)) {
            (_, Kind::Among(_, own), Kind::Among(_, other))
                if !a.is_negated() && !b.is_negated() =>
            {
                own.iter().all(|id| other.binary_search(id).is_err())
            }
            (Sort::Number | Sort::String, ..) => {
                let both = self.and([a, b]);
                !self.check_satisfiable(both)
            }
            (Sort::Value, ..) => {
                let (a, b) = (self.split_as(a, true), self.split_as(b, true));
                let mut pairs = a.get_formulas().into_iter().zip(b.get_formulas());
                a.literals & b.literals == 0
                    && pairs.all(|(a, b)| self.are_disjoint_within(a, b, depth))
            }
            (Sort::Object, ..) if depth > 0 => {
                let (a, b) = (self.normalize_formula(a), self.normalize_formula(b));
                let others = self.list_disjuncts(b);
                self.list_disjuncts(a).into_iter().all(|a| {
                    others
                        .iter()
                        .all(|&b| self.are_object_constraints_disjoint(a, b, depth))
                })
            }
            _ => false,
        }
    }

    /// Whether one side requires a key whose value constraints in the two are disjoint.
    fn are_object_constraints_disjoint(&mut self, a: Term, b: Term, depth: u32) -> bool {
        let (Some(a), Some(b)) = (
            self.find_common_object_constraint(a),
            self.find_common_object_constraint(b),
        ) else {
            return false;
        };
        [(&a, &b), (&b, &a)].into_iter().any(|(own, other)| {
            own.iter_required_fields().any(|field| {
                let test = self.get_member_test(other, field.name);
                self.are_disjoint_within(field.test, test, depth - 1)
            })
        })
    }
}
