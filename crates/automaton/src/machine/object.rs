//! Parses an object.

use super::{Cursor, Lex, Machine, Taken};
use crate::pattern::UNBOUNDED;
use crate::states::{Key, Label, ObjectId, StepId};

impl Machine<'_> {
    pub(super) fn start_key(&mut self, cursor: &mut Cursor) -> Taken {
        let keys = self
            .automaton
            .get_allowed_keys(ObjectId(cursor.frame.state))?;
        cursor.frame.key_start = self.parser_state.bytes.len() as u32 - 1;
        cursor.frame.value_start = cursor.frame.key_start;
        self.start_string(cursor, keys, true)
    }

    /// A comma is accepted only if a key can follow it.
    pub(super) fn expect_key(&mut self, cursor: &mut Cursor) -> Taken {
        cursor.lex = Lex::NextKey;
        let keys = self
            .automaton
            .get_allowed_keys(ObjectId(cursor.frame.state))?;
        let rule = self.automaton.states.get_string_rule(keys);
        if rule.open.is_empty() && rule.min_exhausting_length != UNBOUNDED {
            self.with_rollback(cursor, |this, cursor| this.push_symbol(cursor, b'"'))
        } else {
            Some(())
        }
    }

    pub(super) fn finish_key(&mut self, cursor: &mut Cursor, key: Key) -> Taken {
        cursor.frame.step = self
            .automaton
            .get_member_step(ObjectId(cursor.frame.state), key)?;
        cursor.lex = Lex::Colon;
        Some(())
    }

    pub(super) fn finish_member(&mut self, cursor: &mut Cursor, label: Label) {
        cursor.frame.state = self.automaton.advance_object(cursor.frame.step, label).0;
        cursor.frame.step = StepId::default();
        cursor.lex = Lex::AfterMember;
    }

    pub(super) fn close_object(&mut self, cursor: &mut Cursor) -> Taken {
        let label = self.automaton.close_object(ObjectId(cursor.frame.state))?;
        self.close(cursor, label)
    }
}
