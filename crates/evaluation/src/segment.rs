//! Splits a completion into segments by the origin of their tokens.

use maskwright_core::Vocabulary;
use maskwright_extract::{Completion, TokenOrigin};
use serde::Serialize;

/// Consecutive characters of a completion whose tokens have the same origin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Segment {
    pub text: String,
    pub origin: SegmentOrigin,
    /// For an overridden segment, the model's top token; empty for the end-of-sequence token.
    pub preferred_token: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SegmentOrigin {
    /// The token was sampled from the model.
    Model,
    /// The schema allowed only one continuation.
    Forced,
    /// The mask or grounding excluded the model's top token.
    Overridden,
}

pub(crate) fn split_completion(completion: &Completion, vocabulary: &Vocabulary) -> Vec<Segment> {
    let text = |token| String::from_utf8_lossy(vocabulary.token_bytes(token)).into_owned();
    merge_tokens(completion.tokens.iter().map(|token| {
        let (origin, preferred_token) = match token.origin {
            TokenOrigin::Model => (SegmentOrigin::Model, None),
            TokenOrigin::Forced => (SegmentOrigin::Forced, None),
            TokenOrigin::Overridden { argmax } => (SegmentOrigin::Overridden, Some(text(argmax))),
        };
        (vocabulary.token_bytes(token.id), origin, preferred_token)
    }))
}

/// Merges adjacent tokens that have the same origin. The tokens of a multi-byte character take the
/// maximum of their origins.
pub(crate) fn merge_tokens<'a>(
    tokens: impl IntoIterator<Item = (&'a [u8], SegmentOrigin, Option<String>)>,
) -> Vec<Segment> {
    let mut segments: Vec<Segment> = Vec::new();
    let (mut bytes, mut mark) = (Vec::new(), (SegmentOrigin::Model, None));
    let mut tokens = tokens.into_iter().peekable();
    while let Some((token, origin, preferred_token)) = tokens.next() {
        bytes.extend_from_slice(token);
        if origin > mark.0 {
            mark = (origin, preferred_token);
        }
        let continues = |byte: &u8| byte & 0xC0 == 0x80;
        if tokens
            .peek()
            .is_some_and(|next| next.0.first().is_some_and(continues))
        {
            continue;
        }
        let text = String::from_utf8_lossy(&std::mem::take(&mut bytes)).into_owned();
        let (origin, preferred_token) = std::mem::replace(&mut mark, (SegmentOrigin::Model, None));
        match segments.last_mut() {
            Some(last) if last.origin == origin && preferred_token.is_none() => last.text += &text,
            _ => segments.push(Segment {
                text,
                origin,
                preferred_token,
            }),
        }
    }
    segments
}
