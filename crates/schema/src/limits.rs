//! The sizes past which a schema is rejected.

/// Bytes of JSON text, over all of a schema's documents.
pub const MAX_BYTES: usize = 64 << 20;
/// Arrays and objects inside one another.
pub const MAX_NESTING: usize = 1_000;
/// Characters in a number, and the size of its exponent.
pub const MAX_DIGITS: usize = 4_096;
/// Subschemas that the root can reach.
pub const MAX_SUBSCHEMAS: usize = 1_000_000;
/// Documents that references reach.
pub const MAX_DOCUMENTS: usize = 4_096;
/// Bytes in an identifier or a reference, once it is made absolute.
pub const MAX_URI_BYTES: usize = 4_096;
/// Bytes in all of those together.
pub const MAX_TOTAL_URI_BYTES: usize = 64 << 20;
/// Dynamic anchors in effect, summed over the distinct ways to bind them.
pub const MAX_DYNAMIC_BINDINGS: usize = 100_000;
