//! Proposes text that brings a walk closer to a whole document.

use fastrand::Rng;
use maskwright_core::Matcher;
use maskwright_corpus::cursor::{Cursor, Frame, LexicalState};

use super::hints::Hints;

const SMALLEST_VALUES: [&str; 7] = ["null", "true", "false", "0", "\"\"", "[]", "{}"];

pub struct Steering<'a> {
    hints: &'a Hints<'a>,
    cursor: Cursor,
}

impl<'a> Steering<'a> {
    pub fn new(hints: &'a Hints<'a>) -> Steering<'a> {
        Steering {
            hints,
            cursor: Cursor::default(),
        }
    }

    /// Text that the matcher allows next. Unless `closing`, it opens things rather than ends them.
    pub fn next_text(
        &mut self,
        matcher: &mut Matcher,
        closing: bool,
        rng: &mut Rng,
    ) -> Option<String> {
        self.cursor.advance_to(matcher.bytes());
        let mut offer = Offer { matcher, rng };
        let frames = &self.cursor.frames[..];
        let outer = &frames[..frames.len().saturating_sub(1)];
        let quoted = matches!(
            self.cursor.state,
            LexicalState::InKey | LexicalState::InString
        );
        if closing
            && !quoted
            && let Some(closer) = offer.any(&["}", "]"])
        {
            return Some(closer);
        }
        match self.cursor.state {
            LexicalState::BeforeKey => self.key(&mut offer, outer, closing),
            LexicalState::BeforeValue => self.value(&mut offer, frames, closing),
            LexicalState::InKey => self.string_end(&mut offer, outer),
            LexicalState::InString => self.string_end(&mut offer, frames),
            LexicalState::InNumber | LexicalState::Elsewhere => offer.any(&[", ", ": "]),
        }
    }

    fn key(&self, offer: &mut Offer, frames: &[Frame], closing: bool) -> Option<String> {
        let (required, declared) = self.hints.keys(frames);
        (closing.then(|| offer.any(&required)).flatten())
            .or_else(|| offer.any(&declared))
            .or_else(|| offer.any(&self.hints.examples))
    }

    fn value(&self, offer: &mut Offer, frames: &[Frame], closing: bool) -> Option<String> {
        // Chance has to play a part, or `contains` and `uniqueItems` would never be met.
        match offer.rng.u8(..14) {
            0 => None,
            1..=3 => (offer.any(&self.hints.constants(frames))).or_else(|| self.small_value(offer)),
            4 => offer.any(&self.hints.examples),
            5 => {
                let words = self.hints.pattern_words(frames);
                let mut values: Vec<_> = words.iter().map(|word| format!("\"{word}\"")).collect();
                values.push(offer.rng.i32(-100..1000).to_string());
                offer.any(&values)
            }
            _ if closing => self.small_value(offer),
            _ => offer.any(&["{", "["]),
        }
    }

    fn small_value(&self, offer: &mut Offer) -> Option<String> {
        (offer.any(&SMALLEST_VALUES)).or_else(|| offer.any(&self.hints.examples))
    }

    fn string_end(&self, offer: &mut Offer, frames: &[Frame]) -> Option<String> {
        if let Some(quote) = offer.any(&["\""]) {
            return Some(quote);
        }
        let words = self.hints.pattern_words(frames);
        let closed = words.iter().map(|word| format!("{word}\""));
        let endings = self
            .hints
            .examples
            .iter()
            .map(|example| example[1..].to_owned());
        match offer.rng.u8(..8) {
            0 => offer.any(&Vec::from_iter(closed.chain(endings))),
            1 => offer.any(&words),
            _ => None,
        }
    }
}

struct Offer<'a> {
    matcher: &'a mut Matcher,
    rng: &'a mut Rng,
}

impl Offer<'_> {
    /// One of the texts that the matcher allows whole, searched from a random position.
    fn any(&mut self, texts: &[impl AsRef<str>]) -> Option<String> {
        let (head, tail) = texts.split_at(self.rng.usize(..texts.len().max(1)));
        let mut texts = tail.iter().chain(head).map(AsRef::as_ref);
        let allowed = texts.find(|text| self.matcher.allowed_prefix(text.as_bytes()) == text.len());
        allowed.map(String::from)
    }
}
