//! Counts the occurrences of a JSON scalar in a text, in any of its usual notations.

use std::collections::{HashMap, HashSet};

use jiff::civil::{self, Time};
use maskwright_contract::{Context, Date, is_word_boundary};
use maskwright_normalize::{Number, NumberMention, find_dates, find_numbers, find_times};
use serde_json::Value;

/// A scalar without its notation. Scalars with equal terms state the same fact.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// The magnitude, since a text often gives the sign in words: `discount 5.00`.
    Number(Number),
    /// In lower case, without white space or punctuation.
    Text(String),
    Date(civil::Date),
    /// A local time of day, without its seconds.
    Time(Time),
}

impl Term {
    /// Two terms for a date with a time. None for a value that a text cannot contain: null, a
    /// Boolean, a blank string, a container.
    pub(super) fn list_terms(value: &Value) -> impl Iterator<Item = Term> {
        let date_and_time = value.as_str().and_then(|string| {
            let (date, time) = string.split_once('T')?;
            Some([Some(Term::parse_date(date)?), Some(Term::parse_time(time)?)])
        });
        let terms = date_and_time.unwrap_or_else(|| [Term::from_scalar(value), None]);
        terms.into_iter().flatten()
    }

    fn from_scalar(value: &Value) -> Option<Term> {
        match value {
            Value::Number(number) => {
                let digits = number.to_string();
                Some(Term::parse_number(&digits).unwrap_or(Term::Text(digits)))
            }
            Value::String(string) => (Term::parse_date(string))
                .or_else(|| Term::parse_time(string))
                .or_else(|| Term::from_string(string)),
            _ => None,
        }
    }

    fn from_string(string: &str) -> Option<Term> {
        let (letters, _) = normalize_text(string);
        (!letters.is_empty()).then_some(Term::Text(letters))
    }

    fn from_number(number: &Number) -> Term {
        Term::Number(if number.is_negative() {
            number.negate()
        } else {
            number.clone()
        })
    }

    fn from_time(time: Time) -> Term {
        Term::Time(civil::time(time.hour(), time.minute(), 0, 0))
    }

    fn parse_number(digits: &str) -> Option<Term> {
        Some(Term::from_number(&digits.parse().ok()?))
    }

    fn parse_date(string: &str) -> Option<Term> {
        Some(Term::Date(string.parse::<Date>().ok()?.into()))
    }

    /// Parses `hh:mm`, with optional seconds and UTC offset.
    fn parse_time(string: &str) -> Option<Term> {
        let time = string.strip_suffix('Z').unwrap_or(string).parse().ok();
        time.filter(|_| string.find(':') == Some(2))
            .map(Term::from_time)
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Term::Number(_))
    }
}

pub(super) struct TextIndex {
    /// The text, normalized like a [`Term::Text`].
    letters: String,
    /// The offsets in `letters` of the text's word boundaries, in ascending order.
    boundaries: Vec<usize>,
    /// For each number, date and time, how many of the text's mentions have it as a reading.
    mention_counts: HashMap<Term, usize>,
}

impl TextIndex {
    pub(super) fn new(context: Context<'_>) -> TextIndex {
        let (text, conventions) = (
            context.text.unwrap_or_default(),
            context.infer_conventions(),
        );
        let mut mention_counts = HashMap::new();
        let mut add_mention = |readings: HashSet<Term>| {
            for term in readings {
                *mention_counts.entry(term).or_default() += 1;
            }
        };
        for number in find_numbers(text, &conventions) {
            let readings = list_number_readings(&number);
            for part in &number.parts {
                add_mention(&list_number_readings(part) - &readings);
            }
            add_mention(readings);
        }
        for date in find_dates(text, &conventions) {
            add_mention(date.list_readings().map(Term::Date).collect());
        }
        for time in find_times(text, &conventions) {
            add_mention(time.list_readings().map(Term::from_time).collect());
        }
        let (letters, boundaries) = normalize_text(text);
        TextIndex {
            letters,
            boundaries,
            mention_counts,
        }
    }

    /// `term` is that of `value`.
    pub(super) fn count_occurrences(&self, term: &Term, value: &Value) -> usize {
        let count_mentions = |term: &Term| self.mention_counts.get(term).copied().unwrap_or(0);
        let Term::Text(letters) = term else {
            return count_mentions(term);
        };
        let number = value.as_str().and_then(Term::parse_number);
        (self.count_words(letters)).max(number.as_ref().map_or(0, count_mentions))
    }

    fn count_words(&self, letters: &str) -> usize {
        let is_match = |&&start: &&usize| {
            self.letters[start..].starts_with(letters)
                && (self.boundaries.binary_search(&(start + letters.len()))).is_ok()
        };
        self.boundaries.iter().filter(is_match).count()
    }
}

/// It includes the value without its scale word, since a field may be in that unit.
fn list_number_readings(number: &NumberMention) -> HashSet<Term> {
    let others = number.alternatives.iter().chain(&number.unscaled_value);
    others
        .chain([&number.value])
        .map(Term::from_number)
        .collect()
}

/// The words and numbers of `text` in lower case and concatenated, and the offsets between them.
fn normalize_text(text: &str) -> (String, Vec<usize>) {
    let (mut letters, mut boundaries) = (String::new(), Vec::new());
    for (offset, character) in text.char_indices() {
        let is_boundary = is_word_boundary(text, offset);
        if is_boundary {
            boundaries.push(letters.len());
        }
        if character.is_alphanumeric() || !is_boundary {
            letters.extend(character.to_lowercase());
        }
    }
    boundaries.push(letters.len());
    boundaries.dedup();
    (letters, boundaries)
}
