//! Sets of bytes.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use crate::decoder::{Decoded, Decoder};
use crate::pattern::{CASE_VARIANTS, Class, Facts, is_international};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub const EMPTY: ByteSet = ByteSet([0; 4]);
    pub const ALL: ByteSet = ByteSet([u64::MAX; 4]);
    /// The bytes that continue a UTF-8 character.
    pub const CONTINUATION: ByteSet = ByteSet([0, 0, u64::MAX, 0]);

    /// In a *summary* of characters, this byte, which UTF-8 never has, stands for any character other
    /// than ASCII and its case variants.
    const INTERNATIONAL: ByteSet = ByteSet([0, 0, 0, 1 << 63]);

    /// The first bytes of `class`, as a summary.
    pub fn summarize_class(class: &Class) -> ByteSet {
        match is_international(&class.wide) {
            true => ByteSet::from_class(class) | ByteSet::INTERNATIONAL,
            false => ByteSet::from_class(class),
        }
    }

    /// A summary of the characters that a match may hold.
    pub fn summarize_alphabet(facts: &Facts) -> ByteSet {
        let mut class = Class::from_ascii(facts.ascii, facts.is_international);
        if facts.wide && !facts.is_international {
            class.wide.extend(CASE_VARIANTS);
        }
        ByteSet::summarize_class(&class)
    }

    /// A superset of the characters of a summary.
    pub fn expand_summary(self) -> Class {
        let mut class = Class::from_ascii(
            self.get_ascii(),
            !(self & ByteSet::INTERNATIONAL).is_empty(),
        );
        if self.0[3] != 0 && class.wide.is_empty() {
            class.wide.extend(CASE_VARIANTS);
        }
        class
    }

    /// The first bytes of the characters of `class`.
    pub fn from_class(class: &Class) -> ByteSet {
        let encode_first_byte = |code_point: u32| match code_point {
            ..0x800 => 0xC0 | code_point >> 6,
            0x800..0x1_0000 => 0xE0 | code_point >> 12,
            _ => 0xF0 | code_point >> 18,
        };
        let wide = class.wide.iter().fold(0, |bits, &(first, last)| {
            let (first, last) = (encode_first_byte(first), encode_first_byte(last));
            bits | u64::MAX << (first - 0xC0) & u64::MAX >> (0xFF - last)
        });
        ByteSet([class.ascii as u64, (class.ascii >> 64) as u64, 0, wide])
    }

    /// The characters whose first byte is in the set.
    pub fn to_class(self) -> Class {
        let mut class = Class::from_ascii(self.get_ascii(), self.0[3] == u64::MAX);
        if self.0[3] != u64::MAX {
            for byte in (self & ByteSet([0, 0, 0, u64::MAX])).iter() {
                if let Decoded::Pending(decoder) = Decoder::Idle.push_plain(byte) {
                    (decoder.get_ranges().iter()).for_each(|range| class.add(range.0, range.1));
                }
            }
        }
        class
    }

    fn get_ascii(self) -> u128 {
        u128::from(self.0[0]) | u128::from(self.0[1]) << 64
    }

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self == ByteSet::EMPTY
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        let words = (self.0.into_iter()).flat_map(|word| [word as u32, (word >> 32) as u32]);
        crate::vocabulary::bitset::members(words).map(|byte| byte as u8)
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> ByteSet {
        let mut set = ByteSet::EMPTY;
        for byte in bytes {
            set.0[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        set
    }
}

impl BitOr for ByteSet {
    type Output = ByteSet;

    fn bitor(self, other: ByteSet) -> ByteSet {
        ByteSet(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitOrAssign for ByteSet {
    fn bitor_assign(&mut self, other: ByteSet) {
        *self = *self | other;
    }
}

impl BitAnd for ByteSet {
    type Output = ByteSet;

    fn bitand(self, other: ByteSet) -> ByteSet {
        ByteSet(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl Not for ByteSet {
    type Output = ByteSet;

    fn not(self) -> ByteSet {
        ByteSet(self.0.map(|word| !word))
    }
}
