//! AVX-512 with VNNI: AMD from Zen 4, and Intel's servers from Cascade Lake.
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "each line is an intrinsic, under the trait's contract"
)]

use std::arch::x86_64::*;

use super::simd::Simd;

pub(super) struct Avx512;

impl Simd for Avx512 {
    type Floats = __m512;
    type Words = __m512i;
    const LANES: usize = 16;
    const TOKENS: usize = 6;
    const HEADS: usize = 4;
    const TRANSPOSE_COST: usize = 10;

    #[inline(always)]
    unsafe fn splat(value: f32) -> __m512 {
        _mm512_set1_ps(value)
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> __m512 {
        _mm512_loadu_ps(from)
    }

    #[inline(always)]
    unsafe fn load_f16(from: *const u16) -> __m512 {
        _mm512_cvtph_ps(_mm256_loadu_si256(from.cast()))
    }

    #[inline(always)]
    unsafe fn store(to: *mut f32, values: __m512) {
        _mm512_storeu_ps(to, values)
    }

    #[inline(always)]
    unsafe fn add(a: __m512, b: __m512) -> __m512 {
        _mm512_add_ps(a, b)
    }

    #[inline(always)]
    unsafe fn mul(a: __m512, b: __m512) -> __m512 {
        _mm512_mul_ps(a, b)
    }

    #[inline(always)]
    unsafe fn mul_add(a: __m512, b: __m512, sum: __m512) -> __m512 {
        _mm512_fmadd_ps(a, b, sum)
    }

    #[inline(always)]
    unsafe fn max(a: __m512, b: __m512) -> __m512 {
        _mm512_max_ps(a, b)
    }

    #[inline(always)]
    unsafe fn reduce_max(values: __m512) -> f32 {
        _mm512_reduce_max_ps(values)
    }

    #[inline(always)]
    unsafe fn reduce_sum(values: __m512) -> f32 {
        _mm512_reduce_add_ps(values)
    }

    #[inline(always)]
    unsafe fn round(values: __m512) -> __m512 {
        _mm512_roundscale_ps::<_MM_FROUND_NO_EXC>(values)
    }

    #[inline(always)]
    unsafe fn scale(values: __m512, exponents: __m512, floor: f32) -> __m512 {
        _mm512_maskz_scalef_ps(
            _mm512_cmpneq_ps_mask(exponents, Self::splat(floor)),
            values,
            exponents,
        )
    }

    #[inline(always)]
    unsafe fn sum_within_quads([a, b, c, d]: [__m512; 4]) -> __m512 {
        let ab = _mm512_add_ps(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
        let cd = _mm512_add_ps(_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
        _mm512_add_ps(
            _mm512_shuffle_ps::<0x44>(ab, cd),
            _mm512_shuffle_ps::<0xEE>(ab, cd),
        )
    }

    #[inline(always)]
    unsafe fn sum_across_quads([a, b, c, d]: [__m512; 4]) -> __m512 {
        sum_pairs(sum_pairs(a, b), sum_pairs(c, d))
    }

    #[inline(always)]
    unsafe fn splat_word(word: u32) -> __m512i {
        _mm512_set1_epi32(word as i32)
    }

    #[inline(always)]
    unsafe fn and(a: __m512i, b: __m512i) -> __m512i {
        _mm512_and_si512(a, b)
    }

    #[inline(always)]
    unsafe fn xor(a: __m512i, b: __m512i) -> __m512i {
        _mm512_xor_si512(a, b)
    }

    #[inline(always)]
    unsafe fn add_words(a: __m512i, b: __m512i) -> __m512i {
        _mm512_add_epi32(a, b)
    }

    #[inline(always)]
    unsafe fn mul_words(a: __m512i, b: __m512i) -> __m512i {
        _mm512_mullo_epi32(a, b)
    }

    #[inline(always)]
    unsafe fn shift_left(words: __m512i, bits: usize) -> __m512i {
        _mm512_sllv_epi32(words, Self::splat_word(bits as u32))
    }

    #[inline(always)]
    unsafe fn shift_right(words: __m512i, bits: usize) -> __m512i {
        _mm512_srav_epi32(words, Self::splat_word(bits as u32))
    }

    #[inline(always)]
    unsafe fn load_transposed(first: *const u8, stride: usize) -> [__m512i; 4] {
        let mut rows = [_mm512_setzero_si512(); 4];
        for (row, vector) in rows.iter_mut().enumerate() {
            let pointer = first.add(row * stride);
            let low = _mm256_loadu2_m128i(pointer.add(4 * stride).cast(), pointer.cast());
            let high = _mm256_loadu2_m128i(
                pointer.add(12 * stride).cast(),
                pointer.add(8 * stride).cast(),
            );
            *vector = _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high);
        }
        transpose(rows)
    }

    #[inline(always)]
    unsafe fn to_floats(words: __m512i) -> __m512 {
        _mm512_cvtepi32_ps(words)
    }
}

/// In each 128 bits, vector `i` of the result has word `i` of `a`, `b`, `c` and `d`.
#[inline(always)]
unsafe fn transpose([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
    let low = (_mm512_unpacklo_epi32(a, b), _mm512_unpacklo_epi32(c, d));
    let high = (_mm512_unpackhi_epi32(a, b), _mm512_unpackhi_epi32(c, d));
    [
        _mm512_unpacklo_epi64(low.0, low.1),
        _mm512_unpackhi_epi64(low.0, low.1),
        _mm512_unpacklo_epi64(high.0, high.1),
        _mm512_unpackhi_epi64(high.0, high.1),
    ]
}

/// The sums of adjacent quads of `a`, then of `b`.
#[inline(always)]
unsafe fn sum_pairs(a: __m512, b: __m512) -> __m512 {
    _mm512_add_ps(
        _mm512_shuffle_f32x4::<0x88>(a, b),
        _mm512_shuffle_f32x4::<0xDD>(a, b),
    )
}
