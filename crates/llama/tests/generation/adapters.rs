//! LoRA adapters.

use std::fs;

use maskwright_llama::testing::TinyAdapter;
use maskwright_llama::{LoadError, Model, ModelOptions};

use crate::{
    create_options, create_request, create_tiny_model, list_tokens, load_model, run_requests,
};

fn load_with_adapter(adapter: TinyAdapter) -> Result<Model, LoadError> {
    let directory = tempfile::tempdir().unwrap();
    let [model_path, adapter_path] =
        ["model.gguf", "adapter.gguf"].map(|it| directory.path().join(it));
    create_tiny_model().write(&model_path).unwrap();
    adapter.write(&adapter_path).unwrap();
    Model::load(
        &model_path,
        ModelOptions {
            lora: Some(adapter_path),
            ..ModelOptions::default()
        },
    )
}

#[test]
fn an_adapter_changes_the_completion_also_after_the_context_grows() {
    let requests = [
        create_request("Oslo", 12),
        create_request(&"Rome, ".repeat(500), 12),
    ];
    let generate = |model: Model| {
        let (completions, _) = run_requests(&model, create_options(1), &requests);
        Vec::from_iter(completions.iter().map(list_tokens))
    };
    let base = generate(load_model(&create_tiny_model()));
    let [zero, random] = [0.0, 2.0].map(|scale| {
        generate(
            load_with_adapter(TinyAdapter {
                scale,
                ..TinyAdapter::default()
            })
            .unwrap(),
        )
    });
    assert_eq!(zero, base);
    assert!(random[0] != base[0] && random[1] != base[1]);
}

#[test]
fn an_unusable_adapter_is_named_with_the_reason() {
    for (architecture, target, expected) in [
        ("granite", "blk.0.ffn_down", "arch mismatch"),
        ("llama", "blk.9.ffn_down", "does not exist in base model"),
        ("llama", "blk.0.attn_k", "incorrect shape"),
    ] {
        let error = load_with_adapter(TinyAdapter {
            architecture,
            target,
            ..TinyAdapter::default()
        })
        .err()
        .unwrap()
        .to_string();
        assert!(
            error.contains("adapter.gguf") && error.contains(expected),
            "{error}"
        );
    }
    let [model, text] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    create_tiny_model().write(model.path()).unwrap();
    fs::write(&text, "{}").unwrap();
    for (path, expected) in [
        (model.path(), "to be 'adapter'"),
        (text.path(), "not a GGUF"),
        ("absent.gguf".as_ref(), "absent.gguf"),
    ] {
        let options = ModelOptions {
            lora: Some(path.to_owned()),
            ..ModelOptions::default()
        };
        let error = Model::load(model.path(), options)
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains("LoRA adapter") && error.contains(expected),
            "{error}"
        );
    }
}
