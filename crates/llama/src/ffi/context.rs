//! A llama.cpp context as a [`Backend`].
//!
//! `llama-cpp-2`'s `LlamaContext` cannot set the graph callback, and its logits are read-only.

use std::ptr;
use std::sync::Arc;

use llama_cpp_sys_2 as sys;
use maskwright_kernels::Kernels;

use super::graph::{self, HookState};
use super::{Weights, runtime};
use crate::GenerateError;
use crate::backend::{Backend, Batch, ContextOptions};

pub(crate) struct Context {
    /// Null only before `allocate` has succeeded.
    raw: *mut sys::llama_context,
    options: ContextOptions,
    weights: Arc<Weights>,
    /// The context's graph points to this.
    hook_state: Option<Arc<HookState>>,
    /// The rows of the last batch, which llama.cpp owns until the next one.
    logits: *const [f32],
}

// SAFETY: a context is tied to no thread, and each call that changes it takes `&mut self`.
unsafe impl Send for Context {}
// SAFETY: the methods that take `&self` only read.
unsafe impl Sync for Context {}

impl Context {
    /// A context for at least `cell_count` tokens, in one KV cache that all slots share.
    pub fn new(
        weights: &Arc<Weights>,
        cell_count: usize,
        options: ContextOptions,
    ) -> Result<Context, GenerateError> {
        let kernels =
            Kernels::detect().filter(|_| options.kernels && weights.allows_custom_kernels());
        let mut context = Context {
            raw: ptr::null_mut(),
            options,
            weights: weights.clone(),
            hook_state: kernels.map(|kernels| {
                let counters = weights.kernel_counters.clone();
                Arc::new(HookState { kernels, counters })
            }),
            logits: &[],
        };
        context.allocate(cell_count)?;
        Ok(context)
    }

    /// Frees the llama.cpp context, if there is one, and then creates an empty one.
    fn allocate(&mut self, cell_count: usize) -> Result<(), GenerateError> {
        let _creation = runtime::lock_creation();
        let options = self.options;
        self.logits = &[];
        runtime::prepare_call();
        // SAFETY: freeing null does nothing. The weights and the hook's state outlive the context.
        self.raw = unsafe {
            sys::llama_free(self.raw);
            let mut params = sys::llama_context_default_params();
            params.n_ctx = cell_count.max(options.max_batch_tokens) as u32;
            params.n_batch = options.max_batch_tokens as u32;
            params.n_ubatch = options.max_batch_tokens as u32;
            params.n_outputs_max = options.max_batch_rows as u32;
            params.n_seq_max = options.slots as u32;
            params.n_threads = options.threads as i32;
            params.n_threads_batch = options.threads as i32;
            params.kv_unified = true;
            params.swa_full = true;
            params.flash_attn_type = if options.flash_attention {
                sys::LLAMA_FLASH_ATTN_TYPE_AUTO
            } else {
                sys::LLAMA_FLASH_ATTN_TYPE_DISABLED
            };
            if let Some(state) = &self.hook_state {
                params.cb_eval = Some(graph::substitute_kernel);
                params.cb_eval_user_data = Arc::as_ptr(state).cast_mut().cast();
            }
            sys::llama_init_from_model(self.weights.as_ptr(), params)
        };
        // SAFETY: the context is live, and both lists have one item, which llama.cpp copies.
        let apply_adapter = |mut adapter| unsafe {
            sys::llama_set_adapters_lora(self.raw, &mut adapter, 1, &mut 1.0) == 0
        };
        match !self.raw.is_null() && self.weights.get_adapter().is_none_or(apply_adapter) {
            true => Ok(()),
            false => Err(create_context_error(cell_count)),
        }
    }

    fn get_raw(&self) -> *mut sys::llama_context {
        assert!(!self.raw.is_null(), "the context failed to grow");
        self.raw
    }

    fn get_memory(&self, slot: usize) -> sys::llama_memory_t {
        assert!(slot < self.options.slots);
        // SAFETY: the context is live.
        unsafe { sys::llama_get_memory(self.get_raw()) }
    }
}

fn create_context_error(cell_count: usize) -> GenerateError {
    GenerateError::Context {
        tokens: cell_count,
        reason: runtime::take_error(),
    }
}

impl Backend for Context {
    fn get_cell_count(&self) -> usize {
        // SAFETY: the context is live.
        unsafe { sys::llama_n_ctx(self.get_raw()) as usize }
    }

    fn grow(&mut self, cell_count: usize) -> Result<(), GenerateError> {
        // SAFETY: the context is live, and at most `state.len()` bytes are written.
        let state = unsafe {
            let mut state = vec![0u8; sys::llama_state_get_size(self.get_raw())];
            let size = sys::llama_state_get_data(self.raw, state.as_mut_ptr(), state.len());
            state.truncate(size);
            state
        };
        self.allocate(cell_count)?;
        // SAFETY: the state comes from a context of the same model and slots.
        match unsafe { sys::llama_state_set_data(self.raw, state.as_ptr(), state.len()) } {
            0 => Err(create_context_error(cell_count)),
            _ => Ok(()),
        }
    }

    fn decode(&mut self, batch: &mut Batch) -> Result<(), GenerateError> {
        let (context, length) = (self.get_raw(), batch.len());
        // SAFETY: the context is live.
        let max_length = unsafe { sys::llama_n_batch(context) } as usize;
        assert!((1..=max_length).contains(&length));
        assert!(
            [
                batch.positions.len(),
                batch.slots.len(),
                batch.needs_logits.len()
            ] == [length; 3]
        );
        assert!((batch.slots.iter()).all(|&slot| (slot as usize) < self.options.slots));
        let row_count = batch.needs_logits.iter().filter(|&&it| it != 0).count();
        assert!(row_count <= self.options.max_batch_rows);
        let mut slot_counts = vec![1; length];
        let mut slots: Vec<_> = batch.slots.iter_mut().map(ptr::from_mut).collect();
        let raw = sys::llama_batch {
            n_tokens: length as i32,
            token: batch.tokens.as_mut_ptr(),
            embd: ptr::null_mut(),
            pos: batch.positions.as_mut_ptr(),
            n_seq_id: slot_counts.as_mut_ptr(),
            seq_id: slots.as_mut_ptr(),
            logits: batch.needs_logits.as_mut_ptr(),
        };
        self.logits = &[];
        runtime::prepare_call();
        // SAFETY: every array has `n_tokens` items, and llama.cpp checks tokens and positions.
        let logits = unsafe {
            if sys::llama_decode(context, raw) != 0 {
                return Err(GenerateError::Decode(runtime::take_error()));
            }
            // This waits for the device, and sorts the rows into batch order.
            sys::llama_get_logits(context)
        };
        if logits.is_null() {
            return Err(GenerateError::NoLogits);
        }
        let token_count = self.weights.token_count();
        // SAFETY: the buffer is writable and has `row_count` rows, and nothing else refers to it.
        let logits = unsafe { std::slice::from_raw_parts_mut(logits, row_count * token_count) };
        for row in logits.chunks_mut(token_count) {
            for &token in self.weights.get_suppressed_tokens() {
                row[token as usize] = f32::NEG_INFINITY;
            }
        }
        self.logits = logits;
        Ok(())
    }

    fn get_logits(&self, row: usize) -> &[f32] {
        let token_count = self.weights.token_count();
        // SAFETY: each method that invalidates the rows takes `&mut self` and resets the pointer.
        let logits = unsafe { &*self.logits };
        &logits[row * token_count..][..token_count]
    }

    fn truncate(&mut self, slot: usize, length: usize) -> bool {
        let start = if length == 0 { -1 } else { length as i32 };
        // SAFETY: the slot is in range.
        unsafe { sys::llama_memory_seq_rm(self.get_memory(slot), slot as i32, start, -1) }
    }

    fn copy_prefix(&mut self, source: usize, destination: usize, end: Option<usize>) {
        assert!(destination < self.options.slots);
        let (memory, end) = (self.get_memory(source), end.map_or(-1, |end| end as i32));
        // SAFETY: both slots are in range, and the cache is unified.
        unsafe { sys::llama_memory_seq_cp(memory, source as i32, destination as i32, 0, end) }
    }

    fn get_first_position(&self, slot: usize) -> usize {
        // SAFETY: the slot is in range.
        unsafe { sys::llama_memory_seq_pos_min(self.get_memory(slot), slot as i32) }.max(0) as usize
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context is live or null, and is not used again.
        unsafe { sys::llama_free(self.raw) }
    }
}
