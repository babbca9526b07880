//! Requests through the engine and its decode policy, on tiny models.

mod masks;
mod text;

use std::collections::BTreeMap;

use maskwright_extract::{Completion, Engine, Event, Request};
use maskwright_llama::testing::{TinyModel, VocabularyKind};
use maskwright_llama::{Message, Model, SchedulerOptions, Stats};

fn create_tiny_model() -> TinyModel {
    TinyModel::new(VocabularyKind::BytePairs)
}

fn load_model(tiny_model: &TinyModel) -> Model {
    let file = tempfile::NamedTempFile::new().unwrap();
    tiny_model.write(file.path()).unwrap();
    Model::load(file.path(), Default::default()).unwrap()
}

fn create_options(parallel: usize) -> SchedulerOptions {
    SchedulerOptions {
        threads: Some(1),
        parallel: Some(parallel),
        ..Default::default()
    }
}

/// One request at a time, with no shared prefix and no drafts.
fn create_reference_options() -> SchedulerOptions {
    let mut options = create_options(1);
    (
        options.optimizations.shared_prefix,
        options.optimizations.drafts,
    ) = (false, false);
    options
}

/// One attempt at `text`, after instructions that are long enough to share.
fn create_request(text: &str, max_tokens: usize) -> Request {
    let instructions = "Read the text that follows, and answer with the city that it names.";
    let mut request = Request::new(vec![Message::system(instructions), Message::user(text)]);
    (request.settings.max_tokens, request.settings.retries) = (max_tokens, 0);
    request
}

/// The completions, in the order of `requests`.
fn run_requests(
    model: &Model,
    options: SchedulerOptions,
    requests: &[Request],
) -> (Vec<Completion>, Stats) {
    let mut engine = Engine::new(model, options).unwrap();
    for request in requests {
        engine.submit(request.clone()).unwrap();
    }
    let mut completions = BTreeMap::new();
    while !engine.is_idle() {
        for event in engine.step().unwrap() {
            let Event::Finished {
                request,
                mut outcome,
            } = event
            else {
                panic!("{event:?}");
            };
            completions.insert(request, outcome.attempts.remove(0).completion);
        }
    }
    assert_eq!(completions.len(), requests.len());
    (
        completions.into_values().collect(),
        engine.scheduler().stats(),
    )
}

fn list_tokens(completion: &Completion) -> Vec<u32> {
    completion.tokens.iter().map(|token| token.id).collect()
}

/// A batch's shape moves its logits slightly, so one completion in ten may differ at a near tie.
#[track_caller]
fn assert_equal_except_ties(actual: &[Completion], expected: &[Completion]) {
    let pairs = actual.iter().zip(expected);
    let different_count = pairs
        .filter(|(a, b)| list_tokens(a) != list_tokens(b))
        .count();
    assert!(
        actual.len() == expected.len() && different_count <= actual.len() / 10,
        "{different_count} differ"
    );
}
