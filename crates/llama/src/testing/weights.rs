//! A tiny model's layers, and the values of their weights.

use super::{Architecture, END_TOKEN, TinyModel};
use crate::gguf::{Metadata, Tensor, Value};

pub(super) const HIDDEN_SIZE: usize = 128;

/// The number of tokens in a hybrid's convolution state: enough to reach past a chat template to the text.
const CONVOLUTION_LENGTH: usize = 24;

/// Tensors of a layer, with their shapes.
type TensorGroup = &'static [(&'static str, &'static [usize])];

const ATTENTION: TensorGroup = &[
    ("attn_q.weight", &[HIDDEN_SIZE, HIDDEN_SIZE]),
    ("attn_k.weight", &[HIDDEN_SIZE, HIDDEN_SIZE / 2]),
    ("attn_v.weight", &[HIDDEN_SIZE, HIDDEN_SIZE / 2]),
    ("attn_output.weight", &[HIDDEN_SIZE, HIDDEN_SIZE]),
];

const HEAD_NORMS: TensorGroup = &[
    ("attn_q_norm.weight", &[HIDDEN_SIZE / 2]),
    ("attn_k_norm.weight", &[HIDDEN_SIZE / 2]),
];

const FEED_FORWARD: TensorGroup = &[
    ("ffn_norm.weight", &[HIDDEN_SIZE]),
    ("ffn_gate.weight", &[HIDDEN_SIZE, HIDDEN_SIZE]),
    ("ffn_up.weight", &[HIDDEN_SIZE, HIDDEN_SIZE]),
    ("ffn_down.weight", &[HIDDEN_SIZE, HIDDEN_SIZE]),
];

const STATE_SPACE: TensorGroup = &[
    ("ssm_in.weight", &[HIDDEN_SIZE, 4 * HIDDEN_SIZE]),
    ("ssm_conv1d.weight", &[4, 2 * HIDDEN_SIZE]),
    ("ssm_conv1d.bias", &[2 * HIDDEN_SIZE]),
    ("ssm_x.weight", &[2 * HIDDEN_SIZE, 64]),
    ("ssm_dt.weight", &[32, 2 * HIDDEN_SIZE]),
    ("ssm_dt.bias", &[2 * HIDDEN_SIZE]),
    ("ssm_a", &[16, 2 * HIDDEN_SIZE]),
    ("ssm_d", &[2 * HIDDEN_SIZE]),
    ("ssm_out.weight", &[2 * HIDDEN_SIZE, HIDDEN_SIZE]),
];

const CONVOLUTION: TensorGroup = &[
    ("shortconv.conv.weight", &[CONVOLUTION_LENGTH, HIDDEN_SIZE]),
    ("shortconv.in_proj.weight", &[HIDDEN_SIZE, 3 * HIDDEN_SIZE]),
    ("shortconv.out_proj.weight", &[HIDDEN_SIZE, HIDDEN_SIZE]),
];

/// An architecture's hyperparameters and tensors, with llama.cpp's names.
struct Layout {
    name: &'static str,
    sizes: &'static [(&'static str, usize)],
    /// By layer; 0 for a recurrent layer.
    kv_head_counts: [i32; 2],
    layers: [&'static [TensorGroup]; 2],
    output_norm: &'static str,
}

const LLAMA: Layout = Layout {
    name: "llama",
    sizes: &[
        ("feed_forward_length", HIDDEN_SIZE),
        ("attention.head_count", 2),
    ],
    kv_head_counts: [1, 1],
    layers: [&[ATTENTION, FEED_FORWARD]; 2],
    output_norm: "output_norm.weight",
};

const MAMBA: Layout = Layout {
    name: "mamba",
    sizes: &[
        ("ssm.conv_kernel", 4),
        ("ssm.inner_size", 2 * HIDDEN_SIZE),
        ("ssm.state_size", 16),
        ("ssm.time_step_rank", 32),
    ],
    kv_head_counts: [0, 0],
    layers: [&[STATE_SPACE]; 2],
    ..LLAMA
};

const LFM2: Layout = Layout {
    name: "lfm2",
    sizes: &[
        ("feed_forward_length", HIDDEN_SIZE),
        ("attention.head_count", 2),
        ("shortconv.l_cache", CONVOLUTION_LENGTH),
    ],
    kv_head_counts: [0, 1],
    layers: [
        &[CONVOLUTION, FEED_FORWARD],
        &[ATTENTION, HEAD_NORMS, FEED_FORWARD],
    ],
    output_norm: "token_embd_norm.weight",
};

impl TinyModel {
    pub(super) fn add_layer_metadata(
        &self,
        metadata: &mut Metadata,
        vocabulary_size: usize,
    ) -> Vec<Tensor> {
        let layout = match self.architecture {
            Architecture::Attention | Architecture::Scripted(_) => LLAMA,
            Architecture::Recurrent => MAMBA,
            Architecture::Hybrid => LFM2,
        };
        metadata.add(
            "general.architecture",
            Value::String(layout.name.to_owned()),
        );
        let mut add = |key: &str, value| metadata.add(format!("{}.{key}", layout.name), value);
        add("attention.layer_norm_rms_epsilon", Value::F32(1e-5));
        add(
            "attention.head_count_kv",
            Value::I32s(layout.kv_head_counts.into()),
        );
        let common = [
            ("context_length", self.context_length as usize),
            ("embedding_length", HIDDEN_SIZE),
            ("block_count", layout.layers.len()),
        ];
        for (key, size) in common.iter().chain(layout.sizes) {
            add(key, Value::U32(*size as u32));
        }

        let tensor = |name: &str, shape: &[usize]| Tensor {
            name: name.to_owned(),
            shape: shape.to_vec(),
        };
        let mut tensors = vec![
            tensor("token_embd.weight", &[HIDDEN_SIZE, vocabulary_size]),
            tensor(layout.output_norm, &[HIDDEN_SIZE]),
            tensor("output.weight", &[HIDDEN_SIZE, vocabulary_size]),
        ];
        if let Some(length) = self.original_context_length {
            add("rope.scaling.type", Value::String("longrope".to_owned()));
            add("rope.scaling.original_context_length", Value::U32(length));
            tensors.push(tensor("rope_factors_long.weight", &[HIDDEN_SIZE / 4]));
            tensors.push(tensor("rope_factors_short.weight", &[HIDDEN_SIZE / 4]));
        }
        for (index, groups) in layout.layers.into_iter().enumerate() {
            tensors.push(tensor(
                &format!("blk.{index}.attn_norm.weight"),
                &[HIDDEN_SIZE],
            ));
            for (name, shape) in groups.concat() {
                tensors.push(tensor(&format!("blk.{index}.{name}"), shape));
            }
        }
        tensors
    }

    pub(super) fn generate_values(&self, tensor: &Tensor, random: &mut fastrand::Rng) -> Vec<f32> {
        if tensor.name == "rope_factors_long.weight" {
            return vec![8.0; tensor.count_elements()];
        }
        if tensor.name.ends_with("norm.weight") || tensor.name == "rope_factors_short.weight" {
            return vec![1.0; tensor.count_elements()];
        }
        if tensor.name.ends_with("ssm_a") {
            return vec![-0.05; tensor.count_elements()];
        }
        if let Architecture::Scripted(pairs) = &self.architecture {
            return generate_scripted_values(tensor, pairs);
        }
        let range_width = 4.0 / (tensor.shape[0] as f32).sqrt();
        let mut values: Vec<f32> = (0..tensor.count_elements())
            .map(|_| (random.f32() - 0.5) * range_width)
            .collect();
        if tensor.name == "output.weight" && !self.alphabet.is_empty() {
            for (token, row) in values.chunks_mut(HIDDEN_SIZE).enumerate() {
                if !u8::try_from(token).is_ok_and(|byte| self.alphabet.contains(&byte)) {
                    row.fill(0.0);
                }
            }
        }
        values
    }
}

/// The layers add nothing. Each pair has a dimension of its own, and dimension 0 ends the turn.
fn generate_scripted_values(tensor: &Tensor, pairs: &[(u8, u8)]) -> Vec<f32> {
    let mut values = vec![0.0; tensor.count_elements()];
    if tensor.name == "token_embd.weight" {
        for (token, row) in values.chunks_mut(HIDDEN_SIZE).enumerate() {
            let pair = pairs
                .iter()
                .position(|&(first, _)| usize::from(first) == token);
            row[pair.map_or(0, |pair| pair + 1)] = 1.0;
        }
    } else if tensor.name == "output.weight" {
        values[END_TOKEN * HIDDEN_SIZE] = 1.0;
        for (pair, &(_, second)) in pairs.iter().enumerate() {
            values[usize::from(second) * HIDDEN_SIZE + pair + 1] = 1.0;
        }
    }
    values
}
