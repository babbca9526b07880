//! The formats of weights that `maskwright-kernels` can multiply.

use llama_cpp_sys_2 as sys;
use maskwright_kernels::Format;

use super::header::TensorInfo;

const FORMATS: [(sys::ggml_type, Format); 6] = [
    (sys::GGML_TYPE_Q4_0, Format::Q4_0),
    (sys::GGML_TYPE_Q5_0, Format::Q5_0),
    (sys::GGML_TYPE_Q8_0, Format::Q8_0),
    (sys::GGML_TYPE_Q4_K, Format::Q4K),
    (sys::GGML_TYPE_Q5_K, Format::Q5K),
    (sys::GGML_TYPE_Q6_K, Format::Q6K),
];

pub(super) fn find_format(data_type: sys::ggml_type) -> Option<Format> {
    FORMATS.iter().find(|it| it.0 == data_type).map(|it| it.1)
}

/// Whether nearly all weights are in matrices that we have a kernel for. Those of a mixture of
/// experts go through another operation.
pub(super) fn has_kernel_coverage(tensors: &[TensorInfo]) -> bool {
    let has_kernel =
        |it: &&TensorInfo| find_format(it.data_type).is_some() && !it.name.contains("_exps");
    let covered_bytes: u128 = tensors
        .iter()
        .filter(has_kernel)
        .map(|it| u128::from(it.byte_count))
        .sum();
    10 * covered_bytes
        > 9 * tensors
            .iter()
            .map(|it| u128::from(it.byte_count))
            .sum::<u128>()
}

#[cfg(test)]
mod tests {
    use std::ptr;

    use maskwright_kernels::{Kernels, Product, Thread};

    use super::*;
    use crate::ffi::runtime;

    const ROWS: usize = 64;
    const COLUMNS: usize = 512;

    /// Random weights as ggml packs them, and as it then reads them. The first two rows are
    /// constant, which packs to the largest and the smallest numbers of a format.
    fn create_quantized_weights(
        data_type: sys::ggml_type,
        random: &mut fastrand::Rng,
    ) -> (Vec<u8>, Vec<f32>) {
        let count = ROWS * COLUMNS;
        // Different magnitudes give the blocks of a group different scales.
        let magnitudes = Vec::from_iter((0..count / 16).map(|_| random.f32()));
        let mut values =
            Vec::from_iter((0..count).map(|index| (random.f32() - 0.6) * magnitudes[index / 16]));
        values[..COLUMNS].fill(0.125);
        values[COLUMNS..2 * COLUMNS].fill(-0.125);
        runtime::prepare_call();
        // SAFETY: both buffers hold one row of `count` weights.
        unsafe {
            let mut bytes = vec![0u8; sys::ggml_row_size(data_type, count as i64)];
            let (floats, blocks) = (values.as_mut_ptr(), bytes.as_mut_ptr().cast());
            sys::ggml_quantize_chunk(data_type, floats, blocks, 0, 1, count as i64, ptr::null());
            (*sys::ggml_get_type_traits(data_type)).to_float.unwrap()(blocks, floats, count as i64);
            (bytes, values)
        }
    }

    /// With a 127 in each block, integer inputs are not rounded. The first two tokens give the
    /// largest possible sums.
    fn create_inputs(tokens: usize, random: &mut fastrand::Rng) -> Vec<f32> {
        let input = |index| match (index / COLUMNS, index % 32) {
            (1, _) => -127.0,
            (0, _) | (_, 0) => 127.0,
            _ => f32::from(random.i8(-127..)),
        };
        (0..tokens * COLUMNS).map(input).collect()
    }

    #[test]
    fn each_format_is_read_as_ggml_reads_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for (data_type, format) in FORMATS {
            let (bytes, weights) = create_quantized_weights(data_type, &mut random);
            for tokens in [1, 4, 13] {
                let inputs = create_inputs(tokens, &mut random);
                let expected = Vec::from_iter(inputs.chunks(COLUMNS).flat_map(|inputs| {
                    let dot = move |row: &[f32]| -> f64 {
                        row.iter().zip(inputs).map(|(a, b)| f64::from(a * b)).sum()
                    };
                    weights.chunks(COLUMNS).map(dot)
                }));
                for kernels in Kernels::all() {
                    let mut outputs = vec![f32::NAN; tokens * ROWS];
                    let product = Product {
                        format,
                        weights: bytes.as_ptr(),
                        inputs: inputs.as_ptr(),
                        outputs: outputs.as_mut_ptr(),
                        rows: ROWS,
                        columns: COLUMNS,
                        tokens,
                    };
                    // SAFETY: the arrays have the product's magnitudes.
                    unsafe { kernels.multiply(&product, Thread { index: 0, count: 1 }) };
                    for (&output, expected) in outputs.iter().zip(&expected) {
                        assert!(
                            (f64::from(output) - expected).abs() < 0.01,
                            "{format:?}, {}: {output} for {expected}",
                            kernels.name()
                        );
                    }
                }
            }
        }
    }
}
