//! Unpacks each format's groups into transposed blocks.
//!
//! The packed bytes are transposed first, so that a lane holds one row. Every shift and mask then
//! serves a whole vector of rows.
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "each line is an operation of `Vectors`, under its contract"
)]

use super::simd::Simd;
use crate::format::{BLOCK_SIZE, Format};

/// One block of a vector of rows.
pub(super) struct TransposedBlock<V: Simd> {
    /// Lane `r` of word `i` has weights `4i..4i + 4` of row `r`.
    pub words: [V::Words; BLOCK_SIZE / 4],
    pub scale: V::Floats,
    /// The parameter that [`Packing::EXTRA`] specifies.
    pub extra: V::Floats,
}

/// What a block has besides its scale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExtraParameter {
    None,
    /// A number that is added to each weight.
    Shift,
    /// The scale of its last 16 weights.
    Scale,
}

pub(super) trait Packing {
    const FORMAT: Format;
    const EXTRA: ExtraParameter;
    /// The byte that stands for 0.
    const ZERO_POINT: i32;

    /// Unpacks and transposes one group of each of `V::LANES` rows.
    unsafe fn unpack<V: Simd>(rows: Rows, blocks: Blocks<V>);
}

/// One group's bytes in a vector of rows.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub first: *const u8,
    pub stride: usize,
}

/// Where a group's blocks go: every other one from here, since a tile has two vectors of rows.
pub(super) struct Blocks<V: Simd>(pub *mut TransposedBlock<V>);

impl Rows {
    /// The 16 bytes at `offset`.
    #[inline(always)]
    unsafe fn load_words<V: Simd>(self, offset: usize) -> [V::Words; 4] {
        V::load_transposed(self.first.add(offset), self.stride)
    }

    #[inline(always)]
    unsafe fn gather<V: Simd, T: Copy + Default>(self, offset: usize) -> [T; 16] {
        let mut lanes = [T::default(); 16];
        for (row, lane) in lanes[..V::LANES].iter_mut().enumerate() {
            *lane = (self.first.add(row * self.stride + offset).cast::<T>()).read_unaligned();
        }
        lanes
    }

    /// The half-precision float at `offset`.
    #[inline(always)]
    unsafe fn load_f16<V: Simd>(self, offset: usize) -> V::Floats {
        V::load_f16(self.gather::<V, u16>(offset).as_ptr())
    }
}

impl<V: Simd> Blocks<V> {
    #[inline(always)]
    unsafe fn get_block(&self, block: usize) -> *mut TransposedBlock<V> {
        self.0.add(2 * block)
    }

    #[inline(always)]
    unsafe fn set(&self, block: usize, word: usize, values: V::Words) {
        (*self.get_block(block)).words[word] = values;
    }
}

const fn broadcast_byte(byte: u8) -> u32 {
    u32::from_ne_bytes([byte; 4])
}

/// Bits `from..from + count` of each byte.
#[inline(always)]
unsafe fn extract_bits<V: Simd>(words: V::Words, from: usize, count: usize) -> V::Words {
    let mask = V::splat_word(broadcast_byte((1 << count) - 1));
    V::and(V::shift_right(words, from), mask)
}

/// `low` with `high` above its four bits.
#[inline(always)]
unsafe fn combine_nibbles<V: Simd>(low: V::Words, high: V::Words) -> V::Words {
    V::add_words(low, V::shift_left(high, 4))
}

/// One byte of each word, as a signed number.
#[inline(always)]
unsafe fn extract_byte<V: Simd>(words: V::Words, index: usize) -> V::Floats {
    V::to_floats(V::shift_right(V::shift_left(words, 24 - 8 * index), 24))
}

/// A scale, and 32 signed bytes. A `ZERO_POINT` of 128 makes them unsigned.
pub(super) struct Bytes<const ZERO_POINT: u8>;

impl<const ZERO_POINT: u8> Packing for Bytes<ZERO_POINT> {
    const FORMAT: Format = Format::Q8_0;
    const ZERO_POINT: i32 = ZERO_POINT as i32;
    const EXTRA: ExtraParameter = ExtraParameter::None;

    #[inline(always)]
    unsafe fn unpack<V: Simd>(rows: Rows, blocks: Blocks<V>) {
        (*blocks.get_block(0)).scale = rows.load_f16::<V>(0);
        let signs = V::splat_word(broadcast_byte(ZERO_POINT));
        for half in 0..2 {
            for (word, values) in rows.load_words::<V>(2 + 16 * half).into_iter().enumerate() {
                blocks.set(0, 4 * half + word, V::xor(values, signs));
            }
        }
    }
}

/// A scale; with `FIFTH`, a word of fifth bits; and 16 bytes, whose low halves are the first 16
/// weights.
pub(super) struct Nibbles<const FIFTH: bool>;

impl<const FIFTH: bool> Packing for Nibbles<FIFTH> {
    const FORMAT: Format = if FIFTH { Format::Q5_0 } else { Format::Q4_0 };
    const ZERO_POINT: i32 = if FIFTH { 16 } else { 8 };
    const EXTRA: ExtraParameter = ExtraParameter::None;

    #[inline(always)]
    unsafe fn unpack<V: Simd>(rows: Rows, blocks: Blocks<V>) {
        (*blocks.get_block(0)).scale = rows.load_f16::<V>(0);
        let packed = rows.load_words::<V>(if FIFTH { 6 } else { 2 });
        let fifths = rows.gather::<V, u32>(2);
        let fifths = fifths.as_ptr().cast::<V::Words>().read_unaligned();
        for word in 0..8 {
            let mut values = extract_bits::<V>(packed[word % 4], word / 4 * 4, 4);
            if FIFTH {
                // The product has bit `i` of the four at the start of byte `i`.
                let quad = V::and(V::shift_right(fifths, 4 * word), V::splat_word(15));
                let spread = V::mul_words(quad, V::splat_word(0x0020_4081));
                values = combine_nibbles::<V>(values, extract_bits::<V>(spread, 0, 1));
            }
            blocks.set(0, word, values);
        }
    }
}

/// Eight blocks: two factors; each block's scale and minimum, in 6 bits; with `FIFTH`, 32 bytes
/// with a bit for each block; and 32 bytes for each pair of blocks.
pub(super) struct GroupedNibbles<const FIFTH: bool>;

impl<const FIFTH: bool> Packing for GroupedNibbles<FIFTH> {
    const FORMAT: Format = if FIFTH { Format::Q5K } else { Format::Q4K };
    /// The format's zero point is 0. Centring it halves the magnitude of the sums.
    const ZERO_POINT: i32 = if FIFTH { 16 } else { 8 };
    const EXTRA: ExtraParameter = ExtraParameter::Shift;

    #[inline(always)]
    unsafe fn unpack<V: Simd>(rows: Rows, blocks: Blocks<V>) {
        let factors = [
            rows.load_f16::<V>(0),
            V::mul(rows.load_f16::<V>(2), V::splat(-1.0)),
        ];
        // The last four blocks have their low bits in `upper_bits`, and their high ones above the
        // first four's.
        let [_, scales, minima, upper_bits] = rows.load_words::<V>(0);
        let scales = [
            extract_bits::<V>(scales, 0, 6),
            combine_nibbles::<V>(
                extract_bits::<V>(upper_bits, 0, 4),
                extract_bits::<V>(scales, 6, 2),
            ),
        ];
        let minima = [
            extract_bits::<V>(minima, 0, 6),
            combine_nibbles::<V>(
                extract_bits::<V>(upper_bits, 4, 4),
                extract_bits::<V>(minima, 6, 2),
            ),
        ];
        for block in 0..8 {
            let scale = V::mul(factors[0], extract_byte::<V>(scales[block / 4], block % 4));
            let minimum = V::mul(factors[1], extract_byte::<V>(minima[block / 4], block % 4));
            (*blocks.get_block(block)).scale = scale;
            (*blocks.get_block(block)).extra =
                V::mul_add(scale, V::splat(Self::ZERO_POINT as f32), minimum);
        }
        for half in 0..2 {
            let fifths = rows.load_words::<V>(16 + 16 * half);
            for pair in 0..4 {
                let packed =
                    rows.load_words::<V>(if FIFTH { 48 } else { 16 } + 32 * pair + 16 * half);
                for block in [2 * pair, 2 * pair + 1] {
                    for word in 0..4 {
                        let mut values = extract_bits::<V>(packed[word], block % 2 * 4, 4);
                        if FIFTH {
                            values = combine_nibbles::<V>(
                                values,
                                extract_bits::<V>(fifths[word], block, 1),
                            );
                        }
                        blocks.set(block, 4 * half + word, values);
                    }
                }
            }
        }
    }
}

/// Eight blocks: 64 bytes of low halves for each four; 32 bytes of their two high bits; a signed
/// byte of scale for each 16 weights; and a factor.
pub(super) struct GroupedSixes;

impl Packing for GroupedSixes {
    const FORMAT: Format = Format::Q6K;
    const ZERO_POINT: i32 = 32;
    const EXTRA: ExtraParameter = ExtraParameter::Scale;

    #[inline(always)]
    unsafe fn unpack<V: Simd>(rows: Rows, blocks: Blocks<V>) {
        let (scales, factor) = (rows.load_words::<V>(192), rows.load_f16::<V>(208));
        for block in 0..8 {
            let (scales, first) = (scales[block / 2], block % 2 * 2);
            (*blocks.get_block(block)).scale = V::mul(factor, extract_byte::<V>(scales, first));
            (*blocks.get_block(block)).extra = V::mul(factor, extract_byte::<V>(scales, first + 1));
        }
        for quad in 0..2 {
            for half in 0..2 {
                let highs = rows.load_words::<V>(128 + 32 * quad + 16 * half);
                for odd in 0..2 {
                    let lows = rows.load_words::<V>(64 * quad + 32 * odd + 16 * half);
                    for block in [odd, odd + 2] {
                        for word in 0..4 {
                            let low = extract_bits::<V>(lows[word], block / 2 * 4, 4);
                            let values = combine_nibbles::<V>(
                                low,
                                extract_bits::<V>(highs[word], 2 * block, 2),
                            );
                            blocks.set(4 * quad + block, 4 * half + word, values);
                        }
                    }
                }
            }
        }
    }
}
