//! The tokens as the content of a JSON string, or as plain text: their lengths and characters, as bitsets.

use std::sync::{Arc, OnceLock};

use super::bitset;
use crate::decoder::{Decoder, Encoding, Ending, decode, decode_as};
use crate::pattern::build_ascii_mask;
use crate::token::TokenId;

/// Length bitsets up to this length are precomputed; longer ones are built on demand.
const PRECOMPUTED_LENGTH_COUNT: usize = 128;

/// Sets of ASCII that most classes include or exclude as a whole, as ranges. Larger sets come first.
const ASCII_GROUPS: [&[(u8, u8)]; 7] = [
    &[
        (0, 0x1F),
        (b'!', b'&'),
        (b'(', b'*'),
        (b',', b','),
        (b':', b'@'),
        (b'[', b'^'),
        (b'`', b'`'),
        (b'{', 0x7F),
    ],
    &[(0, 0x08), (0x0E, 0x1F)],
    &[
        (b'#', b'&'),
        (b'(', b'+'),
        (b'<', b'>'),
        (b'@', b'@'),
        (b'^', b'`'),
        (b'{', b'~'),
    ],
    &[(b'a', b'z')],
    &[(b'A', b'Z')],
    &[(b'g', b'z')],
    &[(b'0', b'9')],
];

/// The number of `wide_spans` that one entry of `wide_chunks` summarises.
pub(super) const WIDE_CHUNK_LENGTH: usize = 64;

/// Which tokens have which characters at some positions: the first, or all the others.
pub(crate) struct Occurrences {
    /// A bitset for each ASCII character, concatenated.
    ascii: Vec<u32>,
    /// Each of [`ASCII_GROUPS`], with the union of its characters' bitsets.
    groups: Vec<(u128, Vec<u32>)>,
    /// The tokens with any other character there, or part of one.
    pub wide: Vec<u32>,
    /// Those tokens again, each with the lowest and highest such character that it has or begins.
    /// They are sorted by that span.
    pub wide_spans: Vec<(TokenId, (u32, u32))>,
    /// The span that covers each chunk of `wide_spans`.
    pub wide_chunks: Vec<(u32, u32)>,
}

impl Occurrences {
    fn new(words: usize) -> Occurrences {
        Occurrences {
            ascii: vec![0; 128 * words],
            wide: vec![0; words],
            groups: Vec::new(),
            wide_spans: Vec::new(),
            wide_chunks: Vec::new(),
        }
    }

    fn record(&mut self, token: TokenId, (low, high): (u32, u32)) {
        if low < 128 {
            return bitset::insert_all(&mut self.ascii[low as usize * self.wide.len()..], &[token]);
        }
        bitset::insert_all(&mut self.wide, &[token]);
        match self.wide_spans.last_mut() {
            Some((last, span)) if *last == token => *span = (span.0.min(low), span.1.max(high)),
            _ => self.wide_spans.push((token, (low, high))),
        }
    }

    /// Builds the summaries, after all tokens are recorded.
    fn summarize(&mut self) {
        for ranges in ASCII_GROUPS.into_iter().rev() {
            let to_mask = |&(first, last): &(u8, u8)| build_ascii_mask(first.into(), last.into());
            let characters = ranges.iter().map(to_mask).fold(0, |a, b| a | b);
            let mut bits = vec![0; self.wide.len()];
            self.for_each_bitset(characters, |other| {
                bitset::combine(&mut bits, other, |a, b| a | b)
            });
            self.groups.insert(0, (characters, bits));
        }
        self.wide_spans.sort_unstable_by_key(|entry| entry.1.0);
        let cover_chunk = |chunk: &[(TokenId, (u32, u32))]| {
            (
                chunk[0].1.0,
                chunk.iter().fold(0, |high, entry| high.max(entry.1.1)),
            )
        };
        self.wide_chunks = self
            .wide_spans
            .chunks(WIDE_CHUNK_LENGTH)
            .map(cover_chunk)
            .collect();
    }

    /// Visits bitsets whose union is the tokens that have one of `characters`.
    pub fn for_each_bitset(&self, mut characters: u128, mut visit: impl FnMut(&[u32])) {
        for &(group, ref bits) in &self.groups {
            if characters & group == group {
                characters &= !group;
                visit(bits);
            }
        }
        while characters != 0 {
            visit(self.of(characters.trailing_zeros()));
            characters &= characters - 1;
        }
    }

    fn of(&self, character: u32) -> &[u32] {
        &self.ascii[character as usize * self.wide.len()..][..self.wide.len()]
    }
}

pub(crate) struct Content {
    pub encoding: Encoding,
    /// The tokens that are legal between two characters of a string and do not close it.
    pub open: Arc<[u32]>,
    /// Those of them that end within an escape, which no character set can evaluate.
    pub mid_escape: Vec<TokenId>,
    /// Those that are nothing but the start of an escape, and so have no first character.
    pub bare_escapes: Vec<TokenId>,
    /// For each open token, the characters that it adds or begins; 0 for the others.
    pub lengths: Vec<u16>,
    /// The open tokens that end between two characters.
    pub whole: Vec<u32>,
    pub longest: u32,
    pub first: Occurrences,
    pub later: Occurrences,
    /// The characters that some token writes in a string that it closes, sorted.
    closer_characters: Vec<u32>,
    tokens_by_max_length: Vec<OnceLock<Vec<u32>>>,
}

impl Content {
    pub fn new<'a>(
        tokens: impl Iterator<Item = (&'a [u8], TokenId)>,
        size: usize,
        encoding: Encoding,
    ) -> Content {
        let words = size.div_ceil(32);
        let (mut first, mut later) = (Occurrences::new(words), Occurrences::new(words));
        let (mut open, mut whole, mut lengths) =
            (vec![0; words], vec![0; words], vec![0; words * 32]);
        let (mut mid_escape, mut closer_characters) = (Vec::new(), Vec::new());
        for (bytes, token) in tokens {
            let mut length = 0;
            let mut note = |range| {
                if length == 0 { &mut first } else { &mut later }.record(token, range);
                length += 1;
                true
            };
            let ending = decode_as(encoding, bytes, |character| note((character, character)));
            if let Ending::Open(decoder) = ending {
                match decoder {
                    Decoder::Idle => bitset::insert_all(&mut whole, &[token]),
                    Decoder::Utf8 { .. } => drop(note(decoder.get_ranges()[0])),
                    _ => {
                        length += 1;
                        mid_escape.push(token);
                    }
                }
                bitset::insert_all(&mut open, &[token]);
                lengths[token as usize] = length;
            }
            if matches!(encoding, Encoding::JsonString) && bytes.contains(&b'"') {
                closer_characters.extend(list_characters_before_quotes(bytes));
            }
        }
        first.summarize();
        later.summarize();
        closer_characters.sort_unstable();
        closer_characters.dedup();
        let longest = lengths.iter().copied().max().unwrap_or(0);
        let content = Content {
            encoding,
            open: open.into(),
            bare_escapes: mid_escape
                .iter()
                .copied()
                .filter(|&token| lengths[token as usize] == 1)
                .collect(),
            mid_escape,
            lengths,
            whole,
            longest: longest.into(),
            first,
            later,
            closer_characters,
            tokens_by_max_length: (0..longest).map(|_| OnceLock::new()).collect(),
        };
        for length in 0..PRECOMPUTED_LENGTH_COUNT {
            content.get_tokens_up_to_length(length as u32);
        }
        content
    }

    /// The open tokens of no more than `length` characters.
    pub fn get_tokens_up_to_length(&self, length: u32) -> &[u32] {
        let Some(slot) = self.tokens_by_max_length.get(length as usize) else {
            return &self.open;
        };
        slot.get_or_init(|| {
            let fits =
                |(bit, &own): (usize, &u16)| u32::from(own.wrapping_sub(1) < length as u16) << bit;
            let (words, _) = self.lengths.as_chunks::<32>();
            words
                .iter()
                .map(|word| word.iter().enumerate().map(fits).fold(0, |a, b| a | b))
                .collect()
        })
    }

    /// The prefixes of `text` that one token can complete and close, longest first. Most strings
    /// have none, since closers contain mostly punctuation.
    pub fn iter_stems<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        let in_a_closer = |&(_, character): &(usize, char)| {
            self.closer_characters
                .binary_search(&character.into())
                .is_ok()
        };
        text.char_indices()
            .rev()
            .take_while(in_a_closer)
            .map(|(at, _)| &text[..at])
    }
}

/// The characters of each string that the token closes, wherever that string may have started.
fn list_characters_before_quotes(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let starts = (0..bytes.len()).filter(|&at| at == 0 || bytes[at - 1] == b'"');
    starts.flat_map(|start| {
        let mut characters = Vec::new();
        let ending = decode(&bytes[start..], |character| {
            characters.push(character);
            true
        });
        characters
            .into_iter()
            .filter(move |_| matches!(ending, Ending::Closed(_)))
    })
}
