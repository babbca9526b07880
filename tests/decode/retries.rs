//! Retry with feedback, and clipped values.

use std::sync::atomic::{AtomicUsize, Ordering};

use maskwright::{Builder, Outcome, Settings, Stage, Violation};
use serde_json::{Value, json};

use crate::support::{ENUM_SCHEMA, Sandbox};

fn get_result(completion: &str, schema: &str, flags: &[&str]) -> Value {
    let flags = [&["--result-line", "Hi"], flags].concat();
    Sandbox::with_completion(completion)
        .run_extract(schema, &flags)
        .parse_stdout()
        .remove(0)
}

#[test]
fn a_clipped_number_is_final() {
    let schema = r#"{"type": "integer", "maximum": 100}"#;
    let clipped = get_result("250", schema, &[]);
    assert_eq!(
        (&clipped["stage"], &clipped["attempts"]),
        (&json!("clipped"), &json!(1))
    );
    assert!(
        clipped["errors"][0]["message"]
            .to_string()
            .contains("at most 100")
    );
    assert_eq!(clipped.get("value"), None);
    assert_eq!(
        get_result("250", schema, &["--accept-clipped"]),
        json!({"stage": "accepted", "value": 25, "clipped": [""], "attempts": 1})
    );
    assert_eq!(
        get_result("25", schema, &[]),
        json!({"stage": "accepted", "value": 25, "attempts": 1})
    );
}

#[test]
fn a_clipped_string_or_list_is_retried_until_the_failure_repeats() {
    for (completion, schema) in [
        ("\"abcdef\"", r#"{"type": "string", "maxLength": 3}"#),
        (
            "[1,2]",
            r#"{"type": "array", "items": {"type": "integer"}, "maxItems": 1}"#,
        ),
    ] {
        let retried = get_result(completion, schema, &["--retries", "5"]);
        assert_eq!(
            (&retried["stage"], &retried["attempts"]),
            (&json!("clipped"), &json!(2))
        );
        assert_eq!(
            get_result(completion, schema, &["--retries", "0"])["attempts"],
            1
        );
    }
}

#[test]
fn a_failed_rule_never_changes_the_value() {
    let schema = r#"{"properties": {"n": {"const": 1}}, "required": ["n"], "type": "object",
        "x-rules": [{"rule": "n == 2", "message": "must be two"}]}"#;
    let rejected = get_result("", schema, &["--keep-raw"]);
    assert_eq!(
        (&rejected["stage"], &rejected["attempts"]),
        (&json!("business"), &json!(2))
    );
    assert_eq!(rejected["raw"], r#"{"n": 1}"#);
}

#[test]
fn a_retry_never_replaces_the_value_in_the_text_to_pass_a_check() {
    let sandbox = Sandbox::with_completion("");
    // Sampling makes the attempts of one record differ.
    let mut settings = Settings::default();
    settings.sampling.temperature = 2.0;
    let mut extractor = Builder::new(r#"{"enum": [4, 7]}"#)
        .model(sandbox.get_path("tiny.gguf").to_str().unwrap())
        .threads(1)
        .settings(settings)
        .check(|value, _| Vec::from_iter((*value == 7).then(|| Violation::new("", "must be even"))))
        .build()
        .unwrap();
    let mut falsified_count = 0;
    for outcome in extractor.extract_many(["Total 7"; 24]) {
        let outcome = outcome.unwrap();
        if outcome.attempts[0].completion.text == "7" {
            assert_eq!(outcome.stage(), Stage::Business);
            assert!(outcome.errors().contains("must be even"));
            falsified_count += usize::from(outcome.attempts[1].completion.text == "4");
        }
    }
    assert!(falsified_count > 0);
}

/// Rejects the first `failure_count` completions, each for another reason.
fn extract_with_check(failure_count: usize, retries: usize) -> Outcome {
    let sandbox = Sandbox::new();
    let call_count = AtomicUsize::new(0);
    let check = move |_: &Value, text: &str| {
        assert_eq!(text, "Hi");
        let number = call_count.fetch_add(1, Ordering::Relaxed);
        Vec::from_iter(
            (number < failure_count).then(|| Violation::new("/n", format!("not {number}"))),
        )
    };
    let builder = Builder::new(ENUM_SCHEMA).model(sandbox.get_path("tiny.gguf").to_str().unwrap());
    let settings = Settings {
        retries,
        ..Settings::default()
    };
    let builder = builder.threads(1).check(check).settings(settings);
    builder.build().unwrap().extract("Hi").unwrap()
}

#[test]
fn retries_end_at_acceptance_or_at_their_limit() {
    for (failure_count, stage, attempts) in [
        (0, Stage::Accepted, 1),
        (2, Stage::Accepted, 3),
        (3, Stage::Business, 3),
    ] {
        let outcome = extract_with_check(failure_count, Settings::RETRIES);
        assert_eq!((outcome.stage(), outcome.attempts.len()), (stage, attempts));
        assert_eq!(outcome.parse::<Value>().is_ok(), stage == Stage::Accepted);
    }
}

#[test]
fn a_retry_extends_the_prompt_and_reuses_what_was_evaluated() {
    let outcome = extract_with_check(2, 2);
    for pair in outcome.attempts.windows(2) {
        let (before, after) = (pair[0].completion.usage, pair[1].completion.usage);
        assert!(after.prompt_tokens > before.prompt_tokens + before.output_tokens);
        assert!(after.cached_tokens >= before.prompt_tokens);
    }
}
