//! Follows a JSON prefix just far enough to know what comes next, and under which keys.

/// An open container, with the member or item that it has reached.
#[derive(Debug)]
pub enum Frame {
    Object { key: Vec<u8> },
    Array { index: usize },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LexicalState {
    #[default]
    BeforeValue,
    BeforeKey,
    InKey,
    InString,
    InNumber,
    /// Inside a literal, or after a key or a value.
    Elsewhere,
}

impl LexicalState {
    pub fn name(self) -> &'static str {
        match self {
            LexicalState::BeforeValue => "pre-value",
            LexicalState::BeforeKey => "pre-key",
            LexicalState::InKey => "key",
            LexicalState::InString => "string",
            LexicalState::InNumber => "number",
            LexicalState::Elsewhere => "other",
        }
    }
}

#[derive(Debug, Default)]
pub struct Cursor {
    pub frames: Vec<Frame>,
    pub state: LexicalState,
    escaped: bool,
    read: usize,
}

impl Cursor {
    /// Reads what has been added to `text` since the last call.
    pub fn advance_to(&mut self, text: &[u8]) {
        for &byte in &text[self.read..] {
            match self.state {
                LexicalState::InKey | LexicalState::InString => self.read_quoted(byte),
                _ => self.read_bare(byte),
            }
        }
        self.read = text.len();
    }

    fn read_quoted(&mut self, byte: u8) {
        if byte == b'"' && !self.escaped {
            self.state = LexicalState::Elsewhere;
        } else if let (LexicalState::InKey, Some(Frame::Object { key })) =
            (self.state, self.frames.last_mut())
        {
            key.push(byte);
        }
        self.escaped = byte == b'\\' && !self.escaped;
    }

    fn read_bare(&mut self, byte: u8) {
        self.state = match (byte, self.frames.last_mut()) {
            (b' ' | b'\t' | b'\n' | b'\r', _) if self.state != LexicalState::InNumber => self.state,
            (b'0'..=b'9' | b'-' | b'.', _) => LexicalState::InNumber,
            (b'"', _) if self.state == LexicalState::BeforeKey => LexicalState::InKey,
            (b'"', _) => LexicalState::InString,
            (b':', _) => LexicalState::BeforeValue,
            (b',', Some(Frame::Object { key })) => {
                key.clear();
                LexicalState::BeforeKey
            }
            (b',', Some(Frame::Array { index })) => {
                *index += 1;
                LexicalState::BeforeValue
            }
            (b'{', _) => {
                self.frames.push(Frame::Object { key: Vec::new() });
                LexicalState::BeforeKey
            }
            (b'[', _) => {
                self.frames.push(Frame::Array { index: 0 });
                LexicalState::BeforeValue
            }
            (b'}' | b']', _) => {
                self.frames.pop();
                LexicalState::Elsewhere
            }
            _ => LexicalState::Elsewhere,
        };
    }
}
