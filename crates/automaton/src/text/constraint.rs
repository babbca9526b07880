//! A grammar compiled for one vocabulary.

use std::sync::Arc;

use maskwright_grammar::{Definition, Grammar, GrammarError, Terminal};

use super::cache::GrammarCache;
use crate::cache::{CacheCell, CellGuard, PerThreadPool};
use crate::error::{CompileError, MatchError, Unenforced};
use crate::json::JsonConstraint;
use crate::limits::GRAMMAR_CACHE_BYTES;
use crate::options::Options;
use crate::vocabulary::Vocabulary;

pub(crate) struct TextConstraint {
    pub grammar: Arc<Grammar>,
    pub vocabulary: Vocabulary,
    pub unenforced: Vec<Unenforced>,
    /// The constraint of each `%json`.
    pub(super) schemas: Vec<JsonConstraint>,
    ignores_counts: bool,
    pub(super) cache_pool: PerThreadPool<GrammarCache>,
}

impl TextConstraint {
    pub fn new(
        grammar: Arc<Grammar>,
        vocabulary: &Vocabulary,
        options: Options,
    ) -> Result<TextConstraint, CompileError> {
        let (mut schemas, mut unenforced) = (Vec::new(), Vec::new());
        for terminal in &grammar.get_rules().terminals {
            let Terminal::Json(schema, location) = terminal else {
                continue;
            };
            let create_error = |reason: &dyn std::fmt::Display| GrammarError {
                location: Some(*location),
                message: format!("`%json`: {reason}"),
            };
            let constraint = JsonConstraint::new(schema.clone(), vocabulary, options)
                .map_err(|error| create_error(&error))?;
            if constraint.needs_text() {
                return Err(create_error(&"x-verbatim is not supported in a grammar").into());
            }
            unenforced.extend_from_slice(constraint.unenforced());
            schemas.push(constraint);
        }
        let constraint = TextConstraint {
            grammar,
            vocabulary: vocabulary.clone(),
            unenforced,
            schemas,
            ignores_counts: false,
            cache_pool: PerThreadPool::default(),
        };
        constraint.compile()
    }

    /// Builds the first cache, which detects every compile error.
    fn compile(self) -> Result<TextConstraint, CompileError> {
        self.vocabulary.build_text_index();
        self.cache_pool
            .insert(std::thread::current().id(), &self.create_cell()?);
        Ok(self)
    }

    fn create_cell(&self) -> Result<Arc<CacheCell<GrammarCache>>, GrammarError> {
        let cache =
            GrammarCache::new(self.grammar.get_rules(), &self.schemas, self.ignores_counts)?;
        Ok(CacheCell::new(cache, GRAMMAR_CACHE_BYTES))
    }

    /// The constraint without the repeat counts of a regex.
    pub fn remove_limits(self: &Arc<Self>) -> Result<Arc<TextConstraint>, CompileError> {
        if !matches!(self.grammar.get_definition(), Definition::Regex(_)) {
            return Ok(self.clone());
        }
        let constraint = TextConstraint {
            grammar: self.grammar.clone(),
            vocabulary: self.vocabulary.clone(),
            unenforced: Vec::new(),
            schemas: Vec::new(),
            ignores_counts: true,
            cache_pool: PerThreadPool::default(),
        };
        constraint.compile().map(Arc::new)
    }

    /// Acquires a cache without waiting, and runs `initialize` on it.
    pub(super) fn acquire_cache<R>(
        &self,
        initialize: impl FnOnce(
            &Arc<CacheCell<GrammarCache>>,
            CellGuard<'_, GrammarCache>,
        ) -> Result<R, MatchError>,
    ) -> Result<R, MatchError> {
        // The grammar has compiled before, so only an interrupt makes it fail.
        let create_cell = || self.create_cell().map_err(|_| MatchError::TooMuchWork);
        self.cache_pool.try_with_cache(create_cell, initialize)?
    }

    pub fn count_cache_bytes(&self) -> usize {
        let schema_bytes: usize = self.schemas.iter().map(JsonConstraint::cache_bytes).sum();
        self.cache_pool.get_byte_count() + schema_bytes
    }
}
