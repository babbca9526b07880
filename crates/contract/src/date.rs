//! The date that `today` evaluates to in rules.

use std::fmt;
use std::str::FromStr;

use maskwright_normalize::jiff::tz::TimeZone;
use maskwright_normalize::jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};

/// A calendar date, written `2026-10-03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Date(civil::Date);

#[derive(Debug, thiserror::Error)]
#[error("expected a real date written as YYYY-MM-DD")]
pub struct DateError;

impl Date {
    /// Today, in this machine's time zone.
    pub fn today() -> Date {
        Date(TimeZone::system().to_datetime(Timestamp::now()).date())
    }

    /// The day after, if the calendar has one.
    pub fn next(self) -> Option<Date> {
        self.0.tomorrow().ok().map(Date)
    }

    /// The day of the week in English, such as `Saturday`.
    pub fn weekday(self) -> String {
        self.0.strftime("%A").to_string()
    }
}

impl FromStr for Date {
    type Err = DateError;

    fn from_str(text: &str) -> Result<Date, DateError> {
        // jiff also accepts `20261003` and a date with a time.
        let date = text.parse().ok().map(Date);
        date.filter(|date| text.len() == 10 && date.to_string() == text)
            .ok_or(DateError)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for Date {
    type Error = DateError;

    fn try_from(text: String) -> Result<Date, DateError> {
        text.parse()
    }
}

impl From<Date> for civil::Date {
    fn from(date: Date) -> civil::Date {
        date.0
    }
}

impl From<Date> for String {
    fn from(date: Date) -> String {
        date.to_string()
    }
}
