//! The per-record inputs of validation.

use maskwright_normalize::jiff::tz::TimeZone;
use maskwright_normalize::{Conventions, DateOrder, DecimalMark};

use crate::Date;

/// The inputs of validation other than the schema and the completion.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The input text. Without it, an `x-verbatim` value fails.
    pub text: Option<&'a str>,
    /// The value of `today` in rules. Relative dates count from it if `text` has no date of its own.
    pub today: Date,
    /// The order of an ambiguous date in `text`. `None` infers it from the rest of `text`.
    pub date_order: Option<DateOrder>,
    /// The decimal mark of an ambiguous number in `text`. `None` infers it from the rest of `text`.
    pub decimal_mark: Option<DecimalMark>,
    /// The zone of a time for which `text` gives none. `None` is the system's.
    pub time_zone: Option<&'a TimeZone>,
}

impl<'a> Context<'a> {
    /// Creates a context with no date order, decimal mark or time zone.
    pub fn new(text: Option<&'a str>, today: Date) -> Context<'a> {
        Context {
            text,
            today,
            date_order: None,
            decimal_mark: None,
            time_zone: None,
        }
    }

    /// The conventions for parsing `text`: those of the context, completed from `text` itself.
    pub fn infer_conventions(&self) -> Conventions {
        let text = self.text.unwrap_or_default();
        let given = Conventions {
            today: self.today.into(),
            date_order: self.date_order,
            decimal_mark: self.decimal_mark,
            time_zone: self.time_zone.cloned().unwrap_or_else(TimeZone::system),
        };
        given.for_document(text)
    }
}
