//! However requests share batches and cells, each gets the completion that it would get alone.

use std::collections::HashSet;

use maskwright_llama::testing::Architecture;
use maskwright_llama::{Message, Sampling, Scheduler, SubmitError};

use crate::{
    TestRequest, TinyModel, assert_equal_except_ties, collect_completions, create_options,
    create_reference_options, create_request, create_tiny_model, get_completion, list_tokens,
    load_model, run_requests,
};

/// Texts that end alike, so that only what the model remembers tells their completions apart.
pub fn create_requests(count: usize, max_tokens: usize) -> Vec<TestRequest> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut text = || {
        (0..random.usize(5..60))
            .map(|_| random.alphanumeric())
            .collect::<String>()
    };
    (0..count)
        .map(|_| create_request(&text(), max_tokens))
        .collect()
}

#[test]
fn no_request_sees_another_requests_text() {
    for tiny in TinyModel::list_variants() {
        let model = load_model(&tiny);
        let requests = create_requests(40, 8);
        let alone: Vec<_> = requests
            .chunks(1)
            .flat_map(|request| run_requests(&model, create_reference_options(), request).0)
            .collect();
        let distinct: HashSet<_> = alone.iter().map(list_tokens).collect();
        assert!(
            distinct.len() > 20,
            "the completions must depend on the text: {} do",
            distinct.len()
        );
        for parallel in [1, 5] {
            let (together, stats) = run_requests(&model, create_options(parallel), &requests);
            assert_equal_except_ties(&together, &alone);
            assert!(
                stats.cached_tokens >= 39 * 60,
                "the instructions are evaluated once: {stats:?}"
            );
        }
    }
}

#[test]
fn drafts_change_neither_greedy_nor_sampled_completions() {
    let model = load_model(&create_tiny_model());
    for temperature in [0.0, 0.3] {
        // Each request comes twice, so that the second completion can be drafted from the first.
        let mut requests = [
            create_requests(10, 24),
            create_requests(10, 24),
            create_requests(10, 24),
        ]
        .concat();
        requests.iter_mut().for_each(|request| {
            request.sampling = Sampling {
                temperature,
                ..request.sampling
            }
        });
        let (expected, without) = run_requests(&model, create_reference_options(), &requests);
        let (completions, with) = run_requests(&model, create_options(1), &requests);
        assert_equal_except_ties(&completions, &expected);
        assert!(
            0 < with.accepted_tokens && with.accepted_tokens < with.drafted_tokens,
            "{with:?}"
        );
        assert!(with.batch_count < without.batch_count);
    }
}

#[test]
fn the_same_calls_give_the_same_tokens_and_a_seed_changes_them() {
    let model = load_model(&create_tiny_model());
    let sampled = |seed| {
        let sampling = Sampling {
            temperature: 1.0,
            seed,
            ..Sampling::default()
        };
        let requests: Vec<_> = create_requests(12, 10)
            .into_iter()
            .map(|request| TestRequest {
                sampling,
                ..request
            })
            .collect();
        run_requests(&model, create_options(4), &requests)
            .0
            .iter()
            .map(list_tokens)
            .collect::<Vec<_>>()
    };
    assert_eq!(sampled(1), sampled(1));
    assert_ne!(sampled(1), sampled(2));
}

#[test]
fn a_retry_goes_first_and_reuses_its_prompt() {
    let model = load_model(&create_tiny_model());
    let mut scheduler = Scheduler::new(&model, create_options(1)).unwrap();
    let mut retry = create_request("Will it rain in Shanghai tomorrow?", 4);
    retry.submit(&mut scheduler).unwrap();
    retry.options.is_retry = true;
    let first = collect_completions(&mut scheduler).remove(0);
    (retry.messages).extend([Message::assistant("Rome"), Message::user("Try again.")]);
    create_request("Another text", 4)
        .submit(&mut scheduler)
        .unwrap();
    let id = retry.submit(&mut scheduler).unwrap();
    let next = std::iter::repeat_with(|| scheduler.step().unwrap())
        .flatten()
        .next();
    let (request, completion) = get_completion(next.unwrap());
    assert_eq!(request, id);
    assert!(completion.usage.cached_tokens >= first.usage.prompt_tokens);
}

#[test]
fn requests_may_come_and_go_while_the_context_grows() {
    for architecture in [
        Architecture::Attention,
        Architecture::Recurrent,
        Architecture::Hybrid,
    ] {
        let model = load_model(&TinyModel {
            architecture,
            ..create_tiny_model()
        });
        let mut requests = create_requests(10, 12);
        requests[6] = create_request(&"long ".repeat(400), 12);
        let mut scheduler = Scheduler::new(&model, create_options(4)).unwrap();
        let mut completions = Vec::new();
        for next in &requests {
            let leaves = create_request("A client that leaves", 50)
                .submit(&mut scheduler)
                .unwrap();
            next.submit(&mut scheduler).unwrap();
            completions.extend(scheduler.step().unwrap());
            assert!(scheduler.cancel(leaves) && !scheduler.cancel(leaves));
        }
        while !scheduler.is_idle() {
            completions.extend(scheduler.step().unwrap());
        }
        let mut completions: Vec<_> = completions.into_iter().map(get_completion).collect();
        completions.sort_by_key(|(request, _)| *request);
        let completions: Vec<_> = completions
            .into_iter()
            .map(|(_, completion)| completion)
            .collect();
        assert_equal_except_ties(
            &completions,
            &run_requests(&model, create_reference_options(), &requests).0,
        );
    }
}

#[test]
fn long_rope_factors_do_not_depend_on_the_other_requests() {
    // A sequence can pass the threshold in the first model, and cannot in the second.
    for (context_length, long_text_count) in [(4096, 1), (1024, 3)] {
        let model = load_model(&TinyModel {
            context_length,
            original_context_length: Some(1024),
            ..create_tiny_model()
        });
        let requests = create_requests(10, 12);
        let expected = run_requests(&model, create_options(1), &requests).0;
        let mut scheduler = Scheduler::new(&model, create_options(16)).unwrap();
        for request in &requests {
            request.submit(&mut scheduler).unwrap();
        }
        assert!(scheduler.step().unwrap().is_empty());
        for index in 0..long_text_count {
            let text = format!("{index} ").repeat(1000 / long_text_count);
            create_request(&text, 12).submit(&mut scheduler).unwrap();
        }
        assert_equal_except_ties(
            &collect_completions(&mut scheduler)[..requests.len()],
            &expected,
        );
    }
}

#[test]
fn bad_requests_and_settings_are_refused() {
    let model = load_model(&create_tiny_model());
    assert!(Scheduler::new(&model, create_options(0)).is_err());
    let mut scheduler = Scheduler::new(&model, create_options(1)).unwrap();
    for length in [5000, 50_000_000] {
        let outcome = create_request(&"x".repeat(length), 1).submit(&mut scheduler);
        assert!(matches!(
            outcome,
            Err(SubmitError::TooLong { context: 4096, .. })
        ));
    }
    assert!(scheduler.is_idle());
}
