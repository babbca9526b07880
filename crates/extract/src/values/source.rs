//! A record's text, indexed to find the values that it holds.

use std::ops::Range;
use std::sync::OnceLock;

use maskwright_contract::is_word_boundary;
use maskwright_normalize::{
    Conventions, DateMention, NumberMention, TimeMention, find_dates, find_numbers, find_times,
};
use memchr::memmem;

use super::fold::{fold, push_folded};
use super::spelling::Spelling;

/// Each index is built when it is first needed.
pub(crate) struct Source<'t> {
    pub text: &'t str,
    given_conventions: Conventions,
    conventions: OnceLock<Conventions>,
    folded: OnceLock<FoldedText>,
    numbers: OnceLock<Vec<NumberMention>>,
    dates: OnceLock<Vec<DateMention>>,
    times: OnceLock<Vec<TimeMention>>,
}

struct FoldedText {
    text: String,
    /// For each byte, the offset of its character in the source.
    offsets: Vec<usize>,
}

impl<'t> Source<'t> {
    pub fn new(text: &'t str, conventions: Conventions) -> Source<'t> {
        Source {
            text,
            given_conventions: conventions,
            conventions: OnceLock::new(),
            folded: OnceLock::new(),
            numbers: OnceLock::new(),
            dates: OnceLock::new(),
            times: OnceLock::new(),
        }
    }

    /// The given conventions, with what the text itself settles.
    pub fn get_conventions(&self) -> &Conventions {
        (self.conventions).get_or_init(|| self.given_conventions.for_document(self.text))
    }

    pub fn get_numbers(&self) -> &[NumberMention] {
        (self.numbers).get_or_init(|| find_numbers(self.text, self.get_conventions()))
    }

    pub fn get_dates(&self) -> &[DateMention] {
        (self.dates).get_or_init(|| find_dates(self.text, self.get_conventions()))
    }

    pub fn get_times(&self) -> &[TimeMention] {
        (self.times).get_or_init(|| find_times(self.text, self.get_conventions()))
    }

    pub fn has_number_or_date(&self) -> bool {
        !(self.get_numbers().is_empty()
            && self.get_dates().is_empty()
            && self.get_times().is_empty())
    }

    /// Whether a number of the text has `digits` as its first groups, such as `1,234` of `1,234.50`.
    pub fn has_number_prefix(&self, digits: &str) -> bool {
        self.get_numbers().iter().any(|number| {
            let rest = self.text[number.range.clone()].split_once(digits);
            let is_digit = |it: char| it.is_ascii_digit();
            rest.is_some_and(|(before, after)| {
                !before.contains(is_digit) && !after.starts_with(is_digit)
            })
        })
    }

    fn get_folded(&self) -> &FoldedText {
        self.folded.get_or_init(|| {
            let (mut text, mut offsets) = (String::new(), Vec::new());
            for (offset, character) in self.text.char_indices() {
                push_folded(character, &mut text);
                offsets.resize(text.len(), offset);
            }
            FoldedText { text, offsets }
        })
    }

    /// A currency or a unit may touch its number, as in `RM5.20` and `10kg`.
    fn is_boundary(&self, offset: usize) -> bool {
        let (before, after) = self.text.split_at(offset);
        let changes_class = |left: char, right: char| {
            left.is_alphanumeric()
                && right.is_alphanumeric()
                && left.is_numeric() != right.is_numeric()
        };
        let pair = before.chars().next_back().zip(after.chars().next());
        is_word_boundary(self.text, offset)
            || pair.is_some_and(|(left, right)| changes_class(left, right))
    }

    /// Each range that starts a word and has the letters and digits of `string`.
    fn list_prefixes(&self, string: &str) -> Vec<Range<usize>> {
        let (folded, needle) = (self.get_folded(), fold(string));
        if needle.is_empty() {
            return Vec::new();
        }
        // Occurrences may overlap, as `Anna` does with `ann A` in `Joann Anna`.
        let finder = memmem::Finder::new(&needle);
        let find_from =
            |offset: usize| Some(offset + finder.find(&folded.text.as_bytes()[offset..])?);
        let ranges = std::iter::successors(find_from(0), |it| find_from(it + 1)).map(|start| {
            let last = folded.offsets[start + needle.len() - 1];
            folded.offsets[start]..self.text.ceil_char_boundary(last + 1)
        });
        ranges
            .filter(|range| self.is_boundary(range.start))
            .collect()
    }

    /// The occurrences of `string` as whole words, whatever their case, accents and punctuation.
    pub fn list_spans(&self, string: &str) -> Vec<Range<usize>> {
        let mut spans = self.list_prefixes(string);
        for span in &mut spans {
            // A decomposed accent follows its letter.
            let rest = &self.text[span.end..];
            span.end += rest.len()
                - rest
                    .trim_start_matches(|it| ('\u{300}'..='\u{36f}').contains(&it))
                    .len();
        }
        spans.retain(|span| self.is_boundary(span.end));
        // A symbol, such as `€`, has no letters to search for.
        if spans.is_empty() && !string.trim().is_empty() && !string.contains(char::is_alphanumeric)
        {
            spans.extend(
                self.text
                    .match_indices(string)
                    .map(|(start, it)| start..start + it.len()),
            );
        }
        spans
    }

    /// The occurrences of the first view of `spelling` that has any, and that view.
    pub fn find_span<'s>(&self, spelling: &'s Spelling) -> Option<(Vec<Range<usize>>, &'s str)> {
        let mut views = spelling
            .list_views()
            .map(|view| (self.list_spans(view), view));
        views.find(|(spans, _)| !spans.is_empty())
    }

    /// Whether some span starts with `spelling`.
    pub fn has_span_prefix(&self, spelling: &Spelling) -> bool {
        let partial = &spelling.partial_character[..];
        spelling.list_views().any(|view| {
            if !view.contains(char::is_alphanumeric) {
                let start = [view.trim_start_matches('\\').as_bytes(), partial].concat();
                return memmem::find(self.text.as_bytes(), &start).is_some();
            }
            self.list_prefixes(view).iter().any(|range| {
                let rest = &self.text.as_bytes()[range.end..];
                // Some punctuation may come before the next character.
                partial.is_empty()
                    || memmem::find(&rest[..rest.len().min(partial.len() + 4)], partial).is_some()
            })
        })
    }

    /// Whether `string`, which ends in a quote, occurs outside any quotation, so that this quote
    /// cannot close it.
    pub fn has_inner_quote(&self, string: &str) -> bool {
        let is_unquoted = |(start, _): (usize, &str)| {
            let line = self.text[..start].rsplit('\n').next().unwrap_or_default();
            line.matches('"').count().is_multiple_of(2) && !line.ends_with('"')
        };
        let mut occurrences = self.text.match_indices(string).peekable();
        string.len() > 1 && occurrences.peek().is_some() && occurrences.all(is_unquoted)
    }
}
