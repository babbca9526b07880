//! Writes a value of the arena as text.

use super::{Json, Value, ValueId};

enum Token {
    Value(ValueId),
    Punctuation(char),
}

impl Json {
    /// The value as compact JSON, with every digit.
    pub(crate) fn write(&self, value: ValueId) -> String {
        let mut out = String::new();
        let mut pending = vec![Token::Value(value)];
        while let Some(token) = pending.pop() {
            let value = match token {
                Token::Value(value) => value,
                Token::Punctuation(character) => {
                    out.push(character);
                    continue;
                }
            };
            match self.value(value) {
                Value::Null => out.push_str("null"),
                Value::Bool(boolean) => out.push_str(if boolean { "true" } else { "false" }),
                Value::Number(digits) => out.push_str(digits),
                Value::String(text) => out.push_str(&serde_json::Value::from(text).to_string()),
                Value::Array(items) => {
                    out.push('[');
                    pending.push(Token::Punctuation(']'));
                    for (index, &item) in items.iter().enumerate().rev() {
                        pending.push(Token::Value(item));
                        pending.extend((index > 0).then_some(Token::Punctuation(',')));
                    }
                }
                Value::Object(members) => {
                    out.push('{');
                    pending.push(Token::Punctuation('}'));
                    for (index, &(key, value)) in members.iter().enumerate().rev() {
                        pending.extend([
                            Token::Value(value),
                            Token::Punctuation(':'),
                            Token::Value(key),
                        ]);
                        pending.extend((index > 0).then_some(Token::Punctuation(',')));
                    }
                }
            }
        }
        out
    }

    /// The value as a message names it: short ones in full, others by their type.
    pub(crate) fn describe(&self, value: ValueId) -> String {
        match self.value(value) {
            Value::Array(_) => "an array".into(),
            Value::Object(_) => "an object".into(),
            Value::String(text) if text.len() > 120 => "a long string".into(),
            _ => self.write(value),
        }
    }
}
