//! The retry loop, over the scheduler.

use std::collections::HashMap;
use std::mem;

use maskwright_contract::Stage;
use maskwright_core::MatchError;
use maskwright_llama::{
    self as llama, FinishedSequence, GenerateError, Message, Model, PromptEncoder, RequestId,
    Scheduler, SchedulerOptions, SubmitError, SubmitOptions,
};

use crate::policy::CompletionPolicy;
use crate::{Attempt, Error, Outcome, Request, validation};

/// What a step did for a request. Each one that is not cancelled ends in one `Finished` or `Failed`.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "callers match on `outcome`")]
pub enum Event {
    /// More of a streamed completion, in whole characters.
    Text { request: RequestId, text: String },
    Finished {
        request: RequestId,
        outcome: Outcome,
    },
    /// This request alone cannot go on.
    Failed { request: RequestId, error: Error },
}

/// Runs many requests at once, each until it is accepted or its retries end.
///
/// The caller drives it: submit while it [has capacity](Engine::has_capacity), then
/// [step](Engine::step), until it [is idle](Engine::is_idle).
pub struct Engine {
    scheduler: Scheduler,
    running: HashMap<RequestId, Running>,
    prompt_encoder: PromptEncoder,
    /// Requests that ended without the model, for the next step to report.
    refused: Vec<(RequestId, Outcome)>,
    submitted: u64,
}

struct Running {
    id: RequestId,
    /// Its messages grow by a completion and its feedback with each retry.
    request: Request,
    attempts: Vec<Attempt>,
}

/// Creates the last event of a request whose generation failed.
type FailureHandler = fn(Running, GenerateError) -> Event;

impl Engine {
    pub fn new(model: &Model, options: SchedulerOptions) -> Result<Engine, Error> {
        Ok(Engine {
            scheduler: Scheduler::new(model, options)?,
            running: HashMap::new(),
            prompt_encoder: PromptEncoder::new(model),
            refused: Vec::new(),
            submitted: 0,
        })
    }

    pub fn model(&self) -> &Model {
        self.scheduler.model()
    }

    /// For its settings and statistics.
    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// Queues a request. Ids rise in the order of submission.
    ///  One that is too long for the context finishes at `too_long`.
    pub fn submit(&mut self, request: Request) -> Result<RequestId, Error> {
        let id = RequestId(self.submitted);
        self.submitted += 1;
        let running = Running {
            id,
            request,
            attempts: Vec::new(),
        };
        match self.start_attempt(&running) {
            Ok(()) => drop(self.running.insert(id, running)),
            Err(error @ SubmitError::TooLong { .. }) => {
                let message = format!("the text is too long: {error}");
                self.refused
                    .push((id, Outcome::refused(Stage::TooLong, message)));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(id)
    }

    /// Whether one more request would help to fill the next batch.
    pub fn has_capacity(&self) -> bool {
        self.scheduler.has_capacity()
    }

    /// The requests that have not ended yet.
    pub fn pending(&self) -> usize {
        self.running.len() + self.refused.len()
    }

    pub fn is_idle(&self) -> bool {
        self.pending() == 0
    }

    /// Drops a request, with no further event. False if it has already ended.
    pub fn cancel(&mut self, request: RequestId) -> bool {
        let pending = self.pending();
        self.refused.retain(|(id, _)| *id != request);
        self.running.remove(&request);
        self.scheduler.cancel(request);
        self.pending() < pending
    }

    /// Runs at most one batch. After an error every pending request is gone, and new
    /// ones may come.
    pub fn step(&mut self) -> Result<Vec<Event>, Error> {
        self.step_with(|running, error| Event::Failed {
            request: running.id,
            error: error.into(),
        })
    }

    /// Like [`Engine::step`], but a request whose generation fails finishes at `generation_error`.
    pub(crate) fn step_to_outcomes(&mut self) -> Result<Vec<Event>, Error> {
        self.step_with(finish_at_generation_error)
    }

    fn step_with(&mut self, on_failure: FailureHandler) -> Result<Vec<Event>, Error> {
        let refused = mem::take(&mut self.refused).into_iter();
        let mut events: Vec<Event> = refused
            .map(|(request, outcome)| Event::Finished { request, outcome })
            .collect();
        if self.running.is_empty() {
            return Ok(events);
        }
        let result = self.scheduler.step();
        for event in result.inspect_err(|_| self.running.clear())? {
            events.extend(self.translate(event, on_failure));
        }
        Ok(events)
    }

    fn translate(&mut self, event: llama::Event, on_failure: FailureHandler) -> Option<Event> {
        match event {
            llama::Event::Text { request, text } => Some(Event::Text { request, text }),
            llama::Event::Failed {
                request,
                error: GenerateError::Start(error @ MatchError::NoSpanFits),
            } => Some(Event::Finished {
                request: self.running.remove(&request)?.id,
                outcome: Outcome::refused(Stage::Business, error.to_string()),
            }),
            llama::Event::Failed { request, error } => {
                Some(on_failure(self.running.remove(&request)?, error))
            }
            llama::Event::Finished { request, sequences } => {
                self.finish_attempt(request, sequences.into_iter().next()?)
            }
        }
    }

    /// Validates a completion. Returns nothing if the request continues with a retry.
    fn finish_attempt(&mut self, request: RequestId, sequence: FinishedSequence) -> Option<Event> {
        let mut running = self.running.remove(&request)?;
        let usage = sequence.usage;
        let policy: CompletionPolicy = sequence
            .into_policy()
            .expect("`start_attempt` submitted it");
        let (completion, contract_result) = policy.into_completion(usage);
        let result = match validation::finish_validation(
            &running.request,
            &running.attempts,
            &completion,
            contract_result,
        ) {
            Ok(result) => result,
            Err(error) => return Some(Event::Failed { request, error }),
        };
        running.attempts.push(Attempt {
            verdict: result,
            completion,
        });
        // A retry fails to start if the context has no space for it.
        if running.prepare_retry() && self.start_attempt(&running).is_ok() {
            self.running.insert(request, running);
            return None;
        }
        let outcome = Outcome::from_attempts(&running.request, running.attempts);
        Some(Event::Finished { request, outcome })
    }

    fn start_attempt(&mut self, running: &Running) -> Result<(), SubmitError> {
        let request = &running.request;
        let is_thinking = request.settings.think > 0;
        let prompt = (self.prompt_encoder).encode(
            &request.messages,
            &request.shared_messages,
            is_thinking,
        )?;
        let uses_forced_tokens = self.scheduler.get_optimizations().forced_tokens;
        let policy =
            CompletionPolicy::new(self.model(), request, &prompt.tokens, uses_forced_tokens)?;
        let options = SubmitOptions {
            client: request.client,
            is_retry: !running.attempts.is_empty(),
            max_new_tokens: Some(policy.get_max_new_tokens()),
        };
        (self.scheduler).submit(running.id, prompt, Box::new(policy), options)
    }
}

impl Running {
    /// Adds the last completion and its feedback to the messages. False if no retry is due.
    fn prepare_retry(&mut self) -> bool {
        let request = &mut self.request;
        let has_grammar = (request.schema.as_ref()).is_some_and(|it| it.get_grammar().is_some());
        let feedback =
            validation::create_feedback(&self.attempts, request.settings.retries, has_grammar);
        let (Some(feedback), Some(last), false) = (feedback, self.attempts.last(), request.stream)
        else {
            return false;
        };
        let completion = Message::assistant(&last.completion.text);
        request
            .messages
            .extend([completion, Message::user(feedback)]);
        let sampling = &mut request.settings.sampling;
        sampling.seed = sampling.seed.wrapping_add(1);
        true
    }
}

fn finish_at_generation_error(running: Running, error: GenerateError) -> Event {
    Event::Finished {
        request: running.id,
        outcome: Outcome {
            attempts: running.attempts,
            ..Outcome::refused(Stage::GenerationError, error.to_string())
        },
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use maskwright_contract::Violation;
    use maskwright_core::Options;
    use maskwright_llama::testing::{TinyModel, VocabularyKind};
    use maskwright_schema::Schema;

    use super::*;
    use crate::CompiledSchema;

    #[test]
    fn a_generation_failure_in_a_retry_keeps_the_earlier_attempt() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("tiny.gguf");
        TinyModel::new(VocabularyKind::BytePairs)
            .write(&path)
            .unwrap();
        let model = Model::load(&path, Default::default()).unwrap();
        let schema = Arc::new(Schema::parse(r#"{"enum": [1, 2]}"#, &Default::default()).unwrap());
        let schema = CompiledSchema::new(schema, model.vocabulary(), Options::extraction());
        let mut request = Request::new(vec![Message::user("Hi")]);
        request.schema = Some(Arc::new(schema.unwrap()));
        request.settings.check = Some(Arc::new(|_, _| Ok(vec![Violation::new("", "must be 3")])));

        let mut engine = Engine::new(&model, Default::default()).unwrap();
        engine.submit(request).unwrap();
        while engine.running.values().all(|it| it.attempts.is_empty()) {
            assert!(engine.step_to_outcomes().unwrap().is_empty());
        }
        let failure = llama::Event::Failed {
            request: *engine.running.keys().next().unwrap(),
            error: GenerateError::NoLogits,
        };
        let event = engine.translate(failure, finish_at_generation_error);
        let Some(Event::Finished { outcome, .. }) = event else {
            panic!("expected a finished request, found {event:?}");
        };
        assert_eq!(
            (outcome.stage(), outcome.attempts.len()),
            (Stage::GenerationError, 1)
        );
        assert_eq!(outcome.errors(), GenerateError::NoLogits.to_string());
    }
}
