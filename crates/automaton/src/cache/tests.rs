//! The pools' guarantees. A matcher replays its text exactly when its cache handle changes.

use std::collections::HashSet;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use super::cell::CacheData;
use super::pool::Pool;
use super::{Cache, CacheCell, CacheStatus};
use crate::json::{JsonConstraint, JsonMatcher};
use crate::{MAX_POOLED_CACHES, Options, Schema, Vocabulary};

const SCHEMA: &str = r#"{"type": "array", "items": {"type": "string", "pattern": "^[a-z]+$"}}"#;
const ITEM: &[u8] = br#""abc","#;
const TIMEOUT: Duration = Duration::from_secs(60);

fn compile_schema(schema: &str, vocabulary: &Vocabulary) -> JsonConstraint {
    let schema = Schema::parse(schema, &Default::default()).unwrap();
    JsonConstraint::new(schema.into(), vocabulary, Options::default()).unwrap()
}

fn create_constraint() -> JsonConstraint {
    let tokens: Vec<_> = (0..=u8::MAX)
        .map(|byte| Some([byte]))
        .chain([None])
        .collect();
    compile_schema(SCHEMA, &Vocabulary::new(&tokens, &[256]).unwrap())
}

fn start_array(constraint: &JsonConstraint) -> JsonMatcher {
    let mut matcher = constraint.matcher_for("abc").unwrap();
    matcher.advance_bytes(b"[").unwrap();
    matcher
}

fn append_item(matcher: &mut JsonMatcher) {
    for &byte in ITEM {
        assert!(
            matcher
                .compute_mask()
                .unwrap()
                .as_mask()
                .allows(byte.into())
        );
        matcher.advance(byte.into()).unwrap();
    }
    assert!(
        !matcher
            .compute_mask()
            .unwrap()
            .as_mask()
            .allows(b']'.into())
    );
}

fn is_same_cache(left: &Cache, right: &Cache) -> bool {
    Arc::ptr_eq(&left.constraint, &right.constraint)
        && Arc::ptr_eq(&left.vocabulary, &right.vocabulary)
}

/// Runs `operation` while another thread is inside a step of `matcher`. Fails if `operation` waits
/// for that step.
fn run_during_step(mut matcher: JsonMatcher, operation: impl FnOnce()) {
    let (start_sender, start_receiver) = mpsc::channel();
    let (end_sender, end_receiver) = mpsc::channel();
    let step = thread::spawn(move || {
        matcher.with_masker(|_, _| {
            start_sender.send(()).unwrap();
            end_receiver.recv_timeout(TIMEOUT)
        })
    });
    start_receiver.recv().unwrap();
    operation();
    end_sender
        .send(())
        .expect("the operation waited until the step timed out");
    step.join().unwrap().unwrap().unwrap();
}

#[test]
fn no_call_waits_for_a_step_on_another_thread() {
    let calls: [fn(&JsonConstraint, &mut JsonMatcher); 9] = [
        |_, matcher| append_item(matcher),
        |_, matcher| append_item(&mut matcher.clone()),
        |_, matcher| assert!(matcher.forced_bytes().is_empty()),
        |_, matcher| matcher.drop_options().unwrap(),
        |constraint, _| append_item(&mut start_array(constraint)),
        |constraint, _| drop(compile_schema(SCHEMA, constraint.vocabulary())),
        |constraint, _| drop(constraint.without_limits().unwrap()),
        |constraint, _| assert_eq!(constraint.diagnose(b"[1", None).unwrap().offset, 1),
        |constraint, _| {
            assert!(constraint.cache_bytes() > 0);
            assert!(constraint.vocabulary().cache_bytes() > 0);
        },
    ];
    for call in calls {
        // The blocked step holds the cache that this thread acquired, which is the worst case.
        let constraint = create_constraint();
        let mut matcher = start_array(&constraint);
        run_during_step(matcher.clone(), || call(&constraint, &mut matcher));
    }
}

#[test]
fn clones_of_a_verbatim_matcher_do_not_wait_for_each_other() {
    let schema = r#"{"type": "array", "items": {"type": "string", "x-verbatim": true}}"#;
    let mut matcher = start_array(&compile_schema(schema, create_constraint().vocabulary()));
    run_during_step(matcher.clone(), || append_item(&mut matcher));
}

#[test]
fn matchers_on_one_thread_share_one_warm_cache() {
    let constraint = create_constraint();
    let mut first = start_array(&constraint);
    (0..3).for_each(|_| append_item(&mut first));
    let get_sizes = || {
        (
            constraint.cache_bytes(),
            constraint.vocabulary().cache_bytes(),
        )
    };
    let warm_sizes = get_sizes();
    let mut matchers: Vec<_> = (0..500).map(|_| start_array(&constraint)).collect();
    for _ in 0..3 {
        matchers.iter_mut().for_each(append_item);
    }
    assert!(
        matchers
            .iter()
            .all(|matcher| is_same_cache(&matcher.cache, &first.cache))
    );
    assert_eq!(get_sizes(), warm_sizes);
}

#[test]
fn any_number_of_threads_run_without_replay_and_the_pools_stay_bounded() {
    let thread_count = 2 * MAX_POOLED_CACHES + 1;
    let constraint = create_constraint();
    let barrier = Barrier::new(thread_count);
    let run_worker = || {
        let mut matchers: Vec<_> = (0..4).map(|_| start_array(&constraint)).collect();
        let cache = matchers[0].cache.clone();
        barrier.wait();
        for _ in 0..10 {
            matchers.iter_mut().for_each(append_item);
            matchers.push(start_array(&constraint));
            assert!(constraint.cache_bytes() > 0 && constraint.vocabulary().cache_bytes() > 0);
        }
        assert!(
            matchers
                .iter()
                .all(|matcher| is_same_cache(&matcher.cache, &cache))
        );
        cache
    };
    let caches: Vec<Cache> = thread::scope(|scope| {
        let workers: Vec<_> = (0..thread_count).map(|_| scope.spawn(run_worker)).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap())
            .collect()
    });
    let addresses: HashSet<_> = caches
        .iter()
        .map(|cache| Arc::as_ptr(&cache.vocabulary))
        .collect();
    assert_eq!(addresses.len(), thread_count);

    let constraint_cells: Vec<_> = caches
        .iter()
        .map(|cache| Arc::downgrade(&cache.constraint))
        .collect();
    drop(caches);
    assert_eq!(
        constraint.vocabulary().cache_pool.count_live_caches(),
        MAX_POOLED_CACHES
    );
    let live_cells = constraint_cells
        .iter()
        .filter(|cell| cell.strong_count() > 0);
    assert_eq!(live_cells.count(), MAX_POOLED_CACHES);
}

#[test]
fn consecutive_threads_reuse_the_compiled_cache() {
    let constraint = create_constraint();
    let compiled_cell = Arc::downgrade(&start_array(&constraint).cache.constraint);
    for _ in 0..5 {
        let matcher =
            thread::scope(|scope| scope.spawn(|| start_array(&constraint)).join().unwrap());
        assert_eq!(
            Arc::as_ptr(&matcher.cache.constraint),
            compiled_cell.as_ptr()
        );
    }
    assert_eq!(constraint.vocabulary().cache_pool.count_live_caches(), 1);
}

#[test]
fn contention_causes_one_migration() {
    let constraint = create_constraint();
    let mut matcher = start_array(&constraint);
    let moved_matcher = matcher.clone();
    run_during_step(moved_matcher.clone(), || append_item(&mut matcher));
    let cache = matcher.cache.clone();
    assert!(!is_same_cache(&cache, &moved_matcher.cache));

    run_during_step(moved_matcher, || append_item(&mut matcher));
    assert!(is_same_cache(&matcher.cache, &cache));
    assert!(is_same_cache(&start_array(&constraint).cache, &cache));
    matcher.rollback(2 * ITEM.len()).unwrap();
    assert!(
        matcher
            .compute_mask()
            .unwrap()
            .as_mask()
            .allows(b']'.into())
    );
}

#[test]
fn a_panic_in_a_step_invalidates_only_the_cache() {
    let constraint = create_constraint();
    let mut matcher = start_array(&constraint);
    let mut clone = matcher.clone();
    let step = thread::spawn(move || clone.with_masker::<()>(|_, _| panic!("simulated failure")));
    assert!(step.join().is_err());
    assert_eq!(matcher.cache.vocabulary.get_status(), CacheStatus::Cleared);
    append_item(&mut matcher);
}

/// Cache contents that consist of their size.
#[derive(Default)]
struct ByteCount(usize);

impl CacheData for ByteCount {
    fn count_bytes(&self) -> usize {
        self.0
    }
}

fn grow_cell(cell: &CacheCell<ByteCount>, byte_count: usize, should_reserve: bool) {
    let mut guard = cell.try_lock().unwrap();
    guard.0 += byte_count;
    if should_reserve {
        guard.reserve_growth();
    }
    guard.commit();
}

#[test]
fn a_migration_into_a_nearly_full_cache_does_not_raise_its_capacity() {
    let cell = CacheCell::new(ByteCount(1000), 100);
    grow_cell(&cell, 90, false);
    grow_cell(&cell, 10, true);
    assert_eq!(
        (cell.get_status(), cell.get_byte_count()),
        (CacheStatus::Valid, 1100)
    );
    grow_cell(&cell, 1, false);
    assert_eq!(
        (cell.get_status(), cell.get_byte_count()),
        (CacheStatus::Cleared, 0)
    );
    assert!(cell.try_lock().is_none());
}

#[test]
fn an_oversized_cache_is_freed_with_its_last_user() {
    let (pool, cell) = (Pool::default(), CacheCell::new(ByteCount(0), 100));
    pool.insert(thread::current().id(), &cell);
    (0..5).for_each(|_| grow_cell(&cell, 40, true));
    pool.update_retention();
    assert_eq!(
        (cell.get_status(), pool.get_byte_count()),
        (CacheStatus::Oversized, 200)
    );
    drop(cell);
    assert_eq!(pool.count_live_caches(), 0);
}
