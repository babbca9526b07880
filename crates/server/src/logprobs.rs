//! A completion's log-probabilities, in the form of OpenAI's `choices[].logprobs.content`.

use maskwright_extract::{Completion, Logprob};
use serde_json::{Value, json};

/// What OpenAI's API reports for a token that is not among the likeliest.
const UNLIKELY_LOGPROB: f32 = -9999.0;

fn format_logprob(logprob: &Logprob) -> Value {
    let bytes = &logprob.bytes;
    json!({
        "token": String::from_utf8_lossy(bytes),
        "logprob": logprob.log_probability.max(UNLIKELY_LOGPROB),
        "bytes": (!bytes.is_empty()).then_some(bytes),
    })
}

/// With `has_stop`, the tokens that start after the text, in its stop string, are left out.
pub(crate) fn format_logprobs(completion: &Completion, has_stop: bool) -> Value {
    let (mut content, mut offset) = (Vec::new(), 0);
    for entry in &completion.logprobs {
        if has_stop && offset >= completion.text.len() {
            break;
        }
        offset += entry.token.bytes.len();
        let mut token = format_logprob(&entry.token);
        token["top_logprobs"] = entry.top.iter().map(format_logprob).collect();
        content.push(token);
    }
    content.into()
}
