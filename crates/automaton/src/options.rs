//! The options that narrow a mask to one serialization of a value.

use std::fmt;
use std::str::FromStr;

/// The maximum number of whitespace bytes in a row under [`Whitespace::Flexible`].
pub const MAX_GAP: usize = 64;

pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\t' | b'\r')
}

/// The order in which an object's keys may come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum KeyOrder {
    #[default]
    Any,
    /// A key comes after the required keys declared before it. A skipped optional key stays
    /// available.
    Guided,
    /// Declared order, then the undeclared keys.
    Declared,
}

/// The policy for undeclared keys, where an object lists properties and leaves other keys
/// unspecified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ExtraKeys {
    #[default]
    Allow,
    Forbid,
}

/// The whitespace between symbols. Under the two strict layouts, keys, enum strings and integers
/// must also be canonical: no unnecessary escape, and no `1.0` or `1e0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Whitespace {
    /// Anywhere JSON allows it, up to [`MAX_GAP`] bytes in a row.
    #[default]
    Flexible,
    /// `{"a": 1, "b": 2}`
    SingleLine,
    /// `{"a":1,"b":2}`
    Compact,
}

/// What to do with a keyword that the mask cannot enforce.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unenforceable {
    #[default]
    Refuse,
    /// Widen the mask, and list the keyword in
    /// [`Constraint::unenforced`](crate::Constraint::unenforced).
    Leave,
}

/// The default allows all that the specification does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub key_order: KeyOrder,
    pub extra_keys: ExtraKeys,
    pub whitespace: Whitespace,
    pub unenforceable: Unenforceable,
}

impl Options {
    /// The options with the best extraction accuracy, which `decode` uses.
    pub fn extraction() -> Options {
        Options {
            key_order: KeyOrder::Guided,
            extra_keys: ExtraKeys::Forbid,
            whitespace: Whitespace::SingleLine,
            unenforceable: Unenforceable::Leave,
        }
    }

    pub(crate) fn is_canonical(self) -> bool {
        self.whitespace != Whitespace::Flexible
    }
}

/// A name that is not one of an option's values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not a value of {option}; use {}", .values.join(", "))]
pub struct OptionError {
    option: &'static str,
    given: String,
    values: &'static [&'static str],
}

macro_rules! named_values {
    ($kind:ident, $option:literal, $($variant:ident = $name:literal),+) => {
        impl FromStr for $kind {
            type Err = OptionError;

            fn from_str(given: &str) -> Result<$kind, OptionError> {
                match given {
                    $($name => Ok($kind::$variant),)+
                    _ => Err(OptionError { option: $option, given: given.into(), values: &[$($name),+] }),
                }
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(match self { $($kind::$variant => $name),+ })
            }
        }
    };
}

named_values!(
    KeyOrder,
    "key_order",
    Any = "any",
    Guided = "guided",
    Declared = "declared"
);
named_values!(ExtraKeys, "extra_keys", Allow = "allow", Forbid = "forbid");
named_values!(
    Whitespace,
    "whitespace",
    Flexible = "flexible",
    SingleLine = "single-line",
    Compact = "compact"
);
