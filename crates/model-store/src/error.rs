//! This crate's errors. Each message includes its cause, so `source` is never set.

use std::io;
use std::path::{Path, PathBuf};

/// A model's name cannot be resolved to a local GGUF.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FetchError {
    #[error("the model catalogue is malformed: {0}")]
    Catalogue(serde_json::Error),
    #[error("{}: no such model file", .0.display())]
    NoFile(PathBuf),
    #[error("{}: this is a directory; give the path of a .gguf file", .0.display())]
    IsDirectory(PathBuf),
    #[error(
        "no model is called {name:?}; give a GGUF's path, a Hugging Face repository (owner/name), a model that Ollama has pulled, or one of: {known}"
    )]
    UnknownName { name: String, known: String },
    #[error("there is no cache directory for models; set MASKWRIGHT_CACHE")]
    NoCache,
    #[error("{repository} is not in the cache, and HF_HUB_OFFLINE forbids downloading it")]
    Offline { repository: String },
    #[error(
        "{url}: refused with status {status}; check the repository's name and revision, and run `hf auth login` or set HF_TOKEN if it is private or gated"
    )]
    Refused { url: String, status: u16 },
    #[error("{url}: the download failed: {reason}; run the command again to resume it")]
    Network { url: String, reason: String },
    #[error("{url}: the download does not match its size or digest; run the command again")]
    Corrupt { url: String },
    #[error("{repository}: {reason}")]
    NoModel { repository: String, reason: String },
    #[error("{repository}: {error}")]
    Convert {
        repository: String,
        error: ConvertError,
    },
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
}

impl FetchError {
    pub(crate) fn network(url: &str, reason: impl ToString) -> FetchError {
        FetchError::Network {
            url: url.to_owned(),
            reason: reason.to_string(),
        }
    }

    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> FetchError {
        move |error| FetchError::Io {
            path: path.to_owned(),
            error,
        }
    }
}

/// Safetensors cannot be converted to a GGUF.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConvertError {
    #[error("cannot convert {0}; use a repository that has this model as a GGUF")]
    Unsupported(String),
    #[error("{}: {reason}", path.display())]
    Malformed { path: PathBuf, reason: String },
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
}

impl ConvertError {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> ConvertError {
        move |error| ConvertError::Io {
            path: path.to_owned(),
            error,
        }
    }

    pub(crate) fn malformed(path: &Path, reason: impl ToString) -> ConvertError {
        ConvertError::Malformed {
            path: path.to_owned(),
            reason: reason.to_string(),
        }
    }
}
