//! The types that a setting may have: how each is parsed from text and stored as JSON.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use maskwright_contract::Date;
use maskwright_core::{ExtraKeys, KeyOrder, Whitespace};
use maskwright_normalize::DateOrder;
use serde_json::{Value, json};

use super::optimization::Optimization;
use super::time_zone::{format_time_zone, parse_time_zone};

/// The type of value that a frontend must accept for a setting, and convert to text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingKind {
    /// `true` or `false`.
    Boolean,
    Integer,
    Float,
    String,
    /// Strings, joined by commas.
    List,
}

pub(super) trait SettingValue: Sized {
    const KIND: SettingKind;
    /// A noun phrase for error messages, which `CHOICES` follow.
    const DESCRIPTION: &'static str;
    const CHOICES: &'static [&'static str] = &[];

    fn parse_text(text: &str) -> Option<Self>;

    /// The stored form. Stored runs are compared by it, so it must not change.
    fn to_json(&self) -> Value;

    /// The number that the setting's range applies to.
    fn to_number(&self) -> Option<f64> {
        None
    }
}

macro_rules! implement_for_number {
    ($type:ty, $kind:ident, $description:literal) => {
        impl SettingValue for $type {
            const KIND: SettingKind = SettingKind::$kind;
            const DESCRIPTION: &'static str = $description;

            fn parse_text(text: &str) -> Option<Self> {
                text.parse().ok()
            }

            fn to_json(&self) -> Value {
                json!(self)
            }

            fn to_number(&self) -> Option<f64> {
                Some(*self as f64)
            }
        }
    };
}

implement_for_number!(f32, Float, "a finite number");
implement_for_number!(f64, Float, "a finite number");
implement_for_number!(u32, Integer, "a non-negative 32-bit integer");
implement_for_number!(usize, Integer, "a non-negative integer");

/// For a type with `FromStr` and `Display`.
macro_rules! implement_for_string {
    ($type:ty, $description:literal $(, $choice:literal)*) => {
        impl SettingValue for $type {
            const KIND: SettingKind = SettingKind::String;
            const DESCRIPTION: &'static str = $description;
            const CHOICES: &'static [&'static str] = &[$($choice),*];

            fn parse_text(text: &str) -> Option<Self> {
                text.parse().ok()
            }

            fn to_json(&self) -> Value {
                self.to_string().into()
            }
        }
    };
}

implement_for_string!(Date, "a valid date as YYYY-MM-DD");
implement_for_string!(DateOrder, "one of", "dmy", "mdy", "ymd");
implement_for_string!(KeyOrder, "one of", "any", "guided", "declared");
implement_for_string!(ExtraKeys, "one of", "allow", "forbid");
implement_for_string!(Whitespace, "one of", "flexible", "single-line", "compact");

impl SettingValue for TimeZone {
    const KIND: SettingKind = SettingKind::String;
    const DESCRIPTION: &'static str =
        "an IANA time zone such as Asia/Shanghai, or an offset such as +08:00";

    fn parse_text(text: &str) -> Option<TimeZone> {
        // A POSIX rule is refused, since it reads `UTC+8` as eight hours behind UTC.
        parse_time_zone(text)
            .filter(|zone| zone.iana_name().is_some() || text.starts_with(['+', '-']))
    }

    fn to_json(&self) -> Value {
        format_time_zone(self).into()
    }
}

impl SettingValue for PathBuf {
    const KIND: SettingKind = SettingKind::String;
    const DESCRIPTION: &'static str = "the path of a file";

    fn parse_text(text: &str) -> Option<PathBuf> {
        (!text.is_empty()).then(|| text.into())
    }

    fn to_json(&self) -> Value {
        self.to_string_lossy().into()
    }
}

impl SettingValue for bool {
    const KIND: SettingKind = SettingKind::Boolean;
    const DESCRIPTION: &'static str = "true or false";

    fn parse_text(text: &str) -> Option<bool> {
        text.parse().ok()
    }

    fn to_json(&self) -> Value {
        json!(self)
    }
}

/// A bit pattern, such as a seed: a negative number is its two's complement. Counts are `usize`.
impl SettingValue for u64 {
    const KIND: SettingKind = SettingKind::Integer;
    const DESCRIPTION: &'static str = "a 64-bit integer";

    fn parse_text(text: &str) -> Option<u64> {
        let signed = || text.parse().map(i64::cast_unsigned);
        text.parse().or_else(|_| signed()).ok()
    }

    fn to_json(&self) -> Value {
        json!(self)
    }
}

impl<T: SettingValue> SettingValue for Option<T> {
    const KIND: SettingKind = T::KIND;
    const DESCRIPTION: &'static str = T::DESCRIPTION;
    const CHOICES: &'static [&'static str] = T::CHOICES;

    fn parse_text(text: &str) -> Option<Self> {
        T::parse_text(text).map(Some)
    }

    fn to_json(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_json)
    }

    fn to_number(&self) -> Option<f64> {
        self.as_ref()?.to_number()
    }
}

impl SettingValue for Vec<Optimization> {
    const KIND: SettingKind = SettingKind::List;
    const DESCRIPTION: &'static str = "any of";
    const CHOICES: &'static [&'static str] = &Optimization::NAMES;

    fn parse_text(text: &str) -> Option<Self> {
        let names = text.split_terminator(',');
        names.map(Optimization::from_name).collect()
    }

    fn to_json(&self) -> Value {
        self.iter().map(ToString::to_string).collect()
    }
}
