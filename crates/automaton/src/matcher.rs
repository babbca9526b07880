//! One sequence under a constraint.

use crate::constraint::{Constraint, ConstraintKind};
use crate::error::MatchError;
use crate::forced::{encode_forced, iter_suffix_nodes};
use crate::json::JsonMatcher;
use crate::machine::{Position, ValueKind};
use crate::mask::{Mask, MaskBuilder};
use crate::text::TextMatcher;
use crate::token::TokenId;

/// Follows one output, token by token. A step is one call of [`advance`](Matcher::advance) or
/// [`advance_bytes`](Matcher::advance_bytes).
#[derive(Clone)]
pub struct Matcher {
    constraint: Constraint,
    kind: MatcherKind,
}

#[derive(Clone)]
enum MatcherKind {
    Json(JsonMatcher),
    Text(TextMatcher),
}

/// Evaluates `$body` with `$matcher` bound to either kind of matcher.
macro_rules! dispatch {
    ($kind:expr, $matcher:ident => $body:expr) => {
        match $kind {
            MatcherKind::Json($matcher) => $body,
            MatcherKind::Text($matcher) => $body,
        }
    };
}

impl Matcher {
    pub(crate) fn from_json(json: JsonMatcher) -> Matcher {
        Matcher {
            constraint: Constraint(ConstraintKind::Json(json.constraint().clone())),
            kind: MatcherKind::Json(json),
        }
    }

    pub(crate) fn from_text(text: TextMatcher) -> Matcher {
        Matcher {
            constraint: Constraint(ConstraintKind::Text(text.constraint.clone())),
            kind: MatcherKind::Text(text),
        }
    }

    #[inline]
    fn compute_mask(&mut self) -> Result<&MaskBuilder, MatchError> {
        let builder = dispatch!(&mut self.kind, matcher => matcher.compute_mask())?;
        if builder.is_empty() {
            Err(MatchError::EmptyMask)
        } else {
            Ok(builder)
        }
    }

    /// The tokens that may come next. End tokens are among them exactly when the output is
    /// complete. An empty mask is an error: it means that the vocabulary cannot encode any
    /// continuation.
    pub fn mask(&mut self) -> Result<Mask<'_>, MatchError> {
        self.compute_mask().map(MaskBuilder::as_mask)
    }

    /// Writes the mask into `bits`: token `t` is bit `t % 32` of word `t / 32`. Words beyond
    /// [`Vocabulary::mask_words`](crate::Vocabulary::mask_words) are cleared.
    pub fn fill_mask(&mut self, bits: &mut [u32]) -> Result<(), MatchError> {
        let needed = self.constraint.vocabulary().mask_words();
        if bits.len() < needed {
            return Err(MatchError::MaskTooShort {
                needed,
                given: bits.len(),
            });
        }
        self.compute_mask()?.fill(bits);
        Ok(())
    }

    /// Consumes a token. On an error the state is unchanged. After an end token, only end tokens
    /// follow.
    #[inline]
    pub fn advance(&mut self, token: TokenId) -> Result<(), MatchError> {
        dispatch!(&mut self.kind, matcher => matcher.advance(token))
    }

    /// Consumes text as one step. On an error the state is unchanged.
    pub fn advance_bytes(&mut self, bytes: &[u8]) -> Result<(), MatchError> {
        dispatch!(&mut self.kind, matcher => matcher.advance_bytes(bytes))
    }

    /// Rolls back the last `steps` steps.
    pub fn rollback(&mut self, steps: usize) -> Result<(), MatchError> {
        dispatch!(&mut self.kind, matcher => matcher.rollback(steps))
    }

    /// Continues under the default [`Options`](crate::Options), which narrow nothing. It has no
    /// effect under a grammar.
    pub fn drop_options(&mut self) -> Result<(), MatchError> {
        if let MatcherKind::Json(json) = &mut self.kind {
            json.drop_options()?;
            self.constraint = Constraint(ConstraintKind::Json(json.constraint().clone()));
        }
        Ok(())
    }

    /// How many of these bytes could follow. The state does not change.
    pub fn allowed_prefix(&mut self, bytes: &[u8]) -> usize {
        dispatch!(&mut self.kind, matcher => matcher.allowed_prefix(bytes))
    }

    /// Whether the text so far is a complete, valid output. More text may still be allowed.
    pub fn is_complete(&mut self) -> bool {
        dispatch!(&mut self.kind, matcher => matcher.is_complete())
    }

    /// The bytes that every valid continuation starts with. An unnecessary escape in JSON, such as
    /// `\u0061` for `a`, does not count as another continuation.
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        dispatch!(&mut self.kind, matcher => matcher.forced_bytes())
    }

    /// The forced bytes as the model would tokenise them. They stop short where a legal token
    /// could span their end, as `":` does where ` "` or ` null` follows.
    pub fn forced_tokens(&mut self) -> Vec<TokenId> {
        let forced = self.forced_bytes();
        let vocabulary = self.constraint.vocabulary();
        let mut tokens = encode_forced(vocabulary, self.bytes(), &forced);
        if !tokens.is_empty() {
            let nodes = iter_suffix_nodes(&vocabulary.tables, &tokens, &forced);
            let index =
                dispatch!(&mut self.kind, matcher => matcher.find_extendable_node(&forced, nodes));
            tokens.truncate(index.map_or(0, |index| index.unwrap_or(usize::MAX)));
        }
        tokens
    }

    /// Under a grammar, the whole output counts as one string.
    pub fn position(&self) -> Position {
        match &self.kind {
            MatcherKind::Json(json) => json.position(),
            MatcherKind::Text(_) => Position {
                pointer: String::new(),
                kind: Some(ValueKind::String),
            },
        }
    }

    /// The text so far.
    pub fn bytes(&self) -> &[u8] {
        dispatch!(&self.kind, matcher => matcher.bytes())
    }

    pub fn constraint(&self) -> &Constraint {
        &self.constraint
    }
}

impl std::fmt::Debug for Matcher {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Matcher")
            .field("byte_count", &self.bytes().len())
            .finish_non_exhaustive()
    }
}
