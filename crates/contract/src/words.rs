//! Word boundaries in texts and identifiers, and the occurrence of a string that a span refers to.

use aho_corasick::AhoCorasick;
use unicode_general_category::{GeneralCategory, get_general_category};

/// Splits `text` before each upper-case letter that follows a lower-case one, and between any two
/// characters for which `is_extra_boundary` returns true. No part is empty.
///
/// ```
/// use maskwright_contract::split_camel_case;
///
/// let parts = split_camel_case("inPrintURL2", |_, right| right.is_numeric());
/// assert_eq!(Vec::from_iter(parts), ["in", "Print", "URL", "2"]);
/// ```
pub fn split_camel_case(
    mut text: &str,
    is_extra_boundary: impl Fn(char, char) -> bool,
) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut pairs = text.chars().zip(text.char_indices().skip(1));
        let boundary = pairs.find(|&(left, (_, right))| {
            (left.is_lowercase() && right.is_uppercase()) || is_extra_boundary(left, right)
        });
        let part;
        (part, text) = text.split_at(boundary.map_or(text.len(), |(_, (offset, _))| offset));
        (!part.is_empty()).then_some(part)
    })
}

/// Whether the byte `offset` of `text` is outside every word and every number, such as `1,280.50`.
/// In a script that has no spaces between words, each character counts as a word.
pub fn is_word_boundary(text: &str, offset: usize) -> bool {
    let (mut before, mut after) = (text[..offset].chars().rev(), text[offset..].chars());
    let (Some(left), Some(right)) = (before.next(), after.next()) else {
        return true;
    };
    let is_digit = |character: Option<char>| character.is_some_and(|it| it.is_ascii_digit());
    match (left, right) {
        ('.' | ',', '0'..='9') => !is_digit(before.next()),
        ('0'..='9', '.' | ',') => !is_digit(after.next()),
        _ => !(is_mark(right) || (is_word_character(left) && is_word_character(right))),
    }
}

fn is_mark(character: char) -> bool {
    matches!(
        get_general_category(character),
        GeneralCategory::NonspacingMark | GeneralCategory::SpacingMark
    )
}

fn is_word_character(character: char) -> bool {
    // Thai and Lao, Myanmar, Khmer, kana and Han, and the later Han blocks.
    let is_unspaced_script = matches!(
        character,
        '\u{e00}'..='\u{eff}'
            | '\u{1000}'..='\u{109f}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{3005}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{3ffff}'
    );
    (character.is_alphanumeric() || is_mark(character)) && !is_unspaced_script
}

/// The byte offset of the first occurrence of `string` in `text` among those that split the fewest
/// words.
pub(crate) fn find_occurrence(text: &str, string: &str) -> Option<usize> {
    let count_split_words = |start: usize| {
        let offsets = [start, start + string.len()].into_iter();
        offsets.filter(|&it| !is_word_boundary(text, it)).count()
    };
    let first = text.find(string)?;
    let (mut best, mut min_count) = (first, count_split_words(first));
    if min_count == 0 {
        return Some(first);
    }
    // Occurrences may overlap, and restarting `find` after each one would take quadratic time.
    let Ok(searcher) = AhoCorasick::builder()
        .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
        .build([string])
    else {
        return Some(first);
    };
    for occurrence in searcher.find_overlapping_iter(text) {
        match count_split_words(occurrence.start()) {
            0 => return Some(occurrence.start()),
            count if count < min_count => (best, min_count) = (occurrence.start(), count),
            _ => {}
        }
    }
    Some(best)
}
