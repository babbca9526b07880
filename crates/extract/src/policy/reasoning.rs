//! The unmasked reasoning that a thinking model writes before its completion.

use maskwright_core::TokenId;
use maskwright_llama::{GenerateError, Model, ReasoningEnd};

use super::session::{Query, Session};
use super::text::TextBuffer;

#[derive(Default)]
pub(super) struct Reasoning {
    /// With the tokens that close the reasoning.
    pub tokens: Vec<TokenId>,
    /// The tokens that the model chose.
    pub token_count: usize,
    pub text: String,
}

pub(super) async fn write_reasoning(
    session: &mut Session,
    model: &Model,
    end: &ReasoningEnd,
    max_tokens: usize,
) -> Result<Reasoning, GenerateError> {
    let (mut tokens, mut text) = (Vec::new(), TextBuffer::new(vec![end.closing_text.clone()]));
    let ending = loop {
        let row = session.fetch_row(tokens.clone(), Query::default()).await?;
        let token = row.sampled_token.unwrap_or(row.tokens[0].id);
        let piece = model.get_token_piece(token);
        if end.closing_text.as_bytes() != piece && model.vocabulary().end_tokens().contains(&token)
        {
            break &end.forced_ending;
        }
        tokens.push(token);
        if text.push(&piece) {
            break &end.after_closing;
        } else if tokens.len() >= max_tokens {
            break &end.forced_ending;
        }
    };
    Ok(Reasoning {
        token_count: tokens.len(),
        tokens: [&tokens[..], ending].concat(),
        text: text.into_string().trim().to_owned(),
    })
}
