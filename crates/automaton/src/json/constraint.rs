//! A schema compiled for one vocabulary.

mod diagnose;

use std::sync::{Arc, OnceLock};

use maskwright_schema::{Keyword, Schema};

use crate::cache::{Cache, CacheCell, CacheGuard, CellGuard, ConstraintPool, VocabularyCache};
use crate::compile::{CompileInput, locate_keyword};
use crate::error::{CompileError, MatchError, Unenforced};
use crate::json::matcher::JsonMatcher;
use crate::limits::MAX_TEXT_BYTES;
use crate::logic::LoweringOptions;
use crate::options::{Options, Unenforceable};
use crate::vocabulary::Vocabulary;

#[derive(Clone)]
pub(crate) struct JsonConstraint(Arc<Compiled>);

struct Compiled {
    input: CompileInput,
    vocabulary: Vocabulary,
    unenforced: Vec<Unenforced>,
    needs_text: bool,
    cache_pool: ConstraintPool,
    without_options: OnceLock<JsonConstraint>,
}

impl JsonConstraint {
    pub fn new(
        schema: Arc<Schema>,
        vocabulary: &Vocabulary,
        options: Options,
    ) -> Result<JsonConstraint, CompileError> {
        JsonConstraint::compile(
            CompileInput {
                schema,
                options,
                lowering_options: LoweringOptions::default(),
            },
            vocabulary,
        )
    }

    fn compile(
        mut input: CompileInput,
        vocabulary: &Vocabulary,
    ) -> Result<JsonConstraint, CompileError> {
        let (mut unenforced, mut needs_text) = (Vec::new(), false);
        let cache_pool = input.compile(&vocabulary.cache_pool, &mut unenforced)?;
        let schema = &input.schema;
        let left = |keyword, pointer| Unenforced {
            keyword,
            pointer,
            reason: "it belongs to the validator".into(),
        };
        for node in schema.nodes() {
            for (index, keyword) in schema.keywords(node).iter().enumerate() {
                match keyword {
                    Keyword::Verbatim => needs_text = true,
                    Keyword::Rules(_) => {
                        unenforced.push(left("x-rules", locate_keyword(schema, (node, index)).1))
                    }
                    _ => {}
                }
            }
        }
        if schema
            .get(schema.source(schema.root()), "x-max-bytes")
            .is_some()
        {
            unenforced.push(left("x-max-bytes", "/x-max-bytes".into()));
        }
        vocabulary
            .tables
            .get_structural_trie(input.options.whitespace);
        let is_satisfiable = cache_pool.is_some();
        let cache_pool = cache_pool.unwrap_or_default();
        let constraint =
            JsonConstraint::assemble(input, vocabulary, unenforced, needs_text, cache_pool);
        if !is_satisfiable {
            let conflict = constraint
                .find_blocking_keyword(|relaxed| relaxed.acquire_cache(None, |_| ()).is_ok());
            return Err(CompileError::Unsatisfiable {
                conflict: conflict
                    .map(|keyword| keyword.1)
                    .filter(|pointer| !pointer.is_empty()),
            });
        }
        Ok(constraint)
    }

    fn assemble(
        input: CompileInput,
        vocabulary: &Vocabulary,
        unenforced: Vec<Unenforced>,
        needs_text: bool,
        cache_pool: ConstraintPool,
    ) -> JsonConstraint {
        JsonConstraint(Arc::new(Compiled {
            input,
            vocabulary: vocabulary.clone(),
            unenforced,
            needs_text,
            cache_pool,
            without_options: OnceLock::new(),
        }))
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.0.vocabulary
    }

    pub fn unenforced(&self) -> &[Unenforced] {
        &self.0.unenforced
    }

    pub fn needs_text(&self) -> bool {
        self.0.needs_text
    }

    pub fn matcher(&self) -> Result<JsonMatcher, MatchError> {
        if self.needs_text() {
            Err(MatchError::NeedsText)
        } else {
            JsonMatcher::new(self.clone(), None)
        }
    }

    pub fn matcher_for(&self, text: &str) -> Result<JsonMatcher, MatchError> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(MatchError::TooLong);
        }
        JsonMatcher::new(self.clone(), self.needs_text().then(|| text.into()))
    }

    /// Acquires a cache without waiting, and runs `initialize` on it with unlimited fuel. With a
    /// `record`, the cache is new and belongs to no pool, because its patterns depend on that text.
    pub(crate) fn acquire_cache<R>(
        &self,
        record: Option<&Arc<str>>,
        initialize: impl FnOnce(&mut CacheGuard<'_>) -> R,
    ) -> Result<(Cache, R), MatchError> {
        let Compiled {
            input,
            vocabulary,
            cache_pool,
            ..
        } = &*self.0;
        if let Some(record) = record {
            let mut input = input.clone();
            input.lowering_options.has_record = true;
            let cell = VocabularyCache::new(record.clone()).into_cell();
            let guard = cell.try_lock().expect("a new cell is unlocked");
            return initialize_cache(&input, &ConstraintPool::default(), &cell, guard, initialize);
        }
        let (cache, result) = vocabulary.cache_pool.with_cache(|cell, guard| {
            initialize_cache(input, cache_pool, cell, guard, initialize)
        })?;
        if cache.is_oversized() {
            vocabulary.cache_pool.update_retention();
            cache_pool.update_retention();
        }
        Ok((cache, result))
    }

    pub fn without_limits(&self) -> Result<JsonConstraint, CompileError> {
        let mut input = self.0.input.clone();
        input.lowering_options.no_limits = true;
        input.options.unenforceable = Unenforceable::Leave;
        JsonConstraint::compile(input, self.vocabulary())
    }

    pub(crate) fn without_options(&self) -> &JsonConstraint {
        self.0.without_options.get_or_init(|| {
            let input = CompileInput {
                options: Options::default(),
                ..self.0.input.clone()
            };
            JsonConstraint::assemble(
                input,
                self.vocabulary(),
                self.unenforced().to_vec(),
                self.needs_text(),
                ConstraintPool::default(),
            )
        })
    }

    pub fn cache_bytes(&self) -> usize {
        self.0.cache_pool.get_byte_count()
    }
}

/// Finds in `pool`, or builds, the constraint cache for a locked vocabulary cache, and runs
/// `initialize` on the pair.
fn initialize_cache<R>(
    input: &CompileInput,
    pool: &ConstraintPool,
    vocabulary_cell: &Arc<CacheCell<VocabularyCache>>,
    mut vocabulary_guard: CellGuard<'_, VocabularyCache>,
    initialize: impl FnOnce(&mut CacheGuard<'_>) -> R,
) -> Result<(Cache, R), MatchError> {
    let constraint_cell = match pool.find_cache(vocabulary_cell) {
        Some(cell) => cell,
        None => {
            let Some(cache) = input.build_cache(&mut vocabulary_guard.patterns) else {
                if vocabulary_guard.patterns.fuel < 0 {
                    vocabulary_guard.clear();
                    return Err(MatchError::TooMuchWork);
                }
                vocabulary_guard.commit();
                return Err(MatchError::NoSpanFits);
            };
            let cell = cache.into_cell();
            pool.insert(Arc::downgrade(vocabulary_cell), &cell);
            cell
        }
    };
    vocabulary_guard.patterns.fuel = i64::MAX;
    let mut guard = CacheGuard {
        constraint: constraint_cell.try_lock().expect(
            "a constraint cache is locked or cleared only under its vocabulary cache's lock",
        ),
        vocabulary: vocabulary_guard,
    };
    let result = initialize(&mut guard);
    if !guard.commit() {
        return Err(MatchError::TooMuchWork);
    }
    drop(guard);
    let cache = Cache {
        constraint: constraint_cell,
        vocabulary: vocabulary_cell.clone(),
    };
    Ok((cache, result))
}
