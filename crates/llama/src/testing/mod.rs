//! Models for tests and benchmarks: tiny ones with random weights, and recorded logits.

mod adapter;
mod policy;
mod recording;
mod vocabulary;
mod weights;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use crate::Model;
use crate::chat::CHAT_ML;
pub use crate::ffi::KernelCallCounts;
use crate::gguf::{self, Metadata};
use crate::model::{LoadedModel, Offload};
pub use adapter::TinyAdapter;
pub use policy::FixedLengthPolicy;
pub use recording::LogitRecording;

const END_TOKEN: usize = 257;

/// The same model, which a scheduler runs with the contexts and settings of a GPU.
pub fn simulate_gpu(model: &Model) -> Model {
    Model(Arc::new(LoadedModel {
        offload: Offload::Full,
        ..LoadedModel::clone(&model.0)
    }))
}

/// How many graph nodes our kernels have computed in all contexts of `model`.
pub fn count_kernel_calls(model: &Model) -> KernelCallCounts {
    model.0.weights.kernel_counters.load_counts()
}

/// The two kinds of vocabulary that models have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VocabularyKind {
    BytePairs,
    SentencePiece,
}

/// The architecture of a tiny model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// Llama, with attention.
    Attention,
    /// Mamba, with a recurrent state.
    Recurrent,
    /// LFM2: a layer with such a state, then one with attention.
    Hybrid,
    /// Stateless and deterministic: after the first byte of each pair the model predicts the second,
    /// and after any other token the end token. All other tokens have equal, lower logits.
    Scripted(Vec<(u8, u8)>),
}

/// A tiny GGUF. Set the fields that differ from [`TinyModel::new`]'s.
#[derive(Clone, Debug)]
pub struct TinyModel {
    pub vocabulary: VocabularyKind,
    pub architecture: Architecture,
    pub seed: u64,
    /// If not empty, a model with random weights predicts these bytes and almost no other token.
    pub alphabet: Vec<u8>,
    pub context_length: u32,
    pub chat_template: Option<String>,
    /// The control tokens. The first is BOS, and the second is EOS.
    pub control_tokens: Vec<String>,
    /// Text that the tokenizer matches whole.
    pub added_tokens: Vec<String>,
    pub suppressed_tokens: Vec<i32>,
    /// Gives the model LongRoPE, with its long factors for a context above this length.
    pub original_context_length: Option<u32>,
}

impl TinyModel {
    /// Random weights, a context of 4,096 tokens and a ChatML template.
    pub fn new(vocabulary: VocabularyKind) -> TinyModel {
        TinyModel {
            vocabulary,
            architecture: Architecture::Attention,
            seed: 0,
            alphabet: Vec::new(),
            context_length: 4096,
            chat_template: Some(CHAT_ML.to_owned()),
            control_tokens: ["<s>", "<|im_end|>", "<|im_start|>"]
                .map(str::to_owned)
                .into(),
            added_tokens: ["<think>", "</think>"].map(str::to_owned).into(),
            suppressed_tokens: Vec::new(),
            original_context_length: None,
        }
    }

    /// One model for each kind of vocabulary, and for each architecture with random weights.
    pub fn list_variants() -> [TinyModel; 4] {
        [
            (VocabularyKind::BytePairs, Architecture::Attention),
            (VocabularyKind::SentencePiece, Architecture::Attention),
            (VocabularyKind::BytePairs, Architecture::Recurrent),
            (VocabularyKind::BytePairs, Architecture::Hybrid),
        ]
        .map(|(vocabulary, architecture)| TinyModel {
            architecture,
            ..TinyModel::new(vocabulary)
        })
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut metadata = Metadata::default();
        let vocabulary_size = self.add_vocabulary_metadata(&mut metadata);
        let tensors = self.add_layer_metadata(&mut metadata, vocabulary_size);
        let mut writer = BufWriter::new(File::create(path)?);
        gguf::write_header(&mut writer, &metadata, tensors.iter())?;
        let mut random = fastrand::Rng::with_seed(self.seed);
        for tensor in &tensors {
            tensor.write(&mut writer, &self.generate_values(tensor, &mut random))?;
        }
        writer.flush()
    }
}
