//! Turns many chats that start alike into tokens, and finds where their common start ends.

use std::collections::VecDeque;
use std::sync::Arc;

use maskwright_core::TokenId;

use crate::tokenizer::SegmentCache;
use crate::{Message, Model, SubmitError};

const MAX_SHARED_PROMPTS: usize = 16;

/// A prompt, as the scheduler takes it.
#[derive(Clone, Debug, Default)]
pub struct EncodedPrompt {
    pub tokens: Vec<TokenId>,
    /// How many tokens at the start hold no private text, so that any client may reuse them.
    pub shared_length: usize,
}

/// Keeps the tokens of the shared messages that it saw last.
pub struct PromptEncoder {
    model: Model,
    /// The most recently used first.
    shared_prompts: VecDeque<SharedPrompt>,
}

struct SharedPrompt {
    messages: Arc<[Message]>,
    is_thinking: bool,
    /// The start of the prompt that does not depend on the private text.
    tokens: Vec<TokenId>,
    /// Frozen, so that it holds no private text.
    segments: SegmentCache,
}

impl PromptEncoder {
    pub fn new(model: &Model) -> PromptEncoder {
        PromptEncoder {
            model: model.clone(),
            shared_prompts: VecDeque::new(),
        }
    }

    /// `shared_messages` is empty, or is the start of `messages` that many prompts have in common,
    /// such as instructions and examples. It ends with the user's message, cut where the private
    /// text begins.
    pub fn encode(
        &mut self,
        messages: &[Message],
        shared_messages: &Arc<[Message]>,
        is_thinking: bool,
    ) -> Result<EncodedPrompt, SubmitError> {
        let (model, cache) = (&self.model, &mut self.shared_prompts);
        check_prompt_length(model, model.get_min_token_count(messages))?;
        let is_equal =
            |it: &SharedPrompt| it.messages == *shared_messages && it.is_thinking == is_thinking;
        let cached = (cache.iter().position(is_equal)).and_then(|index| cache.remove(index));
        let shared =
            cached.unwrap_or_else(|| SharedPrompt::encode(model, shared_messages, is_thinking));
        cache.truncate(MAX_SHARED_PROMPTS - 1);
        let shared = cache.push_front_mut(shared);

        let tokens = (model
            .0
            .chat
            .render_prompt(messages, is_thinking, &mut shared.segments)?)
        .tokens;
        check_prompt_length(model, tokens.len())?;
        Ok(EncodedPrompt {
            shared_length: count_common_prefix(&shared.tokens, &tokens),
            tokens,
        })
    }
}

impl SharedPrompt {
    /// Two different private texts show where the template puts one, and which tokens merge with it.
    /// Nothing is shared if the template refuses the messages.
    fn encode(model: &Model, messages: &Arc<[Message]>, is_thinking: bool) -> SharedPrompt {
        let mut segments = SegmentCache::default();
        let [mut tokens, other_tokens] = ["a", "1"].map(|private_text| {
            let mut messages = messages.to_vec();
            if let Some(last) = messages.last_mut() {
                last.content.push_str(private_text);
            }
            let prompt = model
                .0
                .chat
                .render_prompt(&messages, is_thinking, &mut segments);
            prompt.map_or(Vec::new(), |prompt| prompt.tokens)
        });
        segments.is_frozen = true;
        tokens.truncate(count_common_prefix(&tokens, &other_tokens));
        SharedPrompt {
            messages: messages.clone(),
            is_thinking,
            tokens,
            segments,
        }
    }
}

/// Fails unless the context has space for one more token.
pub(crate) fn check_prompt_length(model: &Model, tokens: usize) -> Result<(), SubmitError> {
    let context = model.context_length();
    match tokens < context {
        true => Ok(()),
        false => Err(SubmitError::TooLong { tokens, context }),
    }
}

pub(crate) fn count_common_prefix(a: &[TokenId], b: &[TokenId]) -> usize {
    // Whole chunks compare as memory.
    const CHUNK_LENGTH: usize = 64;
    let chunks = a
        .chunks_exact(CHUNK_LENGTH)
        .zip(b.chunks_exact(CHUNK_LENGTH));
    let start = CHUNK_LENGTH * chunks.take_while(|(a, b)| a == b).count();
    let pairs = a[start..].iter().zip(&b[start..]);
    start + pairs.take_while(|(a, b)| a == b).count()
}
