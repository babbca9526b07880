//! The tokens whose characters are in a class, by bitset arithmetic.

use std::sync::Arc;

use super::bitset;
use super::content::{Content, Occurrences, WIDE_CHUNK_LENGTH};
use crate::decoder::{Encoding, Ending, LAST_CHAR, decode_as};
use crate::pattern::{Class, Ranges};
use crate::support::Map;
use crate::token::TokenId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum CharacterPosition {
    First,
    Later,
}

/// The memo tables for one [`Content`].
#[derive(Default)]
pub(crate) struct ClassTokens {
    classes: Map<(CharacterPosition, Class), Arc<[u32]>>,
    wide_mismatches: Map<(CharacterPosition, Ranges), Vec<u32>>,
}

impl ClassTokens {
    /// The open tokens whose first character, or all of whose later ones, are in `class`. Part of a
    /// UTF-8 character counts if it can be completed within the class; part of an escape is
    /// ignored. `get_text` returns the bytes that `content` was built from. Adds the size of new
    /// entries to `byte_count`.
    pub fn find_tokens<'a>(
        &mut self,
        content: &Content,
        get_text: impl Fn(TokenId) -> &'a [u8],
        position: CharacterPosition,
        class: &Class,
        byte_count: &mut usize,
    ) -> Arc<[u32]> {
        let key = (position, class.clone());
        if let Some(known) = self.classes.get(&key) {
            return known.clone();
        }
        let (occurrences, initial) = match position {
            CharacterPosition::First => (&content.first, &content.first.wide[..]),
            CharacterPosition::Later => (&content.later, &*content.open),
        };
        let entry_bytes = 4 * initial.len() + 8 * class.wide.len();
        let mismatches: &[u32] = match class.wide[..] {
            [] => &occurrences.wide,
            [(128, LAST_CHAR)] => &[],
            _ => {
                (self.wide_mismatches.entry((position, class.wide.clone()))).or_insert_with(|| {
                    *byte_count += entry_bytes;
                    find_wide_mismatches(occurrences, &class.wide, |token| {
                        are_wide_characters_allowed(
                            content.encoding,
                            get_text(token),
                            position,
                            &class.wide,
                        )
                    })
                })
            }
        };
        let mut tokens = Arc::<[u32]>::from(initial);
        let bits = Arc::make_mut(&mut tokens);
        bitset::combine(bits, mismatches, |a, b| a & !b);
        match position {
            CharacterPosition::First => occurrences.for_each_bitset(class.ascii, |other| {
                bitset::combine(bits, other, |a, b| a | b)
            }),
            CharacterPosition::Later => occurrences.for_each_bitset(!class.ascii, |other| {
                bitset::combine(bits, other, |a, b| a & !b)
            }),
        }
        *byte_count += entry_bytes;
        self.classes.insert(key, tokens.clone());
        tokens
    }
}

/// The tokens of `occurrences` that have a character beyond ASCII that is not in `ranges`.
/// `check_token` decides a token whose span is only partly within them.
fn find_wide_mismatches(
    occurrences: &Occurrences,
    ranges: &[(u32, u32)],
    check_token: impl Fn(TokenId) -> bool,
) -> Vec<u32> {
    let mut mismatches = vec![0; occurrences.wide.len()];
    let chunks = occurrences.wide_spans.chunks(WIDE_CHUNK_LENGTH);
    for (chunk, &cover) in chunks.zip(&occurrences.wide_chunks) {
        let ranges = &ranges[ranges.partition_point(|range| range.1 < cover.0)..];
        let ranges = &ranges[..ranges.partition_point(|range| range.0 <= cover.1)];
        if check_span(ranges, cover) == Some(true) {
            continue;
        }
        for &(token, span) in chunk {
            if !check_span(ranges, span).unwrap_or_else(|| check_token(token)) {
                bitset::insert_all(&mut mismatches, &[token]);
            }
        }
    }
    mismatches
}

/// Whether `span` is within `ranges` or disjoint from them; `None` if it is neither.
#[inline]
fn check_span(ranges: &[(u32, u32)], (low, high): (u32, u32)) -> Option<bool> {
    match ranges.get(ranges.partition_point(|range| range.1 < low)) {
        Some(range) if range.0 <= low && high <= range.1 => Some(true),
        Some(range) if range.0 <= high => None,
        _ => Some(false),
    }
}

fn are_wide_characters_allowed(
    encoding: Encoding,
    token: &[u8],
    position: CharacterPosition,
    ranges: &[(u32, u32)],
) -> bool {
    let mut count = 0;
    let mut fits = |span: (u32, u32)| {
        count += 1;
        (count == 1) != (position == CharacterPosition::First)
            || span.0 < 128
            || check_span(ranges, span) != Some(false)
    };
    let ending = decode_as(encoding, token, |character| fits((character, character)));
    matches!(ending, Ending::Open(decoder) if !decoder.is_utf8() || fits(decoder.get_ranges()[0]))
}
