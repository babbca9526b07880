//! Compares each kernel that this processor can run with a scalar reference.

use fastrand::Rng;
use maskwright_kernels::{Attention, Format, Heads, Kernels, Product, Thread};

/// A block of Q8_0 weights. The other formats are compared with ggml's dequantisation in
/// crates/llama.
#[repr(C)]
struct WeightBlock {
    scale: u16,
    values: [i8; 32],
}

const MASKED: u16 = 0xFC00;

/// A half-precision float of either sign, from 1/8 to 2.
fn generate_f16(random: &mut Rng) -> u16 {
    random.u16(0x3000..0x4000) | random.u16(..2) << 15
}

fn f16_to_f64(half: u16) -> f64 {
    let magnitude = match half & 0x7FFF {
        0 => 0.0,
        0x7C00 => f64::INFINITY,
        bits => (1.0 + f64::from(bits & 0x3FF) / 1024.0) * 2f64.powi(i32::from(bits >> 10) - 15),
    };
    if half >> 15 == 1 {
        -magnitude
    } else {
        magnitude
    }
}

fn run_on_threads<T>(count: usize, operation: &T, run: impl Fn(&T, Thread) + Sync) {
    let address = std::ptr::from_ref(operation) as usize;
    let run = &run;
    std::thread::scope(|scope| {
        for index in 0..count {
            // SAFETY: the operation outlives the scope, and each thread writes its own outputs.
            scope.spawn(move || run(unsafe { &*(address as *const T) }, Thread { index, count }));
        }
    });
}

#[test]
fn products_match_the_reference_on_any_thread_count() {
    let mut random = Rng::with_seed(1);
    for kernels in Kernels::all() {
        for tokens in (1..15).chain([31]) {
            let (rows, blocks) = (32 * random.usize(1..4), random.usize(1..6));
            let columns = 32 * blocks;
            let weights: Vec<_> = (0..rows * blocks)
                .map(|_| WeightBlock {
                    scale: generate_f16(&mut random),
                    values: std::array::from_fn(|_| random.i8(..)),
                })
                .collect();
            // Each block is zeros, or whole multiples of a 127th of its first value: nothing
            // rounds.
            let mut inputs = Vec::new();
            for _ in 0..tokens * blocks {
                let step = f32::from(random.u8(..8)) / 64.0;
                inputs.push(127.0 * step);
                inputs.extend((1..32).map(|_| f32::from(random.i8(-127..)) * step));
            }
            let run = |threads| {
                let mut outputs = vec![f32::NAN; tokens * rows];
                let product = Product {
                    format: Format::Q8_0,
                    weights: weights.as_ptr().cast(),
                    inputs: inputs.as_ptr(),
                    outputs: outputs.as_mut_ptr(),
                    rows,
                    columns,
                    tokens,
                };
                // SAFETY: the arrays have the product's sizes.
                run_on_threads(threads, &product, |product, thread| unsafe {
                    kernels.multiply(product, thread)
                });
                outputs
            };
            let outputs = run(3);
            assert_eq!(outputs, run(1));
            for (index, &output) in outputs.iter().enumerate() {
                let (token, row) = (index / rows, index % rows);
                let terms = (0..columns).map(|column| {
                    let block = &weights[row * blocks + column / 32];
                    f16_to_f64(block.scale)
                        * f64::from(block.values[column % 32])
                        * f64::from(inputs[token * columns + column])
                });
                let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| {
                    (sum + term, size + term.abs())
                });
                assert!(
                    (f64::from(output) - sum).abs() <= size * 1e-6,
                    "{}: {output} for {sum}",
                    kernels.name()
                );
            }
        }
    }
}

#[test]
fn attention_matches_the_reference() {
    let mut random = Rng::with_seed(2);
    for kernels in Kernels::all() {
        for (group, head_size, tokens, cells) in [
            (1, 64, 1, 1),
            (2, 128, 3, 70),
            (3, 64, 9, 100),
            (7, 64, 4, 33),
        ] {
            let (kv_head_count, scale) = (2, 0.3);
            let heads = kv_head_count * group;
            let queries: Vec<f32> = (0..tokens * heads * head_size)
                .map(|_| random.f32() * 4.0 - 2.0)
                .collect();
            let mut cache = || -> Vec<u16> {
                (0..cells * kv_head_count * head_size)
                    .map(|_| generate_f16(&mut random))
                    .collect()
            };
            let (keys, values) = (cache(), cache());
            // The first token sees every cell, the second none, and the others some, with a bias.
            let mask: Vec<u16> = (0..tokens * cells)
                .map(|index| match index / cells {
                    0 => 0,
                    2.. if random.bool() => generate_f16(&mut random),
                    _ => MASKED,
                })
                .collect();
            fn create_heads<T>(data: &[T], count: usize, size: usize) -> Heads<T> {
                Heads {
                    data: data.as_ptr(),
                    count,
                    row_stride: count * size,
                    head_stride: size,
                }
            }
            let mut outputs = vec![f32::NAN; queries.len()];
            let attention = Attention {
                queries: create_heads(&queries, heads, head_size),
                keys: create_heads(&keys, kv_head_count, head_size),
                values: create_heads(&values, kv_head_count, head_size),
                mask: mask.as_ptr(),
                mask_stride: cells,
                outputs: outputs.as_mut_ptr(),
                tokens,
                cells,
                head_size,
                scale,
            };
            // SAFETY: the arrays have the attention's sizes.
            run_on_threads(2, &attention, |attention, thread| unsafe {
                kernels.attend(attention, thread)
            });

            for (index, (query, output)) in queries
                .chunks(head_size)
                .zip(outputs.chunks(head_size))
                .enumerate()
            {
                let row = |cell: usize| (cell * kv_head_count + index % heads / group) * head_size;
                let weights: Vec<f64> = (0..cells)
                    .map(|cell| {
                        let dot: f64 = query
                            .iter()
                            .zip(&keys[row(cell)..])
                            .map(|(&q, &k)| f64::from(q) * f16_to_f64(k))
                            .sum();
                        (dot * f64::from(scale) + f16_to_f64(mask[index / heads * cells + cell]))
                            .exp()
                    })
                    .collect();
                let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                for (lane, &output) in output.iter().enumerate() {
                    let mean: f64 = (0..cells)
                        .map(|cell| weights[cell] / total * f16_to_f64(values[row(cell) + lane]))
                        .sum();
                    assert!(
                        (f64::from(output) - mean).abs() < 1e-4,
                        "{}: {output} for {mean}",
                        kernels.name()
                    );
                }
            }
        }
    }
}
