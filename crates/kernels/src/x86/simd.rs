//! The vector operations over which the kernels are generic.

/// The vector operations of an instruction set.
///
/// # Safety
/// Every function needs the set's instructions, and a pointer must be valid for a whole vector. All
/// are inlined into a caller that enables those instructions, so the kernels use no closures.
pub(super) trait Simd {
    type Floats: Copy;
    type Words: Copy;
    const LANES: usize;
    /// As many tokens of a product, and heads of an attention, as the registers hold at once.
    const TOKENS: usize;
    const HEADS: usize;
    /// Transposing a tile takes about as long as multiplying it by this many tokens.
    const TRANSPOSE_COST: usize;

    unsafe fn splat(value: f32) -> Self::Floats;
    unsafe fn load(from: *const f32) -> Self::Floats;
    unsafe fn load_f16(from: *const u16) -> Self::Floats;
    unsafe fn store(to: *mut f32, values: Self::Floats);
    unsafe fn add(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn mul(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn mul_add(a: Self::Floats, b: Self::Floats, sum: Self::Floats) -> Self::Floats;
    /// `b` where either is not a number.
    unsafe fn max(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn reduce_max(values: Self::Floats) -> f32;
    unsafe fn reduce_sum(values: Self::Floats) -> f32;
    unsafe fn round(values: Self::Floats) -> Self::Floats;
    /// `values * 2^exponents`, or 0 where the exponent is `floor`.
    unsafe fn scale(values: Self::Floats, exponents: Self::Floats, floor: f32) -> Self::Floats;
    /// In each quad (4 lanes) of the result, lane `i` is the sum of that quad of `vectors[i]`.
    unsafe fn sum_within_quads(vectors: [Self::Floats; 4]) -> Self::Floats;
    /// Quad `i` of the result is the sum of the quads of `vectors[i]`, for `i < LANES / 4`.
    unsafe fn sum_across_quads(vectors: [Self::Floats; 4]) -> Self::Floats;

    unsafe fn splat_word(word: u32) -> Self::Words;
    unsafe fn and(a: Self::Words, b: Self::Words) -> Self::Words;
    unsafe fn xor(a: Self::Words, b: Self::Words) -> Self::Words;
    unsafe fn add_words(a: Self::Words, b: Self::Words) -> Self::Words;
    unsafe fn mul_words(a: Self::Words, b: Self::Words) -> Self::Words;
    unsafe fn shift_left(words: Self::Words, bits: usize) -> Self::Words;
    /// An arithmetic shift.
    unsafe fn shift_right(words: Self::Words, bits: usize) -> Self::Words;

    /// Transposes 16 bytes of each of `LANES` rows, `stride` apart: lane `r` of word `i`
    /// has bytes `4i..4i + 4` of row `r`.
    unsafe fn load_transposed(first: *const u8, stride: usize) -> [Self::Words; 4];
    unsafe fn to_floats(words: Self::Words) -> Self::Floats;
}
