//! Expands the definition of each Lark terminal to one pattern.

use crate::error::{GrammarError, Result};
use crate::expression::{Definitions, Expression};
use crate::limits::{MAX_DEPTH, MAX_PATTERN_SIZE};
use crate::pattern::Pattern;

/// Whether `name` denotes a terminal and not a rule.
pub(super) fn is_terminal_name(name: &str) -> bool {
    (name.trim_start_matches('_')).starts_with(|letter: char| letter.is_ascii_uppercase())
}

pub(super) struct Expander<'a, 'b> {
    pub text: &'a str,
    pub definitions: &'b mut Definitions<'a>,
    /// The size of the grammar's patterns so far.
    pub total_size: usize,
}

impl Expander<'_, '_> {
    pub fn expand_terminals(&mut self) -> Result<()> {
        for index in 0..self.definitions.entries.len() {
            if is_terminal_name(self.definitions.entries[index].name) {
                self.expand_definition(index, 0)?;
            }
        }
        Ok(())
    }

    /// A definition has no body while it is being expanded, which reveals a cycle.
    fn expand_definition(&mut self, index: usize, depth: usize) -> Result<&Pattern> {
        let entry = &mut self.definitions.entries[index];
        let (name, offset) = (entry.name, entry.offset);
        let Some(body) = entry.body.take() else {
            let message = format!(
                "the terminal `{name}` refers to itself; only a rule, named in lowercase, can"
            );
            return Err(GrammarError::at(self.text, offset, message));
        };
        let pattern = self.expand(body, offset, depth)?;
        match (self.definitions.entries[index].body).insert(Expression::Pattern(pattern)) {
            Expression::Pattern(pattern) => Ok(pattern),
            _ => unreachable!("a pattern was inserted"),
        }
    }

    /// Expands part of the terminal or `%ignore` at `offset`.
    pub fn expand(
        &mut self,
        expression: Expression,
        offset: usize,
        depth: usize,
    ) -> Result<Pattern> {
        let text = self.text;
        let create_error = |message: String| GrammarError::at(text, offset, message);
        let create_depth_error = || {
            create_error(format!(
                "terminals are nested deeper than the limit of {MAX_DEPTH}"
            ))
        };
        if depth > MAX_DEPTH {
            return Err(create_depth_error());
        }
        let mut expand_all = |parts: Vec<Expression>| -> Result<Vec<Pattern>> {
            let expand_part = |part| self.expand(part, offset, depth + 1);
            parts.into_iter().map(expand_part).collect()
        };
        let pattern = match expression {
            Expression::Pattern(pattern) => pattern,
            Expression::Sequence(parts) => Pattern::concatenate(expand_all(parts)?),
            Expression::Alternatives(parts) => Pattern::unite(expand_all(parts)?),
            Expression::Repeat { inner, min, max } => {
                self.expand(*inner, offset, depth + 1)?.repeat(min, max)
            }
            Expression::Json(_, offset) => {
                let message = "a terminal cannot contain `%json`; name it in lowercase, as a rule";
                return Err(GrammarError::at(text, offset, message));
            }
            Expression::Reference(index) => {
                let name = self.definitions.entries[index].name;
                if !is_terminal_name(name) {
                    let message = format!("a terminal cannot refer to the rule `{name}`");
                    return Err(create_error(message));
                }
                let pattern = self.expand_definition(index, depth + 1)?.clone();
                self.total_size += pattern.size;
                pattern
            }
        };
        if self.total_size > MAX_PATTERN_SIZE {
            return Err(create_size_error(text, offset));
        } else if pattern.depth > MAX_DEPTH {
            return Err(create_depth_error());
        }
        Ok(pattern)
    }
}

pub(super) fn create_size_error(text: &str, offset: usize) -> GrammarError {
    let message = format!(
        "the terminals expand beyond the limit of {MAX_PATTERN_SIZE} characters and ranges"
    );
    GrammarError::at(text, offset, message)
}
