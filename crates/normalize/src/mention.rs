//! The values found in a text, with their byte ranges.

use std::ops::Range;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use crate::conventions::Conventions;
use crate::error::{DateError, TimeError};
use crate::number::Number;
use crate::rfc3339::OffsetDateTime;

/// A number in a text. The digits of a date, a time or an identifier are numbers too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NumberMention {
    /// The bytes of the number with its sign, currency, scale word and percent sign.
    pub range: Range<usize>,
    /// The conventional reading. `15%` is 15.
    pub value: Number,
    /// The value without its scale word, if it has one: 1.2 for `$1.2 million`.
    pub unscaled_value: Option<Number>,
    /// Other defensible readings: with the other decimal mark where the conventions give none
    /// (`1.234`), with the other sign (`(500)`), or with an ambiguous scale letter (`5m`).
    pub alternatives: Vec<Number>,
    /// The separate numbers that the spelling could also be: 1 and 234 for `1 234`.
    pub parts: Vec<NumberMention>,
    pub is_in_words: bool,
    pub is_ordinal: bool,
    pub is_percentage: bool,
}

/// How much of a date its spelling states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateKind {
    /// `3 May 2021`, `03/05/21`
    Full,
    /// `May 3`, `25/12`
    Yearless,
    /// `the 29th`, `29号`
    DayOnly,
    /// `tomorrow`, `in three days`, `下个月5号`
    Relative,
    /// `Friday`, `next Friday`, `下周三`
    Weekday,
}

/// A date in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DateMention {
    /// The bytes of the date with its weekday. See [`Self::get_range_with_time`].
    pub range: Range<usize>,
    /// The conventional reading. `Date`'s `Display` writes RFC 3339.
    pub value: Result<Date, DateError>,
    /// Other defensible readings, such as the past occurrence of a weekday. Empty on an error.
    pub alternatives: Vec<Date>,
    pub kind: DateKind,
    /// The time that the text gives directly before or after the date.
    pub time: Option<TimeMention>,
}

impl DateMention {
    /// Returns the conventional reading and its alternatives, or the readings of an ambiguous date.
    pub fn list_readings(&self) -> impl Iterator<Item = Date> {
        let readings = match &self.value {
            Ok(date) => std::slice::from_ref(date),
            Err(DateError::Ambiguous { readings, .. }) => readings,
            Err(_) => &[],
        };
        readings.iter().chain(&self.alternatives).copied()
    }

    /// Returns the bytes of the date together with its time and zone.
    pub fn get_range_with_time(&self) -> Range<usize> {
        let time = self.time.as_ref().map_or(&self.range, |time| &time.range);
        self.range.start.min(time.start)..self.range.end.max(time.end)
    }
}

/// A time of day in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeMention {
    /// The bytes of the time with its adjacent zone. It covers the date as well where that stands
    /// between the zone and the time.
    pub range: Range<usize>,
    /// The time as written.
    pub value: Result<Time, TimeError>,
    /// The reading 12 hours away, where the text does not give the half of the day: `三点半`.
    pub alternative: Option<Time>,
    /// Whether `value` belongs to the day after the stated date: `24:00`, `midnight`, `晚上12点`.
    pub is_next_day: bool,
    /// The zone that the text gives.
    pub zone: Option<Result<TimeZone, TimeError>>,
}

impl TimeMention {
    /// Returns the time as written, if it exists, and then its alternative.
    pub fn list_readings(&self) -> impl Iterator<Item = Time> {
        self.value.iter().copied().chain(self.alternative)
    }

    /// Returns this time on `date`, in the text's zone or else in `conventions.time_zone`.
    pub fn to_date_time(
        &self,
        date: Date,
        conventions: &Conventions,
    ) -> Result<OffsetDateTime, TimeError> {
        let zone = self.zone.clone().transpose()?;
        let date = date.saturating_add(jiff::Span::new().days(i8::from(self.is_next_day)));
        let local = date.to_datetime(self.value.clone()?);
        OffsetDateTime::new(local, zone.as_ref().unwrap_or(&conventions.time_zone))
    }
}
