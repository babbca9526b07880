//! The entry points that are compiled for each instruction set.

use crate::barrier::Barrier;
use crate::format::InputBlock;
use crate::{Attention, Product, Thread};

/// One instruction set's kernels.
pub(crate) struct InstructionSet {
    pub name: &'static str,
    pub overhead: f32,
    pub multiply: unsafe fn(&Product, *mut InputBlock, &Barrier, Thread),
    pub attend: unsafe fn(&Attention, Thread),
}
