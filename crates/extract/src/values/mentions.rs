//! The numbers, dates or times of a text, as values of one field.

use std::collections::HashSet;
use std::ops::Range;

use jiff::civil::{Date, Time};
use maskwright_normalize::{DateError, DateKind, DateMention, NumberMention, TimeMention};

use super::field::{Field, FieldKind};
use super::source::Source;

/// A date without a time is combined with up to this many times from elsewhere in its text.
const MAX_SEPARATE_TIMES: usize = 4;

pub(crate) struct Mention {
    pub range: Range<usize>,
    /// In the schema's form, without quotes. The error is a message for the user.
    pub value: Result<String, String>,
    /// Other readings, which stand if the model chooses them.
    pub alternatives: Vec<String>,
    /// What a model writes for `value` when it leaves a part to code: a number without its scale
    /// word, a time without its offset, or `-MM-DD` for a date whose text has no year.
    pub aliases: Vec<String>,
}

pub(crate) fn list_mentions(field: &Field, source: &Source<'_>) -> Vec<Mention> {
    let dates = || source.get_dates().iter();
    match field.kind {
        FieldKind::Number => {
            let numbers = source.get_numbers().iter();
            let parts = numbers.clone().flat_map(|it| &it.parts);
            (numbers
                .chain(parts)
                .map(|it| convert_number(it, field.scale, source.text)))
            .collect()
        }
        FieldKind::Time => {
            let today = source.get_conventions().today;
            let convert = |time: &TimeMention| {
                let date = dates().find(|it| it.time.as_ref() == Some(time));
                let date = date.and_then(|it| it.value.clone().ok()).unwrap_or(today);
                let mut mention = convert_time(time, date, source);
                let texts = mention.value.iter_mut().chain(&mut mention.aliases);
                texts.for_each(|it| *it = it.split_once('T').map_or("", |it| it.1).to_owned());
                mention
            };
            source.get_times().iter().map(convert).collect()
        }
        FieldKind::DateTime => {
            let attached = HashSet::<_>::from_iter(
                dates().filter_map(|it| Some(it.time.as_ref()?.range.start)),
            );
            let separate = source
                .get_times()
                .iter()
                .filter(|it| !attached.contains(&it.range.start));
            let separate = Vec::from_iter(separate.take(MAX_SEPARATE_TIMES));
            dates()
                .flat_map(|it| convert_date_time(it, &separate, source))
                .collect()
        }
        _ => dates().map(convert_date).collect(),
    }
}

fn convert_number(number: &NumberMention, scale: i32, text: &str) -> Mention {
    let scaled_value = number.value.scale(-scale);
    let mut alternatives = number.alternatives.clone();
    alternatives.extend(number.is_percentage.then(|| number.value.scale(-2)));
    let digits = text[number.range.clone()].trim_matches(|it: char| !it.is_ascii_digit());
    let mut aliases = Vec::from_iter(number.unscaled_value.clone());
    aliases.extend(digits.parse().ok().filter(|_| !number.value.is_negative()));
    // Without a scale word, the text may already be in the field's unit.
    let value = if number.unscaled_value.is_some() {
        aliases.push(number.value.clone());
        scaled_value
    } else {
        alternatives.push(scaled_value);
        number.value.clone()
    };
    // One digit may be a count of the model's own: 2 people who want a house for $2 million.
    aliases.retain(|it| it.to_string().len() > 1);
    Mention {
        range: number.range.clone(),
        value: Ok(value.to_string()),
        alternatives: alternatives.iter().map(ToString::to_string).collect(),
        aliases: aliases.iter().map(ToString::to_string).collect(),
    }
}

/// A message never holds a value from the text.
fn describe_date_error(error: &DateError) -> String {
    match error {
        DateError::Impossible { .. } => "must be a real date, and the text gives one that does not exist",
        DateError::Ambiguous { .. } => {
            "must have one reading, and the text's date has several; pass --date-order dmy, mdy or ymd"
        }
    }
    .to_owned()
}

fn convert_date(date: &DateMention) -> Mention {
    let aliases = match &date.value {
        Err(DateError::Ambiguous { readings, .. }) => {
            readings.iter().map(ToString::to_string).collect()
        }
        Ok(value) if date.kind == DateKind::Yearless => vec![value.strftime("-%m-%d").to_string()],
        _ => Vec::new(),
    };
    Mention {
        range: date.range.clone(),
        value: date
            .value
            .as_ref()
            .map(ToString::to_string)
            .map_err(describe_date_error),
        alternatives: date.alternatives.iter().map(ToString::to_string).collect(),
        aliases,
    }
}

fn convert_time(time: &TimeMention, date: Date, source: &Source<'_>) -> Mention {
    let conventions = source.get_conventions();
    let value = match time.to_date_time(date, conventions) {
        Ok(_) if time.zone.is_none() && conventions.time_zone.is_unknown() => Err(
            "must have a time zone, which neither the text nor the system gives; pass --time-zone",
        ),
        Ok(value) => Ok(value.to_string()),
        Err(_) => Err(
            "must be one instant, and the text's time does not exist, occurs twice or has an ambiguous zone",
        ),
    };
    Mention {
        range: time.range.clone(),
        value: value.map_err(str::to_owned),
        alternatives: Vec::new(),
        aliases: Vec::from_iter(
            time.value
                .iter()
                .map(|&it| date.to_datetime(it).to_string()),
        ),
    }
}

fn convert_date_time(
    date: &DateMention,
    separate_times: &[&TimeMention],
    source: &Source<'_>,
) -> Vec<Mention> {
    let Ok(day) = date.value else {
        return vec![convert_date(date)];
    };
    let midnight = TimeMention {
        range: date.range.clone(),
        value: Ok(Time::midnight()),
        alternative: None,
        is_next_day: false,
        zone: None,
    };
    let mut times = date
        .time
        .as_ref()
        .map_or(separate_times.to_vec(), |it| vec![it]);
    if times.is_empty() {
        times.push(&midnight);
    }
    let convert = |time| Mention {
        range: date.get_range_with_time(),
        ..convert_time(time, day, source)
    };
    times.into_iter().map(convert).collect()
}
