//! Estimates how many layers, KV cells and recurrent states fit in memory.

mod footprint;

use std::fs;
use std::ops::RangeInclusive;

use crate::ffi::{Header, Weights};
use footprint::{Footprint, list_footprints};

/// The rows of logits that llama.cpp reserves: 256 for each of a GPU's two contexts.
const LOGIT_ROW_COUNT: usize = 2 * 256;
/// llama.cpp rounds a context up to a multiple of this.
const CELL_ALIGNMENT: usize = 256;

/// The memory that a model needs, by layer.
pub(crate) struct MemoryEstimate(Vec<Footprint>);

#[derive(Debug, PartialEq)]
pub(crate) struct Capacity {
    pub max_cells: usize,
    pub max_recurrent_states: usize,
}

impl MemoryEstimate {
    pub fn new(header: &Header) -> MemoryEstimate {
        MemoryEstimate(list_footprints(header, LOGIT_ROW_COUNT))
    }

    /// The layers that a GPU can take: the blocks and the output matrix.
    pub fn count_layers(&self) -> u32 {
        self.0.len() as u32 - 1
    }

    /// The number of layers that fit in four fifths of `gpu_bytes`, with the logits and `cell_count`
    /// KV cells. The rest is for the context.
    pub fn count_fitting_layers(&self, gpu_bytes: u64, cell_count: usize) -> u32 {
        let fits = |&layer_count: &u32| {
            let [_, gpu] = self.split_layers(layer_count);
            gpu.fixed_bytes + gpu.cell_bytes * cell_count as f64 <= 0.8 * gpu_bytes as f64
        };
        (1..=self.count_layers()).take_while(fits).count() as u32
    }

    /// A layer's cache is on the layer's device, so the device with less space sets the limit.
    pub fn compute_capacity(&self, gpu_layers: u32, cpu_bytes: u64, gpu_bytes: u64) -> Capacity {
        let devices = self
            .split_layers(gpu_layers)
            .into_iter()
            .zip([cpu_bytes as f64, gpu_bytes as f64]);
        let count_fitting = |get_item_bytes: fn(&Footprint) -> f64| {
            let counts = devices
                .clone()
                .filter(|(layers, _)| get_item_bytes(layers) > 0.0);
            let counts = counts.map(|(layers, memory_bytes)| {
                // Growing a context temporarily holds its contents twice.
                let budget_bytes =
                    ((memory_bytes - layers.fixed_bytes) / 3.0).max(memory_bytes / 16.0);
                (budget_bytes / get_item_bytes(&layers)) as usize
            });
            counts.min().unwrap_or(usize::MAX)
        };
        let max_cells = count_fitting(|layers| layers.cell_bytes).clamp(2048, 1 << 20);
        Capacity {
            max_cells: max_cells / CELL_ALIGNMENT * CELL_ALIGNMENT,
            max_recurrent_states: count_fitting(|layers| layers.state_bytes) / 2,
        }
    }

    /// The totals of the CPU and of the GPU.
    fn split_layers(&self, gpu_layers: u32) -> [Footprint; 2] {
        let cpu_layer_count = 1 + self.count_layers().saturating_sub(gpu_layers) as usize;
        let (cpu, gpu) = self.0.split_at(cpu_layer_count);
        [cpu, gpu].map(|layers| layers.iter().sum())
    }
}

/// The sizes that a context may have, for sequences of up to `sequence_length` tokens. That length
/// overrides `max_cells`.
///
/// llama.cpp chooses between LongRoPE's short and long factors by the size of the context, and a
/// key that was cached under one set is wrong under the other. So every context of such a model stays
/// on one side of the threshold: the long side, if a sequence can get there.
pub(crate) fn get_cell_range(
    weights: &Weights,
    sequence_length: usize,
    max_cells: usize,
) -> RangeInclusive<usize> {
    let max_cells = max_cells.max(sequence_length.next_multiple_of(CELL_ALIGNMENT));
    if !weights.has_long_rope() {
        return 0..=max_cells;
    }
    let threshold = weights.get_hyperparameter("rope.scaling.original_context_length");
    match threshold.unwrap_or(weights.trained_context_length()) {
        threshold if threshold < sequence_length => threshold + 1..=max_cells,
        threshold => {
            0..=max_cells
                .min(threshold / CELL_ALIGNMENT * CELL_ALIGNMENT)
                .max(CELL_ALIGNMENT)
        }
    }
}

/// The size of an attention head.
pub(crate) fn get_head_size(weights: &Weights) -> Option<usize> {
    let get_size = |key| weights.get_hyperparameter(key);
    get_size("attention.key_length")
        .or_else(|| get_size("embedding_length")?.checked_div(get_size("attention.head_count")?))
}

/// The limit on memory inside a Linux container.
pub(crate) fn read_container_limit() -> u64 {
    let limit = fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    limit
        .and_then(|limit| limit.trim().parse().ok())
        .unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests;
