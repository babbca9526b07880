//! Serializes a completion as OpenAI's `chat.completion`, or as a stream of its chunks.

use std::time::SystemTime;

use maskwright_contract::Stage;
use maskwright_extract::{Outcome, Request};
use maskwright_llama::Usage;
use serde_json::{Value, json};

use crate::envelope::{Delta, EnvelopeParser, OutputLayout};
use crate::logprobs::format_logprobs;

/// The state of one response.
pub(crate) struct ResponseWriter {
    id: u128,
    created: u64,
    model: String,
    parser: Option<EnvelopeParser>,
    includes_usage: bool,
    includes_logprobs: bool,
    has_stop: bool,
    has_sent_role: bool,
    is_tool_call: bool,
}

impl ResponseWriter {
    pub(crate) fn new(
        model: String,
        request: &Request,
        layout: OutputLayout,
        includes_usage: bool,
    ) -> ResponseWriter {
        let parser = match layout {
            OutputLayout::Content => None,
            OutputLayout::Envelope { is_text } => Some(EnvelopeParser::new(is_text)),
        };
        ResponseWriter {
            id: fastrand::u128(..),
            created: get_unix_time(),
            model,
            parser,
            includes_usage,
            includes_logprobs: request.top_logprobs.is_some(),
            has_stop: !request.stop.is_empty(),
            has_sent_role: false,
            is_tool_call: false,
        }
    }

    pub(crate) fn write_completion(mut self, outcome: &Outcome) -> Value {
        let Delta {
            content,
            tool,
            arguments,
        } = self.parse_delta(
            outcome
                .get_completion()
                .map_or("", |completion| &completion.text),
        );
        let mut message = json!({"role": "assistant", "content": tool.is_none().then_some(content), "refusal": null});
        if let Some(name) = tool {
            message["tool_calls"] = json!([self.create_tool_call(&name, &arguments)]);
        }
        let mut body = self.create_body(
            "chat.completion",
            json!([self.create_last_choice("message", message, outcome)]),
        );
        body["usage"] = sum_usage(outcome);
        body
    }

    /// The chunk for the next part of the completion, or `None` if that adds nothing to the message.
    pub(crate) fn write_chunk(&mut self, text: &str) -> Option<Value> {
        let Delta {
            content,
            tool,
            arguments,
        } = self.parse_delta(text);
        let mut delta = match tool {
            Some(name) => {
                let mut call = self.create_tool_call(&name, &arguments);
                call["index"] = json!(0);
                json!({"tool_calls": [call]})
            }
            None if !arguments.is_empty() => {
                json!({"tool_calls": [{"index": 0, "function": {"arguments": arguments}}]})
            }
            None if !content.is_empty() => json!({"content": content}),
            None => return None,
        };
        self.add_role(&mut delta);
        Some(self.create_chunk(
            json!([{"index": 0, "delta": delta, "logprobs": null, "finish_reason": null}]),
        ))
    }

    pub(crate) fn write_last_chunks(&mut self, outcome: &Outcome) -> Vec<Value> {
        let mut delta = if self.has_sent_role {
            json!({})
        } else {
            json!({"content": ""})
        };
        self.add_role(&mut delta);
        let mut chunks =
            vec![self.create_chunk(json!([self.create_last_choice("delta", delta, outcome)]))];
        if self.includes_usage {
            let mut chunk = self.create_chunk(json!([]));
            chunk["usage"] = sum_usage(outcome);
            chunks.push(chunk);
        }
        chunks
    }

    fn parse_delta(&mut self, text: &str) -> Delta {
        let delta = match &mut self.parser {
            Some(parser) => parser.feed(text),
            None => Delta {
                content: text.into(),
                ..Delta::default()
            },
        };
        self.is_tool_call |= delta.tool.is_some();
        delta
    }

    fn add_role(&mut self, delta: &mut Value) {
        if !std::mem::replace(&mut self.has_sent_role, true) {
            delta["role"] = json!("assistant");
        }
    }

    fn create_tool_call(&self, name: &str, arguments: &str) -> Value {
        json!({"id": format!("call_{:032x}", self.id), "type": "function", "function": {"name": name, "arguments": arguments}})
    }

    /// `key` is `message` or `delta`.
    fn create_last_choice(&self, key: &str, message: Value, outcome: &Outcome) -> Value {
        let reason = match outcome.stage() {
            Stage::Truncated => "length",
            _ if self.is_tool_call => "tool_calls",
            _ => "stop",
        };
        let mut choice =
            json!({"index": 0, key: message, "logprobs": null, "finish_reason": reason});
        if self.includes_logprobs {
            let completion = outcome.get_completion().filter(|_| !self.is_tool_call);
            let content = completion.map(|it| format_logprobs(it, self.has_stop));
            choice["logprobs"] = json!({"content": content, "refusal": null});
        }
        if let Some(confidence) = &outcome.confidence {
            choice["confidence"] = json!(confidence);
        }
        if !outcome.clipped().is_empty() {
            choice["clipped"] = json!(outcome.clipped());
        }
        if !outcome.dropped_paths.is_empty() {
            choice["dropped_paths"] = json!(outcome.dropped_paths);
        }
        for span in &outcome.verdict.spans {
            choice["spans"][&span.path] = json!([span.range.start, span.range.end]);
        }
        choice
    }

    fn create_chunk(&self, choices: Value) -> Value {
        self.create_body("chat.completion.chunk", choices)
    }

    fn create_body(&self, object: &str, choices: Value) -> Value {
        let id = format!("chatcmpl-{:032x}", self.id);
        json!({"id": id, "object": object, "created": self.created, "model": self.model, "choices": choices})
    }
}

/// The token counts of all attempts.
fn sum_usage(outcome: &Outcome) -> Value {
    let sum = |count: fn(&Usage) -> usize| {
        outcome
            .attempts
            .iter()
            .map(|attempt| count(&attempt.completion.usage))
            .sum::<usize>()
    };
    let prompt = sum(|usage| usage.prompt_tokens);
    let completion = sum(|usage| usage.output_tokens + usage.thinking_tokens);
    json!({
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": sum(|usage| usage.cached_tokens)},
        "completion_tokens_details": {"reasoning_tokens": sum(|usage| usage.thinking_tokens)},
    })
}

/// Seconds since 1970.
pub(crate) fn get_unix_time() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_secs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_paths_are_in_the_choice_and_the_result_line_unless_empty() {
        let mut outcome = Outcome::refused(Stage::Business, "rejected");
        for (paths, expected) in [(vec![], None), (vec!["/a".to_owned()], Some(json!(["/a"])))] {
            outcome.dropped_paths = paths;
            let writer = ResponseWriter::new(
                "model".to_owned(),
                &Request::new(Vec::new()),
                OutputLayout::Content,
                false,
            );
            let choice = &writer.write_completion(&outcome)["choices"][0];
            let line: Value = serde_json::from_str(&outcome.to_line(None, false)).unwrap();
            assert_eq!(choice.get("dropped_paths"), expected.as_ref());
            assert_eq!(line.get("dropped_paths"), expected.as_ref());
        }
    }
}
