//! Character classes and escapes.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::{MAX_RANGES, Parser, PatternError, Result};

const DIGIT: &[(char, char)] = &[('0', '9')];
const WORD: &[(char, char)] = &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
const LINE_BREAK: &[(char, char)] = &[('\n', '\n'), ('\r', '\r'), ('\u{2028}', '\u{2029}')];
const SPACE: &[(char, char)] = &[
    ('\t', '\r'),
    (' ', ' '),
    ('\u{a0}', '\u{a0}'),
    ('\u{1680}', '\u{1680}'),
    ('\u{2000}', '\u{200a}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{202f}', '\u{202f}'),
    ('\u{205f}', '\u{205f}'),
    ('\u{3000}', '\u{3000}'),
    ('\u{feff}', '\u{feff}'),
];

/// What one character or escape stands for.
pub(super) enum Item {
    /// A code point. It may be a surrogate, which bounds a range but matches nothing.
    Point(u32),
    Set(ClassUnicode),
}

impl Item {
    fn add_to(self, ranges: &mut Vec<ClassUnicodeRange>) {
        match self {
            Item::Point(point) => ranges.extend(build_scalar_class(point, point)),
            Item::Set(set) => ranges.extend(set.ranges()),
        }
    }
}

impl<'a> Parser<'a> {
    /// Reads the rest of the class that opens at `start`.
    pub(super) fn parse_class(&mut self, start: &'a str) -> Result<ClassUnicode> {
        let negated = self.eat("^");
        let mut ranges = Vec::with_capacity(8);
        while !self.eat("]") {
            let item_start = self.rest;
            let low = self.parse_class_item(start)?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                low.add_to(&mut ranges);
                continue;
            }
            match (low, self.parse_class_item(start)?) {
                (Item::Point(low), Item::Point(high)) if low > high => {
                    return Err(self.create_syntax_error(item_start, "the range is out of order"));
                }
                (Item::Point(low), Item::Point(high)) => {
                    ranges.extend(build_scalar_class(low, high))
                }
                // Next to a set, the hyphen is a literal.
                (low, high) => [low, Item::Point('-'.into()), high]
                    .into_iter()
                    .for_each(|item| item.add_to(&mut ranges)),
            }
        }
        let set = self.finish(ClassUnicode::new(ranges))?;
        Ok(if negated { complement(&set) } else { set })
    }

    fn parse_class_item(&mut self, class_start: &str) -> Result<Item> {
        let start = self.rest;
        match self.next() {
            Some('\\') => self.parse_escape(start),
            Some(character) => Ok(Item::Point(character.into())),
            None => Err(self.create_syntax_error(class_start, "`[` is never closed")),
        }
    }

    /// Applies case folding if the flag is set.
    pub(super) fn finish(&mut self, mut set: ClassUnicode) -> Result<ClassUnicode> {
        if self.flags.ignore_case {
            // Folding visits each character of a range.
            self.spend(set.iter().map(ClassUnicodeRange::len).sum::<usize>() / 32)?;
            set.case_fold_simple();
        }
        self.spend(set.ranges().len())?;
        Ok(set)
    }

    fn spend(&mut self, ranges: usize) -> Result<()> {
        self.ranges += ranges;
        if self.ranges > MAX_RANGES {
            let message =
                format!("the pattern's classes are larger than the limit of {MAX_RANGES} ranges");
            return Err(PatternError::Unsupported(message));
        }
        Ok(())
    }

    /// Reads what follows the backslash at `start`. Assertions and back-references are read before.
    pub(super) fn parse_escape(&mut self, start: &'a str) -> Result<Item> {
        let Some(letter) = self.next() else {
            return Err(self.create_syntax_error(start, "the pattern ends with a backslash"));
        };
        let point = match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' | 'p' | 'P' => {
                return self.build_named_set(letter, start).map(Item::Set);
            }
            'b' => Some(8),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            'c' => self
                .next()
                .filter(char::is_ascii_alphabetic)
                .map(|letter| u32::from(letter) % 32),
            '0'..='7' => Some(self.parse_octal(u32::from(letter) - u32::from('0'))),
            'x' | 'u' if self.eat("{") => {
                let digits = self.take_while(|c| c.is_ascii_hexdigit());
                u32::from_str_radix(digits, 16)
                    .ok()
                    .filter(|point| *point <= 0x10_FFFF && self.eat("}"))
            }
            'x' => self.parse_hexadecimal(2),
            'u' => self
                .parse_hexadecimal(4)
                .map(|unit| self.join_surrogate_pair(unit)),
            _ => (!letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        point.map(Item::Point).ok_or_else(|| {
            self.create_syntax_error(
                start,
                &format!("this `\\{letter}` is not an ECMA-262 escape"),
            )
        })
    }

    fn build_named_set(&mut self, letter: char, start: &'a str) -> Result<ClassUnicode> {
        let set = match letter.to_ascii_lowercase() {
            'd' => build_class(DIGIT),
            's' => build_class(SPACE),
            // The two characters that fold to ASCII letters must not add those letters to `\W`.
            'w' => self.finish(build_class(WORD))?,
            _ => self.parse_property(start)?,
        };
        Ok(if letter.is_ascii_uppercase() {
            complement(&set)
        } else {
            set
        })
    }

    fn parse_property(&mut self, start: &'a str) -> Result<ClassUnicode> {
        let name = if self.eat("{") {
            let name = self.take_while(|c| c.is_ascii_alphanumeric() || "_= -".contains(c));
            self.eat("}").then(|| name.to_owned())
        } else {
            self.next()
                .filter(char::is_ascii_alphabetic)
                .map(String::from)
        };
        let set = name.and_then(|name| {
            if matches!(name.rsplit('=').next(), Some("Cs" | "Surrogate")) {
                return Some(ClassUnicode::empty());
            }
            match regex_syntax::parse(&format!("\\p{{{name}}}"))
                .ok()?
                .into_kind()
            {
                HirKind::Class(Class::Unicode(set)) => Some(set),
                HirKind::Literal(only) => {
                    let only = std::str::from_utf8(&only.0).ok()?.chars().next()?;
                    Some(build_class(&[(only, only)]))
                }
                _ => None,
            }
        });
        let set =
            set.ok_or_else(|| self.create_syntax_error(start, "this is not a Unicode property"))?;
        self.spend(set.ranges().len())?;
        Ok(set)
    }

    fn parse_hexadecimal(&mut self, length: usize) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        let value = digits
            .chars()
            .try_fold(0, |value, digit| Some(value * 16 + digit.to_digit(16)?))?;
        self.rest = rest;
        Some(value)
    }

    fn parse_octal(&mut self, mut value: u32) -> u32 {
        for _ in 0..2 {
            let Some(digit @ b'0'..=b'7') = self.rest.bytes().next().filter(|_| value < 32) else {
                break;
            };
            value = value * 8 + u32::from(digit - b'0');
            self.rest = &self.rest[1..];
        }
        value
    }

    /// Joins a high surrogate with the escaped low one that follows it.
    fn join_surrogate_pair(&mut self, high: u32) -> u32 {
        let before = self.rest;
        if (0xD800..0xDC00).contains(&high)
            && self.eat("\\u")
            && let Some(low @ 0xDC00..0xE000) = self.parse_hexadecimal(4)
        {
            return 0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00);
        }
        self.rest = before;
        high
    }
}

fn build_class(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(
        ranges
            .iter()
            .map(|&(low, high)| ClassUnicodeRange::new(low, high)),
    )
}

pub(super) fn build_line_break_class() -> ClassUnicode {
    build_class(LINE_BREAK)
}

/// The characters among the code points `low..=high`.
pub(super) fn build_scalar_class(low: u32, high: u32) -> Option<ClassUnicodeRange> {
    let low = char::from_u32(low).or((low < 0xE000).then_some('\u{e000}'))?;
    let high = char::from_u32(high).unwrap_or('\u{d7ff}');
    (low <= high).then(|| ClassUnicodeRange::new(low, high))
}

/// Unlike `ClassUnicode::negate`, this is correct where two ranges are adjacent across the
/// surrogates.
pub(super) fn complement(set: &ClassUnicode) -> ClassUnicode {
    let mut gaps = Vec::with_capacity(set.ranges().len() + 1);
    let mut next = 0;
    for range in set.iter() {
        gaps.extend(
            u32::from(range.start())
                .checked_sub(1)
                .and_then(|before| build_scalar_class(next, before)),
        );
        next = u32::from(range.end()) + 1;
    }
    gaps.extend(build_scalar_class(next, char::MAX.into()));
    ClassUnicode::new(gaps)
}
