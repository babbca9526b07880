//! Finds a number, a date or a time in the input text by its value, for `x-verbatim`.
//!
//! A mention whose conventional reading is the value is preferred to one that has the value as an
//! alternative reading. Among equals, the first in the text is chosen.

use std::cell::OnceCell;
use std::ops::Range;

use maskwright_normalize::jiff::Timestamp;
use maskwright_normalize::jiff::civil::{self, Time};
use maskwright_normalize::jiff::tz::TimeZone;
use maskwright_normalize::{
    Conventions, DateMention, Number, TimeMention, find_dates, find_numbers, find_times,
};
use maskwright_schema::Format;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::words::{find_occurrence, is_word_boundary};
use crate::{Context, Date};

/// The mentions of one text. Each kind is parsed on first use. Ranges are in bytes.
pub struct MentionIndex<'a> {
    pub context: Context<'a>,
    conventions: OnceCell<Conventions>,
    numbers: OnceCell<FxHashMap<Number, Range<usize>>>,
    dates: OnceCell<Vec<DateMention>>,
    /// The times that are attached to no date.
    separate_times: OnceCell<Vec<TimeMention>>,
}

impl<'a> MentionIndex<'a> {
    pub fn new(context: Context<'a>) -> MentionIndex<'a> {
        MentionIndex {
            context,
            conventions: OnceCell::new(),
            numbers: OnceCell::new(),
            dates: OnceCell::new(),
            separate_times: OnceCell::new(),
        }
    }

    /// Finds a scalar without its schema: a number, a date or a time in any spelling, or a string
    /// as whole words, preferably in the same case.
    pub fn find_value(&self, value: &Value) -> Option<Range<usize>> {
        let string = match value {
            Value::Number(number) => return self.find_number(number, 0),
            Value::String(string) if !string.is_empty() => string,
            _ => return None,
        };
        let find_words = |text: &str, string: &str| {
            let range = find_occurrence(text, string).map(|start| start..start + string.len());
            range.filter(|it| is_word_boundary(text, it.start) && is_word_boundary(text, it.end))
        };
        let text = self.get_text();
        let mut formats = [Format::Date, Format::DateTime, Format::Time].into_iter();
        find_words(text, string)
            .or_else(|| formats.find_map(|format| self.find_temporal(string, format)))
            .or_else(|| find_words(&text.to_ascii_lowercase(), &string.to_ascii_lowercase()))
    }

    /// `scale` is the power of ten of the field's unit. The text may state that unit or omit it.
    pub fn find_number(&self, number: &serde_json::Number, scale: i32) -> Option<Range<usize>> {
        let number: Number = number.to_string().parse().ok()?;
        let ranges = self.numbers.get_or_init(|| self.index_numbers());
        let range = ranges.get(&number.scale(scale));
        range.or_else(|| ranges.get(&number)).cloned()
    }

    /// `string` is a value of `format`.
    pub fn find_temporal(&self, string: &str, format: Format) -> Option<Range<usize>> {
        match format {
            Format::Date => {
                let date = string.parse::<Date>().ok()?.into();
                Some(find_date(self.get_dates().iter(), date)?.range.clone())
            }
            Format::Time => self.find_time(format!("2000-01-01T{string}").parse().ok()?),
            Format::DateTime => self.find_instant(string.parse().ok()?),
            _ => None,
        }
    }

    fn get_text(&self) -> &'a str {
        self.context.text.unwrap_or_default()
    }

    fn get_conventions(&self) -> &Conventions {
        (self.conventions).get_or_init(|| self.context.infer_conventions())
    }

    fn get_dates(&self) -> &[DateMention] {
        (self.dates).get_or_init(|| find_dates(self.get_text(), self.get_conventions()))
    }

    fn get_separate_times(&self) -> &[TimeMention] {
        self.separate_times.get_or_init(|| {
            let attached = self.list_attached_times().map(|(_, time)| &time.range);
            let attached: FxHashSet<&Range<usize>> = attached.collect();
            let mut times = find_times(self.get_text(), self.get_conventions());
            times.retain(|time| !attached.contains(&time.range));
            times
        })
    }

    fn list_attached_times(&self) -> impl Iterator<Item = (&DateMention, &TimeMention)> {
        (self.get_dates().iter()).filter_map(|date| Some((date, date.time.as_ref()?)))
    }

    fn index_numbers(&self) -> FxHashMap<Number, Range<usize>> {
        let wholes = find_numbers(self.get_text(), self.get_conventions());
        let mentions = wholes.iter().chain(wholes.iter().flat_map(|it| &it.parts));
        let values = (mentions.clone()).map(|mention| (mention.value.clone(), mention));
        let alternatives = mentions.flat_map(|mention| {
            let fraction = mention.is_percentage.then(|| mention.value.scale(-2));
            let values = mention.alternatives.iter().cloned().chain(fraction);
            values.map(move |value| (value, mention))
        });
        let mut ranges = FxHashMap::default();
        for (value, mention) in values.chain(alternatives) {
            ranges.entry(value).or_insert_with(|| mention.range.clone());
        }
        ranges
    }

    /// `None` if the text gives a zone that is ambiguous or unknown.
    fn get_zone<'m>(&'m self, time: &'m TimeMention) -> Option<&'m TimeZone> {
        match &time.zone {
            Some(zone) => zone.as_ref().ok(),
            None => Some(&self.get_conventions().time_zone),
        }
    }

    /// Finds a time that is the same time of day in UTC as `instant`. Its offset is the one in
    /// effect on its date, or on the conventions' `today` if it has none.
    fn find_time(&self, instant: Timestamp) -> Option<Range<usize>> {
        let today = self.get_conventions().today;
        let attached = (self.list_attached_times())
            .map(|(date, time)| (date.list_readings().next().unwrap_or(today), time));
        let separate = self.get_separate_times().iter().map(|time| (today, time));
        let to_utc_time = |instant| TimeZone::UTC.to_datetime(instant).time();
        let expected = to_utc_time(instant);
        let matches = attached.chain(separate).filter_map(|(date, time)| {
            let zone = self.get_zone(time)?;
            let rank = time.list_readings().position(|reading| {
                let instant = zone.to_timestamp(date.to_datetime(reading));
                instant.is_ok_and(|it| to_utc_time(it) == expected)
            })?;
            Some((rank, time))
        });
        let (_, time) = matches.min_by_key(|(rank, time)| (*rank, time.range.start))?;
        Some(time.range.clone())
    }

    /// Finds a date that is `instant` with its attached time. A date without one may take midnight
    /// or any separate time, as in a form that has a line for each.
    fn find_instant(&self, instant: Timestamp) -> Option<Range<usize>> {
        let attached = self.list_attached_times().filter_map(|(date, time)| {
            let expected = self.compute_stated_date(instant, time)?;
            Some((date.list_readings().position(|it| it == expected)?, date))
        });
        if let Some((_, date)) = attached.min_by_key(|(rank, _)| *rank) {
            return Some(date.get_range_with_time());
        }
        let local = self.get_conventions().time_zone.to_datetime(instant);
        let separate = self.get_separate_times().iter();
        let mut expected_dates: Vec<civil::Date> = separate
            .filter_map(|time| self.compute_stated_date(instant, time))
            .chain((local.time() == Time::midnight()).then_some(local.date()))
            .collect();
        expected_dates.sort_unstable();
        expected_dates.dedup();
        let dates = self.get_dates().iter().filter(|date| date.time.is_none());
        let date = (expected_dates.into_iter()).find_map(|it| find_date(dates.clone(), it))?;
        Some(date.range.clone())
    }

    /// The date that the text must state with `time` to mean `instant`, if any does.
    fn compute_stated_date(&self, instant: Timestamp, time: &TimeMention) -> Option<civil::Date> {
        let local = self.get_zone(time)?.to_datetime(instant);
        if time.is_next_day && time.value == Ok(local.time()) {
            return local.date().yesterday().ok();
        }
        (time.list_readings().any(|it| it == local.time())).then_some(local.date())
    }
}

fn find_date<'m>(
    mut mentions: impl Iterator<Item = &'m DateMention> + Clone,
    date: civil::Date,
) -> Option<&'m DateMention> {
    let conventional = mentions.clone().find(|mention| mention.value == Ok(date));
    conventional.or_else(|| mentions.find(|mention| mention.list_readings().any(|it| it == date)))
}
