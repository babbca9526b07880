//! The model catalogue, downloads, the model cache and conversion to GGUF.
//!
//! A [`Store`] resolves a path, a [`Catalogue`] name, an Ollama model or a Hugging Face repository
//! to a local GGUF. It downloads a model that is in no cache, and [converts](convert) a repository
//! that has only safetensors.
//!
//! ```no_run
//! use maskwright_model_store::{Catalogue, Store};
//!
//! let store = Store::from_env(Catalogue::load_embedded());
//! let path = store.resolve("smollm2-135m", &mut |progress| {
//!     eprintln!("{}: {} bytes", progress.file, progress.done);
//! })?;
//! println!("{}", path.display());
//! # Ok::<(), maskwright_model_store::FetchError>(())
//! ```

mod auxiliary;
mod catalogue;
mod convert;
mod digest;
mod environment;
mod error;
mod http;
mod hub;
mod hub_cache;
mod ollama;
mod progress;
mod remote_file;
mod repository;
mod selection;
mod source;
mod staging;
mod store;

pub use catalogue::{Catalogue, CatalogueEntry};
pub use convert::convert;
pub use digest::{Digest, digest, digest_file, digest_model};
pub use error::{ConvertError, FetchError};
pub use progress::{Activity, Progress};
pub use store::Store;
