//! AVX2: vectors of 256 bits.
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "each line is an intrinsic, under the trait's contract"
)]

use std::arch::x86_64::*;

use super::simd::Simd;

pub(super) struct Avx2;

impl Simd for Avx2 {
    type Floats = __m256;
    type Words = __m256i;
    const LANES: usize = 8;
    const TOKENS: usize = 4;
    const HEADS: usize = 3;
    const TRANSPOSE_COST: usize = 1;

    #[inline(always)]
    unsafe fn splat(value: f32) -> __m256 {
        _mm256_set1_ps(value)
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> __m256 {
        _mm256_loadu_ps(from)
    }

    #[inline(always)]
    unsafe fn load_f16(from: *const u16) -> __m256 {
        _mm256_cvtph_ps(_mm_loadu_si128(from.cast()))
    }

    #[inline(always)]
    unsafe fn store(to: *mut f32, values: __m256) {
        _mm256_storeu_ps(to, values)
    }

    #[inline(always)]
    unsafe fn add(a: __m256, b: __m256) -> __m256 {
        _mm256_add_ps(a, b)
    }

    #[inline(always)]
    unsafe fn mul(a: __m256, b: __m256) -> __m256 {
        _mm256_mul_ps(a, b)
    }

    #[inline(always)]
    unsafe fn mul_add(a: __m256, b: __m256, sum: __m256) -> __m256 {
        _mm256_fmadd_ps(a, b, sum)
    }

    #[inline(always)]
    unsafe fn max(a: __m256, b: __m256) -> __m256 {
        _mm256_max_ps(a, b)
    }

    #[inline(always)]
    unsafe fn reduce_max(values: __m256) -> f32 {
        let quad = _mm_max_ps(
            _mm256_castps256_ps128(values),
            _mm256_extractf128_ps::<1>(values),
        );
        let two = _mm_max_ps(quad, _mm_movehl_ps(quad, quad));
        _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
    }

    #[inline(always)]
    unsafe fn reduce_sum(values: __m256) -> f32 {
        let quad = _mm_add_ps(
            _mm256_castps256_ps128(values),
            _mm256_extractf128_ps::<1>(values),
        );
        let two = _mm_add_ps(quad, _mm_movehl_ps(quad, quad));
        _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
    }

    #[inline(always)]
    unsafe fn round(values: __m256) -> __m256 {
        _mm256_round_ps::<_MM_FROUND_NO_EXC>(values)
    }

    #[inline(always)]
    unsafe fn scale(values: __m256, exponents: __m256, floor: f32) -> __m256 {
        let biased = _mm256_add_epi32(_mm256_cvtps_epi32(exponents), _mm256_set1_epi32(127));
        let powers = _mm256_castsi256_ps(_mm256_slli_epi32::<23>(biased));
        _mm256_and_ps(
            _mm256_mul_ps(values, powers),
            _mm256_cmp_ps::<_CMP_NEQ_UQ>(exponents, Self::splat(floor)),
        )
    }

    #[inline(always)]
    unsafe fn sum_within_quads([a, b, c, d]: [__m256; 4]) -> __m256 {
        let ab = _mm256_add_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let cd = _mm256_add_ps(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        _mm256_add_ps(
            _mm256_shuffle_ps::<0x44>(ab, cd),
            _mm256_shuffle_ps::<0xEE>(ab, cd),
        )
    }

    #[inline(always)]
    unsafe fn sum_across_quads([a, b, ..]: [__m256; 4]) -> __m256 {
        _mm256_add_ps(
            _mm256_permute2f128_ps::<0x20>(a, b),
            _mm256_permute2f128_ps::<0x31>(a, b),
        )
    }

    #[inline(always)]
    unsafe fn splat_word(word: u32) -> __m256i {
        _mm256_set1_epi32(word as i32)
    }

    #[inline(always)]
    unsafe fn and(a: __m256i, b: __m256i) -> __m256i {
        _mm256_and_si256(a, b)
    }

    #[inline(always)]
    unsafe fn xor(a: __m256i, b: __m256i) -> __m256i {
        _mm256_xor_si256(a, b)
    }

    #[inline(always)]
    unsafe fn add_words(a: __m256i, b: __m256i) -> __m256i {
        _mm256_add_epi32(a, b)
    }

    #[inline(always)]
    unsafe fn mul_words(a: __m256i, b: __m256i) -> __m256i {
        _mm256_mullo_epi32(a, b)
    }

    #[inline(always)]
    unsafe fn shift_left(words: __m256i, bits: usize) -> __m256i {
        _mm256_sllv_epi32(words, Self::splat_word(bits as u32))
    }

    #[inline(always)]
    unsafe fn shift_right(words: __m256i, bits: usize) -> __m256i {
        _mm256_srav_epi32(words, Self::splat_word(bits as u32))
    }

    #[inline(always)]
    unsafe fn load_transposed(first: *const u8, stride: usize) -> [__m256i; 4] {
        let mut rows = [_mm256_setzero_si256(); 4];
        for (row, vector) in rows.iter_mut().enumerate() {
            let pointer = first.add(row * stride);
            *vector = _mm256_loadu2_m128i(pointer.add(4 * stride).cast(), pointer.cast());
        }
        transpose(rows)
    }

    #[inline(always)]
    unsafe fn to_floats(words: __m256i) -> __m256 {
        _mm256_cvtepi32_ps(words)
    }
}

/// In each 128 bits, vector `i` of the result has word `i` of `a`, `b`, `c` and `d`.
#[inline(always)]
unsafe fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let low = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
    let high = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
    [
        _mm256_unpacklo_epi64(low.0, low.1),
        _mm256_unpackhi_epi64(low.0, low.1),
        _mm256_unpacklo_epi64(high.0, high.1),
        _mm256_unpackhi_epi64(high.0, high.1),
    ]
}
