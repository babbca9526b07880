//! Tests of the public API.

mod dates;
mod inference;
mod numbers;
mod round_trip;
mod times;

use maskwright_normalize::Conventions;
use maskwright_normalize::jiff::civil::date;
use maskwright_normalize::jiff::tz::{self, TimeZone};

/// Today is Tuesday, 2022-03-15, and the zone is UTC+2.
fn create_conventions() -> Conventions {
    Conventions::new(date(2022, 3, 15), TimeZone::fixed(tz::offset(2)))
}

/// Checks each line of `table`, `input => expected`, and reports all mismatches at once.
/// `\n` in an input is a line break.
#[track_caller]
fn assert_table(table: &str, get_output: impl Fn(&str) -> String) {
    let mut mismatches = Vec::new();
    for line in table.trim().lines() {
        let (input, expected) = line.split_once("=>").unwrap();
        let actual = get_output(&input.trim().replace("\\n", "\n"));
        if actual != expected.trim() {
            mismatches.push(format!("{}, but got {actual}", line.trim()));
        }
    }
    assert!(mismatches.is_empty(), "\n{}", mismatches.join("\n"));
}

fn join(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    let spellings: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    spellings.join(separator)
}

fn format_result(result: Result<impl ToString, impl ToString>) -> String {
    result.map_or_else(|error| error.to_string(), |value| value.to_string())
}
