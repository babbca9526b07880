//! The error of building a contract.

/// Why a schema cannot serve as a contract.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{pointer}{}{message}", if pointer.is_empty() { "" } else { ": " })]
pub struct ContractError {
    /// A JSON Pointer into the schema.
    pub pointer: String,
    pub message: String,
}

impl ContractError {
    pub(crate) fn new(pointer: impl Into<String>, message: impl Into<String>) -> ContractError {
        ContractError {
            pointer: pointer.into(),
            message: message.into(),
        }
    }
}
