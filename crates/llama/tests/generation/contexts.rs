//! The scheduler's settings for a GPU, with several contexts at once, run on the CPU.

use maskwright_llama::testing::{LogitRecording, simulate_gpu};
use maskwright_llama::{Event, GenerateError, Message, Scheduler, SchedulerOptions};

use crate::scheduling::create_requests;
use crate::{
    assert_equal_except_ties, collect_completions, create_options, create_reference_options,
    create_request, create_tiny_model, get_completion, list_tokens, load_model, run_requests,
};

fn create_gpu_options() -> SchedulerOptions {
    SchedulerOptions {
        threads: Some(8),
        ..create_options(32)
    }
}

#[test]
fn several_contexts_give_each_request_its_own_completion_reproducibly() {
    let model = load_model(&create_tiny_model());
    let mut requests = create_requests(70, 8);
    requests[9] = create_request(&"long ".repeat(400), 8);
    let gpu_model = simulate_gpu(&model);
    let (completions, stats) = run_requests(&gpu_model, create_gpu_options(), &requests);
    assert_equal_except_ties(
        &completions,
        &run_requests(&gpu_model, create_reference_options(), &requests).0,
    );
    let uncached_count = completions
        .iter()
        .filter(|it| it.usage.cached_tokens == 0)
        .count();
    assert!(
        uncached_count > 1,
        "each context evaluates the instructions"
    );

    let (repeated, repeated_stats) = run_requests(&gpu_model, create_gpu_options(), &requests);
    assert!(
        repeated
            .iter()
            .map(list_tokens)
            .eq(completions.iter().map(list_tokens))
    );
    assert_eq!(repeated_stats.batch_count, stats.batch_count);
}

#[test]
fn a_retry_returns_to_the_context_that_holds_its_prompt() {
    let model = simulate_gpu(&load_model(&create_tiny_model()));
    let mut scheduler = Scheduler::new(&model, create_gpu_options()).unwrap();
    let requests = create_requests(32, 4);
    let request_ids = Vec::from_iter(requests.iter().map(|it| it.submit(&mut scheduler).unwrap()));
    let mut retries = Vec::new();
    while !scheduler.is_idle() {
        for event in scheduler.step().unwrap() {
            let (request, completion) = get_completion(event);
            if let Some(index) = request_ids.iter().position(|id| *id == request) {
                if index % 4 == 0 {
                    let mut retry = requests[index].clone();
                    retry.options.is_retry = true;
                    (retry.messages).extend([Message::assistant("a"), Message::user("Again.")]);
                    retries.push((
                        retry.submit(&mut scheduler).unwrap(),
                        completion.usage.prompt_tokens,
                    ));
                }
            } else {
                let (_, prompt_tokens) = retries.iter().find(|it| it.0 == request).unwrap();
                assert!(completion.usage.cached_tokens >= *prompt_tokens);
            }
        }
    }
    assert_eq!(retries.len(), 8);
}

#[test]
fn a_request_can_be_cancelled_while_its_batch_is_running() {
    let model = simulate_gpu(&load_model(&create_tiny_model()));
    let mut scheduler = Scheduler::new(&model, create_gpu_options()).unwrap();
    let request_ids = Vec::from_iter(
        create_requests(32, 20)
            .into_iter()
            .map(|it| it.submit(&mut scheduler).unwrap()),
    );
    assert!(scheduler.step().unwrap().is_empty());
    assert!(
        request_ids
            .iter()
            .step_by(2)
            .all(|id| scheduler.cancel(*id))
    );
    assert_eq!(collect_completions(&mut scheduler).len(), 16);
}

#[test]
fn recorded_logits_replay_the_recorded_completions_and_no_others() {
    let recording = LogitRecording::new(&load_model(&create_tiny_model()), 1000).unwrap();
    let (recording_model, model) = (
        recording.create_recording_model(),
        recording.create_replay_model(),
    );
    assert_eq!(model.vocabulary().size(), 1000);
    let requests = create_requests(40, 12);
    let expected = run_requests(&recording_model, create_options(3), &requests).0;
    let replayed = run_requests(&model, create_gpu_options(), &requests).0;
    assert!(
        replayed
            .iter()
            .map(list_tokens)
            .eq(expected.iter().map(list_tokens))
    );

    let mut scheduler = Scheduler::new(&model, create_options(1)).unwrap();
    create_request("Unrecorded", 1)
        .submit(&mut scheduler)
        .unwrap();
    let event = std::iter::repeat_with(|| scheduler.step().unwrap())
        .flatten()
        .next();
    assert!(matches!(
        event,
        Some(Event::Failed {
            error: GenerateError::NoLogits,
            ..
        })
    ));
}
