//! Parsers for a string that is exactly one mention.

use std::ops::Range;

use jiff::civil::Date;

use crate::conventions::Conventions;
use crate::dates::{find_dates, find_times};
use crate::error::Error;
use crate::mention::DateMention;
use crate::number::Number;
use crate::numbers::find_numbers;
use crate::rfc3339::{OffsetDateTime, OffsetTime};

/// Parses a string that is one number, such as `1.234,50 €` or `twenty-three`.
pub fn parse_number(spelling: &str, conventions: &Conventions) -> Result<Number, Error> {
    find_numbers(spelling, conventions)
        .pop()
        .filter(|mention| is_whole_string(spelling, &mention.range))
        .map(|mention| mention.value)
        .ok_or_else(|| Error::unrecognized(spelling, "a number"))
}

/// Parses a string that is one date, such as `05 MAR 2018` or `后天`. An attached time is ignored.
pub fn parse_date(spelling: &str, conventions: &Conventions) -> Result<Date, Error> {
    let mention = parse_date_mention(spelling, conventions)
        .ok_or_else(|| Error::unrecognized(spelling, "a date"))?;
    Ok(mention.value?)
}

/// Parses a string that is one time, such as `3pm EST`. The offset is the one in effect on the
/// attached date, or on `conventions.today` if there is none.
pub fn parse_time(spelling: &str, conventions: &Conventions) -> Result<OffsetTime, Error> {
    let time = find_times(spelling, conventions)
        .pop()
        .filter(|mention| is_whole_string(spelling, &mention.range));
    let date_time = match (parse_date_time(spelling, conventions), time) {
        (Err(Error::Unrecognized { .. }), Some(time)) => {
            time.to_date_time(conventions.today, conventions)?
        }
        (Err(Error::Unrecognized { .. }), None) => {
            return Err(Error::unrecognized(spelling, "a time"));
        }
        (date_time, _) => date_time?,
    };
    Ok(date_time.to_time())
}

/// Parses a string that is one date with a time, such as `北京时间 2024-03-06 14:30`.
pub fn parse_date_time(spelling: &str, conventions: &Conventions) -> Result<OffsetDateTime, Error> {
    let (date, time) = parse_date_mention(spelling, conventions)
        .and_then(|mention| Some((mention.value, mention.time?)))
        .ok_or_else(|| Error::unrecognized(spelling, "a date with a time"))?;
    Ok(time.to_date_time(date?, conventions)?)
}

fn parse_date_mention(spelling: &str, conventions: &Conventions) -> Option<DateMention> {
    find_dates(spelling, conventions)
        .pop()
        .filter(|mention| is_whole_string(spelling, &mention.get_range_with_time()))
}

/// Whether `range` leaves only white space, a leading `the`, `on` or `at`, and a final full stop.
fn is_whole_string(spelling: &str, range: &Range<usize>) -> bool {
    let is_filler = |word: &str| {
        ["the", "on", "at"]
            .iter()
            .any(|filler| filler.eq_ignore_ascii_case(word))
    };
    spelling[..range.start].split_whitespace().all(is_filler)
        && matches!(spelling[range.end..].trim(), "" | "." | "。")
}
