//! The textual form of `--time-zone`, and the schemas whose values depend on it.

use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::TimeZone;
use maskwright_schema::{Format, Keyword, Schema};

/// Parses an IANA name, a UTC offset or a POSIX `TZ` rule. This reads a stored zone, which may have
/// come from the `TZ` variable.
pub fn parse_time_zone(text: &str) -> Option<TimeZone> {
    DateTimeParser::new().parse_time_zone(text).ok()
}

/// The inverse of [`parse_time_zone`]. `None` for a system zone that was read from a file without
/// a name.
pub fn format_time_zone(zone: &TimeZone) -> Option<String> {
    DateTimePrinter::new().time_zone_to_string(zone).ok()
}

/// Whether `schema` has a format that includes a UTC offset.
pub fn uses_time_zone(schema: &Schema) -> bool {
    let mut keywords = schema.nodes().flat_map(|node| schema.keywords(node));
    keywords.any(|keyword| matches!(keyword, Keyword::Format(Format::DateTime | Format::Time)))
}
