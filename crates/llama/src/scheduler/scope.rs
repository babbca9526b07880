//! Which evaluated tokens one sequence may reuse from another.

use super::request::ClientId;

/// Whose tokens a sequence or a slot holds. Reuse shows in `cached_tokens` and in latency, so a
/// client could otherwise confirm a guess at another's prompt, one token at a time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CacheScope {
    pub client: Option<ClientId>,
    /// How many tokens at the start any client may reuse.
    pub shared_length: usize,
}

impl CacheScope {
    /// The longest prefix that sequences in these two scopes may have in common.
    pub fn get_reuse_limit(self, other: CacheScope) -> usize {
        match self.client == other.client {
            true => usize::MAX,
            false => self.shared_length.min(other.shared_length),
        }
    }
}
