//! The envelope, the JSON object that the model writes when it has tools, and its streaming parser.
//!
//! The mask makes the completion `{"name": NAME, "arguments": OBJECT}` or `{"answer": VALUE}`, with the
//! keys in that order. The parser therefore assumes well-formed input and validates nothing.

use std::mem;

pub(crate) const NAME: &str = "name";
pub(crate) const ARGUMENTS: &str = "arguments";
pub(crate) const ANSWER: &str = "answer";

/// How the model's output maps to a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutputLayout {
    /// The output is the message's content.
    Content,
    /// The output is an envelope with a tool call or an answer. The answer is text or JSON.
    Envelope { is_text: bool },
}

/// What a chunk of the completion adds to the message.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Delta {
    pub(crate) content: String,
    /// The tool's name, in the chunk that completes it.
    pub(crate) tool: Option<String>,
    pub(crate) arguments: String,
}

#[derive(Default)]
pub(crate) struct EnvelopeParser {
    /// Whether an answer is a string to decode, rather than JSON to forward.
    is_text: bool,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    /// The key whose value is being read.
    key: Option<String>,
    /// Text that cannot be decoded yet: a key, a name or an escape.
    buffer: String,
}

impl EnvelopeParser {
    pub(crate) fn new(is_text: bool) -> EnvelopeParser {
        EnvelopeParser {
            is_text,
            ..EnvelopeParser::default()
        }
    }

    pub(crate) fn feed(&mut self, chunk: &str) -> Delta {
        let mut delta = Delta::default();
        for character in chunk.chars() {
            let was_in_string = self.in_string;
            if self.scan_punctuation(character) {
                let buffer = serde_json::from_str(&mem::take(&mut self.buffer)).ok();
                match character {
                    ':' => self.key = buffer,
                    _ if self.key.take().as_deref() == Some(NAME) => delta.tool = buffer,
                    _ => {}
                }
                continue;
            }
            match self.key.as_deref() {
                None | Some(NAME) => self.buffer.push(character),
                _ if character == ' ' && self.depth == 1 && !self.in_string => {}
                Some(ARGUMENTS) => delta.arguments.push(character),
                _ if !self.is_text => delta.content.push(character),
                _ if was_in_string && self.in_string => {
                    self.decode_character(character, &mut delta.content)
                }
                _ => {}
            }
        }
        delta
    }

    /// Tracks strings and brackets. True for the outer object's own punctuation.
    fn scan_punctuation(&mut self, character: char) -> bool {
        if self.in_string {
            self.in_string = self.is_escaped || character != '"';
            self.is_escaped = !self.is_escaped && character == '\\';
            return false;
        }
        self.in_string = character == '"';
        match character {
            '{' | '[' => {
                self.depth += 1;
                self.depth == 1
            }
            '}' | ']' => {
                self.depth = self.depth.saturating_sub(1);
                self.depth == 0
            }
            ':' | ',' => self.depth == 1,
            _ => false,
        }
    }

    fn decode_character(&mut self, character: char, content: &mut String) {
        if self.buffer.is_empty() && character != '\\' {
            return content.push(character);
        }
        self.buffer.push(character);
        if let Ok(decoded) = serde_json::from_str::<String>(&format!("\"{}\"", self.buffer)) {
            content.push_str(&decoded);
            self.buffer.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_envelope(completion: &str, is_text: bool) -> (String, Option<String>, String) {
        let whole = EnvelopeParser::new(is_text).feed(completion);
        let (mut parser, mut joined) = (EnvelopeParser::new(is_text), Delta::default());
        for delta in completion
            .chars()
            .map(|character| parser.feed(&character.to_string()))
        {
            joined.content += &delta.content;
            joined.arguments += &delta.arguments;
            joined.tool = joined.tool.or(delta.tool);
        }
        assert_eq!(whole, joined);
        (whole.content, whole.tool, whole.arguments)
    }

    #[test]
    fn a_call_gives_its_name_and_its_arguments_as_written() {
        let arguments = r#"{"name": "a\\", "answer": ["}\", ", {"n": 1.50}]}"#;
        let completion = format!(r#"{{"name": "look_up", "arguments": {arguments}}}"#);
        assert_eq!(
            parse_envelope(&completion, true),
            (String::new(), Some("look_up".into()), arguments.into())
        );
    }

    #[test]
    fn an_answer_is_decoded_or_forwarded() {
        let completion = r#"{"answer": " 雨: \"a\\\", }\n\ud83d\udc32"}"#;
        assert_eq!(parse_envelope(completion, true).0, " 雨: \"a\\\", }\n🐲");
        assert_eq!(
            parse_envelope(r#"{"answer": {"name": [1, 2]}}"#, false),
            (r#"{"name": [1, 2]}"#.into(), None, String::new())
        );
        assert_eq!(parse_envelope(r#"{"answer": "cut \u00"#, true).0, "cut ");
    }
}
