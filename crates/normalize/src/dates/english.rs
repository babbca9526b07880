//! English calendar dates: a day with or without the name of a month.

use super::expression::{Expression, Year, is_date_expected, is_phrase_boundary};
use crate::lexer::{Cursor, Gap};
use crate::numbers::english::{eat_ordinal_suffix, parse_below_hundred, parse_integer};
use crate::times::parse_clock;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];
pub const RELATIVE_QUALIFIERS: &[(&str, i32)] = &[("this", 0), ("next", 1), ("last", -1)];

#[derive(Clone, Copy)]
struct Day {
    value: i32,
    is_ordinal: bool,
}

/// Parses a date with the name of a month. One that has a full year may wrap over a line break.
pub fn parse_named_date(cursor: &mut Cursor) -> Option<Expression> {
    let parsers = [parse_year_first, parse_day_first, parse_month_first];
    let parse = |cursor: &mut Cursor| parsers.iter().find_map(|parser| cursor.attempt(parser));
    let mut wrapped = *cursor;
    wrapped.max_gap = Gap::LineBreak;
    let expression = parse(&mut wrapped)?;
    if matches!(expression.get_fields()?.year, Some(Year::Full(_))) {
        cursor.index = wrapped.index;
        return Some(expression);
    }
    parse(cursor)
}

fn parse_month(cursor: &mut Cursor) -> Option<i32> {
    let word = cursor.get_text();
    let is_abbreviation = word.len() == 3 || word == "sept";
    let index = MONTHS
        .iter()
        .position(|month| *month == word || (is_abbreviation && month.starts_with(word)))?;
    cursor.advance();
    // A point that no digits follow may end the sentence, and stays outside the mention.
    if word != MONTHS[index] && (cursor.get_next().is_digits() || cursor.is(".,")) {
        cursor.eat_attached(&["."]);
    }
    Some(index as i32 + 1)
}

fn parse_day(cursor: &mut Cursor) -> Option<Day> {
    if cursor.is_continuation(&[":", "."]) || cursor.is_after(&["$", "€", "£", "¥"]) {
        return None;
    }
    if let Some(value) = cursor.eat_integer(1..=2) {
        let is_ordinal = eat_ordinal_suffix(cursor);
        return Some(Day { value, is_ordinal });
    }
    let words = parse_below_hundred(cursor).filter(|words| words.is_ordinal)?;
    Some(Day {
        value: words.value as i32,
        is_ordinal: true,
    })
}

/// Parses the year after a day and a month, if it is in full or marked as a year.
fn parse_year(cursor: &mut Cursor) -> Option<Year> {
    let has_comma = cursor.eat(",");
    let has_separator = cursor.eat_any(&["of", "in the year", "-", "/"])
        || cursor.is_continued_by(&["."]) && cursor.eat(".");
    if let Some(years) = cursor.look_up(RELATIVE_QUALIFIERS) {
        return cursor.eat("year").then_some(Year::Relative(years));
    }
    if cursor.eat("'") {
        return cursor.eat_integer(2..=2).map(Year::TwoDigit);
    }
    let year = cursor
        .eat_integer(4..=4)
        .or_else(|| parse_year_in_words(cursor))?;
    // `3 May 1500 guests` and `3 May 1430 hrs` have no year.
    let is_evident = (has_comma || has_separator || !cursor.is_word()) && !cursor.is("hrs");
    let years = if is_evident { 1000..=2999 } else { 1600..=2199 };
    let is_amount = cursor.is_continued_by(&["."]);
    (years.contains(&year) && !is_amount).then_some(Year::Full(year))
}

/// Parses `two thousand and eleven` or `nineteen ninety-nine`.
fn parse_year_in_words(cursor: &mut Cursor) -> Option<i32> {
    let year = match parse_integer(cursor)?.value {
        century @ (19 | 20) => {
            century * 100
                + parse_below_hundred(cursor)
                    .filter(|year| year.value >= 10)?
                    .value
        }
        year => year,
    };
    year.try_into().ok()
}

/// Parses the `18` of `05-Mar-18` or `28 MAR 18`. `separator` stands between the day and the month.
fn parse_two_digit_year(cursor: &mut Cursor, separator: &str, is_printed: bool) -> Option<Year> {
    let is_joined = match separator {
        "" => cursor.is_attached() && cursor.is_digits(),
        _ => cursor.eat_attached(&[separator]),
    };
    if is_printed {
        cursor.eat(",");
    }
    let start = *cursor;
    let year = cursor.eat_integer(2..=2)?;
    let mut time = start;
    let is_time = time.attempt(parse_clock).is_some()
        && (time.index <= cursor.index + 1 || !cursor.is_digits());
    let is_other_number = is_time
        || cursor.is_continued_by(&[".", ":", "/"])
        || cursor.is_any(&["%", "th", "st", "nd", "rd"]);
    let is_next_day = cursor.look_ahead(parse_month).is_some();
    let is_year = is_joined || (!is_next_day && (is_printed || is_phrase_boundary(*cursor)));
    (is_year && !is_other_number).then_some(Year::TwoDigit(year))
}

/// Consumes a separator that joins the day and the month without white space.
fn eat_separator<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    let text = cursor.get_text();
    if cursor.eat_attached(&["-", "/", "."]) {
        text
    } else {
        ""
    }
}

/// Whether the month at `month` is rather the verb `may` or `march`, with `end` after the date.
fn is_verb(start: Cursor, month: Cursor, end: Cursor) -> bool {
    let is_modal = month.is("may") && month.get_next().is_any(&["be", "not", "have"]);
    let is_lowercase_verb = matches!(month.get_source(), "may" | "march" | "mar");
    is_modal || (is_lowercase_verb && !is_phrase_boundary(end) && !is_date_expected(start, end))
}

/// Parses `3 May`, `the third of May`, `05-Mar-18` or `14th day of September, 2011`.
fn parse_day_first(cursor: &mut Cursor) -> Option<Expression> {
    let start = *cursor;
    let day = parse_day(cursor)?;
    let has_preposition = cursor.eat_any(&["day of", "of"]);
    let separator = eat_separator(cursor);
    let month_start = *cursor;
    let month = parse_month(cursor)?;
    // In `Room 12 March 5, 2021`, the day follows the month.
    let has_later_day = cursor.look_ahead(|cursor| {
        let later = parse_day(cursor)?;
        let has_year = cursor.is(",") && cursor.attempt(parse_year).is_some();
        (has_year || (later.is_ordinal && is_phrase_boundary(*cursor))).then_some(())
    });
    if !day.is_ordinal && has_later_day.is_some() {
        return None;
    }
    let is_printed = month_start.is_uppercase() && month_start.get_text().len() == 3;
    let year = cursor.attempt(parse_year).or_else(|| {
        let separator = if separator == "." && cursor.is_after(&["."]) {
            ""
        } else {
            separator
        };
        cursor.attempt(|cursor| parse_two_digit_year(cursor, separator, is_printed))
    });
    let has_digit_suffix = day.is_ordinal && start.is_digits() && !month_start.is("may be");
    let is_evident = has_preposition || has_digit_suffix || year.is_some();
    let is_date = (is_evident || !is_verb(start, month_start, *cursor))
        && (year.is_some() || (1..=31).contains(&day.value));
    is_date.then(|| Expression::from_fields(year, Some(month), day.value))
}

/// Parses `May 3`, `June the 1st`, `Dec. 3rd, 2021` or `Mar-05-18`.
fn parse_month_first(cursor: &mut Cursor) -> Option<Expression> {
    let start = *cursor;
    let month = parse_month(cursor)?;
    let separator = if cursor.is(".") {
        ""
    } else {
        eat_separator(cursor)
    };
    cursor.eat("the");
    let is_in_digits = cursor.is_digits();
    let day = cursor.attempt(parse_day).or_else(|| {
        let words = parse_below_hundred(cursor).filter(|_| !start.is("may"))?;
        is_phrase_boundary(*cursor).then_some(Day {
            value: words.value as i32,
            is_ordinal: false,
        })
    })?;
    let year = cursor.attempt(parse_year).or_else(|| {
        let has_two_digit_form = !separator.is_empty()
            || (cursor.is(",") && cursor.get_next().get_next().get_kind().is_none());
        has_two_digit_form
            .then(|| cursor.attempt(|cursor| parse_two_digit_year(cursor, separator, true)))?
    });
    let is_other_number = cursor.is_continued_by(&[".", ":"])
        || cursor.is("%")
        || (cursor.is_continued_by(&[","]) && cursor.get_next().get_text().len() == 3);
    let is_evident = day.is_ordinal && is_in_digits;
    let is_date = year.is_some()
        || ((1..=31).contains(&day.value)
            && !is_other_number
            && (is_evident || !is_verb(start, start, *cursor)));
    is_date.then(|| Expression::from_fields(year, Some(month), day.value))
}

/// Parses `2018-Mar-05` or `2018 March 5`.
fn parse_year_first(cursor: &mut Cursor) -> Option<Expression> {
    cursor.max_gap = Gap::Space;
    let year = cursor
        .eat_integer(4..=4)
        .filter(|year| (1900..=2099).contains(year))?;
    eat_separator(cursor);
    let month = parse_month(cursor)?;
    eat_separator(cursor);
    let day = parse_day(cursor)?;
    let has_own_year = cursor.look_ahead(parse_year).is_some();
    (!has_own_year).then(|| Expression::from_fields(Some(Year::Full(year)), Some(month), day.value))
}

/// Parses a day without a month: `the 29th`, `the 5th of next month`, `7, 2021`. Also returns
/// whether it is evidently a date; the `7` of `May 3-7` is one only as part of a range.
pub fn parse_day_only(cursor: &mut Cursor) -> Option<(Expression, bool)> {
    let start = *cursor;
    let day = parse_day(cursor).filter(|day| (1..=31).contains(&day.value))?;
    let months = cursor.attempt(|cursor| {
        cursor.eat("of");
        let months = cursor.look_up(RELATIVE_QUALIFIERS)?;
        cursor.eat("month").then_some(months)
    });
    if let Some(months) = months.filter(|_| day.is_ordinal) {
        return Some((
            Expression::DayInMonth {
                months,
                day: day.value,
            },
            true,
        ));
    }
    let year = cursor.attempt(|cursor| cursor.is(",").then(|| parse_year(cursor))?);
    let has_month_noun = cursor.eat("of the month");
    let is_glued = start
        .get_attached_previous()
        .is_some_and(|previous| previous.is_word());
    if is_glued || (year.is_none() && !is_phrase_boundary(*cursor)) {
        return None;
    }
    let article = start.get_previous().filter(|article| article.is("the"));
    let is_expected = is_date_expected(article.unwrap_or(start), *cursor);
    let is_evident = has_month_noun
        || if start.is_digits() {
            article.is_some() || is_expected
        } else {
            article.is_some() && is_expected
        };
    Some((
        Expression::from_fields(year, None, day.value),
        day.is_ordinal && is_evident,
    ))
}
