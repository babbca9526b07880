//! A record, and the trait that each input format implements.

use serde_json::{Map, Value};

use crate::cell::CellType;
use crate::error::Result;
use crate::formula::unescape_formula;
use crate::notice::Notice;

/// One row, line, array item or file of an input.
#[derive(Debug)]
pub struct Record {
    /// The input's id for the record, or else one generated from its number.
    pub id: Value,
    pub(crate) has_own_id: bool,
    /// The id before it was unescaped or prefixed, if it was.
    pub raw_id: Option<Value>,
    /// An error here concerns only this record.
    pub text: Result<String>,
    /// The input's own cells, in the order of the input's columns. Trailing ones may be absent.
    pub cells: Vec<String>,
    /// The type of each of `cells`. Empty for a format that has only text.
    pub cell_types: Vec<CellType>,
    /// The first line of a table's row, or the row's number in a sheet.
    pub line: Option<u64>,
    /// The cells of columns that first appeared after
    /// [`Input::freeze_columns`](crate::Input::freeze_columns), by name.
    pub extra_cells: Map<String, Value>,
    /// Whether the cells still have formula escapes.
    pub(crate) is_escaped: bool,
}

impl Record {
    pub(crate) fn new(id: Option<Value>, text: Result<String>, cells: Vec<String>) -> Record {
        Record {
            has_own_id: id.is_some(),
            id: id.unwrap_or_default(),
            raw_id: None,
            text,
            cells,
            cell_types: Vec::new(),
            line: None,
            extra_cells: Map::new(),
            is_escaped: false,
        }
    }

    /// The approximate memory usage, in bytes.
    pub fn estimate_size(&self) -> usize {
        let strings = self.cells.iter().chain(&self.text);
        let strings = strings.chain(self.extra_cells.keys()).map(String::as_str);
        let strings = strings.chain(self.extra_cells.values().filter_map(Value::as_str));
        strings.map(|it| size_of::<String>() + it.len()).sum()
    }

    pub(crate) fn replace_id(&mut self, id: Value) {
        self.raw_id = Some(std::mem::replace(&mut self.id, id));
    }

    pub(crate) fn remove_formula_escapes(&mut self) {
        if !self.is_escaped {
            return;
        }
        if let Some(id) = self.id.as_str() {
            self.replace_id(unescape_formula(id).trim().into());
        }
        for cell in self.cells.iter_mut().chain(&mut self.text) {
            *cell = unescape_formula(cell).to_owned();
        }
    }
}

/// Parses one input format. [`Input`](crate::Input) adds the input's name to errors.
pub(crate) trait RecordReader: Send {
    /// An error ends the input. An error in [`Record::text`] does not.
    fn read_record(&mut self) -> Result<Option<Record>>;

    /// The names of the columns seen so far.
    fn get_columns(&self) -> Vec<String>;

    /// The notices since the last call.
    fn take_notices(&mut self) -> Vec<Notice> {
        Vec::new()
    }

    /// Returns to the first record, if that is cheaper than opening the input again.
    fn try_rewind(&mut self) -> bool {
        false
    }

    /// The files of a directory, in the order of their records.
    fn list_file_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// Runs the checks that need the whole input. Called after the last record.
    fn check_complete_input(&self) -> Result<()> {
        Ok(())
    }
}
