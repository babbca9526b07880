//! The boundary between the scheduler and whatever computes logits.

use std::sync::Arc;

use maskwright_core::TokenId;

use crate::GenerateError;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ContextOptions {
    pub threads: usize,
    pub slots: usize,
    pub max_batch_tokens: usize,
    /// The maximum number of rows of logits in a batch, for which llama.cpp reserves memory.
    pub max_batch_rows: usize,
    pub flash_attention: bool,
    /// Whether to run our own kernels in place of llama.cpp's, where they apply.
    pub kernels: bool,
}

/// The tokens of one forward pass, as parallel arrays in llama.cpp's types.
#[derive(Default)]
pub(crate) struct Batch {
    pub tokens: Vec<i32>,
    pub positions: Vec<i32>,
    pub slots: Vec<i32>,
    pub needs_logits: Vec<i8>,
    /// The number of tokens that need logits. Rows are numbered in batch order.
    pub row_count: usize,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn push(&mut self, slot: usize, position: usize, token: TokenId, needs_logits: bool) {
        self.tokens.push(token as i32);
        self.positions.push(position as i32);
        self.slots.push(slot as i32);
        self.needs_logits.push(needs_logits.into());
        self.row_count += usize::from(needs_logits);
    }
}

/// One KV cache, shared by several sequences, and the forward passes that fill it.
pub(crate) trait Backend: Send + Sync {
    fn get_cell_count(&self) -> usize;

    /// Enlarges the KV cache to at least `cell_count` cells, and keeps its contents. After an error
    /// the back end may only be dropped.
    fn grow(&mut self, cell_count: usize) -> Result<(), GenerateError>;

    fn decode(&mut self, batch: &mut Batch) -> Result<(), GenerateError>;

    /// One row of the last batch. Panics unless `row` is below its `row_count`.
    fn get_logits(&self, row: usize) -> &[f32];

    /// Keeps the first `length` tokens of `slot`. False if the model cannot roll back that far.
    fn truncate(&mut self, slot: usize, length: usize) -> bool;

    /// Makes the empty slot `destination` share the tokens of `source` before `end`, or all.
    fn copy_prefix(&mut self, source: usize, destination: usize, end: Option<usize>);

    /// The lowest position that `slot` still holds: a sliding window drops old ones.
    fn get_first_position(&self, slot: usize) -> usize;
}

/// Creates a back end with at least the given number of KV cells.
pub(crate) type BackendFactory =
    Arc<dyn Fn(usize, ContextOptions) -> Result<Box<dyn Backend>, GenerateError> + Send + Sync>;
