//! Messages to a prompt, by the model's own chat template.

mod header;
mod template;
mod thinking;

use std::collections::HashSet;
use std::sync::Arc;

use maskwright_core::TokenId;

use crate::ffi::Weights;
use crate::tokenizer::{SegmentCache, Tokenizer};
use crate::{Message, PromptError, Role};
use header::derive_completion_header;
use template::Template;
use thinking::ReasoningFormat;

pub(crate) const CHAT_ML: &str = "{% for message in messages %}<|im_start|>{{ message.role }}\n\
    {{ message.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant{{ '\\n' }}";

/// For a model that was not trained to chat.
const TRANSCRIPT: &str = "{% for message in messages %}{{ message.role | title }}: \
    {{ message.content }}\n\n{% endfor %}Assistant:{{ '\\n' }}";

/// A rendered chat, up to the start of the completion.
#[derive(Clone, Debug)]
pub struct Prompt {
    pub text: String,
    pub tokens: Vec<TokenId>,
}

/// The GGUF's template, or a fallback if it has none.
pub(crate) fn get_template_source(weights: &Weights) -> String {
    weights
        .get_metadata("tokenizer.chat_template")
        .unwrap_or_else(|| {
            let is_chat_ml = weights
                .eos_token()
                .is_some_and(|eos| weights.get_piece(eos) == b"<|im_end|>");
            if is_chat_ml { CHAT_ML } else { TRANSCRIPT }.to_owned()
        })
}

/// The text between a model's reasoning and its completion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReasoningSuffix<'a> {
    /// What the model writes to eos its reasoning.
    pub close: &'static str,
    /// What follows `close`, including the completion header.
    pub after: &'a str,
}

pub(crate) struct Chat {
    tokenizer: Arc<Tokenizer>,
    template: Template,
    reasoning_format: Option<&'static ReasoningFormat>,
    /// The completion header with thinking off, and with thinking on.
    completion_headers: [String; 2],
    after_reasoning: String,
    has_system_role: bool,
    bos_token: Option<TokenId>,
}

impl Chat {
    pub fn new(
        weights: &Weights,
        tokenizer: Arc<Tokenizer>,
        source: &str,
    ) -> Result<Chat, PromptError> {
        let get_name = |token: Option<TokenId>| {
            String::from_utf8_lossy(
                &token
                    .map(|token| weights.get_piece(token))
                    .unwrap_or_default(),
            )
            .into_owned()
        };
        let template = Template::new(
            source,
            get_name(weights.bos_token()),
            get_name(weights.eos_token()),
        )?;
        // Some templates reject a system message, and some drop it.
        let sample = [
            Message::system("(a system message)"),
            Message::user("Hello"),
        ];
        let has_system_role = template
            .render(&sample, false)
            .is_ok_and(|chat| chat.contains(&sample[0].content));
        let reasoning_format = ReasoningFormat::detect(source);
        let completion_headers = [false, true].map(|think| {
            let open = reasoning_format.map(|format| format.open);
            derive_completion_header(&template, think, open).unwrap_or_default()
        });
        let after_reasoning = reasoning_format
            .map(|format| format.get_completion_prefix(&completion_headers[1]))
            .unwrap_or_default();
        Ok(Chat {
            tokenizer,
            template,
            reasoning_format,
            completion_headers,
            after_reasoning,
            has_system_role,
            bos_token: weights.bos_token().filter(|_| weights.adds_bos_token()),
        })
    }

    pub fn get_reasoning_suffix(&self) -> Option<ReasoningSuffix<'_>> {
        self.reasoning_format.map(|format| ReasoningSuffix {
            close: format.close,
            after: &self.after_reasoning,
        })
    }

    pub fn render_prompt(
        &self,
        messages: &[Message],
        think: bool,
        cache: &mut SegmentCache,
    ) -> Result<Prompt, PromptError> {
        if think && self.reasoning_format.is_none() {
            return Err(PromptError::CannotThink);
        }
        if messages.is_empty() {
            return Err(PromptError::Empty);
        }
        let guard = find_unused_character(messages)?;
        let mut messages = messages.to_vec();
        if !self.has_system_role {
            messages = merge_system_messages(messages);
        }
        for message in &mut messages {
            message.content = self.tokenizer.escape_markers(&message.content, guard);
        }
        let mut text = self.template.render(&messages, think)?;
        let header = &self.completion_headers[usize::from(think)];
        match self.reasoning_format {
            Some(format) => format.end_prompt(&mut text, think, header),
            None => text.push_str(header),
        }
        let mut tokens = self.tokenizer.encode_chat(&text, Some(guard), cache)?;
        if let Some(bos) = self.bos_token.filter(|bos| tokens.first() != Some(bos)) {
            tokens.insert(0, bos);
        }
        if tokens.is_empty() {
            return Err(PromptError::Empty);
        }
        Ok(Prompt {
            text: text.replace(guard, ""),
            tokens,
        })
    }
}

/// A private-use character that no message contains.
fn find_unused_character(messages: &[Message]) -> Result<char, PromptError> {
    let candidates = '\u{F0000}'..=char::MAX;
    let characters = messages.iter().flat_map(|message| message.content.chars());
    let used: HashSet<char> = characters
        .filter(|character| candidates.contains(character))
        .collect();
    candidates
        .rev()
        .find(|candidate| !used.contains(candidate))
        .ok_or(PromptError::UnencodableCharacter(char::MAX))
}

/// Merges each system message into the adjacent user message.
fn merge_system_messages(messages: Vec<Message>) -> Vec<Message> {
    let mut turns: Vec<Message> = Vec::new();
    for mut message in messages {
        if message.role == Role::System {
            message.role = Role::User;
        }
        match turns.last_mut() {
            Some(last) if last.role == message.role => {
                last.content.extend(["\n\n", &message.content])
            }
            _ => turns.push(message),
        }
    }
    turns
}
