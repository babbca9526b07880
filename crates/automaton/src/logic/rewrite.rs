//! Substitution of the atoms of a formula.

use super::{Kind, List, Solver, Term};
use crate::support::{Map, with_stack_growth};

impl Solver<'_> {
    /// Replaces each atom of a formula or a tuple. `replace` gets the atom without its sign.
    pub fn rewrite(
        &mut self,
        term: Term,
        mut replace: impl FnMut(&mut Self, Term) -> Term,
    ) -> Term {
        self.rewrite_signed(term, |this, atom| {
            replace(this, atom.unsigned()).negated_if(atom.is_negated())
        })
    }

    /// Like [`Solver::rewrite`], with each atom's sign as it counts for the whole formula.
    pub fn rewrite_signed(
        &mut self,
        term: Term,
        mut replace: impl FnMut(&mut Self, Term) -> Term,
    ) -> Term {
        self.rewrite_at(term, 0, &mut replace, &mut Map::default())
    }

    fn rewrite_at(
        &mut self,
        term: Term,
        depth: u32,
        replace: &mut impl FnMut(&mut Self, Term) -> Term,
        done: &mut Map<Term, Term>,
    ) -> Term {
        let (parts, is_tuple) = match self.get_kind(term) {
            Kind::True => return term,
            Kind::And(parts) => (List::from_slice(parts), false),
            Kind::Tuple(parts) => (List::from_slice(parts), true),
            _ => return replace(self, term),
        };
        // Memoization is worthwhile only for deep formulas, which share subterms.
        let is_deep = depth > 2;
        if is_deep && let Some(&known) = done.get(&term) {
            return known;
        }
        self.patterns.spend(parts.len());
        let negated = term.is_negated();
        let mut results = List::new();
        for part in parts {
            let mut descend =
                || self.rewrite_at(part.negated_if(negated), depth + 1, replace, done);
            let result = if is_deep {
                with_stack_growth(descend)
            } else {
                descend()
            }
            .negated_if(negated);
            results.push(result);
            if result == Term::FALSE && !is_tuple {
                break;
            }
        }
        let result = if is_tuple {
            self.build_tuple(results)
        } else {
            self.and(results).negated_if(negated)
        };
        if is_deep {
            done.insert(term, result);
        }
        result
    }

    /// Applies `map` to each part of a tuple.
    pub fn map_tuple(&mut self, tuple: Term, mut map: impl FnMut(&mut Self, Term) -> Term) -> Term {
        if tuple == Term::NOTHING {
            return tuple;
        }
        let parts: List = List::from_slice(self.get_tuple_parts(tuple))
            .into_iter()
            .map(|part| map(self, part))
            .collect();
        self.build_tuple(parts)
    }
}
