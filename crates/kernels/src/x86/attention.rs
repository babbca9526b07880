//! Attention over the cells that are unmasked for a token, for a few heads that share keys and
//! values.

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::f32::consts::{LN_2, LOG2_E};

use super::simd::Simd;
use crate::{Attention, Thread};

const MINUS_INFINITY: u16 = 0xFC00;

/// One token's unmasked cells, padded to whole vectors with masked copies of the first.
#[derive(Default)]
struct VisibleCells {
    cells: Vec<u32>,
    biases: Vec<u16>,
    /// By vector of cells, then head: scores, and later their exponentials.
    scores: Vec<f32>,
}

thread_local! {
    static VISIBLE: RefCell<VisibleCells> = RefCell::default();
}

/// # Safety
/// As for `Kernels::attend` and `Simd`.
#[inline(always)]
pub(super) unsafe fn attend<V: Simd>(attention: &Attention, thread: Thread) {
    let kv_head_count = attention.keys.count;
    let group_size = attention.queries.count / kv_head_count;
    let mut visible = VISIBLE.take();
    let mut loaded_token = None;
    for task in 0..attention.tokens * kv_head_count {
        let (token, kv_head) = (task / kv_head_count, task % kv_head_count);
        // Assign work round-robin, since later tokens attend to more cells; by token if there are
        // enough.
        let work_index = if attention.tokens >= 4 * thread.count {
            token
        } else {
            task
        };
        if work_index % thread.count != thread.index {
            continue;
        }
        // SAFETY: the token and the heads are in range.
        unsafe {
            if loaded_token.replace(token) != Some(token) {
                let mask = attention.mask.add(token * attention.mask_stride);
                visible.load_mask(std::slice::from_raw_parts(mask, attention.cells));
            }
            for head_offset in (0..group_size).step_by(V::HEADS) {
                let task = Task {
                    attention,
                    token,
                    kv_head,
                    first_head: kv_head * group_size + head_offset,
                };
                match V::HEADS.min(group_size - head_offset) {
                    1 => task.run::<V, 1>(&mut visible),
                    2 => task.run::<V, 2>(&mut visible),
                    3 => task.run::<V, 3>(&mut visible),
                    _ => task.run::<V, 4>(&mut visible),
                }
            }
        }
    }
    VISIBLE.set(visible);
}

impl VisibleCells {
    #[target_feature(enable = "avx2")]
    fn load_mask(&mut self, mask: &[u16]) {
        self.cells.clear();
        self.biases.clear();
        let (chunks, rest) = mask.as_chunks::<16>();
        let mut last = [MINUS_INFINITY; 16];
        last[..rest.len()].copy_from_slice(rest);
        for (biases, start) in chunks.iter().chain([&last]).zip((0..).step_by(16)) {
            // SAFETY: a chunk is one vector.
            let loaded = unsafe { _mm256_loadu_si256(biases.as_ptr().cast()) };
            let masked = _mm256_cmpeq_epi16(loaded, _mm256_set1_epi16(MINUS_INFINITY as i16));
            // Each cell has two bits, of which one is kept.
            let mut visible_bits = !_mm256_movemask_epi8(masked) & 0x5555_5555;
            if visible_bits == 0x5555_5555 {
                self.cells.extend(start..start + 16);
                self.biases.extend_from_slice(biases);
                continue;
            }
            while visible_bits != 0 {
                let cell = visible_bits.trailing_zeros() / 2;
                self.cells.push(start + cell);
                self.biases.push(biases[cell as usize]);
                visible_bits &= visible_bits - 1;
            }
        }
        if let Some(&first_cell) = self.cells.first() {
            self.cells
                .resize(self.cells.len().next_multiple_of(16), first_cell);
            self.biases.resize(self.cells.len(), MINUS_INFINITY);
        }
        self.scores.reserve(4 * self.cells.len());
    }
}

/// One token's heads from `first_head` on, which use the keys and values of head `kv_head`.
struct Task<'a> {
    attention: &'a Attention,
    token: usize,
    kv_head: usize,
    first_head: usize,
}

// SAFETY, for each function here: the token, the heads and the listed cells are in range, a head
// is a whole number of four vectors, and `scores` has capacity for up to 4 heads.
impl Task<'_> {
    #[inline(always)]
    unsafe fn run<V: Simd, const HEADS: usize>(&self, visible: &mut VisibleCells) {
        unsafe {
            let scores = visible.scores.as_mut_ptr();
            let max_scores = self.compute_scores::<V, HEADS>(visible, scores);
            let mut normalizers = [0.0; HEADS];
            for head in 0..HEADS {
                let offset = V::splat(-V::reduce_max(max_scores[head]));
                let mut weight_sums = V::splat(0.0);
                for cell in (0..visible.cells.len()).step_by(V::LANES) {
                    let position = scores.add(cell * HEADS + head * V::LANES);
                    let weights = exp::<V>(V::add(V::load(position), offset));
                    V::store(position, weights);
                    weight_sums = V::add(weight_sums, weights);
                }
                // The total is at least 1, unless no cell is visible.
                normalizers[head] = 1.0 / V::reduce_sum(weight_sums).max(0.5);
            }
            self.accumulate_values::<V, HEADS>(&visible.cells, scores, normalizers);
        }
    }

    /// Writes the scores, and returns each head's maximum in each lane.
    #[inline(always)]
    unsafe fn compute_scores<V: Simd, const HEADS: usize>(
        &self,
        visible: &VisibleCells,
        scores: *mut f32,
    ) -> [V::Floats; HEADS] {
        let Attention {
            queries,
            keys,
            head_size,
            scale,
            ..
        } = self.attention;
        unsafe {
            let query = queries
                .data
                .add(self.token * queries.row_stride + self.first_head * queries.head_stride);
            let key = keys.data.add(self.kv_head * keys.head_stride);
            let mut max_scores = [V::splat(f32::MIN); HEADS];
            for start in (0..visible.cells.len()).step_by(V::LANES) {
                let mut quads = [[V::splat(0.0); 4]; HEADS];
                for quad in 0..V::LANES / 4 {
                    let mut rows = [key; 4];
                    for (cell, row) in rows.iter_mut().enumerate() {
                        *row = key.add(
                            *visible.cells.get_unchecked(start + 4 * quad + cell) as usize
                                * keys.row_stride,
                        );
                    }
                    let mut dots = [[V::splat(0.0); 4]; HEADS];
                    for part in 0..head_size / (4 * V::LANES) {
                        for vector in 0..4 {
                            let position = (4 * part + vector) * V::LANES;
                            for (cell, row) in rows.iter().enumerate() {
                                let key = V::load_f16(row.add(position));
                                for (head, dots) in dots.iter_mut().enumerate() {
                                    let query =
                                        V::load(query.add(head * queries.head_stride + position));
                                    dots[cell] = V::mul_add(query, key, dots[cell]);
                                }
                            }
                        }
                    }
                    for (quads, dots) in quads.iter_mut().zip(dots) {
                        quads[quad] = V::sum_within_quads(dots);
                    }
                }
                let biases = V::load_f16(visible.biases.as_ptr().add(start));
                for head in 0..HEADS {
                    let scored =
                        V::mul_add(V::sum_across_quads(quads[head]), V::splat(*scale), biases);
                    max_scores[head] = V::max(max_scores[head], scored);
                    V::store(scores.add(start * HEADS + head * V::LANES), scored);
                }
            }
            max_scores
        }
    }

    /// Writes each head's sum of the values by their weights, times its normaliser.
    #[inline(always)]
    unsafe fn accumulate_values<V: Simd, const HEADS: usize>(
        &self,
        cells: &[u32],
        weights: *const f32,
        normalizers: [f32; HEADS],
    ) {
        let Attention {
            queries,
            values,
            outputs,
            head_size,
            ..
        } = self.attention;
        unsafe {
            let outputs = outputs.add((self.token * queries.count + self.first_head) * head_size);
            for part in (0..*head_size).step_by(4 * V::LANES) {
                let value = values.data.add(self.kv_head * values.head_stride + part);
                let mut sums = [[V::splat(0.0); 4]; HEADS];
                for (chunk, cells) in cells.chunks_exact(V::LANES).enumerate() {
                    for (lane, &cell) in cells.iter().enumerate() {
                        let row = value.add(cell as usize * values.row_stride);
                        for vector in 0..4 {
                            let value = V::load_f16(row.add(vector * V::LANES));
                            for (head, sums) in sums.iter_mut().enumerate() {
                                let weight = V::splat(
                                    *weights.add((chunk * HEADS + head) * V::LANES + lane),
                                );
                                sums[vector] = V::mul_add(weight, value, sums[vector]);
                            }
                        }
                    }
                }
                for (head, sums) in sums.into_iter().enumerate() {
                    for (vector, sum) in sums.into_iter().enumerate() {
                        V::store(
                            outputs.add(head * head_size + part + vector * V::LANES),
                            V::mul(sum, V::splat(normalizers[head])),
                        );
                    }
                }
            }
        }
    }
}

/// `e^x` for `x <= 0`, as `2^n` times a Taylor series of the rest. Below `2^FLOOR` it is 0.
#[inline(always)]
unsafe fn exp<V: Simd>(x: V::Floats) -> V::Floats {
    const FLOOR: f32 = -80.0;
    // SAFETY: the caller has the instructions.
    unsafe {
        let x = V::max(V::splat(FLOOR * LN_2), x);
        let n = V::round(V::mul(x, V::splat(LOG2_E)));
        let rest = V::mul_add(n, V::splat(-LN_2), x);
        let mut series = V::splat(1.0 / 720.0);
        for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = V::mul_add(series, rest, V::splat(coefficient));
        }
        V::scale(series, n, FLOOR)
    }
}
