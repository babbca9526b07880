//! Integer dot products of a vector of weight rows and one token's inputs.
//!
//! All are exact, so every instruction set gives the same product.
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "each line is an intrinsic, under the trait's contract"
)]

use std::arch::asm;
use std::arch::x86_64::*;

use super::avx2::Avx2;
use super::avx512::Avx512;
use super::simd::Simd;

pub(super) type Words<D> = <<D as DotProduct>::Simd as Simd>::Words;

/// Running dot products, one in each lane.
///
/// # Safety
/// As for [`Simd`].
pub(super) trait DotProduct {
    type Simd: Simd;
    /// Whether the weights are signed bytes, and not unsigned ones.
    const SIGNED: bool = false;

    /// An accumulator lane initialised with `low_pair` for the first two weights of every word, and
    /// `high_pair` for the other two.
    #[inline(always)]
    fn pack_initial_sum(low_pair: i32, high_pair: i32) -> i32 {
        low_pair + high_pair
    }

    /// Adds to each lane the dot product of its four weights and its four inputs.
    unsafe fn add(dots: Words<Self>, weights: Words<Self>, inputs: Words<Self>) -> Words<Self>;

    /// Each lane as one number.
    #[inline(always)]
    unsafe fn finish(dots: Words<Self>) -> Words<Self> {
        dots
    }
}

/// The AVX-512 VNNI instruction.
pub(super) struct Vnni512;

impl DotProduct for Vnni512 {
    type Simd = Avx512;

    #[inline(always)]
    unsafe fn add(dots: __m512i, weights: __m512i, inputs: __m512i) -> __m512i {
        _mm512_dpbusd_epi32(dots, weights, inputs)
    }
}

/// AVX-VNNI, in 256 bits, as in Intel's laptops from Alder Lake.
pub(super) struct Vnni256;

impl DotProduct for Vnni256 {
    type Simd = Avx2;

    #[inline(always)]
    unsafe fn add(dots: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
        _mm256_dpbusd_avx_epi32(dots, weights, inputs)
    }
}

/// Plain AVX2, for weights of up to 6 bits: a lane is two sums of 16 bits. Partial sums may wrap,
/// but the final sums fit, since each has at most 16 products of 16 and 127, or 8 of 32
/// and 127.
pub(super) struct Avx2Narrow;

impl DotProduct for Avx2Narrow {
    type Simd = Avx2;

    #[inline(always)]
    fn pack_initial_sum(low_pair: i32, high_pair: i32) -> i32 {
        (low_pair & 0xFFFF) | (high_pair << 16)
    }

    #[inline(always)]
    unsafe fn add(dots: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
        let pairs = _mm256_maddubs_epi16(weights, inputs);
        prevent_reassociation(_mm256_add_epi16(dots, pairs))
    }

    #[inline(always)]
    unsafe fn finish(dots: __m256i) -> __m256i {
        _mm256_madd_epi16(dots, _mm256_set1_epi16(1))
    }
}

/// Plain AVX2, for weights of 8 bits. Two products must fit 16 bits, so the weights give their
/// signs to the inputs.
pub(super) struct Avx2Signed;

impl DotProduct for Avx2Signed {
    type Simd = Avx2;
    const SIGNED: bool = true;

    #[inline(always)]
    unsafe fn add(dots: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
        let pairs =
            _mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(inputs, weights));
        _mm256_add_epi32(dots, Avx2Narrow::finish(pairs))
    }
}

/// Prevents the compiler from reassociating a chain of sums, which takes more registers than there
/// are.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn prevent_reassociation(mut sums: __m256i) -> __m256i {
    asm!("/* {0} */", inout(ymm_reg) sums, options(nomem, nostack, preserves_flags));
    sums
}
