//! The memory that each layer of a model needs, from its GGUF header.

use std::iter::Sum;

use crate::ffi::Header;

/// Above llama.cpp's own limit, so that a corrupt header cannot exhaust memory.
const MAX_BLOCKS: u64 = 4096;

/// The needs of one layer, or of several. Floats cannot overflow on a corrupt header.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Footprint {
    /// The weights and other buffers that do not depend on the context's size.
    pub fixed_bytes: f64,
    /// One KV cell: a key and a value, at half precision.
    pub cell_bytes: f64,
    /// One sequence's recurrent state.
    pub state_bytes: f64,
}

impl<'a> Sum<&'a Footprint> for Footprint {
    fn sum<I: Iterator<Item = &'a Footprint>>(layers: I) -> Footprint {
        layers.fold(Footprint::default(), |total, layer| Footprint {
            fixed_bytes: total.fixed_bytes + layer.fixed_bytes,
            cell_bytes: total.cell_bytes + layer.cell_bytes,
            state_bytes: total.state_bytes + layer.state_bytes,
        })
    }
}

/// The input embeddings, each block, and then the output matrix with `logit_row_count` rows of
/// logits. llama.cpp offloads layers from the end of this list, and never the first.
pub(super) fn list_footprints(header: &Header, logit_row_count: usize) -> Vec<Footprint> {
    let block_count = header.get_value("block_count").unwrap_or(0).min(MAX_BLOCKS);
    // The last blocks of Gemma 3n and 4 read the cache of earlier ones.
    let shared_count = header.get_value("attention.shared_kv_layers").unwrap_or(0);
    let cell_sizes =
        Vec::from_iter((0..block_count).map(|block| compute_cell_bytes(header, block)));
    // Without a block that lacks attention, a hybrid such as Falcon-H1 has a state in every block.
    let is_all_attention = !cell_sizes.contains(&0.0);
    let blocks = cell_sizes
        .iter()
        .zip(0..)
        .map(|(&cell_bytes, block)| Footprint {
            fixed_bytes: 0.0,
            cell_bytes: if block + shared_count < block_count {
                cell_bytes
            } else {
                0.0
            },
            state_bytes: if is_all_attention || cell_bytes == 0.0 {
                estimate_state_bytes(header)
            } else {
                0.0
            },
        });
    let output = Footprint {
        fixed_bytes: 4.0 * header.token_count as f64 * logit_row_count as f64,
        ..Footprint::default()
    };
    let mut layers = Vec::from_iter(
        [Footprint::default()]
            .into_iter()
            .chain(blocks)
            .chain([output]),
    );

    let output_index = layers.len() - 1;
    let has_tied_output = !header.tensors.iter().any(|it| it.name == "output.weight");
    for tensor in &header.tensors {
        let block = tensor
            .name
            .strip_prefix("blk.")
            .and_then(|it| it.split('.').next()?.parse::<u32>().ok());
        let index = match block {
            Some(block) => output_index.min(block as usize + 1),
            None if has_tied_output && tensor.name == "token_embd.weight" => output_index,
            None if tensor.name.contains("token_embd") => 0,
            None => output_index,
        };
        layers[index].fixed_bytes += tensor.byte_count as f64;
    }
    layers
}

/// 0 for a block without attention.
fn compute_cell_bytes(header: &Header, block: u64) -> f64 {
    let get_value = |key: &str| header.get_layer_value(key, block);
    let is_recurrent = match get_value("attention.recurrent_layers") {
        Some(is_recurrent) => is_recurrent != 0,
        None => {
            get_value("full_attention_interval").is_some_and(|it| !(block + 1).is_multiple_of(it))
        }
    };
    let head_count = get_value("attention.head_count").unwrap_or(0);
    if is_recurrent || head_count == 0 {
        return 0.0;
    }
    // A scalar pattern is a period, and its models have one head size.
    let is_sliding = get_value("attention.sliding_window_pattern") == Some(1);
    let get_length = |key: &str| {
        let sliding_length = get_value(&format!("{key}_swa")).filter(|_| is_sliding);
        let default = get_value("embedding_length").unwrap_or(0) / head_count;
        sliding_length.or(get_value(key)).unwrap_or(default) as f64
    };
    let kv_head_count = get_value("attention.head_count_kv").unwrap_or(head_count);
    2.0 * kv_head_count as f64
        * (get_length("attention.key_length") + get_length("attention.value_length"))
}

/// An upper estimate of one block's recurrent state.
fn estimate_state_bytes(header: &Header) -> f64 {
    let inner_size = header
        .get_value("ssm.inner_size")
        .or(header.get_value("embedding_length"));
    let state_size = header
        .get_value("ssm.state_size")
        .or(header.get_value("wkv.head_size"));
    4.0 * inner_size.unwrap_or(4096) as f64 * (state_size.unwrap_or(128) + 8) as f64
}
