//! A tiny model, as `transformers` would save it.

use serde_json::{Value, json};

/// The files of a Llama model with one layer, whose weights make it repeat its last token. With
/// `shared_intermediate_size`, the feed-forward tensors are those of Granite 4.
pub fn create_model_files(edit: impl FnOnce(&mut Value)) -> Vec<(String, Vec<u8>)> {
    let mut tokens: Vec<String> = (0..=255).map(|byte| format!("<0x{byte:02X}>")).collect();
    tokens.extend(["<s>", "</s>", "▁", "a", "b", "c", "bc", "ab"].map(str::to_owned));
    let vocabulary: serde_json::Map<_, _> = tokens
        .iter()
        .enumerate()
        .map(|(id, token)| (token.clone(), json!(id)))
        .collect();
    let tokenizer = json!({
        "added_tokens": [{"id": 256, "content": "<s>", "special": true}, {"id": 257, "content": "</s>", "special": true}],
        "model": {"type": "BPE", "byte_fallback": true, "vocab": vocabulary, "merges": ["a b", ["b", "c"]]},
    });
    let settings = json!({
        "bos_token": "<s>", "eos_token": {"content": "</s>"}, "add_bos_token": true,
        "chat_template": "{{ messages[-1].content }}",
    });
    let mut config = json!({
        "architectures": ["LlamaForCausalLM"], "vocab_size": 270, "hidden_size": 64, "intermediate_size": 32,
        "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1,
        "max_position_embeddings": 256, "rms_norm_eps": 1e-5, "rope_scaling": {"rope_type": "llama3", "factor": 8.0},
    });
    edit(&mut config);
    let mut shapes: Vec<(&str, &[usize])> = vec![
        ("embed_tokens", &[270, 64]),
        ("norm", &[64]),
        ("layers.0.input_layernorm", &[64]),
        ("layers.0.self_attn.q_proj", &[64, 64]),
        ("layers.0.self_attn.k_proj", &[32, 64]),
        ("layers.0.self_attn.v_proj", &[32, 64]),
        ("layers.0.self_attn.o_proj", &[64, 64]),
        ("layers.0.post_attention_layernorm", &[64]),
    ];
    shapes.extend_from_slice(match config.get("shared_intermediate_size") {
        Some(_) => &[
            ("layers.0.shared_mlp.input_linear", &[128, 64]),
            ("layers.0.shared_mlp.output_linear", &[64, 64]),
        ],
        None => &[
            ("layers.0.mlp.gate_proj", &[32, 64]),
            ("layers.0.mlp.up_proj", &[32, 64]),
            ("layers.0.mlp.down_proj", &[64, 32]),
        ],
    });
    let (one, minus_one) = (0x3F80u16, 0xBF80);
    let mut random = fastrand::Rng::with_seed(3);
    let (mut header, mut data) = (json!({"__metadata__": {"format": "pt"}}), Vec::new());
    for (name, shape) in shapes {
        let start = data.len();
        for _ in 0..shape.iter().product() {
            let value = match name {
                "embed_tokens" if random.bool() => minus_one,
                "embed_tokens" | "norm" => one,
                _ => 0,
            };
            data.extend(value.to_le_bytes());
        }
        header[format!("model.{name}.weight")] =
            json!({"dtype": "BF16", "shape": shape, "data_offsets": [start, data.len()]});
    }
    let header = header.to_string();
    let weights = [
        &(header.len() as u64).to_le_bytes(),
        header.as_bytes(),
        &data,
    ]
    .concat();
    let configs = [
        ("config.json", config),
        ("tokenizer.json", tokenizer),
        ("tokenizer_config.json", settings),
    ];
    let configs = configs.map(|(name, json)| (name.to_owned(), json.to_string().into_bytes()));
    configs
        .into_iter()
        .chain([("model.safetensors".to_owned(), weights)])
        .collect()
}
