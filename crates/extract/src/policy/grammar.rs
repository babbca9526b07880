//! What differs under a regex, choices or a grammar: when an output ends, and when it is clipped.

use maskwright_core::grammar::Definition;
use maskwright_core::{Constraint, ValueKind};

use super::matchers::Matchers;

/// Whether `constraint` has limits that can clip a value.
pub(super) fn has_limits(constraint: &Constraint) -> bool {
    (constraint.get_grammar()).is_none_or(|it| matches!(it.get_definition(), Definition::Regex(_)))
}

/// Whether the output ends after `text` without asking the model.
pub(super) fn is_closed(matchers: &mut Matchers, text: &[u8]) -> bool {
    let Ok(matcher) = matchers.strict.seek(text) else {
        return false;
    };
    let constraint = matcher.constraint();
    if constraint.get_grammar().is_none() {
        // A bare JSON number may always continue.
        return text.last().is_some_and(|it| !it.is_ascii_digit()) && matcher.is_complete();
    }
    // Under a regex the model is always asked, to learn whether it would have continued.
    !has_limits(constraint)
        && matcher.is_complete()
        && (0..=u8::MAX).all(|byte| matcher.allowed_prefix(&[byte]) == 0)
}

/// Whether a regex changes the value when the model's first choice after `text` is `preferred`,
/// which is empty for a control token. It does if it cuts a number, if a count refuses
/// `preferred`, or if only a count keeps the output from ending before the refused bytes.
pub(super) fn is_clipped(matchers: &mut Matchers, text: &[u8], preferred: &[u8]) -> bool {
    if !matchers.has_relaxed() {
        return false;
    }
    let (allowed, refused) = preferred.split_at(matchers.strict.count_allowed(text, preferred));
    if refused.is_empty() && !preferred.is_empty() {
        return false;
    }
    let longer_text = [text, allowed].concat();
    let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_digit);
    is_digit(longer_text.last()) && is_digit(refused.first())
        || matchers.is_limited(text, preferred, ValueKind::String)
        || matchers.is_complete_without_limits(&longer_text) && !matchers.is_complete(&longer_text)
}
