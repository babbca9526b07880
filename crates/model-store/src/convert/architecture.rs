//! The architectures that can be converted, and the parameters in which they differ from Llama.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::ConvertError;

pub(super) enum Architecture {
    Llama,
    /// Llama with four constant factors.
    Granite(GraniteConfig),
}

#[derive(Deserialize)]
pub(super) struct GraniteConfig {
    attention_multiplier: Option<f32>,
    embedding_multiplier: Option<f32>,
    residual_multiplier: Option<f32>,
    logits_scaling: Option<f32>,
    /// Granite 4's feed-forward length. Its `intermediate_size` is that of an expert.
    shared_intermediate_size: Option<u32>,
}

impl Architecture {
    /// `config` is the content of `config.json`, at `path`.
    pub fn identify(config: &Json, path: &Path) -> Result<Architecture, ConvertError> {
        match config["architectures"][0].as_str().unwrap_or("(unnamed)") {
            "LlamaForCausalLM" => return Ok(Architecture::Llama),
            "GraniteForCausalLM" => {}
            name @ "GraniteMoeHybridForCausalLM" => {
                if let Some(feature) = find_hybrid_feature(config) {
                    return Err(ConvertError::Unsupported(format!("{name} with {feature}")));
                }
            }
            name => {
                return Err(ConvertError::Unsupported(format!(
                    "the architecture {name}, only LlamaForCausalLM, GraniteForCausalLM and \
                     GraniteMoeHybridForCausalLM"
                )));
            }
        }
        GraniteConfig::deserialize(config)
            .map(Architecture::Granite)
            .map_err(|error| ConvertError::malformed(path, error))
    }

    /// The GGUF's `general.architecture`, which also prefixes its hyperparameters.
    pub fn get_name(&self) -> &'static str {
        match self {
            Architecture::Llama => "llama",
            Architecture::Granite(_) => "granite",
        }
    }

    /// The length that overrides `intermediate_size`, if there is one.
    pub fn get_feed_forward_length(&self) -> Option<u32> {
        match self {
            Architecture::Llama => None,
            Architecture::Granite(config) => config.shared_intermediate_size,
        }
    }

    /// The constant factors, by GGUF key. `transformers` defaults each to 1.
    pub fn list_scales(&self) -> Vec<(&'static str, f32)> {
        let Architecture::Granite(config) = self else {
            return Vec::new();
        };
        let scales = [
            ("attention.scale", config.attention_multiplier),
            ("embedding_scale", config.embedding_multiplier),
            ("residual_scale", config.residual_multiplier),
            ("logit_scale", config.logits_scaling),
        ];
        Vec::from(scales.map(|(key, scale)| (key, scale.unwrap_or(1.0))))
    }
}

/// The first feature of a Granite 4 model that the GGUF architecture `granite` lacks. Omitted keys
/// default to Mamba layers, experts and no position embedding.
fn find_hybrid_feature(config: &Json) -> Option<String> {
    let has_only_attention = config["layer_types"].as_array().is_some_and(|types| {
        (types.iter()).all(|name| name == "attention" || name == "full_attention")
    });
    if !has_only_attention {
        return Some("Mamba layers (layer_types)".to_owned());
    }
    [
        ("num_local_experts", Json::from(0)),
        ("position_embedding_type", Json::from("rope")),
    ]
    .into_iter()
    .find(|(key, expected)| config[key] != *expected)
    .map(|(key, expected)| format!("{key} {}, only {expected}", config[key]))
}
