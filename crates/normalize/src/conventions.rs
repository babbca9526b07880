//! The settings that decide what a spelling leaves open.

use std::fmt;
use std::str::FromStr;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::error::Error;

/// The order of day, month and year in an all-digit date. Spelled `dmy`, `mdy` or `ymd`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(spelling: &str) -> Result<Self, Error> {
        [Self::Dmy, Self::Mdy, Self::Ymd]
            .into_iter()
            .find(|order| order.to_string().eq_ignore_ascii_case(spelling))
            .ok_or_else(|| Error::unrecognized(spelling, "a date order; use dmy, mdy or ymd"))
    }
}

impl fmt::Display for DateOrder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Dmy => "dmy",
            Self::Mdy => "mdy",
            Self::Ymd => "ymd",
        })
    }
}

/// The character between the integer and the fraction of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What a spelling leaves open. A spelling with one valid reading ignores the order and the mark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conventions {
    /// The date from which relative and yearless dates count.
    pub today: Date,
    /// Decides `03/04/2021`, which is refused as ambiguous under `None`.
    pub date_order: Option<DateOrder>,
    /// Decides `1.234` and `1,234`, which are read with a decimal point under `None`.
    pub decimal_mark: Option<DecimalMark>,
    /// The zone of a time for which the text gives none.
    pub time_zone: TimeZone,
}

impl Conventions {
    /// Creates conventions with no date order and no decimal mark.
    pub fn new(today: Date, time_zone: TimeZone) -> Self {
        Self {
            today,
            date_order: None,
            decimal_mark: None,
            time_zone,
        }
    }
}
