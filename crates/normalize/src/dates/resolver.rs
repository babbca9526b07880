//! Gives a date expression its value, and the other readings that are defensible.

use jiff::Span;
use jiff::civil::{Date, Weekday};

use super::expression::{Expression, Fields, Occurrence, Year, create_date};
use crate::conventions::DateOrder;

/// A yearless date that passed at most this many days ago means that day, and not next year's.
const RECENT_DAY_COUNT: i32 = 30;
/// A two-digit year is at most this many years after today's.
const MAX_YEARS_AHEAD: i32 = 20;

/// Where a date that lacks its year, month or week is searched.
#[derive(Clone, Copy)]
pub enum Anchor {
    Today,
    /// On or after the start of a range.
    After(Date),
    /// On or before the end of a range.
    Before(Date),
}

/// The conventional reading followed by the alternatives, or else the ambiguous readings, of which
/// an impossible date has none.
pub type Resolution = Result<Vec<Date>, Vec<Date>>;

pub struct Resolver {
    pub today: Date,
    pub date_order: Option<DateOrder>,
    /// Whether the text is Chinese, where `21-03-15` usually starts with the year.
    pub is_chinese: bool,
}

impl Resolver {
    pub fn resolve(&self, expression: &Expression, anchor: Anchor) -> Resolution {
        let dates = match *expression {
            Expression::Calendar {
                ref readings,
                weekday,
            } => return self.choose_reading(readings, weekday, anchor),
            Expression::Offset { months, days } => add_months(self.today, months)
                .and_then(|date| add_days(date, days))
                .into_iter()
                .collect(),
            Expression::DayInMonth { months, day } => get_day_in_month(self.today, months, day)
                .into_iter()
                .collect(),
            Expression::Weekday {
                weekday,
                occurrence,
                days,
            } => {
                let dates = self.find_weekdays(weekday, occurrence, anchor);
                dates
                    .into_iter()
                    .filter_map(|date| add_days(date, days))
                    .collect()
            }
        };
        Some(dates)
            .filter(|dates: &Vec<_>| !dates.is_empty())
            .ok_or_else(Vec::new)
    }

    /// Returns each reading that exists, with its dates.
    pub fn find_valid_readings(
        &self,
        readings: &[Fields],
        weekday: Option<Weekday>,
        anchor: Anchor,
    ) -> Vec<(Fields, Vec<Date>)> {
        let allows_year_first = self.date_order == Some(DateOrder::Ymd)
            || (self.is_chinese && self.date_order.is_none());
        let mut valid: Vec<_> = readings
            .iter()
            .filter(|fields| {
                fields.order != Some(DateOrder::Ymd)
                    || allows_year_first
                    || matches!(fields.year, Some(Year::TwoDigit(32..)))
            })
            .map(|fields| (*fields, self.find_calendar_dates(fields, weekday, anchor)))
            .filter(|(_, dates)| !dates.is_empty())
            .collect();
        let has_weekday = |(_, dates): &(Fields, Vec<Date>)| Some(dates[0].weekday()) == weekday;
        if self.date_order.is_none() && valid.iter().any(has_weekday) {
            valid.retain(has_weekday);
        }
        valid
    }

    fn choose_reading(
        &self,
        readings: &[Fields],
        weekday: Option<Weekday>,
        anchor: Anchor,
    ) -> Resolution {
        let mut valid = self.find_valid_readings(readings, weekday, anchor);
        // Without its year, a year-first date has the month first.
        let is_preferred = |fields: &Fields| match (self.date_order, fields.year) {
            (Some(DateOrder::Ymd), None) => fields.order == Some(DateOrder::Mdy),
            (order, _) => order.is_some() && fields.order == order,
        };
        if let Some(index) = valid.iter().position(|(fields, _)| is_preferred(fields)) {
            return Ok(valid.swap_remove(index).1);
        }
        let mut values: Vec<_> = valid.iter().map(|(_, dates)| dates[0]).collect();
        values.sort();
        values.dedup();
        if values.len() == 1 {
            Ok(valid.swap_remove(0).1)
        } else {
            Err(values)
        }
    }

    fn find_calendar_dates(
        &self,
        fields: &Fields,
        weekday: Option<Weekday>,
        anchor: Anchor,
    ) -> Vec<Date> {
        let this_year = i32::from(self.today.year());
        let Some((year, month)) = fields.year.zip(fields.month) else {
            return self.find_recurring_dates(fields, weekday, anchor);
        };
        let years = match year {
            Year::Full(year) => vec![year],
            Year::Relative(years) => vec![this_year + years],
            Year::TwoDigit(digits) => {
                let latest = this_year + MAX_YEARS_AHEAD;
                let year = latest - (latest - digits).rem_euclid(100);
                // A date of birth is in the past, and an expiry date in the future.
                match year - this_year {
                    1.. => vec![year, year - 100],
                    ..-50 => vec![year, year + 100],
                    _ => vec![year],
                }
            }
        };
        years
            .into_iter()
            .map_while(|year| create_date(year, month, fields.day))
            .collect()
    }

    /// Resolves a day that recurs each year or, without a month, each month.
    fn find_recurring_dates(
        &self,
        fields: &Fields,
        weekday: Option<Weekday>,
        anchor: Anchor,
    ) -> Vec<Date> {
        let origin = match anchor {
            Anchor::Today => self.today,
            Anchor::After(date) | Anchor::Before(date) => date,
        };
        // Leap years are up to 8 years apart.
        let occurrences: Vec<_> = (-8..=8)
            .filter_map(|step| match fields.month {
                Some(month) => create_date(i32::from(origin.year()) + step, month, fields.day),
                None => get_day_in_month(origin, step, fields.day),
            })
            .collect();
        let (past, future) =
            occurrences.split_at(occurrences.partition_point(|&date| date < origin));
        let (previous, next) = (past.last().copied(), future.first().copied());
        let is_recent = fields.month.is_some() && previous >= add_days(origin, -RECENT_DAY_COUNT);
        let mut dates: Vec<_> = match anchor {
            Anchor::Before(_) => {
                return next
                    .filter(|&date| date == origin)
                    .or(previous)
                    .into_iter()
                    .collect();
            }
            Anchor::After(_) => return next.into_iter().collect(),
            Anchor::Today if is_recent => [previous, next],
            Anchor::Today if next == Some(origin) => [next, future.get(1).copied()],
            Anchor::Today => [next, previous],
        }
        .into_iter()
        .flatten()
        .collect();
        // A stated weekday selects among the nearby occurrences.
        let later_count = if fields.month.is_some() { 1 } else { 3 };
        let mut nearby = dates.iter().chain(future.iter().take(later_count)).copied();
        if let Some(date) = nearby.find(|date| Some(date.weekday()) == weekday) {
            dates.retain(|&other| other != date);
            dates.insert(0, date);
        }
        dates
    }

    fn find_weekdays(&self, weekday: Weekday, occurrence: Occurrence, anchor: Anchor) -> Vec<Date> {
        let count_days_until = |date: Date| i32::from(date.weekday().until(weekday) + 6) % 7 + 1;
        // Each is a count of days from today. A calendar week starts on Monday.
        let upcoming = count_days_until(self.today);
        let previous = if upcoming == 7 { -7 } else { upcoming - 7 };
        let this_week = i32::from(
            weekday.to_monday_zero_offset() - self.today.weekday().to_monday_zero_offset(),
        );
        let offsets = match occurrence {
            Occurrence::Unqualified => vec![upcoming, this_week, previous],
            Occurrence::This => vec![upcoming % 7, this_week],
            Occurrence::Next => vec![this_week + 7, upcoming, upcoming + 7],
            Occurrence::Last => vec![previous, this_week - 7],
            Occurrence::InWeek(weeks) => vec![this_week + 7 * weeks],
        };
        let mut dates: Vec<_> = offsets
            .into_iter()
            .filter_map(|days| add_days(self.today, days))
            .collect();
        if let Anchor::After(start) = anchor
            && (occurrence == Occurrence::Unqualified
                || (occurrence == Occurrence::Next && dates.first() <= Some(&start)))
        {
            dates = add_days(start, count_days_until(start))
                .into_iter()
                .collect();
        }
        dates
    }
}

fn add_days(date: Date, days: i32) -> Option<Date> {
    date.checked_add(Span::new().try_days(days).ok()?)
        .ok()
        .filter(|date| date.year() >= 0)
}

fn add_months(date: Date, months: i32) -> Option<Date> {
    date.checked_add(Span::new().try_months(months).ok()?).ok()
}

fn get_day_in_month(origin: Date, months: i32, day: i32) -> Option<Date> {
    let index = i32::from(origin.year()) * 12 + i32::from(origin.month()) - 1 + months;
    create_date(index.div_euclid(12), index.rem_euclid(12) + 1, day)
}
