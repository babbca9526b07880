//! Guesses how a string continues that the model is copying from the text.
//!
//! A word is cut into other tokens after a quotation mark than after a space, so the match is by
//! bytes, and the text is tokenised again from there.

use std::ops::Range;

use maskwright_core::{TokenId, Vocabulary};
use maskwright_llama::Suggestion;

/// Past so many tokens, a string's own tokens are those of the text.
const MAX_START_TOKENS: usize = 8;
/// In bytes: how far back a match is looked for, and the least text after it that is tokenised.
const MAX_SEARCH_BYTES: usize = 16 << 10;
const MIN_TOKENIZED_BYTES: usize = 24;

/// How likely a copy is to continue depends on what comes next in the text.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Continuation {
    SameWord,
    CapitalisedWord,
    Other,
}

/// The last span of the text that was tokenised. One serves several guesses.
#[derive(Default)]
struct TokenizedSpan {
    range: Range<usize>,
    tokens: Vec<TokenId>,
}

pub(super) struct PromptLookup {
    /// All that the user has written.
    text: String,
    span: TokenizedSpan,
}

impl PromptLookup {
    pub fn new(text: String) -> PromptLookup {
        let span = TokenizedSpan::default();
        PromptLookup { text, span }
    }

    /// The next token of the copy and, where the copy may end, the token that closes the string.
    pub fn suggest_tokens(
        &mut self,
        vocabulary: &Vocabulary,
        tokens: &[TokenId],
    ) -> Vec<Suggestion> {
        let Some((token, next)) = find_next_token(vocabulary, tokens, &self.text, &mut self.span)
        else {
            return Vec::new();
        };
        let create_suggestion = |token, kind, prior| Suggestion { token, kind, prior };
        match next {
            Continuation::SameWord => vec![create_suggestion(token, 0, 0.9)],
            Continuation::CapitalisedWord => vec![create_suggestion(token, 1, 0.6)],
            Continuation::Other => {
                let end = vocabulary
                    .encode_cached("\",")
                    .and_then(|it| it.first().copied());
                let end = end.map(|token| create_suggestion(token, 3, 0.7));
                [create_suggestion(token, 2, 0.2)]
                    .into_iter()
                    .chain(end)
                    .collect()
            }
        }
    }
}

/// The token that `source` has after the string that is open at the end of `tokens`.
fn find_next_token(
    vocabulary: &Vocabulary,
    tokens: &[TokenId],
    source: &str,
    span: &mut TokenizedSpan,
) -> Option<(TokenId, Continuation)> {
    let bytes = |token: &TokenId| vocabulary.token_bytes(*token);
    let mut recent = tokens.iter().rev().take(MAX_START_TOKENS + 1);
    let length = recent.position(|token| bytes(token).contains(&b'"'))?;
    let (before, written) = tokens.split_at(tokens.len() - length);
    if written.is_empty() || !bytes(before.last()?).ends_with(b"\"") {
        return None;
    }
    let string: Vec<u8> = written.iter().flat_map(bytes).copied().collect();
    let source =
        &source[source.floor_char_boundary(source.len().saturating_sub(MAX_SEARCH_BYTES))..];
    let starts_word =
        |&offset: &usize| offset == 0 || !source.as_bytes()[offset - 1].is_ascii_alphanumeric();
    let start = memchr::memmem::rfind_iter(source.as_bytes(), &string).find(starts_word)?;
    let get_end = |look_ahead| source.floor_char_boundary(start + string.len() + look_ahead);
    if span.range.start != start || span.range.end < get_end(MIN_TOKENIZED_BYTES) {
        let range = start..get_end(2 * MIN_TOKENIZED_BYTES);
        let tokens = vocabulary.encode(source.get(range.clone())?)?;
        *span = TokenizedSpan { range, tokens };
    }
    let token = *span.tokens.strip_prefix(written)?.first()?;
    let next = match bytes(&token) {
        [b' ', first, ..] if first.is_ascii_uppercase() => Continuation::CapitalisedWord,
        [first, ..] if first.is_ascii_alphanumeric() || !first.is_ascii() => Continuation::SameWord,
        _ => Continuation::Other,
    };
    Some((token, next))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_goes_on_in_the_tokens_that_it_began_with() {
        let words = [" Santa", " Fe", " now", " in", " \"", "Sant", "上"].map(str::as_bytes);
        let bytes = (0..=255).map(|byte| vec![byte]);
        let tokens = bytes.chain(words.map(<[u8]>::to_vec)).map(Some);
        let tokens: Vec<_> = tokens.chain([None]).collect();
        let vocabulary = Vocabulary::new(&tokens, &[263]).unwrap();
        let guess = |completion: &str, source| {
            let (token, next) = find_next_token(
                &vocabulary,
                &vocabulary.encode(completion)?,
                source,
                &mut Default::default(),
            )?;
            Some((vocabulary.token_bytes(token), next))
        };
        let text = "Rain in Santa Fe now?";
        assert_eq!(
            guess(": \"Sant", text),
            Some((&b"a"[..], Continuation::SameWord))
        );
        let capitalised = Some((&b" Fe"[..], Continuation::CapitalisedWord));
        assert_eq!(guess(": \"Santa", text), capitalised);
        let other = Some((&b" now"[..], Continuation::Other));
        assert_eq!(guess(": \"Santa Fe", text), other);
        let chinese = Some((&"海".as_bytes()[..1], Continuation::SameWord));
        assert_eq!(guess(": \"上", "明天上海下雨吗"), chinese);
        for completion in [": \"", ": \"Lima", ": \"anta", "Sant"] {
            assert_eq!(guess(completion, text), None, "{completion}");
        }
    }
}
