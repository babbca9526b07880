//! What stands around a numeral: sign, brackets, currency, scale word, percent sign.

use std::ops::Range;

use super::chinese::{parse_chinese_scale, parse_subunits};
use super::currency::{parse_currency, parse_currency_symbol};
use super::english::{eat_ordinal_suffix, parse_below_hundred, parse_scale_word};
use crate::lexer::{Cursor, Gap, Tokens};
use crate::mention::NumberMention;
use crate::number::Number;

/// The tokens of the longest prefix, `(-US$`.
const MAX_PREFIX_LENGTH: usize = 4;

/// A mention, whose byte range is not set yet, with its token indices.
pub struct Numeral {
    pub indices: Range<usize>,
    pub mention: NumberMention,
}

#[derive(Default)]
struct Prefix {
    is_negative: bool,
    has_currency: bool,
    is_percentage: bool,
    is_ordinal: bool,
}

/// Extends `numeral` over its affixes, which lie after `previous` and before token `next_index`.
pub fn attach_affixes(
    tokens: &Tokens,
    numeral: &mut Numeral,
    previous: Option<&Numeral>,
    next_index: usize,
) {
    let previous_end = previous.map(|previous| previous.indices.end);
    let first_index = numeral
        .indices
        .start
        .saturating_sub(MAX_PREFIX_LENGTH)
        .max(previous_end.unwrap_or(0));
    let digits_index = numeral.indices.start;
    let (start_index, prefix) = (first_index..digits_index)
        .find_map(|index| {
            let mut cursor = tokens.get_cursor(index);
            let prefix = parse_prefix(&mut cursor, previous_end);
            (cursor.index == digits_index && cursor.get_kind().is_some()).then_some((index, prefix))
        })
        .unwrap_or((digits_index, Prefix::default()));
    let mut cursor = tokens.get_cursor(numeral.indices.end - 1).get_next();
    let mention = &mut numeral.mention;
    mention.is_ordinal |= prefix.is_ordinal;
    mention.is_percentage = prefix.is_percentage;
    let has_currency = parse_suffix(&mut cursor, mention, prefix.has_currency, next_index);
    let is_amount = has_currency
        || mention.is_percentage
        || tokens.get_spelling(&numeral.indices).contains(['.', ',']);
    // Accounting systems print the sign of a credit after the amount.
    let has_trailing_minus =
        is_amount && cursor.get_next().get_gap() >= Gap::Column && cursor.eat_attached(&["-"]);
    numeral.indices = start_index..cursor.index;
    if prefix.is_negative || has_trailing_minus {
        negate_mention(mention);
    } else if !mention.is_in_words && !mention.is_ordinal {
        attach_brackets(tokens, numeral, previous, is_amount);
    }
}

fn parse_prefix(cursor: &mut Cursor, previous_end: Option<usize>) -> Prefix {
    let mut prefix = Prefix {
        is_ordinal: cursor.eat("第"),
        ..Prefix::default()
    };
    let sign = cursor.attempt(|cursor| parse_sign(cursor, previous_end));
    prefix.is_percentage = cursor.eat("百分之");
    prefix.has_currency = cursor.attempt(parse_currency_symbol).is_some();
    prefix.is_negative = sign.unwrap_or_else(|| {
        prefix.has_currency && cursor.get_next().is_attached() && cursor.eat("-")
    });
    prefix
}

/// Parses a sign, and returns whether it is negative.
fn parse_sign(cursor: &mut Cursor, previous_end: Option<usize>) -> Option<bool> {
    let start = *cursor;
    let distance = previous_end.map(|end| start.index - end);
    if cursor.eat_any(&["minus", "negative", "负", "負", "零下"]) {
        let is_subtraction = distance == Some(0) && start.get_gap() < Gap::Column;
        return (!is_subtraction && !start.is_after(&["or", "正"])).then_some(true);
    }
    let is_negative = cursor.look_up(&[("-", true), ("+", false)])?;
    // A hyphen joins a range or an identifier: `3-5`, `3天-5天`, `COVID-19`.
    let is_hyphen = start.get_attached_previous().is_some_and(|previous| {
        let follows_unit = previous.is_han() && distance.is_some_and(|distance| distance <= 2);
        distance == Some(0)
            || previous.is_word()
            || previous.is_any(&["-", ")", ".", "/"])
            || follows_unit
    });
    (!is_hyphen && (cursor.is_attached() || start.get_source() == "\u{2212}"))
        .then_some(is_negative)
}

/// Parses what follows a numeral, and returns whether the numeral has a currency.
fn parse_suffix(
    cursor: &mut Cursor,
    mention: &mut NumberMention,
    has_currency: bool,
    next_index: usize,
) -> bool {
    if !mention.is_in_words {
        if eat_ordinal_suffix(cursor) {
            mention.is_ordinal = true;
            return false;
        }
        attach_scale(cursor, mention, has_currency, next_index);
    }
    if cursor.eat_any(&["%", "percent", "per cent", "pct"]) {
        mention.is_percentage = true;
        return false;
    }
    // `12,-` is a price with no cents.
    let has_no_cents =
        cursor.get_next().get_next().get_gap() > Gap::None && cursor.eat_attached(&[",-", ".-"]);
    let currency = cursor.attempt(|cursor| {
        let gap = cursor.get_gap();
        let is_symbol = cursor.look_ahead(parse_currency_symbol).is_some();
        parse_currency(cursor)?;
        // In `2 RM 5.00`, the currency belongs to the next number.
        let mut next = *cursor;
        next.eat("-");
        let is_prefix = is_symbol
            && next.index >= next_index
            && next.get_kind().is_some()
            && gap >= cursor.get_gap();
        (!is_prefix && cursor.index <= next_index).then_some(())
    });
    has_currency || has_no_cents || currency.is_some()
}

fn attach_scale(
    cursor: &mut Cursor,
    mention: &mut NumberMention,
    has_currency: bool,
    next_index: usize,
) {
    let has_currency = has_currency || cursor.get_next().look_ahead(parse_currency).is_some();
    let is_separate_letter = cursor.get_text().len() == 1 && !cursor.is_attached();
    let parse_scale = |cursor: &mut Cursor, has_currency| {
        let start = *cursor;
        let mut power = cursor
            .attempt(parse_chinese_scale)
            .or_else(|| parse_scale_word(cursor, has_currency))?;
        if start.is("hundred") {
            power += cursor
                .attempt(|cursor| parse_scale_word(cursor, false))
                .unwrap_or(0);
        }
        // In `1K0B1`, the letter is part of an identifier.
        let is_identifier = start.is_word() && cursor.is_attached() && cursor.is_digits();
        (!is_identifier && cursor.index <= next_index).then_some(power)
    };
    if let Some(power) =
        cursor.attempt(|cursor| parse_scale(cursor, has_currency).filter(|_| !is_separate_letter))
    {
        scale_mention(mention, power);
    } else if let Some(power) =
        cursor.look_ahead(|cursor| parse_scale(cursor, has_currency || !is_separate_letter))
    {
        mention.alternatives.push(mention.value.scale(power));
    } else if let Some(dozens) = mention
        .value
        .to_i64()
        .and_then(|count| count.checked_mul(12))
        && cursor.eat("dozen")
    {
        mention.unscaled_value = Some(std::mem::replace(&mut mention.value, dozens.into()));
    }
}

/// Extends an integer over a fraction or currency subunits: `2½`, `三元五角`, `2 dollars 50 cents`.
pub fn attach_fraction(cursor: &mut Cursor, numeral: &mut Numeral) {
    let mention = &mut numeral.mention;
    if mention.value.is_integer()
        && let Some(hundredths) = [parse_subunits, parse_cents, parse_fraction_sign]
            .iter()
            .find_map(|parser| cursor.attempt(parser))
    {
        mention.value =
            Number::from_digits(&mention.value.to_string(), &format!("{hundredths:02}"));
        mention.unscaled_value = None;
        numeral.indices.end = cursor.index;
    }
}

/// Parses the rest of `two dollars and fifty cents`.
fn parse_cents(cursor: &mut Cursor) -> Option<i64> {
    cursor
        .eat_any(&["dollars", "dollar", "euros", "euro"])
        .then_some(())?;
    cursor.eat("and");
    let cents = cursor
        .eat_integer(1..=2)
        .map(i64::from)
        .or_else(|| Some(parse_below_hundred(cursor)?.value))?;
    cursor.eat_any(&["cents", "cent"]).then_some(cents)
}

/// Parses a fraction sign that has an exact decimal value, as hundredths.
pub fn parse_fraction_sign(cursor: &mut Cursor) -> Option<i64> {
    cursor.look_up(&[("¼", 25), ("½", 50), ("¾", 75)])
}

/// Gives the start of `5-10 million` the scale of its end.
pub fn share_scale(tokens: &Tokens, start: &mut Numeral, end: &Numeral) -> Option<()> {
    let unscaled_end = end.mention.unscaled_value.as_ref()?;
    let mut cursor = tokens.get_cursor(start.indices.end - 1).get_next();
    let is_range =
        cursor.eat_any(&["-", "~", "to", "到", "至"]) && cursor.index == end.indices.start;
    let mention = &mut start.mention;
    let to_float = |number: &Number| number.to_string().parse::<f64>().ok();
    let is_bare = mention.unscaled_value.is_none() && !mention.is_ordinal && !mention.is_percentage;
    (is_range && is_bare && to_float(&mention.value) < to_float(unscaled_end)).then_some(())?;
    let power = (2..=12).find(|&power| unscaled_end.scale(power) == end.mention.value)?;
    scale_mention(mention, power);
    Some(())
}

fn scale_mention(mention: &mut NumberMention, power: i32) {
    mention.unscaled_value = Some(mention.value.clone());
    for value in mention.alternatives.iter_mut().chain([&mut mention.value]) {
        *value = value.scale(power);
    }
}

/// Reads brackets as the accounting minus sign where they are not a parenthesis.
fn attach_brackets(
    tokens: &Tokens,
    numeral: &mut Numeral,
    previous: Option<&Numeral>,
    is_amount: bool,
) {
    let mut cursor = tokens.get_cursor(numeral.indices.end - 1).get_next();
    let opening = tokens.get_cursor(numeral.indices.start).get_previous();
    let Some(mut start) = opening.filter(|opening| opening.is("(") && cursor.eat(")")) else {
        return;
    };
    let mention = &mut numeral.mention;
    // `two (2) years` restates a number, and `(415) 555-0199` starts with an area code.
    let is_restatement = previous.is_some_and(|previous| {
        previous.mention.is_in_words
            && previous.mention.value == mention.value
            && previous.indices.end + 3 >= start.index
    });
    let ends_cell = cursor.get_gap() >= Gap::Column || cursor.is_any(&["|", "(", ";"]);
    if is_restatement || (!is_amount && !ends_cell && (cursor.is_digits() || cursor.is("-"))) {
        return;
    }
    let previous_end = previous.map_or(0, |previous| previous.indices.end);
    let currency = start.get_previous().filter(|symbol| {
        symbol.index >= previous_end && symbol.look_ahead(parse_currency_symbol).is_some()
    });
    start = currency.unwrap_or(start);
    let starts_cell = start.get_gap() >= Gap::Column || start.is_after(&[":", "|", "=", ")"]);
    let is_predicate = start.is_after(&["of", "was", "is", "were"]);
    let is_negative = currency.is_some()
        || (starts_cell && ends_cell)
        || (is_amount && (starts_cell || is_predicate || (ends_cell && !mention.is_percentage)));
    if is_negative {
        let positive = mention.value.clone();
        negate_mention(mention);
        mention.alternatives.push(positive);
        numeral.indices = start.index..cursor.index;
    } else if is_amount || ends_cell {
        mention.alternatives.push(mention.value.negate());
    }
}

fn negate_mention(mention: &mut NumberMention) {
    let others = mention
        .alternatives
        .iter_mut()
        .chain(&mut mention.unscaled_value);
    let first_part = mention.parts.first_mut().map(|part| &mut part.value);
    for value in others.chain([&mut mention.value]).chain(first_part) {
        *value = value.negate();
    }
}
