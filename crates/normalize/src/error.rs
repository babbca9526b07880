//! The reasons for which a spelling is refused.

use jiff::civil::{Date, DateTime};

/// Why a string has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The string is no supported spelling of the `expected` kind of value.
    #[error("{spelling:?} is not {expected}")]
    Unrecognized {
        spelling: String,
        expected: &'static str,
    },
    #[error(transparent)]
    Date(#[from] DateError),
    #[error(transparent)]
    Time(#[from] TimeError),
}

impl Error {
    pub(crate) fn unrecognized(spelling: &str, expected: &'static str) -> Self {
        let spelling = spelling.to_owned();
        Self::Unrecognized { spelling, expected }
    }
}

/// Why a spelling that has the form of a date has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DateError {
    /// The calendar has no such day.
    #[error("the date {spelling:?} does not exist")]
    Impossible { spelling: String },
    /// The value depends on the date order, which the conventions do not give.
    #[error(
        "the date {spelling:?} is ambiguous: it can be {}",
        join_dates(readings)
    )]
    Ambiguous {
        spelling: String,
        readings: Vec<Date>,
    },
}

fn join_dates(dates: &[Date]) -> String {
    let spellings: Vec<_> = dates.iter().map(Date::to_string).collect();
    spellings.join(" or ")
}

/// Why a spelling that has the form of a time has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    /// The hour, minute or second is out of range.
    #[error("the time {spelling:?} does not exist")]
    Impossible { spelling: String },
    /// Several time zones have this abbreviation.
    #[error("the time zone {spelling:?} is ambiguous; write its UTC offset or IANA name instead")]
    AmbiguousZone { spelling: String },
    /// The time zone database lacks this name.
    #[error(
        "the time zone {spelling:?} is not in the time zone database; write its UTC offset instead"
    )]
    UnknownZone { spelling: String },
    /// The local time is in the gap of a transition, such as the start of daylight saving time.
    #[error("the local time {local} does not exist in {zone}, where a clock change skips it")]
    Gap { local: DateTime, zone: String },
    /// The local time is in the fold of a transition, such as the end of daylight saving time.
    #[error(
        "the local time {local} occurs twice in {zone} because of a clock change; write its UTC offset"
    )]
    Fold { local: DateTime, zone: String },
    /// The zone used local mean time on that date.
    #[error("the UTC offset of {zone} at {local} has seconds, which RFC 3339 cannot express")]
    SubminuteOffset { local: DateTime, zone: String },
}
