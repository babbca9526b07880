//! One sequence's tokens, and how its policy's actions change them.

use std::time::Instant;

use maskwright_core::{Interrupt, TokenId};

use super::logits::Logits;
use super::request::{RequestId, SubmitOptions};
use super::scope::CacheScope;
use crate::prompt_encoder::count_common_prefix;
use crate::{Action, DecodePolicy, EncodedPrompt, GenerateError, Usage};

/// Unique among the sequences of one batcher, and rising in the order of their creation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SequenceId(pub usize);

pub(super) struct Sequence {
    pub id: SequenceId,
    pub request: RequestId,
    pub policy: Box<dyn DecodePolicy>,
    /// The prompt, and the tokens that the policy has appended.
    pub tokens: Vec<TokenId>,
    pub max_length: usize,
    pub has_ended: bool,
    pub scope: CacheScope,
    /// Shared by a request's sequences. Set when it is cancelled or has failed.
    pub interrupt: Interrupt,
    /// A retry or a fork goes ahead of the queue, while its prefix is still evaluated.
    pub has_priority: bool,
    /// The forks that the batcher has not taken yet.
    pub forks: Vec<Sequence>,
    pub usage: Usage,
    pub was_admitted: bool,
}

impl Sequence {
    pub fn new(
        request: RequestId,
        prompt: EncodedPrompt,
        policy: Box<dyn DecodePolicy>,
        options: SubmitOptions,
        context_length: usize,
    ) -> Sequence {
        let length = prompt.tokens.len();
        let max_length = length.saturating_add(options.max_new_tokens.unwrap_or(usize::MAX));
        Sequence {
            id: SequenceId::default(),
            request,
            policy,
            tokens: prompt.tokens,
            max_length: max_length.min(context_length),
            has_ended: false,
            scope: CacheScope {
                client: options.client,
                shared_length: prompt.shared_length.min(length),
            },
            interrupt: Interrupt::default(),
            has_priority: options.is_retry,
            forks: Vec::new(),
            usage: Usage {
                prompt_tokens: length,
                ..Usage::default()
            },
            was_admitted: false,
        }
    }

    /// A fork's prompt is all that this sequence has accepted.
    fn create_fork(&self, policy: Box<dyn DecodePolicy>) -> Sequence {
        let prompt = EncodedPrompt {
            tokens: self.tokens.clone(),
            shared_length: self.scope.shared_length,
        };
        let options = SubmitOptions {
            client: self.scope.client,
            ..SubmitOptions::default()
        };
        Sequence {
            interrupt: self.interrupt.clone(),
            has_priority: true,
            ..Sequence::new(self.request, prompt, policy, options, self.max_length)
        }
    }

    pub fn start(&mut self) -> Result<(), GenerateError> {
        let action = self.policy.start()?;
        self.apply_action(action)
    }

    /// Runs the policy on the logits of the last token, until it has done with that row.
    pub fn consume_logits(&mut self, logits: &Logits) -> Result<(), GenerateError> {
        loop {
            let request = self.policy.prepare()?;
            let start = Instant::now();
            let summary = logits.read(|row| request.summarize(row));
            self.usage.sample_time += start.elapsed();
            drop(request);
            let action = self.policy.select(summary)?;
            let needs_same_row = matches!(action, Action::Refine | Action::Fork(_));
            self.apply_action(action)?;
            if !needs_same_row {
                return Ok(());
            }
        }
    }

    fn apply_action(&mut self, action: Action) -> Result<(), GenerateError> {
        self.has_ended = matches!(action, Action::Stop(_));
        match action {
            Action::Accept(tokens) | Action::Stop(tokens) => self.tokens.extend(tokens),
            Action::Backtrack { kept_count, tokens } => {
                self.tokens.truncate(self.usage.prompt_tokens + kept_count);
                self.tokens.extend(tokens);
            }
            Action::Refine => {}
            Action::Fork(policies) => {
                let forks = Vec::from_iter(policies.into_iter().map(|it| self.create_fork(it)));
                self.forks.extend(forks);
            }
        }
        match self.has_ended || self.tokens.len() <= self.max_length {
            true => Ok(()),
            false => Err(GenerateError::SequenceTooLong {
                max_length: self.max_length,
            }),
        }
    }

    /// How many of `tokens`, which belong to `scope`, this sequence could start from.
    pub fn count_reusable(&self, tokens: &[TokenId], scope: CacheScope) -> usize {
        let head = &self.tokens[..self.tokens.len() - 1];
        count_common_prefix(head, tokens).min(self.scope.get_reuse_limit(scope))
    }

    /// An estimate of the tokens that no other sequence has evaluated.
    pub fn count_unshared_tokens(&self) -> usize {
        self.tokens.len() - self.scope.shared_length
    }

    /// Only the first admission counts: after a preemption, a sequence reuses its own tokens.
    pub fn record_cached_tokens(&mut self, token_count: usize) {
        if !std::mem::replace(&mut self.was_admitted, true) {
            self.usage.cached_tokens = token_count.min(self.usage.prompt_tokens);
        }
    }
}
