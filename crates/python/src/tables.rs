//! The functions on tables and field lists that need no model.

use std::path::PathBuf;

use maskwright_contract::to_line;
use maskwright_core::schema::parse_field_list;
use maskwright_pipeline::labels;
use maskwright_record_io::{Format, InputOptions, Quoting};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::{FileError, OrRaise, SchemaError};

/// The keyword arguments that say how to parse a file.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct InputArguments {
    column: Vec<String>,
    id_column: Option<String>,
    sheet: Option<String>,
    header_line: Option<u64>,
    quoting: Option<String>,
    encoding: Option<String>,
    input_format: Option<String>,
}

fn create_value_error(name: &str, value: &str, expected: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("{name}: invalid value {value:?}; {expected}"))
}

impl InputArguments {
    pub fn into_options(self) -> PyResult<InputOptions> {
        let parse_format = |name: String| {
            let names = Format::ALL.map(Format::get_extension).join(", ");
            let format = Format::from_extension(&name);
            format.ok_or_else(|| {
                create_value_error("input_format", &name, format!("expected one of {names}"))
            })
        };
        let parse_quoting = |name: String| match &*name {
            "standard" => Ok(Quoting::Standard),
            "none" => Ok(Quoting::None),
            _ => Err(create_value_error(
                "quoting",
                &name,
                "expected standard or none",
            )),
        };
        let parse_encoding = |name: String| {
            name.parse()
                .map_err(|error| create_value_error("encoding", &name, error))
        };
        Ok(InputOptions {
            format: self.input_format.map(parse_format).transpose()?,
            encoding: self
                .encoding
                .map(parse_encoding)
                .transpose()?
                .unwrap_or_default(),
            quoting: self.quoting.map(parse_quoting).transpose()?,
            text_columns: self.column,
            id_column: self.id_column,
            sheet: self.sheet,
            header_line: self.header_line,
            ..InputOptions::default()
        })
    }
}

/// The JSON text of the schema for a field list.
#[pyfunction]
pub fn convert_fields(fields: &str) -> PyResult<String> {
    let schema = parse_field_list(fields).map_err(|error| format!("fields: {error}"));
    Ok(schema.or_raise::<SchemaError>()?.to_string())
}

/// The JSON text of a schema for the examples in a file.
#[pyfunction]
pub fn infer_schema(py: Python, path: PathBuf, arguments: InputArguments) -> PyResult<String> {
    let options = arguments.into_options()?;
    let schema = py.detach(|| labels::infer_schema(&path, &options));
    Ok(to_line(&schema.or_raise::<FileError>()?))
}

/// One text from the name and the cell of several columns.
#[pyfunction]
pub fn join_columns(cells: Vec<(String, String)>) -> String {
    maskwright_record_io::join_columns(cells.iter().map(|(name, cell)| (&**name, &**cell)))
}
