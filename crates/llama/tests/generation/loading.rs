//! Loading a model or a vocabulary, and the errors for unusable files.

use std::fs;

use maskwright_llama::{LoadError, Model, ModelOptions, load_vocabulary, system_info};

use crate::{TinyModel, VOCABULARY_KINDS, create_tiny_model};

fn load_edited_model(edit: impl FnOnce(&mut Vec<u8>)) -> LoadError {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("模型 1.gguf");
    create_tiny_model().write(&path).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    edit(&mut bytes);
    fs::write(&path, bytes).unwrap();
    let error = Model::load(&path, Default::default())
        .err()
        .expect("the model must not load");
    assert!(error.to_string().contains("模型 1.gguf"), "{error}");
    error
}

#[test]
fn a_missing_file_is_unreadable() {
    let error = Model::load("no/such.gguf".as_ref(), Default::default()).err();
    assert!(matches!(error, Some(LoadError::Unreadable { .. })));
}

#[test]
fn other_files_are_not_ggufs() {
    assert!(matches!(
        load_edited_model(Vec::clear),
        LoadError::NotGguf { .. }
    ));
    assert!(matches!(
        load_edited_model(|bytes| *bytes = b"<html>".to_vec()),
        LoadError::NotGguf { .. }
    ));
}

#[test]
fn a_file_truncated_anywhere_is_corrupt() {
    for length in [4, 7, 20, 100, 3000, 6500, 20_000, 200_000] {
        let error = load_edited_model(|bytes| bytes.truncate(length));
        assert!(
            matches!(error, LoadError::Corrupt { .. }),
            "length {length}: {error}"
        );
    }
}

#[test]
fn an_unknown_architecture_is_named() {
    let error = load_edited_model(|bytes| {
        let offset = bytes
            .windows(20)
            .position(|key| key == b"general.architecture")
            .unwrap();
        bytes[offset + 32..offset + 37].copy_from_slice(b"camel");
    });
    assert!(error.to_string().contains("camel"), "{error}");
}

#[test]
fn a_context_length_above_the_range_of_i32_is_unsupported() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let model = TinyModel {
        context_length: u32::MAX,
        ..create_tiny_model()
    };
    model.write(file.path()).unwrap();
    let error = Model::load(file.path(), Default::default()).err();
    assert!(matches!(error, Some(LoadError::Unsupported { .. })));
}

#[test]
fn a_requested_context_length_overrides_the_estimate_up_to_the_trained_length() {
    const TRAINED_LENGTH: usize = 1 << 22;
    let file = tempfile::NamedTempFile::new().unwrap();
    let model = TinyModel {
        context_length: TRAINED_LENGTH as u32,
        ..create_tiny_model()
    };
    model.write(file.path()).unwrap();
    let load_length = |context_length| {
        let options = ModelOptions {
            context_length,
            ..ModelOptions::default()
        };
        Model::load(file.path(), options).map(|model| model.context_length())
    };
    assert!(load_length(None).unwrap() < TRAINED_LENGTH);
    for length in [100, TRAINED_LENGTH] {
        assert_eq!(load_length(Some(length)).unwrap(), length);
    }
    for length in [0, TRAINED_LENGTH + 1] {
        assert!(matches!(
            load_length(Some(length)),
            Err(LoadError::ContextLength { .. })
        ));
    }
}

#[test]
fn gpu_layers_need_a_gpu() {
    let file = tempfile::NamedTempFile::new().unwrap();
    create_tiny_model().write(file.path()).unwrap();
    let result = Model::load(
        file.path(),
        ModelOptions {
            gpu_layers: Some(1),
            ..ModelOptions::default()
        },
    );
    assert_eq!(
        matches!(result, Err(LoadError::NoGpu { .. })),
        system_info().gpus.is_empty()
    );
    assert!(
        Model::load(
            file.path(),
            ModelOptions {
                gpu_layers: Some(0),
                ..ModelOptions::default()
            }
        )
        .is_ok()
    );
}

#[test]
fn a_vocabulary_round_trips_text() {
    for kind in VOCABULARY_KINDS {
        let file = tempfile::NamedTempFile::new().unwrap();
        TinyModel::new(kind).write(file.path()).unwrap();
        let vocabulary = load_vocabulary(file.path()).unwrap();
        assert_eq!(vocabulary.end_tokens(), [257]);
        assert!(vocabulary.token_bytes(256).is_empty());
        for text in [
            "{\"city\": \"上海 🌧\"}",
            " the",
            "<|im_end|>",
            &"a".repeat(5000),
        ] {
            let tokens = vocabulary.encode(text).unwrap();
            let bytes: Vec<u8> = tokens
                .iter()
                .flat_map(|&token| vocabulary.token_bytes(token))
                .copied()
                .collect();
            assert_eq!(bytes, text.as_bytes());
        }
        assert_eq!(vocabulary.encode(" the").unwrap().len(), 1);
    }
}

#[test]
#[ignore = "needs LLAMA_CPP, the path of llama.cpp's sources"]
fn real_vocabularies_load_without_weights() {
    let directory = std::path::Path::new(&std::env::var_os("LLAMA_CPP").unwrap()).join("models");
    for name in [
        "llama-bpe",
        "llama-spm",
        "qwen2",
        "gemma-4",
        "phi-3",
        "deepseek-llm",
    ] {
        let vocabulary =
            load_vocabulary(&directory.join(format!("ggml-vocab-{name}.gguf"))).unwrap();
        let tokens = vocabulary.encode("{\"city\": \"上海 🌧\"}").unwrap();
        assert!(
            vocabulary.token_bytes(tokens[0]).starts_with(b"{") && tokens.len() < 14,
            "{name}"
        );
        assert!(vocabulary.encode(&"a".repeat(100_000)).is_some(), "{name}");
    }
    let error = load_vocabulary(&directory.join("ggml-vocab-bert-bge.gguf"))
        .err()
        .unwrap();
    assert!(error.to_string().contains("bert"), "{error}");
}
