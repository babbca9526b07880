//! The quantised formats of weights and inputs.

/// Weights, and inputs with them, are quantised in blocks of this many.
pub(crate) const BLOCK_SIZE: usize = 32;

/// A GGUF format of weights. Each packs a row's weights in groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Q4_0,
    Q5_0,
    Q8_0,
    Q4K,
    Q5K,
    Q6K,
}

impl Format {
    /// The number of weights in a group, and its size in bytes.
    pub const fn group(self) -> (usize, usize) {
        match self {
            Format::Q4_0 => (BLOCK_SIZE, 18),
            Format::Q5_0 => (BLOCK_SIZE, 22),
            Format::Q8_0 => (BLOCK_SIZE, 34),
            Format::Q4K => (8 * BLOCK_SIZE, 144),
            Format::Q5K => (8 * BLOCK_SIZE, 176),
            Format::Q6K => (8 * BLOCK_SIZE, 210),
        }
    }
}

/// A block of one token's quantised inputs, made for one instruction set and one format.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct InputBlock {
    /// Four signed bytes each.
    pub values: [u32; BLOCK_SIZE / 4],
    pub scale: f32,
    /// The sum of the quantised inputs.
    pub sum: f32,
    /// The initial accumulators, which subtract the weights' zero point: for the whole block,
    /// or for each half of it where the halves have their own scales.
    pub initial_sums: [i32; 2],
}
