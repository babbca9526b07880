//! Chinese numerals, common and financial, alone or mixed with digits.

use crate::lexer::Cursor;
use crate::number::Number;

#[rustfmt::skip]
const UNITS: &[(&str, u32)] = &[
    ("十", 1), ("拾", 1), ("百", 2), ("佰", 2), ("千", 3), ("仟", 3), ("万", 4), ("萬", 4),
    ("亿", 8), ("億", 8),
];
/// Bounds a numeral that is read digit by digit, so that a failed parse takes constant time.
const MAX_DIGIT_COUNT: usize = 20;

fn parse_digit(cursor: &mut Cursor) -> Option<i64> {
    let digit = match cursor.get_text() {
        "零" | "〇" => 0,
        "一" | "壹" => 1,
        "二" | "两" | "兩" | "贰" | "貳" => 2,
        "三" | "叁" | "參" => 3,
        "四" | "肆" => 4,
        "五" | "伍" => 5,
        "六" | "陆" | "陸" => 6,
        "七" | "柒" => 7,
        "八" | "捌" => 8,
        "九" | "玖" => 9,
        _ => return None,
    };
    cursor.advance();
    Some(digit)
}

fn parse_digit_string(cursor: &mut Cursor) -> String {
    let digits = std::iter::from_fn(|| parse_digit(cursor)).take(MAX_DIGIT_COUNT);
    digits.map(|digit| char::from(b'0' + digit as u8)).collect()
}

fn parse_unit(cursor: &mut Cursor) -> Option<u32> {
    let is_after_digits = cursor
        .get_previous()
        .is_some_and(|previous| previous.is_digits());
    // In these words, the numeral is a metric prefix or part of `percent`.
    let is_prefix =
        cursor.is_any(&["千克", "千瓦", "千卡", "百分"]) || (is_after_digits && cursor.is("千米"));
    (!is_prefix).then(|| cursor.look_up(UNITS))?
}

/// Parses a product of units, such as `万`, `百万` or `万亿`, as a power of ten.
pub fn parse_chinese_scale(cursor: &mut Cursor) -> Option<i32> {
    let mut last = parse_unit(cursor)?;
    let mut total = last;
    while let Some(power) =
        cursor.attempt(|cursor| parse_unit(cursor).filter(|&power| power > last.max(3)))
    {
        last = power;
        total += power;
    }
    Some(total as i32)
}

/// Parses an integer: `三百二十五`, `两万`, `三万五`, `1亿2000万`, or digit by digit, `二〇二一`.
pub fn parse_integer(cursor: &mut Cursor) -> Option<i64> {
    // Two digits in a row are an estimate (`三四个`), unless one is zero (`〇五`).
    let by_digit = cursor.attempt(|cursor| {
        let digits = parse_digit_string(cursor);
        let is_sequence = digits.len() > 2 || (digits.len() == 2 && digits.contains('0'));
        (is_sequence && cursor.look_ahead(parse_unit).is_none()).then(|| digits.parse().ok())?
    });
    by_digit.or_else(|| parse_positional(cursor))
}

/// Parses terms of a coefficient and units, such as `三千` and `五百万`, and sums them.
fn parse_positional(cursor: &mut Cursor) -> Option<i64> {
    let mut terms: Vec<Term> = Vec::new();
    while let Some(extended) = cursor.attempt(|cursor| append_term(cursor, &terms)) {
        terms = extended;
        if terms.last()?.power == 0 {
            break;
        }
    }
    terms
        .iter()
        .map(|term| term.value)
        .reduce(|sum, value| sum + value)
}

/// One summand of a numeral. Each is less than 10^`power` of the one before it.
#[derive(Clone, Copy)]
struct Term {
    value: i64,
    /// The power of ten of its last unit, or 0 if it has none.
    power: u32,
}

fn append_term(cursor: &mut Cursor, terms: &[Term]) -> Option<Vec<Term>> {
    let mut terms = terms.to_vec();
    let previous_power = terms.last().map(|term| term.power);
    let has_zero = previous_power.is_some() && cursor.eat_any(&["零", "〇"]);
    if previous_power.is_some() && !cursor.is_attached() {
        return None;
    }
    let is_one_digit = cursor.is_han() || cursor.get_text().len() == 1;
    let mut term = if let Some(tens) = cursor.look_up(&[("廿", 20), ("卅", 30)]) {
        Term {
            value: tens,
            power: 1,
        }
    } else if cursor.is_any(&["十", "拾"]) {
        Term { value: 1, power: 0 }
    } else {
        let value = parse_digit(cursor).or_else(|| cursor.eat_integer(1..=4).map(i64::from))?;
        Term { value, power: 0 }
    };
    while let Some(power) = cursor.attempt(|cursor| {
        parse_unit(cursor).filter(|&power| power > term.power && (term.power == 0 || power > 3))
    }) {
        // 万 and 亿 multiply all smaller terms before them.
        while power > 3
            && let Some(smaller) = terms.pop_if(|earlier| earlier.power < power)
        {
            term.value = term.value.checked_add(smaller.value)?;
        }
        term = Term {
            value: term.value.checked_mul(10_i64.pow(power))?,
            power,
        };
    }
    // A final digit directly after a unit counts in the next lower unit: 三万五 is 35,000.
    if let Some(power) = previous_power.filter(|_| term.power == 0 && is_one_digit && !has_zero) {
        // 两 there is the unit of weight, or starts another number.
        (!cursor.is_after(&["两", "兩"]) || power > 1).then_some(())?;
        term.value *= 10_i64.pow(power - 1);
    }
    let is_descending = terms
        .last()
        .is_none_or(|last| term.value > 0 && term.value < 10_i64.pow(last.power));
    terms.push(term);
    (is_descending && term.value < 10_i64.pow(18)).then_some(terms)
}

/// Parses an integer in digits or in Chinese numerals, as dates and times have them.
pub fn parse_count(cursor: &mut Cursor) -> Option<i32> {
    cursor.eat_integer(1..=4).or_else(|| {
        let is_numeral = cursor.look_ahead(parse_digit).is_some()
            || matches!(cursor.get_text(), "十" | "拾" | "廿" | "卅");
        is_numeral.then_some(())?;
        i32::try_from(parse_integer(cursor)?).ok()
    })
}

/// Parses a number that starts with a Chinese numeral, and returns it with its unscaled value.
pub fn parse_numeral(cursor: &mut Cursor) -> Option<(Number, Option<Number>)> {
    let start = *cursor;
    let integer = Number::from(parse_integer(cursor)?);
    if let Some(fraction) = cursor.attempt(parse_fraction) {
        let value = Number::from_digits(&integer.to_string(), &fraction);
        let power = cursor.attempt(parse_chinese_scale);
        return Some((value.scale(power.unwrap_or(0)), power.map(|_| value)));
    }
    if cursor.index == start.index + 1 && is_in_ordinary_word(start) {
        return None;
    }
    let last_power = cursor.tokens.get_cursor(cursor.index - 1).look_up(UNITS);
    let unscaled_value = last_power
        .filter(|&power| power > 2)
        .map(|power| integer.scale(-(power as i32)));
    Some((integer, unscaled_value))
}

fn parse_fraction(cursor: &mut Cursor) -> Option<String> {
    cursor.eat_any(&["点", "點"]).then_some(())?;
    let digits = parse_digit_string(cursor);
    let is_time = cursor.is_any(&["十", "刻", "分"]);
    (!digits.is_empty() && !is_time).then_some(digits)
}

/// Whether the single numeral at `cursor` is part of a common word that states no quantity.
fn is_in_ordinary_word(cursor: Cursor) -> bool {
    let next = cursor.get_next();
    match cursor.get_text() {
        "一" => {
            next.is_any(&[
                "起", "下", "些", "般", "定", "直", "样", "切", "共", "致", "旦", "律",
            ]) || cursor.is_after(&["万", "统", "唯"])
        }
        "十" => {
            next.is("分") && !next.is_any(&["分钟", "分之"]) && !cursor.is_after(&["点", "时"])
        }
        "零" => next.is_any(&["售", "食", "件", "钱", "下"]),
        "陆" | "陸" | "伍" | "拾" | "肆" | "參" => {
            !next.is_any(&["元", "圆", "角", "份", "个", "年"])
        }
        _ => false,
    }
}

/// Parses the currency unit and the subunits after an amount (`元陆角柒分`, `块五`), as hundredths.
pub fn parse_subunits(cursor: &mut Cursor) -> Option<i64> {
    let parse_subunit = |cursor: &mut Cursor, units: &[&str]| {
        cursor.attempt(|cursor| {
            cursor.eat("零");
            let digit = parse_digit(cursor).or_else(|| cursor.eat_integer(1..=1).map(i64::from))?;
            let is_bare = units.is_empty()
                && (!cursor.is_han() || cursor.is("钱"))
                && !cursor.is_continued_by(&[".", ","]);
            (is_bare || cursor.eat_any(units)).then_some(digit)
        })
    };
    let is_colloquial = cursor.is("块");
    (cursor.eat_any(&["元", "圆", "圓", "块"]) && cursor.is_attached()).then_some(())?;
    let has_zero = cursor.is("零");
    let tenths = parse_subunit(cursor, &["角", "毛"]);
    let hundredths = parse_subunit(cursor, &["分"]);
    let bare_digit = (is_colloquial && hundredths.is_none())
        .then(|| parse_subunit(cursor, &[]))
        .flatten();
    match (tenths, hundredths.or(bare_digit)) {
        (None, Some(digit)) if hundredths.is_none() && !has_zero => Some(digit * 10),
        (None, None) => None,
        (tenths, hundredths) => Some(tenths.unwrap_or(0) * 10 + hundredths.unwrap_or(0)),
    }
}
