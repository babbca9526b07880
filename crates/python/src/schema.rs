//! Loads a schema, and the mask's options, from Python arguments.

use std::path::PathBuf;
use std::sync::Arc;

use maskwright_core::schema::Config;
use maskwright_core::{Options, Schema};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyDict, PyString};

use crate::error::{OrRaise, SchemaError};

/// A schema that can be loaded without the GIL.
pub struct Source {
    origin: Origin,
    config: Config,
}

enum Origin {
    Text(PyBackedStr),
    File(PathBuf),
}

impl Source {
    /// A string is always JSON text, so an untrusted schema never names a file.
    pub fn new(
        schema: &Bound<PyAny>,
        draft: Option<&Bound<PyAny>>,
        documents: Option<&Bound<PyDict>>,
    ) -> PyResult<Source> {
        let is_path = !schema.is_instance_of::<PyString>() && schema.hasattr("__fspath__")?;
        let origin = match is_path {
            true => Origin::File(schema.extract()?),
            false => Origin::Text(extract_json_text(schema)?),
        };
        let mut config = Config::default();
        if let Some(draft) = draft {
            config.draft = Some(draft.str()?.to_str()?.parse().or_raise::<PyValueError>()?);
        }
        for (uri, document) in documents.into_iter().flatten() {
            config
                .documents
                .push((uri.extract()?, extract_json_text(&document)?.to_string()));
        }
        Ok(Source { origin, config })
    }

    pub fn get_path(&self) -> Option<PathBuf> {
        match &self.origin {
            Origin::File(path) => Some(path.clone()),
            Origin::Text(_) => None,
        }
    }

    /// Returns the `schema` argument that recreates this source, and adds the others to `keywords`.
    pub fn export_arguments<'py>(
        &self,
        keywords: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = keywords.py();
        keywords.set_item("draft", self.config.draft.map(|draft| draft.to_string()))?;
        keywords.set_item("documents", self.config.documents.clone().into_py_dict(py)?)?;
        match &self.origin {
            Origin::Text(text) => text.into_bound_py_any(py),
            Origin::File(path) => std::path::absolute(path)?.into_bound_py_any(py),
        }
    }

    pub fn load(&self) -> PyResult<Arc<Schema>> {
        let schema = match &self.origin {
            Origin::File(path) => Schema::from_file(path, &self.config)
                .map_err(|error| format!("{}: {error}", path.display())),
            Origin::Text(text) => Schema::parse(text, &self.config).map_err(|error| {
                match [".json", ".yaml", ".yml"]
                    .iter()
                    .any(|it| text.ends_with(it))
                {
                    true => {
                        format!("{error}; a string is JSON text, so pass a file as a pathlib.Path")
                    }
                    false => error.to_string(),
                }
            }),
        };
        schema.map(Arc::new).or_raise::<SchemaError>()
    }
}

fn extract_json_text(schema: &Bound<PyAny>) -> PyResult<PyBackedStr> {
    static SERIALIZE_SCHEMA: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if schema.is_instance_of::<PyString>() {
        return schema.extract();
    }
    let serialize_schema =
        SERIALIZE_SCHEMA.import(schema.py(), "maskwright._json", "serialize_schema")?;
    serialize_schema.call1((schema,))?.extract()
}

/// `options`, with each given value overriding its field.
pub fn override_options(
    mut options: Options,
    key_order: Option<&str>,
    extra_keys: Option<&str>,
    whitespace: Option<&str>,
) -> PyResult<Options> {
    fn set_option<T: std::str::FromStr<Err: std::fmt::Display>>(
        option: &mut T,
        name: Option<&str>,
    ) -> PyResult<()> {
        if let Some(name) = name {
            *option = name.parse().or_raise::<PyValueError>()?;
        }
        Ok(())
    }
    set_option(&mut options.key_order, key_order)?;
    set_option(&mut options.extra_keys, extra_keys)?;
    set_option(&mut options.whitespace, whitespace)?;
    Ok(options)
}
