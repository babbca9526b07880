//! An exact decimal number.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;

/// Bounds the length of the canonical spelling, which has no exponent. It exceeds `f64`'s range.
const MAX_EXPONENT: u32 = 400;

/// An exact decimal number of any precision, compared by value.
///
/// `Display` writes the canonical JSON spelling: no exponent, no leading zeros and no trailing
/// zeros in the fraction. `FromStr` reads a JSON number whose exponent is at most 400 in magnitude.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Number {
    is_negative: bool,
    /// ASCII digits with no leading or trailing zero. Empty for 0, which has no sign or exponent.
    significand: String,
    exponent: i64,
}

impl Number {
    /// `integer` and `fraction` hold only ASCII digits.
    pub(crate) fn from_digits(integer: &str, fraction: &str) -> Self {
        let digits = [integer, fraction].concat();
        let trimmed = digits.trim_end_matches('0');
        if trimmed.is_empty() {
            return Self::default();
        }
        Self {
            is_negative: false,
            significand: trimmed.trim_start_matches('0').to_owned(),
            exponent: integer.len() as i64 - trimmed.len() as i64,
        }
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    pub fn is_negative(&self) -> bool {
        self.is_negative
    }

    /// Returns `self` × 10^`power`.
    #[must_use]
    pub fn scale(&self, power: i32) -> Self {
        let mut scaled = self.clone();
        if !self.significand.is_empty() {
            scaled.exponent += i64::from(power);
        }
        scaled
    }

    /// Returns `-self`.
    #[must_use]
    pub fn negate(&self) -> Self {
        Self {
            is_negative: !self.is_negative && !self.significand.is_empty(),
            ..self.clone()
        }
    }

    /// Returns the value if it is an integer in the range of `i64`.
    pub fn to_i64(&self) -> Option<i64> {
        self.to_string().parse().ok()
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        let magnitude = Self::from_digits(&value.unsigned_abs().to_string(), "");
        if value < 0 {
            magnitude.negate()
        } else {
            magnitude
        }
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(spelling: &str) -> Result<Self, Error> {
        parse_json_number(spelling).ok_or_else(|| {
            Error::unrecognized(spelling, "a JSON number with an exponent from -400 to 400")
        })
    }
}

fn parse_json_number(spelling: &str) -> Option<Number> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = spelling.strip_prefix('-');
    let magnitude = unsigned.unwrap_or(spelling);
    let (mantissa, exponent) = magnitude.split_once(['e', 'E']).unwrap_or((magnitude, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let exponent: i32 = exponent.parse().ok()?;
    let is_valid = is_digits(integer)
        && is_digits(fraction)
        && (integer == "0" || !integer.starts_with('0'))
        && exponent.unsigned_abs() <= MAX_EXPONENT;
    let number = is_valid.then(|| Number::from_digits(integer, fraction).scale(exponent))?;
    Some(if unsigned.is_some() {
        number.negate()
    } else {
        number
    })
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        let digits = &self.significand;
        let shift = self.exponent.unsigned_abs() as usize;
        if digits.is_empty() {
            formatter.write_str("0")
        } else if self.is_integer() {
            write!(formatter, "{sign}{digits}{}", "0".repeat(shift))
        } else if shift < digits.len() {
            let (integer, fraction) = digits.split_at(digits.len() - shift);
            write!(formatter, "{sign}{integer}.{fraction}")
        } else {
            write!(
                formatter,
                "{sign}0.{}{digits}",
                "0".repeat(shift - digits.len())
            )
        }
    }
}
