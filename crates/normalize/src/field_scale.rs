//! The unit that a field names for its number.

use crate::lexer::{Cursor, TokenKind, Tokens};
use crate::numbers::{parse_chinese_scale, parse_currency, parse_scale_word};

/// Returns the power of ten of the unit that a field's name or description states: 6 for
/// `revenue_millions` and `Revenue ($m)`, 4 for `金额（万元）`. A quantity (`over 5 million`), a rate
/// (`parts per million`) and conflicting units give `None`.
pub fn get_field_scale(name_or_description: &str) -> Option<i32> {
    let words = separate_words(name_or_description);
    let tokens = Tokens::new(&words);
    let mut powers = Vec::new();
    let mut cursor = tokens.get_cursor(0);
    while !cursor.is_at_end() {
        let start = cursor;
        match cursor.attempt(parse_unit) {
            Some(power) if !is_quantity_or_rate(start) => powers.push(power),
            Some(_) => {}
            None => cursor.advance(),
        }
        cursor = tokens.get_cursor(cursor.index);
    }
    let first = *powers.first()?;
    powers.iter().all(|&power| power == first).then_some(first)
}

/// Replaces the word boundaries of `snake_case` and `camelCase` with spaces.
fn separate_words(name: &str) -> String {
    let mut words = String::new();
    for character in name.chars() {
        if character.is_uppercase() && words.ends_with(char::is_lowercase) {
            words.push(' ');
        }
        words.push(if character == '_' { ' ' } else { character });
    }
    words
}

fn parse_unit(cursor: &mut Cursor) -> Option<i32> {
    let start = *cursor;
    if let Some(power) = cursor.attempt(parse_chinese_scale) {
        // 万 and 千 also start ordinary words, so a unit ends the phrase or precedes a measure word.
        let is_unit = !cursor.is_han()
            || cursor.is_any(&[
                "人", "股", "吨", "件", "户", "台", "次", "个", "辆", "平", "为",
            ])
            || cursor.attempt(parse_currency).is_some();
        return is_unit.then_some(power);
    }
    let has_currency = cursor.attempt(parse_currency).is_some();
    if cursor.eat_any(&["'000", "000s"]) || (has_currency && cursor.eat("000")) {
        return Some(3);
    }
    let is_plural_count = start.is_any(&["hundred", "hundreds"]);
    let power = parse_scale_word(cursor, has_currency)?;
    // `k` alone is also a count (`top_k`) and kelvin.
    (!is_plural_count && !start.is("k") && !start.is("mn")).then_some(power)
}

fn is_quantity_or_rate(cursor: Cursor) -> bool {
    cursor.get_previous().is_some_and(|previous| {
        previous.get_kind() == Some(TokenKind::Digits)
            || previous.is_any(&["per", "a", "one", "nearest", "每", "一"])
    })
}
