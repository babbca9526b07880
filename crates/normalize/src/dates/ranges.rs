//! Dates that take their month, year or week from a neighbour, as the ends of a range do.

use super::expression::{Expression, Fields};
use super::resolver::{Anchor, Resolution, Resolver};
use super::scanner::DateMatch;
use crate::lexer::Tokens;
use crate::mention::DateKind;

/// A day without a month continues from a date at most this many tokens before it.
const MAX_CONTINUATION_DISTANCE: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Connector {
    Range,
    List,
}

#[rustfmt::skip]
const CONNECTORS: &[(&str, Connector)] = &[
    ("to", Connector::Range), ("until", Connector::Range), ("till", Connector::Range),
    ("til", Connector::Range), ("through to", Connector::Range), ("through", Connector::Range),
    ("thru", Connector::Range), ("--", Connector::Range), ("-", Connector::Range),
    ("~", Connector::Range), ("到", Connector::Range), ("至", Connector::Range),
    ("and", Connector::List), ("or", Connector::List), ("&", Connector::List),
    ("和", Connector::List), ("或", Connector::List), ("、", Connector::List),
];

fn find_connector(tokens: &Tokens, start: &DateMatch, end: &DateMatch) -> Option<Connector> {
    let mut cursor = tokens
        .get_cursor(start.get_indices_with_time().end - 1)
        .get_next();
    let connector = cursor.look_up(CONNECTORS)?;
    cursor.eat("the");
    (cursor.index == end.get_indices_with_time().start && cursor.get_kind().is_some())
        .then_some(connector)
}

/// Whether `candidate`, which is not evidently a date, is one as the other end of `partner`.
fn is_range_end(tokens: &Tokens, candidate: &DateMatch, partner: &DateMatch) -> bool {
    let is_start = candidate.indices.start < partner.indices.start;
    let (start, end) = if is_start {
        (candidate, partner)
    } else {
        (partner, candidate)
    };
    let Some(connector) = find_connector(tokens, start, end) else {
        return false;
    };
    let Some(fields) = candidate.expression.get_fields() else {
        let are_weekdays = [start, end]
            .iter()
            .all(|date| date.expression.get_kind() == DateKind::Weekday);
        return (partner.is_evident && connector == Connector::Range)
            || (are_weekdays && (partner.is_evident || connector == Connector::Range));
    };
    let is_ordinal = |date: &DateMatch| {
        tokens
            .get_cursor(date.indices.start)
            .get_next()
            .is_any(&["st", "nd", "rd", "th"])
    };
    if !partner.is_evident {
        return connector == Connector::Range && is_ordinal(candidate) && is_ordinal(partner);
    }
    // A bare number shares the month of its partner, which therefore has its day on that side.
    let partner_day = match &partner.expression {
        Expression::Calendar { readings, .. } if readings.len() == 1 => Some(readings[0].day),
        Expression::DayInMonth { day, .. } => Some(*day),
        _ => None,
    };
    let is_closed = !is_start && partner.expression.get_kind() == DateKind::Full;
    let is_ordered = partner_day.is_some_and(|day| {
        if is_start {
            fields.day < day
        } else {
            fields.day > day
        }
    });
    is_ordinal(candidate) || (is_ordered && !is_closed)
}

/// Removes the matches that are neither evidently dates nor ends of a range.
pub fn retain_dates(tokens: &Tokens, matches: &mut Vec<DateMatch>) {
    let flags: Vec<_> = (0..matches.len())
        .map(|index| {
            let mut neighbours = matches[..index]
                .last()
                .into_iter()
                .chain(matches.get(index + 1));
            matches[index].is_evident
                || neighbours.any(|partner| is_range_end(tokens, &matches[index], partner))
        })
        .collect();
    let mut flags = flags.into_iter();
    matches.retain(|_| flags.next().unwrap_or(false));
}

/// Resolves each match, with the neighbours that complete it.
pub fn resolve_matches(
    tokens: &Tokens,
    matches: &mut [DateMatch],
    resolver: &Resolver,
) -> Vec<Resolution> {
    let mut resolutions: Vec<Resolution> = Vec::with_capacity(matches.len());
    for index in 0..matches.len() {
        if let [date, next, ..] = &mut matches[index..]
            && find_connector(tokens, date, next).is_some()
        {
            share_month_and_year(&mut date.expression, &mut next.expression);
        }
        let date = &matches[index];
        let from_next = matches
            .get(index + 1)
            .and_then(|next| resolve_before(tokens, date, next, resolver));
        let resolution = from_next.or_else(|| {
            let start = resolutions.last()?.as_ref().ok()?;
            resolve_after(tokens, date, &matches[index - 1], start, resolver)
        });
        resolutions
            .push(resolution.unwrap_or_else(|| resolver.resolve(&date.expression, Anchor::Today)));
    }
    resolutions
}

/// Completes the end of `May 3-7, 2021`, which has the year while the start has the month.
fn share_month_and_year(start: &mut Expression, end: &mut Expression) {
    if let Some(Fields {
        month: Some(month),
        day,
        order: None,
        ..
    }) = start.get_fields()
        && let Expression::Calendar { readings, .. } = end
        && let [
            fields @ Fields {
                year: Some(_),
                month: None,
                ..
            },
        ] = &mut readings[..]
    {
        fields.month = Some(if fields.day < day {
            month % 12 + 1
        } else {
            month
        });
    }
}

/// Resolves the start of a range whose end states more: `the 3rd to the 7th of May`.
fn resolve_before(
    tokens: &Tokens,
    date: &DateMatch,
    end: &DateMatch,
    resolver: &Resolver,
) -> Option<Resolution> {
    let connector = find_connector(tokens, date, end)?;
    let end_fields = end.expression.get_fields();
    let is_completed_by_end = match date.expression.get_kind() {
        DateKind::DayOnly => {
            end_fields.is_some_and(|fields| fields.month.is_some())
                || matches!(end.expression, Expression::DayInMonth { .. })
        }
        DateKind::Yearless => end_fields.is_some_and(|fields| fields.year.is_some()),
        _ => false,
    };
    let is_descending_list = connector == Connector::List
        && date.expression.get_kind() == DateKind::DayOnly
        && date.expression.get_fields()?.day > end_fields?.day;
    let ends = resolver
        .resolve(&end.expression, Anchor::Today)
        .ok()
        .filter(|_| is_completed_by_end)?;
    let anchors = ends.iter().map(|&end| {
        Anchor::Before(if is_descending_list {
            end.last_of_month()
        } else {
            end
        })
    });
    Some(resolve_with_anchors(&date.expression, anchors, resolver))
}

/// Resolves the end of a range, or a day that continues from the date before it.
fn resolve_after(
    tokens: &Tokens,
    date: &DateMatch,
    start: &DateMatch,
    start_dates: &[jiff::civil::Date],
    resolver: &Resolver,
) -> Option<Resolution> {
    let connector = find_connector(tokens, start, date);
    let is_near =
        date.indices.start <= start.get_indices_with_time().end + MAX_CONTINUATION_DISTANCE;
    let continues = match date.expression.get_kind() {
        DateKind::DayOnly => {
            connector.is_some() || (is_near && start.expression.get_kind() != DateKind::DayOnly)
        }
        DateKind::Yearless | DateKind::Weekday => connector == Some(Connector::Range),
        DateKind::Full | DateKind::Relative => false,
    };
    // The reading from today stays defensible: `moved from 20 May to 3 May` is no range.
    let anchors = start_dates
        .iter()
        .map(|&start| Anchor::After(start))
        .chain([Anchor::Today]);
    continues.then(|| resolve_with_anchors(&date.expression, anchors, resolver))
}

/// Resolves `expression` from the first anchor, with its readings from the others as alternatives.
fn resolve_with_anchors(
    expression: &Expression,
    anchors: impl Iterator<Item = Anchor>,
    resolver: &Resolver,
) -> Resolution {
    /// Bounds the readings, which would otherwise accumulate along a chain of ranges.
    const MAX_READING_COUNT: usize = 6;
    let mut resolutions = anchors.map(|anchor| resolver.resolve(expression, anchor));
    let mut dates = resolutions.next().unwrap_or(Err(Vec::new()))?;
    dates.extend(resolutions.flatten().flatten());
    dates.truncate(MAX_READING_COUNT);
    Ok(dates)
}
