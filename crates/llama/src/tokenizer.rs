//! Text to tokens and back, by a GGUF's own tokenizer.
//!
//! A *marker* is a token that gives a chat its structure: a control token, or an added token that
//! the chat template writes, such as `<think>`. Only a template's own text may become one. Users'
//! text is *guarded* before it meets the template: a character that it does not contain is put inside
//! each marker in it, and is removed while tokenising.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use maskwright_core::{TokenId, Vocabulary};

use crate::PromptError;
use crate::ffi::{TokenKind, Weights};

/// Some of llama.cpp's pre-tokenizers recurse once for each character of a word, and its merging
/// is quadratic, so longer runs of one character class are split.
const MAX_RUN_LENGTH: usize = 1024;

/// The tokens of texts between markers, such as instructions and examples, that many prompts repeat.
#[derive(Default)]
pub(crate) struct SegmentCache {
    segments: HashMap<String, Vec<TokenId>>,
    /// While this is false, a segment that the cache lacks is added to it.
    pub is_frozen: bool,
}

pub(crate) struct Tokenizer {
    weights: Arc<Weights>,
    markers: AhoCorasick,
    marker_tokens: Vec<TokenId>,
    /// Whether text after a marker starts with a space, as SentencePiece has it.
    adds_space_prefix: bool,
    byte_tokens: [Option<TokenId>; 256],
    /// The characters that have tokens, where the tokenizer fails on a byte that has none.
    alphabet: Option<HashSet<char>>,
    max_token_bytes: usize,
}

impl Tokenizer {
    /// The tokenizer, and its vocabulary for masks. The error is why it is unsupported.
    pub fn new(
        weights: Arc<Weights>,
        template: &str,
    ) -> Result<(Arc<Tokenizer>, Vocabulary), String> {
        if !weights.is_sentence_piece() && !weights.is_bpe() {
            let name = weights
                .get_metadata("tokenizer.ggml.model")
                .unwrap_or_default();
            return Err(format!(
                "its tokenizer ({name}) is neither byte-level BPE nor SentencePiece"
            ));
        }
        let mut pieces = Vec::with_capacity(weights.token_count());
        let (mut names, mut marker_tokens, mut end_tokens) = (Vec::new(), Vec::new(), Vec::new());
        for token in 0..weights.token_count() as TokenId {
            let piece = weights.get_piece(token);
            let kind = if weights.is_end_token(token) {
                end_tokens.push(token);
                TokenKind::Control
            } else {
                weights.get_token_kind(token)
            };
            let get_name = || {
                str::from_utf8(&piece)
                    .ok()
                    .filter(|name| !name.trim().is_empty())
            };
            let marker = match kind {
                TokenKind::Control => get_name(),
                TokenKind::Added => {
                    get_name().filter(|name| is_tag(name) && template.contains(name))
                }
                TokenKind::Text | TokenKind::Unused => None,
            };
            if let Some(name) = marker {
                names.push(name.to_owned());
                marker_tokens.push(token);
            }
            let is_text = matches!(kind, TokenKind::Text | TokenKind::Added) && !piece.is_empty();
            pieces.push(is_text.then_some(piece));
        }
        let mut byte_tokens = [None; 256];
        for (piece, token) in pieces.iter().zip(0..) {
            if let Some(&[byte]) = piece.as_deref() {
                byte_tokens[usize::from(byte)] = Some(token);
            }
        }
        let parse_character = |piece: &Vec<u8>| str::from_utf8(piece).ok()?.parse::<char>().ok();
        let tokenizer = Arc::new(Tokenizer {
            markers: AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(&names)
                .map_err(|error| error.to_string())?,
            marker_tokens,
            adds_space_prefix: weights.is_sentence_piece()
                && weights
                    .get_metadata("tokenizer.ggml.add_space_prefix")
                    .is_none_or(|set| set == "true"),
            byte_tokens,
            alphabet: (weights.is_sentence_piece() && byte_tokens.contains(&None)).then(|| {
                pieces
                    .iter()
                    .flatten()
                    .filter_map(parse_character)
                    .collect()
            }),
            max_token_bytes: pieces.iter().flatten().map(Vec::len).max().unwrap_or(1),
            weights,
        });
        // A prompt may hold a suppressed token, but no mask allows one.
        for &token in tokenizer.weights.get_suppressed_tokens() {
            pieces[token as usize] = None;
        }
        let encoder = tokenizer.clone();
        let vocabulary = Vocabulary::new(&pieces, &end_tokens)
            .map_err(|error| error.to_string())?
            .with_encoder(Arc::new(move |text| encoder.encode_plain(text)));
        Ok((tokenizer, vocabulary))
    }

    /// A lower bound on the tokens in `byte_count` bytes of text.
    pub fn get_min_token_count(&self, byte_count: usize) -> usize {
        byte_count / self.max_token_bytes
    }

    /// Whether a completion's first token starts with a space that is not part of its text.
    pub fn adds_space_prefix(&self) -> bool {
        self.adds_space_prefix
    }

    /// The token's text, or its name if it is a control token.
    pub fn get_piece(&self, token: TokenId) -> Vec<u8> {
        self.weights.get_piece(token)
    }

    /// `text` with `guard` after the first character of each marker in it.
    pub fn escape_markers(&self, text: &str, guard: char) -> String {
        let mut guarded = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(found) = self.markers.find(rest) {
            let (before, after) = rest.split_at(rest.ceil_char_boundary(found.start() + 1));
            guarded.push_str(before);
            guarded.push(guard);
            rest = after;
        }
        guarded + rest
    }

    /// The tokens of a template's output, in which users' text is guarded by `guard`.
    pub fn encode_chat(
        &self,
        chat: &str,
        guard: Option<char>,
        cache: &mut SegmentCache,
    ) -> Result<Vec<TokenId>, PromptError> {
        let mut tokens = Vec::new();
        let mut start = 0;
        for found in self.markers.find_iter(chat) {
            // A marker of one character has its guard after it.
            if guard.is_some_and(|guard| chat[found.end()..].starts_with(guard)) {
                continue;
            }
            let token = self.marker_tokens[found.pattern().as_usize()];
            let (strips_before, strips_after) = self.weights.get_strip_flags(token);
            let before = &chat[start..found.start()];
            let before = if strips_before {
                before.trim_ascii_end()
            } else {
                before
            };
            self.encode_between_markers(before, guard, cache, &mut tokens)?;
            tokens.push(token);
            let after = &chat[found.end()..];
            start = chat.len()
                - if strips_after {
                    after.trim_ascii_start()
                } else {
                    after
                }
                .len();
        }
        self.encode_between_markers(&chat[start..], guard, cache, &mut tokens)?;
        Ok(tokens)
    }

    fn encode_between_markers(
        &self,
        text: &str,
        guard: Option<char>,
        cache: &mut SegmentCache,
        tokens: &mut Vec<TokenId>,
    ) -> Result<(), PromptError> {
        // In another prompt, the guard character may be ordinary text.
        let is_cacheable = guard.is_none_or(|guard| !text.contains(guard));
        if let Some(cached) = cache.segments.get(text).filter(|_| is_cacheable) {
            tokens.extend(cached);
            return Ok(());
        }
        let start = tokens.len();
        let space = if self.adds_space_prefix && !text.is_empty() {
            " "
        } else {
            ""
        };
        // Encoded separately, the halves of a guarded marker cannot be matched as an added token.
        format!("{space}{text}")
            .split(|character| Some(character) == guard)
            .try_for_each(|part| self.encode(part, tokens))?;
        if is_cacheable && !cache.is_frozen {
            (cache.segments).insert(text.to_owned(), tokens[start..].to_vec());
        }
        Ok(())
    }

    fn encode(&self, text: &str, tokens: &mut Vec<TokenId>) -> Result<(), PromptError> {
        let (mut start, mut run_length, mut last_class) = (0, 0, None);
        for (offset, character) in text.char_indices() {
            if !self.can_encode(character) {
                return Err(PromptError::UnencodableCharacter(character));
            }
            let class = Some((
                character.is_alphabetic(),
                character.is_numeric(),
                character.is_whitespace(),
            ));
            run_length = if class == last_class {
                run_length + 1
            } else {
                0
            };
            last_class = class;
            if run_length == MAX_RUN_LENGTH {
                self.encode_run(&text[start..offset], tokens);
                (start, run_length) = (offset, 0);
            }
        }
        self.encode_run(&text[start..], tokens);
        Ok(())
    }

    /// SentencePiece's merges can produce a control token, which is replaced by byte tokens.
    fn encode_run(&self, text: &str, tokens: &mut Vec<TokenId>) {
        for token in self.weights.tokenize(text) {
            if self.weights.is_end_token(token)
                || self.weights.get_token_kind(token) == TokenKind::Control
            {
                tokens.extend(
                    self.get_piece(token)
                        .into_iter()
                        .flat_map(|byte| self.byte_tokens[usize::from(byte)]),
                );
            } else {
                tokens.push(token);
            }
        }
    }

    fn can_encode(&self, character: char) -> bool {
        self.alphabet.as_ref().is_none_or(|characters| {
            characters.contains(&character)
                || character
                    .encode_utf8(&mut [0; 4])
                    .bytes()
                    .all(|byte| self.byte_tokens[usize::from(byte)].is_some())
        })
    }

    /// For [`Vocabulary::encode`], which refuses tokens that do not decode to exactly `text`.
    pub fn encode_plain(&self, text: &str) -> Option<Vec<TokenId>> {
        let mut tokens = Vec::new();
        self.encode(text, &mut tokens).ok().map(|()| tokens)
    }
}

fn is_tag(name: &str) -> bool {
    name.len() > 2 && name.starts_with(['<', '[']) && name.ends_with(['>', ']'])
}
