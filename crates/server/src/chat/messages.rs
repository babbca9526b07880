//! `messages`, as the three roles that every chat template supports.

use std::collections::HashMap;

use maskwright_contract::to_line;
use maskwright_llama::{Message, Role};
use serde_json::{Value, json};

use super::fields::Fields;
use crate::envelope::{ANSWER, ARGUMENTS, NAME, OutputLayout};
use crate::error::ApiError;

#[derive(Default)]
pub(super) struct Conversation {
    /// The system and developer messages, joined: many templates take only one, at the start.
    pub(super) system: Option<String>,
    /// Adjacent turns have different roles.
    pub(super) turns: Vec<Message>,
    /// The last user message, which `x-verbatim` strings are spans of.
    pub(super) text: String,
}

impl Conversation {
    /// Earlier assistant messages are rewritten in `layout`, so that they demonstrate it.
    /// `reminder` follows the last message, if that is a tool's result.
    pub(super) fn read(
        request: &mut Fields,
        layout: OutputLayout,
        reminder: Option<String>,
    ) -> Result<Conversation, ApiError> {
        let messages = request.read_objects("messages")?;
        if messages.is_empty() {
            return Err(ApiError::invalid(
                "messages",
                "expected at least one message",
            ));
        }
        let mut conversation = Conversation::default();
        let mut tool_names = HashMap::new();
        let mut ends_with_result = false;
        for mut message in messages {
            let role = message.read_required("role", Fields::read_string)?;
            ends_with_result = role == "tool";
            let speaker = message
                .read_string("name")?
                .map(|name| format!("{name}: "))
                .unwrap_or_default();
            match role.as_str() {
                "system" | "developer" => {
                    let content = speaker + &message.read_required("content", read_content)?;
                    let earlier = conversation.system.take().map(|text| text + "\n\n");
                    conversation.system = Some(earlier.unwrap_or_default() + &content);
                }
                "user" => {
                    conversation.text = message.read_required("content", read_content)?;
                    conversation.push(Role::User, speaker + &conversation.text);
                }
                "assistant" => {
                    conversation.read_assistant_message(&mut message, layout, &mut tool_names)?
                }
                "tool" => {
                    let id = message.read_required("tool_call_id", Fields::read_string)?;
                    let unknown = || {
                        ApiError::invalid(
                            &message.get_path("tool_call_id"),
                            "no earlier tool call has this id",
                        )
                    };
                    let name = tool_names.get(&id).ok_or_else(unknown)?;
                    let result = message.read_required("content", read_content)?;
                    conversation.push(Role::User, format!("The tool {name} returned:\n{result}"));
                }
                _ => {
                    return Err(ApiError::invalid(
                        &message.get_path("role"),
                        "expected system, developer, user, assistant or tool",
                    ));
                }
            }
            message.finish()?;
        }
        if let Some(reminder) = reminder.filter(|_| ends_with_result) {
            conversation.push(Role::User, reminder);
        }
        if conversation.turns.is_empty() {
            // Templates require a user turn, so a lone system message becomes one.
            conversation.text = conversation.system.take().unwrap_or_default();
            conversation.push(Role::User, conversation.text.clone());
        }
        Ok(conversation)
    }

    /// `tool_names` maps each tool call's id to its tool's name.
    fn read_assistant_message(
        &mut self,
        message: &mut Fields,
        layout: OutputLayout,
        tool_names: &mut HashMap<String, String>,
    ) -> Result<(), ApiError> {
        // Clients echo assistant messages with the fields that they or a server added.
        for added in ["annotations", "parsed", "reasoning_content"] {
            message.take(added);
        }
        let as_json =
            |text: String| maskwright_contract::parse(&text).unwrap_or(Value::String(text));
        let texts = [
            read_content(message, "content")?,
            message.read_string("refusal")?,
        ];
        for text in texts.into_iter().flatten().filter(|text| !text.is_empty()) {
            let text = match layout {
                OutputLayout::Content => text,
                OutputLayout::Envelope { is_text: true } => to_line(&json!({ANSWER: text})),
                OutputLayout::Envelope { is_text: false } => {
                    to_line(&Value::from_iter([(ANSWER, as_json(text))]))
                }
            };
            self.push(Role::Assistant, text);
        }
        for mut call in message.read_objects("tool_calls")? {
            let mut function = call.read_required("function", Fields::read_object)?;
            let name = function.read_required("name", Fields::read_string)?;
            let arguments = as_json(function.read_required("arguments", Fields::read_string)?);
            self.push(
                Role::Assistant,
                to_line(&Value::from_iter([
                    (NAME, json!(name)),
                    (ARGUMENTS, arguments),
                ])),
            );
            tool_names.insert(call.read_required("id", Fields::read_string)?, name);
        }
        Ok(())
    }

    fn push(&mut self, role: Role, content: String) {
        match self.turns.last_mut() {
            Some(last) if last.role == role => last.content.extend(["\n\n", &content]),
            _ => self.turns.push(Message { role, content }),
        }
    }
}

/// A string, or an array of text parts.
fn read_content(message: &mut Fields, name: &str) -> Result<Option<String>, ApiError> {
    message.read(
        name,
        "a string or an array of text parts; this server takes text only",
        |content| match content {
            Value::String(text) => Some(text),
            Value::Array(parts) => {
                let texts = parts
                    .iter()
                    .map(|part| part["text"].as_str().filter(|_| part["type"] == "text"));
                Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
            }
            _ => None,
        },
    )
}
