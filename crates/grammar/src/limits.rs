//! The limits on a grammar's size.

/// The maximum length of a grammar's text, or of all choices together, in bytes.
pub const MAX_BYTES: usize = 4 << 20;

/// The maximum nesting depth of groups, and of terminals that refer to terminals.
pub const MAX_DEPTH: usize = 100;

/// The maximum number of symbols in all rules, with counted repeats of rules expanded.
pub const MAX_SYMBOLS: usize = 500_000;

/// The maximum number of characters and character ranges in all terminals, with references to other
/// terminals expanded.
pub const MAX_PATTERN_SIZE: usize = 2_000_000;
