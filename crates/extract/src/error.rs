//! The errors of building and running an extractor. A rejected completion is not an error but an
//! [`Outcome`](crate::Outcome).

use maskwright_contract::{ContractError, Stage, Violation};
use maskwright_core::CompileError;
use maskwright_llama::{GenerateError, LoadError, SubmitError};
use maskwright_model_store::FetchError;
use maskwright_schema::SchemaError;

use crate::{CheckError, SettingError};

/// Why an extractor could not be built or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Schema(#[from] SchemaError),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Contract(#[from] ContractError),
    #[error(transparent)]
    Submit(#[from] SubmitError),
    #[error(transparent)]
    Generate(#[from] GenerateError),
    #[error(transparent)]
    Value(#[from] ValueError),
    /// The contract rejects the expected value of an example. `number` counts from 1.
    #[error("example {number} does not meet the schema: {violation}")]
    Example { number: usize, violation: Violation },
    #[error(
        "the instructions, schema and examples take {tokens} tokens, and the model's context \
         holds {context}; shorten them or use a model with a longer context"
    )]
    PromptTooLong { tokens: usize, context: usize },
    #[error(
        "the prompt's list of the schema's fields is over the limit of {max_bytes} bytes; split the \
         schema or shorten its descriptions"
    )]
    FieldListTooLong { max_bytes: usize },
    /// The caller's own [`Check`](crate::Check) failed to run.
    #[error(transparent)]
    Check(CheckError),
}

/// Why an outcome gives no value of the type that was asked for.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("stopped at {stage}: {errors}")]
    Rejected { stage: Stage, errors: String },
    /// The type is stricter than its schema says.
    #[error("the value meets the schema, but not the type: {0}")]
    Mismatch(serde_json::Error),
}
