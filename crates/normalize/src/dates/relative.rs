//! English weekdays and dates relative to today.

use jiff::civil::Weekday;

use super::english::RELATIVE_QUALIFIERS;
use super::expression::{Expression, Occurrence, is_date_expected, is_phrase_boundary};
use crate::lexer::Cursor;
use crate::numbers::english::parse_integer;

#[rustfmt::skip]
const NAMED_DAYS: &[(&str, i32)] = &[
    ("today", 0), ("tonight", 0), ("this morning", 0), ("this afternoon", 0), ("this evening", 0),
    ("tomorrow", 1), ("tmrw", 1), ("tmr", 1), ("day after tomorrow", 2), ("yesterday", -1),
    ("last night", -1), ("day before yesterday", -2),
];
/// Units of time as months and days.
#[rustfmt::skip]
const UNITS: &[(&str, (i32, i32))] = &[
    ("day", (0, 1)), ("days", (0, 1)), ("week", (0, 7)), ("weeks", (0, 7)), ("fortnight", (0, 14)),
    ("month", (1, 0)), ("months", (1, 0)), ("year", (12, 0)), ("years", (12, 0)),
];

/// Parses the name of a weekday, in full or abbreviated.
pub fn parse_weekday(cursor: &mut Cursor) -> Option<Weekday> {
    let weekday = match cursor.get_text() {
        "monday" | "mon" => Weekday::Monday,
        "tuesday" | "tue" | "tues" => Weekday::Tuesday,
        "wednesday" | "wed" | "weds" => Weekday::Wednesday,
        "thursday" | "thu" | "thur" | "thurs" => Weekday::Thursday,
        "friday" | "fri" => Weekday::Friday,
        "saturday" | "sat" => Weekday::Saturday,
        "sunday" | "sun" => Weekday::Sunday,
        _ => return None,
    };
    cursor.advance();
    Some(weekday)
}

/// Parses a relative date or a weekday. Also returns whether it is evidently a date; `now` and
/// `Sun` are one only as part of a range.
pub fn parse_relative_date(cursor: &mut Cursor) -> Option<(Expression, bool)> {
    if let Some(expression) = cursor.attempt(parse_distance) {
        return Some((expression, true));
    }
    parse_anchor(cursor)
}

fn parse_anchor(cursor: &mut Cursor) -> Option<(Expression, bool)> {
    if let Some(days) = cursor.look_up(NAMED_DAYS) {
        return Some((Expression::from_days(days), true));
    }
    if cursor.eat("now") {
        return Some((Expression::from_days(0), false));
    }
    parse_qualified_weekday(cursor)
}

fn parse_week(cursor: &mut Cursor) -> Option<Occurrence> {
    if cursor.eat_any(&["the week after next", "week after next"]) {
        return Some(Occurrence::InWeek(2));
    }
    let weeks = cursor.look_up(RELATIVE_QUALIFIERS)?;
    cursor.eat("week").then_some(Occurrence::InWeek(weeks))
}

/// Parses `Friday`, `next Friday`, `Friday of next week` or `next week on Friday`.
fn parse_qualified_weekday(cursor: &mut Cursor) -> Option<(Expression, bool)> {
    const QUALIFIERS: &[(&str, Occurrence)] = &[
        ("this coming", Occurrence::Unqualified),
        ("this past", Occurrence::Last),
        ("this", Occurrence::This),
        ("next", Occurrence::Next),
        ("last", Occurrence::Last),
    ];
    let start = *cursor;
    let week = cursor.attempt(parse_week);
    if week.is_some() {
        cursor.eat(",");
        cursor.eat("on");
    }
    let before = week.or_else(|| cursor.look_up(QUALIFIERS));
    let name = *cursor;
    let weekday = parse_weekday(cursor)?;
    let occurrence = before.or_else(|| {
        cursor.attempt(|cursor| {
            cursor.eat("of");
            parse_week(cursor).or_else(|| cursor.eat("after next").then_some(Occurrence::InWeek(2)))
        })
    });
    // `every Friday` recurs, and `the last Friday of May` does not count from today.
    if start.is_after(&["every", "each"])
        || (cursor.is("of") && !cursor.is("of course"))
        || name.is_after(&["last"]) && before.is_none()
    {
        return None;
    }
    let is_word = name.is_any(&["sat", "sun", "wed", "weds", "mon"]);
    let is_announced = occurrence.is_some() || is_date_expected(start, *cursor);
    let is_evident = !is_word
        || (is_announced
            && is_phrase_boundary(*cursor)
            && (name.get_source() != "sun" || occurrence.is_some()));
    Some((
        Expression::from_weekday(weekday, occurrence.unwrap_or(Occurrence::Unqualified)),
        is_evident,
    ))
}

/// Parses `in three days`, `two weeks ago`, `10 days from now` or `a week from Monday`.
fn parse_distance(cursor: &mut Cursor) -> Option<Expression> {
    // `for two weeks from Monday` is a duration that starts on Monday.
    let is_duration =
        cursor.is_after(&["for", "within"]) || cursor.is_continuation(&[".", ",", "-"]);
    let has_in = cursor.eat("in");
    let count = cursor
        .eat_integer(1..=4)
        .or_else(|| cursor.look_up(&[("a couple of", 2)]))
        .or_else(|| {
            cursor
                .attempt(|cursor| {
                    parse_integer(cursor).filter(|count| !count.is_ordinal && count.value < 10_000)
                })
                .map(|count| count.value as i32)
        })
        .or_else(|| cursor.eat("a").then_some(1))?;
    let unit = cursor.look_up(UNITS)?;
    let (months, days) = (unit.0 * count, unit.1 * count);
    if cursor.eat("ago") {
        return Some(Expression::Offset {
            months: -months,
            days: -days,
        });
    }
    let anchor = cursor.attempt(|cursor| {
        // `10 days from Monday` is as often a stay; `a week today` has no preposition.
        let is_weeks = unit.1 >= 7;
        let is_joined = cursor.eat_any(&["from", "after"])
            || (is_weeks && (cursor.eat("on") || cursor.is_any(&["today", "tomorrow"])));
        let (anchor, _) = parse_anchor(cursor).filter(|_| is_joined && !is_duration)?;
        match anchor {
            Expression::Offset { days: base, .. } if is_weeks || base == 0 => {
                Some(Expression::Offset {
                    months,
                    days: days + base,
                })
            }
            Expression::Weekday {
                weekday,
                occurrence,
                ..
            } if is_weeks && !cursor.is_digits() => Some(Expression::Weekday {
                weekday,
                occurrence,
                days,
            }),
            _ => None,
        }
    });
    anchor.or_else(|| {
        cursor.eat_any(&["'s time", "' time", "time"]);
        has_in.then_some(Expression::Offset { months, days })
    })
}
