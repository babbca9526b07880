//! One client's requests neither reveal nor block another's.

use std::time::Duration;

use maskwright_server::Config;
use serde_json::{Value, json};

use crate::client::{CHAT_ROUTE, Client, LOCAL_HOST_HEADER, read_response};
use crate::{create_format, create_lenient_config, create_request, start_server};

fn count_cached_tokens(client: Client, parameters: &Value, key: Option<&str>, text: &str) -> u64 {
    let mut request = create_request(parameters.clone());
    request["messages"] = json!([
        {"role": "system", "content": "These instructions are the same for every client."},
        {"role": "user", "content": text},
    ]);
    (request["max_tokens"], request["prompt_cache_key"]) = (json!(16), json!(key));
    let (status, body) = client.post_chat(&request);
    assert_eq!(status, 200, "{body}");
    body["usage"]["prompt_tokens_details"]["cached_tokens"]
        .as_u64()
        .unwrap()
}

#[test]
fn a_conversation_is_cached_only_for_its_prompt_cache_key() {
    let schema = json!({"type": "object", "properties": {"pin": {"type": "string"}}});
    let tool = json!({"type": "function", "function": {"name": "save", "parameters": schema}});
    let secret = "My account PIN is 7391";
    for parameters in [
        json!({}),
        json!({"response_format": create_format(schema)}),
        json!({"tools": [tool]}),
    ] {
        let client = start_server(create_lenient_config());
        let count_after_secret = |secret_key, key, text| {
            count_cached_tokens(client, &parameters, secret_key, secret);
            count_cached_tokens(client, &parameters, key, text)
        };
        let shared_count = count_after_secret(Some("owner"), Some("first"), "Unrelated");
        assert!(
            shared_count > 40,
            "the instructions are shared: {shared_count}"
        );
        for (secret_key, key, guess) in [
            (Some("owner"), Some("second"), "My account PIN is 7000"),
            (Some("owner"), Some("third"), secret),
            (Some("owner"), None, secret),
            (None, None, secret),
        ] {
            assert_eq!(count_after_secret(secret_key, key, guess), shared_count);
        }
        assert!(count_after_secret(Some("owner"), Some("owner"), secret) > shared_count + 15);
    }
}

/// The request of `schema` must reach the timeout, and no other request may wait for it.
fn assert_only_slow_request_times_out(schema: Value) {
    let client = start_server(Config {
        timeout: Duration::from_secs(5),
        ..create_lenient_config()
    });
    let slow_request =
        create_request(json!({"response_format": create_format(schema)})).to_string();
    let slow_response = client.open(
        CHAT_ROUTE,
        LOCAL_HOST_HEADER,
        slow_request.len(),
        &slow_request,
    );
    client.wait_for_request_count(1);
    let request =
        create_request(json!({"response_format": create_format(json!({"type": "boolean"}))}));
    // Behind the slow request, one of these would be answered only after that has timed out.
    for _ in 0..10 {
        client.get_choice(&request);
        assert_eq!(client.get("/health")["requests"], 1);
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(read_response(slow_response).0, 504);
}

#[test]
fn slow_masks_time_out_while_other_requests_are_served() {
    let mut random = fastrand::Rng::with_seed(3);
    let create_pattern = |_| {
        let word = String::from_iter((0..6).map(|_| random.lowercase()));
        json!({"pattern": format!(r"\b{word}\b")})
    };
    let patterns = Vec::from_iter((0..1000).map(create_pattern));
    assert_only_slow_request_times_out(
        json!({"type": "string", "minLength": 400, "maxLength": 500, "not": {"anyOf": patterns}}),
    );
}

#[test]
fn slow_rules_time_out_while_other_requests_are_served() {
    let rule = json!({"rule": "all(a, all(a, all(a, # >= 0)))", "message": "must not be negative"});
    assert_only_slow_request_times_out(json!({
        "type": "object",
        "properties": {"a": {"const": vec![0; 200]}},
        "required": ["a"],
        "x-rules": vec![rule; 500],
    }));
}
