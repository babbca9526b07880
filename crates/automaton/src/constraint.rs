//! A schema or a grammar, compiled for one vocabulary.

use std::sync::Arc;

use maskwright_grammar::Grammar;
use maskwright_schema::Schema;

use crate::error::{CompileError, DeadEnd, MatchError, Unenforced};
use crate::json::JsonConstraint;
use crate::matcher::Matcher;
use crate::options::{Options, Unenforceable};
use crate::text::{TextConstraint, TextMatcher};
use crate::vocabulary::Vocabulary;

/// A compiled schema or grammar. Clones are cheap, and any number of threads may create matchers
/// from one.
#[derive(Clone)]
pub struct Constraint(pub(crate) ConstraintKind);

#[derive(Clone)]
pub(crate) enum ConstraintKind {
    Json(JsonConstraint),
    Text(Arc<TextConstraint>),
}

impl Constraint {
    /// Compiles `schema`. Every compile error is reported here, never in the middle of an output.
    pub fn new(
        schema: Arc<Schema>,
        vocabulary: &Vocabulary,
        options: Options,
    ) -> Result<Constraint, CompileError> {
        JsonConstraint::new(schema, vocabulary, options)
            .map(|json| Constraint(ConstraintKind::Json(json)))
    }

    /// Compiles a regex, a list of choices or a context-free grammar. `options` apply to the
    /// schemas of its `%json` values.
    ///
    /// ```
    /// use maskwright_core::{Constraint, Grammar, Options, Vocabulary};
    ///
    /// let vocabulary = Vocabulary::new(&[Some("4"), Some("42"), Some("x"), None], &[3])?;
    /// let grammar = Grammar::from_regex("[0-9]{1,2}")?;
    /// let constraint = Constraint::from_grammar(grammar.into(), &vocabulary, Options::default())?;
    ///
    /// let mut matcher = constraint.matcher()?;
    /// assert_eq!(matcher.mask()?.list(), [0, 1]);
    /// matcher.advance(0)?;
    /// assert_eq!(matcher.mask()?.list(), [0, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_grammar(
        grammar: Arc<Grammar>,
        vocabulary: &Vocabulary,
        options: Options,
    ) -> Result<Constraint, CompileError> {
        let text = TextConstraint::new(grammar, vocabulary, options)?;
        Ok(Constraint(ConstraintKind::Text(text.into())))
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        match &self.0 {
            ConstraintKind::Json(json) => json.vocabulary(),
            ConstraintKind::Text(text) => &text.vocabulary,
        }
    }

    /// The grammar, unless this is the constraint of a schema.
    pub fn get_grammar(&self) -> Option<&Arc<Grammar>> {
        match &self.0 {
            ConstraintKind::Json(_) => None,
            ConstraintKind::Text(text) => Some(&text.grammar),
        }
    }

    /// The keywords that only the validator checks.
    pub fn unenforced(&self) -> &[Unenforced] {
        match &self.0 {
            ConstraintKind::Json(json) => json.unenforced(),
            ConstraintKind::Text(text) => &text.unenforced,
        }
    }

    /// Whether the schema has `x-verbatim`, so that matchers need the input text.
    pub fn needs_text(&self) -> bool {
        matches!(&self.0, ConstraintKind::Json(json) if json.needs_text())
    }

    /// A matcher at the start of an output. Fails if the schema has `x-verbatim`.
    pub fn matcher(&self) -> Result<Matcher, MatchError> {
        match &self.0 {
            ConstraintKind::Json(json) => json.matcher().map(Matcher::from_json),
            ConstraintKind::Text(text) => TextMatcher::new(text.clone()).map(Matcher::from_text),
        }
    }

    /// A matcher whose `x-verbatim` strings are spans of `text`. Fails if no value can be built
    /// from them.
    pub fn matcher_for(&self, text: &str) -> Result<Matcher, MatchError> {
        match &self.0 {
            ConstraintKind::Json(json) => json.matcher_for(text).map(Matcher::from_json),
            ConstraintKind::Text(_) => self.matcher(),
        }
    }

    /// A wider constraint: no lengths, counts, bounds, `multipleOf` or digit cap, and `integer`
    /// admits any number. What it allows and this one rejects is rejected by a limit. The limits of
    /// a regex are its repeat counts; choices and context-free grammars have none.
    ///
    /// Limits can determine which keys are required, so with options that narrow keys it may reject
    /// what this one allows. After [`Matcher::drop_options`] it never does.
    pub fn without_limits(&self) -> Result<Constraint, CompileError> {
        Ok(Constraint(match &self.0 {
            ConstraintKind::Json(json) => ConstraintKind::Json(json.without_limits()?),
            ConstraintKind::Text(text) => ConstraintKind::Text(text.remove_limits()?),
        }))
    }

    /// Where and why `prefix` cannot be the start of an output, if it cannot.
    pub fn diagnose(&self, prefix: &[u8], text: Option<&str>) -> Option<DeadEnd> {
        if let ConstraintKind::Json(json) = &self.0 {
            return json.diagnose(prefix, text);
        }
        let offset = (self.matcher()).map_or(0, |mut matcher| matcher.allowed_prefix(prefix));
        (offset < prefix.len()).then_some(DeadEnd {
            offset,
            keyword: None,
        })
    }

    /// The size in bytes of the compiled schema or grammar and its caches. A cache that is in use
    /// counts with its size after its last completed step.
    pub fn cache_bytes(&self) -> usize {
        match &self.0 {
            ConstraintKind::Json(json) => json.cache_bytes(),
            ConstraintKind::Text(text) => text.count_cache_bytes(),
        }
    }
}

/// Reports the errors that [`Constraint::from_grammar`] would, before a vocabulary is available.
pub fn check_grammar(grammar: &Arc<Grammar>) -> Result<(), CompileError> {
    let vocabulary = Vocabulary::new(&[Some("a"), None], &[1]).expect("the vocabulary is valid");
    let options = Options {
        unenforceable: Unenforceable::Leave,
        ..Options::default()
    };
    Constraint::from_grammar(grammar.clone(), &vocabulary, options).map(drop)
}

impl std::fmt::Debug for Constraint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Constraint").finish_non_exhaustive()
    }
}
