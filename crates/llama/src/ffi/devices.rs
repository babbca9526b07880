//! The devices, back ends and CPU features that llama.cpp can use.

use llama_cpp_2::{LlamaBackendDeviceType, list_llama_ggml_backend_devices};
use llama_cpp_sys_2 as sys;

use super::runtime;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DeviceKind {
    Cpu,
    DiscreteGpu,
    IntegratedGpu,
}

/// A CPU or GPU that llama.cpp can use.
pub(crate) struct Device {
    pub description: String,
    pub kind: DeviceKind,
    pub free_bytes: u64,
    pub total_bytes: u64,
}

pub(crate) fn list_devices() -> Vec<Device> {
    runtime::prepare_call();
    let devices = list_llama_ggml_backend_devices().into_iter();
    devices
        .filter_map(|device| {
            let kind = match device.device_type {
                LlamaBackendDeviceType::Gpu => DeviceKind::DiscreteGpu,
                LlamaBackendDeviceType::IntegratedGpu => DeviceKind::IntegratedGpu,
                LlamaBackendDeviceType::Cpu => DeviceKind::Cpu,
                LlamaBackendDeviceType::Accelerator | LlamaBackendDeviceType::Unknown => {
                    return None;
                }
            };
            Some(Device {
                description: device.description,
                kind,
                free_bytes: device.memory_free as u64,
                total_bytes: device.memory_total as u64,
            })
        })
        .collect()
}

/// What this build can run on.
#[derive(Clone, Debug)]
pub struct SystemInfo {
    /// The back ends that are built in, such as `CPU` and `Vulkan`.
    pub backends: Vec<String>,
    /// The GPUs that those back ends found.
    pub gpus: Vec<String>,
    /// The vector instructions that llama.cpp was compiled to use.
    pub cpu_features: Vec<String>,
    /// The instruction set of our own kernels, where this processor has one.
    pub kernels: Option<&'static str>,
}

/// The back ends, GPUs and CPU features in use.
pub fn system_info() -> SystemInfo {
    let gpus = list_devices()
        .into_iter()
        .filter(|device| device.kind != DeviceKind::Cpu);
    // `llama-cpp-2` does not wrap these.
    let features: [(&str, unsafe extern "C" fn() -> i32); 14] = [
        ("SSSE3", sys::ggml_cpu_has_ssse3),
        ("AVX", sys::ggml_cpu_has_avx),
        ("AVX2", sys::ggml_cpu_has_avx2),
        ("F16C", sys::ggml_cpu_has_f16c),
        ("FMA", sys::ggml_cpu_has_fma),
        ("AVX_VNNI", sys::ggml_cpu_has_avx_vnni),
        ("AVX512", sys::ggml_cpu_has_avx512),
        ("AVX512_VNNI", sys::ggml_cpu_has_avx512_vnni),
        ("AVX512_BF16", sys::ggml_cpu_has_avx512_bf16),
        ("AMX_INT8", sys::ggml_cpu_has_amx_int8),
        ("NEON", sys::ggml_cpu_has_neon),
        ("DOTPROD", sys::ggml_cpu_has_dotprod),
        ("MATMUL_INT8", sys::ggml_cpu_has_matmul_int8),
        ("SVE", sys::ggml_cpu_has_sve),
    ];
    let backends = [
        ("CPU", true),
        ("CUDA", cfg!(feature = "cuda")),
        // llama.cpp builds Metal on every Mac.
        ("Metal", cfg!(target_os = "macos")),
        ("Vulkan", cfg!(feature = "vulkan")),
    ];
    SystemInfo {
        backends: backends
            .iter()
            .filter(|(_, built)| *built)
            .map(|(name, _)| name.to_string())
            .collect(),
        kernels: maskwright_kernels::Kernels::detect().map(|kernels| kernels.name()),
        gpus: gpus.map(|device| device.description).collect(),
        cpu_features: features
            .iter()
            // SAFETY: these take no arguments and return a constant.
            .filter(|(_, has_feature)| unsafe { has_feature() } != 0)
            .map(|(name, _)| name.to_string())
            .collect(),
    }
}
