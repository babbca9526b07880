//! Formulas about a number.

use dashu_int::IBig;
use dashu_int::ops::Gcd;

use super::{Kind, Solver, Term};
use crate::number::{Decimal, NumberRule, Piece, Spelling};
use crate::support::Map;

impl Solver<'_> {
    fn get_decimal(&self, id: u32) -> &Decimal {
        &self.numbers[id as usize]
    }

    fn get_step(&self, atom: Term) -> Option<&Decimal> {
        static ONE: Decimal = Decimal::ONE;
        match *self.get_kind(atom) {
            Kind::MultipleOf(id) => Some(self.get_decimal(id)),
            Kind::BareInteger => Some(&ONE),
            _ => None,
        }
    }

    /// The truth of a formula for `number`, or the tuple of its parts' truths.
    pub fn evaluate_number(&mut self, formula: Term, number: &Decimal) -> Term {
        let own_id = self.numbers.get_index_of(number).map(|id| id as u32);
        self.rewrite(formula, |this, atom| {
            Term::from_bool(match (this.get_kind(atom), this.get_step(atom)) {
                (_, Some(step)) => number.is_multiple_of(step),
                (&Kind::Above(id, inclusive), _) => {
                    number > this.get_decimal(id) || inclusive && own_id == Some(id)
                }
                _ => {
                    own_id.is_some_and(|id| this.get_constant_ids(atom).binary_search(&id).is_ok())
                }
            })
        })
    }

    /// Whether a formula or a tuple distinguishes `1` from `1.0`.
    pub fn requires_bare_integers(&self, formula: Term) -> bool {
        self.collect_atoms(formula)
            .iter()
            .any(|&atom| *self.get_kind(atom) == Kind::BareInteger)
    }

    /// Partitions the number line at every constant, and simplifies the formula on each range.
    pub fn build_number_rule(&mut self, formula: Term, spelling: Spelling) -> NumberRule {
        let (mut ids, mut scale) = (Vec::new(), 0);
        for atom in self.collect_atoms(formula) {
            match (self.get_kind(atom), self.get_step(atom)) {
                (_, Some(step)) => scale = scale.max(step.scale()),
                (&Kind::Above(id, _), _) => ids.push(id),
                _ => ids.extend_from_slice(self.get_constant_ids(atom)),
            }
        }
        let scale = ids
            .iter()
            .map(|&id| self.get_decimal(id).scale())
            .fold(scale, u32::max)
            + 1;
        let mut points: Vec<(IBig, u32)> = ids
            .iter()
            .map(|&id| (self.get_decimal(id).to_units(scale), id))
            .collect();
        points.sort_unstable();
        points.dedup();
        let positions: Map<u32, usize> = points
            .iter()
            .enumerate()
            .map(|(rank, point)| (point.1, 2 * rank + 1))
            .collect();
        // Odd positions are the constants themselves, and even positions the gaps around them.
        let residues: Vec<(usize, Term)> = (0..=2 * points.len())
            .map(|position| {
                let residue = self.rewrite(formula, |this, atom| match *this.get_kind(atom) {
                    Kind::Above(id, inclusive) => {
                        Term::from_bool(position + usize::from(inclusive) > positions[&id])
                    }
                    Kind::Among(_, ref ids) => Term::from_bool(
                        position % 2 == 1 && ids.binary_search(&points[position / 2].1).is_ok(),
                    ),
                    _ => atom,
                });
                (position, residue)
            })
            .collect();
        let mut pieces = Vec::new();
        for run in residues.chunk_by(|a, b| a.1 == b.1) {
            let (first, last) = (run[0].0, run[run.len() - 1].0);
            let stretch = Piece {
                low: first
                    .checked_sub(1)
                    .map(|before| &points[before / 2].0 + u8::from(first % 2 == 0)),
                high: points
                    .get(last / 2)
                    .map(|point| &point.0 - u8::from(last % 2 == 0)),
                step: IBig::ONE,
                avoid: Vec::new(),
            };
            self.add_pieces(run[0].1, stretch, scale, &mut pieces);
        }
        let bounds: Vec<&Decimal> = points
            .iter()
            .map(|point| self.get_decimal(point.1))
            .collect();
        NumberRule::new(scale, &pieces, &bounds, spelling)
    }

    /// Splits `piece` by which steps its members are multiples of.
    fn add_pieces(&mut self, formula: Term, piece: Piece, scale: u32, pieces: &mut Vec<Piece>) {
        let Some(atom) = self
            .collect_atoms(formula)
            .first()
            .map(|atom| atom.unsigned())
        else {
            pieces.extend((formula == Term::TRUE).then_some(piece));
            return;
        };
        let Some(step) = self.get_step(atom).map(|step| step.to_units(scale)) else {
            return;
        };
        for truth in [true, false] {
            let rest = self.rewrite(formula, |_, other| {
                if other == atom {
                    Term::from_bool(truth)
                } else {
                    other
                }
            });
            let mut piece = piece.clone();
            if truth {
                piece.step = &piece.step / (&piece.step).gcd(&step) * &step;
            } else {
                piece.avoid.push(step.clone());
            }
            if self.patterns.spend(64) {
                self.add_pieces(rest, piece, scale, pieces);
            }
        }
    }
}
