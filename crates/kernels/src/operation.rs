//! The arguments of the two operations.

use crate::Format;

/// `outputs[token][row]` is the dot product of `weights[row]` and `inputs[token]`. All are
/// contiguous.
#[derive(Debug)]
pub struct Product {
    pub format: Format,
    pub weights: *const u8,
    pub inputs: *const f32,
    pub outputs: *mut f32,
    pub rows: usize,
    /// Whole groups of the format.
    pub columns: usize,
    pub tokens: usize,
}

impl Product {
    /// Whether there is a kernel for a matrix of so many rows.
    pub fn supports(rows: usize) -> bool {
        rows.is_multiple_of(32)
    }
}

/// Vectors of one head's size, by row (a token or a cell) and head. Strides count items.
#[derive(Debug)]
pub struct Heads<T> {
    pub data: *const T,
    pub count: usize,
    pub row_stride: usize,
    pub head_stride: usize,
}

/// `outputs[token][head]` is the mean of the values, weighted by the softmax over cells of
/// `scale * query · key + mask[token][cell]`. Each `u16` holds a half-precision float.
#[derive(Debug)]
pub struct Attention {
    /// Groups of adjacent heads share one head of keys and values.
    pub queries: Heads<f32>,
    pub keys: Heads<u16>,
    pub values: Heads<u16>,
    /// Negative infinity masks a cell.
    pub mask: *const u16,
    pub mask_stride: usize,
    pub outputs: *mut f32,
    pub tokens: usize,
    pub cells: usize,
    pub head_size: usize,
    pub scale: f32,
}

impl Attention {
    /// Whether there is a kernel for heads of this size.
    pub fn supports(head_size: usize) -> bool {
        head_size > 0 && head_size.is_multiple_of(64)
    }
}
