//! One interface over the engines, split by lifetime: vocabulary, schema, sequence.

#[cfg(feature = "gbnf")]
mod gbnf;
mod glrmask;
mod interface;
mod llguidance;
mod ours;

use std::path::PathBuf;

use anyhow::Result;
use maskwright_core::{KeyOrder, Whitespace};
use maskwright_corpus::Tokens;
use serde::Serialize;

use crate::allocator::ALLOCATOR;
pub use interface::{Compiled, Engine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Name {
    /// maskwright with keys in declared order, as the peers have them
    Ours,
    OursGuided,
    OursAny,
    Llguidance,
    Glrmask,
    #[cfg(feature = "gbnf")]
    Gbnf,
}

#[derive(clap::Args, Debug)]
pub struct Settings {
    /// For maskwright and llguidance: flexible, the default of both, or single-line
    #[arg(long, default_value = "flexible", value_parser = whitespace)]
    pub whitespace: Whitespace,
    /// A build of the package in ./glrmask [default: build it now]
    #[arg(long, value_name = "FILE")]
    glrmask_library: Option<PathBuf>,
    /// For gbnf: a GGUF file with the same vocabulary as --tokenizer
    #[cfg(feature = "gbnf")]
    #[arg(long, value_name = "FILE")]
    gguf: Option<PathBuf>,
}

fn whitespace(name: &str) -> Result<Whitespace> {
    let whitespace = name.parse()?;
    anyhow::ensure!(
        whitespace != Whitespace::Compact,
        "instances have a space after , and :"
    );
    Ok(whitespace)
}

impl Name {
    pub fn label(self) -> &'static str {
        match self {
            Name::Ours => "maskwright",
            Name::OursGuided => "maskwright, guided",
            Name::OursAny => "maskwright, any",
            Name::Llguidance => "llguidance",
            Name::Glrmask => "glrmask",
            #[cfg(feature = "gbnf")]
            Name::Gbnf => "llama.cpp GBNF",
        }
    }

    pub fn key_order(self) -> Option<KeyOrder> {
        match self {
            Name::Ours => Some(KeyOrder::Declared),
            Name::OursGuided => Some(KeyOrder::Guided),
            Name::OursAny => Some(KeyOrder::Any),
            _ => None,
        }
    }

    /// Work that no clock should see.
    pub fn load(self, settings: &Settings) -> Result<()> {
        match self {
            Name::Glrmask => glrmask::load(settings.glrmask_library.as_deref()),
            _ => Ok(()),
        }
    }

    /// Builds the engine's own form of the vocabulary. No two engines share one, or its caches.
    pub fn prepare(
        self,
        tokens: &Tokens,
        table: &[Option<&[u8]>],
        settings: &Settings,
    ) -> Result<Box<dyn Engine>> {
        let whitespace = settings.whitespace;
        Ok(match self {
            Name::Ours | Name::OursGuided | Name::OursAny => {
                let key_order = self.key_order().unwrap_or_default();
                Box::new(ours::Ours::new(tokens, table, key_order, whitespace)?)
            }
            Name::Llguidance => Box::new(llguidance::Llguidance::new(tokens, table, whitespace)?),
            Name::Glrmask => Box::new(glrmask::Glrmask::new(table)?),
            #[cfg(feature = "gbnf")]
            Name::Gbnf => Box::new(gbnf::Gbnf::new(settings.gguf.as_deref(), table)?),
        })
    }

    /// The Rust heap in use, counted from the first call. `None` for an engine in C++.
    pub fn heap_held(self) -> Option<isize> {
        match self {
            Name::Glrmask => glrmask::heap_held(),
            #[cfg(feature = "gbnf")]
            Name::Gbnf => None,
            _ => Some(ALLOCATOR.held()),
        }
    }
}
