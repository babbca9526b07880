//! What the mask benchmarks and the conformance runner share.

pub mod builtin;
mod case;
pub mod cursor;
mod instance;
mod load;
pub mod timing;
mod vocabulary;

pub use case::{Case, Instance};
pub use instance::{context, one_line};
pub use load::Selection;
pub use vocabulary::{Tokens, VocabularyChoice};
