//! The limits on input size, work and cache memory.

/// The maximum number of tokens in a vocabulary.
pub const MAX_TOKENS: usize = 1 << 22;

/// The maximum length of a token, in bytes.
pub const MAX_TOKEN_BYTES: usize = 1024;

/// The maximum length of a matcher's output and of its input text, in bytes.
pub const MAX_TEXT_BYTES: usize = 1 << 30;

/// The maximum number of search steps in one compilation: about one second.
pub const COMPILE_WORK: i64 = 30_000_000;

/// The maximum number of search steps in one call of a matcher.
pub const STEP_WORK: i64 = 20 * COMPILE_WORK;

/// The maximum number of steps in one call of a grammar's matcher, and the further steps for each
/// byte that the call reads.
pub const GRAMMAR_STEP_WORK: i64 = COMPILE_WORK;
pub const GRAMMAR_BYTE_WORK: i64 = 1000;

/// The capacity of one vocabulary cache, in bytes.
pub const VOCABULARY_CACHE_BYTES: usize = 128 << 20;

/// The capacity of one constraint cache, in bytes, in addition to the compiled schema.
pub const CONSTRAINT_CACHE_BYTES: usize = 32 << 20;

/// The maximum number of caches that one vocabulary or one constraint retains. Further caches are
/// freed with the last matcher that uses them.
pub const MAX_POOLED_CACHES: usize = 32;

/// The capacity of one grammar cache, in bytes, in addition to the compiled grammar.
pub const GRAMMAR_CACHE_BYTES: usize = 64 << 20;

/// The maximum lookahead of one search for forced text, in bytes.
pub const MAX_FORCED_BYTES: usize = 4096;
