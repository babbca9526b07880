//! The file of examples, which holds one line for each saved record.

use std::collections::HashMap;
use std::path::Path;

use maskwright_contract::to_line;
use maskwright_pipeline::labels::MAX_EXAMPLE_BYTES;
use maskwright_record_io::{Encoding, read_fixtures};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::output_file::OutputFile;

/// Identifies a record across runs. An id alone does not, since it may be the record's number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct RecordKey {
    pub id: Value,
    pub text: String,
}

/// A value in the file.
pub(crate) struct StoredExample {
    pub line_index: usize,
    pub expected: Value,
}

pub(crate) struct ExampleStore {
    file: OutputFile,
    /// `None` for a removed line, so that indexes are stable.
    lines: Vec<Option<String>>,
    /// The lines that have an id.
    examples: HashMap<RecordKey, StoredExample>,
}

impl ExampleStore {
    pub fn open(path: &Path) -> Result<ExampleStore> {
        let file = OutputFile::open(path)?;
        let content = Encoding::UNICODE.read_text(path, MAX_EXAMPLE_BYTES)?;
        let fixtures = match content.trim() {
            "" => Vec::new(),
            _ => read_fixtures(path, Encoding::UNICODE, MAX_EXAMPLE_BYTES)?,
        };
        let mut examples = HashMap::new();
        for fixture in fixtures {
            let (text, line) = (fixture.text, fixture.line);
            let expected = fixture.expected.ok_or_else(|| Error::MissingExpected {
                path: path.to_owned(),
                line,
            })?;
            let example = StoredExample {
                line_index: line as usize - 1,
                expected,
            };
            examples.extend(fixture.id.map(|id| (RecordKey { id, text }, example)));
        }
        Ok(ExampleStore {
            file,
            lines: content.lines().map(|it| Some(it.to_owned())).collect(),
            examples,
        })
    }

    pub fn get_example(&self, key: &RecordKey) -> Option<&StoredExample> {
        self.examples.get(key)
    }

    /// Saves `expected` for the record, or removes its line for `None`. Returns the previous value.
    /// On an error, neither the file nor the store is changed.
    pub fn set_expected(
        &mut self,
        key: &RecordKey,
        expected: Option<Value>,
    ) -> Result<Option<Value>> {
        let line_index = match self.examples.get(key) {
            Some(example) => example.line_index,
            None => {
                self.lines.push(None);
                self.lines.len() - 1
            }
        };
        let line = (expected.as_ref())
            .map(|it| to_line(&json!({"id": key.id, "text": key.text, "expected": it})));
        let previous_line = std::mem::replace(&mut self.lines[line_index], line);
        let lines = self.lines.iter().flatten().map(String::as_str);
        if let Err(error) = self.file.write_lines(lines) {
            self.lines[line_index] = previous_line;
            return Err(error);
        }
        let previous = self.examples.remove(key);
        if let Some(expected) = expected {
            let example = StoredExample {
                line_index,
                expected,
            };
            self.examples.insert(key.clone(), example);
        }
        Ok(previous.map(|it| it.expected))
    }
}
