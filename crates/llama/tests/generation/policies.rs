//! What the scheduler does for each of a policy's actions.

use std::collections::VecDeque;

use maskwright_llama::testing::FixedLengthPolicy;
use maskwright_llama::{
    Action, DecodePolicy, EncodedPrompt, Event, GenerateError, LogitRequest, LogitSummary, Model,
    RequestId, Sampling, Scheduler, SubmitOptions, TokenSet,
};

use crate::{TinyModel, create_options, create_tiny_model, load_model};

/// Returns the given actions in order, and records the logit of token 0 in each row.
struct ScriptedPolicy {
    actions: VecDeque<Action>,
    scores: Vec<f32>,
}

fn create_policy(actions: impl Into<VecDeque<Action>>) -> Box<ScriptedPolicy> {
    Box::new(ScriptedPolicy {
        actions: actions.into(),
        scores: Vec::new(),
    })
}

impl DecodePolicy for ScriptedPolicy {
    fn prepare(&mut self) -> Result<LogitRequest<'_>, GenerateError> {
        Ok(LogitRequest {
            scored_tokens: vec![0],
            ..LogitRequest::new(vec![TokenSet::All])
        })
    }

    fn select(&mut self, summary: LogitSummary) -> Result<Action, GenerateError> {
        self.scores.extend(summary.scores);
        self.actions.pop_front().ok_or(GenerateError::NoLogits)
    }
}

const PROMPT_LENGTH: usize = 100;

/// The request's last event. `suffix` follows the prompt.
fn run_policy(model: &Model, suffix: &[u32], policy: Box<dyn DecodePolicy>) -> Event {
    let mut scheduler = Scheduler::new(model, create_options(4)).unwrap();
    let prompt = EncodedPrompt {
        tokens: (0..PROMPT_LENGTH as u32)
            .chain(suffix.iter().copied())
            .collect(),
        shared_length: 0,
    };
    let options = SubmitOptions {
        max_new_tokens: Some(10),
        ..Default::default()
    };
    scheduler
        .submit(RequestId(0), prompt, policy, options)
        .unwrap();
    let mut events = Vec::new();
    while !scheduler.is_idle() {
        events.extend(scheduler.step().unwrap());
    }
    assert_eq!(events.len(), 1);
    events.remove(0)
}

fn list_scores(event: Event) -> Vec<f32> {
    let Event::Finished { mut sequences, .. } = event else {
        panic!("{event:?}");
    };
    sequences
        .remove(0)
        .into_policy::<ScriptedPolicy>()
        .unwrap()
        .scores
}

#[test]
fn backtracking_removes_tokens_and_a_refinement_reads_the_same_row() {
    use Action::{Accept, Backtrack, Refine, Stop};
    for tiny in TinyModel::list_variants() {
        let model = load_model(&tiny);
        let actions = [
            Refine,
            Accept(vec![1]),
            Accept(vec![2]),
            Backtrack {
                kept_count: 1,
                tokens: vec![3, 4],
            },
            Backtrack {
                kept_count: 0,
                tokens: vec![],
            },
            Stop(vec![]),
        ];
        let scores = list_scores(run_policy(&model, &[], create_policy(actions)));
        let suffixes: [&[u32]; 6] = [&[], &[], &[1], &[1, 2], &[1, 3, 4], &[]];
        assert_eq!(scores.len(), suffixes.len());
        for (score, suffix) in scores.into_iter().zip(suffixes) {
            let expected =
                list_scores(run_policy(&model, suffix, create_policy([Stop(vec![])])))[0];
            assert!(
                (score - expected).abs() < 0.05,
                "{suffix:?}: {score} and {expected}"
            );
        }
    }
}

#[test]
fn forks_start_from_the_accepted_tokens_and_are_joined_in_order() {
    let model = load_model(&create_tiny_model());
    let create_fork = |length| Box::new(FixedLengthPolicy::new(length, Sampling::default()));
    let forks: Vec<Box<dyn DecodePolicy>> = vec![create_fork(6), create_fork(2)];
    let actions = [
        Action::Accept(vec![7]),
        Action::Fork(forks),
        Action::Stop(vec![8]),
    ];
    let list_tokens = |event, skipped_count| {
        let Event::Finished { sequences, .. } = event else {
            panic!("{event:?}");
        };
        Vec::from_iter(sequences.into_iter().skip(skipped_count).map(|sequence| {
            assert_eq!(sequence.usage.cached_tokens, skipped_count * PROMPT_LENGTH);
            sequence.into_policy::<FixedLengthPolicy>().unwrap().tokens
        }))
    };
    let expected = list_tokens(run_policy(&model, &[7], create_fork(6)), 0).remove(0);
    let joined = list_tokens(run_policy(&model, &[], create_policy(actions)), 1);
    assert_eq!(joined, [&expected[..], &expected[..2]]);
}

#[test]
fn a_failure_in_any_sequence_fails_its_request_once() {
    let model = load_model(&create_tiny_model());
    let forks: Vec<Box<dyn DecodePolicy>> = vec![
        Box::new(FixedLengthPolicy::new(8, Sampling::default())),
        create_policy([Action::Accept(vec![1; 11])]),
    ];
    let event = run_policy(
        &model,
        &[],
        create_policy([Action::Fork(forks), Action::Stop(vec![])]),
    );
    let Event::Failed { error, .. } = event else {
        panic!("{event:?}");
    };
    assert!(matches!(
        error,
        GenerateError::SequenceTooLong { max_length: 110 }
    ));
}
