//! Safe wrappers over llama.cpp. All of this crate's `unsafe` is in this directory.
//!
//! `llama-cpp-2` serves devices, and a loaded model's vocabulary, metadata and lifetime. The rest
//! calls `llama-cpp-sys-2`, and each module says why. llama.cpp aborts on an id or a size that is
//! out of range, so the wrappers check those first.

mod context;
mod counters;
mod devices;
mod formats;
mod graph;
mod header;
mod quantize;
mod runtime;
mod weights;

pub(crate) use context::Context;
pub use counters::KernelCallCounts;
pub(crate) use devices::{DeviceKind, list_devices};
pub use devices::{SystemInfo, system_info};
pub(crate) use header::Header;
#[cfg(test)]
pub(crate) use header::TensorInfo;
pub use quantize::FloatType;
pub(crate) use quantize::quantize_q8_0;
pub(crate) use weights::{LoadMode, TokenKind, Weights};
