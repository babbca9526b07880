//! Decodes the content of a JSON string into characters, one byte at a time.
//!
//! It accepts exactly the encodings of Unicode scalar values: no overlong or surrogate UTF-8, no
//! raw control byte, and a surrogate escape such as `\uD800` only as part of a pair.

use smallvec::SmallVec;

pub(crate) const LAST_CHAR: u32 = char::MAX as u32;

/// Inclusive ranges of code points, in order.
pub(crate) type CharRanges = SmallVec<[(u32, u32); 3]>;

/// The part of a character that has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Decoder {
    #[default]
    Idle,
    Utf8 {
        value: u16,
        read: u8,
        left: u8,
    },
    Backslash,
    Hex {
        value: u16,
        digits: u8,
    },
    /// After a high surrogate: `read` bytes of the low one's `\uXXXX`.
    Low {
        high: u16,
        value: u16,
        read: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decoded {
    Char(u32),
    Pending(Decoder),
    Close,
    Invalid,
}

impl Decoder {
    /// A pending result can always be completed.
    #[inline]
    pub fn push(self, byte: u8) -> Decoded {
        match (self, byte) {
            (Decoder::Idle, b'"') => Decoded::Close,
            (Decoder::Idle, b'\\') => Decoded::Pending(Decoder::Backslash),
            (Decoder::Idle, 0x20..=0x7F) => Decoded::Char(byte.into()),
            _ => self.push_within_char(byte),
        }
    }

    /// Like [`Decoder::push`], for plain UTF-8 text.
    #[inline]
    pub fn push_plain(self, byte: u8) -> Decoded {
        match (self, byte) {
            (Decoder::Idle, ..=0x7F) => Decoded::Char(byte.into()),
            _ => self.push_within_char(byte),
        }
    }

    fn push_within_char(self, byte: u8) -> Decoded {
        let hex = char::from(byte).to_digit(16).map(|digit| digit as u16);
        let lead = |bits: u8, left| Decoder::Utf8 {
            value: (byte & bits).into(),
            read: 1,
            left,
        };
        let next = match (self, byte, hex) {
            (Decoder::Idle, 0xC2..=0xDF, _) => return Decoded::Pending(lead(0x1F, 1)),
            (Decoder::Idle, 0xE0..=0xEF, _) => return Decoded::Pending(lead(0x0F, 2)),
            (Decoder::Idle, 0xF0..=0xF4, _) => return Decoded::Pending(lead(0x07, 3)),
            (Decoder::Utf8 { value, read, left }, 0x80..=0xBF, _) => {
                let value = u32::from(value) << 6 | u32::from(byte & 0x3F);
                if left == 1 {
                    return Decoded::Char(value);
                }
                Decoder::Utf8 {
                    value: value as u16,
                    read: read + 1,
                    left: left - 1,
                }
            }
            (Decoder::Backslash, b'u', _) => Decoder::Hex {
                value: 0,
                digits: 0,
            },
            (Decoder::Backslash, _, _) => {
                let escape = SHORT_ESCAPES.iter().find(|escape| escape.0 == byte);
                return escape.map_or(Decoded::Invalid, |escape| Decoded::Char(escape.1.into()));
            }
            (Decoder::Hex { value, digits }, _, Some(digit)) => {
                match (value << 4 | digit, digits) {
                    (high @ 0xD800..=0xDBFF, 3) => Decoder::Low {
                        high,
                        value: 0,
                        read: 0,
                    },
                    (value, 3) => return Decoded::Char(value.into()),
                    (value, _) => Decoder::Hex {
                        value,
                        digits: digits + 1,
                    },
                }
            }
            (Decoder::Low { high, value, read }, _, _) => match (read, byte, hex) {
                (0, b'\\', _) | (1, b'u', _) => Decoder::Low {
                    high,
                    value,
                    read: read + 1,
                },
                (5, _, Some(digit)) => {
                    return Decoded::Char(pair(high.into(), (value << 4 | digit).into()));
                }
                (2.., _, Some(digit)) => Decoder::Low {
                    high,
                    value: value << 4 | digit,
                    read: read + 1,
                },
                _ => return Decoded::Invalid,
            },
            _ => return Decoded::Invalid,
        };
        if next.get_ranges().is_empty() {
            Decoded::Invalid
        } else {
            Decoded::Pending(next)
        }
    }

    /// The characters that the pending bytes can become.
    pub fn get_ranges(self) -> CharRanges {
        let mut ranges = CharRanges::new();
        let mut add = |first: u32, last: u32| {
            if first <= last {
                ranges.push((first, last));
            }
        };
        match self {
            Decoder::Idle | Decoder::Backslash => add(0, LAST_CHAR),
            Decoder::Utf8 { value, read, left } => {
                let (first, last) = block(value, 6 * left);
                let first = first.max([0x80, 0x800, 0x1_0000][usize::from(read + left) - 2]);
                add(first, last.min(0xD7FF));
                add(first.max(0xE000), last.min(LAST_CHAR));
            }
            Decoder::Hex { value, digits } => {
                let (first, last) = block(value, 4 * (4 - digits));
                add(first, last.min(0xD7FF));
                add(first.max(0xE000), last);
                let (first, last) = (first.max(0xD800), last.min(0xDBFF));
                if first <= last {
                    add(pair(first, 0xDC00), pair(last, 0xDFFF));
                }
            }
            Decoder::Low { high, value, read } => {
                let (first, last) = block(value, 4 * (6 - read.max(2)));
                let (first, last) = (first.max(0xDC00), last.min(0xDFFF));
                if first <= last {
                    add(pair(high.into(), first), pair(high.into(), last));
                }
            }
        }
        ranges
    }

    /// Like [`Decoder::get_ranges`], but only the characters for which this is the shortest
    /// encoding.
    pub fn get_plain_ranges(self) -> CharRanges {
        let within: &[(u32, u32)] = match self {
            Decoder::Idle | Decoder::Utf8 { .. } => return self.get_ranges(),
            Decoder::Backslash => &[(0, 0x1F), (0x22, 0x22), (0x5C, 0x5C)],
            Decoder::Hex { .. } => &[(0, 0x07), (0x0B, 0x0B), (0x0E, 0x1F)],
            Decoder::Low { .. } => &[],
        };
        let (first, last) = self.get_ranges()[0];
        let clipped = within
            .iter()
            .map(|range| (range.0.max(first), range.1.min(last)));
        clipped.filter(|range| range.0 <= range.1).collect()
    }

    /// Whether the character that this state has just yielded had its shortest encoding.
    pub fn is_shortest_encoding(self, character: u32) -> bool {
        matches!(self, Decoder::Idle | Decoder::Utf8 { .. })
            || self
                .get_plain_ranges()
                .iter()
                .any(|range| (range.0..=range.1).contains(&character))
    }

    pub fn is_utf8(self) -> bool {
        matches!(self, Decoder::Utf8 { .. })
    }

    /// A canonical state that accepts the same bytes, for callers that ignore the decoded
    /// character.
    pub fn get_representative(self) -> Decoder {
        match self {
            Decoder::Utf8 { left: 1, .. } => Decoder::Utf8 {
                value: 2,
                read: 1,
                left: 1,
            },
            Decoder::Utf8 {
                read: 2, left: 2, ..
            }
            | Decoder::Utf8 {
                value: 1..=12 | 14 | 15,
                read: 1,
                left: 2,
            } => Decoder::Utf8 {
                value: 1,
                read: 1,
                left: 2,
            },
            Decoder::Hex { value, digits } if digits > 0 && value >> (4 * (digits - 1)) != 0xD => {
                Decoder::Hex { value: 0, digits }
            }
            _ => self,
        }
    }
}

/// The letter after a backslash, and the character that it stands for.
pub(crate) const SHORT_ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'/', b'/'),
    (b'b', 0x08),
    (b'f', 0x0C),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
];

fn block(prefix: u16, free_bits: u8) -> (u32, u32) {
    let first = u32::from(prefix) << free_bits;
    (first, first + (1 << free_bits) - 1)
}

fn pair(high: u32, low: u32) -> u32 {
    0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00)
}

/// How a run of bytes inside a string ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Still inside the string.
    Open(Decoder),
    /// At the closing quote with this offset.
    Closed(usize),
    Invalid,
}

/// Decodes `bytes` from a character boundary, and calls `visit` on each complete character. `visit`
/// may reject it.
#[inline]
pub(crate) fn decode(bytes: &[u8], visit: impl FnMut(u32) -> bool) -> Ending {
    decode_as(Encoding::JsonString, bytes, visit)
}

/// How bytes encode characters.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    JsonString,
    Plain,
}

/// [`decode`], in either encoding.
#[inline]
pub(crate) fn decode_as(
    encoding: Encoding,
    bytes: &[u8],
    mut visit: impl FnMut(u32) -> bool,
) -> Ending {
    let mut decoder = Decoder::Idle;
    for (offset, &byte) in bytes.iter().enumerate() {
        let decoded = match encoding {
            Encoding::JsonString => decoder.push(byte),
            Encoding::Plain => decoder.push_plain(byte),
        };
        decoder = match decoded {
            Decoded::Char(character) if visit(character) => Decoder::Idle,
            Decoded::Pending(next) => next,
            Decoded::Close => return Ending::Closed(offset),
            Decoded::Char(_) | Decoded::Invalid => return Ending::Invalid,
        };
    }
    Ending::Open(decoder)
}

/// Appends the complete characters that `bytes` encode, up to a closing quote.
pub(crate) fn unescape(bytes: &[u8], text: &mut String) {
    let plain = bytes
        .iter()
        .position(|byte| matches!(byte, b'"' | b'\\' | 0x80..))
        .unwrap_or(bytes.len());
    let (plain, bytes) = bytes.split_at(plain);
    text.push_str(str::from_utf8(plain).unwrap_or_default());
    decode(bytes, |character| {
        text.extend(char::from_u32(character));
        true
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_of_a_character_decodes_within_the_reported_ranges() {
        for character in (0..=LAST_CHAR).step_by(61).filter_map(char::from_u32) {
            let units = character.encode_utf16(&mut [0; 2]).to_vec();
            let escaped: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            let quoted = serde_json::to_string(&character).unwrap();
            for spelling in [&escaped, &quoted[1..quoted.len() - 1]] {
                let (last, lead) = spelling.as_bytes().split_last().unwrap();
                let mut decoder = Decoder::Idle;
                for &byte in lead {
                    let Decoded::Pending(next) = decoder.push(byte) else {
                        panic!("{spelling}")
                    };
                    decoder = next;
                    let code = u32::from(character);
                    assert!(
                        decoder
                            .get_ranges()
                            .iter()
                            .any(|r| (r.0..=r.1).contains(&code))
                    );
                }
                assert_eq!(decoder.push(*last), Decoded::Char(character.into()));
            }
        }
    }

    #[test]
    fn malformed_text_is_rejected_at_its_first_invalid_byte() {
        let cases: [&[u8]; 10] = [
            b"\n",
            b"\xC0",
            b"\xE0\x9F",
            b"\xED\xA0",
            b"\xF4\x90",
            b"\x80",
            br"\x",
            br"\udc",
            br"\ud800a",
            br"\ud800\udb",
        ];
        for bytes in cases {
            assert_eq!(decode(bytes, |_| true), Ending::Invalid, "{bytes:?}");
            assert!(matches!(
                decode(&bytes[..bytes.len() - 1], |_| true),
                Ending::Open(_)
            ));
        }
    }
}
