//! Paths into a completion.

use std::fmt;

use maskwright_schema::pointer::Key;

/// One step down, to a member or an item.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment<'v> {
    /// The position among the object's members or the array's items.
    pub index: usize,
    pub key: Option<&'v str>,
}

impl fmt::Display for Segment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key {
            Some(key) => Key(key).fmt(f),
            None => write!(f, "/{}", self.index),
        }
    }
}

/// The JSON Pointer of `segments`.
pub(crate) fn format_pointer(segments: &[Segment<'_>]) -> String {
    segments.iter().map(Segment::to_string).collect()
}
