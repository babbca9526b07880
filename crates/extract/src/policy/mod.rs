//! The [`DecodePolicy`](maskwright_llama::DecodePolicy) of a request.
//!
//! Generation is written as `async` functions that await rows of logits from a
//! [`Session`](session::Session). No runtime is involved: [`CompletionPolicy`] polls the future once
//! for each row. A [`Cursor`](cursor::Cursor) is one path through the model's tokens. It is a plain
//! value, so trying a value and going back is a clone.
//!
//! | module | writes |
//! | --- | --- |
//! | `reasoning`, `plain` | reasoning, and a completion without the schema's mask, token by token |
//! | `grammar` | nothing: it tells `plain` when a text under a grammar has ended or is clipped |
//! | `document` | the structure of a JSON value, and the choice of one more item |
//! | `value` | the candidates for one scalar, and the choice between them and null |
//! | `opening`, `scalar`, `choices` | one spelling: greedily, or by a search among given ones |
//! | `verification` | the reverse question about a doubtful candidate |

mod choices;
mod completion_policy;
mod cursor;
mod document;
mod grammar;
mod logprobs;
mod matchers;
mod opening;
mod plain;
mod prompt_lookup;
mod reasoning;
mod repetition;
mod scalar;
mod session;
#[cfg(test)]
mod tests;
mod text;
mod value;
mod verification;
mod writer;

pub(crate) use completion_policy::CompletionPolicy;
