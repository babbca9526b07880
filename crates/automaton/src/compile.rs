//! Compiles a schema into a constraint cache, and detects every compile error before the first
//! token.

use std::sync::Arc;

use maskwright_schema::{Keyword, NodeId, Schema};

use crate::cache::{ConstraintCache, ConstraintPool, VocabularyPool};
use crate::error::{CompileError, Unenforced};
use crate::limits::{COMPILE_WORK, STEP_WORK};
use crate::logic::{KeywordLocation, Logic, Lowering, LoweringOptions, Solver, Term};
use crate::options::{Options, Unenforceable};
use crate::pattern::{PatternError, Patterns};
use crate::states::States;

/// After this many subschemas exceed the work limit, all other interacting keywords are left
/// unenforced.
const MAX_OVERRUNS: usize = 3;

/// The immutable input from which any number of constraint caches can be built.
#[derive(Clone)]
pub(crate) struct CompileInput {
    pub schema: Arc<Schema>,
    pub options: Options,
    pub lowering_options: LoweringOptions,
}

/// The problems that a build detected.
#[derive(Default)]
struct Diagnostics {
    pattern_errors: Vec<(KeywordLocation, PatternError)>,
    /// Set if the fuel ran out, with the subschema that used the most, if known.
    overrun: Option<Option<NodeId>>,
}

/// Whether satisfying this keyword together with others can take a search.
fn can_interact(keyword: &Keyword, alone: bool) -> bool {
    use Keyword::*;
    match keyword {
        Ref(_) | AnyOf(_) => !alone,
        _ => matches!(
            keyword,
            AllOf(_)
                | OneOf(_)
                | Not(_)
                | If { .. }
                | DependentRequired(_)
                | DependentSchemas(_)
                | UnevaluatedItems(_)
                | UnevaluatedProperties(_)
                | Contains { .. }
                | UniqueItems
                | Pattern(_)
                | PatternProperties(_)
                | PropertyNames(_)
                | MinProperties(_)
                | MultipleOf(_)
        ),
    }
}

fn find_interacting_keywords(
    schema: &Schema,
    node: NodeId,
) -> impl Iterator<Item = KeywordLocation> {
    let keywords = schema.keywords(node);
    (0..keywords.len())
        .filter(move |&index| can_interact(&keywords[index], keywords.len() == 1))
        .map(move |index| (node, index))
}

pub(crate) fn locate_keyword(
    schema: &Schema,
    (node, index): KeywordLocation,
) -> (&'static str, String) {
    let (keyword, pointer) = (&schema.keywords(node)[index], schema.pointer(node));
    match keyword {
        Keyword::Never => (keyword.name(), pointer),
        _ => (keyword.name(), format!("{pointer}/{}", keyword.name())),
    }
}

impl CompileInput {
    /// Builds a cache without examining subschemas. Returns `None` if the schema is unsatisfiable
    /// or `patterns.fuel` has become negative.
    pub fn build_cache(&self, patterns: &mut Patterns) -> Option<ConstraintCache> {
        self.build(patterns, false).0
    }

    /// With `should_examine`, also examines each subschema whose keywords interact, under the
    /// compile budget.
    fn build(
        &self,
        patterns: &mut Patterns,
        should_examine: bool,
    ) -> (Option<ConstraintCache>, Diagnostics) {
        let mut cache = ConstraintCache {
            logic: Logic::with_capacity(self.schema.node_count()),
            states: States::new(self.options, self.lowering_options.no_limits),
            walks: Default::default(),
            root: Default::default(),
        };
        patterns.fuel = if should_examine {
            COMPILE_WORK
        } else {
            STEP_WORK
        };
        let (mut automaton, _) = cache.borrow_parts(patterns);
        let mut lowering =
            Lowering::new(&mut automaton.solver, &self.schema, &self.lowering_options);
        let goal = lowering.get_term(self.schema.root());
        let pattern_errors = std::mem::take(&mut lowering.pattern_errors);
        let mut candidates = Vec::new();
        for node in self.schema.nodes().filter(|&node| {
            should_examine
                && find_interacting_keywords(&self.schema, node)
                    .next()
                    .is_some()
        }) {
            candidates.extend(lowering.get_lowered_terms(node).map(|term| (node, term)));
        }
        let slowest_node = examine_subschemas(&mut automaton.solver, &candidates);
        let root = automaton.intern_value(goal, Term::NOTHING);
        let overrun = (patterns.fuel < 0).then_some(slowest_node);
        let cache = root
            .filter(|_| overrun.is_none())
            .map(|root| ConstraintCache { root, ..cache });
        (
            cache,
            Diagnostics {
                pattern_errors,
                overrun,
            },
        )
    }

    /// Compiles the schema, ignoring or rejecting the keywords that cannot be enforced. Returns a
    /// pool with one cache, or `None` if the schema is unsatisfiable.
    pub fn compile(
        &mut self,
        vocabulary_pool: &VocabularyPool,
        unenforced: &mut Vec<Unenforced>,
    ) -> Result<Option<ConstraintPool>, CompileError> {
        let mut overruns = 0;
        loop {
            let (key, cache, diagnostics) = vocabulary_pool.with_cache(|cell, mut guard| {
                let (cache, diagnostics) = self.build(&mut guard.patterns, true);
                match diagnostics.overrun {
                    Some(_) => guard.clear(),
                    None => guard.commit(),
                }
                (Arc::downgrade(cell), cache, diagnostics)
            });
            let Diagnostics {
                mut pattern_errors,
                overrun,
            } = diagnostics;
            if let Some(slowest_node) = overrun.filter(|_| pattern_errors.is_empty()) {
                overruns += 1;
                let reason = || {
                    PatternError::Unsupported("checking it together with the keywords around it is past the limit on work".into())
                };
                let is_enforced =
                    |location: &KeywordLocation| !self.lowering_options.ignored.contains(location);
                let mut locations: Vec<KeywordLocation> = slowest_node
                    .filter(|_| overruns <= MAX_OVERRUNS)
                    .into_iter()
                    .flat_map(|node| find_interacting_keywords(&self.schema, node))
                    .filter(is_enforced)
                    .collect();
                if locations.is_empty() {
                    locations = self
                        .schema
                        .nodes()
                        .flat_map(|node| find_interacting_keywords(&self.schema, node))
                        .filter(is_enforced)
                        .collect();
                }
                if locations.is_empty() {
                    return Err(CompileError::TooMuchWork);
                }
                pattern_errors = locations
                    .into_iter()
                    .map(|location| (location, reason()))
                    .collect();
            }
            if pattern_errors.is_empty() {
                return Ok(cache.map(|cache| {
                    let pool = ConstraintPool::default();
                    pool.insert(key, &cache.into_cell());
                    pool
                }));
            }
            for (location, pattern_error) in pattern_errors {
                let (keyword, pointer) = locate_keyword(&self.schema, location);
                let left = match pattern_error {
                    PatternError::Syntax(reason) => {
                        return Err(CompileError::Pattern { pointer, reason });
                    }
                    PatternError::Unsupported(reason) => Unenforced {
                        keyword,
                        pointer,
                        reason,
                    },
                };
                if self.options.unenforceable == Unenforceable::Refuse {
                    return Err(CompileError::Unenforceable(left));
                }
                unenforced.extend(
                    self.lowering_options
                        .ignored
                        .insert(location)
                        .then_some(left),
                );
            }
        }
    }
}

/// Examines each type of each term, inner subschemas first, and returns the most expensive node.
fn examine_subschemas(solver: &mut Solver<'_>, candidates: &[(NodeId, Term)]) -> Option<NodeId> {
    let mut slowest_node = (0, None);
    for &(node, term) in candidates.iter().rev() {
        let before = solver.patterns.fuel;
        if before < 0 {
            break;
        }
        for formula in solver.split(term).get_formulas() {
            solver.check_satisfiable(formula);
        }
        slowest_node = slowest_node.max((before - solver.patterns.fuel, Some(node)));
    }
    slowest_node.1
}

/// The unsatisfiable subschemas, excluding the schema `false` itself and any that are undecided
/// within the work limit.
pub fn unsatisfiable(schema: &Arc<Schema>) -> Vec<NodeId> {
    let mut lowering_options = LoweringOptions::default();
    loop {
        let (mut logic, mut patterns) = (Logic::default(), Patterns::new("".into()));
        patterns.fuel = COMPILE_WORK;
        let mut solver = Solver {
            logic: &mut logic,
            patterns: &mut patterns,
        };
        let mut lowering = Lowering::new(&mut solver, schema, &lowering_options);
        let terms: Vec<(NodeId, Term)> = schema
            .nodes()
            .map(|node| (node, lowering.get_term(node)))
            .collect();
        if lowering.pattern_errors.is_empty() {
            let is_refuted = |&(node, term): &(NodeId, Term)| {
                !matches!(schema.keywords(node), [Keyword::Never])
                    && !solver.check_satisfiable(term)
                    && solver.patterns.fuel >= 0
            };
            return terms
                .into_iter()
                .filter(is_refuted)
                .map(|entry| entry.0)
                .collect();
        }
        let pattern_errors = lowering.pattern_errors;
        lowering_options.ignored.extend(
            pattern_errors
                .into_iter()
                .map(|pattern_error| pattern_error.0),
        );
    }
}
