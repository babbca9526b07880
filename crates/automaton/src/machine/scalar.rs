//! Parses a number, `null`, `false` or `true`.

use super::{Cursor, Frame, Lex, Machine, NumberLex, Taken};
use crate::logic::Split;
use crate::number::{self, Decimal, NumberRule, NumberState, Phase};
use crate::states::ValueId;

impl Machine<'_> {
    pub(super) fn start_literal(&mut self, cursor: &mut Cursor, value: ValueId, byte: u8) -> Taken {
        let literal = Split::LITERALS
            .iter()
            .position(|text| text.as_bytes()[0] == byte)?;
        if !self.automaton.allows_literal(value, literal as u8) {
            return None;
        }
        if self.excludes_earlier(&cursor.frame, false) {
            self.parser_state.read_history()?;
            if self
                .parser_state
                .history_contains(&cursor.frame, Split::LITERALS[literal])
            {
                return None;
            }
        }
        cursor.lex = Lex::Literal {
            value,
            literal: literal as u8,
            read: 1,
        };
        Some(())
    }

    pub(super) fn push_literal_byte(
        &mut self,
        cursor: &mut Cursor,
        value: ValueId,
        literal: u8,
        read: u8,
        byte: u8,
    ) -> Taken {
        match Split::LITERALS[usize::from(literal)].as_bytes()[usize::from(read)..] {
            [last] if last == byte => {
                let label = self.automaton.get_literal_label(value, literal);
                self.finish_value(cursor, label)
            }
            [next, ..] if next == byte => {
                cursor.lex = Lex::Literal {
                    value,
                    literal,
                    read: read + 1,
                };
                Some(())
            }
            _ => None,
        }
    }

    pub(super) fn start_number(&mut self, cursor: &mut Cursor, value: ValueId, byte: u8) -> Taken {
        let (rule, watchers) = self.automaton.get_number_state(value)?;
        self.push_number_byte(
            cursor,
            NumberLex {
                rule,
                watchers,
                state: NumberState::START,
            },
            byte,
        )
    }

    pub(super) fn push_number_byte(
        &mut self,
        cursor: &mut Cursor,
        number: NumberLex,
        byte: u8,
    ) -> Taken {
        let number = NumberLex {
            state: number.state.push(byte)?,
            ..number
        };
        cursor.lex = Lex::Number(number);
        self.parser_state.left_mantissa |= number.state.phase == Phase::Exponent;
        self.evaluate_number(&cursor.frame, number, NumberRule::is_live)
    }

    /// Ends the current number, as a following delimiter would.
    pub fn end_number(&mut self, cursor: &mut Cursor) -> Taken {
        let Lex::Number(number) = cursor.lex else {
            return None;
        };
        self.parser_state.left_mantissa |= number.state.is_complete();
        self.evaluate_number(&cursor.frame, number, NumberRule::accepts)?;
        let label = self.automaton.get_number_label(
            number.watchers,
            self.parser_state.get_value_text(&cursor.frame),
        );
        self.finish_value(cursor, label)
    }

    #[inline]
    fn evaluate_number(
        &mut self,
        frame: &Frame,
        number: NumberLex,
        evaluate: impl Fn(&NumberRule, NumberState, &[u8], number::Taken<'_>) -> bool,
    ) -> Taken {
        let excludes = self.excludes_earlier(frame, false);
        if excludes {
            self.parser_state.read_history()?;
        }
        let is_taken = |value: &Decimal| {
            self.parser_state
                .history_contains(frame, &value.to_string())
        };
        let rule = self.automaton.states.get_number_rule(number.rule);
        evaluate(
            rule,
            number.state,
            self.parser_state.get_value_text(frame),
            excludes.then_some(&is_taken),
        )
        .then_some(())
    }
}
