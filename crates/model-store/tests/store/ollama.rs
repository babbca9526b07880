//! Models that Ollama has pulled.

use std::fs;

use maskwright_model_store::{FetchError, digest};
use serde_json::json;

use crate::mock_hub::MockHub;

/// Writes the manifest `name`, with one layer of each kind. A blob's content is `name` and its kind.
fn write_ollama_model(hub: &MockHub, name: &str, kinds: &[&str]) {
    let write_file = |path: String, content: &str| {
        let path = hub.store.ollama_directories[0].join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    };
    let layers = Vec::from_iter(kinds.iter().map(|kind| {
        let content = format!("{name} {kind}");
        let digest = digest(&content);
        write_file(format!("blobs/sha256-{digest}"), &content);
        json!({"mediaType": format!("application/vnd.ollama.image.{kind}"), "digest": format!("sha256:{digest}")})
    }));
    write_file(
        format!("manifests/{name}"),
        &json!({"schemaVersion": 2, "layers": layers}).to_string(),
    );
}

#[test]
fn a_pulled_model_is_found_by_each_form_of_its_name() {
    let hub = MockHub::new(Vec::new());
    for (name, manifest) in [
        ("llama3.2", "registry.ollama.ai/library/llama3.2/latest"),
        ("Qwen3:4B", "registry.ollama.ai/library/qwen3/4b"),
        ("user/model", "registry.ollama.ai/user/model/latest"),
        ("hf.co/owner/name:Q8_0", "hf.co/owner/name/Q8_0"),
    ] {
        write_ollama_model(&hub, manifest, &["template", "model"]);
        let content = fs::read_to_string(hub.resolve(name).unwrap()).unwrap();
        assert_eq!(content, format!("{manifest} model"));
    }
    assert!(matches!(
        hub.resolve("qwen3:8b"),
        Err(FetchError::UnknownName { .. })
    ));
    assert!(hub.take_requests().is_empty());
}

#[test]
fn a_model_that_is_not_one_gguf_is_refused_with_the_fix() {
    let hub = MockHub::new(Vec::new());
    let assert_error = |expected| {
        let error = hub.resolve("m").unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    };
    for (kinds, expected) in [
        (&[][..], "no local GGUF"),
        (&["model", "adapter"], "--lora"),
    ] {
        write_ollama_model(&hub, "registry.ollama.ai/library/m/latest", kinds);
        assert_error(expected);
    }
    fs::remove_dir_all(hub.store.ollama_directories[0].join("blobs")).unwrap();
    assert_error("is missing; pull it again");
}
