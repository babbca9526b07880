//! Which runs of digits have the same outcome, so that a mask need not try each.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::{MAX_EXPONENTS, NumberRule, Piece, get_digits};
use crate::number::decimal::power_of_ten;
use crate::number::lexer::{NumberState, Phase};

/// A few ASCII digits.
pub(crate) type Run = SmallVec<[u8; 8]>;

impl NumberRule {
    /// The part of `text` that liveness depends on, up to an exponent's digits.
    pub fn get_significant_digits<'t>(&self, state: NumberState, text: &'t [u8]) -> &'t [u8] {
        let [only] = self.get_side(text[0] == b'-') else {
            return text;
        };
        let is_past_low = only.low == Some(IBig::ZERO)
            || state.phase == Phase::Whole && only.low.as_ref() <= Some(&self.one);
        // Then the members repeat from one integer to the next.
        let repeats =
            only.high.is_none() && only.avoid.is_empty() && (&self.one % &only.step).is_zero();
        if !is_past_low || !repeats || state.is_in_exponent() {
            text
        } else if only.step.is_one() && !self.spelling.bare_integers {
            &[]
        } else {
            &text[text
                .iter()
                .position(|&byte| byte == b'.')
                .unwrap_or(text.len())..]
        }
    }

    /// How many of `len` more digits must be zeros, because no member has that precision.
    pub fn count_required_zeros(&self, state: NumberState, text: &[u8], len: usize) -> usize {
        let is_coarse = |piece: &Piece| !piece.step.is_one();
        if !matches!(state.phase, Phase::Point | Phase::Fraction)
            || !self.get_side(text[0] == b'-').iter().all(is_coarse)
        {
            return 0;
        }
        (usize::from(state.digits) + len + 1)
            .saturating_sub(self.scale as usize)
            .min(len)
    }

    /// The runs of `len` more digits at which liveness may change, in order: between two of them
    /// all runs have the same outcome. `None` where each run is its own case. `taken` lists the
    /// numbers that are excluded, or is `None` if they are too many.
    pub fn find_breakpoints<'t>(
        &self,
        state: NumberState,
        text: &[u8],
        len: usize,
        taken: Option<impl Iterator<Item = &'t str>>,
    ) -> Option<SmallVec<[Run; 4]>> {
        let negative = text.first() == Some(&b'-');
        let side = self.get_side(negative);
        let run_after = |written: &[u8], constant: &[u8]| -> Option<Run> {
            let padded = constant.iter().copied().chain(std::iter::repeat(b'0'));
            padded
                .clone()
                .take(written.len())
                .eq(written.iter().copied())
                .then(|| padded.skip(written.len()).take(len).collect())
        };
        let mut points: SmallVec<[Run; 4]> = [&b""[..], b"1"]
            .iter()
            .filter_map(|lead| run_after(&[], lead))
            .collect();
        if state.is_in_exponent() {
            let written = &text[text.len() - usize::from(state.digits)..];
            points.extend(
                MAX_EXPONENTS
                    .iter()
                    .filter_map(|limit| run_after(written, limit.to_string().as_bytes())),
            );
            if taken.is_none_or(|mut taken| taken.next().is_some()) || !self.is_everything(negative)
            {
                return None;
            }
        } else {
            let in_fraction = matches!(state.phase, Phase::Point | Phase::Fraction);
            let digits = u32::from(state.digits) + len as u32;
            // A run leaves a range of this many units open; a step that divides it has multiples at
            // the same offsets in every range.
            let stretch = power_of_ten(if in_fraction {
                self.scale.saturating_sub(digits)
            } else {
                self.scale
            });
            let even = |step: &IBig| (&stretch % step).is_zero();
            // After the point, only the all-zero run gives an integer.
            let simple = |step: &IBig| even(step) || in_fraction && (step % &self.one).is_zero();
            let alike = |piece: &Piece| {
                simple(&piece.step)
                    && (piece.avoid.is_empty() || piece.step.is_one() && digits < self.fraction_cap)
            };
            let unbounded = !in_fraction
                && digits <= self.safe_digit_count
                && side.last().is_some_and(|last| last.high.is_none());
            if !unbounded && !side.iter().all(alike) {
                return None;
            }
            let written = get_digits(text);
            points.extend(
                self.bounds
                    .iter()
                    .filter_map(|bound| run_after(&written, bound)),
            );
            if !unbounded {
                points.extend(
                    taken?.filter_map(|number| run_after(&written, &get_digits(number.as_bytes()))),
                );
            }
        }
        points.sort_unstable();
        points.dedup();
        Some(points)
    }
}
