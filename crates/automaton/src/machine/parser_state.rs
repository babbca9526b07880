//! The per-sequence state: its text, its outer frames, and the history of its containers.

use std::hash::BuildHasher;
use std::num::NonZeroU32;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Frame, History};
use crate::logic::Term;
use crate::support::Span;

/// Starts a recorded string, which is kept decoded. Any other value is kept as JSON.
pub(super) const STRING_MARK: char = '"';

/// The offset of a container's opening bracket, and whether this is its set of stems.
type Owner = (u32, bool);

#[derive(Clone)]
struct Entry {
    text: Span,
    owner: Owner,
    previous: Option<NonZeroU32>,
    hash: u64,
}

#[derive(Clone, Default)]
pub(crate) struct ParserState {
    pub bytes: Vec<u8>,
    pub frames: Vec<Frame>,
    entries: Vec<Entry>,
    texts: String,
    index: HashTable<u32>,
    hasher: RandomState,
    /// The cached term for the earlier items: their latest entry, the byte that selected them, and
    /// the term.
    pub(super) earlier: Option<(NonZeroU32, Option<u8>, Term)>,
    /// Set when a result depended on what a container records, and so cannot be shared.
    pub is_history_dependent: bool,
    /// A string was closed without its content being given, so nothing can be recorded.
    pub is_content_unknown: bool,
    /// While `is_content_unknown`, a bound on the content that was not given.
    pub unseen_characters: u32,
    /// Set when a number has ended or got an exponent.
    pub left_mantissa: bool,
    /// The depth of the outermost frame reached by closing containers.
    pub min_depth: u32,
}

/// The parser state's length at some point.
#[derive(Clone, Copy)]
pub(crate) struct Checkpoint {
    pub bytes: u32,
    frames: u32,
    entries: u32,
}

impl ParserState {
    #[inline]
    pub fn mark(&self) -> Checkpoint {
        Checkpoint {
            bytes: self.bytes.len() as u32,
            frames: self.frames.len() as u32,
            entries: self.entries.len() as u32,
        }
    }

    #[inline]
    pub fn rewind(&mut self, mark: Checkpoint) {
        self.bytes.truncate(mark.bytes as usize);
        self.frames.truncate(mark.frames as usize);
        if self.entries.len() > mark.entries as usize {
            self.truncate_history(mark.entries);
        }
    }

    fn truncate_history(&mut self, first: u32) {
        self.earlier.take_if(|(latest, ..)| latest.get() > first);
        self.texts
            .truncate(self.entries[first as usize].text.start as usize);
        for (entry, id) in self.entries.drain(first as usize..).zip(first..) {
            if let Ok(slot) = self.index.find_entry(entry.hash, |&other| other == id) {
                slot.remove();
            }
        }
    }

    /// The text of the key or value that `frame` is reading.
    pub fn get_value_text(&self, frame: &Frame) -> &[u8] {
        &self.bytes[frame.value_start as usize..]
    }

    /// Must be called before a result is derived from the history. `None` if `is_content_unknown`.
    pub(super) fn read_history(&mut self) -> Option<()> {
        self.is_history_dependent = true;
        (!self.is_content_unknown).then_some(())
    }

    pub(super) fn record_entry(&mut self, frame: &mut Frame, text: &str, history: History) {
        frame.last_entry = self.insert((frame.opened, false), text, frame.last_entry);
        frame.history = frame.history.max(history);
    }

    pub(super) fn history_contains(&self, frame: &Frame, text: &str) -> bool {
        self.contains((frame.opened, false), text)
    }

    /// Records that one more token could extend `stem` to a recorded string, and close it.
    pub(super) fn record_stem(&mut self, frame: &Frame, stem: &str) {
        if !self.has_stem(frame, stem) {
            self.insert((frame.opened, true), stem, None);
        }
    }

    pub(super) fn has_stem(&self, frame: &Frame, stem: &str) -> bool {
        self.contains((frame.opened, true), stem)
    }

    fn insert(
        &mut self,
        owner: Owner,
        text: &str,
        previous: Option<NonZeroU32>,
    ) -> Option<NonZeroU32> {
        let (hash, id, start) = (
            self.hasher.hash_one((owner, text)),
            self.entries.len() as u32,
            self.texts.len(),
        );
        self.texts.push_str(text);
        self.entries.push(Entry {
            text: Span::new(start, self.texts.len()),
            owner,
            previous,
            hash,
        });
        self.index
            .insert_unique(hash, id, |&id| self.entries[id as usize].hash);
        NonZeroU32::new(id + 1)
    }

    fn contains(&self, owner: Owner, text: &str) -> bool {
        let is_it = |&id: &u32| {
            let entry = &self.entries[id as usize];
            entry.owner == owner && self.texts[entry.text.range()] == *text
        };
        self.index
            .find(self.hasher.hash_one((owner, text)), is_it)
            .is_some()
    }

    /// What `frame` records, latest first.
    pub(super) fn iter_history(&self, frame: &Frame) -> impl Iterator<Item = &str> + use<'_> {
        let entry = |id: NonZeroU32| &self.entries[id.get() as usize - 1];
        std::iter::successors(frame.last_entry.map(entry), move |last| {
            last.previous.map(entry)
        })
        .map(|entry| &self.texts[entry.text.range()])
    }

    pub(super) fn iter_history_strings(
        &self,
        frame: &Frame,
    ) -> impl Iterator<Item = &str> + use<'_> {
        self.iter_history(frame)
            .filter_map(|text| text.strip_prefix(STRING_MARK))
    }
}
