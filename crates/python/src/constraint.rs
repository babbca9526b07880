//! `maskwright.Constraint`.

use std::sync::Arc;

use maskwright_core::grammar::{Definition, Syntax};
use maskwright_core::{Grammar, Options};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::error::{MatchError, OrRaise, SchemaError};
use crate::grammar::{load_definition, load_grammar, read_choices};
use crate::matcher::Matcher;
use crate::process::run_detached;
use crate::schema::{Source, override_options};
use crate::vocabulary::Vocabulary;

/// A schema or a grammar, compiled for a vocabulary. Keep it, and share it between threads: its
/// masks are cached.
#[pyclass(module = "maskwright", frozen)]
pub struct Constraint {
    constraint: maskwright_core::Constraint,
    #[pyo3(get)]
    vocabulary: Py<Vocabulary>,
    /// `None` under a grammar.
    source: Option<Source>,
    options: Options,
}

impl Constraint {
    fn compile_grammar(
        grammar: Arc<Grammar>,
        vocabulary: Bound<Vocabulary>,
        options: Options,
    ) -> PyResult<Self> {
        let tokens = &vocabulary.get().tokens;
        let constraint = run_detached(vocabulary.py(), || {
            maskwright_core::Constraint::from_grammar(grammar, tokens, options)
        });
        Ok(Self {
            constraint: constraint.or_raise::<SchemaError>()?,
            vocabulary: vocabulary.unbind(),
            source: None,
            options,
        })
    }
}

#[pymethods]
impl Constraint {
    #[new]
    #[pyo3(signature = (schema, vocabulary, *, draft=None, documents=None, key_order=None, extra_keys=None, whitespace=None))]
    fn new(
        schema: &Bound<PyAny>,
        vocabulary: Py<Vocabulary>,
        draft: Option<&Bound<PyAny>>,
        documents: Option<&Bound<PyDict>>,
        key_order: Option<&str>,
        extra_keys: Option<&str>,
        whitespace: Option<&str>,
    ) -> PyResult<Self> {
        let source = Source::new(schema, draft, documents)?;
        let options = override_options(Options::default(), key_order, extra_keys, whitespace)?;
        let tokens = &vocabulary.get().tokens;
        let constraint = run_detached(schema.py(), || {
            maskwright_core::Constraint::new(source.load()?, tokens, options)
                .or_raise::<SchemaError>()
        })?;
        Ok(Self {
            constraint,
            vocabulary,
            source: Some(source),
            options,
        })
    }

    /// The whole output must match an ECMA-262 regex.
    #[staticmethod]
    fn from_regex(pattern: String, vocabulary: Bound<Vocabulary>) -> PyResult<Self> {
        let grammar = load_definition(vocabulary.py(), Definition::Regex(pattern))?;
        Self::compile_grammar(grammar, vocabulary, Options::default())
    }

    /// The output must be one of these strings.
    #[staticmethod]
    fn from_choices(choices: &Bound<PyAny>, vocabulary: Bound<Vocabulary>) -> PyResult<Self> {
        let grammar = load_definition(vocabulary.py(), read_choices(choices)?)?;
        Self::compile_grammar(grammar, vocabulary, Options::default())
    }

    /// The output must follow a grammar in GBNF or Lark: its text, or a pathlib.Path. Without
    /// `syntax` that is detected. The other options apply to its %json values.
    #[staticmethod]
    #[pyo3(signature = (grammar, vocabulary, syntax=None, *, key_order=None, extra_keys=None, whitespace=None))]
    fn from_grammar(
        grammar: &Bound<PyAny>,
        vocabulary: Bound<Vocabulary>,
        syntax: Option<&str>,
        key_order: Option<&str>,
        extra_keys: Option<&str>,
        whitespace: Option<&str>,
    ) -> PyResult<Self> {
        let options = override_options(Options::default(), key_order, extra_keys, whitespace)?;
        Self::compile_grammar(load_grammar(grammar, syntax)?, vocabulary, options)
    }

    /// A pickle holds the constructor and its arguments, and no cache.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, ())> {
        let (class, vocabulary) = (py.get_type::<Self>(), &self.vocabulary);
        let partial = py.import("functools")?.getattr("partial")?;
        let keywords = [
            ("key_order", self.options.key_order.to_string()),
            ("extra_keys", self.options.extra_keys.to_string()),
            ("whitespace", self.options.whitespace.to_string()),
        ]
        .into_py_dict(py)?;
        let definition = self
            .constraint
            .get_grammar()
            .map(|grammar| grammar.get_definition());
        let restore = match definition {
            None => {
                let source = self.source.as_ref().expect("a schema has a source");
                partial.call(
                    (class, source.export_arguments(&keywords)?, vocabulary),
                    Some(&keywords),
                )
            }
            Some(Definition::Regex(regex)) => {
                partial.call1((class.getattr("from_regex")?, regex, vocabulary))
            }
            Some(Definition::Choices(choices)) => {
                partial.call1((class.getattr("from_choices")?, choices, vocabulary))
            }
            Some(Definition::Text(text, syntax)) => {
                let syntax = if *syntax == Syntax::Gbnf {
                    "gbnf"
                } else {
                    "lark"
                };
                partial.call(
                    (class.getattr("from_grammar")?, text, vocabulary, syntax),
                    Some(&keywords),
                )
            }
        };
        Ok((restore?, ()))
    }

    /// A new sequence. A schema with x-verbatim needs the text that its strings are spans of.
    #[pyo3(signature = (text=None))]
    fn matcher(&self, py: Python, text: Option<&str>) -> PyResult<Matcher> {
        let matcher = match text {
            Some(text) => run_detached(py, || self.constraint.matcher_for(text)),
            None => self.constraint.matcher(),
        };
        Ok(Matcher::new(
            matcher.or_raise::<MatchError>()?,
            self.constraint.vocabulary(),
        ))
    }

    /// The keywords that only a validator can check, each as a dict of keyword, pointer and reason.
    #[getter]
    fn unenforced<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        list_unenforced(py, &self.constraint)
    }
}

pub fn list_unenforced<'py>(
    py: Python<'py>,
    constraint: &maskwright_core::Constraint,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    (constraint.unenforced().iter())
        .map(|it| {
            [
                ("keyword", it.keyword),
                ("pointer", &it.pointer),
                ("reason", &it.reason),
            ]
            .into_py_dict(py)
        })
        .collect()
}
