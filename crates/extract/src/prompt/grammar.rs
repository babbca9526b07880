//! The instruction for an output under a regex, choices or a grammar.

use maskwright_core::Grammar;
use maskwright_core::grammar::Definition;

/// A longer definition is left out of the prompt, and only the mask enforces it.
const MAX_DEFINITION_BYTES: usize = 4096;

/// The system message, which ends with the user's `instructions`.
pub(super) fn format_grammar_instruction(grammar: &Grammar, instructions: Option<&str>) -> String {
    let (task, heading, definition) = match grammar.get_definition() {
        Definition::Regex(regex) => (
            "Answer with only the value that the user's text gives or asks for.",
            "It must match this regular expression:",
            regex.clone(),
        ),
        Definition::Choices(choices) => (
            "Classify the user's text. Answer with only the label that fits it best.",
            "The labels are:",
            choices.join("\n"),
        ),
        Definition::Text(text, _) => (
            "Answer with only the output that the user's text asks for.",
            "It must follow this grammar:",
            text.trim().to_owned(),
        ),
    };
    let mut parts = vec![task];
    if definition.len() <= MAX_DEFINITION_BYTES {
        parts.extend([heading, &definition]);
    }
    parts.extend(instructions);
    parts.join("\n")
}
