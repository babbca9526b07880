//! A scalar, or the start of one, as a model wrote it.

pub(crate) struct Spelling {
    pub is_quoted: bool,
    /// The model's characters without the enclosing quotes. A backslash stands for itself.
    pub literal: String,
    /// The same, with JSON's escapes decoded.
    pub value: String,
    /// The start of a character that follows.
    pub partial_character: Vec<u8>,
}

impl Spelling {
    /// `raw` is the model's bytes, and `json` the same with any missing escapes.
    pub fn new(raw: &[u8], json: &[u8]) -> Spelling {
        let Some(content) = json.strip_prefix(b"\"") else {
            return Spelling::from_text(String::from_utf8_lossy(raw).trim(), false);
        };
        let last_chunk = content.utf8_chunks().last();
        let partial_character = last_chunk.map_or(&[][..], |it| it.invalid()).to_vec();
        let trim = |bytes: &[u8]| {
            String::from_utf8_lossy(&bytes[..bytes.len().saturating_sub(partial_character.len())])
                .into_owned()
        };
        let (mut literal, content) = (trim(&raw[1..]), trim(content));
        let value = match serde_json::from_str(&format!("\"{content}")) {
            Ok(value) => {
                literal.pop();
                value
            }
            Err(_) => serde_json::from_str(&format!("\"{content}\"")).unwrap_or_else(|_| {
                // An escape is open, or is invalid as in `C:\users`.
                literal = literal.strip_suffix('"').unwrap_or(&literal).to_owned();
                literal.clone()
            }),
        };
        Spelling {
            is_quoted: true,
            literal,
            value,
            partial_character,
        }
    }

    pub fn from_text(text: &str, is_quoted: bool) -> Spelling {
        Spelling {
            is_quoted,
            literal: text.to_owned(),
            value: text.to_owned(),
            partial_character: Vec::new(),
        }
    }

    /// `value`, and `literal` if it differs.
    pub fn list_views(&self) -> impl Iterator<Item = &str> {
        let literal = Some(&*self.literal).filter(|it| *it != self.value);
        [&*self.value].into_iter().chain(literal)
    }
}
