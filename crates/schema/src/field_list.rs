//! Converts a field list, such as `guest, nights:int, check_in:date?`, to a JSON Schema.
//!
//! ```text
//! fields = field {("," | line break) field}
//! field  = word [":" type] ["?"] ["(" description ")"]
//! type   = word {"|" word} | "[" type ["?"] "]" | "{" fields "}"
//! ```

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::SchemaError;
use crate::error::find_closest_name;
use crate::generated::{allow_null, create_object_schema};

/// Lists and objects inside one another.
const MAX_NESTING: usize = 32;
/// The characters that end an unquoted word.
const DELIMITERS: &str = ",:?|[]{}()\"\n;=";

/// The names of each scalar type, with its `type` and `format`.
const SCALAR_TYPES: [(&[&str], &str, Option<&str>); 7] = [
    (&["str", "string", "text"], "string", None),
    (&["int", "integer"], "integer", None),
    (&["number", "float", "decimal"], "number", None),
    (&["bool", "boolean"], "boolean", None),
    (&["date"], "string", Some("date")),
    (&["time"], "string", Some("time")),
    (&["datetime", "date-time"], "string", Some("date-time")),
];

/// The schema of an object with these fields, all of them required.
///
/// ```
/// let schema = maskwright_schema::parse_field_list("guest, nights:int? (the length of the stay)")?;
/// assert_eq!(schema["properties"]["nights"]["type"], serde_json::json!(["integer", "null"]));
/// # Ok::<(), maskwright_schema::SchemaError>(())
/// ```
pub fn parse_field_list(text: &str) -> Result<Value, SchemaError> {
    let mut parser = Parser { text, offset: 0 };
    parser.parse_fields(None, 0)
}

struct Parser<'a> {
    text: &'a str,
    offset: usize,
}

struct Word<'a> {
    text: &'a str,
    offset: usize,
    is_quoted: bool,
}

/// Maps the full-width punctuation of a Chinese keyboard to ASCII.
fn fold_width(character: char) -> char {
    match character {
        '\u{ff01}'..='\u{ff5e}' => char::from((character as u32 - 0xfee0) as u8),
        _ => character,
    }
}

fn find_scalar_schema(name: &str) -> Option<Value> {
    let mut types = SCALAR_TYPES.iter();
    let (_, json_type, format) =
        types.find(|(names, ..)| names.iter().any(|it| it.eq_ignore_ascii_case(name)))?;
    Some(match format {
        Some(format) => json!({"type": json_type, "format": format}),
        None => json!({"type": json_type}),
    })
}

impl<'a> Parser<'a> {
    fn create_error(&self, offset: usize, message: impl AsRef<str>) -> SchemaError {
        let number = self.text[..offset].chars().count() + 1;
        SchemaError::at_root(format!("character {number}: {}", message.as_ref()))
    }

    fn create_unexpected_error(&mut self, expected: &str) -> SchemaError {
        let found = match self.peek_character() {
            Some(character) => format!("{:?}", character.to_string()),
            None => "the end".to_owned(),
        };
        self.create_error(self.offset, format!("expected {expected}, found {found}"))
    }

    /// Skips spaces, but no line break.
    fn peek_character(&mut self) -> Option<char> {
        let rest = &self.text[self.offset..];
        let rest = rest.trim_start_matches(|it: char| it.is_whitespace() && it != '\n');
        self.offset = self.text.len() - rest.len();
        rest.chars().next().map(fold_width)
    }

    /// Consumes the next character if it is `expected`.
    fn accept_character(&mut self, expected: char) -> bool {
        let is_next = self.peek_character() == Some(expected);
        if is_next {
            self.offset = self.text.ceil_char_boundary(self.offset + 1);
        }
        is_next
    }

    /// Parses up to and including `terminator`, or else to the end of the text.
    fn parse_fields(
        &mut self,
        terminator: Option<char>,
        depth: usize,
    ) -> Result<Value, SchemaError> {
        let mut properties = Map::new();
        loop {
            let mut has_separator = false;
            while self.accept_character(',') || self.accept_character('\n') {
                has_separator = true;
            }
            if !properties.is_empty() {
                let is_at_end = match terminator {
                    Some(terminator) => self.accept_character(terminator),
                    None => self.peek_character().is_none(),
                };
                if is_at_end {
                    let required = properties.keys().cloned().collect();
                    return Ok(create_object_schema(properties, required));
                }
                if !has_separator {
                    return Err(self.create_unexpected_error(match terminator {
                        Some(_) => "\",\" or \"}\" after a field",
                        None => "\",\" after a field such as nights:int? (a description)",
                    }));
                }
            }
            let name = self.parse_word("a field's name")?;
            let schema = self.parse_field(&name, depth)?;
            if properties.insert(name.text.to_owned(), schema).is_some() {
                let message = format!("the field {:?} is listed twice", name.text);
                return Err(self.create_error(name.offset, message));
            }
        }
    }

    /// Parses what follows the name. `?` and the description may also precede the type.
    fn parse_field(&mut self, name: &Word<'_>, depth: usize) -> Result<Value, SchemaError> {
        let (mut schema, mut description, mut is_nullable) = (None, None, false);
        loop {
            if !is_nullable && self.accept_character('?') {
                is_nullable = true;
            } else if schema.is_none() && self.accept_character(':') {
                schema = Some(self.parse_type(name.text, depth)?);
            } else if description.is_none() && self.accept_character('(') {
                description = Some(self.parse_description()?);
            } else {
                break;
            }
        }
        let mut schema = schema.unwrap_or_else(|| json!({"type": "string"}));
        if is_nullable {
            allow_null(&mut schema);
        }
        if let Some(description) = description {
            schema["description"] = description.into();
        }
        Ok(schema)
    }

    fn parse_type(&mut self, field: &str, depth: usize) -> Result<Value, SchemaError> {
        if depth == MAX_NESTING {
            let message = format!("over the limit of {MAX_NESTING} nested lists and objects");
            return Err(self.create_error(self.offset, message));
        }
        if self.accept_character('{') {
            return self.parse_fields(Some('}'), depth + 1);
        }
        if self.accept_character('[') {
            let mut items = self.parse_type(field, depth + 1)?;
            if self.accept_character('?') {
                allow_null(&mut items);
            }
            if !self.accept_character(']') {
                return Err(self.create_unexpected_error(
                    "\"]\" to close a list such as [str], [a|b] or [{name, price:number}]",
                ));
            }
            return Ok(json!({"type": "array", "items": items}));
        }
        let mut words = vec![self.parse_word(&format!("the type of {field:?}"))?];
        while self.accept_character('|') {
            words.push(self.parse_word(&format!("a choice of {field:?}"))?);
        }
        match &words[..] {
            [word] if !word.is_quoted => {
                find_scalar_schema(word.text).ok_or_else(|| self.create_type_error(word))
            }
            _ => self.create_choice_schema(&words),
        }
    }

    fn create_type_error(&self, word: &Word<'_>) -> SchemaError {
        let names = SCALAR_TYPES.iter().flat_map(|(names, ..)| *names).copied();
        let fix = match find_closest_name(word.text, names) {
            Some(name) => format!("did you mean {name:?}?"),
            None => "expected str, int, number, bool, date, time, datetime, a list such as [str] \
                     or a choice such as paid|unpaid; put a description in parentheses"
                .to_owned(),
        };
        self.create_error(word.offset, format!("{:?} is not a type; {fix}", word.text))
    }

    fn create_choice_schema(&self, words: &[Word<'_>]) -> Result<Value, SchemaError> {
        let is_null = |word: &Word<'_>| !word.is_quoted && word.text == "null";
        let is_type = |word: &Word<'_>| !word.is_quoted && find_scalar_schema(word.text).is_some();
        let is_union = |it: &Word<'_>| is_type(it) || it.text == "None";
        if words.iter().any(is_null) || words.iter().all(is_union) {
            let message = "\"|\" separates choices, not types; write ? to allow null, or put a \
                           choice in double quotes";
            return Err(self.create_error(words[0].offset, message));
        }
        let parse_integer = |word: &Word<'_>| {
            let integer = word.text.parse::<i64>().ok();
            integer.filter(|it| !word.is_quoted && it.to_string() == word.text)
        };
        let integers: Option<Vec<i64>> = words.iter().map(parse_integer).collect();
        let mut seen = HashSet::new();
        if let Some(word) = words.iter().find(|word| !seen.insert(word.text)) {
            let message = format!("the choice {:?} is listed twice", word.text);
            return Err(self.create_error(word.offset, message));
        }
        Ok(match integers {
            Some(integers) => json!({"type": "integer", "enum": integers}),
            None => {
                json!({"type": "string", "enum": Vec::from_iter(words.iter().map(|it| it.text))})
            }
        })
    }

    fn parse_word(&mut self, expected: &str) -> Result<Word<'a>, SchemaError> {
        self.peek_character();
        let (offset, is_quoted) = (self.offset, self.accept_character('"'));
        let rest = &self.text[self.offset..];
        let text = if is_quoted {
            let length = rest.find('"');
            &rest[..length.ok_or_else(|| self.create_error(offset, "the quote is not closed"))?]
        } else {
            let length = rest.find(|it| DELIMITERS.contains(fold_width(it)));
            rest[..length.unwrap_or(rest.len())].trim_end()
        };
        if text.is_empty() {
            return Err(self.create_unexpected_error(expected));
        }
        self.offset += text.len() + usize::from(is_quoted);
        Ok(Word {
            text,
            offset,
            is_quoted,
        })
    }

    /// Parses up to the parenthesis that closes the one just consumed.
    fn parse_description(&mut self) -> Result<&'a str, SchemaError> {
        let (rest, mut depth) = (&self.text[self.offset..], 1);
        for (index, character) in rest.char_indices() {
            match fold_width(character) {
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                self.offset += index + character.len_utf8();
                return Ok(rest[..index].trim());
            }
        }
        let start = self.text.floor_char_boundary(self.offset - 1);
        Err(self.create_error(start, "the description has no closing parenthesis"))
    }
}
