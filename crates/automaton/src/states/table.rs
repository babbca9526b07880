//! Names in byte order, so that those with a given prefix are one range: a trie without nodes.

use crate::logic::{Name, Terms};
use crate::support::Span;

pub(crate) struct NameTable {
    pub names: Vec<Name>,
    text: String,
    ends: Vec<u32>,
    /// Whether some name has a character with a two-letter escape.
    pub has_escapes: bool,
    /// In bytes.
    pub longest: u32,
}

impl NameTable {
    pub fn new(mut names: Vec<Name>, terms: &Terms) -> NameTable {
        names.sort_unstable_by_key(|&name| terms.name(name));
        let mut text =
            String::with_capacity(names.iter().map(|&name| terms.name(name).len()).sum());
        let mut ends = Vec::with_capacity(names.len() + 1);
        ends.push(0);
        for &name in &names {
            text.push_str(terms.name(name));
            ends.push(text.len() as u32);
        }
        let has_escapes = text.bytes().fold(false, |any, byte| {
            any | (byte < 0x20) | matches!(byte, b'"' | b'\\' | b'/')
        });
        let longest = ends
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .max()
            .unwrap_or(0);
        NameTable {
            names,
            text,
            ends,
            has_escapes,
            longest,
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<NameTable>() + self.text.len() + self.names.len() * 8
    }

    pub fn all(&self) -> Span {
        Span::new(0, self.names.len())
    }

    #[inline]
    pub fn text(&self, index: usize) -> &str {
        &self.text[self.ends[index] as usize..self.ends[index + 1] as usize]
    }

    #[inline]
    pub fn byte(&self, index: u32, depth: u32) -> Option<u8> {
        let at = self.ends[index as usize] + depth;
        (at < self.ends[index as usize + 1]).then(|| self.text.as_bytes()[at as usize])
    }

    /// The name among `names`, which share `depth` bytes, that ends there.
    #[inline]
    pub fn ending(&self, names: Span, depth: u32) -> Option<u32> {
        Some(names.start).filter(|&first| !names.is_empty() && self.byte(first, depth).is_none())
    }

    /// The partition point of `names` by `is_before`.
    #[inline]
    pub fn boundary(&self, names: Span, is_before: impl Fn(u32) -> bool) -> u32 {
        let Span { mut start, mut end } = names;
        while start < end {
            let middle = start.midpoint(end);
            if is_before(middle) {
                start = middle + 1
            } else {
                end = middle
            }
        }
        start
    }

    /// Those of `names` that continue with `character`.
    #[inline]
    pub fn after(&self, mut names: Span, depth: u32, character: char) -> Span {
        for (byte, depth) in character.encode_utf8(&mut [0; 4]).bytes().zip(depth..) {
            if names.len() == 1 {
                names.end -= u32::from(self.byte(names.start, depth) != Some(byte));
            } else {
                names.start = self.boundary(names, |index| self.byte(index, depth) < Some(byte));
                names.end = self.boundary(names, |index| self.byte(index, depth) == Some(byte));
            }
        }
        names
    }

    /// Those of `names` that continue with a character in `range`.
    pub fn within(&self, names: Span, depth: u32, range: (u32, u32)) -> Span {
        let next = |index: u32| {
            self.text(index as usize)[depth as usize..]
                .chars()
                .next()
                .map(u32::from)
        };
        let start = self.boundary(names, |index| next(index) < Some(range.0));
        Span {
            start,
            end: self.boundary(Span { start, ..names }, |index| {
                next(index) <= Some(range.1)
            }),
        }
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        let index = self.boundary(self.all(), |index| self.text(index as usize) < text) as usize;
        (index < self.names.len() && self.text(index) == text).then_some(index)
    }
}
