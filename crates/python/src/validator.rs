//! The contract under `maskwright.Validator`.

use maskwright_contract::{Context, Contract, Date, to_line};
use maskwright_extract::Settings;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::error::{OrRaise, SchemaError};
use crate::grammar::read_grammar_arguments;
use crate::process::run_detached;
use crate::schema::Source;
use crate::settings::read_settings;

#[pyclass(module = "maskwright._native", frozen)]
pub struct Validator {
    contract: Contract,
    settings: Settings,
}

#[pymethods]
impl Validator {
    /// `arguments` also holds the alternatives to `schema`, and the settings.
    #[new]
    fn new(
        schema: &Bound<PyAny>,
        draft: Option<&Bound<PyAny>>,
        documents: Option<&Bound<PyDict>>,
        arguments: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let contract = match read_grammar_arguments(schema, arguments)? {
            Some(grammar) => run_detached(schema.py(), || Contract::from_grammar(grammar)),
            None => {
                let loaded = Source::new(schema, draft, documents)?.load()?;
                run_detached(schema.py(), || Contract::new(loaded))
            }
        };
        Ok(Self {
            contract: contract.or_raise::<SchemaError>()?,
            settings: read_settings(arguments)?,
        })
    }

    /// The result line, and the JSON of the value if it is accepted. With `coerce`, the completion
    /// is repaired first.
    fn validate(
        &self,
        py: Python,
        completion: PyBackedBytes,
        text: Option<&str>,
        today: Option<&str>,
        coerce: Option<Vec<String>>,
    ) -> PyResult<(String, Option<String>)> {
        if text.is_none() && self.contract.needs_text() {
            return Err(PyValueError::new_err(
                "the schema has x-verbatim, so pass the input as text=",
            ));
        }
        let today = today
            .map(str::parse::<Date>)
            .transpose()
            .map_err(|error| format!("today: {error}"));
        let today = today
            .or_raise::<PyValueError>()?
            .unwrap_or_else(Date::today);
        let context = Context {
            text,
            today,
            ..self.settings.create_context("")
        };
        Ok(run_detached(py, || {
            let result = match &coerce {
                Some(coerce) => self.contract.check_repaired(&*completion, context, coerce),
                None => self.contract.check(&*completion, context),
            };
            (to_line(&result), result.value.as_ref().map(to_line))
        }))
    }
}
