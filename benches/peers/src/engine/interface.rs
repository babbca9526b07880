//! The traits that each engine implements.

use maskwright_core::TokenId;
use maskwright_corpus::Case;

/// `None` and `false` are refusals.
pub trait Engine {
    /// From the schema's text.
    fn compile(&self, case: &Case) -> Option<Box<dyn Compiled + '_>>;
}

pub trait Compiled {
    fn start(&self) -> Option<Box<dyn Sequence + '_>>;
}

pub trait Sequence {
    fn fill_mask(&mut self, bits: &mut [u32]) -> bool;
    fn advance(&mut self, token: TokenId) -> bool;
    fn is_complete(&mut self) -> bool;
}
