//! Parses a string or a key.

use super::parser_state::STRING_MARK;
use super::{Cursor, Frame, History, Lex, Machine, StringLex, Taken};
use crate::decoder::{Decoded, Decoder, unescape};
use crate::pattern::{Re, UNBOUNDED};
use crate::states::{Key, StringId};

impl Machine<'_> {
    pub(super) fn start_string(
        &mut self,
        cursor: &mut Cursor,
        mut id: StringId,
        is_key: bool,
    ) -> Taken {
        let excludes = self.excludes_earlier(&cursor.frame, is_key);
        let states = &mut *self.automaton.states;
        if excludes && !is_key && !states.get_string_rule(id).open.is_empty() {
            self.parser_state.read_history()?;
            id = states.without_names(id, self.parser_state.iter_history_strings(&cursor.frame));
        }
        let rule = states.get_string_rule(id);
        let mut string = StringLex {
            rule: id,
            names: states.get_table(rule.table).all(),
            depth: 0,
            re: rule.others.re,
            lengths: rule.others.lengths,
            watch: rule.watch,
            decoder: Decoder::Idle,
            has_exclusions: rule.min_exhausting_length != UNBOUNDED
                && rule
                    .longest_closed
                    .max(excludes.then(|| cursor.frame.get_max_history_length()))
                    >= Some(rule.min_exhausting_length),
            is_key,
        };
        self.prune_string_state(&cursor.frame, &mut string)?;
        cursor.lex = Lex::String(string);
        Some(())
    }

    #[inline]
    pub(super) fn push_string_byte(&mut self, cursor: &mut Cursor, byte: u8) -> Taken {
        let Cursor {
            lex: Lex::String(string),
            frame,
            ..
        } = cursor
        else {
            return None;
        };
        match string.decoder.push(byte) {
            Decoded::Char(character) => self.push_string_char(frame, string, character),
            Decoded::Pending(decoder) => {
                string.decoder = decoder;
                self.can_finish_char(frame, string)
            }
            Decoded::Close => {
                let string = *string;
                self.close_string(cursor, string)
            }
            Decoded::Invalid => None,
        }
    }

    fn push_string_char(&mut self, frame: &Frame, string: &mut StringLex, code: u32) -> Taken {
        let decoder = std::mem::take(&mut string.decoder);
        if !string.names.is_empty() {
            let (states, character) = (&*self.automaton.states, char::from_u32(code)?);
            let rule = states.get_string_rule(string.rule);
            if rule.one_spelling && !decoder.is_shortest_encoding(code) {
                return None;
            }
            string.names =
                states
                    .get_table(rule.table)
                    .after(string.names, string.depth, character);
            string.depth += character.len_utf8() as u32;
        }
        if string.re != Re::NONE {
            let patterns = &mut *self.automaton.solver.patterns;
            let next = patterns.next(string.re, code);
            match string
                .lengths
                .after(1)
                .filter(|&lengths| patterns.is_live(next, lengths))
            {
                Some(lengths) => {
                    (string.re, string.lengths, string.watch) =
                        (next, lengths, patterns.next(string.watch, code))
                }
                None => string.re = Re::NONE,
            }
        }
        self.prune_string_state(frame, string)
    }

    /// At a character boundary: drops `re` if all of its matches are excluded, and rejects a string
    /// with no continuation.
    #[inline]
    fn prune_string_state(&mut self, frame: &Frame, string: &mut StringLex) -> Taken {
        string.has_exclusions &= string.re != Re::NONE;
        if string.has_exclusions {
            let excluded = self.collect_excluded_suffixes(frame, string)?;
            let excluded: Vec<&str> = excluded.iter().map(String::as_str).collect();
            string.has_exclusions = !excluded.is_empty();
            if !self
                .automaton
                .solver
                .patterns
                .has_other(string.re, string.lengths, &excluded)
            {
                (string.re, string.has_exclusions) = (Re::NONE, false);
            }
        }
        (string.re != Re::NONE
            || self
                .automaton
                .states
                .get_string_rule(string.rule)
                .open
                .first_in(string.names)
                .is_some())
        .then_some(())
    }

    fn can_finish_char(&mut self, frame: &Frame, string: &StringLex) -> Taken {
        let states = &*self.automaton.states;
        let (rule, decoder) = (states.get_string_rule(string.rule), string.decoder);
        let ranges = if rule.one_spelling {
            decoder.get_plain_ranges()
        } else {
            decoder.get_ranges()
        };
        let has_name = |&range: &(u32, u32)| {
            rule.open
                .first_in(
                    states
                        .get_table(rule.table)
                        .within(string.names, string.depth, range),
                )
                .is_some()
        };
        if ranges.iter().any(has_name) {
            return Some(());
        }
        let excluded = if string.has_exclusions {
            self.collect_excluded_suffixes(frame, string)?
        } else {
            Vec::new()
        };
        let excluded: Vec<&str> = excluded.iter().map(String::as_str).collect();
        let patterns = &mut *self.automaton.solver.patterns;
        ranges
            .iter()
            .any(|&range| patterns.has_other_within(string.re, string.lengths, range, &excluded))
            .then_some(())
    }

    /// The remaining suffix of each name and recorded string that starts with the current prefix.
    pub fn collect_excluded_suffixes(
        &mut self,
        frame: &Frame,
        string: &StringLex,
    ) -> Option<Vec<String>> {
        let states = &*self.automaton.states;
        let table = states.get_table(states.get_string_rule(string.rule).table);
        let mut rests: Vec<String> = string
            .names
            .range()
            .map(|index| table.text(index)[string.depth as usize..].to_owned())
            .collect();
        if self.excludes_earlier(frame, string.is_key) {
            self.parser_state.read_history()?;
            let accumulated = self.build_history_key(frame);
            rests.extend(
                self.parser_state
                    .iter_history(frame)
                    .filter_map(|text| text.strip_prefix(&accumulated))
                    .map(str::to_owned),
            );
        }
        Some(rests)
    }

    /// The string being read, as the parser state would record it.
    pub(super) fn build_history_key(&self, frame: &Frame) -> String {
        let written = self.parser_state.get_value_text(frame);
        let mut text = String::with_capacity(written.len());
        text.push(STRING_MARK);
        unescape(&written[1..], &mut text);
        text
    }

    fn close_string(&mut self, cursor: &mut Cursor, string: StringLex) -> Taken {
        let states = &*self.automaton.states;
        let rule = states.get_string_rule(string.rule);
        if let Some(index) = states
            .get_table(rule.table)
            .ending(string.names, string.depth)
        {
            return if rule.open.has(index as usize) {
                self.finish_string(cursor, &string, Key::Name(index))
            } else {
                None
            };
        }
        let patterns = &mut *self.automaton.solver.patterns;
        if !patterns.accepts_empty(string.re) || string.lengths.min > 0 {
            return None;
        }
        let match_results = patterns.get_match_results(string.watch);
        if self.excludes_earlier(&cursor.frame, string.is_key) {
            if cursor.frame.history == History::Anything {
                self.parser_state.read_history()?;
            }
            if self
                .parser_state
                .history_contains(&cursor.frame, &self.build_history_key(&cursor.frame))
            {
                return None;
            }
        }
        self.finish_string(cursor, &string, Key::Other(match_results))
    }

    /// Continues after a string that is known to be allowed.
    pub fn finish_string(&mut self, cursor: &mut Cursor, string: &StringLex, key: Key) -> Taken {
        let frame = &mut cursor.frame;
        if string.is_key && matches!(key, Key::Other(_))
            || !string.is_key && self.tracks_items(frame)
        {
            // Lengths are part of cache keys, so they are rounded, and stored only where they are
            // useful.
            let is_useful = (1..UNBOUNDED).contains(
                &self
                    .automaton
                    .states
                    .get_string_rule(string.rule)
                    .min_exhausting_length,
            );
            let length = self.parser_state.get_value_text(frame).len()
                + self.parser_state.unseen_characters as usize;
            let bound = u8::try_from(length.next_multiple_of(4))
                .ok()
                .filter(|_| is_useful);
            frame.longest = frame.longest.max(bound.unwrap_or(u8::MAX));
        }
        if !string.is_key {
            let label = self.automaton.get_string_label(string.rule, key);
            return self.finish_value(cursor, label);
        }
        if matches!(key, Key::Other(_)) {
            self.record_value(&mut cursor.frame);
        }
        self.finish_key(cursor, key)
    }
}
