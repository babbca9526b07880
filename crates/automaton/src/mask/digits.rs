//! The tokens that continue with a number. Runs of digits are evaluated a range at a time.

use smallvec::SmallVec;

use super::Masker;
use super::tables::NumberWalkKey;
use crate::machine::{Cursor, Lex, NumberLex};
use crate::number::{NumberState, Run};
use crate::support::Span;
use crate::token::TokenId;

impl Masker<'_> {
    pub(super) fn add_number_tokens(&mut self, cursor: &Cursor, number: NumberLex) {
        let text = self.machine.parser_state.get_value_text(&cursor.frame);
        let rule = self.machine.automaton.states.get_number_rule(number.rule);
        let excludes = self.machine.excludes_earlier(&cursor.frame, false);
        let key = NumberWalkKey {
            rule: number.rule,
            state: number.state,
            negative: text[0] == b'-',
            digits: rule.get_significant_digits(number.state, text).into(),
        };
        if let Some(&walk) = self.walks.numbers.get(&key).filter(|_| !excludes) {
            return self.replay(walk);
        }
        let start = self.builder.end();
        self.machine.parser_state.left_mantissa = false;
        self.walk_structure(self.structural_trie.flush, cursor, Cursor::NUMBER_BYTES);
        if !excludes && !self.machine.parser_state.left_mantissa {
            let walk = self.record(start, 0);
            self.walks.numbers.insert(key, walk);
        }
    }

    /// `runs` holds, for each length, the tokens that end in that many digits, in numeric order.
    pub(super) fn add_digit_runs(&mut self, runs: &[Span], cursor: &Cursor) {
        // Any allowed first digit determines the number's rule.
        let rule_of = |this: &mut Self, cursor: &mut Cursor, digit| match (
            this.machine.push_symbol(cursor, digit),
            cursor.lex,
        ) {
            (Some(()), Lex::Number(number)) => Some(number.rule),
            _ => None,
        };
        let (rule, state, text) = match cursor.lex {
            Lex::Number(number) if number.state.push(b'0').is_none() => return,
            Lex::Number(number) => (
                number.rule,
                number.state,
                SmallVec::<[u8; 32]>::from_slice(
                    self.machine.parser_state.get_value_text(&cursor.frame),
                ),
            ),
            _ => match (b'0'..=b'9').find_map(|digit| {
                self.with_rollback(cursor, |this, cursor| rule_of(this, cursor, digit))
            }) {
                Some(rule) => (rule, NumberState::START, Default::default()),
                None => return,
            },
        };
        let token_bytes = &self.machine.vocabulary.token_bytes;
        for (len, &run) in (1..).zip(runs) {
            let tokens = self.structural_trie.tokens(run);
            let digits = |index: usize| {
                let bytes = token_bytes.of(tokens[index]);
                &bytes[bytes.len() - len..]
            };
            let rule = self.machine.automaton.states.get_number_rule(rule);
            let zeros = rule.count_required_zeros(state, &text, len);
            let points = rule.find_breakpoints(
                state,
                &text,
                len - zeros,
                self.machine.iter_excluded_numbers(&cursor.frame),
            );
            if zeros > 0 {
                self.add_zero_padded_runs(tokens, len, zeros, points.as_deref(), cursor);
                continue;
            }
            let (mut start, mut allowed) = (0, Span::new(run.start as usize, run.start as usize));
            while start < tokens.len() {
                let next_point = points.as_ref().map(|points| {
                    points.get(points.partition_point(|point| point[..] < *digits(start)))
                });
                let end = match next_point {
                    Some(None) => tokens.len(),
                    Some(Some(point)) if point[..] > *digits(start) => {
                        start
                            + tokens[start..].partition_point(|&token| {
                                token_bytes.of(token).rchunks(len).next() < Some(point)
                            })
                    }
                    _ => start + 1,
                };
                if !self.accepts_digits(cursor, digits(start)) {
                    self.builder.add_group(allowed, self.structural_trie);
                    allowed.start = run.start + end as u32;
                }
                (allowed.end, start) = (run.start + end as u32, end);
            }
            self.builder.add_group(allowed, self.structural_trie);
        }
    }

    /// Handles runs whose last `zeros` of `len` digits exceed the precision of every allowed
    /// number.
    fn add_zero_padded_runs(
        &mut self,
        tokens: &[TokenId],
        len: usize,
        zeros: usize,
        points: Option<&[Run]>,
        cursor: &Cursor,
    ) {
        let token_bytes = &self.machine.vocabulary.token_bytes;
        let mut last = None;
        for &token in tokens {
            let digits = token_bytes
                .of(token)
                .rchunks(len)
                .next()
                .unwrap_or_default();
            let (lead, tail) = digits.split_at(len - zeros);
            if tail.iter().rev().all(|&digit| digit == b'0') {
                let stretch =
                    points.map(|points| points.binary_search_by(|point| point[..].cmp(lead)));
                let known = last
                    .filter(|&(other, _)| stretch.is_some() && other == stretch)
                    .map(|(_, allowed)| allowed);
                let allowed = known.unwrap_or_else(|| self.accepts_digits(cursor, digits));
                self.builder.tokens.extend(allowed.then_some(token));
                last = Some((stretch, allowed));
            }
        }
    }

    fn accepts_digits(&mut self, cursor: &Cursor, digits: &[u8]) -> bool {
        self.with_rollback(cursor, |this, cursor| {
            digits
                .iter()
                .all(|&digit| this.machine.push_symbol(cursor, digit).is_some())
        })
    }
}
