//! maskwright.

use anyhow::Result;
use maskwright_core::{Constraint, KeyOrder, Matcher, Options, TokenId, Vocabulary, Whitespace};
use maskwright_corpus::{Case, Tokens};

use super::interface::{Compiled, Engine, Sequence};

pub struct Ours {
    vocabulary: Vocabulary,
    options: Options,
}

impl Ours {
    pub fn new(
        tokens: &Tokens,
        table: &[Option<&[u8]>],
        key_order: KeyOrder,
        whitespace: Whitespace,
    ) -> Result<Ours> {
        Ok(Ours {
            vocabulary: Vocabulary::new(table, &[tokens.end_token()])?,
            options: Options {
                key_order,
                whitespace,
                ..Options::default()
            },
        })
    }
}

impl Engine for Ours {
    fn compile(&self, case: &Case) -> Option<Box<dyn Compiled + '_>> {
        Some(Box::new(case.compile(&self.vocabulary, self.options).ok()?))
    }
}

impl Compiled for Constraint {
    fn start(&self) -> Option<Box<dyn Sequence + '_>> {
        Some(Box::new(self.matcher().ok()?))
    }
}

impl Sequence for Matcher {
    fn fill_mask(&mut self, bits: &mut [u32]) -> bool {
        Matcher::fill_mask(self, bits).is_ok()
    }

    fn advance(&mut self, token: TokenId) -> bool {
        Matcher::advance(self, token).is_ok()
    }

    fn is_complete(&mut self) -> bool {
        Matcher::is_complete(self)
    }
}
