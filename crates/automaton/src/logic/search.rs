//! The memoized state of the satisfiability search.

use super::term::Term;

/// Why a formula is satisfiable. It names only formulas that were proved before it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Proof {
    /// A satisfying value follows directly from the formula.
    Direct,
    Via(Term),
    /// A tuple of formulas about different keys.
    All(Term),
    Member {
        key: Term,
        value: Term,
        rest: Term,
    },
    Item {
        value: Term,
        rest: Term,
    },
}

#[derive(Clone, Copy, Default)]
pub(super) enum Status {
    #[default]
    Unknown,
    /// Provisionally false, depending on the open formula with this visit number.
    Assumed(u32),
    Refuted,
    Proved(Proof),
}

#[derive(Default)]
pub(super) struct Search {
    pub(super) statuses: Vec<Status>,
    pub(super) provisional: Vec<Term>,
    pub(super) visits: u32,
    /// The earliest open formula that the current examination has depended on.
    pub(super) earliest: u32,
}

impl Search {
    pub fn bytes(&self) -> usize {
        self.statuses.len() * size_of::<Status>()
    }

    pub(super) fn get_status(&self, formula: Term) -> Status {
        self.statuses
            .get(formula.index())
            .copied()
            .unwrap_or_default()
    }

    pub(super) fn set(&mut self, formula: Term, status: Status) {
        if self.statuses.len() <= formula.index() {
            self.statuses.resize(formula.index() + 64, Status::Unknown);
        }
        self.statuses[formula.index()] = status;
    }

    pub(super) fn resolve_provisional(&mut self, mark: usize, status: Status) {
        for formula in self.provisional.drain(mark..) {
            self.statuses[formula.index()] = status;
        }
    }

    pub fn get_proof(&self, formula: Term) -> Option<Proof> {
        match self.get_status(formula) {
            Status::Proved(proof) => Some(proof),
            _ => (formula == Term::TRUE).then_some(Proof::Direct),
        }
    }
}
