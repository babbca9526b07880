//! A date as written, before the conventions give it a value.

use jiff::civil::{Date, Weekday};

use crate::conventions::DateOrder;
use crate::lexer::Cursor;
use crate::mention::DateKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Year {
    Full(i32),
    TwoDigit(i32),
    /// A count of years from today's: 1 for `明年`.
    Relative(i32),
}

/// The fields of a calendar date, which are not validated yet.
#[derive(Clone, Copy, Default)]
pub struct Fields {
    pub year: Option<Year>,
    pub month: Option<i32>,
    pub day: i32,
    /// The order that an all-digit spelling was read in, where it has several.
    pub order: Option<DateOrder>,
}

impl Fields {
    pub fn new(year: Option<Year>, month: Option<i32>, day: i32) -> Self {
        Self {
            year,
            month,
            day,
            order: None,
        }
    }

    /// Whether some year and month have this day.
    pub fn is_possible(&self) -> bool {
        let year = match self.year {
            Some(Year::Full(year)) => year,
            Some(Year::TwoDigit(year)) => 2000 + year,
            _ => 2000,
        };
        create_date(year, self.month.unwrap_or(1), self.day).is_some()
    }
}

pub fn create_date(year: i32, month: i32, day: i32) -> Option<Date> {
    let year = i16::try_from(year).ok().filter(|&year| year >= 0)?;
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// Which occurrence of a weekday is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occurrence {
    Unqualified,
    This,
    Next,
    Last,
    /// In the calendar week this many weeks from today's: 1 for `下周三`.
    InWeek(i32),
}

#[derive(Clone)]
pub enum Expression {
    /// A calendar date, with one reading for each date order that fits its form.
    Calendar {
        readings: Vec<Fields>,
        weekday: Option<Weekday>,
    },
    /// A distance from today.
    Offset { months: i32, days: i32 },
    /// A day of the month that is `months` from today's.
    DayInMonth { months: i32, day: i32 },
    /// `days` after an occurrence of a weekday.
    Weekday {
        weekday: Weekday,
        occurrence: Occurrence,
        days: i32,
    },
}

impl Expression {
    pub fn from_fields(year: Option<Year>, month: Option<i32>, day: i32) -> Self {
        Self::Calendar {
            readings: vec![Fields::new(year, month, day)],
            weekday: None,
        }
    }

    pub fn from_days(days: i32) -> Self {
        Self::Offset { months: 0, days }
    }

    pub fn from_weekday(weekday: Weekday, occurrence: Occurrence) -> Self {
        Self::Weekday {
            weekday,
            occurrence,
            days: 0,
        }
    }

    /// Returns the first reading of a calendar date.
    pub fn get_fields(&self) -> Option<Fields> {
        match self {
            Self::Calendar { readings, .. } => readings.first().copied(),
            _ => None,
        }
    }

    pub fn get_kind(&self) -> DateKind {
        match (
            self,
            self.get_fields().map(|fields| (fields.year, fields.month)),
        ) {
            (Self::Weekday { .. }, _) => DateKind::Weekday,
            (_, None | Some((Some(Year::Relative(_)), _))) => DateKind::Relative,
            (_, Some((_, None))) => DateKind::DayOnly,
            (_, Some((None, _))) => DateKind::Yearless,
            _ => DateKind::Full,
        }
    }
}

/// Whether the tokens from `start` to `end` are the whole text, or follow a word that announces a
/// date. A spelling that is usually something else, such as `3/4`, is a date only then.
pub fn is_date_expected(start: Cursor, end: Cursor) -> bool {
    #[rustfmt::skip]
    const CUES: &[&str] = &[
        "on", "from", "until", "till", "til", "since", "by", "before", "after", "between", "due",
        "date", "dated", "starting", "arrive", "arriving", "arrival", "leave", "leaving", "depart",
        "departing", "departure", "expires", "deadline", "期", "于",
    ];
    let label_end = start
        .get_previous()
        .filter(|previous| previous.is(":"))
        .unwrap_or(start);
    (start.index == 0 && end.is_at_end()) || label_end.is_after(CUES)
}

/// Whether the token at `cursor` cannot be a noun that the number before it counts or ranks, as
/// `floor` does in `the 3rd floor`.
pub fn is_phrase_boundary(cursor: Cursor) -> bool {
    #[rustfmt::skip]
    const FUNCTION_WORDS: &[&str] = &[
        "to", "until", "till", "til", "through", "thru", "and", "or", "but", "for", "at", "around",
        "about", "by", "in", "on", "from", "with", "if", "so", "as", "then", "because", "when",
        "instead", "please", "thanks", "i", "we", "you", "it", "there", "is", "was", "will",
        "would", "works", "inclusive", "onwards", "arriving", "leaving", "departing", "checking",
        "staying", "after", "before", "between", "too",
    ];
    let starts_compound = cursor.is_attached() && cursor.is("-") && cursor.get_next().is_word();
    let is_quantity =
        cursor.is_any(&["%", "$", "€", "£"]) || cursor.is_continued_by(&[".", ":", "/"]);
    if cursor.is_word() {
        cursor.is_any(FUNCTION_WORDS)
    } else {
        !starts_compound && !is_quantity && !cursor.is_han()
    }
}
