//! GGUF files, chat templates and masked generation on llama.cpp.
//!
//! A [`Model`] loads a GGUF, and a [`Scheduler`]
//! continues any number of token sequences, one batch at a time. Each sequence has a
//! [`DecodePolicy`], which chooses its tokens; this crate knows tokens and masks, but no JSON.
//!
//! ```
//! use maskwright_llama::testing::{FixedLengthPolicy, TinyModel, VocabularyKind};
//! use maskwright_llama::{Event, Message, Model, PromptEncoder, RequestId, Scheduler};
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("tiny.gguf");
//! TinyModel::new(VocabularyKind::BytePairs).write(&path)?;
//! let model = Model::load(&path, Default::default())?;
//! let messages = [Message::user("Hello")];
//! let prompt = PromptEncoder::new(&model).encode(&messages, &Default::default(), false)?;
//! let policy = Box::new(FixedLengthPolicy::new(8, Default::default()));
//!
//! let mut scheduler = Scheduler::new(&model, Default::default())?;
//! scheduler.submit(RequestId(0), prompt, policy, Default::default())?;
//! while !scheduler.is_idle() {
//!     for event in scheduler.step()? {
//!         if let Event::Finished { mut sequences, .. } = event {
//!             let policy: FixedLengthPolicy = sequences.remove(0).into_policy().unwrap();
//!             assert_eq!(policy.tokens.len(), 8);
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod chat;
mod completion_format;
mod error;
mod ffi;
pub mod gguf;
mod memory;
mod message;
mod model;
mod policy;
mod prompt_encoder;
mod sampler;
mod scheduler;
mod spin;
mod stats;
mod summary;
pub mod testing;
mod tokenizer;

pub use chat::Prompt;
pub use completion_format::ReasoningEnd;
pub use error::{GenerateError, LoadError, PromptError, SubmitError};
pub use ffi::{SystemInfo, system_info};
pub use message::{Message, Role};
pub use model::{Model, ModelOptions, load_vocabulary};
pub use policy::{Action, DecodePolicy, DraftStep, DraftSupport, Suggestion};
pub use prompt_encoder::{EncodedPrompt, PromptEncoder};
pub use sampler::{Draw, Sampler, Sampling};
pub use scheduler::{
    ClientId, Event, FinishedSequence, Optimizations, RequestId, Scheduler, SchedulerOptions,
    SubmitOptions, wait_for_background_work,
};
pub use spin::restart_with_short_spins;
pub use stats::{Stats, Usage};
pub use summary::{Candidate, Distribution, LogitRequest, LogitSummary, TokenSet};
