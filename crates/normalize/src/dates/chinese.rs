//! Chinese dates.

use jiff::civil::Weekday;

use super::expression::{Expression, Occurrence, Year};
use crate::lexer::Cursor;
use crate::numbers::chinese::parse_count;

#[rustfmt::skip]
const NAMED_DAYS: &[(&str, i32)] = &[
    ("今天", 0), ("今日", 0), ("今晚", 0), ("今早", 0), ("今夜", 0), ("明天", 1), ("明日", 1),
    ("明晚", 1), ("明早", 1), ("后天", 2), ("後天", 2), ("大后天", 3), ("大後天", 3),
    ("大大后天", 4), ("昨天", -1), ("昨日", -1), ("昨晚", -1), ("前天", -2), ("大前天", -3),
];
const NAMED_YEARS: &[(&str, i32)] = &[
    ("今年", 0),
    ("明年", 1),
    ("后年", 2),
    ("後年", 2),
    ("去年", -1),
    ("前年", -2),
];
#[rustfmt::skip]
const QUALIFIERS: &[(&str, i32)] = &[
    ("下下", 2), ("下", 1), ("上上", -2), ("上", -1), ("这", 0), ("這", 0), ("本", 0),
];
const WEEK_NOUNS: &[&str] = &["周", "週", "星期", "礼拜", "禮拜"];
const DAY_SUFFIXES: &[&str] = &["日", "号", "號"];

/// Parses a date. Also returns whether it is evidently one.
pub fn parse_chinese_date(cursor: &mut Cursor) -> Option<(Expression, bool)> {
    let is_chinese = cursor.is_han() || (cursor.is_digits() && cursor.get_next().is_han());
    (is_chinese && !cursor.is_continuation(&[".", ","])).then_some(())?;
    let parsers = [
        parse_named_day,
        parse_calendar_date,
        parse_day_in_month,
        parse_distance,
        parse_qualified_weekday,
    ];
    let expression = parsers.iter().find_map(|parser| cursor.attempt(parser));
    expression
        .map(|expression| (expression, true))
        .or_else(|| parse_day_only(cursor))
}

/// Whether the character at `cursor` ends a word that starts before it, as in `然后天气` or `一下周三`.
fn is_word_ending(cursor: Cursor) -> bool {
    cursor.is_after(match cursor.get_text() {
        "后" | "後" => &["之", "以", "然", "最"],
        "前" => &["之", "以", "目", "提", "当"],
        "明" => &["说", "证", "表", "聪", "声"],
        "今" => &["如"],
        "下" => &["一"],
        "上" => &["马", "晚", "早", "网"],
        _ => &[],
    })
}

fn parse_named_day(cursor: &mut Cursor) -> Option<Expression> {
    // In `今晚上8点`, the part of the day starts at the second character.
    let shares_period = cursor.get_next().is_any(&["晚上", "早上"]);
    let days = (!is_word_ending(*cursor)).then(|| cursor.look_up(NAMED_DAYS))??;
    if shares_period && cursor.get_next().look_ahead(parse_count).is_some() {
        cursor.index -= 1;
    }
    Some(Expression::from_days(days))
}

/// Parses `2021年3月5日`, `二〇二一年三月五日`, `明年3月5日` or `4月1号`.
fn parse_calendar_date(cursor: &mut Cursor) -> Option<Expression> {
    let year = cursor.attempt(parse_year);
    let month = parse_count(cursor)?;
    cursor.expect("月")?;
    cursor.eat("份");
    let day = parse_count(cursor).filter(|&day| day < 100 && month < 100)?;
    let is_quantity = (cursor.is_han() && cursor.is_attached())
        || cursor.is_continued_by(&[".", ":"])
        || cursor.is("%");
    let is_complete = cursor.eat_any(DAY_SUFFIXES)
        || !is_quantity
        || cursor.is_any(&["到", "至", "的", "从", "去", "上午", "下午", "晚", "早"]);
    is_complete.then(|| Expression::from_fields(year, Some(month), day))
}

fn parse_year(cursor: &mut Cursor) -> Option<Year> {
    if let Some(years) = cursor.look_up(NAMED_YEARS) {
        cursor.eat("的");
        return Some(Year::Relative(years));
    }
    let digit_count = cursor.get_text().len();
    let has_two_digits = cursor.is_digits() && digit_count == 2;
    let year = parse_count(cursor)?;
    cursor.expect("年")?;
    if has_two_digits {
        Some(Year::TwoDigit(year))
    } else {
        (year >= 1000).then_some(Year::Full(year))
    }
}

fn parse_qualifier(cursor: &mut Cursor) -> Option<i32> {
    let count = (!is_word_ending(*cursor)).then(|| cursor.look_up(QUALIFIERS))??;
    cursor.eat_any(&["个", "個", "一个"]);
    Some(count)
}

/// Parses `下个月5号`.
fn parse_day_in_month(cursor: &mut Cursor) -> Option<Expression> {
    let months = parse_qualifier(cursor)?;
    cursor.expect("月")?;
    cursor.eat("的");
    let day = parse_count(cursor)?;
    cursor
        .eat_any(DAY_SUFFIXES)
        .then_some(Expression::DayInMonth { months, day })
}

/// Parses `三天后`, `两周前` or `一个月以后`.
fn parse_distance(cursor: &mut Cursor) -> Option<Expression> {
    const UNITS: &[(&str, (i32, i32))] = &[
        ("天", (0, 1)),
        ("个月", (1, 0)),
        ("個月", (1, 0)),
        ("年", (12, 0)),
    ];
    // A longer count is a calendar year: `2020年前` is "before 2020".
    let count = parse_count(cursor).filter(|&count| count < 1000)?;
    let (months, days) = cursor.look_up(UNITS).or_else(|| {
        cursor.eat_any(&["个", "個"]);
        cursor.eat_any(WEEK_NOUNS).then_some((0, 7))
    })?;
    cursor.eat_any(&["之", "以"]);
    let count = count * cursor.look_up(&[("后", 1), ("後", 1), ("前", -1)])?;
    Some(Expression::Offset {
        months: months * count,
        days: days * count,
    })
}

/// Parses `周三` or `星期五`.
pub fn parse_weekday(cursor: &mut Cursor) -> Option<Weekday> {
    cursor.eat_any(WEEK_NOUNS).then_some(())?;
    #[rustfmt::skip]
    const NAMES: &[(&str, i8)] = &[
        ("一", 1), ("二", 2), ("三", 3), ("四", 4), ("五", 5), ("六", 6), ("日", 7), ("天", 7),
    ];
    let number = cursor
        .look_up(NAMES)
        .or_else(|| Some(cursor.eat_integer(1..=1)? as i8))?;
    // `一周三次` is a frequency, and `下周天气` is next week's weather.
    let is_other_word =
        cursor.is_any(&["次", "天"]) || (cursor.is("气") && cursor.is_after(&["天"]));
    Weekday::from_monday_one_offset(number)
        .ok()
        .filter(|_| !is_other_word)
}

fn parse_qualified_weekday(cursor: &mut Cursor) -> Option<Expression> {
    let is_recurring = cursor.is_after(&["每"]);
    let weeks = cursor.attempt(parse_qualifier);
    let weekday = parse_weekday(cursor).filter(|_| !is_recurring)?;
    Some(Expression::from_weekday(
        weekday,
        weeks.map_or(Occurrence::Unqualified, Occurrence::InWeek),
    ))
}

/// Parses `29号`, and the `3` of `3到5号`, which is a date only as part of a range.
fn parse_day_only(cursor: &mut Cursor) -> Option<(Expression, bool)> {
    let is_address = cursor.is_after(&["路", "街", "道", "弄", "巷", "第", "村"]);
    let day = parse_count(cursor).filter(|day| (1..=31).contains(day) && !is_address)?;
    let has_suffix = cursor.eat_any(DAY_SUFFIXES);
    let is_label = cursor.is_any(&[
        "楼", "线", "门", "房", "院", "馆", "厅", "床", "桌", "车厢", "位", "窗", "店", "码", "内",
        "游", "选手",
    ]);
    let is_date = if has_suffix {
        !is_label
    } else {
        cursor.is_any(&["到", "至"])
    };
    is_date.then(|| (Expression::from_fields(None, None, day), has_suffix))
}

/// Whether the date at `cursor` is in the lunar calendar, which is not converted.
pub fn is_lunar(cursor: Cursor) -> bool {
    cursor.get_previous().is_some_and(|previous| {
        previous.is_any(&["历", "曆"]) && previous.is_after(&["农", "阴", "農", "陰"])
    })
}
