//! What a container records: an object its undeclared keys, and an array its unique items.

use super::parser_state::STRING_MARK;
use super::{Frame, History, Machine};
use crate::number::Decimal;

/// With more earlier numbers than this, iterating over them is slower than testing every run of
/// digits.
const MAX_LISTED_NUMBERS: u32 = 1000;

impl Machine<'_> {
    /// Whether the string, number or literal being read must differ from those that `frame`
    /// records.
    #[inline]
    pub fn excludes_earlier(&self, frame: &Frame, is_key: bool) -> bool {
        frame.history != History::Nothing && (is_key || self.is_plain_array(frame))
    }

    /// Records the key or item just finished, in a canonical form.
    pub(super) fn record_value(&mut self, frame: &mut Frame) {
        if self.parser_state.is_content_unknown {
            frame.history = History::Anything;
            return;
        }
        let written = self.parser_state.get_value_text(frame);
        let text = match written[0] {
            b'"' => self.build_history_key(frame),
            b'-' | b'0'..=b'9' => Decimal::parse(written).to_string(),
            _ => String::from_utf8_lossy(written).into_owned(),
        };
        let mut history = if text.strip_prefix(STRING_MARK) == Some("") {
            History::Anything
        } else {
            History::Unrepeatable
        };
        let stems = text
            .strip_prefix(STRING_MARK)
            .map(|text| self.vocabulary.content.iter_stems(text));
        for stem in stems
            .into_iter()
            .flatten()
            .take(self.vocabulary.longest_token as usize)
        {
            self.parser_state.record_stem(frame, stem);
            history = if stem.is_empty() {
                History::Anything
            } else {
                history
            };
        }
        self.parser_state.record_entry(frame, &text, history);
    }

    /// Whether some closer's content could make the string being read one that `frame` records.
    pub fn closer_may_repeat(&mut self, frame: &Frame, is_key: bool) -> bool {
        if !self.excludes_earlier(frame, is_key) {
            return false;
        }
        if self.parser_state.get_value_text(frame) == b"\""
            && frame.history == History::Unrepeatable
        {
            return false;
        }
        self.parser_state.read_history().is_none()
            || self
                .parser_state
                .has_stem(frame, &self.build_history_key(frame)[1..])
    }

    /// The numbers that the one being read must differ from, unless they are too many to list.
    pub fn iter_excluded_numbers(&self, frame: &Frame) -> Option<impl Iterator<Item = &str>> {
        let excludes = self.excludes_earlier(frame, false);
        let earlier = self
            .parser_state
            .iter_history(frame)
            .take_while(move |_| excludes);
        let numbers = earlier.filter(|text| matches!(text.as_bytes()[0], b'-' | b'0'..=b'9'));
        (!excludes || frame.count <= MAX_LISTED_NUMBERS).then_some(numbers)
    }
}
