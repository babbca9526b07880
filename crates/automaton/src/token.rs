//! The token id type.

/// A token's index in its vocabulary.
pub type TokenId = u32;
