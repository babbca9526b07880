//! Matchers that answer questions about any text, by rolling back to its common prefix with the last.

use maskwright_core::{Constraint, MatchError, Matcher, Position, TokenId, ValueKind};

/// A matcher whose caller does not count steps.
pub(super) struct SeekingMatcher {
    matcher: Matcher,
    /// The length of the text before each step.
    step_starts: Vec<usize>,
}

impl SeekingMatcher {
    /// Fails with [`MatchError::Text`] if the constraint does not allow `text` as a prefix.
    pub fn seek(&mut self, text: &[u8]) -> Result<&mut Matcher, MatchError> {
        while !text.starts_with(self.matcher.bytes()) {
            let pairs = self.matcher.bytes().iter().zip(text);
            let common_length = pairs.take_while(|(a, b)| a == b).count();
            let kept_count = self.step_starts.partition_point(|&it| it <= common_length) - 1;
            (self.matcher).rollback(self.step_starts.len() - kept_count)?;
            self.step_starts.truncate(kept_count);
        }
        let length = self.matcher.bytes().len();
        if length < text.len() {
            self.matcher.advance_bytes(&text[length..])?;
            self.step_starts.push(length);
        }
        Ok(&mut self.matcher)
    }

    /// How many of `bytes` can follow `text`.
    pub fn count_allowed(&mut self, text: &[u8], bytes: &[u8]) -> usize {
        self.seek(text).map_or(0, |it| it.allowed_prefix(bytes))
    }
}

pub(super) struct Matchers {
    pub strict: SeekingMatcher,
    /// Of the same schema without its limits. What only this one allows, a limit refuses.
    relaxed: Option<SeekingMatcher>,
    /// Whether `relaxed` still has the key order, extra keys and white space of `strict`.
    has_same_options: bool,
}

impl Matchers {
    /// `text` is what `x-verbatim` strings are spans of.
    pub fn new(
        constraint: &Constraint,
        without_limits: Option<&Constraint>,
        text: &str,
    ) -> Result<Matchers, MatchError> {
        let create_matcher = |constraint: &Constraint| {
            Ok(SeekingMatcher {
                matcher: constraint.matcher_for(text)?,
                step_starts: Vec::new(),
            })
        };
        Ok(Matchers {
            strict: create_matcher(constraint)?,
            relaxed: without_limits.map(create_matcher).transpose()?,
            has_same_options: true,
        })
    }

    pub fn allows(&mut self, text: &[u8], bytes: &[u8]) -> bool {
        (self.strict.seek(text)).is_ok_and(|it| it.allowed_prefix(bytes) == bytes.len())
    }

    pub fn is_complete(&mut self, text: &[u8]) -> bool {
        self.strict.seek(text).is_ok_and(Matcher::is_complete)
    }

    pub fn has_relaxed(&self) -> bool {
        self.relaxed.is_some()
    }

    pub fn is_complete_without_limits(&mut self, text: &[u8]) -> bool {
        self.seek_relaxed(text).is_some_and(Matcher::is_complete)
    }

    /// Whether `value` is a whole value that can follow `text`.
    pub fn allows_value(&mut self, text: &[u8], value: &[u8]) -> bool {
        let text = [text, value].concat();
        self.is_complete(&text)
            || [b",", b"]", b"}"]
                .iter()
                .any(|end| self.allows(&text, *end))
    }

    pub fn can_start_value(&mut self, text: &[u8]) -> bool {
        b"\"-0123456789[{tfn"
            .iter()
            .any(|&byte| self.allows(text, &[byte]))
    }

    /// `null` with the white space that must precede it, if it can follow `text`.
    pub fn find_null(&mut self, text: &[u8]) -> Option<&'static [u8]> {
        [&b" null"[..], b"null"]
            .into_iter()
            .find(|null| self.allows(text, null))
    }

    pub fn get_position(&mut self, text: &[u8]) -> Result<Position, MatchError> {
        Ok(self.strict.seek(text)?.position())
    }

    fn seek_relaxed(&mut self, text: &[u8]) -> Option<&mut Matcher> {
        let relaxed = self.relaxed.as_mut()?;
        if relaxed.seek(text).is_err() && std::mem::take(&mut self.has_same_options) {
            relaxed.matcher.drop_options().ok()?;
        }
        relaxed.seek(text).ok()
    }

    /// Whether a limit of a value of type `kind` refuses some of `bytes` after `text`.
    pub fn is_limited(&mut self, text: &[u8], bytes: &[u8], kind: ValueKind) -> bool {
        let allowed_count = self.strict.count_allowed(text, bytes);
        allowed_count < bytes.len()
            && (self.seek_relaxed(text)).is_some_and(|it| it.allowed_prefix(bytes) > allowed_count)
            // Otherwise it may be the options that refuse a key.
            && (self.has_same_options || kind != ValueKind::Object)
    }

    /// The tokens that the schema forces after `text`. The model is still asked where only a limit
    /// forces a token, and inside a scalar that has alternatives, to learn what it prefers.
    pub fn find_forced_tokens(&mut self, text: &[u8]) -> Vec<TokenId> {
        let Some(relaxed) = self.seek_relaxed(text) else {
            return (self.strict.seek(text)).map_or(Vec::new(), Matcher::forced_tokens);
        };
        let mut tokens = relaxed.forced_tokens();
        let vocabulary = relaxed.constraint().vocabulary().clone();
        let (mut text, mut kept_count) = (text.to_vec(), 0);
        for (index, &token) in tokens.iter().enumerate() {
            text.extend_from_slice(vocabulary.token_bytes(token));
            match self.get_position(&text).map(|it| it.kind) {
                Ok(None | Some(ValueKind::Array | ValueKind::Object)) => kept_count = index + 1,
                Ok(_) => {}
                Err(_) => break,
            }
        }
        tokens.truncate(kept_count);
        tokens
    }
}
