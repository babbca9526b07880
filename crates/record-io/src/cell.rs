//! A table's cell: its text, and the type that a workbook stores it as.

use maskwright_contract::to_line;
use serde_json::Value;

/// The type of a cell. A delimited file has only text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CellType {
    #[default]
    Text,
    Number,
    /// `true` or `false`.
    Boolean,
    /// A date, a time or both, in the order of ISO 8601.
    Temporal,
    /// An error such as `#N/A`, or a formula without a stored result.
    Error,
}

impl CellType {
    /// The type of [`format_cell`]'s text.
    pub fn from_value(value: &Value) -> CellType {
        match value {
            Value::Number(_) => CellType::Number,
            Value::Bool(_) => CellType::Boolean,
            _ => CellType::Text,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    pub text: String,
    pub cell_type: CellType,
}

impl Cell {
    pub fn new(text: impl Into<String>, cell_type: CellType) -> Cell {
        Cell {
            text: text.into(),
            cell_type,
        }
    }

    pub fn from_text(text: impl Into<String>) -> Cell {
        Cell::new(text, CellType::Text)
    }

    pub fn from_value(value: &Value) -> Cell {
        Cell::new(format_cell(value), CellType::from_value(value))
    }
}

/// Formats `value` as a table cell: a string unquoted, null empty, and any other value as JSON.
pub fn format_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => to_line(other),
    }
}
