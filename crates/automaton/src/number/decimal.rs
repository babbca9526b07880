//! An exact decimal number.

use std::cmp::Ordering;
use std::fmt;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

/// The maximum number of digits before or after the point in a schema's number.
pub(crate) const MAX_MAGNITUDE: u32 = 1000;

/// `units / 10^scale`, with no trailing zero after the point, so that equal numbers are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    units: IBig,
    scale: u32,
}

pub(super) fn power_of_ten(exponent: u32) -> IBig {
    10u64
        .checked_pow(exponent)
        .map_or_else(|| IBig::from(10u8).pow(exponent as usize), IBig::from)
}

/// Parses ASCII digits as an integer.
pub(super) fn from_digits<'a>(digits: impl Iterator<Item = &'a u8>) -> IBig {
    let (mut high, mut low, mut count) = (IBig::ZERO, 0u64, 0);
    for digit in digits {
        if count == 19 {
            (high, low, count) = (high * power_of_ten(19) + low, 0, 0);
        }
        (low, count) = (low * 10 + u64::from(digit - b'0'), count + 1);
    }
    if high.is_zero() {
        low.into()
    } else {
        high * power_of_ten(count) + low
    }
}

/// An upper bound on the number of decimal digits.
pub(super) fn get_digit_bound(value: &IBig) -> u32 {
    (value.unsigned_abs().bit_len() as u32 * 31).div_ceil(100)
}

impl Decimal {
    pub const ONE: Decimal = Decimal {
        units: IBig::ONE,
        scale: 0,
    };

    pub fn new(mut units: IBig, mut scale: u32) -> Decimal {
        while scale > 0 && (&units % 10i8) == 0 {
            (units, scale) = (units / 10u8, scale - 1);
        }
        Decimal { units, scale }
    }

    /// Parses a well-formed JSON number whose exponent is within the supported range.
    pub fn parse(text: &[u8]) -> Decimal {
        let (digits, exponent) = match text.iter().position(|byte| b"eE".contains(byte)) {
            Some(at) => (
                &text[..at],
                std::str::from_utf8(&text[at + 1..])
                    .ok()
                    .and_then(|text| text.parse().ok()),
            ),
            None => (text, None),
        };
        let fraction = digits
            .iter()
            .position(|&byte| byte == b'.')
            .map_or(0, |at| digits.len() - at - 1);
        let magnitude = from_digits(digits.iter().filter(|byte| byte.is_ascii_digit()));
        let units = if text[0] == b'-' {
            -magnitude
        } else {
            magnitude
        };
        match fraction as i32 - exponent.unwrap_or(0i32) {
            scale @ 0.. => Decimal::new(units, scale as u32),
            scale => Decimal::new(units * power_of_ten(scale.unsigned_abs()), 0),
        }
    }

    pub fn scale(&self) -> u32 {
        self.scale
    }

    pub fn is_within_max_magnitude(&self) -> bool {
        self.scale <= MAX_MAGNITUDE && get_digit_bound(&self.units) <= MAX_MAGNITUDE + self.scale
    }

    /// The number in units of `10^-scale`, which must be at least as fine as its own.
    pub fn to_units(&self, scale: u32) -> IBig {
        &self.units * power_of_ten(scale - self.scale)
    }

    pub fn is_multiple_of(&self, step: &Decimal) -> bool {
        let scale = self.scale.max(step.scale);
        (self.to_units(scale) % step.to_units(scale)).is_zero()
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Decimal) -> Ordering {
        let scale = self.scale.max(other.scale);
        self.to_units(scale).cmp(&other.to_units(scale))
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Plain notation, which is the same for equal numbers.
impl fmt::Display for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scale == 0 {
            return self.units.fmt(formatter);
        }
        let sign = if self.units < IBig::ZERO { "-" } else { "" };
        let scale = self.scale as usize;
        let digits = format!(
            "{:0>1$}",
            (&self.units).unsigned_abs().to_string(),
            scale + 1
        );
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(
            formatter,
            "{sign}{whole}{}{fraction}",
            if scale > 0 { "." } else { "" }
        )
    }
}
