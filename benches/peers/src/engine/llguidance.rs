//! llguidance, with its slicer and its default limits.

use std::sync::Arc;

use anyhow::Result;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};
use maskwright_core::{TokenId, Whitespace};
use maskwright_corpus::{Case, Tokens};
use serde_json::{Value, json};

use super::interface::{Compiled, Engine, Sequence};

pub struct Llguidance {
    factory: ParserFactory,
    whitespace: Whitespace,
}

impl Llguidance {
    pub fn new(
        tokens: &Tokens,
        table: &[Option<&[u8]>],
        whitespace: Whitespace,
    ) -> Result<Llguidance> {
        let control = |id| {
            [
                &[TokTrie::SPECIAL_TOKEN_MARKER],
                format!("<{id}>").as_bytes(),
            ]
            .concat()
        };
        let words: Vec<_> = (table.iter().zip(0..))
            .map(|(bytes, id): (_, TokenId)| bytes.map_or_else(|| control(id), <[u8]>::to_vec))
            .collect();
        let info = TokRxInfo::new(words.len() as u32, tokens.end_token());
        // Given the real tokenizer, it would split forced text at each step, which measured slower.
        let tokenizer: TokEnv = Arc::new(ApproximateTokEnv::new(TokTrie::from(&info, &words)));
        let mut factory = ParserFactory::new_simple(&tokenizer)?;
        factory.quiet();
        Ok(Llguidance {
            factory,
            whitespace,
        })
    }
}

impl Engine for Llguidance {
    fn compile(&self, case: &Case) -> Option<Box<dyn Compiled + '_>> {
        let mut schema: Value = serde_json::from_str(&case.schema).ok()?;
        if self.whitespace == Whitespace::SingleLine && schema.is_object() {
            schema["x-guidance"] = json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": "});
        }
        let parser = self
            .factory
            .create_parser(TopLevelGrammar::from_json_schema(schema));
        Some(Box::new(Matcher::new(Ok(parser.ok()?))))
    }
}

impl Compiled for Matcher {
    /// Clones share the lexer's lazy tables, so later sequences are warm.
    fn start(&self) -> Option<Box<dyn Sequence + '_>> {
        Some(Box::new(self.clone()))
    }
}

impl Sequence for Matcher {
    fn fill_mask(&mut self, bits: &mut [u32]) -> bool {
        let copy = |mask: llguidance::toktrie::SimpleVob| {
            bits.copy_from_slice(&mask.as_slice()[..bits.len()])
        };
        self.compute_mask().map(copy).is_ok()
    }

    fn advance(&mut self, token: TokenId) -> bool {
        self.consume_token(token).is_ok()
    }

    fn is_complete(&mut self) -> bool {
        self.is_accepting().unwrap_or(false)
    }
}
