//! Parses an array.
//!
//! In a plain array of unique items, strings, numbers and literals are checked against the parser
//! state as they are read. Earlier containers, and all earlier items of any other array, become
//! part of the next item's goal.

use super::parser_state::STRING_MARK;
use super::{Container, Cursor, Frame, History, Lex, Machine, Taken};
use crate::logic::Term;
use crate::states::{ArrayId, Label, StepId};

impl Machine<'_> {
    pub(super) fn is_plain_array(&self, frame: &Frame) -> bool {
        frame.container == Container::Array
            && self
                .automaton
                .states
                .get_array(ArrayId(frame.state))
                .plain
                .is_some()
    }

    pub fn tracks_items(&self, frame: &Frame) -> bool {
        frame.container == Container::Array
            && self
                .automaton
                .states
                .get_array(ArrayId(frame.state))
                .tracks_items
    }

    /// The earlier items as a term: all, or those that start with the byte `first`.
    fn build_earlier_items_term(&mut self, frame: &Frame, first: Option<u8>) -> Option<Term> {
        if frame.history == History::Nothing || !self.tracks_items(frame) {
            return Some(Term::FALSE);
        }
        self.parser_state.read_history()?;
        let latest = frame.last_entry?;
        if let Some((entry, byte, term)) = self.parser_state.earlier
            && (entry, byte) == (latest, first)
        {
            return Some(term);
        }
        let as_json = |text: &str| {
            text.strip_prefix(STRING_MARK).map_or_else(
                || text.to_owned(),
                |text| serde_json::Value::from(text).to_string(),
            )
        };
        let texts: Vec<String> = self
            .parser_state
            .iter_history(frame)
            .filter(|text| first.is_none_or(|byte| text.as_bytes()[0] == byte))
            .map(as_json)
            .collect();
        let term = self.automaton.solver.parse_enum_term(&texts.join(","));
        self.parser_state.earlier = Some((latest, first, term));
        Some(term)
    }

    pub(super) fn start_item(&mut self, cursor: &mut Cursor, byte: u8) -> Taken {
        let (id, frame) = (ArrayId(cursor.frame.state), &mut cursor.frame);
        let value = if !self.is_plain_array(frame) {
            let earlier = self.build_earlier_items_term(frame, None)?;
            frame.step = self.automaton.get_item_step(id, earlier)?;
            self.automaton.states.get_step_value(frame.step)
        } else if frame.history != History::Nothing && matches!(byte, b'{' | b'[') {
            let any = self.automaton.get_plain_item(id, frame.index)?;
            let is_possible = if byte == b'{' {
                self.automaton.get_object_state(any).is_some()
            } else {
                self.automaton.get_array_state(any).is_some()
            };
            is_possible.then_some(())?;
            let earlier = self.build_earlier_items_term(frame, Some(byte))?;
            let goal = self.automaton.get_value_goal(any);
            let goal = self.automaton.solver.and([goal, !earlier]);
            self.automaton.intern_value(goal, Term::NOTHING)?
        } else {
            self.automaton.get_plain_item(id, frame.index)?
        };
        self.start_value(cursor, value, byte)
    }

    /// A comma is accepted only if an item can follow it.
    pub(super) fn expect_item(&mut self, cursor: &mut Cursor) -> Taken {
        cursor.lex = Lex::NextItem;
        let (frame, id) = (&cursor.frame, ArrayId(cursor.frame.state));
        let is_sure = if self.is_plain_array(frame) {
            let value = self.automaton.get_plain_item(id, frame.index)?;
            frame.history == History::Nothing || self.automaton.is_inexhaustible(value)
        } else {
            self.automaton.always_has_next_item(id)
        };
        (is_sure
            || b"\"nft{[-0123456789".iter().any(|&byte| {
                self.with_rollback(cursor, |this, cursor| {
                    this.push_symbol(cursor, byte).is_some()
                })
            }))
        .then_some(())
    }

    pub(super) fn finish_item(&mut self, cursor: &mut Cursor, label: Label) {
        let frame = &mut cursor.frame;
        if self.tracks_items(frame) {
            self.record_value(frame);
        }
        if self.is_plain_array(frame) {
            frame.index += 1;
        } else {
            frame.state = self.automaton.advance_array(frame.step, label).0;
            frame.step = StepId::default();
            if !self.tracks_items(frame) {
                frame.history = History::Nothing;
            }
        }
        frame.count += 1;
        cursor.lex = Lex::AfterItem;
    }

    pub(super) fn close_array(&mut self, cursor: &mut Cursor) -> Taken {
        let label = self
            .automaton
            .close_array(ArrayId(cursor.frame.state), cursor.frame.index)?;
        self.close(cursor, label)
    }
}
