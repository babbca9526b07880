//! Conversion from safetensors to a GGUF.

use std::fs;
use std::path::Path;

use maskwright_llama::testing::FixedLengthPolicy;
use maskwright_llama::{Event, Message, Model, PromptEncoder, RequestId, Scheduler};
use maskwright_model_store::{ConvertError, convert};
use serde_json::{Value, json};

use crate::fixtures::create_model_files;

fn convert_and_load(directory: &Path, files: &[(String, Vec<u8>)]) -> Result<Model, ConvertError> {
    for (name, bytes) in files {
        fs::write(directory.join(name), bytes).unwrap();
    }
    convert(directory, &directory.join("out.gguf"), &mut |_| {})?;
    Ok(Model::load(&directory.join("out.gguf"), Default::default()).unwrap())
}

fn generate_tokens(model: &Model, text: &str, max_tokens: usize) -> Vec<u32> {
    let mut scheduler = Scheduler::new(model, Default::default()).unwrap();
    let prompt =
        PromptEncoder::new(model).encode(&[Message::user(text)], &Default::default(), false);
    let policy = Box::new(FixedLengthPolicy::new(max_tokens, Default::default()));
    scheduler
        .submit(RequestId(0), prompt.unwrap(), policy, Default::default())
        .unwrap();
    let event = std::iter::repeat_with(|| scheduler.step().unwrap())
        .flatten()
        .next();
    let Some(Event::Finished { mut sequences, .. }) = event else {
        panic!("{event:?}")
    };
    sequences
        .remove(0)
        .into_policy::<FixedLengthPolicy>()
        .unwrap()
        .tokens
}

#[test]
fn a_converted_model_keeps_its_tokenizer_and_weights() {
    let directory = tempfile::tempdir().unwrap();
    let model = convert_and_load(directory.path(), &create_model_files(|_| {})).unwrap();
    // The BOS token, a space, then "ab" and "c", since that merge ranks first.
    assert_eq!(
        model
            .render_prompt(&[Message::user("abc")], false)
            .unwrap()
            .tokens,
        [256, 258, 263, 261]
    );
    assert_eq!(generate_tokens(&model, "abc", 3), [261; 3]);
}

fn configure_granite_4(config: &mut Value) {
    config["architectures"] = json!(["GraniteMoeHybridForCausalLM"]);
    config["layer_types"] = json!(["attention"]);
    config["num_local_experts"] = json!(0);
    config["position_embedding_type"] = json!("rope");
    config["shared_intermediate_size"] = json!(64);
}

#[test]
fn granite_models_are_converted_with_their_scales() {
    let configure_granite_3 =
        |config: &mut Value| config["architectures"] = json!(["GraniteForCausalLM"]);
    for configure in [configure_granite_3, configure_granite_4] {
        let generate = |logits_scaling: f32| {
            let directory = tempfile::tempdir().unwrap();
            let files = create_model_files(|config| {
                configure(config);
                config["logits_scaling"] = json!(logits_scaling);
            });
            generate_tokens(
                &convert_and_load(directory.path(), &files).unwrap(),
                "abc",
                1,
            )
        };
        assert_eq!(generate(4.0), [261]);
        // A negative divisor makes the likeliest token the least likely.
        assert_ne!(generate(-4.0), [261]);
    }
}

#[test]
fn granite_4_is_refused_unless_it_is_dense_attention_with_rope() {
    let directory = tempfile::tempdir().unwrap();
    for (key, value, expected) in [
        ("layer_types", json!(["attention", "mamba"]), "Mamba layers"),
        ("layer_types", json!(null), "Mamba layers"),
        ("num_local_experts", json!(8), "num_local_experts 8, only 0"),
        ("position_embedding_type", json!("nope"), "\"nope\", only"),
    ] {
        let files = create_model_files(|config| {
            configure_granite_4(config);
            config[key] = value;
        });
        let error = convert_and_load(directory.path(), &files).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn an_unsupported_feature_is_named_in_the_error() {
    let directory = tempfile::tempdir().unwrap();
    for (key, value, name) in [
        (
            "architectures",
            json!(["Qwen3ForCausalLM"]),
            "Qwen3ForCausalLM",
        ),
        ("rope_scaling", json!({"type": "yarn"}), "yarn"),
        ("hidden_act", json!("gelu"), "gelu"),
    ] {
        let error = convert_and_load(
            directory.path(),
            &create_model_files(|config| config[key] = value),
        )
        .err()
        .unwrap();
        assert!(
            matches!(error, ConvertError::Unsupported(_)) && error.to_string().contains(name),
            "{error}"
        );
    }
}

#[test]
fn truncated_weights_are_malformed() {
    let directory = tempfile::tempdir().unwrap();
    // In the length prefix, in the header, and in the tensor data.
    for length in [5, 100, 5000] {
        let mut files = create_model_files(|_| {});
        files[3].1.truncate(length);
        let error = convert_and_load(directory.path(), &files).err().unwrap();
        assert!(
            matches!(error, ConvertError::Malformed { .. }),
            "{length}: {error}"
        );
    }
}

#[test]
fn an_invalid_tensor_header_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    for (old, new, expected) in [
        ("[270,64]", "[271,64]", "truncated or corrupt"),
        (r#""BF16""#, r#" "I16""#, "weights of type I16"),
    ] {
        let mut files = create_model_files(|_| {});
        let weights = &mut files[3].1;
        let offset = weights
            .windows(old.len())
            .position(|it| it == old.as_bytes());
        weights[offset.unwrap()..][..new.len()].copy_from_slice(new.as_bytes());
        let error = convert_and_load(directory.path(), &files).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
