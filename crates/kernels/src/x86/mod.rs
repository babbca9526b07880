//! The kernels for x86-64. Each is written once, over [`simd::Simd`], and compiled for each set.

mod attention;
mod avx2;
mod avx512;
mod dot_product;
mod product;
mod quantize;
mod simd;
mod unpack;

use dot_product::{Avx2Narrow, Avx2Signed, DotProduct, Vnni256, Vnni512};

use crate::barrier::Barrier;
use crate::format::InputBlock;
use crate::instruction_set::InstructionSet;
use crate::{Attention, Product, Thread};

/// The set, if the processor has its features. Weights of 8 bits go through `$wide`, and those of
/// fewer through `$narrow`.
macro_rules! instruction_set {
    ($name:literal, $overhead:literal, $wide:ty, $narrow:ty, $($feature:tt),+) => {{
        $(#[target_feature(enable = $feature)])+
        unsafe fn multiply(product: &Product, buffer: *mut InputBlock, barrier: &Barrier, thread: Thread) {
            // SAFETY: the features are enabled, and the caller vouches for the arrays.
            unsafe { product::multiply::<$wide, $narrow>(product, buffer, barrier, thread) }
        }
        $(#[target_feature(enable = $feature)])+
        unsafe fn attend(attention: &Attention, thread: Thread) {
            // SAFETY: as above.
            unsafe { attention::attend::<<$wide as DotProduct>::Simd>(attention, thread) }
        }
        ($(is_x86_feature_detected!($feature))&&+).then_some(InstructionSet {
            name: $name,
            overhead: $overhead,
            multiply,
            attend,
        })
    }};
}

/// The sets that this processor has, the fastest first.
pub(crate) fn detect() -> Vec<InstructionSet> {
    let sets = [
        instruction_set!(
            "AVX512_VNNI",
            16.0,
            Vnni512,
            Vnni512,
            "avx2",
            "avx512f",
            "avx512vnni"
        ),
        instruction_set!(
            "AVX_VNNI", 8.0, Vnni256, Vnni256, "avx2", "fma", "f16c", "avxvnni"
        ),
        instruction_set!("AVX2", 4.0, Avx2Signed, Avx2Narrow, "avx2", "fma", "f16c"),
    ];
    sets.into_iter().flatten().collect()
}
