//! This crate's errors. Each message includes its cause.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use maskwright_core::MatchError;

/// A GGUF cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    #[error("{}: cannot read the model: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{}: not a GGUF file; give a .gguf file, a catalogue name or a Hugging Face repository", path.display())]
    NotGguf { path: PathBuf },
    #[error("{}: the file is truncated or corrupt; download it again (llama.cpp: {reason})", path.display())]
    Corrupt { path: PathBuf, reason: String },
    #[error("{}: cannot use this model: {reason}", path.display())]
    Unsupported { path: PathBuf, reason: String },
    #[error("{}: cannot use this LoRA adapter: {reason}", path.display())]
    Adapter { path: PathBuf, reason: String },
    #[error("the context length {requested} is out of range; this model allows 1 to {trained}")]
    ContextLength { requested: usize, trained: usize },
    #[error("GPU layers were requested, but {reason}")]
    NoGpu { reason: &'static str },
}

/// Messages cannot be turned into tokens.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PromptError {
    #[error("the model's chat template failed: {0}")]
    Template(String),
    #[error("this model cannot think: its chat template has no reasoning block")]
    CannotThink,
    #[error("the model's vocabulary cannot encode the character U+{:04X}", u32::from(*.0))]
    UnencodableCharacter(char),
    #[error("the prompt is empty")]
    Empty,
}

/// A request was not queued.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SubmitError {
    /// `tokens` is a lower bound where the text is far too long to be worth tokenising.
    #[error("the prompt has {tokens} tokens or more, and the model's context holds {context}")]
    TooLong { tokens: usize, context: usize },
    #[error(transparent)]
    Prompt(#[from] PromptError),
    /// A setting is out of range, or the model cannot honour it.
    #[error("{0}")]
    Invalid(String),
}

/// Generation cannot continue.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GenerateError {
    #[error("{name} must be from 1 to {max}")]
    Setting { name: &'static str, max: usize },
    #[error(
        "cannot create a context of {tokens} tokens; is there enough memory? (llama.cpp: {reason})"
    )]
    Context { tokens: usize, reason: String },
    #[error("decoding a batch failed (llama.cpp: {0})")]
    Decode(String),
    #[error("the model gave no usable logits; it may be corrupt, or not a text-generation model")]
    NoLogits,
    #[error("the mask failed: {0}")]
    Mask(String),
    /// No matcher could be created, as when no value can be made from the request's text.
    #[error(transparent)]
    Start(MatchError),
    #[error(
        "the schema's masks are slow, and too many other requests have slow masks; try again later"
    )]
    Interrupted,
    #[error("the policy extended a sequence past its limit of {max_length} tokens")]
    SequenceTooLong { max_length: usize },
    #[error("cannot start a thread: {0}")]
    Thread(Arc<io::Error>),
}

impl From<io::Error> for GenerateError {
    fn from(error: io::Error) -> GenerateError {
        GenerateError::Thread(Arc::new(error))
    }
}

impl From<MatchError> for GenerateError {
    fn from(error: MatchError) -> GenerateError {
        GenerateError::Mask(error.to_string())
    }
}
