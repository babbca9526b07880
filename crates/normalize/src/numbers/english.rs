//! English numbers in words.

use crate::lexer::Cursor;
use crate::number::Number;

/// The cardinal and the ordinal of 0 to 19, and then of the tens from 20 to 90.
#[rustfmt::skip]
const SMALL_NUMBERS: [(&str, &str); 28] = [
    ("zero", "zeroth"), ("one", "first"), ("two", "second"), ("three", "third"), ("four", "fourth"),
    ("five", "fifth"), ("six", "sixth"), ("seven", "seventh"), ("eight", "eighth"),
    ("nine", "ninth"), ("ten", "tenth"), ("eleven", "eleventh"), ("twelve", "twelfth"),
    ("thirteen", "thirteenth"), ("fourteen", "fourteenth"), ("fifteen", "fifteenth"),
    ("sixteen", "sixteenth"), ("seventeen", "seventeenth"), ("eighteen", "eighteenth"),
    ("nineteen", "nineteenth"), ("twenty", "twentieth"), ("thirty", "thirtieth"),
    ("forty", "fortieth"), ("fifty", "fiftieth"), ("sixty", "sixtieth"), ("seventy", "seventieth"),
    ("eighty", "eightieth"), ("ninety", "ninetieth"),
];

#[rustfmt::skip]
const SCALE_WORDS: &[(&str, i32)] = &[
    ("hundred", 2), ("thousand", 3), ("lakh", 5), ("million", 6), ("crore", 7), ("billion", 9),
    ("trillion", 12),
];

/// An integer in words.
#[derive(Clone, Copy)]
pub struct Integer {
    pub value: i64,
    pub is_ordinal: bool,
}

/// A number in words.
pub struct Words {
    pub value: Number,
    /// The value without its scale word, if it has exactly one, at its end.
    pub unscaled_value: Option<Number>,
    pub is_ordinal: bool,
}

/// Parses a scale word, such as `million` or `bn`, as a power of ten. A letter that also names a
/// unit (`m`) counts only if `has_currency`.
pub fn parse_scale_word(cursor: &mut Cursor, has_currency: bool) -> Option<i32> {
    let word = cursor.get_text();
    let power = match word {
        "k" => 3,
        "mn" | "mln" | "mio" => 6,
        "bn" | "bln" => 9,
        "tn" if has_currency => 12,
        "m" | "mm" | "mil" if has_currency => 6,
        "b" if has_currency => 9,
        _ => get_scale_power(word.strip_suffix('s').unwrap_or(word))?,
    };
    cursor.advance();
    Some(power)
}

fn get_scale_power(word: &str) -> Option<i32> {
    SCALE_WORDS
        .iter()
        .find(|entry| entry.0 == word)
        .map(|entry| entry.1)
}

/// Parses a number in words: an integer, `three point five`, `two and a half million`, `a dozen`.
pub fn parse_words(cursor: &mut Cursor) -> Option<Words> {
    let start_index = cursor.index;
    // The value is `coefficient` × 10^`exponent`.
    let (mut coefficient, mut exponent) = (1, 0);
    if cursor.eat_any(&["half a", "a half"]) {
        (coefficient, exponent) = (5, -1);
    } else if cursor.eat_any(&["a quarter of a", "quarter of a", "a quarter"]) {
        (coefficient, exponent) = (25, -2);
    } else if let Some(integer) = cursor.attempt(parse_integer) {
        let value = Number::from(integer.value);
        let end_index = cursor.index;
        let last_power = get_scale_power(cursor.tokens.get_cursor(end_index - 1).get_text());
        if integer.is_ordinal || last_power.is_some_and(|power| power > 2) {
            return Some(finish_scaled_integer(
                cursor,
                integer,
                last_power.unwrap_or(0),
            ));
        }
        coefficient = integer.value;
        if cursor.eat_any(&["and a half", "and one half", "and one-half", "-and-a-half"]) {
            (coefficient, exponent) = (coefficient * 10 + 5, -1);
        } else if let Some(fraction) = cursor.attempt(parse_fraction) {
            let value = Number::from_digits(&value.to_string(), &fraction);
            let power = cursor.look_up(SCALE_WORDS);
            return Some(Words {
                value: value.scale(power.unwrap_or(0)),
                unscaled_value: power.map(|_| value),
                is_ordinal: false,
            });
        }
    } else {
        cursor.expect("a")?;
    }
    let unscaled = Number::from(coefficient).scale(exponent);
    let (value, unscaled_value) = if cursor.eat("dozen") {
        (
            Number::from(coefficient * 12).scale(exponent),
            Some(unscaled),
        )
    } else if let Some(power) = (exponent != 0)
        .then(|| cursor.look_up(SCALE_WORDS))
        .flatten()
    {
        (unscaled.scale(power), Some(unscaled))
    } else {
        // Without a multiplier, `a` and `half a` are no numbers.
        cursor
            .tokens
            .get_cursor(start_index)
            .look_ahead(parse_integer)?;
        (unscaled, None)
    };
    Some(Words {
        value,
        unscaled_value,
        is_ordinal: false,
    })
}

/// Completes an integer whose last word is a scale word of 10^`power`, or an ordinal.
fn finish_scaled_integer(cursor: &mut Cursor, integer: Integer, power: i32) -> Words {
    let has_half = power > 0 && cursor.eat("and a half");
    let half = if has_half {
        10_i64.pow(power as u32) / 2
    } else {
        0
    };
    let value = Number::from(integer.value + half);
    Words {
        unscaled_value: (power > 0).then(|| value.scale(-power)),
        value,
        is_ordinal: integer.is_ordinal,
    }
}

fn parse_fraction(cursor: &mut Cursor) -> Option<String> {
    cursor.expect("point")?;
    let mut digits = String::new();
    while let Some(digit) = cursor.attempt(|cursor| {
        parse_small_number(cursor).filter(|digit| digit.value < 10 && !digit.is_ordinal)
    }) {
        digits.push_str(&digit.value.to_string());
    }
    (!digits.is_empty()).then_some(digits)
}

/// Parses a cardinal or an ordinal, such as `two thousand and eleven` or `twenty-third`.
pub fn parse_integer(cursor: &mut Cursor) -> Option<Integer> {
    let has_article = cursor.is("a") && cursor.get_next().look_up(SCALE_WORDS).is_some();
    let mut group = if has_article {
        cursor.advance();
        parse_hundreds(
            cursor,
            Integer {
                value: 1,
                is_ordinal: false,
            },
        )
    } else {
        parse_group(cursor)?
    };
    let mut total = 0;
    while !group.is_ordinal
        && let Some((power, is_ordinal)) = cursor.attempt(parse_large_scale)
    {
        let scale = 10_i64.pow(power);
        total += group.value * scale;
        // In `two thousand and three thousand`, the second group starts another number.
        let next = cursor.attempt(|cursor| {
            cursor.eat_any(&["and", ","]);
            let is_after_comma = cursor.is_after(&[","]);
            let next = parse_group(cursor)?;
            let next_power = cursor
                .look_ahead(parse_large_scale)
                .map_or(0, |scale| scale.0);
            let is_list_item = is_after_comma && next.value < 100 && next_power == 0;
            (!is_ordinal
                && !is_list_item
                && next.value > 0
                && next.value * 10_i64.pow(next_power) < scale)
                .then_some(next)
        });
        match next {
            Some(next) => group = next,
            None => {
                return Some(Integer {
                    value: total,
                    is_ordinal,
                });
            }
        }
    }
    Some(Integer {
        value: total + group.value,
        ..group
    })
}

/// Parses `thousand`, `millionth` and the like as a power of ten and whether it is an ordinal.
fn parse_large_scale(cursor: &mut Cursor) -> Option<(u32, bool)> {
    cursor.eat_attached(&["-"]);
    let word = cursor.get_text();
    let stem = word.strip_suffix("th");
    let power = get_scale_power(stem.unwrap_or(word)).filter(|&power| power > 2)?;
    cursor.advance();
    Some((power as u32, stem.is_some()))
}

/// Parses a number below 10,000 that has no scale word but `hundred`.
fn parse_group(cursor: &mut Cursor) -> Option<Integer> {
    let head = parse_below_hundred(cursor)?;
    Some(parse_hundreds(cursor, head))
}

fn parse_hundreds(cursor: &mut Cursor, head: Integer) -> Integer {
    const HUNDRED: &[(&str, bool)] =
        &[("hundred", false), ("-hundred", false), ("hundredth", true)];
    let Some(is_ordinal) = (!head.is_ordinal)
        .then(|| cursor.look_up(HUNDRED))
        .flatten()
    else {
        return head;
    };
    let hundreds = Integer {
        value: head.value * 100,
        is_ordinal,
    };
    let tail = cursor.attempt(|cursor| {
        cursor.eat("and");
        let tail = parse_below_hundred(cursor)?;
        (!is_ordinal && tail.value > 0 && !cursor.is("hundred")).then_some(tail)
    });
    tail.map_or(hundreds, |tail| Integer {
        value: hundreds.value + tail.value,
        ..tail
    })
}

pub fn parse_below_hundred(cursor: &mut Cursor) -> Option<Integer> {
    let head = parse_small_number(cursor)?;
    if head.value < 20 || head.is_ordinal {
        return Some(head);
    }
    let unit = cursor.attempt(|cursor| {
        let has_hyphen = cursor.eat_attached(&["-"]);
        let unit = parse_small_number(cursor)?;
        // In `twenty two-bed rooms`, the unit belongs to the compound.
        let starts_compound = !has_hyphen && cursor.is_attached() && cursor.is("-");
        ((1..10).contains(&unit.value) && !starts_compound).then_some(unit)
    });
    Some(unit.map_or(head, |unit| Integer {
        value: head.value + unit.value,
        ..unit
    }))
}

fn parse_small_number(cursor: &mut Cursor) -> Option<Integer> {
    let word = cursor.get_text();
    let index = SMALL_NUMBERS
        .iter()
        .position(|names| word == names.0 || word == names.1)?;
    cursor.advance();
    Some(Integer {
        value: if index < 20 { index } else { (index - 18) * 10 } as i64,
        is_ordinal: word == SMALL_NUMBERS[index].1,
    })
}

/// Consumes the suffix of an ordinal in digits, such as the `rd` of `3rd`.
pub fn eat_ordinal_suffix(cursor: &mut Cursor) -> bool {
    cursor.eat_attached(&["st", "nd", "rd", "th"]) || cursor.eat("th")
}
