//! llama.cpp's grammar sampler. Its mask is a pass over a list of all candidates.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;
use maskwright_core::TokenId;
use maskwright_corpus::Case;

use super::interface::{Compiled, Engine, Sequence};

static BACKEND: LazyLock<llama_cpp_2::Result<LlamaBackend>> = LazyLock::new(|| {
    let mut backend = LlamaBackend::init()?;
    backend.void_logs();
    Ok(backend)
});

pub struct Gbnf(LlamaModel);

struct Grammar<'a> {
    model: &'a LlamaModel,
    text: String,
}

struct Sampler<'a> {
    model: &'a LlamaModel,
    sampler: LlamaSampler,
    candidates: LlamaTokenDataArray,
}

impl Gbnf {
    pub fn new(gguf: Option<&Path>, table: &[Option<&[u8]>]) -> Result<Gbnf> {
        let gguf = gguf.context("the gbnf engine needs --gguf")?;
        ensure!(gguf.is_file(), "{} is not a file", gguf.display());
        let backend = BACKEND.as_ref().map_err(|error| anyhow!("{error}"))?;
        let parameters = LlamaModelParams::default().with_vocab_only(true);
        let model = LlamaModel::load_from_file(backend, gguf, &parameters)?;
        ensure!(
            model.n_vocab() as usize == table.len(),
            "--gguf and --tokenizer differ in size"
        );
        Ok(Gbnf(model))
    }
}

impl Engine for Gbnf {
    fn compile(&self, case: &Case) -> Option<Box<dyn Compiled + '_>> {
        let text = llama_cpp_2::json_schema_to_grammar(&case.schema).ok()?;
        Some(Box::new(Grammar {
            model: &self.0,
            text,
        }))
    }
}

impl Compiled for Grammar<'_> {
    fn start(&self) -> Option<Box<dyn Sequence + '_>> {
        Some(Box::new(Sampler {
            model: self.model,
            sampler: LlamaSampler::grammar(self.model, &self.text, "root").ok()?,
            candidates: LlamaTokenDataArray::new(Vec::new(), false),
        }))
    }
}

impl Sampler<'_> {
    fn allowed(&mut self, tokens: impl Iterator<Item = i32>) -> impl Iterator<Item = usize> {
        self.candidates.data.clear();
        let candidates = tokens.map(|token| LlamaTokenData::new(LlamaToken(token), 0.0, 0.0));
        self.candidates.data.extend(candidates);
        self.sampler.apply(&mut self.candidates);
        let allowed = self
            .candidates
            .data
            .iter()
            .filter(|candidate| candidate.logit().is_finite());
        allowed.map(|candidate| candidate.id().0 as usize)
    }
}

impl Sequence for Sampler<'_> {
    fn fill_mask(&mut self, bits: &mut [u32]) -> bool {
        bits.fill(0);
        for token in self.allowed(0..self.model.n_vocab()) {
            bits[token / 32] |= 1 << (token % 32);
        }
        true
    }

    fn advance(&mut self, token: TokenId) -> bool {
        self.sampler
            .try_accept(LlamaToken(token.cast_signed()))
            .is_ok()
    }

    fn is_complete(&mut self) -> bool {
        let end = self.model.vocab().eos().0;
        self.allowed([end].into_iter()).next().is_some()
    }
}
