//! `config.json` of a model, as GGUF metadata.

use std::f32::consts::TAU;
use std::path::Path;

use maskwright_llama::gguf::{Metadata, Value};
use serde::Deserialize;

use super::architecture::Architecture;
use super::json::read_json;
use crate::ConvertError;

#[derive(Deserialize)]
pub(super) struct Config {
    pub vocab_size: u32,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    hidden_act: Option<String>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Later releases of `transformers` keep the base and the scaling together, here.
    rope_parameters: Option<Rope>,
}

#[derive(Deserialize)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

impl Config {
    pub fn read(directory: &Path) -> Result<(Config, Architecture), ConvertError> {
        let path = directory.join("config.json");
        let json = read_json(&path)?;
        let architecture = Architecture::identify(&json, &path)?;
        if json
            .get("quantization_config")
            .is_some_and(|config| !config.is_null())
        {
            return Err(ConvertError::Unsupported(
                "weights that are already quantised".to_owned(),
            ));
        }
        let config: Config =
            serde_json::from_value(json).map_err(|error| ConvertError::malformed(&path, error))?;
        if config.num_attention_heads == 0
            || config.get_head_size() == 0
            || !config.get_head_size().is_multiple_of(2)
        {
            return Err(ConvertError::malformed(
                &path,
                "the attention head size must be a positive even number",
            ));
        }
        if let Some(activation) = config.hidden_act.as_deref().filter(|&name| name != "silu") {
            return Err(ConvertError::Unsupported(format!(
                "the activation {activation}"
            )));
        }
        match config.get_scaling_type() {
            "default" | "linear" | "llama3" => Ok((config, architecture)),
            other => Err(ConvertError::Unsupported(format!(
                "the position scaling {other}"
            ))),
        }
    }

    pub fn get_head_size(&self) -> u32 {
        self.head_dim
            .unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    fn get_rope(&self) -> Option<&Rope> {
        self.rope_parameters.as_ref().or(self.rope_scaling.as_ref())
    }

    fn get_scaling_type(&self) -> &str {
        self.get_rope()
            .and_then(|rope| rope.rope_type.as_deref().or(rope.r#type.as_deref()))
            .unwrap_or("default")
    }

    fn get_rope_base(&self) -> f32 {
        self.get_rope()
            .and_then(|rope| rope.rope_theta)
            .or(self.rope_theta)
            .unwrap_or(10_000.0)
    }

    pub fn add_metadata(&self, architecture: &Architecture, metadata: &mut Metadata) {
        const MOSTLY_Q8_0: u32 = 7;
        let prefix = architecture.get_name();
        let feed_forward_length = architecture
            .get_feed_forward_length()
            .unwrap_or(self.intermediate_size);
        metadata.add("general.architecture", Value::String(prefix.to_owned()));
        metadata.add("general.file_type", Value::U32(MOSTLY_Q8_0));
        metadata.add("general.quantization_version", Value::U32(2));
        for (key, value) in [
            ("vocab_size", self.vocab_size),
            ("block_count", self.num_hidden_layers),
            ("context_length", self.max_position_embeddings),
            ("embedding_length", self.hidden_size),
            ("feed_forward_length", feed_forward_length),
            ("attention.head_count", self.num_attention_heads),
            (
                "attention.head_count_kv",
                self.num_key_value_heads.unwrap_or(self.num_attention_heads),
            ),
            ("attention.key_length", self.get_head_size()),
            ("attention.value_length", self.get_head_size()),
            ("rope.dimension_count", self.get_head_size()),
        ] {
            metadata.add(format!("{prefix}.{key}"), Value::U32(value));
        }
        let floats = [
            ("attention.layer_norm_rms_epsilon", self.rms_norm_eps),
            ("rope.freq_base", self.get_rope_base()),
        ];
        for (key, value) in floats.into_iter().chain(architecture.list_scales()) {
            metadata.add(format!("{prefix}.{key}"), Value::F32(value));
        }
        if let ("linear", Some(factor)) = (
            self.get_scaling_type(),
            self.get_rope().and_then(|rope| rope.factor),
        ) {
            metadata.add(
                format!("{prefix}.rope.scaling.type"),
                Value::String("linear".to_owned()),
            );
            metadata.add(format!("{prefix}.rope.scaling.factor"), Value::F32(factor));
        }
    }

    /// Llama 3's divisor for each rotary frequency: 1 for high frequencies, `factor` for low
    /// frequencies, and an interpolation in between.
    pub fn compute_frequency_divisors(&self) -> Option<Vec<f32>> {
        let rope = self
            .get_rope()
            .filter(|_| self.get_scaling_type() == "llama3")?;
        let factor = rope.factor.unwrap_or(8.0);
        let (low_frequency, high_frequency) = (
            rope.low_freq_factor.unwrap_or(1.0),
            rope.high_freq_factor.unwrap_or(4.0),
        );
        let context = rope.original_max_position_embeddings.unwrap_or(8192.0);
        let pair_count = self.get_head_size() / 2;
        let divisor = |pair: u32| {
            let rotation_count =
                context / (TAU * self.get_rope_base().powf(pair as f32 / pair_count as f32));
            let unscaled_fraction = ((rotation_count - low_frequency)
                / (high_frequency - low_frequency))
                .clamp(0.0, 1.0);
            1.0 / (unscaled_fraction + (1.0 - unscaled_fraction) / factor)
        };
        Some((0..pair_count).map(divisor).collect())
    }
}
