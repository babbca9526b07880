//! Quantised weights times quantised inputs, two vectors of rows by a few tokens at a time.

use std::arch::x86_64::{__m512i, _MM_HINT_T0, _mm_prefetch};
use std::cell::RefCell;

use super::dot_product::DotProduct;
use super::quantize::quantize;
use super::simd::Simd;
use super::unpack::{
    Blocks, Bytes, ExtraParameter, GroupedNibbles, GroupedSixes, Nibbles, Packing, Rows,
    TransposedBlock,
};
use crate::barrier::Barrier;
use crate::format::{BLOCK_SIZE, Format, InputBlock};
use crate::{Product, Thread};

thread_local! {
    /// The buffer for one tile's transposed blocks.
    static TILE: RefCell<Vec<__m512i>> = const { RefCell::new(Vec::new()) };
}

/// # Safety
/// As for `Kernels::multiply` and `Simd`. All threads have the same barrier, and the same
/// `inputs`, with capacity for the product's inputs.
#[inline(always)]
pub(super) unsafe fn multiply<Wide: DotProduct, D: DotProduct>(
    product: &Product,
    inputs: *mut InputBlock,
    barrier: &Barrier,
    thread: Thread,
) {
    let shared_state = (inputs, barrier, thread);
    // SAFETY: by this function's contract.
    unsafe {
        match product.format {
            Format::Q4_0 => multiply_as::<D, Nibbles<false>>(product, shared_state),
            Format::Q5_0 => multiply_as::<D, Nibbles<true>>(product, shared_state),
            Format::Q8_0 if Wide::SIGNED => multiply_as::<Wide, Bytes<0>>(product, shared_state),
            Format::Q8_0 => multiply_as::<Wide, Bytes<128>>(product, shared_state),
            Format::Q4K => multiply_as::<D, GroupedNibbles<false>>(product, shared_state),
            Format::Q5K => multiply_as::<D, GroupedNibbles<true>>(product, shared_state),
            Format::Q6K => multiply_as::<D, GroupedSixes>(product, shared_state),
        }
    }
}

#[inline(always)]
unsafe fn multiply_as<D: DotProduct, P: Packing>(
    product: &Product,
    (inputs, barrier, thread): (*mut InputBlock, &Barrier, Thread),
) {
    // SAFETY: each thread writes its own partition of the inputs, and all read only after the
    // barrier.
    unsafe {
        for block in thread.partition(product.tokens * product.columns / BLOCK_SIZE) {
            let quantized = quantize::<D, P>(product.inputs.add(block * BLOCK_SIZE));
            inputs.add(block).write(quantized);
        }
        barrier.wait(thread.count);
        multiply_tiles::<D::Simd, D, P>(product, inputs, thread);
    }
}

#[inline(always)]
unsafe fn multiply_tiles<V: Simd, D: DotProduct<Simd = V>, P: Packing>(
    product: &Product,
    inputs: *const InputBlock,
    thread: Thread,
) {
    let (tile_rows, blocks) = (2 * V::LANES, product.columns / BLOCK_SIZE);
    let (group_weights, group_bytes) = P::FORMAT.group();
    let (groups, group_blocks) = (product.columns / group_weights, group_weights / BLOCK_SIZE);
    let (stride, chunk_count) = (groups * group_bytes, product.tokens.div_ceil(V::TOKENS));
    // Prefetch the next tile at a constant rate while this one is processed.
    let lines = (tile_rows * group_bytes).div_ceil(64);
    let lines_per_transpose =
        (lines * V::TRANSPOSE_COST).div_ceil(2 * (V::TRANSPOSE_COST + product.tokens));
    let lines_per_chunk = lines
        .saturating_sub(2 * lines_per_transpose)
        .div_ceil(chunk_count * group_blocks);
    let mut buffer = TILE.take();
    buffer.reserve((2 * blocks * size_of::<TransposedBlock<V>>()).div_ceil(size_of::<__m512i>()));
    let tile = buffer.as_mut_ptr().cast::<TransposedBlock<V>>();
    for index in thread.partition(product.rows / tile_rows) {
        let row = index * tile_rows;
        // SAFETY: the tile's rows and each chunk's tokens are inside the product.
        unsafe {
            let weights = product.weights.add(row * stride);
            let mut prefetcher = Prefetcher {
                next: weights.add(tile_rows * stride).cast(),
                end: weights.wrapping_add(2 * tile_rows * stride).cast(),
                lines: lines_per_transpose,
            };
            for group in 0..groups {
                for half in 0..2 {
                    prefetcher.step();
                    let first = weights.add(half * V::LANES * stride + group * group_bytes);
                    let transposed = Blocks(tile.add(2 * group * group_blocks + half));
                    P::unpack::<V>(Rows { first, stride }, transposed);
                }
            }
            prefetcher.lines = lines_per_chunk;
            let mut token = 0;
            for remaining_chunks in (1..=chunk_count).rev() {
                let tokens = (product.tokens - token).div_ceil(remaining_chunks);
                let chunk = TokenChunk::<D> {
                    tile,
                    blocks,
                    inputs: inputs.add(token * blocks),
                    outputs: product.outputs.add(token * product.rows + row),
                    output_stride: product.rows,
                };
                match tokens.min(V::TOKENS) {
                    1 => chunk.multiply::<P, 1>(&mut prefetcher),
                    2 => chunk.multiply::<P, 2>(&mut prefetcher),
                    3 => chunk.multiply::<P, 3>(&mut prefetcher),
                    4 => chunk.multiply::<P, 4>(&mut prefetcher),
                    5 => chunk.multiply::<P, 5>(&mut prefetcher),
                    _ => chunk.multiply::<P, 6>(&mut prefetcher),
                }
                token += tokens;
            }
        }
    }
    TILE.set(buffer);
}

struct Prefetcher {
    next: *const i8,
    end: *const i8,
    lines: usize,
}

impl Prefetcher {
    #[inline(always)]
    fn step(&mut self) {
        if self.next < self.end {
            for _ in 0..self.lines {
                // SAFETY: a prefetch never faults, and every x86-64 processor has it.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(self.next) };
                self.next = self.next.wrapping_add(64);
            }
        }
    }
}

/// A tile, and a few tokens to multiply it by.
struct TokenChunk<D: DotProduct> {
    tile: *const TransposedBlock<D::Simd>,
    blocks: usize,
    inputs: *const InputBlock,
    outputs: *mut f32,
    output_stride: usize,
}

impl<V: Simd, D: DotProduct<Simd = V>> TokenChunk<D> {
    #[inline(always)]
    unsafe fn multiply<P: Packing, const TOKENS: usize>(&self, prefetcher: &mut Prefetcher) {
        // SAFETY: the tile is filled, and the chunk has `TOKENS` rows of inputs and of outputs.
        unsafe {
            let mut sums = [[V::splat(0.0); 2]; TOKENS];
            for block in 0..self.blocks {
                prefetcher.step();
                let transposed = [self.tile.add(2 * block), self.tile.add(2 * block + 1)];
                let mut inputs = [&*self.inputs; TOKENS];
                for (token, inputs) in inputs.iter_mut().enumerate() {
                    *inputs = &*self.inputs.add(token * self.blocks + block);
                }
                if P::EXTRA == ExtraParameter::Scale {
                    add_part::<V, D, P, TOKENS>(&mut sums, transposed, inputs, Some(0));
                    add_part::<V, D, P, TOKENS>(&mut sums, transposed, inputs, Some(1));
                } else {
                    add_part::<V, D, P, TOKENS>(&mut sums, transposed, inputs, None);
                }
            }
            for (token, [low, high]) in sums.into_iter().enumerate() {
                V::store(self.outputs.add(token * self.output_stride), low);
                V::store(
                    self.outputs.add(token * self.output_stride + V::LANES),
                    high,
                );
            }
        }
    }
}

/// Adds the products of one block, or of its first or second 16 weights.
#[inline(always)]
unsafe fn add_part<V: Simd, D: DotProduct<Simd = V>, P: Packing, const TOKENS: usize>(
    sums: &mut [[V::Floats; 2]; TOKENS],
    transposed: [*const TransposedBlock<V>; 2],
    inputs: [&InputBlock; TOKENS],
    part: Option<usize>,
) {
    // SAFETY: the blocks are filled, with `extra` where the format has one.
    unsafe {
        let mut dots = [[V::splat_word(0); 2]; TOKENS];
        for (dots, inputs) in dots.iter_mut().zip(inputs) {
            *dots = [V::splat_word(inputs.initial_sums[part.unwrap_or(0)] as u32); 2];
        }
        for word in part.map_or(0..8, |part| 4 * part..4 * part + 4) {
            for (dots, inputs) in dots.iter_mut().zip(inputs) {
                let input_word = V::splat_word(inputs.values[word]);
                for (dot, transposed) in dots.iter_mut().zip(transposed) {
                    *dot = D::add(*dot, (*transposed).words[word], input_word);
                }
            }
        }
        for (half, transposed) in transposed.into_iter().enumerate() {
            let scale = if part == Some(1) {
                (*transposed).extra
            } else {
                (*transposed).scale
            };
            for ((sums, dots), inputs) in sums.iter_mut().zip(dots).zip(inputs) {
                let product = V::mul(V::to_floats(D::finish(dots[half])), scale);
                sums[half] = V::mul_add(product, V::splat(inputs.scale), sums[half]);
                if P::EXTRA == ExtraParameter::Shift {
                    sums[half] = V::mul_add((*transposed).extra, V::splat(inputs.sum), sums[half]);
                }
            }
        }
    }
}
