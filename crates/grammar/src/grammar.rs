//! A loaded grammar, and the text that it was loaded from.

use std::path::Path;
use std::str::FromStr;

use maskwright_schema::{Config, Schema};
use regex_syntax::hir::Hir;
use serde_json::json;

use crate::error::{GrammarError, Result};
use crate::gbnf::parse_gbnf;
use crate::lark::parse_lark;
use crate::limits::MAX_BYTES;
use crate::reader::Reader;
use crate::rules::{Rules, Terminal};

/// The notation of a grammar's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    Gbnf,
    Lark,
}

impl Syntax {
    /// GBNF if the first definition of `text` has `::=`, and Lark otherwise.
    pub fn detect(text: &str) -> Syntax {
        let mut reader = Reader::new(strip_byte_order_mark(text));
        reader.skip_space(&["#"], true);
        reader.read_while(|c| c.is_alphanumeric() || "-_ \t".contains(c));
        if reader.consume("::=") {
            Syntax::Gbnf
        } else {
            Syntax::Lark
        }
    }
}

impl FromStr for Syntax {
    type Err = GrammarError;

    fn from_str(name: &str) -> Result<Syntax> {
        match name {
            "gbnf" => Ok(Syntax::Gbnf),
            "lark" => Ok(Syntax::Lark),
            _ => Err(GrammarError::new(format!(
                "{name:?} is not a grammar syntax; use gbnf or lark"
            ))),
        }
    }
}

/// A grammar as its author wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// An ECMA-262 regex that the whole output must match.
    Regex(String),
    /// The output must be one of these strings.
    Choices(Vec<String>),
    /// The text of a context-free grammar.
    Text(String, Syntax),
}

impl Definition {
    pub fn count_bytes(&self) -> usize {
        match self {
            Definition::Regex(text) | Definition::Text(text, _) => text.len(),
            Definition::Choices(choices) => choices.iter().map(|choice| choice.len() + 1).sum(),
        }
    }
}

/// A set of valid outputs that is not given by a JSON Schema.
#[derive(Clone, Debug)]
pub struct Grammar {
    definition: Definition,
    rules: Rules,
}

impl Grammar {
    /// A regex is only stored: its syntax is checked by the constraint and by the validator.
    pub fn new(definition: Definition) -> Result<Grammar> {
        let byte_count = definition.count_bytes();
        if byte_count > MAX_BYTES {
            return Err(GrammarError::new(format!(
                "the grammar has {byte_count} bytes; the limit is {MAX_BYTES}"
            )));
        }
        let rules = match &definition {
            Definition::Regex(regex) => Rules::from_terminal(Terminal::Regex(regex.clone())),
            Definition::Choices(choices) if choices.is_empty() => {
                return Err(GrammarError::new("the list of choices is empty"));
            }
            Definition::Choices(choices) => {
                let literals = choices.iter().map(|choice| Hir::literal(choice.as_bytes()));
                Rules::from_terminal(Terminal::Pattern(Hir::alternation(literals.collect())))
            }
            Definition::Text(text, Syntax::Gbnf) => parse_gbnf(strip_byte_order_mark(text))?,
            Definition::Text(text, Syntax::Lark) => parse_lark(strip_byte_order_mark(text))?,
        };
        Ok(Grammar { definition, rules })
    }

    pub fn from_regex(regex: &str) -> Result<Grammar> {
        Grammar::new(Definition::Regex(regex.into()))
    }

    pub fn from_choices(choices: impl IntoIterator<Item = impl Into<String>>) -> Result<Grammar> {
        Grammar::new(Definition::Choices(
            choices.into_iter().map(Into::into).collect(),
        ))
    }

    pub fn parse(text: &str, syntax: Syntax) -> Result<Grammar> {
        Grammar::new(Definition::Text(text.into(), syntax))
    }

    /// Loads a file in UTF-8, or in UTF-16 with a byte-order mark. Without `syntax`, the
    /// extension `.gbnf` or `.lark` selects it, or else it is detected. Errors do not repeat the path.
    pub fn from_file(path: &Path, syntax: Option<Syntax>) -> Result<Grammar> {
        let text = maskwright_schema::read_text(path).map_err(GrammarError::new)?;
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let syntax = (syntax.or(extension.to_lowercase().parse().ok()))
            .unwrap_or_else(|| Syntax::detect(&text));
        Grammar::new(Definition::Text(text, syntax))
    }

    pub fn get_definition(&self) -> &Definition {
        &self.definition
    }

    /// The schema of an output as a JSON string. It has a regex's `pattern` or the `enum` of the
    /// choices, and admits any string for a context-free grammar.
    pub fn build_string_schema(&self) -> Result<Schema> {
        let schema = match &self.definition {
            Definition::Regex(regex) => {
                json!({"type": "string", "pattern": format!("^(?:{regex})$")})
            }
            Definition::Choices(choices) => json!({"type": "string", "enum": choices}),
            Definition::Text(..) => json!({"type": "string"}),
        };
        Schema::parse(&schema.to_string(), &Config::default())
            .map_err(|error| GrammarError::new(error.message))
    }

    pub fn get_rules(&self) -> &Rules {
        &self.rules
    }
}

fn strip_byte_order_mark(text: &str) -> &str {
    text.strip_prefix('\u{FEFF}').unwrap_or(text)
}
