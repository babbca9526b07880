//! Masks stay exact while caches are shared between threads and retired.

use maskwright_core::{CONSTRAINT_CACHE_BYTES, Interrupt, MatchError, Options};
use serde_json::{Value, json};

use crate::support::{constraint, create_matcher_after, get_verified_mask, walk};

#[test]
fn matchers_made_on_one_thread_run_on_many() {
    let schema = r#"{"type": "array", "minItems": 9, "items": {"properties": {"a": {"pattern": "^[a-z]+$"}}, "required": ["a"], "type": "object"}}"#;
    let shared = constraint(schema, Options::default());
    std::thread::scope(|scope| {
        for seed in 0..6 {
            let mut matcher = create_matcher_after(&shared, r#"[{"x": 1, "#);
            scope.spawn(move || {
                let text = walk(
                    &mut matcher,
                    &mut fastrand::Rng::with_seed(seed),
                    60,
                    &schema,
                );
                assert!(serde_json::from_str::<Vec<Value>>(&text).unwrap().len() >= 9);
            });
        }
    });
}

#[test]
fn a_matcher_migrates_after_its_cache_is_cleared() {
    let keys: Vec<String> = (0..300).map(|key| format!("k{key}")).collect();
    let properties: Value = keys
        .iter()
        .map(|key| (key.as_str(), json!({"type": "integer"})))
        .collect();
    let wide = constraint(
        &json!({"type": "object", "properties": properties}).to_string(),
        Options::default(),
    );
    let mut old = create_matcher_after(&wide, r#"{"k7": 1, "free": 2, "#);
    old.advance_bytes(br#""k8": 3, "#).unwrap();

    let (mut random, mut clear_count, mut last) = (fastrand::Rng::with_seed(2), 0, 0);
    while clear_count < 2 {
        let mut shuffled = keys.clone();
        random.shuffle(&mut shuffled);
        create_matcher_after(
            &wide,
            &format!(r#"{{"{}": 1}}"#, shuffled.join(r#"": 1, ""#)),
        );
        let bytes = wide.cache_bytes();
        assert!(bytes < CONSTRAINT_CACHE_BYTES + (1 << 20));
        clear_count += usize::from(bytes < std::mem::replace(&mut last, bytes));
    }

    get_verified_mask(&mut old, &"after retirement");
    assert_eq!(
        [&br#""k7""#[..], br#""free""#, br#""k8""#].map(|key| old.allowed_prefix(key)),
        [3, 5, 3]
    );
    old.rollback(1).unwrap();
    assert_eq!(old.allowed_prefix(br#""k8""#), 4);
}

#[test]
fn an_interrupt_stops_a_slow_step_and_leaves_no_wrong_state() {
    let create_branch = |index| {
        let (a, b) = (format!("a{index}"), format!("b{index}"));
        let properties = json!({&a: {"type": "string"}, &b: {"type": "integer"}});
        json!({"type": "object", "properties": properties, "required": [a, b]})
    };
    let schema = json!({"oneOf": Vec::from_iter((0..40).map(create_branch))});
    let untagged = constraint(&schema.to_string(), Options::default());
    let text = br#"{"a3": "x", "b3": 1}"#;
    let mut matcher = untagged.matcher().unwrap();
    let interrupt = Interrupt::default();
    interrupt.set();
    let result = interrupt.run(|| matcher.advance_bytes(text));
    assert_eq!(result, Err(MatchError::TooMuchWork));

    matcher.advance_bytes(text).unwrap();
    assert!(matcher.is_complete());
}
