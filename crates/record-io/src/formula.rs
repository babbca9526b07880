//! The apostrophe that stops a spreadsheet from evaluating a cell as a formula.

use std::borrow::Cow;

/// A cell that already looks escaped is escaped again, so that unescaping is the exact inverse.
pub(crate) fn needs_escape(cell: &str) -> bool {
    let content = cell.trim_start_matches('\'').trim_start();
    content.starts_with(['=', '+', '-', '@'])
}

/// Prefixes an apostrophe to a `cell` that a spreadsheet would evaluate.
pub(crate) fn escape_formula(cell: &str) -> Cow<'_, str> {
    if needs_escape(cell) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}

pub(crate) fn unescape_formula(cell: &str) -> &str {
    let content = cell.strip_prefix('\'');
    content.filter(|it| needs_escape(it)).unwrap_or(cell)
}
