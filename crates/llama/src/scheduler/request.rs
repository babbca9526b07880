//! What identifies a request, and what the scheduler reports on it.

use std::any::Any;

use crate::{DecodePolicy, GenerateError, Usage};

/// Chosen by the caller. It may be used again once its request has finished or failed, but not
/// after the request was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub u64);

/// Identifies the requests that may learn of each other's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientId(pub u64);

/// How to schedule a request. Build it with `..Default::default()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SubmitOptions {
    /// A server sets this. Requests of different clients reuse no more of each other's tokens than
    /// the prompt's `shared_length`, and a client's slow policy does not delay other requests.
    pub client: Option<ClientId>,
    /// A retry goes ahead of the queue, while its first attempt's prompt is still evaluated.
    pub is_retry: bool,
    /// The maximum number of tokens that the policy appends, lookahead included. `None` is the model's context.
    /// A high limit costs no memory until it is used.
    pub max_new_tokens: Option<usize>,
}

/// What a step did for a request. Each one that is not cancelled ends in one `Finished` or `Failed`.
#[derive(Debug)]
pub enum Event {
    /// From [`DecodePolicy::take_text`].
    Text { request: RequestId, text: String },
    Finished {
        request: RequestId,
        /// The submitted sequence, and then its forks in the order of their creation.
        sequences: Vec<FinishedSequence>,
    },
    /// A sequence of this request cannot continue, as when its mask is empty.
    Failed {
        request: RequestId,
        error: GenerateError,
    },
}

pub struct FinishedSequence {
    pub(super) policy: Box<dyn DecodePolicy>,
    pub usage: Usage,
}

impl FinishedSequence {
    /// The sequence's policy, which holds its result. `None` if it is of another type.
    pub fn into_policy<P: DecodePolicy>(self) -> Option<P> {
        let policy: Box<dyn Any> = self.policy;
        policy.downcast().ok().map(|policy| *policy)
    }
}

impl std::fmt::Debug for FinishedSequence {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut output = formatter.debug_struct("FinishedSequence");
        output.field("usage", &self.usage).finish_non_exhaustive()
    }
}
