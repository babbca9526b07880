//! The byte-level matcher: JSON's syntax, walking the automaton's states on one stack.
//!
//! It is the reference for masks: a token is allowed exactly if its bytes are. A [`Cursor`] is a
//! small value and the [`ParserState`] is append-only, so a speculative parse and its rollback cost
//! a copy and a truncation.

mod array;
mod cursor;
mod history;
mod object;
mod parser_state;
mod position;
mod scalar;
mod string;

pub(crate) use cursor::{Container, Cursor, Frame, History, Lex, NumberLex, StringLex};
pub(crate) use parser_state::{Checkpoint, ParserState};
pub use position::{Position, ValueKind};

use crate::options::{MAX_GAP, Whitespace, is_space};
use crate::states::{Automaton, Label, ValueId};
use crate::vocabulary::tables::Tables;

pub(crate) struct Machine<'a> {
    pub automaton: Automaton<'a>,
    pub parser_state: &'a mut ParserState,
    pub vocabulary: &'a Tables,
}

/// `None` rejects the byte, and leaves the cursor and the parser state for the caller to restore.
type Taken = Option<()>;

impl Machine<'_> {
    pub fn get_whitespace(&self) -> Whitespace {
        self.automaton.states.options.whitespace
    }

    #[inline]
    pub fn push(&mut self, cursor: &mut Cursor, byte: u8) -> Taken {
        if matches!(cursor.lex, Lex::String(_)) {
            self.parser_state.bytes.push(byte);
            return self.push_string_byte(cursor, byte);
        }
        let gap = usize::from(cursor.gap);
        let is_due = self.get_whitespace() == Whitespace::SingleLine
            && cursor.follows_separator()
            && gap == 0;
        let (legal, gap) = match self.get_whitespace() {
            _ if !is_space(byte) => (!is_due, 0),
            Whitespace::Flexible => (gap < MAX_GAP, gap + 1),
            _ => (is_due && byte == b' ', 1),
        };
        cursor.gap = gap as u8;
        if legal {
            self.push_symbol(cursor, byte)
        } else {
            None
        }
    }

    /// Returns the number of `bytes` accepted. If all are, the cursor is after them.
    pub fn push_all(&mut self, cursor: &mut Cursor, bytes: &[u8]) -> usize {
        bytes
            .iter()
            .take_while(|&&byte| self.push(cursor, byte).is_some())
            .count()
    }

    /// Runs `attempt` on a copy of the cursor, and rolls back what it wrote.
    #[inline]
    pub fn with_rollback<R>(
        &mut self,
        cursor: &Cursor,
        attempt: impl FnOnce(&mut Self, &mut Cursor) -> R,
    ) -> R {
        let mark = self.parser_state.mark();
        let result = attempt(self, &mut { *cursor });
        self.parser_state.rewind(mark);
        result
    }

    pub fn allows(&mut self, cursor: &Cursor, bytes: &[u8]) -> bool {
        self.with_rollback(cursor, |this, cursor| {
            this.push_all(cursor, bytes) == bytes.len()
        })
    }

    pub fn is_complete(&mut self, cursor: &Cursor) -> bool {
        match cursor.lex {
            Lex::Done | Lex::Ended => true,
            Lex::Number(_) if cursor.frame.container == Container::Root => {
                self.with_rollback(cursor, Self::end_number).is_some()
            }
            _ => false,
        }
    }

    /// Consumes a byte outside a string, where any whitespace is known to be legal.
    pub fn push_symbol(&mut self, cursor: &mut Cursor, byte: u8) -> Taken {
        if let Lex::Number(number) = cursor.lex {
            if number.state.push(byte).is_some() {
                self.parser_state.bytes.push(byte);
                return self.push_number_byte(cursor, number, byte);
            }
            if !matches!(byte, b',' | b']' | b'}') && !is_space(byte) {
                return None;
            }
            self.end_number(cursor)?;
        }
        self.parser_state.bytes.push(byte);
        match (cursor.lex, byte) {
            (
                Lex::Literal {
                    value,
                    literal,
                    read,
                },
                _,
            ) => self.push_literal_byte(cursor, value, literal, read, byte),
            (Lex::Ended, _) => None,
            _ if is_space(byte) => Some(()),
            (Lex::Value(value), _) => self.start_value(cursor, value, byte),
            (Lex::FirstKey | Lex::NextKey, b'"') => self.start_key(cursor),
            (Lex::Colon, b':') => {
                cursor.lex = Lex::Value(self.automaton.states.get_step_value(cursor.frame.step));
                Some(())
            }
            (Lex::AfterMember, b',') => self.expect_key(cursor),
            (Lex::FirstKey | Lex::AfterMember, b'}') => self.close_object(cursor),
            (Lex::AfterItem, b',') => self.expect_item(cursor),
            (Lex::FirstItem | Lex::AfterItem, b']') => self.close_array(cursor),
            (Lex::FirstItem | Lex::NextItem, _) => self.start_item(cursor, byte),
            _ => None,
        }
    }

    fn start_value(&mut self, cursor: &mut Cursor, value: ValueId, byte: u8) -> Taken {
        cursor.frame.value_start = self.parser_state.bytes.len() as u32 - 1;
        match byte {
            b'"' => {
                let rule = self.automaton.get_string_state(value)?;
                self.start_string(cursor, rule, false)
            }
            b'{' => {
                let state = self.automaton.get_object_state(value)?;
                self.open(cursor, Container::Object, state.0, Lex::FirstKey)
            }
            b'[' => {
                let state = self.automaton.get_array_state(value)?;
                self.open(cursor, Container::Array, state.0, Lex::FirstItem)
            }
            b'-' | b'0'..=b'9' => self.start_number(cursor, value, byte),
            _ => self.start_literal(cursor, value, byte),
        }
    }

    fn open(&mut self, cursor: &mut Cursor, container: Container, state: u32, lex: Lex) -> Taken {
        let Frame {
            depth, value_start, ..
        } = cursor.frame;
        let parent = self.parser_state.frames.len() as u32;
        self.parser_state.frames.push(cursor.frame);
        cursor.frame = Frame {
            container,
            state,
            parent,
            depth: depth + 1,
            opened: value_start,
            ..Frame::ROOT
        };
        cursor.lex = lex;
        Some(())
    }

    fn close(&mut self, cursor: &mut Cursor, label: Label) -> Taken {
        cursor.frame = self.parser_state.frames[cursor.frame.parent as usize];
        self.parser_state.min_depth = self.parser_state.min_depth.min(cursor.frame.depth);
        self.finish_value(cursor, label)
    }

    fn finish_value(&mut self, cursor: &mut Cursor, label: Label) -> Taken {
        match cursor.frame.container {
            Container::Root => cursor.lex = Lex::Done,
            Container::Object => self.finish_member(cursor, label),
            Container::Array => self.finish_item(cursor, label),
        }
        Some(())
    }
}
