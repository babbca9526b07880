//! Sets of characters.

use smallvec::SmallVec;

use crate::decoder::LAST_CHAR;

/// The characters beyond ASCII that a case-insensitive ASCII letter matches: `ſ` and the Kelvin sign.
pub(crate) const CASE_VARIANTS: [(u32, u32); 2] = [(0x17F, 0x17F), (0x212A, 0x212A)];

/// Whether `ranges` have a character other than ASCII and [`CASE_VARIANTS`].
pub(crate) fn is_international(ranges: &[(u32, u32)]) -> bool {
    (ranges.iter()).any(|range| range.1 > 127 && !CASE_VARIANTS.contains(range))
}

/// The ASCII part of a range of code points.
pub(crate) fn build_ascii_mask(first: u32, last: u32) -> u128 {
    if first > 127 {
        0
    } else {
        (u128::MAX >> (127 - last.min(127))) & (u128::MAX << first)
    }
}

pub(crate) type Ranges = SmallVec<[(u32, u32); 4]>;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Class {
    pub ascii: u128,
    /// The characters beyond ASCII, as sorted ranges.
    pub wide: Ranges,
}

impl Class {
    /// The characters `ascii`, and with `has_wide` all those beyond ASCII.
    pub fn from_ascii(ascii: u128, has_wide: bool) -> Class {
        Class {
            ascii,
            wide: has_wide.then_some((128, LAST_CHAR)).into_iter().collect(),
        }
    }

    /// `ranges` must be sorted.
    pub fn from_ranges(ranges: &[(u32, u32)]) -> Class {
        let mut class = Class::default();
        ranges.iter().for_each(|range| class.add(range.0, range.1));
        class
    }

    pub fn is_empty(&self) -> bool {
        self.ascii == 0 && self.wide.is_empty()
    }

    pub fn unite(&self, other: &Class) -> Class {
        self.complement().subtract(other).complement()
    }

    pub fn subtract(&self, other: &Class) -> Class {
        self.intersect(&other.complement())
    }

    /// Ranges must be added in ascending order.
    pub fn add(&mut self, first: u32, last: u32) {
        self.ascii |= build_ascii_mask(first, last);
        match self.wide.last_mut() {
            _ if last < 128 => {}
            Some(previous) if previous.1 + 1 == first => previous.1 = last,
            _ => self.wide.push((first.max(128), last)),
        }
    }

    pub fn intersect(&self, other: &Class) -> Class {
        let mut wide = Ranges::new();
        let (mut own, mut others) = (self.wide.iter().peekable(), other.wide.iter().peekable());
        while let (Some(&&a), Some(&&b)) = (own.peek(), others.peek()) {
            wide.extend(Some((a.0.max(b.0), a.1.min(b.1))).filter(|range| range.0 <= range.1));
            if a.1 < b.1 {
                own.next()
            } else {
                others.next()
            };
        }
        Class {
            ascii: self.ascii & other.ascii,
            wide,
        }
    }

    pub fn complement(&self) -> Class {
        let starts = [128]
            .into_iter()
            .chain(self.wide.iter().map(|range| range.1 + 1));
        let ends = self.wide.iter().map(|range| range.0 - 1).chain([LAST_CHAR]);
        Class {
            ascii: !self.ascii,
            wide: starts
                .zip(ends)
                .filter(|range| range.0 <= range.1)
                .collect(),
        }
    }

    /// Estimates how many tokens the class matches. Letters have the highest weight.
    pub fn estimate_weight(&self) -> u32 {
        let wide: u32 = self.wide.iter().map(|range| range.1 - range.0 + 1).sum();
        let letters = (self.ascii & build_ascii_mask(b'a'.into(), b'z'.into())).count_ones();
        (self.ascii >> 32).count_ones() + 8 * letters.saturating_sub(8) + wide.min(30)
    }
}
