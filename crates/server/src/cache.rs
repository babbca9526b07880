//! An LRU cache of compiled schemas and grammars.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use maskwright_core::grammar::Definition;
use maskwright_core::{CompileError, Grammar, Vocabulary, Whitespace};
use maskwright_extract::{Builder, CompiledSchema, Error, Settings};
use maskwright_schema::Config;

use crate::error::ApiError;

const MAX_SCHEMAS: usize = 64;
const MAX_BYTES: usize = 256 << 20;
/// The approximate memory of a schema's graph, validator and constraint per byte of its text.
const BYTES_PER_SOURCE_BYTE: usize = 64;

/// A schema's text, and the documents that it refers to. `$ref` resolves to nothing else.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SchemaSource {
    pub(crate) root: String,
    pub(crate) documents: Vec<(String, String)>,
    pub(crate) whitespace: Whitespace,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Schema(SchemaSource),
    Grammar(Definition),
}

impl From<SchemaSource> for Source {
    fn from(source: SchemaSource) -> Source {
        Source::Schema(source)
    }
}

struct Entry {
    source: Source,
    schema: Arc<CompiledSchema>,
}

impl Entry {
    /// Grows as the schema's mask cache fills.
    fn estimate_bytes(&self) -> usize {
        let text_bytes = match &self.source {
            Source::Schema(SchemaSource {
                root, documents, ..
            }) => root.len() + documents.iter().map(|(_, text)| text.len()).sum::<usize>(),
            Source::Grammar(definition) => definition.count_bytes(),
        };
        text_bytes * BYTES_PER_SOURCE_BYTE + self.schema.cache_bytes()
    }
}

pub(crate) struct SchemaCache {
    vocabulary: Vocabulary,
    /// Most recently used first.
    entries: Mutex<Vec<Entry>>,
}

impl SchemaCache {
    pub(crate) fn new(vocabulary: Vocabulary) -> SchemaCache {
        SchemaCache {
            vocabulary,
            entries: Mutex::default(),
        }
    }

    /// `param` is the parameter that the source came from.
    pub(crate) fn get_or_compile(
        &self,
        source: impl Into<Source>,
        param: &str,
    ) -> Result<Arc<CompiledSchema>, ApiError> {
        let source = source.into();
        let cached = self
            .lock()
            .iter()
            .find(|entry| entry.source == source)
            .map(|entry| entry.schema.clone());
        let schema = (cached.map_or_else(|| self.compile(&source), Ok))
            .map_err(|error| ApiError::from_engine(param, error))?;

        let mut entries = self.lock();
        entries.retain(|entry| entry.source != source);
        entries.insert(
            0,
            Entry {
                source,
                schema: schema.clone(),
            },
        );
        let mut bytes = 0;
        let fitting = entries.iter().take(MAX_SCHEMAS).take_while(|entry| {
            bytes += entry.estimate_bytes();
            bytes <= MAX_BYTES
        });
        let retained_count = fitting.count().max(1);
        entries.truncate(retained_count);
        Ok(schema)
    }

    fn compile(&self, source: &Source) -> Result<Arc<CompiledSchema>, Error> {
        let source = match source {
            Source::Schema(source) => source,
            Source::Grammar(definition) => {
                let grammar = Grammar::new(definition.clone()).map_err(CompileError::from)?;
                return Builder::from_grammar(grammar).compile_schema(&self.vocabulary);
            }
        };
        let config = Config {
            documents: source.documents.clone(),
            ..Config::default()
        };
        let settings = Settings {
            whitespace: source.whitespace,
            ..Settings::default()
        };
        // `config` names no directory, so `$ref` reads no file. The authoring check applies to
        // `response_format` alone, when its task is built.
        Builder::new(&source.root)
            .schema_config(config)
            .skip_authoring_check()
            .settings(settings)
            .compile_schema(&self.vocabulary)
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
