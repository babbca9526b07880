//! The optimizations that `--without` disables.

use std::fmt;

/// An optimization that [`Settings::without`](crate::Settings::without) can disable, to measure
/// its effect or to rule it out as the cause of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optimization {
    /// Evaluates the common prefix of prompts once.
    SharedPrefix,
    /// Skips sampling where the constraint allows only one continuation.
    ForcedTokens,
    /// Speculative decoding: drafts tokens and verifies them in the same batch.
    Drafts,
    /// Runs `maskwright-kernels` instead of llama.cpp's CPU kernels.
    CustomKernels,
}

impl Optimization {
    /// Indexed by discriminant, as is `NAMES`.
    const ALL: [Optimization; 4] = [
        Optimization::SharedPrefix,
        Optimization::ForcedTokens,
        Optimization::Drafts,
        Optimization::CustomKernels,
    ];
    pub(super) const NAMES: [&str; 4] =
        ["shared-prefix", "forced-tokens", "drafts", "custom-kernels"];

    pub(super) fn from_name(name: &str) -> Option<Optimization> {
        let index = Optimization::NAMES.iter().position(|it| *it == name)?;
        Some(Optimization::ALL[index])
    }
}

impl fmt::Display for Optimization {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(Optimization::NAMES[*self as usize])
    }
}
