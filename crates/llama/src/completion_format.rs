//! What a policy must know about the way that a model writes its completion.

use maskwright_core::TokenId;

use crate::{Model, PromptError};

/// How a thinking model goes from its reasoning to its answer.
#[derive(Clone, Debug)]
pub struct ReasoningEnd {
    /// What the model writes to end its reasoning.
    pub closing_text: String,
    /// The tokens that follow `closing_text`.
    pub after_closing: Vec<TokenId>,
    /// The tokens that end reasoning which the model has not closed, and start the answer.
    pub forced_ending: Vec<TokenId>,
}

impl Model {
    pub fn get_reasoning_end(&self) -> Result<ReasoningEnd, PromptError> {
        let block = self
            .0
            .chat
            .get_reasoning_suffix()
            .ok_or(PromptError::CannotThink)?;
        let encode =
            |text: &str| (self.0.tokenizer).encode_chat(text, None, &mut Default::default());
        Ok(ReasoningEnd {
            closing_text: block.close.to_owned(),
            after_closing: encode(block.after)?,
            forced_ending: encode(&format!("\n{}{}", block.close, block.after))?,
        })
    }

    /// The token's text, or its name if it is a control token.
    pub fn get_token_piece(&self, token: TokenId) -> Vec<u8> {
        self.0.tokenizer.get_piece(token)
    }

    /// Whether a text's first token has a space that is no part of it, as in SentencePiece.
    pub fn adds_leading_space(&self) -> bool {
        self.0.tokenizer.adds_space_prefix()
    }
}
