use maskwright_server::Config;
use serde_json::{Value, json};

use crate::{create_format, create_lenient_config, create_request, start_server};

fn create_weather_schema() -> Value {
    json!({
        "type": "object",
        "properties": {"city": {"$ref": "#/$defs/city"}, "rain": {"type": "boolean"}},
        "required": ["city", "rain"],
        "$defs": {"city": {"enum": ["上海", "Oslo"]}},
    })
}

fn assert_weather(text: &Value) {
    let value: Value = serde_json::from_str(text.as_str().unwrap()).unwrap();
    assert!(
        (value["city"] == "上海" || value["city"] == "Oslo") && value["rain"].is_boolean(),
        "{value}"
    );
}

fn create_tools() -> Value {
    json!([
        {"type": "function", "function": {"name": "weather", "description": "Forecasts", "parameters": create_weather_schema()}},
        {"type": "function", "function": {"name": "clock"}},
    ])
}

fn join_deltas(events: &[Value], pointer: &str) -> Value {
    let pointer = format!("/choices/0/delta/{pointer}");
    events
        .iter()
        .filter_map(|event| event.pointer(&pointer)?.as_str())
        .collect::<String>()
        .into()
}

#[test]
fn a_schema_is_enforced_whole_or_streamed() {
    let client = start_server(create_lenient_config());
    let request = create_request(
        json!({"response_format": create_format(create_weather_schema()), "stream_options": {"include_usage": true}}),
    );
    let choice = client.get_choice(&request);
    assert_eq!(choice["finish_reason"], "stop");
    assert_weather(&choice["message"]["content"]);

    let events = client.post_stream(&request);
    assert_weather(&join_deltas(&events, "content"));
    let [first, .., last, usage, Value::Null] = &events[..] else {
        panic!("{events:?}")
    };
    assert_eq!(first["choices"][0]["delta"]["role"], "assistant");
    assert_eq!(last["choices"][0]["finish_reason"], "stop");
    assert!(
        usage["usage"]["prompt_tokens_details"]["cached_tokens"].as_u64() > Some(0),
        "{usage}"
    );
}

#[test]
fn a_truncated_completion_finishes_with_length() {
    let client = start_server(create_lenient_config());
    let choice = client.get_choice(&create_request(
        json!({"response_format": create_format(create_weather_schema()), "max_tokens": 2}),
    ));
    assert_eq!(choice["finish_reason"], "length");
    let choice = client.get_choice(&create_request(
        json!({"response_format": {"type": "json_object"}, "max_completion_tokens": 100}),
    ));
    assert!(
        choice["message"]["content"]
            .as_str()
            .unwrap()
            .trim_start()
            .starts_with('{')
    );
}

#[test]
fn a_seed_makes_plain_chat_reproducible() {
    let client = start_server(Config::default());
    let complete = |seed| {
        client.get_choice(&create_request(
            json!({"temperature": 2, "seed": seed, "max_tokens": 12}),
        ))
    };
    assert_eq!(complete(1), complete(1));
    assert_ne!(complete(1), complete(2));
}

#[test]
fn a_rejected_completion_is_an_error_that_names_its_stage() {
    let client = start_server(Config::default());
    let mut schema = create_weather_schema();
    schema["x-rules"] = json!([{"rule": "city == 'Lima'", "message": "must be Lima"}]);
    let request = create_request(json!({"response_format": create_format(schema)}));
    let (status, body) = client.post_chat(&request);
    assert_eq!((status, &body["error"]["stage"]), (422, &json!("business")));
    assert_eq!(body["error"]["errors"][0]["message"], "must be Lima");

    let events = client.post_stream(&request);
    assert_eq!(events.last().unwrap()["error"]["code"], "business");
    assert!(
        events
            .iter()
            .all(|event| event["choices"][0]["finish_reason"].is_null())
    );
}

#[test]
fn a_named_tool_is_called_whole_or_streamed() {
    let client = start_server(create_lenient_config());
    let named = |name| {
        create_request(
            json!({"tools": create_tools(), "tool_choice": {"type": "function", "function": {"name": name}}}),
        )
    };
    let choice = client.get_choice(&named("weather"));
    assert_eq!(
        (&choice["finish_reason"], &choice["message"]["content"]),
        (&json!("tool_calls"), &Value::Null)
    );
    assert_weather(&choice["message"]["tool_calls"][0]["function"]["arguments"]);

    let events = client.post_stream(&named("clock"));
    assert_eq!(join_deltas(&events, "tool_calls/0/function/name"), "clock");
    assert_eq!(
        join_deltas(&events, "tool_calls/0/function/arguments"),
        "{}"
    );
}

#[test]
fn auto_gives_calls_and_answers_and_required_only_calls() {
    let client = start_server(create_lenient_config());
    let reasons = |tool_choice| {
        let request = |seed| {
            create_request(
                json!({"tools": create_tools(), "tool_choice": tool_choice, "response_format": create_format(create_weather_schema()), "temperature": 2, "seed": seed}),
            )
        };
        let choices = (0..12).map(|seed| client.get_choice(&request(seed)));
        let reasons = choices.map(|choice| {
            if choice["finish_reason"] == "stop" {
                assert_weather(&choice["message"]["content"]);
            }
            choice["finish_reason"].as_str().unwrap().to_owned()
        });
        Vec::from_iter(reasons.collect::<std::collections::BTreeSet<_>>())
    };
    assert_eq!(reasons("auto"), ["stop", "tool_calls"]);
    assert_eq!(reasons("required"), ["tool_calls"]);
    assert_eq!(reasons("none"), ["stop"]);
}

#[test]
fn concurrent_requests_each_get_their_own_completion() {
    let client = start_server(create_lenient_config());
    std::thread::scope(|scope| {
        for number in 0..24 {
            scope.spawn(move || {
                let choice = client.get_choice(&create_request(
                    json!({"response_format": create_format(json!({"const": {"n": number}}))}),
                ));
                assert_eq!(
                    choice["message"]["content"],
                    format!(r#"{{"n": {number}}}"#)
                );
            });
        }
    });
    client.wait_for_request_count(0);
}

#[test]
fn a_grammar_is_enforced_whole_or_streamed() {
    let client = start_server(create_lenient_config());
    for parameters in [
        json!({"grammar": "root ::= \"上海\" | \"Oslo\""}),
        json!({"structured_outputs": {"grammar": "start: \"上海\" | \"Oslo\""}}),
        json!({"structured_outputs": {"choice": ["上海", "Oslo"]}}),
        json!({"structured_outputs": {"regex": "上海|Oslo"}}),
    ] {
        let request = create_request(parameters);
        let choice = client.get_choice(&request);
        let content = &choice["message"]["content"];
        assert!(content == "上海" || content == "Oslo", "{choice}");
        assert_eq!(choice["finish_reason"], "stop");
        assert_eq!(
            join_deltas(&client.post_stream(&request), "content"),
            *content
        );
    }
    let request = create_request(
        json!({"structured_outputs": {"json": create_weather_schema().to_string()}}),
    );
    assert_weather(&client.get_choice(&request)["message"]["content"]);
}

#[test]
fn an_invalid_or_conflicting_grammar_is_refused() {
    let client = start_server(create_lenient_config());
    for (parameters, param, reason) in [
        (
            json!({"grammar": "root ::= item"}),
            "grammar",
            "line 1, column 10",
        ),
        (
            json!({"structured_outputs": {"regex": "("}}),
            "structured_outputs.regex",
            "never closed",
        ),
        (
            json!({"structured_outputs": {"choice": ["a"], "regex": "a"}}),
            "structured_outputs.regex",
            "structured_outputs.choice",
        ),
        (
            json!({"grammar": "root ::= [a]", "tools": create_tools()}),
            "grammar",
            "tools",
        ),
        (
            json!({"grammar": "root ::= [a]", "response_format": {"type": "json_object"}}),
            "grammar",
            "response_format",
        ),
    ] {
        let (status, body) = client.post_chat(&create_request(parameters));
        assert_eq!(
            (status, &body["error"]["param"]),
            (400, &json!(param)),
            "{body}"
        );
        assert!(
            body["error"]["message"].as_str().unwrap().contains(reason),
            "{body}"
        );
    }
}

#[test]
fn logprobs_describe_each_token_and_change_none() {
    let client = start_server(create_lenient_config());
    let format = json!({"response_format": create_format(create_weather_schema())});
    for parameters in [json!({"max_tokens": 6}), format] {
        let mut request = create_request(parameters.clone());
        let plain = client.get_choice(&request);
        (request["logprobs"], request["top_logprobs"]) = (json!(true), json!(3));
        let choice = client.get_choice(&request);
        assert_eq!(
            (&choice["message"], &plain["logprobs"]),
            (&plain["message"], &Value::Null)
        );

        let mut bytes = Vec::new();
        for token in choice["logprobs"]["content"].as_array().unwrap() {
            let token_bytes = token["bytes"].as_array().into_iter().flatten();
            bytes.extend(token_bytes.map(|it| it.as_u64().unwrap() as u8));
            let top = token["top_logprobs"].as_array().unwrap();
            let top = Vec::from_iter(top.iter().map(|it| it["logprob"].as_f64().unwrap()));
            assert!(top.is_sorted_by(|a, b| a >= b) && top[0] <= 0.0, "{token}");
            match parameters.get("response_format") {
                Some(_) => assert!(token["logprob"].as_f64().unwrap() <= top[0], "{token}"),
                None => assert_eq!((top.len(), &token["logprob"]), (3, &json!(top[0]))),
            }
        }
        assert_eq!(
            choice["message"]["content"],
            *String::from_utf8_lossy(&bytes)
        );

        let events = client.post_stream(&request);
        let streamed = events
            .iter()
            .filter_map(|it| it.pointer("/choices/0/logprobs/content"));
        let count: usize = streamed.map(|it| it.as_array().unwrap().len()).sum();
        assert_eq!(
            count,
            choice["logprobs"]["content"].as_array().unwrap().len()
        );
    }
}

#[test]
fn a_completion_under_the_minimum_confidence_is_an_error_with_its_candidate() {
    let client = start_server(create_lenient_config());
    let format = create_format(create_weather_schema());
    let mut request = create_request(json!({"response_format": format, "confidence": true}));
    let choice = client.get_choice(&request);
    assert!(choice["confidence"]["/city"].is_f64(), "{choice}");
    request["min_confidence"] = json!(1);
    let (status, body) = client.post_chat(&request);
    assert_eq!(
        (status, &body["error"]["stage"]),
        (422, &json!("low_confidence"))
    );
    assert_weather(&body["error"]["candidate_value"].to_string().into());
}
