//! A schema's semantics as Boolean formulas, and their satisfiability.
//!
//! A schema is lowered to a [`Term`] about one value. That splits into a formula for each JSON
//! type. A container's formula is never expanded into its cases: reading a member turns it into a
//! formula about the remaining members, in which *tests* stand for what that member's value turns
//! out to be. The same step drives both the search for a satisfying value and the matcher.

mod arrays;
mod atoms;
mod constants;
mod lower;
mod members;
mod names;
mod numbers;
mod object_constraint;
mod outcomes;
mod rewrite;
mod sat;
mod search;
mod split;
mod strings;
mod term;
mod terms;
mod witness;

use std::sync::Arc;

pub(crate) use atoms::{ObjectConstraint, PlainArray, Split};
pub(crate) use lower::{KeywordLocation, Lowering, LoweringOptions};
pub(crate) use members::Progress;
pub(crate) use names::Name;
pub(crate) use strings::Language;
pub(crate) use term::{List, Sort, Term};
pub(crate) use terms::{Kind, Terms};

use crate::pattern::{Patterns, Re};
use crate::support::Map;

/// One schema's formulas, and all that has been computed about them.
#[derive(Default)]
pub(crate) struct Logic {
    pub terms: Terms,
    /// The term of each subschema that a cycle of references leads back to.
    recursions: Map<Term, Term>,
    splits: Map<(Term, bool), Split>,
    normal_forms: Map<Term, Term>,
    expressions: Map<Term, Re>,
    plain_arrays: Map<Term, Option<Arc<PlainArray>>>,
    search: search::Search,
}

impl Logic {
    pub fn with_capacity(subschema_count: usize) -> Logic {
        Logic {
            terms: Terms::with_capacity(subschema_count),
            recursions: Map::default(),
            splits: Map::default(),
            normal_forms: Map::default(),
            expressions: Map::default(),
            plain_arrays: Map::default(),
            search: Default::default(),
        }
    }

    pub fn bytes(&self) -> usize {
        let entries = self.splits.len()
            + self.normal_forms.len()
            + self.expressions.len()
            + self.plain_arrays.len();
        self.terms.bytes() + entries * 48 + self.search.bytes()
    }
}

/// Operates on a schema's formulas, using the pattern states of its vocabulary.
pub(crate) struct Solver<'a> {
    pub logic: &'a mut Logic,
    pub patterns: &'a mut Patterns,
}

impl std::ops::Deref for Solver<'_> {
    type Target = Terms;

    fn deref(&self) -> &Terms {
        &self.logic.terms
    }
}

impl std::ops::DerefMut for Solver<'_> {
    fn deref_mut(&mut self) -> &mut Terms {
        &mut self.logic.terms
    }
}
