//! Loads a regex, choices or a grammar from Python arguments.

use std::path::PathBuf;
use std::sync::Arc;

use maskwright_core::Grammar;
use maskwright_core::grammar::{Definition, Syntax};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::{OrRaise, SchemaError};
use crate::process::run_detached;

pub fn load_definition(py: Python, definition: Definition) -> PyResult<Arc<Grammar>> {
    run_detached(py, || Grammar::new(definition).map(Arc::new)).or_raise::<SchemaError>()
}

/// Any iterable of strings, but not one string.
pub fn read_choices(choices: &Bound<PyAny>) -> PyResult<Definition> {
    if choices.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err(
            "the choices must be a list of strings, not one string",
        ));
    }
    let choices = choices.try_iter()?.map(|choice| choice?.extract());
    choices.collect::<PyResult<_>>().map(Definition::Choices)
}

/// A string is always a grammar's text, so an untrusted grammar never names a file.
pub fn load_grammar(grammar: &Bound<PyAny>, syntax: Option<&str>) -> PyResult<Arc<Grammar>> {
    let syntax: Option<Syntax> = syntax
        .map(str::parse)
        .transpose()
        .or_raise::<PyValueError>()?;
    if !grammar.is_instance_of::<PyString>() {
        let path: PathBuf = grammar.extract()?;
        let grammar = run_detached(grammar.py(), || Grammar::from_file(&path, syntax));
        let grammar = grammar.map_err(|error| format!("{}: {error}", path.display()));
        return grammar.map(Arc::new).or_raise::<SchemaError>();
    }
    let text: String = grammar.extract()?;
    if (text.ends_with(".lark") || text.ends_with(".gbnf")) && !text.contains('\n') {
        let message = format!("a string is a grammar's text, so pass {text:?} as a pathlib.Path");
        return Err(SchemaError::new_err(message));
    }
    let syntax = syntax.unwrap_or_else(|| Syntax::detect(&text));
    load_definition(grammar.py(), Definition::Text(text, syntax))
}

/// The file of the `grammar` argument, if it names one.
pub fn get_grammar_path(arguments: &Bound<PyAny>) -> PyResult<Option<PathBuf>> {
    let grammar = arguments.get_item("grammar")?;
    Ok(grammar
        .extract()
        .ok()
        .filter(|_| !grammar.is_instance_of::<PyString>()))
}

/// The grammar that `arguments` give under `regex`, `choice` or `grammar`, or `None` if there is a
/// `schema`. Exactly one of the four must be present.
pub fn read_grammar_arguments(
    schema: &Bound<PyAny>,
    arguments: &Bound<PyAny>,
) -> PyResult<Option<Arc<Grammar>>> {
    let (py, mut given) = (arguments.py(), vec![("schema", schema.clone())]);
    for name in ["regex", "choice", "grammar"] {
        given.push((name, arguments.get_item(name)?));
    }
    given.retain(|(_, value)| !value.is_none());
    match &given[..] {
        [("schema", _)] => Ok(None),
        [("regex", regex)] => load_definition(py, Definition::Regex(regex.extract()?)).map(Some),
        [("choice", choices)] => load_definition(py, read_choices(choices)?).map(Some),
        [(_, grammar)] => load_grammar(grammar, None).map(Some),
        _ => Err(PyTypeError::new_err(
            "pass exactly one of schema, regex, choice and grammar",
        )),
    }
}
