//! Finds numbers in two passes: the numerals first, and then the affixes between them.

mod affixes;
pub mod chinese;
mod currency;
mod digits;
pub mod english;

pub use chinese::parse_chinese_scale;
pub use currency::parse_currency;
pub use english::parse_scale_word;

use self::affixes::{Numeral, attach_affixes, attach_fraction, parse_fraction_sign, share_scale};
use self::digits::{Literal, parse_literals};
use crate::conventions::{Conventions, DecimalMark};
use crate::lexer::{Cursor, TokenKind, Tokens};
use crate::mention::NumberMention;
use crate::number::Number;

/// Finds every number in `text`, in order and without overlap.
pub fn find_numbers(text: &str, conventions: &Conventions) -> Vec<NumberMention> {
    let tokens = Tokens::new(text);
    let mut numerals = find_numerals(&tokens, conventions.decimal_mark)
        .into_iter()
        .peekable();
    let mut complete: Vec<Numeral> = Vec::new();
    while let Some(mut numeral) = numerals.next() {
        let next_index = numerals
            .peek()
            .map_or(usize::MAX, |next| next.indices.start);
        attach_affixes(&tokens, &mut numeral, complete.last(), next_index);
        match complete.last_mut() {
            Some(previous) if is_restatement(&tokens, previous, &numeral) => {
                previous.indices.end = numeral.indices.end + 1;
                previous.mention.is_percentage |= numeral.mention.is_percentage;
            }
            Some(previous) => {
                share_scale(&tokens, previous, &numeral);
                complete.push(numeral);
            }
            None => complete.push(numeral),
        }
    }
    let to_mention = |numeral: Numeral| NumberMention {
        range: tokens.get_byte_range(&numeral.indices),
        ..numeral.mention
    };
    complete.into_iter().map(to_mention).collect()
}

/// Finds the decimal mark of each spelling that is reliable evidence of one.
pub fn find_decimal_marks(tokens: &Tokens) -> Vec<DecimalMark> {
    let mut marks = Vec::new();
    let mut cursor = tokens.get_cursor(0);
    while !cursor.is_at_end() {
        if cursor.is_digits() {
            let literals = parse_literals(&mut cursor, None);
            if let [literal] = &literals[..] {
                marks.extend(literal.evidence);
            }
        } else {
            cursor.advance();
        }
        cursor = tokens.get_cursor(cursor.index);
    }
    marks
}

/// Whether `numeral` repeats `previous` in brackets, as in `two (2)`.
fn is_restatement(tokens: &Tokens, previous: &Numeral, numeral: &Numeral) -> bool {
    previous.mention.is_in_words
        && previous.mention.value == numeral.mention.value
        && previous.indices.end + 1 == numeral.indices.start
        && tokens.get_cursor(previous.indices.end).is("(")
        && tokens.get_cursor(numeral.indices.end).is(")")
}

fn find_numerals(tokens: &Tokens, mark: Option<DecimalMark>) -> Vec<Numeral> {
    let mut numerals = Vec::new();
    let mut cursor = tokens.get_cursor(0);
    while !cursor.is_at_end() {
        let start_index = cursor.index;
        if let Some(mention) = cursor.attempt(parse_spelled_number) {
            numerals.push(Numeral {
                indices: start_index..cursor.index,
                mention,
            });
        } else if cursor.is_digits() {
            let literals = parse_literals(&mut cursor, mark);
            numerals.extend(
                literals
                    .into_iter()
                    .map(|literal| convert_literal(tokens, literal)),
            );
        } else {
            cursor = tokens.get_cursor(start_index + 1);
            continue;
        }
        if let Some(numeral) = numerals.last_mut() {
            attach_fraction(&mut cursor, numeral);
        }
        cursor = tokens.get_cursor(cursor.index);
    }
    numerals
}

/// Parses a number in English words or Chinese numerals, digits between Chinese units, or `½`.
fn parse_spelled_number(cursor: &mut Cursor) -> Option<NumberMention> {
    let start = *cursor;
    let (value, unscaled_value, is_ordinal) = match cursor.get_kind()? {
        TokenKind::Word => {
            let words = english::parse_words(cursor)?;
            (words.value, words.unscaled_value, words.is_ordinal)
        }
        TokenKind::Symbol => (
            Number::from(parse_fraction_sign(cursor)?).scale(-2),
            None,
            false,
        ),
        TokenKind::Han | TokenKind::Digits => {
            // Digits with one scale word, such as `3万`, are a literal with a suffix.
            let mut suffix = start.get_next();
            (start.is_han() || suffix.attempt(parse_chinese_scale).is_some()).then_some(())?;
            let (value, unscaled_value) = chinese::parse_numeral(cursor)?;
            let is_compound = cursor.index > suffix.index && !cursor.is_continued_by(&["."]);
            (start.is_han() || is_compound).then_some((value, unscaled_value, false))?
        }
    };
    Some(NumberMention {
        value,
        unscaled_value,
        is_ordinal,
        is_in_words: start.is_word() || start.is_han(),
        ..NumberMention::default()
    })
}

fn convert_literal(tokens: &Tokens, literal: Literal) -> Numeral {
    let parts = literal
        .parts
        .into_iter()
        .map(|part| convert_literal(tokens, part).mention);
    let mention = NumberMention {
        range: tokens.get_byte_range(&literal.indices),
        value: literal.value,
        alternatives: literal.alternative.into_iter().collect(),
        parts: parts.collect(),
        ..NumberMention::default()
    };
    Numeral {
        indices: literal.indices,
        mention,
    }
}
