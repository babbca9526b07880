//! Finds the date expressions and the times of a text in one pass.

use std::ops::Range;

use jiff::civil::Weekday;

use super::chinese::{self, is_lunar, parse_chinese_date};
use super::english::{parse_day_only, parse_named_date};
use super::expression::{Expression, Year, is_phrase_boundary};
use super::numeric::parse_numeric_readings;
use super::relative::{self, parse_relative_date};
use crate::lexer::{Cursor, Gap, TokenKind, Tokens};
use crate::mention::DateKind;
use crate::times::{
    ZonedClock, parse_bare_clock, parse_clock, parse_iso_clock, parse_named_zone, parse_period_noun,
};

pub struct DateMatch {
    pub indices: Range<usize>,
    pub expression: Expression,
    /// If false, the match is a date only as one end of a range.
    pub is_evident: bool,
    pub time: Option<ZonedClock>,
}

impl DateMatch {
    pub fn get_indices_with_time(&self) -> Range<usize> {
        let time = self
            .time
            .as_ref()
            .map_or(&self.indices, |time| &time.indices);
        self.indices.start.min(time.start)..self.indices.end.max(time.end)
    }
}

#[derive(Default)]
pub struct Matches {
    pub dates: Vec<DateMatch>,
    /// The times that are not attached to a date.
    pub times: Vec<ZonedClock>,
}

pub fn find_matches(tokens: &Tokens) -> Matches {
    let mut matches = Matches::default();
    let mut cursor = tokens.get_cursor(0);
    // The last time, and the index at which the end of a range that it starts would be.
    let mut range_start = None;
    while !cursor.is_at_end() {
        let start = cursor;
        let mut parsed = cursor.attempt(parse_date_and_time);
        if let Some((_, Some(time))) = &mut parsed {
            if let Some((clock, _)) = range_start.filter(|&(_, index)| index == time.indices.start)
            {
                time.clock.continue_from(clock);
            }
            range_start = cursor
                .is_any(&["-", "~", "to", "到", "至"])
                .then_some((time.clock, cursor.index + 1));
        }
        match parsed {
            Some((Some(_), _)) if is_lunar(start) => {}
            Some((Some(date), time)) => matches.dates.push(DateMatch { time, ..date }),
            Some((None, time)) => matches.times.extend(time),
            None => cursor.advance(),
        }
        cursor = tokens.get_cursor(cursor.index);
    }
    matches
}

/// Parses a date, a time, or both in either order, with a zone before them or after the time.
fn parse_date_and_time(cursor: &mut Cursor) -> Option<(Option<DateMatch>, Option<ZonedClock>)> {
    let start_index = cursor.index;
    let zone = cursor.attempt(parse_named_zone);
    if zone.is_some() {
        cursor.eat_any(&[":", ",", "，"]);
    }
    // An evident date takes precedence over a time, and a time over any other date.
    let candidate = cursor.look_ahead(parse_date);
    let (mut date, candidate) = match candidate {
        Some(date) if date.is_evident => (Some(date), None),
        candidate => (None, candidate),
    };
    cursor.index = date.as_ref().map_or(cursor.index, |date| date.indices.end);
    let mut time = match &mut date {
        Some(date) => cursor.attempt(|cursor| parse_time_after(cursor, date)),
        None => cursor.attempt(|cursor| ZonedClock::parse(cursor, parse_clock)),
    };
    match (&date, &time) {
        (None, Some(_)) => date = cursor.attempt(parse_date_after),
        (None, None) => {
            cursor.index = candidate.as_ref()?.indices.end;
            date = candidate;
        }
        _ => {}
    }
    if let (Some(date), Some(time)) = (&date, &mut time) {
        // The last token of `tonight` or `明早` gives the part of the day.
        let implied_period = cursor
            .tokens
            .get_cursor(date.indices.end - 1)
            .look_ahead(parse_period_noun);
        time.clock.period = time
            .clock
            .period
            .or(implied_period.filter(|_| !time.clock.is_24_hour));
    }
    if let Some(zone) = zone {
        let time = time.as_mut()?;
        time.zone.get_or_insert(zone);
        time.indices.start = start_index;
    }
    Some((date, time))
}

fn parse_time_after(cursor: &mut Cursor, date: &mut DateMatch) -> Option<ZonedClock> {
    if cursor.eat_attached(&["t"]) {
        return ZonedClock::parse(cursor, parse_iso_clock);
    }
    // A form may give the time on the next line, under its own label.
    let mut next_line = *cursor;
    next_line.max_gap = Gap::LineBreak;
    if next_line.eat_any(&["time:", "时间:"]) {
        cursor.index = next_line.index;
    }
    cursor.eat_any(&[",", "，", "-", "|", "的"]);
    let has_preposition = cursor.eat_any(&[
        "at around",
        "at about",
        "at",
        "@",
        "around",
        "by",
        "from",
        "time",
    ]);
    let is_after_at = has_preposition && cursor.is_after(&["at", "@"]);
    let zone_index = cursor.index;
    let zone = cursor.attempt(parse_named_zone);
    let mut time = cursor
        .attempt(|cursor| ZonedClock::parse(cursor, parse_clock))
        .or_else(|| {
            is_after_at
                .then(|| ZonedClock::parse(cursor, parse_bare_clock))?
                .filter(|_| is_phrase_boundary(*cursor))
        })?;
    time.indices.start = zone_index;
    time.zone = time.zone.or(zone);
    // The C library writes the year last: `Tue Mar 15 14:30:00 UTC 2022`.
    if let Expression::Calendar { readings, .. } = &mut date.expression
        && let [fields] = &mut readings[..]
        && time.clock.is_timestamp
        && fields.year.is_none()
        && let Some(year) = cursor.attempt(|cursor| {
            cursor
                .eat_integer(4..=4)
                .filter(|year| (1900..=2199).contains(year))
        })
    {
        fields.year = Some(Year::Full(year));
        date.indices.end = cursor.index;
    }
    Some(time)
}

fn parse_date_after(cursor: &mut Cursor) -> Option<DateMatch> {
    cursor.eat_any(&[",", "，"]);
    cursor.eat("on");
    cursor.eat("the");
    parse_date(cursor).filter(|date| date.is_evident)
}

fn parse_date(cursor: &mut Cursor) -> Option<DateMatch> {
    let start_index = cursor.index;
    let (mut expression, is_evident) = match cursor.get_kind()? {
        TokenKind::Symbol => None,
        TokenKind::Han => parse_chinese_date(cursor),
        TokenKind::Digits | TokenKind::Word => cursor
            .attempt(parse_weekday_and_date)
            .or_else(|| cursor.attempt(|cursor| parse_calendar_date(cursor, false)))
            .map(|expression| (expression, true))
            .or_else(|| cursor.attempt(parse_chinese_date))
            .or_else(|| cursor.attempt(parse_relative_date))
            .or_else(|| cursor.attempt(parse_day_only)),
    }?;
    if is_evident && expression.get_kind() != DateKind::Weekday {
        let trailing = cursor.attempt(parse_trailing_weekday);
        if let Expression::Calendar { weekday, .. } = &mut expression {
            *weekday = weekday.or(trailing);
        }
    }
    if cursor.is_word() && !cursor.is("tonight") {
        cursor.attempt(parse_period_noun);
    }
    Some(DateMatch {
        indices: start_index..cursor.index,
        expression,
        is_evident,
        time: None,
    })
}

fn parse_calendar_date(cursor: &mut Cursor, has_weekday: bool) -> Option<Expression> {
    cursor
        .attempt(|cursor| parse_numeric_readings(cursor, has_weekday))
        .map(|readings| Expression::Calendar {
            readings,
            weekday: None,
        })
        .or_else(|| parse_named_date(cursor))
}

/// Parses `Saturday 3 December`, `Sat., Dec 3`, `next Friday, March 25` or `Friday the 29th`.
fn parse_weekday_and_date(cursor: &mut Cursor) -> Option<Expression> {
    cursor.eat_any(&["this", "next", "last"]);
    let name = relative::parse_weekday(cursor)?;
    cursor.eat_attached(&["."]);
    cursor.eat(",");
    cursor.eat("the");
    let mut expression = cursor
        .attempt(|cursor| parse_calendar_date(cursor, true))
        .or_else(|| {
            let suffix = cursor.get_next();
            let is_ordinal = cursor.is_word() || (suffix.is_attached() && suffix.is_word());
            // A bare number is the day in `Monday 21`, but not in `Monday 9 to 5` or `Monday, 2`.
            let is_span = suffix.is_any(&["to", "-", "or", "and", "until", "till"])
                && suffix.get_next().is_digits()
                && suffix.get_next().look_ahead(parse_named_date).is_none();
            let is_day = is_ordinal
                || !(is_span
                    || cursor.is_after(&[",", "."])
                    || cursor.look_ahead(parse_clock).is_some());
            parse_day_only(cursor)
                .filter(|_| is_day)
                .map(|(expression, _)| expression)
        })?;
    if let Expression::Calendar { weekday, .. } = &mut expression {
        *weekday = Some(name);
    }
    Some(expression)
}

/// Parses the weekday of `3月6日（周三）` or `25/12/2018 Tue`, unless it starts another date.
fn parse_trailing_weekday(cursor: &mut Cursor) -> Option<Weekday> {
    let has_bracket = cursor.eat("(");
    cursor
        .look_ahead(parse_weekday_and_date)
        .is_none()
        .then_some(())?;
    let is_ordinary_word = matches!(cursor.get_source(), "sat" | "sun" | "wed");
    let weekday = cursor
        .attempt(relative::parse_weekday)
        .or_else(|| chinese::parse_weekday(cursor))?;
    (if has_bracket {
        cursor.eat(")")
    } else {
        !is_ordinary_word
    })
    .then_some(weekday)
}
