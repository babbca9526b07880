//! Drives a server on loopback. Its model has random weights, so only the mask makes completions valid.

mod client;
mod completions;
mod isolation;
mod limits;
mod requests;

use maskwright_extract::{Engine, Settings};
use maskwright_llama::testing::{TinyModel, VocabularyKind};
use maskwright_llama::{Model, ModelOptions, SchedulerOptions};
use maskwright_server::{Config, Server};
use serde_json::{Value, json};

use client::Client;

/// Starts a server that lives as long as the tests do.
fn start_server(config: Config) -> Client {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("tiny.gguf");
    TinyModel::new(VocabularyKind::BytePairs)
        .write(&path)
        .unwrap();
    let model = Model::load(&path, ModelOptions::default()).unwrap();
    let options = SchedulerOptions {
        threads: Some(1),
        parallel: Some(4),
        ..SchedulerOptions::default()
    };
    let engine = Engine::new(&model, options).unwrap();
    let server = Server::bind(Config {
        address: ([127, 0, 0, 1], 0).into(),
        ..config
    })
    .unwrap();
    let client = Client(server.address());
    std::thread::spawn(move || server.run(engine));
    client
}

/// Random weights run into every limit, so most tests accept what was clipped.
fn create_lenient_config() -> Config {
    Config {
        settings: Settings {
            accept_clipped: true,
            ..Settings::default()
        },
        ..Config::default()
    }
}

/// A request with one user message and the members of `parameters`.
fn create_request(parameters: Value) -> Value {
    let mut request =
        json!({"model": "any", "messages": [{"role": "user", "content": "Rain in 上海?"}]});
    request
        .as_object_mut()
        .unwrap()
        .extend(parameters.as_object().unwrap().clone());
    request
}

fn create_format(schema: Value) -> Value {
    json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}})
}
