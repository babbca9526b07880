//! A set of numbers, and whether a prefix of digits can be completed to a member.
//!
//! All arithmetic is on integers, in units of a tenth of the schema's finest constant. Every bound
//! and multiple then ends in a zero, and the nine units between two of them represent all the
//! numbers in that interval, which no keyword can distinguish.
//!
//! A prefix is live only if plain digits can complete it. An exponent may follow only a number that
//! is already valid, so `500` under a maximum of 10 is not kept live by `e-2`.

mod runs;

use dashu_int::IBig;
use dashu_int::ops::{RemEuclid, UnsignedAbs};

use super::decimal::{Decimal, from_digits, get_digit_bound, power_of_ten};
use super::lexer::{NumberState, Phase};

pub(crate) use runs::Run;

/// The cap on the digits before, and after, the point, where the schema's constants need no more.
pub(crate) const MAX_DIGITS: u32 = 64;

/// The maximum positive and negative exponents of a 64-bit float.
const MAX_EXPONENTS: [u32; 2] = [308, 324];

/// The multiples of `step` from `low` to `high`, less the multiples of any of `avoid`.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub low: Option<IBig>,
    pub high: Option<IBig>,
    pub step: IBig,
    pub avoid: Vec<IBig>,
}

/// Which number notations are allowed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spelling {
    /// An integer is digits alone.
    pub bare_integers: bool,
    /// No exponent unless every number is allowed, no point if only integers are, and in a list of
    /// constants no more decimals than the longest has.
    pub one_spelling: bool,
    pub no_digit_cap: bool,
}

/// Returns whether a number is excluded, as by an earlier item of a unique array.
pub(crate) type Taken<'a> = Option<&'a dyn Fn(&Decimal) -> bool>;

pub(crate) struct NumberRule {
    /// A unit is `10^-scale`.
    scale: u32,
    one: IBig,
    /// The magnitudes of the positive and of the negative numbers, each sorted by `low`.
    sides: [Vec<Piece>; 2],
    /// The digits of each bound, with no sign or point, sorted.
    bounds: Vec<Vec<u8>>,
    whole_cap: u32,
    fraction_cap: u32,
    /// With at most this many integer digits, an unbounded side always has a member.
    safe_digit_count: u32,
    spelling: Spelling,
}

impl Piece {
    fn is_everything(&self) -> bool {
        self.low == Some(IBig::ZERO)
            && self.high.is_none()
            && self.step.is_one()
            && self.avoid.is_empty()
    }

    /// The first member from `low` to `high` that satisfies `accept`. The piece holds magnitudes.
    fn find(
        &self,
        low: &IBig,
        high: Option<&IBig>,
        accept: &impl Fn(&IBig) -> bool,
    ) -> Option<IBig> {
        let low = self.low.as_ref().map_or(low, |own| own.max(low));
        let high = self.high.as_ref().into_iter().chain(high).min();
        let mut candidate = low + (-low).rem_euclid(&self.step);
        while high.is_none_or(|high| candidate <= *high) {
            if self.avoid.iter().all(|step| !(&candidate % step).is_zero()) && accept(&candidate) {
                return Some(candidate);
            }
            candidate += &self.step;
        }
        None
    }
}

impl NumberRule {
    /// `pieces` are in units of `10^-scale`; those that overlap have the same range.
    pub fn new(
        scale: u32,
        pieces: &[Piece],
        bounds: &[&Decimal],
        spelling: Spelling,
    ) -> NumberRule {
        let side = |pieces: &mut dyn Iterator<Item = Piece>| -> Vec<Piece> {
            let clipped = pieces.map(|piece| Piece {
                low: piece.low.max(Some(IBig::ZERO)),
                ..piece
            });
            let reachable = clipped.filter(|piece| {
                piece
                    .avoid
                    .iter()
                    .all(|step| !(&piece.step % step).is_zero())
            });
            let mut side: Vec<Piece> = reachable
                .filter(|piece| piece.find(&IBig::ZERO, None, &|_| true).is_some())
                .collect();
            side.sort_by(|a, b| a.low.cmp(&b.low));
            side
        };
        let mut mirrored = pieces.iter().cloned().map(|piece| Piece {
            low: piece.high.map(|high| -high),
            high: piece.low.map(|low| -low),
            ..piece
        });
        let mut sides = [side(&mut pieces.iter().cloned()), side(&mut mirrored)];
        // A minus sign is not allowed if -0 is its only completion.
        if sides[1]
            .iter()
            .all(|piece| piece.find(&IBig::ONE, None, &|_| true).is_none())
        {
            sides[1].clear();
        }
        let constants = pieces
            .iter()
            .flat_map(|piece| piece.low.iter().chain(&piece.high).chain([&piece.step]));
        let widest = constants
            .map(get_digit_bound)
            .max()
            .unwrap_or(0)
            .saturating_sub(scale - 1);
        let cap = if spelling.no_digit_cap {
            4 * super::MAX_MAGNITUDE
        } else {
            MAX_DIGITS
        };
        let whole_cap = cap.max(widest + 32);
        let mut bounds: Vec<Vec<u8>> = bounds
            .iter()
            .map(|bound| get_digits(bound.to_string().as_bytes()))
            .collect();
        bounds.sort_unstable();
        let one = power_of_ten(scale);
        let is_integer = |units: &IBig| (units % &one).is_zero();
        let only_integers = |piece: &Piece| {
            is_integer(&piece.step)
                || piece.low == piece.high && piece.low.as_ref().is_some_and(is_integer)
        };
        let bare_integers = spelling.bare_integers
            || spelling.one_spelling && sides.iter().flatten().all(only_integers);
        let spelling = Spelling {
            bare_integers,
            ..spelling
        };
        let is_list =
            spelling.one_spelling && sides.iter().flatten().all(|piece| piece.low == piece.high);
        NumberRule {
            scale,
            one,
            sides,
            bounds,
            whole_cap,
            fraction_cap: if is_list { scale - 1 } else { cap.max(scale) },
            safe_digit_count: whole_cap - widest - 12,
            spelling,
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<NumberRule>() + (self.sides[0].len() + self.sides[1].len()) * 160
    }

    /// Some member, if there is one.
    pub fn find_example(&self, taken: Taken<'_>) -> Option<Decimal> {
        [false, true].into_iter().find_map(|negative| {
            let fresh =
                |units: &IBig| taken.is_none_or(|taken| !taken(&self.to_decimal(negative, units)));
            let units = self
                .get_side(negative)
                .iter()
                .find_map(|piece| piece.find(&IBig::ZERO, None, &fresh))?;
            Some(self.to_decimal(negative, &units))
        })
    }

    /// Whether it has more members than any output can exhaust.
    pub fn is_inexhaustible(&self) -> bool {
        let inexhaustible = |piece: &Piece| match (&piece.low, &piece.high) {
            (Some(low), Some(high)) => {
                piece.step.is_one() && high > low || (high - low) / &piece.step > u32::MAX.into()
            }
            _ => true,
        };
        self.sides.iter().flatten().any(inexhaustible)
    }

    fn get_side(&self, negative: bool) -> &[Piece] {
        &self.sides[usize::from(negative)]
    }

    fn to_decimal(&self, negative: bool, units: &IBig) -> Decimal {
        Decimal::new(if negative { -units } else { units.clone() }, self.scale)
    }

    fn is_everything(&self, negative: bool) -> bool {
        matches!(self.get_side(negative), [only] if only.is_everything())
            && !self.spelling.bare_integers
    }

    /// Whether a member with a magnitude from `low` to `high` passes `accept`.
    fn has_between(
        &self,
        negative: bool,
        low: &IBig,
        high: &IBig,
        accept: &impl Fn(&IBig) -> bool,
    ) -> bool {
        let side = self.get_side(negative);
        let first = side.partition_point(|piece| piece.high.as_ref().is_some_and(|own| own < low));
        let mut near = side[first..]
            .iter()
            .take_while(|piece| piece.low.as_ref() <= Some(high));
        near.any(|piece| piece.find(low, Some(high), accept).is_some())
    }

    /// Whether the whole number `text` is a member.
    pub fn accepts(&self, state: NumberState, text: &[u8], taken: Taken<'_>) -> bool {
        let negative = text[0] == b'-';
        if !state.is_complete() {
            return false;
        }
        if taken.is_none() && self.is_everything(negative) {
            return true;
        }
        let value = Decimal::parse(text);
        let pointed = matches!(state.phase, Phase::Fraction | Phase::Exponent);
        !(self.spelling.bare_integers && pointed && value.scale() == 0)
            && self.contains(negative, &value, taken)
    }

    fn contains(&self, negative: bool, value: &Decimal, taken: Taken<'_>) -> bool {
        let units: IBig = match value.scale().checked_sub(self.scale - 1) {
            None | Some(0) => value.to_units(self.scale).unsigned_abs().into(),
            Some(extra) => {
                IBig::from(value.to_units(value.scale()).unsigned_abs()) / power_of_ten(extra) * 10
                    + 5
            }
        };
        self.has_between(negative, &units, &units, &|_| true)
            && taken.is_none_or(|taken| !taken(value))
    }

    /// Whether the prefix `text`, which has brought the lexer to `state`, can become a member.
    pub fn is_live(&self, state: NumberState, text: &[u8], taken: Taken<'_>) -> bool {
        let negative = text[0] == b'-';
        let (magnitude, digits) = (&text[usize::from(negative)..], u32::from(state.digits));
        let Some(last) = self.get_side(negative).last() else {
            return false;
        };
        let fresh =
            |units: &IBig| taken.is_none_or(|taken| !taken(&self.to_decimal(negative, units)));
        match state.phase {
            Phase::Start | Phase::Minus => {
                let side = self.get_side(negative);
                side.iter().any(|piece| {
                    piece.step.is_one() && piece.low < piece.high
                        || piece.find(&IBig::ZERO, None, &fresh).is_some()
                })
            }
            Phase::Whole if last.high.is_none() && digits <= self.safe_digit_count => true,
            Phase::Zero | Phase::Whole => {
                let mut interval_size = self.one.clone();
                let mut low = from_digits(magnitude.iter()) * &interval_size;
                let max_digit_count = if state.phase == Phase::Zero {
                    1
                } else {
                    self.whole_cap
                };
                // The numbers between two units are inexhaustible.
                let usable = |units: &IBig| units % 10i8 != 0 || fresh(units);
                for _ in digits..=max_digit_count {
                    if last.high.as_ref().is_some_and(|high| low > *high) {
                        break;
                    }
                    if self.has_between(negative, &low, &(&low + &interval_size - 1), &usable) {
                        return true;
                    }
                    (low, interval_size) = (low * 10, interval_size * 10);
                }
                false
            }
            Phase::Point | Phase::Fraction if digits >= self.fraction_cap => {
                digits == self.fraction_cap && self.accepts(state, text, taken)
            }
            Phase::Point | Phase::Fraction => {
                self.is_everything(negative) && taken.is_none()
                    || self.is_fraction_live(state, text, taken)
            }
            Phase::ExponentMark | Phase::ExponentSign | Phase::Exponent => {
                self.is_exponent_live(state, text, taken)
            }
        }
    }

    fn is_fraction_live(&self, state: NumberState, text: &[u8], taken: Taken<'_>) -> bool {
        let (negative, digits) = (text[0] == b'-', u32::from(state.digits));
        let extra = (digits + 1).saturating_sub(self.scale);
        let (kept, beyond) = text.split_at(text.len() - extra as usize);
        let interval_size = power_of_ten(self.scale - (digits - extra));
        let start = from_digits(kept.iter().filter(|byte| byte.is_ascii_digit())) * &interval_size;
        let low = &start + u8::from(beyond.iter().any(|&digit| digit != b'0'));
        self.has_between(negative, &low, &(start + interval_size - 1), &|units| {
            units % 10i8 != 0
                || !(self.spelling.bare_integers && (units % &self.one).is_zero())
                    && taken.is_none_or(|taken| !taken(&self.to_decimal(negative, units)))
        })
    }

    fn is_exponent_live(&self, state: NumberState, text: &[u8], taken: Taken<'_>) -> bool {
        let negative = text[0] == b'-';
        let everything = self.is_everything(negative);
        if state.digits > 3
            || self.spelling.bare_integers
            || self.spelling.one_spelling && !everything
        {
            return false;
        }
        let mark = text
            .iter()
            .position(|byte| b"eE".contains(byte))
            .unwrap_or(0);
        let (lead, digits) = text.split_at(text.len() - usize::from(state.digits));
        let written = digits
            .iter()
            .fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
        let limit = MAX_EXPONENTS[usize::from(lead.ends_with(b"-"))];
        if everything && taken.is_none() {
            return written <= limit;
        }
        let lands = |exponent: u32| {
            let text = [lead, exponent.to_string().as_bytes()].concat();
            self.contains(negative, &Decimal::parse(&text), taken)
        };
        let mut completions = (0..=3 - u32::from(state.digits)).flat_map(|more| {
            written * 10u32.pow(more)..((written + 1) * 10u32.pow(more)).min(limit + 1)
        });
        self.contains(negative, &Decimal::parse(&text[..mark]), taken) && completions.any(lands)
    }
}

fn get_digits(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(u8::is_ascii_digit).collect()
}
