//! Finds dates in three passes: the expressions, the ranges that they form, and their values.

mod chinese;
mod english;
mod expression;
mod numeric;
mod ranges;
mod relative;
mod resolver;
mod scanner;

use jiff::civil::Date;

use self::expression::is_date_expected;
use self::numeric::parse_numeric_readings;
use self::ranges::{resolve_matches, retain_dates};
use self::resolver::{Anchor, Resolution, Resolver};
use self::scanner::{DateMatch, find_matches};
use crate::conventions::{Conventions, DateOrder};
use crate::error::DateError;
use crate::lexer::{Cursor, Tokens};
use crate::mention::{DateMention, TimeMention};

/// Finds every date in `text`, in order and without overlap, each with its attached time.
pub fn find_dates(text: &str, conventions: &Conventions) -> Vec<DateMention> {
    let tokens = Tokens::new(text);
    let resolver = Resolver {
        today: conventions.today,
        date_order: conventions.date_order,
        is_chinese: tokens.is_chinese,
    };
    let mut matches = find_matches(&tokens).dates;
    retain_dates(&tokens, &mut matches);
    let resolutions = resolve_matches(&tokens, &mut matches, &resolver);
    let pairs = matches.iter().zip(resolutions);
    pairs
        .map(|(date, resolution)| create_mention(&tokens, date, resolution))
        .collect()
}

/// Finds every time of day in `text`, attached to a date or not, in order and without overlap.
/// No convention affects a mention; [`TimeMention::to_date_time`] applies the time zone.
pub fn find_times(text: &str, _conventions: &Conventions) -> Vec<TimeMention> {
    let tokens = Tokens::new(text);
    let matches = find_matches(&tokens);
    let attached = matches.dates.iter().filter_map(|date| date.time.as_ref());
    let mut times: Vec<_> = attached
        .chain(&matches.times)
        .map(|time| time.to_mention(&tokens))
        .collect();
    times.sort_by_key(|time| time.range.start);
    times
}

/// Finds the order of each all-digit date that only one order reads as `expected` or, if that is
/// `None`, as any valid date with a year.
pub fn find_date_orders(tokens: &Tokens, today: Date, expected: Option<Date>) -> Vec<DateOrder> {
    let resolver = Resolver {
        today,
        date_order: None,
        is_chinese: tokens.is_chinese || expected.is_some(),
    };
    let parse_order = |cursor: &mut Cursor| {
        let start = *cursor;
        let readings = parse_numeric_readings(cursor, false)?;
        let mut valid = resolver.find_valid_readings(&readings, None, Anchor::Today);
        if let Some(expected) = expected {
            valid.retain(|(_, dates)| dates[0] == expected);
        }
        // Without a year or an announcing word, `11/20` is as likely a score or a card's expiry.
        let is_reliable = expected.is_some()
            || readings[0].year.is_some()
            || start.is_after(&["to"])
            || is_date_expected(start, *cursor);
        valid
            .first()
            .filter(|_| is_reliable && valid.len() == 1)?
            .0
            .order
    };
    let cursors = (0..).map(|index| tokens.get_cursor(index));
    cursors
        .take_while(|cursor| !cursor.is_at_end())
        .filter_map(|cursor| cursor.look_ahead(parse_order))
        .collect()
}

fn create_mention(tokens: &Tokens, date: &DateMatch, resolution: Resolution) -> DateMention {
    let spelling = || tokens.get_spelling(&date.indices).to_owned();
    let (value, alternatives) = match resolution {
        Ok(mut dates) => {
            let value = dates[0];
            dates.retain(|&other| other != value);
            dates.sort();
            dates.dedup();
            (Ok(value), dates)
        }
        Err(readings) if readings.is_empty() => (
            Err(DateError::Impossible {
                spelling: spelling(),
            }),
            Vec::new(),
        ),
        Err(readings) => (
            Err(DateError::Ambiguous {
                spelling: spelling(),
                readings,
            }),
            Vec::new(),
        ),
    };
    DateMention {
        range: tokens.get_byte_range(&date.indices),
        value,
        alternatives,
        kind: date.expression.get_kind(),
        time: date.time.as_ref().map(|time| time.to_mention(tokens)),
    }
}
