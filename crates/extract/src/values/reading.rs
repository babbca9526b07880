//! Reads a spelling as a value of a field, exactly or not at all.

use std::ops::Range;

use jiff::Timestamp;
use maskwright_contract::to_line;
use maskwright_normalize::{Number, find_numbers, parse_date, parse_number};

use super::field::{Field, FieldKind};
use super::fold::decompose;
use super::mentions::{Mention, list_mentions};
use super::source::Source;
use super::spelling::Spelling;

pub(crate) struct Reading {
    /// The value as JSON. The error is a message for the user, such as that a date does not exist.
    pub json: Result<String, String>,
    /// Where the text gives the value.
    pub spans: Vec<Range<usize>>,
}

/// `None` if `spelling` is no value of the field's kind. `mentions` are the field's.
pub(crate) fn read_spelling(
    field: &Field,
    spelling: &Spelling,
    source: &Source<'_>,
    mentions: &[Mention],
) -> Option<Reading> {
    let mut reading = match field.kind {
        // A string that the schema allows stays one, unless it is exactly an amount.
        FieldKind::Number
            if field.allows_string
                && spelling.is_quoted
                && parse_number(&spelling.value, source.get_conventions()).is_err() =>
        {
            let reading = read_string(spelling, source);
            return Some(Reading {
                json: reading.json.map(|it| to_line(&it)),
                ..reading
            });
        }
        FieldKind::Number => read_number(field, spelling, source, mentions)?,
        kind if kind.is_temporal() => read_date(field, spelling, source, mentions)?,
        FieldKind::Other | FieldKind::Boolean if !spelling.is_quoted => {
            let number = parse_number(&spelling.value, source.get_conventions()).ok()?;
            return Some(Reading {
                json: Ok(keep_digits(spelling, number.to_string())),
                spans: Vec::new(),
            });
        }
        _ => read_string(spelling, source),
    };
    if field.kind != FieldKind::Number {
        reading.json = reading.json.map(|it| to_line(&it));
    }
    Some(reading)
}

/// The first range of `source` that gives `json`, which is a value of `field`.
pub(crate) fn find_value(field: &Field, json: &str, source: &Source<'_>) -> Option<Range<usize>> {
    let spelling = Spelling::new(json.as_bytes(), json.as_bytes());
    let mentions = field
        .kind
        .is_normalized()
        .then(|| list_mentions(field, source));
    let reading = read_spelling(field, &spelling, source, &mentions.unwrap_or_default())?;
    reading.spans.into_iter().next()
}

/// The mention that a value stands for. Each of `keys` is a form of that value, the fullest first.
fn match_mention(mentions: &[Mention], keys: &[&str]) -> Option<Reading> {
    let value = keys[0];
    let list_spans = |test: &dyn Fn(&Mention) -> bool| {
        let spans = Vec::from_iter(
            mentions
                .iter()
                .filter(|it| test(it))
                .map(|it| it.range.clone()),
        );
        (!spans.is_empty()).then_some(spans)
    };
    let keep_value = |spans| Reading {
        json: Ok(value.to_owned()),
        spans,
    };
    let find_alias = |key: &&str| {
        let mention = mentions
            .iter()
            .find(|it| it.aliases.iter().any(|it| it == key))?;
        Some(Reading::from_mention(mention))
    };
    (list_spans(&|it| it.value.as_deref() == Ok(value)).map(keep_value))
        .or_else(|| find_alias(&value))
        .or_else(|| list_spans(&|it| it.alternatives.iter().any(|it| it == value)).map(keep_value))
        .or_else(|| keys[1..].iter().find_map(find_alias))
}

/// The model's spelling if it is JSON for `value`, so that `4.50` keeps its zero.
fn keep_digits(spelling: &Spelling, value: String) -> String {
    let is_json = serde_json::from_str::<serde_json::Number>(&spelling.value).is_ok();
    match is_json
        && spelling
            .value
            .parse::<Number>()
            .is_ok_and(|it| it.to_string() == value)
    {
        true => spelling.value.clone(),
        false => value,
    }
}

fn read_number(
    field: &Field,
    spelling: &Spelling,
    source: &Source<'_>,
    mentions: &[Mention],
) -> Option<Reading> {
    let text = &spelling.value;
    let value = match text.parse::<Number>() {
        Ok(number) => number.to_string(),
        // A unit may follow, as in `12 kg`.
        Err(_) => {
            match &list_mentions(field, &Source::new(text, source.get_conventions().clone()))[..] {
                [only] => only.value.clone().ok()?,
                // The groups of `1 234` follow as mentions of their own.
                _ => parse_number(text, source.get_conventions())
                    .ok()?
                    .to_string(),
            }
        }
    };
    let mut reading = match_mention(mentions, &[&value]).unwrap_or(Reading {
        json: Ok(value),
        spans: Vec::new(),
    });
    reading.json = reading.json.map(|it| keep_digits(spelling, it));
    Some(reading)
}

fn read_date(
    field: &Field,
    spelling: &Spelling,
    source: &Source<'_>,
    mentions: &[Mention],
) -> Option<Reading> {
    let text = &spelling.value;
    // A model ends a time with `Z` whatever the zone is. A text that has the `Z` is matched as a span.
    let local_text = text.strip_suffix('Z').unwrap_or(text);
    let mut conventions = source.get_conventions().clone();
    let text_zone = source
        .get_times()
        .iter()
        .find_map(|it| it.zone.clone()?.ok());
    conventions.time_zone = text_zone.unwrap_or(conventions.time_zone);
    let own_source = Source::new(local_text, conventions);
    let own = <[Mention; 1]>::try_from(list_mentions(field, &own_source))
        .ok()
        .map(|[it]| it);
    // The mention has the context that a copy lacks, such as the month of `the 3rd to the 7th of May`.
    let list_groups = |text: &str| {
        Vec::from_iter(
            text.split(|it: char| !it.is_numeric())
                .filter(|it| !it.is_empty())
                .map(str::len),
        )
    };
    let mut spans = source.list_spans(text);
    // `1/12/2021` has the digits of `11/2/2021`.
    spans.retain(|span| list_groups(&source.text[span.clone()]) == list_groups(text));
    for span in spans {
        let overlaps = |it: &&Mention| it.range.start < span.end && span.start < it.range.end;
        let is_own = |it: &&Mention| own.as_ref().is_some_and(|own| own.aliases == it.aliases);
        let mut overlapping = mentions.iter().filter(overlaps);
        if let Some(mention) = overlapping
            .clone()
            .find(is_own)
            .or_else(|| overlapping.next())
        {
            return Some(Reading::from_mention(mention));
        }
    }
    let own = own?;
    // The model may have converted the text's time to another zone.
    if let Ok(instant) = text.parse::<Timestamp>()
        && let Some(mention) = mentions.iter().find(|it| {
            it.value
                .as_ref()
                .is_ok_and(|it| it.parse().ok() == Some(instant))
        })
    {
        return Some(Reading::from_mention(mention));
    }
    let matched = own.value.as_deref().ok().and_then(|value| {
        let yearless = value.get(4..).filter(|_| field.kind == FieldKind::Date);
        let keys = [value]
            .into_iter()
            .chain(own.aliases.iter().map(String::as_str))
            .chain(yearless);
        match_mention(mentions, &Vec::from_iter(keys))
    });
    Some(matched.unwrap_or(Reading {
        json: own.value,
        spans: Vec::new(),
    }))
}

/// Restores the accents, quotes and backslashes that a copy has lost.
fn read_string(spelling: &Spelling, source: &Source<'_>) -> Reading {
    let Some((spans, view)) = source.find_span(spelling) else {
        return Reading {
            json: Ok(spelling.value.clone()),
            spans: Vec::new(),
        };
    };
    let strip = |text: &str| {
        String::from_iter(
            text.chars()
                .flat_map(decompose)
                .filter(|it| !"\"\\".contains(*it)),
        )
    };
    let core = view.trim_matches(|it: char| !it.is_alphanumeric());
    let mut originals = spans.iter().map(|span| &source.text[span.clone()]);
    let value = match source.text.contains(view) {
        true => view.to_owned(),
        false => (originals.find(|it| strip(it) == strip(core))).map_or_else(
            || spelling.value.clone(),
            |original| view.replacen(core, original, 1),
        ),
    };
    Reading {
        json: Ok(value),
        spans,
    }
}

impl Reading {
    fn from_mention(mention: &Mention) -> Reading {
        Reading {
            json: mention.value.clone(),
            spans: vec![mention.range.clone()],
        }
    }

    /// Other JSON for the same value, for a schema that refuses `json`.
    pub fn list_respellings(
        &self,
        field: &Field,
        spelling: &Spelling,
        source: &Source<'_>,
    ) -> Vec<String> {
        let number = self
            .json
            .as_ref()
            .ok()
            .and_then(|it| it.parse::<Number>().ok());
        let mut respellings = Vec::from_iter(number.map(|it| it.to_string()));
        if spelling.is_quoted && !field.kind.is_normalized() {
            let text = spelling.value.trim();
            respellings.extend([to_line(&spelling.value), to_line(text)]);
            respellings
                .extend(parse_date(text, source.get_conventions()).map(|it| format!("\"{it}\"")));
            let choices = field
                .choices
                .iter()
                .filter(|it| is_same_value(it, text, source));
            if let [only] = Vec::from_iter(choices)[..] {
                respellings.push(to_line(only));
            }
        }
        respellings
    }
}

/// Whether two strings differ only in case, separators and the spelling of their numbers, as
/// `two (2) years` and `2 years` do.
pub(crate) fn is_same_value(first: &str, second: &str, source: &Source<'_>) -> bool {
    let strip_separators = |text: &str| {
        let is_digit = |offset: Option<usize>| {
            offset
                .and_then(|it| text.as_bytes().get(it))
                .is_some_and(u8::is_ascii_digit)
        };
        let kept = text
            .char_indices()
            .filter(|&(offset, character)| match character {
                '.' | ',' | '/' | ':' => {
                    is_digit(offset.checked_sub(1)) && is_digit(Some(offset + 1))
                }
                // A phone number has its hyphens anywhere, but `1-2` is not `12`.
                '-' if is_digit(offset.checked_sub(1)) && is_digit(Some(offset + 1)) => {
                    text.matches(char::is_numeric).count() < 7
                }
                '-' => offset == 0 || offset + 1 == text.len(),
                _ => !(character.is_whitespace() || "_()".contains(character)),
            });
        String::from_iter(kept.flat_map(|(_, it)| decompose(it))).to_lowercase()
    };
    let respell_numbers = |text: &str| {
        let (mut respelled, mut end, mut last_value) = (String::new(), 0, None);
        for number in find_numbers(text, source.get_conventions()) {
            let gap = strip_separators(&text[end..number.range.start]);
            // A contract repeats a number in words as digits.
            if !(gap.is_empty() && last_value.as_ref() == Some(&number.value)) {
                let percent_sign = if number.is_percentage { "%" } else { "" };
                respelled += &format!("{gap} {}{percent_sign} ", number.value);
            }
            (end, last_value) = (
                number.range.end,
                Some(number.value).filter(|_| number.is_in_words),
            );
        }
        respelled + &strip_separators(&text[end..])
    };
    strip_separators(first) == strip_separators(second)
        || respell_numbers(first) == respell_numbers(second)
}
