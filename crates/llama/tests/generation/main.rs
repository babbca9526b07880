//! Tests of the public interface, on tiny models that each test writes for itself.

mod adapters;
mod clients;
mod contexts;
mod gguf;
mod kernels;
mod loading;
mod policies;
mod prompts;
mod scheduling;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use maskwright_llama::testing::{FixedLengthPolicy, TinyModel, VocabularyKind};
use maskwright_llama::{
    DecodePolicy, Event, FinishedSequence, Message, Model, Optimizations, PromptEncoder, RequestId,
    Sampling, Scheduler, SchedulerOptions, Stats, SubmitError, SubmitOptions, Usage,
};

const VOCABULARY_KINDS: [VocabularyKind; 2] =
    [VocabularyKind::BytePairs, VocabularyKind::SentencePiece];

fn create_tiny_model() -> TinyModel {
    TinyModel::new(VocabularyKind::BytePairs)
}

fn load_model(tiny: &TinyModel) -> Model {
    let file = tempfile::NamedTempFile::new().unwrap();
    tiny.write(file.path()).unwrap();
    Model::load(file.path(), Default::default()).unwrap()
}

fn create_options(parallel: usize) -> SchedulerOptions {
    SchedulerOptions {
        threads: Some(1),
        parallel: Some(parallel),
        ..Default::default()
    }
}

/// One request at a time, and one token a batch.
fn create_reference_options() -> SchedulerOptions {
    let optimizations = Optimizations {
        shared_prefix: false,
        drafts: false,
        ..Optimizations::default()
    };
    SchedulerOptions {
        optimizations,
        ..create_options(1)
    }
}

#[derive(Clone, Default)]
struct TestRequest {
    messages: Vec<Message>,
    shared_messages: Arc<[Message]>,
    max_tokens: usize,
    sampling: Sampling,
    options: SubmitOptions,
}

#[derive(Debug)]
struct Completion {
    tokens: Vec<u32>,
    usage: Usage,
}

impl TestRequest {
    fn submit(&self, scheduler: &mut Scheduler) -> Result<RequestId, SubmitError> {
        self.submit_with(
            scheduler,
            Box::new(FixedLengthPolicy::new(self.max_tokens, self.sampling)),
        )
    }

    fn submit_with(
        &self,
        scheduler: &mut Scheduler,
        policy: Box<dyn DecodePolicy>,
    ) -> Result<RequestId, SubmitError> {
        static REQUEST_COUNT: AtomicU64 = AtomicU64::new(0);
        let id = RequestId(REQUEST_COUNT.fetch_add(1, Ordering::Relaxed));
        let mut encoder = PromptEncoder::new(scheduler.model());
        let prompt = encoder.encode(&self.messages, &self.shared_messages, false)?;
        scheduler.submit(id, prompt, policy, self.options)?;
        Ok(id)
    }
}

/// A request about `text`, after instructions that are long enough to share.
fn create_request(text: &str, max_tokens: usize) -> TestRequest {
    let instructions = "Read the text that follows, and answer with the city that it names.";
    TestRequest {
        messages: vec![Message::system(instructions), Message::user(text)],
        max_tokens,
        ..TestRequest::default()
    }
}

/// The sequences of a request that must have finished, and not forked.
fn get_sequence(event: Event) -> (RequestId, FinishedSequence) {
    match event {
        Event::Finished {
            request,
            mut sequences,
        } if sequences.len() == 1 => (request, sequences.remove(0)),
        other => panic!("{other:?}"),
    }
}

fn get_completion(event: Event) -> (RequestId, Completion) {
    let (request, sequence) = get_sequence(event);
    let usage = sequence.usage;
    let tokens = sequence.into_policy::<FixedLengthPolicy>().unwrap().tokens;
    (request, Completion { tokens, usage })
}

/// The completions of all that is pending, in the order of submission.
fn collect_completions(scheduler: &mut Scheduler) -> Vec<Completion> {
    let mut completions = BTreeMap::new();
    while !scheduler.is_idle() {
        for (request, completion) in scheduler.step().unwrap().into_iter().map(get_completion) {
            assert!(completions.insert(request, completion).is_none());
        }
    }
    completions.into_values().collect()
}

fn run_requests(
    model: &Model,
    options: SchedulerOptions,
    requests: &[TestRequest],
) -> (Vec<Completion>, Stats) {
    let mut scheduler = Scheduler::new(model, options).unwrap();
    for request in requests {
        request.submit(&mut scheduler).unwrap();
    }
    let completions = collect_completions(&mut scheduler);
    assert_eq!(completions.len(), requests.len());
    (completions, scheduler.stats())
}

fn list_tokens(completion: &Completion) -> Vec<u32> {
    completion.tokens.clone()
}

/// A batch's shape moves its logits slightly, so one completion in ten may take another turn at a near
/// tie. A fault in the cache or in a draft changes nearly all of them.
#[track_caller]
fn assert_equal_except_ties(completions: &[Completion], expected: &[Completion]) {
    assert_eq!(completions.len(), expected.len());
    let different = completions
        .iter()
        .zip(expected)
        .filter(|(a, b)| list_tokens(a) != list_tokens(b))
        .count();
    assert!(
        different <= completions.len() / 10,
        "{different} of {} completions differ",
        completions.len()
    );
}
