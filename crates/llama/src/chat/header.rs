//! Derives the *completion header*: the text that a template writes between its generation prompt and an
//! assistant's content, such as `<|START_RESPONSE|>`. A model writes the header itself when it is
//! unmasked. The mask does not allow that, so the prompt must include it.

use super::template::Template;
use crate::Message;

const USER_SENTINEL: &str = "(a user message)";
const ASSISTANT_SENTINEL: &str = "(an assistant message)";

/// Compares a generation prompt with a rendered assistant turn. `reasoning_open` starts a reasoning
/// block, which the prompt may have and the turn may omit. `None` if the template does not render
/// the turn, or if the turn does not extend the prompt.
pub(super) fn derive_completion_header(
    template: &Template,
    think: bool,
    reasoning_open: Option<&str>,
) -> Option<String> {
    let messages = [
        Message::user(USER_SENTINEL),
        Message::assistant(ASSISTANT_SENTINEL),
    ];
    let prompt = template.render(&messages[..1], think).ok()?;
    let history = template.render_history(&messages, think).ok()?;
    let (_, prompt) = prompt.rsplit_once(USER_SENTINEL)?;
    let (_, turn) = history.rsplit_once(USER_SENTINEL)?;
    let (turn, _) = turn.split_once(ASSISTANT_SENTINEL)?;
    let header = turn.strip_prefix(prompt).or_else(|| {
        let (before_reasoning, _) = prompt.rsplit_once(reasoning_open?.trim_end())?;
        turn.strip_prefix(before_reasoning)
    })?;
    // Tokenizers attach a space to the next word, so it belongs to the completion's first token.
    Some(header.trim_end_matches(' ').to_owned())
}
