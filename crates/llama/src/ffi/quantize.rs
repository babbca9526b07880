//! ggml's conversions between number formats, which `llama-cpp-2` does not wrap.

use std::ptr;

use llama_cpp_sys_2 as sys;

use super::runtime;

/// A little-endian floating-point type of unquantised weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatType {
    F32,
    F16,
    Bf16,
}

impl FloatType {
    fn get_size_bytes(self) -> usize {
        match self {
            FloatType::F32 => 4,
            FloatType::F16 | FloatType::Bf16 => 2,
        }
    }

    /// Converts each element of `bytes` to `f32`.
    pub fn decode(self, bytes: &[u8]) -> Vec<f32> {
        let count = bytes.len() / self.get_size_bytes();
        let mut values = vec![0f32; count];
        if self == FloatType::F32 {
            for (value, bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
                *value = f32::from_le_bytes(*bytes);
            }
            return values;
        }
        runtime::prepare_call();
        // ggml needs aligned input. Copying it in chunks avoids a second copy of a whole tensor.
        let mut halves = [0u16; 4096];
        let chunks = bytes
            .chunks(size_of_val(&halves))
            .zip(values.chunks_mut(halves.len()));
        for (bytes, values) in chunks {
            for (half, bytes) in halves.iter_mut().zip(bytes.as_chunks().0) {
                *half = u16::from_le_bytes(*bytes);
            }
            let (source, destination) = (halves.as_ptr(), values.as_mut_ptr());
            let count = values.len() as i64;
            // SAFETY: `halves` and `values` each hold at least `count` numbers.
            unsafe {
                match self {
                    FloatType::F16 => sys::ggml_fp16_to_fp32_row(source, destination, count),
                    _ => sys::ggml_bf16_to_fp32_row(source.cast(), destination, count),
                }
            }
        }
        values
    }
}

/// Blocks of 32 values, each as a half-precision scale and 32 signed bytes.
pub(crate) fn quantize_q8_0(values: &[f32]) -> Vec<u8> {
    assert!(values.len().is_multiple_of(32));
    let mut blocks = vec![0u8; values.len() / 32 * 34];
    // SAFETY: one row of whole blocks, and `blocks` has their size.
    unsafe {
        sys::ggml_quantize_chunk(
            sys::GGML_TYPE_Q8_0,
            values.as_ptr(),
            blocks.as_mut_ptr().cast(),
            0,
            1,
            values.len() as i64,
            ptr::null(),
        );
    }
    blocks
}
