//! Polls a request's generation once for each row of logits.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use maskwright_contract::ValidationResult;
use maskwright_core::TokenId;
use maskwright_llama::{
    Action, DecodePolicy, DraftStep, DraftSupport, GenerateError, LogitRequest, LogitSummary,
    Model, ReasoningEnd, Role, Sampler, SubmitError, Suggestion, Usage,
};

use super::document::DocumentWriter;
use super::grammar::{has_limits, is_closed};
use super::logprobs::list_logprobs;
use super::matchers::Matchers;
use super::plain::write_plain;
use super::prompt_lookup::PromptLookup;
use super::reasoning::{Reasoning, write_reasoning};
use super::session::{Session, State, StateSlot};
use super::text::TextBuffer;
use super::writer::{Halt, Writer};
use crate::completion::{Completion, FinishReason, TokenOrigin};
use crate::contract_check::check_contract;
use crate::{Decoding, Request};

/// A completion, and the contract's result if it is complete and has a schema.
type Generated = (Completion, Option<ValidationResult>);

pub(crate) struct CompletionPolicy {
    future: Pin<Box<dyn Future<Output = Result<Generated, GenerateError>> + Send>>,
    slot: StateSlot,
    /// `None` before the first poll.
    state: Option<Box<State>>,
    /// The tokens after the prompt that the scheduler has.
    sent_tokens: Vec<TokenId>,
    generated: Option<Generated>,
    max_new_tokens: usize,
    is_streamed: bool,
    prompt_lookup: PromptLookup,
    /// The drafted text, and its length before each drafted token.
    draft: (Vec<u8>, Vec<usize>),
}

/// What a generation starts from.
struct Job {
    model: Model,
    request: Request,
    /// How the reasoning ends, and its maximum number of tokens.
    reasoning: Option<(ReasoningEnd, usize)>,
    last_prompt_token: Option<TokenId>,
    user_text: String,
}

impl CompletionPolicy {
    /// `prompt` must be shorter than the model's context.
    pub fn new(
        model: &Model,
        request: &Request,
        prompt: &[TokenId],
        uses_forced_tokens: bool,
    ) -> Result<CompletionPolicy, SubmitError> {
        let settings = &request.settings;
        let create_error = |reason: &str| SubmitError::Invalid(reason.to_owned());
        let sampler = Sampler::new(settings.sampling).map_err(create_error)?;
        if settings.max_tokens == 0 {
            return Err(create_error("the token budget must be 1 or more"));
        }
        if request.get_constraint().is_some() && !request.stop.is_empty() {
            return Err(create_error(
                "a stop string would cut a masked completion short",
            ));
        }
        if request.stop.iter().any(String::is_empty) {
            return Err(create_error("a stop string is empty"));
        }
        let free_context = model.context_length() - prompt.len();
        // The completion keeps its whole budget, or else half of the context.
        let max_thinking =
            (settings.think).min(free_context - settings.max_tokens.min(free_context / 2));
        let reasoning_end = (settings.think > 0).then(|| model.get_reasoning_end());
        let reasoning = reasoning_end.transpose()?.map(|end| (end, max_thinking));
        let max_reasoning_length = reasoning.as_ref().map_or(0, |(end, _)| {
            max_thinking.max(1) + end.forced_ending.len().max(end.after_closing.len())
        });
        let user_messages = request.messages.iter().filter(|it| it.role == Role::User);
        let user_text: String = user_messages.flat_map(|it| [&it.content, "\n"]).collect();

        let slot = StateSlot::default();
        let state = State {
            vocabulary: model.vocabulary().clone(),
            matchers: None,
            sampler,
            uses_forced_tokens,
            reports_rows: request.top_logprobs.is_some(),
            tokens: Vec::new(),
            query: Default::default(),
            summary: Default::default(),
            max_token_count: free_context,
            unsent_text: String::new(),
            mask_time: Duration::ZERO,
            forced_time: Duration::ZERO,
        };
        let job = Job {
            model: model.clone(),
            request: request.clone(),
            reasoning,
            last_prompt_token: prompt.last().copied(),
            user_text: user_text.clone(),
        };
        Ok(CompletionPolicy {
            future: Box::pin(generate(Session::new(state, slot.clone()), job)),
            slot,
            state: None,
            sent_tokens: Vec::new(),
            generated: None,
            max_new_tokens: settings.max_tokens.saturating_add(max_reasoning_length),
            is_streamed: request.stream,
            prompt_lookup: PromptLookup::new(user_text),
            draft: Default::default(),
        })
    }

    /// An upper bound on the tokens that this policy appends.
    pub fn get_max_new_tokens(&self) -> usize {
        self.max_new_tokens
    }

    /// The policy must have stopped.
    pub fn into_completion(self, usage: Usage) -> Generated {
        let (completion, result) = self.generated.expect("the sequence has finished");
        (
            Completion {
                usage,
                ..completion
            },
            result,
        )
    }

    fn get_state(&mut self) -> &mut State {
        self.state.as_mut().expect("the policy has started")
    }

    /// Runs the generation until it awaits a row or ends.
    fn resume(&mut self) -> Result<Action, GenerateError> {
        let has_started = self.state.is_some();
        self.slot.swap(self.state.take());
        let poll = (self.future.as_mut()).poll(&mut Context::from_waker(Waker::noop()));
        self.state = self.slot.swap(None);
        if let Poll::Ready(generated) = poll {
            self.generated = Some(generated?);
            return Ok(Action::Stop(Vec::new()));
        }
        let tokens = std::mem::take(&mut self.get_state().tokens);
        let sent_tokens = std::mem::replace(&mut self.sent_tokens, tokens);
        if has_started && sent_tokens == self.sent_tokens {
            return Ok(Action::Refine);
        }
        let pairs = sent_tokens.iter().zip(&self.sent_tokens);
        let kept_count = pairs.take_while(|(a, b)| a == b).count();
        let tokens = self.sent_tokens[kept_count..].to_vec();
        Ok(match kept_count == sent_tokens.len() {
            true => Action::Accept(tokens),
            false => Action::Backtrack { kept_count, tokens },
        })
    }
}

async fn generate(mut session: Session, job: Job) -> Result<Generated, GenerateError> {
    let Job { model, request, .. } = &job;
    let schema = request.schema.as_ref();
    let masked_schema = schema.filter(|_| matches!(request.settings.decoding, Decoding::Schema));
    if let Some(constraint) = request.get_constraint() {
        let without_limits = masked_schema
            .filter(|_| has_limits(constraint))
            .map(|it| it.without_limits());
        let matchers = Matchers::new(constraint, without_limits, &request.text);
        session.matchers = Some(matchers.map_err(GenerateError::Start)?);
    }
    let masked_schema = masked_schema.filter(|it| it.get_grammar().is_none());
    let reasoning = match &job.reasoning {
        Some((end, max_tokens)) => write_reasoning(&mut session, model, end, *max_tokens).await?,
        None => Reasoning::default(),
    };
    let max_token_count = (request.settings.max_tokens).saturating_add(reasoning.tokens.len());
    session.max_token_count = session.max_token_count.min(max_token_count);
    // After white space, SentencePiece starts a masked text with no space of its own.
    let last_token = reasoning.tokens.last().copied().or(job.last_prompt_token);
    let last_byte = last_token.and_then(|it| session.vocabulary.token_bytes(it).last());
    let follows_space =
        session.matchers.is_some() && last_byte.is_some_and(u8::is_ascii_whitespace);
    let mut writer = Writer {
        session,
        reasoning_tokens: reasoning.tokens,
        strips_space: model.adds_leading_space() && !follows_space,
        needs_probabilities: masked_schema.is_some()
            || request.top_logprobs.is_some()
            || request.has_confidence(),
        is_verifying: false,
        rows: Default::default(),
    };

    let mut completion = Completion {
        thinking: reasoning.text,
        ..Completion::default()
    };
    completion.usage.thinking_tokens = reasoning.token_count;
    let mut text = TextBuffer::new(request.stop.clone());
    let result = match masked_schema {
        Some(schema) => {
            let document = DocumentWriter::new(&mut writer, schema, request, &job.user_text);
            document.write_document(&mut text, &mut completion).await
        }
        None => write_plain(&mut writer, &mut text, &mut completion.clipped).await,
    };
    let cursor;
    (completion.finish, cursor) = match result {
        Ok(cursor) => (FinishReason::Complete, cursor),
        Err(Halt::Finished(reason, cursor)) => (reason, cursor),
        Err(Halt::Failed(error)) => return Err(error),
    };
    writer.session.unsent_text += text.stream(true);
    if let Some(top_count) = request.top_logprobs {
        completion.logprobs = list_logprobs(&cursor, model.vocabulary(), top_count);
    }
    completion.decisions.log_probability =
        (masked_schema.is_none()).then(|| cursor.get_log_probability());
    (completion.text, completion.tokens) = (text.into_string(), cursor.tokens);
    let result = (schema.filter(|_| completion.finish == FinishReason::Complete))
        .map(|schema| check_contract(schema, request, &completion.text));
    Ok((completion, result))
}

impl DecodePolicy for CompletionPolicy {
    fn start(&mut self) -> Result<Action, GenerateError> {
        self.resume()
    }

    fn prepare(&mut self) -> Result<LogitRequest<'_>, GenerateError> {
        let (state, start) = (self.get_state(), Instant::now());
        // The mask is computed here to be timed. The matcher keeps it for the request.
        if let (Some(text), Some(matchers)) = (&state.query.masked_text, &mut state.matchers) {
            matchers.strict.seek(text)?.mask()?;
            state.mask_time += start.elapsed();
        }
        Ok(state.create_request()?)
    }

    fn select(&mut self, summary: LogitSummary) -> Result<Action, GenerateError> {
        self.get_state().summary = summary;
        self.resume()
    }

    fn take_text(&mut self) -> Option<String> {
        let text = std::mem::take(&mut self.state.as_mut()?.unsent_text);
        (self.is_streamed && !text.is_empty()).then_some(text)
    }

    fn record_usage(&self, usage: &mut Usage) {
        let (Some(state), Some((completion, _))) = (&self.state, &self.generated) else {
            return;
        };
        usage.thinking_tokens = completion.usage.thinking_tokens;
        usage.output_tokens = completion.tokens.len();
        usage.forced_tokens = self.list_output_tokens().iter().filter(|it| it.1).count();
        (usage.mask_time, usage.forced_time) = (state.mask_time, state.forced_time);
    }

    fn get_draft_support(&mut self) -> Option<&mut dyn DraftSupport> {
        let query = &self.state.as_ref()?.query;
        self.draft = (query.masked_text.clone().unwrap_or_default(), Vec::new());
        (query.allows_drafts && !query.strips_space).then_some(self)
    }

    fn list_output_tokens(&self) -> Vec<(TokenId, bool)> {
        let tokens = self.generated.iter().flat_map(|it| &it.0.tokens);
        tokens
            .map(|it| (it.id, it.origin == TokenOrigin::Forced))
            .collect()
    }
}

impl DraftSupport for CompletionPolicy {
    fn get_max_draft_length(&self) -> usize {
        let max_token_count = self.state.as_ref().map_or(0, |it| it.max_token_count);
        max_token_count.saturating_sub(self.sent_tokens.len() + 1)
    }

    fn suggest_tokens(&mut self, tokens: &[TokenId]) -> Vec<Suggestion> {
        let suggest = |state: &State| self.prompt_lookup.suggest_tokens(&state.vocabulary, tokens);
        self.state.as_deref().map(suggest).unwrap_or_default()
    }

    fn push_draft(&mut self, token: TokenId) -> Option<DraftStep> {
        let (state, (text, starts)) = (self.state.as_deref_mut()?, &mut self.draft);
        let (Some(matchers), Some(_)) = (&mut state.matchers, &state.query.masked_text) else {
            starts.push(text.len());
            return Some(DraftStep::default());
        };
        let bytes = state.vocabulary.token_bytes(token);
        if bytes.is_empty() || !matchers.allows(text, bytes) {
            return None;
        }
        let mut push_token = |text: &mut Vec<u8>, token| {
            starts.push(text.len());
            text.extend_from_slice(state.vocabulary.token_bytes(token));
        };
        push_token(text, token);
        let forced_tokens = match state.uses_forced_tokens {
            true => matchers.find_forced_tokens(text),
            false => Vec::new(),
        };
        forced_tokens.iter().for_each(|&it| push_token(text, it));
        Some(DraftStep {
            forced_tokens,
            is_complete: is_closed(matchers, text),
        })
    }

    fn rollback(&mut self, token_count: usize) -> Result<(), GenerateError> {
        let (text, starts) = &mut self.draft;
        if let Some(start) = starts.drain(starts.len() - token_count..).next() {
            text.truncate(start);
        }
        Ok(())
    }
}
