//! Unmasked text: thinking, streaming, stop strings and limits.

use maskwright_extract::{Engine, Error, Event, FinishReason};
use maskwright_llama::testing::{Architecture, TinyModel};
use maskwright_llama::{Model, SchedulerOptions, SubmitError};

use crate::{create_options, create_request, create_tiny_model, load_model, run_requests};

/// After each byte of `script`, the model writes the next.
fn load_scripted_model(script: &str, base: TinyModel) -> Model {
    let pairs = script.as_bytes().windows(2).map(|pair| (pair[0], pair[1]));
    load_model(&TinyModel {
        architecture: Architecture::Scripted(pairs.collect()),
        ..base
    })
}

#[test]
fn thinking_ends_at_its_budget_or_its_closing_tag_and_stays_out_of_the_text() {
    let template = "{{ messages[-1].content }}{# closed by </think> #}{{ '<think>\\n' }}";
    for (script, max_thinking, thinking, thinking_tokens) in [
        ("\nabcdef", 3, "abc", 3),
        ("\nab</think>z", 50, "ab", 10),
        ("\nabc", 50, "abc", 3),
    ] {
        let base = TinyModel {
            chat_template: Some(template.to_owned()),
            ..create_tiny_model()
        };
        let mut request = create_request("Hi", 2);
        request.settings.think = max_thinking;
        let model = load_scripted_model(script, base);
        let completion = run_requests(&model, create_options(1), &[request])
            .0
            .remove(0);
        assert_eq!(completion.thinking, thinking);
        assert_eq!(completion.usage.thinking_tokens, thinking_tokens);
        // After the block's last line break the script starts again, as the text.
        assert_eq!(completion.text, "ab");
    }
}

#[test]
fn a_stream_adds_up_to_the_completion_and_ends_before_a_stop_string() {
    let model = load_scripted_model("\nab上c-d", create_tiny_model());
    for (stop, expected) in [("zz", "ab上c-d"), ("c-", "ab上")] {
        let mut request = create_request("Hi", 50);
        (request.stream, request.stop) = (true, vec![stop.to_owned()]);
        let mut engine = Engine::new(&model, create_options(1)).unwrap();
        engine.submit(request).unwrap();
        let mut pieces = Vec::new();
        while !engine.is_idle() {
            for event in engine.step().unwrap() {
                match event {
                    Event::Text { text, .. } => pieces.push(text),
                    Event::Finished { outcome, .. } => {
                        let completion = outcome.get_completion().unwrap();
                        assert_eq!(completion.text, expected);
                        assert_eq!(completion.finish, FinishReason::Complete);
                    }
                    Event::Failed { error, .. } => panic!("{error}"),
                }
            }
        }
        assert_eq!(pieces.concat(), expected);
        assert!(pieces.len() > 1);
    }
}

#[test]
fn requests_that_outgrow_the_cache_take_turns_until_the_context_is_full() {
    let base = TinyModel {
        context_length: 512,
        ..create_tiny_model()
    };
    let model = load_scripted_model("\naba", base);
    let options = SchedulerOptions {
        cache_tokens: Some(512),
        ..create_options(4)
    };
    let requests = ["One", "A second text", "3", "Four"].map(|text| create_request(text, 1000));
    for completion in run_requests(&model, options, &requests).0 {
        assert_eq!(completion.finish, FinishReason::Truncated);
        assert_eq!(
            completion.usage.prompt_tokens + completion.tokens.len(),
            512
        );
        assert_eq!(completion.text, "ab".repeat(256)[..completion.tokens.len()]);
    }
}

#[test]
fn invalid_settings_are_refused() {
    let mut engine = Engine::new(&load_model(&create_tiny_model()), create_options(1)).unwrap();
    let mut requests = [0, 1, 1].map(|max_tokens| create_request("Hi", max_tokens));
    requests[1].settings.sampling.temperature = f32::NAN;
    requests[2].stop.push(String::new());
    for request in requests {
        let result = engine.submit(request);
        assert!(matches!(
            result,
            Err(Error::Submit(SubmitError::Invalid(_)))
        ));
    }
    assert!(engine.is_idle());
}
