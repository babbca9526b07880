//! Vector kernels for the two operations that dominate a language model's forward pass on a CPU.
//!
//! - A [`Product`] of quantised weights and many tokens. A tile of rows is unpacked and
//!   transposed in the CPU cache, so that one instruction processes many rows and no horizontal sum
//!   is needed. The weights keep their GGUF layout.
//! - [`Attention`] over a cache that many sequences share. Each token visits only the cells that
//!   its mask allows, so its cost is independent of the other sequences.
//!
//! The caller provides the threads: each calls the same method with its own [`Thread`]. A result
//! does not depend on their number. The tests compare both kernels with scalar references.

#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

mod barrier;
mod format;
mod instruction_set;
mod operation;
mod thread;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::cell::UnsafeCell;

pub use format::Format;
pub use operation::{Attention, Heads, Product};
pub use thread::Thread;

use barrier::Barrier;
use format::{BLOCK_SIZE, InputBlock};
use instruction_set::InstructionSet;

/// The kernels for this processor, and the memory that the threads of one operation share.
pub struct Kernels {
    set: InstructionSet,
    /// Thread 0 resizes the vector; all threads write its elements through shared references.
    inputs: UnsafeCell<Vec<UnsafeCell<InputBlock>>>,
    barrier: Barrier,
}

// SAFETY: only `multiply` touches `inputs`, in steps that its barrier keeps apart.
unsafe impl Sync for Kernels {}

impl Kernels {
    /// The fastest kernels that this processor can run.
    pub fn detect() -> Option<Kernels> {
        Kernels::all().next()
    }

    /// Every set of kernels that this processor can run, the fastest first.
    pub fn all() -> impl Iterator<Item = Kernels> {
        #[cfg(target_arch = "x86_64")]
        let sets = x86::detect();
        #[cfg(not(target_arch = "x86_64"))]
        let sets = Vec::new();
        sets.into_iter().map(|set| Kernels {
            set,
            inputs: UnsafeCell::default(),
            barrier: Barrier::default(),
        })
    }

    /// The instruction set.
    pub fn name(&self) -> &'static str {
        self.set.name
    }

    /// The fixed cost of a product, in token equivalents. It is mostly memory latency, so it is
    /// larger for a faster instruction set.
    pub fn overhead(&self) -> f32 {
        self.set.overhead
    }

    /// # Safety
    /// `product` is supported, and its arrays have its sizes. All of `thread.count` threads call
    /// this at once with the same product, and each has returned before the next product starts.
    pub unsafe fn multiply(&self, product: &Product, thread: Thread) {
        let blocks = product.tokens * product.columns / BLOCK_SIZE;
        if blocks == 0 {
            return;
        }
        let inputs = self.inputs.get();
        // SAFETY: the vector grows only while all threads are between these two barriers, and the
        // kernel keeps its own writes and reads apart.
        unsafe {
            if (*inputs).len() < blocks {
                self.barrier.wait(thread.count);
                if thread.index == 0 {
                    (*inputs).resize_with(blocks, UnsafeCell::default);
                }
                self.barrier.wait(thread.count);
            }
            let input_blocks = UnsafeCell::raw_get((*inputs).as_ptr());
            (self.set.multiply)(product, input_blocks, &self.barrier, thread);
        }
    }

    /// # Safety
    /// `attention` is supported, and its arrays have its sizes. Each of `thread.count` threads
    /// calls this once with it.
    pub unsafe fn attend(&self, attention: &Attention, thread: Thread) {
        // SAFETY: by this function's contract; the processor has the set's instructions.
        unsafe { (self.set.attend)(attention, thread) }
    }
}
