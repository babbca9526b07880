//! Runs `maskwright-kernels` instead of llama.cpp's own kernels, node by node.
//!
//! llama.cpp passes each node of its graph to a callback before it computes any. The callback turns
//! the nodes that we have a faster kernel for into ggml's "custom" operation, which calls a
//! function on each of ggml's threads. Every other node, and so every architecture, runs unchanged.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use llama_cpp_sys_2::{self as sys, ggml_tensor};
use maskwright_kernels::{Attention, Heads, Kernels, Product, Thread};

use super::counters::KernelCounters;
use super::formats::find_format;

/// The user data of the graph callback, one for each context.
pub(super) struct HookState {
    pub kernels: Kernels,
    pub counters: Arc<KernelCounters>,
}

type Operation = unsafe extern "C" fn(*mut ggml_tensor, c_int, c_int, *mut c_void);

/// ggml's `ggml_custom_op_params`, followed by the attention scale that it overwrites.
#[repr(C)]
struct CustomOpParams {
    operation: Operation,
    task_count: c_int,
    state: *mut c_void,
    scale: f32,
}

const ALL_THREADS: c_int = -1;

/// # Safety
/// `node` is in a graph that is about to run, and `state` points to a [`HookState`]
/// that no other graph uses.
pub(super) unsafe extern "C" fn substitute_kernel(
    node: *mut ggml_tensor,
    _ask: bool,
    state: *mut c_void,
) -> bool {
    // SAFETY: nothing else touches the graph now, a node's sources are live, and its 64 bytes of
    // parameters hold a `CustomOpParams`.
    unsafe {
        let node = &mut *node;
        // With partial offload, the graph also has nodes that a GPU computes.
        if node.buffer.is_null() || !sys::ggml_backend_buffer_is_host(node.buffer) {
            return false;
        }
        let operation: Operation = match node.op {
            sys::GGML_OP_MUL_MAT if is_supported_product(node) => run_product,
            sys::GGML_OP_FLASH_ATTN_EXT if is_supported_attention(node) => run_attention,
            _ => return false,
        };
        let scale = f32::from_bits(node.op_params[0] as u32);
        let custom = CustomOpParams {
            operation,
            task_count: ALL_THREADS,
            state,
            scale,
        };
        node.op_params
            .as_mut_ptr()
            .cast::<CustomOpParams>()
            .write_unaligned(custom);
        node.op = sys::GGML_OP_CUSTOM;
    }
    // No intermediate result is needed, so the graph is not split.
    false
}

/// Whether `node` multiplies one matrix of quantised weights, not repacked, by rows of floats.
unsafe fn is_supported_product(node: &ggml_tensor) -> bool {
    // SAFETY: a product has two sources.
    unsafe {
        let (weights, inputs) = (&*node.src[0], &*node.src[1]);
        let is_repacked = !weights.extra.is_null();
        find_format(weights.type_).is_some()
            && inputs.type_ == sys::GGML_TYPE_F32
            && node.type_ == sys::GGML_TYPE_F32
            && weights.ne[2..] == [1, 1]
            && Product::supports(weights.ne[1] as usize)
            && [weights, inputs, node]
                .into_iter()
                .all(|tensor| sys::ggml_is_contiguous(tensor))
            && has_supported_product_params(node)
            && !is_repacked
    }
}

/// The kernel quantises its inputs to 8 bits and accumulates in F32. Any other nonzero parameter,
/// such as a hint, is declined.
fn has_supported_product_params(node: &ggml_tensor) -> bool {
    use sys::{GGML_PREC_BF16, GGML_PREC_F16, GGML_PREC_F32, GGML_PREC_Q4, GGML_PREC_Q8};
    const ACCUMULATOR_PRECISION: usize = 0;
    const INPUT_PRECISION: usize = 3;
    node.op_params.iter().enumerate().all(|(index, &value)| {
        matches!(
            (index, value as sys::ggml_prec),
            (_, 0)
                | (
                    ACCUMULATOR_PRECISION,
                    GGML_PREC_F32 | GGML_PREC_BF16 | GGML_PREC_F16
                )
                | (INPUT_PRECISION, GGML_PREC_Q8 | GGML_PREC_Q4)
        )
    })
}

unsafe extern "C" fn run_product(
    node: *mut ggml_tensor,
    index: c_int,
    count: c_int,
    state: *mut c_void,
) {
    // SAFETY: `is_supported_product` held, and ggml calls this once on each of `count` threads.
    unsafe {
        let node = &*node;
        let (weights, inputs) = (&*node.src[0], &*node.src[1]);
        let product = Product {
            format: find_format(weights.type_).expect("only known formats are substituted"),
            weights: weights.data.cast(),
            inputs: inputs.data.cast(),
            outputs: node.data.cast(),
            rows: weights.ne[1] as usize,
            columns: weights.ne[0] as usize,
            tokens: sys::ggml_nrows(inputs) as usize,
        };
        let thread = Thread {
            index: index as usize,
            count: count as usize,
        };
        let state = &*state.cast::<HookState>();
        state.kernels.multiply(&product, thread);
        if index == 0 {
            state.counters.product.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Whether `node` is masked softmax attention over a half-precision cache, and nothing more.
unsafe fn is_supported_attention(node: &ggml_tensor) -> bool {
    // SAFETY: attention has three sources, and maybe a mask.
    unsafe {
        let [queries, keys, values] = [0, 1, 2].map(|source| &*node.src[source]);
        let Some(mask) = node.src[3].as_ref() else {
            return false;
        };
        let has_sinks = node.src[4..].iter().any(|source| !source.is_null());
        (queries.type_, queries.nb[0]) == (sys::GGML_TYPE_F32, 4)
            && [keys, values, mask]
                .iter()
                .all(|t| (t.type_, t.nb[0]) == (sys::GGML_TYPE_F16, 2))
            && keys.ne == values.ne
            && queries.ne[3] == 1
            && mask.ne[2..] == [1, 1]
            && Attention::supports(keys.ne[0] as usize)
            && sys::ggml_is_contiguous(node)
            && has_supported_attention_params(node)
            && !has_sinks
    }
}

/// The kernel applies the scale and accumulates in F32. Any other nonzero parameter, such as
/// `max_bias`, `logit_softcap` or `n_kv_max`, is declined.
fn has_supported_attention_params(node: &ggml_tensor) -> bool {
    const SCALE: usize = 0;
    const ACCUMULATOR_PRECISION: usize = 3;
    node.op_params.iter().enumerate().all(|(index, &value)| {
        matches!(
            (index, value as sys::ggml_prec),
            (_, 0) | (SCALE, _) | (ACCUMULATOR_PRECISION, sys::GGML_PREC_F32)
        )
    })
}

unsafe extern "C" fn run_attention(
    node: *mut ggml_tensor,
    index: c_int,
    count: c_int,
    state: *mut c_void,
) {
    fn get_heads<T>(tensor: &ggml_tensor) -> Heads<T> {
        Heads {
            data: tensor.data.cast(),
            count: tensor.ne[2] as usize,
            row_stride: tensor.nb[1] / size_of::<T>(),
            head_stride: tensor.nb[2] / size_of::<T>(),
        }
    }
    // SAFETY: `is_supported_attention` held, and ggml calls this once on each of `count` threads.
    unsafe {
        let node = &*node;
        let [queries, keys, values, mask] = [0, 1, 2, 3].map(|source| &*node.src[source]);
        let attention = Attention {
            queries: get_heads(queries),
            keys: get_heads(keys),
            values: get_heads(values),
            mask: mask.data.cast(),
            mask_stride: mask.nb[1] / 2,
            outputs: node.data.cast(),
            tokens: queries.ne[1] as usize,
            cells: keys.ne[1] as usize,
            head_size: keys.ne[0] as usize,
            scale: node
                .op_params
                .as_ptr()
                .cast::<CustomOpParams>()
                .read_unaligned()
                .scale,
        };
        let thread = Thread {
            index: index as usize,
            count: count as usize,
        };
        let state = &*state.cast::<HookState>();
        state.kernels.attend(&attention, thread);
        if index == 0 {
            state.counters.attention.fetch_add(1, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ptr;

    use super::*;

    /// The length of `op_params`.
    const PARAMETER_COUNT: usize = 16;

    /// Whether the hook replaces a supported node of `op` after `op_params[index] = value`.
    fn is_substituted(op: sys::ggml_op, index: usize, value: sys::ggml_prec) -> bool {
        // SAFETY: the tensors live until `ggml_free`, and the graph is never computed.
        unsafe {
            let context = sys::ggml_init(sys::ggml_init_params {
                mem_size: 8 * sys::ggml_tensor_overhead(),
                mem_buffer: ptr::null_mut(),
                no_alloc: true,
            });
            let [quantized, single, half] =
                [sys::GGML_TYPE_Q8_0, sys::GGML_TYPE_F32, sys::GGML_TYPE_F16]
                    .map(|data_type| sys::ggml_new_tensor_2d(context, data_type, 64, 64));
            let node = match op {
                sys::GGML_OP_MUL_MAT => sys::ggml_mul_mat(context, quantized, single),
                _ => sys::ggml_flash_attn_ext(context, single, half, half, half, 0.125, 0.0, 0.0),
            };
            // The hook skips a node that is not in host memory.
            let buffer_type = sys::ggml_backend_cpu_buffer_type();
            let buffer = sys::ggml_backend_alloc_ctx_tensors_from_buft(context, buffer_type);
            (*node).op_params[index] = value as i32;
            substitute_kernel(node, true, ptr::null_mut());
            let is_custom = (*node).op == sys::GGML_OP_CUSTOM;
            sys::ggml_backend_buffer_free(buffer);
            sys::ggml_free(context);
            is_custom
        }
    }

    #[test]
    fn a_precision_is_accepted_only_if_the_kernel_meets_it() {
        for (op, index, precision, expected) in [
            (sys::GGML_OP_MUL_MAT, 0, sys::GGML_PREC_UNDEFINED, true),
            (sys::GGML_OP_MUL_MAT, 0, sys::GGML_PREC_F32, true),
            (sys::GGML_OP_MUL_MAT, 0, sys::GGML_PREC_BF16, true),
            (sys::GGML_OP_MUL_MAT, 3, sys::GGML_PREC_Q4, true),
            (sys::GGML_OP_MUL_MAT, 3, sys::GGML_PREC_Q8, true),
            (sys::GGML_OP_MUL_MAT, 3, sys::GGML_PREC_F16, false),
            (sys::GGML_OP_MUL_MAT, 3, sys::GGML_PREC_F32, false),
            (sys::GGML_OP_FLASH_ATTN_EXT, 3, sys::GGML_PREC_F32, true),
            (sys::GGML_OP_FLASH_ATTN_EXT, 3, sys::GGML_PREC_Q8, false),
        ] {
            let actual = is_substituted(op, index, precision);
            assert_eq!(actual, expected, "op {op}, [{index}] = {precision}");
        }
    }

    #[test]
    fn an_unknown_value_in_any_parameter_is_declined() {
        // Parameter 0 of attention is its scale, which may have any value.
        for (op, first_index) in [(sys::GGML_OP_MUL_MAT, 0), (sys::GGML_OP_FLASH_ATTN_EXT, 1)] {
            for index in first_index..PARAMETER_COUNT {
                assert!(is_substituted(op, index, 0), "op {op}, index {index}");
                assert!(!is_substituted(op, index, 7), "op {op}, index {index}");
            }
        }
    }
}
