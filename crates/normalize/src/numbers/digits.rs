//! Numbers in digits: group separators, decimal marks and exponents.

use std::ops::Range;

use crate::conventions::DecimalMark;
use crate::lexer::{Cursor, Gap};
use crate::number::Number;

/// An unsigned number in digits.
pub struct Literal {
    pub indices: Range<usize>,
    pub value: Number,
    /// The value under the other decimal mark, if both are valid and the conventions give none.
    pub alternative: Option<Number>,
    /// The separate numbers that the literal could also be.
    pub parts: Vec<Literal>,
    /// The decimal mark that this spelling is reliable evidence of.
    pub evidence: Option<DecimalMark>,
}

/// A run of digits with the separator before it: `,`, `.`, `'`, a space, or `""` for the first.
#[derive(Clone, Copy)]
struct Group<'a> {
    separator: &'a str,
    digits: &'a str,
    index: usize,
}

/// Consumes the digits at `cursor` with all that separators join to them. That is one literal if
/// the separators are valid for one number, and several otherwise: `6,6,2`, `25.12.2018`.
pub fn parse_literals(cursor: &mut Cursor, mark: Option<DecimalMark>) -> Vec<Literal> {
    if let Some(literal) = cursor.attempt(|cursor| parse_space_grouped(cursor, mark)) {
        return vec![literal];
    }
    let start = *cursor;
    let groups = parse_groups(cursor);
    let mut literals = split_groups(&groups, mark);
    if let ([group], [literal]) = (&groups[..], &mut literals[..])
        && has_leading_point(start)
    {
        literal.value = Number::from_digits("", group.digits);
        literal.indices.start -= 1;
    }
    // After a letter, `e` and digits are the rest of an identifier or a hexadecimal string.
    if let [literal] = &mut literals[..]
        && !start
            .get_attached_previous()
            .is_some_and(|previous| previous.is_word())
        && let Some(exponent) = cursor.attempt(parse_exponent)
    {
        literal.value = literal.value.scale(exponent);
        literal.alternative = None;
        literal.indices.end = cursor.index;
    }
    literals
}

fn parse_group<'a>(cursor: &mut Cursor<'a>, separator: &'a str) -> Group<'a> {
    let group = Group {
        separator,
        digits: cursor.get_text(),
        index: cursor.index,
    };
    cursor.advance();
    group
}

fn parse_groups<'a>(cursor: &mut Cursor<'a>) -> Vec<Group<'a>> {
    let mut groups = vec![parse_group(cursor, "")];
    while cursor.is_continued_by(&[",", ".", "'"]) {
        let separator = cursor.get_text();
        cursor.advance();
        groups.push(parse_group(cursor, separator));
    }
    groups
}

fn parse_space_grouped(cursor: &mut Cursor, mark: Option<DecimalMark>) -> Option<Literal> {
    let is_spaced = |cursor: &Cursor| matches!(cursor.get_gap(), Gap::Space | Gap::NoBreakSpace);
    let has_plain_space = cursor.get_next().get_gap() == Gap::Space;
    // Within a longer series, such as a telephone number, a plain space does not group.
    let is_in_series = cursor.get_gap() <= Gap::Space
        && cursor
            .get_previous()
            .is_some_and(|previous| previous.is_digits());
    let is_in_identifier = cursor.is_continuation(&["-", "/", ":"]);
    if (is_in_series && (has_plain_space || cursor.get_gap() == Gap::NoBreakSpace))
        || is_in_identifier
    {
        return None;
    }
    let mut groups = vec![parse_group(cursor, "")];
    while is_spaced(cursor) && cursor.is_digits() && cursor.get_text().len() == 3 {
        let mut chain = parse_groups(cursor);
        chain[0].separator = " ";
        groups.extend_from_slice(&chain);
        if chain.len() > 1 {
            break;
        }
    }
    let is_compound =
        cursor.is_attached() && cursor.is_any(&["-", "/", ":"]) && cursor.get_next().is_attached();
    let continues_series = is_spaced(cursor) && cursor.is_digits();
    if groups.len() == 1 || (has_plain_space && (is_compound || continues_series)) {
        return None;
    }
    let mut literal = read_groups(&groups, mark)?;
    if has_plain_space {
        let chains = groups.chunk_by(|_, group| group.separator != " ");
        literal.parts = chains.flat_map(|chain| split_groups(chain, mark)).collect();
    }
    Some(literal)
}

fn split_groups(groups: &[Group], mark: Option<DecimalMark>) -> Vec<Literal> {
    if let Some(literal) = read_groups(groups, mark) {
        return vec![literal];
    }
    let items = groups.chunk_by(|_, group| group.separator != ",");
    items
        .flat_map(|item| {
            read_groups(item, mark).map_or_else(|| read_separately(item), |literal| vec![literal])
        })
        .collect()
}

fn read_separately(groups: &[Group]) -> Vec<Literal> {
    groups
        .chunks(1)
        .filter_map(|group| read_groups(group, None))
        .collect()
}

/// Reads `groups` as one number.
fn read_groups(groups: &[Group], mark: Option<DecimalMark>) -> Option<Literal> {
    let last = groups.last()?;
    let with_point = read_with_mark(groups, ".");
    let with_comma = read_with_mark(groups, ",");
    let (value, alternative, only_mark) = match (with_point, with_comma, mark) {
        (Some(_), Some(comma), Some(DecimalMark::Comma)) => (comma, None, None),
        (Some(point), Some(comma), None) if point != comma => (point, Some(comma), None),
        (Some(point), Some(_), _) => (point, None, None),
        (point @ Some(_), None, _) => (point?, None, Some(DecimalMark::Point)),
        (None, comma, _) => (comma?, None, Some(DecimalMark::Comma)),
    };
    // `3,5` and `17,2010` can be lists that lack a space.
    let may_be_list = groups.len() == 2
        && last.separator == ","
        && only_mark.is_some()
        && mark != Some(DecimalMark::Comma);
    let is_year = last.digits.len() == 4
        && ["19", "20"]
            .iter()
            .any(|century| last.digits.starts_with(century));
    if may_be_list && is_year && groups[0].digits != "0" {
        return None;
    }
    // A fraction of any other length is as often a section number, a version or a list.
    let is_reliable = groups.len() > 2 || last.digits.len() == 2;
    Some(Literal {
        indices: groups[0].index..last.index + 1,
        value,
        alternative,
        parts: if may_be_list {
            read_separately(groups)
        } else {
            Vec::new()
        },
        evidence: only_mark.filter(|_| is_reliable && !is_dotted_quad(groups)),
    })
}

/// Whether `groups` has the form of an IPv4 address.
fn is_dotted_quad(groups: &[Group]) -> bool {
    groups.len() == 4 && groups[1..].iter().all(|group| group.separator == ".")
}

fn read_with_mark(groups: &[Group], mark: &str) -> Option<Number> {
    let (integer, fraction) = match groups {
        [integer @ .., last] if !integer.is_empty() && last.separator == mark => {
            (integer, last.digits)
        }
        _ => (groups, ""),
    };
    if let [first, middle @ .., last] = integer {
        let has_middle_length = |length| middle.iter().all(|group| group.digits.len() == length);
        let is_thousands = first.digits.len() <= 3 && has_middle_length(3);
        let is_indian = first.digits.len() <= 2 && has_middle_length(2) && last.separator == ",";
        let is_valid = (is_thousands || is_indian)
            && last.digits.len() == 3
            && last.separator != mark
            && !first.digits.starts_with('0')
            && middle.iter().all(|group| group.separator == last.separator);
        is_valid.then_some(())?;
    }
    let digits: String = integer.iter().map(|group| group.digits).collect();
    Some(Number::from_digits(&digits, fraction))
}

/// Whether the digits at `cursor` are a fraction, as in `.50` but not in `No.5` or `...5`.
fn has_leading_point(cursor: Cursor) -> bool {
    let point = cursor.get_attached_previous().filter(|point| point.is("."));
    point.is_some_and(|point| {
        point.get_attached_previous().is_none_or(|previous| {
            previous.is_any(&["$", "€", "£", "¥", "(", "-", "+", "=", ":", "rm", "usd"])
        })
    })
}

fn parse_exponent(cursor: &mut Cursor) -> Option<i32> {
    cursor.eat_attached(&["e"]).then_some(())?;
    let sign = if cursor.is("-") { -1 } else { 1 };
    cursor.eat_attached(&["-", "+"]);
    cursor.is_attached().then_some(())?;
    let exponent = cursor.eat_integer(1..=2)?;
    (!(cursor.is_attached() && cursor.is_word())).then_some(sign * exponent)
}
