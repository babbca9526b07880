//! Inputs to signed bytes, with one scale for each block.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::avx2::Avx2;
use super::dot_product::DotProduct;
use super::simd::Simd;
use super::unpack::{ExtraParameter, Packing};
use crate::format::InputBlock;

/// # Safety
/// As for `Simd`, and `inputs` points to a whole block.
#[inline(always)]
pub(super) unsafe fn quantize<D: DotProduct, P: Packing>(inputs: *const f32) -> InputBlock {
    type V = Avx2;
    // SAFETY: by this function's contract.
    unsafe {
        let (mut floats, mut magnitudes) = ([V::splat(0.0); 4], V::splat(0.0));
        for (index, floats) in floats.iter_mut().enumerate() {
            *floats = V::load(inputs.add(index * V::LANES));
            magnitudes = V::max(magnitudes, _mm256_andnot_ps(V::splat(-0.0), *floats));
        }
        let max_magnitude = V::reduce_max(magnitudes);
        let scale = max_magnitude * (1.0 / 127.0);
        let factor = if max_magnitude > 1e-30 {
            127.0 / max_magnitude
        } else {
            0.0
        };
        let mut integers = [_mm256_setzero_si256(); 4];
        for (integers, floats) in integers.iter_mut().zip(floats) {
            *integers = _mm256_cvtps_epi32(V::mul(floats, V::splat(factor)));
        }
        let [a, b, c, d] = integers;
        let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
        // Packing works within each half of a vector, and so shuffles the words.
        let bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        let pairs = _mm256_hadd_epi32(V::add_words(a, b), V::add_words(c, d));
        let [low, high]: [__m128i; 2] = transmute(pairs);
        // The sums of each word's first two inputs and of its last two, in each half of the block.
        let [low_pair, high_pair, upper_low_pair, upper_high_pair]: [i32; 4] =
            transmute(_mm_add_epi32(low, high));
        let pack_initial_sum = |low_pair, high_pair| {
            D::pack_initial_sum(-P::ZERO_POINT * low_pair, -P::ZERO_POINT * high_pair)
        };
        InputBlock {
            values: transmute::<__m256i, [u32; 8]>(bytes),
            scale,
            sum: scale * (low_pair + high_pair + upper_low_pair + upper_high_pair) as f32,
            initial_sums: match P::EXTRA {
                ExtraParameter::Scale => [
                    pack_initial_sum(low_pair, high_pair),
                    pack_initial_sum(upper_low_pair, upper_high_pair),
                ],
                _ => [
                    pack_initial_sum(low_pair + upper_low_pair, high_pair + upper_high_pair),
                    0,
                ],
            },
        }
    }
}
