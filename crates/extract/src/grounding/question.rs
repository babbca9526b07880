//! The form of the reverse question, which the prompt demonstrates and the policy asks.

use maskwright_contract::to_line;
use maskwright_schema::pointer;

/// A space and a label follow it.
pub(crate) fn format_question(phrase: &str) -> String {
    format!("{} ->", to_line(phrase))
}

/// The name of the field at `path`, or of the list that it is an item of.
pub(crate) fn get_label(path: &str) -> String {
    let names = pointer::keys(path).filter(|key| key.parse::<usize>().is_err());
    names.last().unwrap_or_default()
}
