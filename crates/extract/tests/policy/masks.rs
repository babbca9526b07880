//! Generation under a schema, by models with random weights.

use std::collections::HashSet;
use std::sync::Arc;

use maskwright_core::{Options, Schema, ValueKind};
use maskwright_extract::{Clip, CompiledSchema, FinishReason, Request, TokenOrigin};
use maskwright_llama::testing::{Architecture, LogitRecording, TinyModel, VocabularyKind};
use maskwright_llama::{Model, Optimizations, Sampling, SchedulerOptions};

use crate::{
    assert_equal_except_ties, create_options, create_reference_options, create_request,
    create_tiny_model, list_tokens, load_model, run_requests,
};

const VENUE_SCHEMA: &str = r#"{
    "type": "object",
    "properties": {
        "city": {"type": "string", "maxLength": 5},
        "the kind": {"enum": ["in the city", "an inn", "上海", null]},
        "open": {"type": "boolean"},
        "seats": {"type": "array", "items": {"type": "integer", "minimum": 1, "maximum": 99}, "maxItems": 3}
    },
    "required": ["city", "the kind", "open", "seats"]
}"#;

/// Every second request is sampled.
fn create_masked_requests(model: &Model, schema: &str, count: usize) -> Vec<Request> {
    let schema = Arc::new(Schema::parse(schema, &Default::default()).unwrap());
    let schema =
        Arc::new(CompiledSchema::new(schema, model.vocabulary(), Options::extraction()).unwrap());
    let create_one = |seed: usize| {
        let mut request = create_request(&format!("Text {}", seed * 7919), 300);
        request.schema = Some(schema.clone());
        request.settings.sampling = Sampling {
            temperature: (seed % 2) as f32,
            seed: seed as u64,
            ..Sampling::default()
        };
        request
    };
    (0..count).map(create_one).collect()
}

#[test]
fn every_completion_is_whole_and_the_optimizations_do_not_change_it() {
    for tiny in TinyModel::list_variants() {
        let has_drafts = tiny.architecture == Architecture::Attention;
        let model = load_model(&tiny);
        let requests = create_masked_requests(&model, VENUE_SCHEMA, 30);
        let expected = run_requests(&model, create_reference_options(), &requests).0;
        for completion in &expected {
            assert_eq!(completion.finish, FinishReason::Complete);
            let value: serde_json::Value = serde_json::from_str(&completion.text).unwrap();
            assert!(
                value["city"].as_str().unwrap().chars().count() <= 5 && value["open"].is_boolean()
            );
            assert!(
                completion
                    .tokens
                    .iter()
                    .any(|token| matches!(token.origin, TokenOrigin::Overridden { .. }))
            );
        }
        for parallel in [1, 4] {
            let (completions, stats) = run_requests(&model, create_options(parallel), &requests);
            assert_equal_except_ties(&completions, &expected);
            assert_eq!(stats.accepted_tokens > 0, has_drafts, "{stats:?}");
        }
    }
}

#[test]
fn on_equal_logits_a_gpu_gives_the_completions_of_one_request_at_a_time() {
    let recording = LogitRecording::new(&load_model(&create_tiny_model()), 1000).unwrap();
    let model = recording.create_recording_model();
    let requests = create_masked_requests(&model, VENUE_SCHEMA, 60);
    let expected = run_requests(&model, create_reference_options(), &requests).0;
    let (actual, stats) = run_requests(
        &recording.create_replay_model(),
        create_options(32),
        &requests,
    );
    assert!(stats.accepted_tokens > 0);
    for (actual, expected) in actual.iter().zip(&expected) {
        assert_eq!(
            (&actual.tokens, &actual.clipped),
            (&expected.tokens, &expected.clipped)
        );
    }
}

#[test]
fn a_limit_that_decides_the_keys_does_not_fail_the_completion() {
    let more = r#"{"type": "object", "properties": {"a": {"const": 1}}, "required": ["a"],
        "minProperties": 2, "maxProperties": 2, "propertyNames": {"maxLength": 2},
        "additionalProperties": {"type": "null"}}"#;
    let earlier = r#"{"type": "object", "required": ["b"], "additionalProperties": false,
        "properties": {"a": {"const": 1}, "b": {"const": 2}}, "minProperties": 2}"#;
    let by_value = r#"{"type": "object", "required": ["a", "c"],
        "properties": {"a": {"const": 1}, "b": {"const": 2}, "c": {"const": 3}},
        "if": {"properties": {"a": {"minimum": 1}}}, "then": {"required": ["b"]}}"#;
    let model = load_model(&create_tiny_model());
    for (schema, keys) in [(more, 2), (earlier, 2), (by_value, 3)] {
        for completion in run_requests(
            &model,
            create_options(4),
            &create_masked_requests(&model, schema, 6),
        )
        .0
        {
            let value: serde_json::Value = serde_json::from_str(&completion.text).unwrap();
            assert_eq!(value.as_object().unwrap().len(), keys);
        }
    }
}

#[test]
fn forced_text_is_tokenised_as_the_tokenizer_would_and_needs_no_batch() {
    let text = r#"{"city": "in the 上海", "true": null}"#;
    for kind in [VocabularyKind::BytePairs, VocabularyKind::SentencePiece] {
        let model = load_model(&TinyModel::new(kind));
        let requests = create_masked_requests(&model, &format!(r#"{{"const": {text}}}"#), 1);
        let (completions, stats) = run_requests(&model, create_options(1), &requests);
        assert_eq!(completions[0].text, text);
        assert_eq!(
            list_tokens(&completions[0]),
            model.vocabulary().encode(text).unwrap()
        );
        assert!(
            completions[0]
                .tokens
                .iter()
                .all(|token| token.origin == TokenOrigin::Forced)
        );
        assert_eq!(stats.batch_count, 0);

        let optimizations = Optimizations {
            forced_tokens: false,
            ..create_reference_options().optimizations
        };
        let (completions, stats) = run_requests(
            &model,
            SchedulerOptions {
                optimizations,
                ..create_reference_options()
            },
            &requests,
        );
        assert_eq!(
            (stats.forced_tokens, stats.batch_count),
            (0, completions[0].tokens.len() as u64)
        );
    }
}

#[test]
fn a_completion_that_runs_out_of_tokens_is_not_closed() {
    let model = load_model(&create_tiny_model());
    let mut request = create_masked_requests(&model, VENUE_SCHEMA, 1).remove(0);
    request.settings.max_tokens = 5;
    let completion = run_requests(&model, create_options(1), &[request])
        .0
        .remove(0);
    assert_eq!(
        (completion.finish, completion.tokens.len()),
        (FinishReason::Truncated, 5)
    );
}

#[test]
fn a_clip_is_found_through_real_batches() {
    for (script, schema, text, is_clipped) in [
        (
            &b"\n250"[..],
            r#"{"type": "integer", "maximum": 100}"#,
            "25",
            true,
        ),
        (
            b"\n25",
            r#"{"type": "integer", "maximum": 100}"#,
            "25",
            false,
        ),
        (b"\n1,234", r#"{"type": "number"}"#, "1234", false),
    ] {
        let pairs = script.windows(2).map(|pair| (pair[0], pair[1])).collect();
        let model = load_model(&TinyModel {
            architecture: Architecture::Scripted(pairs),
            ..create_tiny_model()
        });
        let completion = run_requests(
            &model,
            create_options(1),
            &create_masked_requests(&model, schema, 1),
        )
        .0
        .remove(0);
        assert!(completion.text.starts_with(text), "{}", completion.text);
        let clip = Clip {
            pointer: String::new(),
            kind: ValueKind::Number,
            value: Some(text.to_owned()),
        };
        assert_eq!(
            completion.clipped,
            Vec::from_iter(is_clipped.then_some(clip))
        );
    }
}

#[test]
fn backtracking_gives_the_same_completions_even_where_the_model_cannot_roll_back() {
    let schema = r#"{"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 99},
        "minItems": 5, "maxItems": 5}"#;
    for tiny in TinyModel::list_variants()
        .into_iter()
        .filter(|tiny| tiny.vocabulary == VocabularyKind::BytePairs)
    {
        // It often prefers a point after a number. Only a lookahead can tell `12.00` from `12.5`.
        let model = load_model(&TinyModel {
            alphabet: b"012.,".into(),
            ..tiny.clone()
        });
        let mut requests = create_masked_requests(&model, schema, 20);
        requests
            .iter_mut()
            .for_each(|request| request.settings.sampling = Sampling::default());
        let (expected, unshared) = run_requests(&model, create_reference_options(), &requests);
        let distinct: HashSet<_> = expected.iter().map(list_tokens).collect();
        assert!(
            distinct.len() > 4,
            "the completions must depend on the text"
        );

        for parallel in [1, 6] {
            let (completions, shared) = run_requests(&model, create_options(parallel), &requests);
            assert_equal_except_ties(&completions, &expected);
            for (completion, alone) in completions
                .iter()
                .zip(&expected)
                .filter(|(a, b)| list_tokens(a) == list_tokens(b))
            {
                assert_eq!(completion.clipped, alone.clipped, "{}", completion.text);
            }
            // The instructions are not read again.
            let evaluated_count = shared.evaluated_tokens - shared.drafted_tokens;
            assert!(
                shared.cached_tokens > shared.prompt_tokens / 2
                    && evaluated_count + shared.cached_tokens
                        <= unshared.evaluated_tokens + unshared.output_tokens,
                "{shared:?} {unshared:?}"
            );
        }
    }
}

#[test]
fn a_brace_that_expects_a_line_break_comes_with_its_quote() {
    let architecture = Architecture::Scripted(vec![(b'\n', b'{'), (b'{', b'\n')]);
    let model = load_model(&TinyModel {
        architecture,
        ..create_tiny_model()
    });
    let mut request = create_masked_requests(&model, r#"{"type": "object"}"#, 1).remove(0);
    request.settings.max_tokens = 1;
    assert_eq!(
        run_requests(&model, create_options(1), &[request]).0[0].text,
        "{\""
    );
}

#[test]
fn the_leading_space_of_a_sentence_piece_completion_is_not_masked() {
    // The prompt ends with the bytes of `é`, after which the model writes " 42".
    let script = vec![(0xA9, b' '), (b' ', b'4'), (b'4', b'2')];
    let model = load_model(&TinyModel {
        architecture: Architecture::Scripted(script),
        chat_template: Some("{{ messages[-1].content }}é".to_owned()),
        ..TinyModel::new(VocabularyKind::SentencePiece)
    });
    for schema in [r#"{"type": "integer"}"#, r#"{"const": 42}"#] {
        let completion = run_requests(
            &model,
            create_options(1),
            &create_masked_requests(&model, schema, 1),
        )
        .0
        .remove(0);
        assert_eq!(completion.text, "42");
        assert_eq!(completion.tokens[0].id, u32::from(b' '));
        assert_eq!(completion.clipped, []);
    }
}

#[test]
fn a_sentence_piece_completion_is_valid_with_any_first_token() {
    let model = load_model(&TinyModel {
        chat_template: Some("{{ messages[-1].content }}<|im_start|>".to_owned()),
        ..TinyModel::new(VocabularyKind::SentencePiece)
    });
    let mut requests =
        create_masked_requests(&model, r#"{"enum": [true, null, "a", -1, [1]]}"#, 60);
    requests
        .iter_mut()
        .for_each(|request| request.settings.sampling.temperature = 5.0);
    let mut first_tokens = HashSet::new();
    for completion in run_requests(&model, create_options(4), &requests).0 {
        assert!(["true", "null", "\"a\"", "-1", "[1]"].contains(&&*completion.text));
        first_tokens.insert(model.vocabulary().token_bytes(completion.tokens[0].id));
    }
    assert!(first_tokens.contains(&b" true"[..]) && first_tokens.contains(&b" null"[..]));
}

#[test]
fn a_suppressed_token_is_never_generated() {
    let model = load_model(&TinyModel {
        architecture: Architecture::Scripted(vec![(b'\n', b'7')]),
        suppressed_tokens: vec![b'7'.into()],
        ..create_tiny_model()
    });
    let mut requests = create_masked_requests(&model, r#"{"type": "integer"}"#, 2);
    requests.push(create_request("A prompt may hold a 7", 1));
    requests
        .iter_mut()
        .for_each(|request| request.settings.max_tokens = 1);
    for completion in run_requests(&model, create_options(1), &requests).0 {
        assert!(!list_tokens(&completion).contains(&b'7'.into()));
    }
}
