//! Dates in digits alone.

use super::expression::{Fields, Year, is_date_expected, is_phrase_boundary};
use crate::conventions::DateOrder;
use crate::lexer::{Cursor, Gap};

/// Parses `2018-12-25`, `25.12.2018`, `12/25/18`, `20181225` or `25/12`.
pub fn parse_numeric_readings(cursor: &mut Cursor, has_weekday: bool) -> Option<Vec<Fields>> {
    cursor.is_digits().then_some(())?;
    cursor
        .attempt(parse_three_fields)
        .or_else(|| cursor.attempt(parse_compact))
        .or_else(|| parse_two_fields(cursor, has_weekday))
}

fn read_day_and_month(year: Option<Year>, first: i32, second: i32) -> Vec<Fields> {
    vec![
        Fields {
            order: Some(DateOrder::Dmy),
            ..Fields::new(year, Some(second), first)
        },
        Fields {
            order: Some(DateOrder::Mdy),
            ..Fields::new(year, Some(first), second)
        },
    ]
}

fn parse_three_fields(cursor: &mut Cursor) -> Option<Vec<Fields>> {
    let start = *cursor;
    let separator = start.get_next().get_text();
    ["/", "-", "."].contains(&separator).then_some(())?;
    let (mut values, mut lengths, mut is_spaced) = ([0; 3], [0; 3], false);
    for index in 0..3 {
        if index > 0 {
            is_spaced |= !cursor.is_attached() || !cursor.get_next().is_attached();
            cursor.expect(separator)?;
        }
        lengths[index] = cursor.get_text().len();
        values[index] = cursor.eat_integer(1..=4)?;
    }
    let is_version = separator == "."
        && start.is_after(&["v", "ver", "version", "release", "section", "clause"]);
    if is_version
        || start.is_continuation(&[separator, "."])
        || cursor.is_continued_by(&[separator, "."])
    {
        return None;
    }
    let [first, second, third] = values;
    let (readings, year) = match lengths {
        [4, 1..=2, 1..=2] => (
            vec![Fields::new(Some(Year::Full(first)), Some(second), third)],
            first,
        ),
        [1..=2, 1..=2, 4] => (
            read_day_and_month(Some(Year::Full(third)), first, second),
            third,
        ),
        // With points, unpadded fields are a version or a section number.
        [1..=2, 1..=2, 2]
            if !is_spaced
                && (separator != "." || lengths == [2; 3] || is_date_expected(start, *cursor)) =>
        {
            let mut readings = read_day_and_month(Some(Year::TwoDigit(third)), first, second);
            if lengths[0] == 2 {
                let year_first = Fields::new(Some(Year::TwoDigit(first)), Some(second), third);
                readings.push(Fields {
                    order: Some(DateOrder::Ymd),
                    ..year_first
                });
            }
            let is_date = separator == "/"
                || is_date_expected(start, *cursor)
                || readings.iter().any(Fields::is_possible);
            return is_date.then_some(readings);
        }
        _ => return None,
    };
    // An impossible date in an unlikely year is more probably an identifier.
    let years = if readings.iter().any(Fields::is_possible) {
        1000..=2999
    } else {
        1900..=2099
    };
    (years.contains(&year) || is_date_expected(start, *cursor)).then_some(readings)
}

fn parse_compact(cursor: &mut Cursor) -> Option<Vec<Fields>> {
    let start = *cursor;
    let digits = cursor.eat_integer(8..=8)?;
    let is_expected = is_date_expected(start, *cursor);
    let is_in_identifier = start
        .get_attached_previous()
        .is_some_and(|previous| previous.is_word())
        || start.is_after(&["#", "$", "€", "£", "¥"])
        || start.is_continuation(&[".", "/"])
        || cursor.is_continued_by(&[".", "/"])
        || (cursor.is_attached() && cursor.is_word() && !cursor.is("t"));
    let is_year = |year| (1900..=2099).contains(&year);
    let year_first = Fields::new(
        Some(Year::Full(digits / 10_000)),
        Some(digits / 100 % 100),
        digits % 100,
    );
    let readings =
        if is_year(digits / 10_000) && (year_first.is_possible() || !is_year(digits % 10_000)) {
            vec![year_first]
        } else if is_expected && is_year(digits % 10_000) {
            read_day_and_month(
                Some(Year::Full(digits % 10_000)),
                digits / 1_000_000,
                digits / 10_000 % 100,
            )
        } else {
            return None;
        };
    (!is_in_identifier && (is_expected || readings[0].is_possible())).then_some(readings)
}

/// Parses `25/12`, which unlike a fraction or a score has two-digit fields or an announcing word.
fn parse_two_fields(cursor: &mut Cursor, has_weekday: bool) -> Option<Vec<Fields>> {
    let start = *cursor;
    let first = cursor.eat_integer(1..=2)?;
    cursor.is_continued_by(&["/"]).then(|| cursor.advance())?;
    let is_padded = start.get_text().len() == 2 && cursor.get_text().len() == 2;
    let second = cursor.eat_integer(1..=2)?;
    let is_in_identifier = start.is_continuation(&["/", ".", ":"])
        || start
            .get_attached_previous()
            .is_some_and(|previous| previous.is_word() || previous.is("/"))
        || cursor.is_continued_by(&["/", ".", ":"])
        || (cursor.get_gap() == Gap::None && cursor.is_word());
    let is_quantity = !is_padded && !is_phrase_boundary(*cursor)
        || cursor.is("of")
        || (first, second) == (24, 7) && !is_padded;
    let is_expected = has_weekday || is_date_expected(start, *cursor);
    let readings = read_day_and_month(None, first, second);
    let is_score = second == 10 && first == 10;
    let is_date = (is_expected || (is_padded && !is_score)) && !is_in_identifier && !is_quantity;
    (is_date && readings.iter().any(Fields::is_possible)).then_some(readings)
}
