//! An allocator that counts bytes while it is switched on, and otherwise costs one branch.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

pub struct Counting<A> {
    inner: A,
    on: AtomicBool,
    held: AtomicIsize,
}

impl<A> Counting<A> {
    pub const fn new(inner: A) -> Counting<A> {
        Counting {
            inner,
            on: AtomicBool::new(false),
            held: AtomicIsize::new(0),
        }
    }

    /// The bytes allocated less those freed since the first call, which switches counting on.
    pub fn held(&self) -> isize {
        self.on.store(true, Relaxed);
        self.held.load(Relaxed)
    }

    fn count(&self, allocated: usize, freed: usize) {
        if self.on.load(Relaxed) {
            let change = allocated.cast_signed() - freed.cast_signed();
            self.held.fetch_add(change, Relaxed);
        }
    }
}

// SAFETY: each call goes to the inner allocator unchanged.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Counting<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.count(layout.size(), 0);
        unsafe { self.inner.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.count(layout.size(), 0);
        unsafe { self.inner.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.count(size, layout.size());
        unsafe { self.inner.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.count(0, layout.size());
        unsafe { self.inner.dealloc(pointer, layout) }
    }
}
