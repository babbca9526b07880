//! Whether a formula can be satisfied by a finite value.
//!
//! Recursive schemas make this a least fixed point: a formula that is still being examined counts
//! as unsatisfiable, and a negative result that depends on it is provisional until its cycle
//! completes.

use super::search::{Proof, Status};
use super::{Solver, Sort, Term};
use crate::number::Spelling;
use crate::support::with_stack_growth;

impl Solver<'_> {
    /// Takes a formula of any sort that holds no test.
    #[inline]
    pub fn check_satisfiable(&mut self, formula: Term) -> bool {
        let search = &mut self.logic.search;
        match search.get_status(formula) {
            Status::Proved(_) => true,
            Status::Refuted => false,
            Status::Assumed(visit) => {
                search.earliest = search.earliest.min(visit);
                false
            }
            Status::Unknown if formula.is_constant() => formula == Term::TRUE,
            Status::Unknown => {
                self.patterns.spend(16) && with_stack_growth(|| self.examine(formula))
            }
        }
    }

    fn examine(&mut self, formula: Term) -> bool {
        let search = &mut self.logic.search;
        let (visit, mark) = (search.visits, search.provisional.len());
        let outer = std::mem::replace(&mut search.earliest, u32::MAX);
        search.visits += 1;
        search.set(formula, Status::Assumed(visit));

        let proof = self.prove(formula);

        let search = &mut self.logic.search;
        let earliest = std::mem::replace(&mut search.earliest, outer);
        if let Some(proof) = proof {
            search.resolve_provisional(mark, Status::Unknown);
            search.set(formula, Status::Proved(proof));
        } else if earliest >= visit {
            search.resolve_provisional(mark, Status::Refuted);
            search.set(formula, Status::Refuted);
        } else {
            search.set(formula, Status::Assumed(earliest));
            search.provisional.push(formula);
            search.earliest = outer.min(earliest);
        }
        proof.is_some()
    }

    fn prove(&mut self, formula: Term) -> Option<Proof> {
        match self.sort(formula) {
            Sort::Value => {
                let split = self.split(formula);
                if split.literals != 0 {
                    Some(Proof::Direct)
                } else {
                    self.prove_any(&split.get_formulas())
                }
            }
            Sort::Number => self
                .build_number_rule(formula, Spelling::default())
                .find_example(None)
                .map(|_| Proof::Direct),
            Sort::String => self.has_string(formula).then_some(Proof::Direct),
            Sort::Array => self.prove_array(formula),
            Sort::Object => self.prove_object(formula),
            Sort::Members => self.prove_members(formula),
            Sort::None => unreachable!("tests are decided before a formula is examined"),
        }
    }

    pub(super) fn prove_any(&mut self, formulas: &[Term]) -> Option<Proof> {
        formulas
            .iter()
            .find(|&&formula| self.check_satisfiable(formula))
            .map(|&formula| Proof::Via(formula))
    }
}
