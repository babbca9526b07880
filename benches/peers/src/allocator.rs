//! The global allocator of this program.

use std::alloc::System;

use crate::counting::Counting;

#[global_allocator]
pub static ALLOCATOR: Counting<System> = Counting::new(System);
