//! Finds and parses numbers, dates and times as people write them in English and Chinese.
//!
//! A *mention* is one spelling of a value in a text, with its byte range. The `find_*` functions
//! return the mentions of a text in order, without overlap, in time linear in its length. The
//! `parse_*` functions accept a string that is exactly one mention and refuse any other.
//! [`Conventions`] holds what a spelling leaves open, such as the order of day and month.
//!
//! ```
//! use maskwright_normalize::jiff::{civil::date, tz::TimeZone};
//! use maskwright_normalize::{Conventions, find_dates, parse_number};
//!
//! let text = "Date: 25/03/2021\nPay 1.234,50 € by 03/04/2021, or call me tomorrow.";
//! let conventions = Conventions::new(date(2024, 1, 1), TimeZone::UTC).for_document(text);
//!
//! let dates = find_dates(text, &conventions);
//! assert_eq!(dates[1].value, Ok(date(2021, 4, 3)));
//! assert_eq!(dates[2].value, Ok(date(2021, 3, 26)));
//! assert_eq!(parse_number("1.234,50 €", &conventions)?.to_string(), "1234.5");
//! # Ok::<(), maskwright_normalize::Error>(())
//! ```

mod conventions;
mod dates;
mod document_date;
mod error;
mod evidence;
mod field_scale;
mod lexer;
mod mention;
mod number;
mod numbers;
mod parse;
mod rfc3339;
mod times;

pub use conventions::{Conventions, DateOrder, DecimalMark};
pub use dates::{find_dates, find_times};
pub use document_date::find_document_date;
pub use error::{DateError, Error, TimeError};
pub use evidence::Evidence;
pub use field_scale::get_field_scale;
pub use jiff;
pub use mention::{DateKind, DateMention, NumberMention, TimeMention};
pub use number::Number;
pub use numbers::find_numbers;
pub use parse::{parse_date, parse_date_time, parse_number, parse_time};
pub use rfc3339::{OffsetDateTime, OffsetTime};
