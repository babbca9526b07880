//! The spellings of a time of day.

use super::clock::{Clock, Period};
use crate::lexer::Cursor;
use crate::numbers::chinese::parse_count;
use crate::numbers::english::parse_below_hundred;

#[rustfmt::skip]
const ENGLISH_PERIODS: &[(&str, Period)] = &[
    ("am", Period::Am), ("a.m.", Period::Am), ("a.m", Period::Am), ("in the morning", Period::Am),
    ("pm", Period::Pm), ("p.m.", Period::Pm), ("p.m", Period::Pm), ("in the afternoon", Period::Pm),
    ("afternoon", Period::Pm), ("noon", Period::Midday), ("in the evening", Period::Night),
    ("at night", Period::Night), ("midnight", Period::Night),
];
#[rustfmt::skip]
const CHINESE_PERIODS: &[(&str, Period)] = &[
    ("凌晨", Period::Am), ("清晨", Period::Am), ("早上", Period::Am), ("早晨", Period::Am),
    ("早", Period::Am), ("上午", Period::Midday), ("中午", Period::Midday), ("下午", Period::Pm),
    ("午后", Period::Pm), ("傍晚", Period::Pm), ("晚上", Period::Night), ("晚间", Period::Night),
    ("夜里", Period::Night), ("夜间", Period::Night), ("深夜", Period::Night),
    ("半夜", Period::Night), ("晚", Period::Night),
];

/// Parses a time that is recognisable without a date.
pub fn parse_clock(cursor: &mut Cursor) -> Option<Clock> {
    if cursor.is_han() {
        return parse_chinese_clock(cursor);
    }
    if !(cursor.is_digits() || cursor.is_word()) || cursor.is_continuation(&[":", "."]) {
        return None;
    }
    let parsers = [
        parse_chinese_clock,
        parse_minutes_and_hour,
        parse_hour_and_minutes,
    ];
    parsers.iter().find_map(|parser| cursor.attempt(parser))
}

/// Parses the time after the `T` of ISO 8601, with or without colons.
pub fn parse_iso_clock(cursor: &mut Cursor) -> Option<Clock> {
    let clock = cursor.attempt(parse_colon_clock).or_else(|| {
        let digits = cursor
            .eat_integer(6..=6)
            .or_else(|| Some(cursor.eat_integer(4..=4)? * 100))?;
        Some(Clock {
            second: digits % 100,
            ..Clock::new(digits / 10_000, digits / 100 % 100)
        })
    })?;
    Some(Clock {
        is_24_hour: true,
        is_timestamp: true,
        ..clock
    })
}

/// Parses what is a time only next to a date and after `at`: `8`, `eight thirty`, `14.30`.
pub fn parse_bare_clock(cursor: &mut Cursor) -> Option<Clock> {
    let (clock, _) = parse_loose_clock(cursor)?;
    (clock.hour < 24 && !cursor.is_continued_by(&[".", ",", "/"])).then_some(clock)
}

/// Parses the part of the day in `tomorrow morning` or `Friday night`.
pub fn parse_period_noun(cursor: &mut Cursor) -> Option<Period> {
    #[rustfmt::skip]
    const NOUNS: &[(&str, Period)] = &[
        ("morning", Period::Am), ("afternoon", Period::Pm), ("evening", Period::Night),
        ("night", Period::Night), ("tonight", Period::Night), ("早", Period::Am),
        ("晚", Period::Night),
    ];
    cursor.look_up(NOUNS)
}

fn parse_small_cardinal(cursor: &mut Cursor) -> Option<i32> {
    cursor.eat_integer(1..=2).or_else(|| {
        let words = parse_below_hundred(cursor).filter(|words| !words.is_ordinal)?;
        Some(words.value as i32)
    })
}

/// Parses `14:30`, `14:30:05` or `14:30:05.25`.
fn parse_colon_clock(cursor: &mut Cursor) -> Option<Clock> {
    let parse_field = |cursor: &mut Cursor| {
        (cursor.eat_attached(&[":"]) && cursor.is_attached()).then(|| cursor.eat_integer(2..=2))?
    };
    let is_24_hour = cursor.get_text().starts_with('0');
    let mut clock = Clock {
        is_24_hour,
        ..Clock::new(cursor.eat_integer(1..=2)?, parse_field(cursor)?)
    };
    if let Some(second) = cursor.attempt(parse_field) {
        clock = Clock {
            second,
            is_timestamp: true,
            ..clock
        };
        let is_log_format =
            cursor.is_continued_by(&[","]) && cursor.get_next().get_text().len() == 3;
        if cursor.is_continued_by(&["."]) || is_log_format {
            cursor.advance();
            let digit_count = cursor.get_text().len() as u32;
            clock.nanosecond = cursor.eat_integer(1..=9)? * 10_i32.pow(9 - digit_count);
        }
    }
    (!cursor.is_continued_by(&[":"])).then_some(clock)
}

/// Parses an hour with optional minutes, and returns whether that alone is evidently a time.
fn parse_loose_clock(cursor: &mut Cursor) -> Option<(Clock, bool)> {
    if let Some(clock) = cursor.attempt(parse_colon_clock) {
        return Some((clock, true));
    }
    if let Some(digits) = cursor.eat_integer(3..=4) {
        let clock = Clock {
            is_24_hour: true,
            ..Clock::new(digits / 100, digits % 100)
        };
        return clock.to_time().map(|_| (clock, false));
    }
    let is_in_digits = cursor.is_digits();
    let hour = parse_small_cardinal(cursor).filter(|&hour| hour <= 24)?;
    if cursor.eat_any(&["o'clock", "oclock", "o clock"]) {
        return Some((Clock::new(hour, 0), true));
    }
    if is_in_digits && cursor.is_continued_by(&["h"]) {
        cursor.advance();
        let clock = Clock {
            is_24_hour: true,
            ..Clock::new(hour, cursor.eat_integer(2..=2)?)
        };
        return (!cursor.is_word() || !cursor.is_attached()).then_some((clock, true));
    }
    let minute = cursor.attempt(|cursor| {
        if is_in_digits {
            cursor.eat_attached(&["."]);
            cursor
                .eat_integer(2..=2)
                .filter(|_| !cursor.is_continued_by(&[":", "."]))
        } else {
            let has_zero = cursor.eat("oh");
            cursor.eat_attached(&["-"]);
            parse_small_cardinal(cursor).filter(|&minute| has_zero || minute >= 10)
        }
    });
    Some((Clock::new(hour, minute.unwrap_or(0)), false))
}

/// Parses `14:30`, `3pm`, `3.30 p.m.`, `four thirty in the morning`, `noon` or `0930 hrs`.
fn parse_hour_and_minutes(cursor: &mut Cursor) -> Option<Clock> {
    if let Some(hour) = cursor.look_up(&[("noon", 12), ("midday", 12), ("midnight", 24)]) {
        return Some(Clock {
            is_24_hour: true,
            ..Clock::new(hour, 0)
        });
    }
    let has_four_digits = cursor.is_digits() && cursor.get_text().len() == 4;
    let (mut clock, is_evident) = parse_loose_clock(cursor)?;
    clock.period = cursor
        .look_up(ENGLISH_PERIODS)
        .or_else(|| cursor.look_ahead(|cursor| parse_period_of_range(cursor, clock)));
    let has_unit = clock.period.is_none()
        && (is_evident || has_four_digits)
        && (cursor.eat("hrs") || cursor.eat_attached(&["h"]));
    // Scores, ratios and verses have the form of a time, but are rarely in its range.
    let is_plausible = clock.period.is_some() || clock.hour <= 29;
    ((is_evident || has_unit || clock.period.is_some()) && is_plausible).then_some(clock)
}

/// Parses the rest of `3-5pm` or `11 to 1pm`, and returns the period that it implies for `start`.
fn parse_period_of_range(cursor: &mut Cursor, start: Clock) -> Option<Period> {
    (!start.is_24_hour && (1..=12).contains(&start.hour)).then_some(())?;
    let follows_minutes = cursor.get_previous()?.is_continuation(&[":"]);
    let has_connector = cursor.eat_any(&["to", "until", "till"])
        || cursor.eat_attached(&["-"])
        || (follows_minutes && cursor.eat("-"));
    let (end, _) = parse_loose_clock(cursor).filter(|_| has_connector)?;
    let period = cursor.look_up(ENGLISH_PERIODS)?;
    let crosses_twelve = start.hour % 12 > end.hour % 12;
    Some(match period {
        Period::Am if crosses_twelve => Period::Pm,
        Period::Pm | Period::Midday if crosses_twelve => Period::Am,
        _ => period,
    })
}

/// Parses `half past three`, `10 past 1` or `a quarter to five`.
fn parse_minutes_and_hour(cursor: &mut Cursor) -> Option<Clock> {
    let fraction = cursor.look_up(&[("half", 30), ("a quarter", 15), ("quarter", 15)]);
    let is_after_at = cursor.is_after(&["at"]);
    let minutes = fraction
        .or_else(|| parse_small_cardinal(cursor))
        .filter(|minutes| (1..=30).contains(minutes))?;
    let has_unit = cursor.eat_any(&["minutes", "mins"]);
    let is_before = cursor.look_up(&[("past", false), ("to", true)])?;
    // `5 to 6` is usually a range.
    let is_evident = fraction.is_some() || has_unit || (is_after_at && minutes % 5 == 0);
    (!is_before || is_evident).then_some(())?;
    let hour = cursor.attempt(parse_hour_and_minutes).or_else(|| {
        Some(Clock::new(
            parse_small_cardinal(cursor).filter(|&hour| hour <= 12)?,
            0,
        ))
    });
    let hour = hour.filter(|clock| clock.minute == 0)?;
    Some(if is_before {
        Clock {
            minutes_before: minutes,
            ..hour
        }
    } else {
        Clock {
            minute: minutes,
            ..hour
        }
    })
}

/// Parses `下午三点半`, `14点30分05秒` or `晚上8:30`.
fn parse_chinese_clock(cursor: &mut Cursor) -> Option<Clock> {
    let start = *cursor;
    let period = cursor.look_up(CHINESE_PERIODS);
    if period.is_some()
        && let Some(clock) = cursor.attempt(parse_colon_clock)
    {
        return Some(Clock { period, ..clock });
    }
    let is_in_digits = cursor.is_digits();
    let hour = parse_count(cursor).filter(|&hour| hour <= 29)?;
    cursor.eat_any(&["点", "點", "时", "時"]).then_some(())?;
    let has_suffix = cursor.eat_any(&["钟", "鐘"]) | cursor.eat("整");
    let minute = cursor
        .look_up(&[("半", 30), ("一刻", 15), ("三刻", 45)])
        .or_else(|| {
            cursor.attempt(|cursor| {
                let has_zero = cursor.is_any(&["零", "〇"]) || cursor.get_text().starts_with('0');
                let minute = parse_count(cursor)?;
                // `三点五` is the number 3.5.
                (cursor.eat("分") || has_zero || minute >= 10).then_some(minute)
            })
        });
    let second = cursor.attempt(|cursor| parse_count(cursor).filter(|_| cursor.eat("秒")));
    // Without any of these, `一点` is "a little" and `三点` is "three points".
    let is_in_context = start.is_after(&["天", "日", "号", "早", "晚", "在", "到", "至"])
        || start.get_previous().is_none();
    let is_evident = period.is_some()
        || minute.is_some()
        || has_suffix
        || is_in_digits
        || (is_in_context && !start.is_any(&["一点", "一时"]));
    let is_adverb = minute.is_none()
        && start.is_any(&["早一点", "晚一点"])
        && !start.is_after(&["今", "明", "昨"]);
    let is_decimal =
        minute.is_none() && cursor.is_han() && cursor.look_ahead(parse_count).is_some();
    let clock = Clock {
        period,
        second: second.unwrap_or(0),
        ..Clock::new(hour, minute.unwrap_or(0))
    };
    (is_evident && !is_adverb && !is_decimal).then_some(clock)
}
