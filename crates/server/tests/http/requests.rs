use maskwright_server::Config;
use serde_json::json;

use crate::client::{CHAT_ROUTE, LOCAL_HOST_HEADER};
use crate::{create_format, create_request, start_server};

#[test]
fn an_invalid_or_unsupported_parameter_is_rejected_by_name() {
    let client = start_server(Config::default());
    let image = json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]);
    for (parameters, param) in [
        (json!({"n": 2}), "n"),
        (json!({"top_logprobs": 2}), "top_logprobs"),
        (
            json!({"logprobs": true, "top_logprobs": 21}),
            "top_logprobs",
        ),
        (json!({"min_confidence": 2}), "min_confidence"),
        (json!({"store": true}), "store"),
        (json!({"frequency_penalty": 0.5}), "frequency_penalty"),
        (json!({"temprature": 1}), "temprature"),
        (json!({"temperature": -1}), "temperature"),
        (json!({"temperature": 2.5}), "temperature"),
        (json!({"top_p": "0.5"}), "top_p"),
        (json!({"date_order": "ydm"}), "date_order"),
        (json!({"time_zone": "Mars/Olympus"}), "time_zone"),
        (json!({"max_tokens": 0}), "max_tokens"),
        (
            json!({"max_completion_tokens": 1.5}),
            "max_completion_tokens",
        ),
        (json!({"messages": []}), "messages"),
        (json!({"messages": image}), "messages[0].content"),
        (
            json!({"messages": [{"role": "tool", "tool_call_id": "a", "content": ""}]}),
            "messages[0].tool_call_id",
        ),
        (json!({"tool_choice": "required"}), "tool_choice"),
        (json!({"tools": [{"type": "custom"}]}), "tools[0].type"),
        (
            json!({"stop": "}", "response_format": {"type": "json_object"}}),
            "stop",
        ),
        (
            json!({"response_format": create_format(json!({"type": "str"}))}),
            "response_format",
        ),
        (
            json!({"response_format": create_format(json!({"name": "string", "age": "number"}))}),
            "response_format",
        ),
        (
            json!({"response_format": create_format(json!({"type": "integer", "maximun": 9}))}),
            "response_format",
        ),
        (
            json!({"response_format": create_format(json!(false))}),
            "response_format",
        ),
    ] {
        let (status, body) = client.post_chat(&create_request(parameters));
        assert_eq!(
            (status, &body["error"]["param"]),
            (400, &json!(param)),
            "{body}"
        );
    }
    assert_eq!(client.send(CHAT_ROUTE, LOCAL_HOST_HEADER, "{").0, 400);
    assert_eq!(
        client
            .send(CHAT_ROUTE, LOCAL_HOST_HEADER, &"[".repeat(100_000))
            .0,
        400
    );
    assert_eq!(
        client
            .send("GET /v1/chat/completions", LOCAL_HOST_HEADER, "")
            .0,
        405
    );
    assert_eq!(client.get("/v1/embeddings")["error"]["code"], "unknown_url");
}

#[test]
fn neutral_values_are_accepted() {
    let client = start_server(Config {
        model_name: "tiny".into(),
        ..Config::default()
    });
    let neutral = json!({"n": 1, "logprobs": false, "presence_penalty": 0.0, "tools": null, "user": "u", "top_p": 0, "max_tokens": 1});
    let (status, body) = client.post_chat(&create_request(neutral));
    assert_eq!((status, &body["model"]), (200, &json!("tiny")));
    assert_eq!(client.get("/v1/models")["data"][0]["id"], "tiny");
}

#[test]
fn a_reference_reads_no_file() {
    let client = start_server(Config::default());
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("schema.json");
    std::fs::write(&path, r#"{"const": 1}"#).unwrap();
    for reference in [
        format!("file://{}", path.display()),
        path.display().to_string(),
        format!("http://{}/health", client.0),
    ] {
        let (status, body) = client.post_chat(&create_request(
            json!({"response_format": create_format(json!({"$ref": reference}))}),
        ));
        assert!(
            status == 400 && body.to_string().contains("no file or URL is read"),
            "{body}"
        );
    }
}

#[test]
fn a_prompt_past_the_context_is_refused_before_a_stream_starts() {
    let client = start_server(Config::default());
    let messages = json!([{"role": "user", "content": "长 1 ".repeat(10_000)}]);
    let (status, body) = client.post_chat(&json!({"messages": messages, "stream": true}));
    assert_eq!(
        (status, &body["error"]["code"]),
        (400, &json!("context_length_exceeded"))
    );
}
