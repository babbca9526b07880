//! JSON Pointers.

use std::fmt::{self, Write};

/// Displays a key as one segment of a pointer, with its leading slash.
pub struct Key<'a>(pub &'a str);

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('/')?;
        self.0.chars().try_for_each(|c| match c {
            '~' => f.write_str("~0"),
            '/' => f.write_str("~1"),
            c => f.write_char(c),
        })
    }
}

/// The keys and indices that `pointer` goes through.
pub fn keys(pointer: &str) -> impl Iterator<Item = String> {
    (pointer.split('/').skip(1)).map(|segment| segment.replace("~1", "/").replace("~0", "~"))
}
