//! A server's clients can neither observe nor block each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use maskwright_llama::testing::FixedLengthPolicy;
use maskwright_llama::{
    Action, ClientId, DecodePolicy, Event, GenerateError, LogitRequest, LogitSummary, Message,
    Scheduler,
};

use crate::scheduling::create_requests;
use crate::{
    TestRequest, TinyModel, create_options, create_request, create_tiny_model, get_completion,
    get_sequence, load_model, run_requests,
};

fn assign_client(client: u64, mut request: TestRequest) -> TestRequest {
    request.options.client = Some(ClientId(client));
    request.shared_messages = [request.messages[0].clone(), Message::user("")].into();
    request
}

#[test]
fn clients_share_only_the_shared_messages() {
    let secret = "My account PIN is 7391, and my account number is 1234567890";
    let guesses = ["Something else", "My account PIN is 7000", secret];
    for tiny in TinyModel::list_variants() {
        let model = load_model(&tiny);
        for parallel in [1, 4] {
            let texts = ["A first request", "The second request", secret]
                .into_iter()
                .chain(guesses);
            let requests = Vec::from_iter(
                (0..)
                    .zip(texts)
                    .map(|(id, it)| assign_client(id, create_request(it, 4))),
            );
            let completions = run_requests(&model, create_options(parallel), &requests).0;
            let cached = Vec::from_iter(completions[3..].iter().map(|it| it.usage.cached_tokens));
            assert!(cached[0] >= 60 && cached == [cached[0]; 3], "{cached:?}");
        }
    }
}

#[test]
fn drafts_are_learnt_from_the_same_client_only() {
    let model = load_model(&create_tiny_model());
    let count_accepted = |clients: [u64; 3]| {
        let requests = clients.map(|client| assign_client(client, create_request("One text", 24)));
        run_requests(&model, create_options(1), &requests)
            .1
            .accepted_tokens
    };
    assert!(count_accepted([1, 1, 1]) > count_accepted([1, 2, 3]) + 10);
}

#[derive(Default)]
struct Gate {
    is_open: AtomicBool,
    entry_count: AtomicUsize,
}

/// Stands for a slow mask: it blocks its worker, with a row borrowed, until the gate is opened.
struct GatedPolicy(FixedLengthPolicy, Arc<Gate>);

impl DecodePolicy for GatedPolicy {
    fn prepare(&mut self) -> Result<LogitRequest<'_>, GenerateError> {
        self.1.entry_count.fetch_add(1, Ordering::SeqCst);
        while !self.1.is_open.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.0.prepare()
    }

    fn select(&mut self, summary: LogitSummary) -> Result<Action, GenerateError> {
        self.0.select(summary)
    }
}

fn submit_gated(scheduler: &mut Scheduler, request: &TestRequest, gate: &Arc<Gate>) {
    let policy = FixedLengthPolicy::new(request.max_tokens, request.sampling);
    request
        .submit_with(scheduler, Box::new(GatedPolicy(policy, gate.clone())))
        .unwrap();
}

fn collect_events(scheduler: &mut Scheduler) -> Vec<Event> {
    let steps = std::iter::from_fn(|| (!scheduler.is_idle()).then(|| scheduler.step().unwrap()));
    steps.flatten().collect()
}

#[test]
fn a_slow_policy_lets_other_clients_finish_and_then_resumes() {
    for tiny in TinyModel::list_variants() {
        let (model, gate) = (load_model(&tiny), Arc::new(Gate::default()));
        let mut scheduler = Scheduler::new(&model, create_options(4)).unwrap();
        let slow_request = assign_client(0, create_request("A slow one", 6));
        submit_gated(&mut scheduler, &slow_request, &gate);
        for (client, request) in (1..).zip(create_requests(6, 12)) {
            assign_client(client, request)
                .submit(&mut scheduler)
                .unwrap();
        }
        while scheduler.pending() > 1 {
            for event in scheduler.step().unwrap() {
                assert_eq!(get_completion(event).1.tokens.len(), 12);
            }
        }
        assert_eq!(gate.entry_count.load(Ordering::SeqCst), 1);
        gate.is_open.store(true, Ordering::SeqCst);
        let (_, sequence) = get_sequence(collect_events(&mut scheduler).remove(0));
        let expected = run_requests(&model, create_options(1), &[slow_request])
            .0
            .remove(0);
        assert_eq!(
            sequence.into_policy::<GatedPolicy>().unwrap().0.tokens,
            expected.tokens
        );
    }
}

#[test]
fn without_clients_a_slow_policy_suspends_the_step_and_changes_no_batch() {
    let model = load_model(&create_tiny_model());
    let count_tokens_and_batches = |blocked_step_count| {
        let gate = Arc::new(Gate::default());
        let mut scheduler = Scheduler::new(&model, create_options(4)).unwrap();
        submit_gated(&mut scheduler, &create_request("A slow one", 6), &gate);
        for request in create_requests(6, 12) {
            request.submit(&mut scheduler).unwrap();
        }
        for _ in 0..blocked_step_count {
            assert!(scheduler.step().unwrap().is_empty());
        }
        gate.is_open.store(true, Ordering::SeqCst);
        assert_eq!(collect_events(&mut scheduler).len(), 7);
        (
            scheduler.stats().evaluated_tokens,
            scheduler.stats().batch_count,
        )
    };
    assert_eq!(count_tokens_and_batches(8), count_tokens_and_batches(0));
}

#[test]
fn slow_policies_past_the_limit_fail() {
    let (model, gate) = (load_model(&create_tiny_model()), Arc::new(Gate::default()));
    let mut scheduler = Scheduler::new(&model, create_options(16)).unwrap();
    for client in 0..9 {
        submit_gated(
            &mut scheduler,
            &assign_client(client, create_request("A slow one", 6)),
            &gate,
        );
    }
    while gate.entry_count.load(Ordering::SeqCst) < 9 {
        assert!(scheduler.step().unwrap().is_empty());
    }
    // Another client's request finishes only after the ninth has been interrupted and detached.
    assign_client(9, create_request("A fast one", 2))
        .submit(&mut scheduler)
        .unwrap();
    while scheduler.pending() > 9 {
        scheduler
            .step()
            .unwrap()
            .into_iter()
            .for_each(|it| drop(get_completion(it)));
    }
    gate.is_open.store(true, Ordering::SeqCst);
    let errors =
        Vec::from_iter(collect_events(&mut scheduler).into_iter().filter_map(
            |event| match event {
                Event::Failed { error, .. } => Some(error),
                _ => None,
            },
        ));
    assert!(
        matches!(errors[..], [GenerateError::Interrupted]),
        "{errors:?}"
    );
}
