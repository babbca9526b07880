//! The exceptions of `maskwright.errors`, and the conversion of Rust's errors to them.

use std::fmt::Display;

use maskwright_extract::Error as ExtractError;
use maskwright_pipeline::Error as PipelineError;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::{PyTypeInfo, import_exception};

import_exception!(maskwright.errors, FileError);
import_exception!(maskwright.errors, MatchError);
import_exception!(maskwright.errors, ModelError);
import_exception!(maskwright.errors, SchemaError);
import_exception!(maskwright.errors, VocabularyError);

pub trait OrRaise<T> {
    /// Raises `E` with the error's message.
    fn or_raise<E: PyTypeInfo>(self) -> PyResult<T>;
}

impl<T, Error: Display> OrRaise<T> for Result<T, Error> {
    #[inline]
    fn or_raise<E: PyTypeInfo>(self) -> PyResult<T> {
        self.map_err(|error| PyErr::new::<E, _>(error.to_string()))
    }
}

pub fn convert_extract_error(error: ExtractError) -> PyErr {
    let message = error.to_string();
    match error {
        ExtractError::Setting(_) => PyValueError::new_err(message),
        ExtractError::Check(_)
        | ExtractError::Fetch(_)
        | ExtractError::Load(_)
        | ExtractError::Submit(_)
        | ExtractError::Generate(_)
        | ExtractError::PromptTooLong { .. } => ModelError::new_err(message),
        _ => SchemaError::new_err(message),
    }
}

pub fn convert_pipeline_error(error: PipelineError) -> PyErr {
    match error {
        PipelineError::Extract(error) => convert_extract_error(error),
        PipelineError::UnknownArray { .. } => PyValueError::new_err(error.to_string()),
        _ => FileError::new_err(error.to_string()),
    }
}

pub fn log_warning(py: Python, message: &str) -> PyResult<()> {
    let logger = py
        .import("logging")?
        .call_method1("getLogger", ("maskwright",))?;
    logger.call_method1("warning", ("%s", message)).map(drop)
}

pub fn create_fork_error() -> PyErr {
    ModelError::new_err(
        "this Extractor cannot run in a forked process, because at the fork it was extracting, \
         had been interrupted or had a GPU; create the Extractor in the child, and with a GPU use \
         multiprocessing's \"spawn\" start method",
    )
}
