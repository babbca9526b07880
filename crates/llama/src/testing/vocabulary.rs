//! A tiny model's tokens and chat template.

use super::{END_TOKEN, TinyModel, VocabularyKind};
use crate::gguf::{Metadata, Value, token_type};

/// Each is two earlier tokens joined. Some span JSON's punctuation, and some hold part of a character.
const MERGES: [(&[u8], &[u8]); 32] = [
    (b"\"", b":"),
    (b"\"", b","),
    (b" ", b"\""),
    (b"{", b"\""),
    (b"\"", b"}"),
    (b"\",", b"\""),
    (b"\":", b"\""),
    (b"\"", b"]"),
    (b"}", b","),
    (b" ", b"["),
    (b" ", b"-"),
    (b"\\", b"\""),
    (b"n", b"u"),
    (b"l", b"l"),
    (b"nu", b"ll"),
    (b" ", b"null"),
    (b"t", b"r"),
    (b"u", b"e"),
    (b"tr", b"ue"),
    (b" ", b"true"),
    (b"c", b"i"),
    (b"t", b"y"),
    (b"ci", b"ty"),
    (b"h", b"e"),
    (b" ", b"t"),
    (b" t", b"he"),
    (b"a", b"n"),
    (b"i", b"n"),
    (b"0", b"0"),
    (b"\xE4", b"\xB8"),
    (b"\xE4\xB8", b"\x8A"),
    (b"\xF0", b"\x9F"),
];

impl TinyModel {
    /// Ids 0 to 255 are the bytes, and the control tokens come next. Returns the count of tokens.
    pub(super) fn add_vocabulary_metadata(&self, metadata: &mut Metadata) -> usize {
        let is_sentence_piece = self.vocabulary == VocabularyKind::SentencePiece;
        let mut tokens: Vec<(String, i32)> = (0..=255)
            .map(|byte| match is_sentence_piece {
                true => (format!("<0x{byte:02X}>"), token_type::BYTE),
                false => (encode_byte_level(&[byte]), token_type::NORMAL),
            })
            .collect();
        tokens.extend(
            self.control_tokens
                .iter()
                .map(|name| (name.clone(), token_type::CONTROL)),
        );
        tokens.extend(
            self.added_tokens
                .iter()
                .map(|name| (name.clone(), token_type::ADDED)),
        );
        let merged = MERGES.iter().map(|(left, right)| [*left, *right].concat());
        if is_sentence_piece {
            metadata.add(
                "tokenizer.ggml.unknown_token_id",
                Value::U32(tokens.len() as u32),
            );
            tokens.push(("<unk>".to_owned(), token_type::UNKNOWN));
            let pieces = (b' '..=b'~')
                .map(|byte| vec![byte])
                .chain(merged)
                .flat_map(String::from_utf8);
            tokens.extend(pieces.map(|piece| (piece.replace(' ', "▁"), token_type::NORMAL)));
            metadata.add("tokenizer.ggml.model", Value::String("llama".to_owned()));
            metadata.add(
                "tokenizer.ggml.scores",
                Value::F32s((0..tokens.len()).map(|id| -(id as f32)).collect()),
            );
        } else {
            tokens.extend(merged.map(|bytes| (encode_byte_level(&bytes), token_type::NORMAL)));
            let merges = MERGES.iter().map(|(left, right)| {
                format!("{} {}", encode_byte_level(left), encode_byte_level(right))
            });
            metadata.add("tokenizer.ggml.model", Value::String("gpt2".to_owned()));
            metadata.add("tokenizer.ggml.pre", Value::String("gpt-2".to_owned()));
            metadata.add("tokenizer.ggml.merges", Value::Strings(merges.collect()));
        }
        metadata.add(
            "tokenizer.ggml.bos_token_id",
            Value::U32(END_TOKEN as u32 - 1),
        );
        metadata.add("tokenizer.ggml.eos_token_id", Value::U32(END_TOKEN as u32));
        if let Some(template) = &self.chat_template {
            metadata.add("tokenizer.chat_template", Value::String(template.clone()));
        }
        if !self.suppressed_tokens.is_empty() {
            let tokens = Value::I32s(self.suppressed_tokens.clone());
            metadata.add("tokenizer.ggml.suppress_tokens", tokens);
        }
        let size = tokens.len();
        let (texts, types) = tokens.into_iter().unzip();
        metadata.add("tokenizer.ggml.tokens", Value::Strings(texts));
        metadata.add("tokenizer.ggml.token_type", Value::I32s(types));
        size
    }
}

/// Bytes as byte-level BPE writes them: unprintable bytes become the characters from U+0100.
fn encode_byte_level(bytes: &[u8]) -> String {
    let is_printable = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF);
    let character = |byte: &u8| match is_printable(byte) {
        true => Some(char::from(*byte)),
        false => char::from_u32(
            0x100 + (0..*byte).filter(|earlier| !is_printable(earlier)).count() as u32,
        ),
    };
    bytes.iter().filter_map(character).collect()
}
