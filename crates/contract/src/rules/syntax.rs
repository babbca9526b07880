//! Reads a rule, with field names in any script.
//!
//! The engine's lexer accepts only ASCII identifiers, so other letters are encoded as ASCII.

use bumpalo::Bump;
use zen_expression::lexer::Lexer;
use zen_expression::parser::{Node, Parser};

/// Precedes and follows a letter's code point, in hexadecimal.
const DELIMITER: &str = "_U_";

pub(super) fn parse<'a>(arena: &'a Bump, source: &str) -> Result<&'a Node<'a>, String> {
    let invalid = |error: &dyn std::fmt::Display| {
        format!(
            "the rule is not a valid expression: {}",
            decode_identifiers(&error.to_string())
        )
    };
    let source = arena.alloc_str(&encode_identifiers(source));
    let tokens = Lexer::new()
        .tokenize(arena, source)
        .map_err(|error| invalid(&error))?;
    let parser =
        Parser::try_new(tokens.into_bump_slice(), arena).map_err(|error| invalid(&error))?;
    let parsed = parser.standard().parse();
    parsed.error().map_err(|error| invalid(&error))?;
    Ok(parsed.root)
}

/// Also encodes letters in string literals; [`decode_identifiers`] decodes both.
fn encode_identifiers(source: &str) -> String {
    let mut ascii = String::new();
    for (offset, c) in source.char_indices() {
        let looks_like_delimiter = c == 'U' && source[..offset].ends_with('_');
        if (c.is_alphanumeric() && !c.is_ascii()) || looks_like_delimiter {
            ascii += &format!("{DELIMITER}{:x}{DELIMITER}", u32::from(c));
        } else {
            ascii.push(c);
        }
    }
    ascii
}

/// A name or a string literal as it was written.
pub(super) fn decode_identifiers(text: &str) -> String {
    let mut written = String::new();
    for (index, part) in text.split(DELIMITER).enumerate() {
        match u32::from_str_radix(part, 16).ok().and_then(char::from_u32) {
            Some(letter) if index % 2 == 1 => written.push(letter),
            _ => written += part,
        }
    }
    written
}
