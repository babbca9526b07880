//! The records of an input, with their final ids, all from one version of it.
//!
//! A file is read twice. The first scan finds errors of the whole file before any record is used, and
//! stores a checksum of each record. The second yields a record only if its checksum is unchanged.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::time::SystemTime;

use maskwright_contract::to_line;

use crate::error::{ErrorContext, ErrorKind, Result};
use crate::ids::IdRegistry;
use crate::notice::Notice;
use crate::options::InputOptions;
use crate::path::{get_display_name, is_stdin, is_stream};
use crate::readers::open_reader;
use crate::record::{Record, RecordReader};
use crate::workbook::split_oversized_text;

/// The result of the first scan of a file.
struct InputSummary {
    columns: Vec<String>,
    checksums: Vec<u64>,
    oversized_cell: Option<(u64, usize)>,
}

/// An open file, directory or stream of records.
pub struct Input {
    /// `None` for a stream.
    summary: Option<InputSummary>,
    reader: Box<dyn RecordReader>,
    name: String,
    record_count: usize,
    ids: IdRegistry,
    notices: Vec<Notice>,
    has_duplicate_id: bool,
    peeked_record: Option<Record>,
    frozen_column_count: Option<usize>,
    /// The length and modification time of a regular file that is redirected to stdin.
    stdin_version: Option<(u64, SystemTime)>,
}

impl Input {
    /// Opens a file, a directory, or stdin for `-`. Any input but a stream is scanned to its end,
    /// and is refused if over half of its records are unreadable.
    pub fn open(path: &Path, options: &InputOptions) -> Result<Input> {
        Input::open_with_hasher(path, options, |_| {})
    }

    /// Like [`Input::open`], and calls `update_hash` with each scanned record in a canonical form.
    /// That form is stable across releases, and independent of the encoding and the line endings.
    /// A stream is not scanned.
    pub fn open_with_hasher(
        path: &Path,
        options: &InputOptions,
        mut update_hash: impl FnMut(&str),
    ) -> Result<Input> {
        let mut input = Input {
            summary: None,
            stdin_version: is_stdin(path).then(get_stdin_version).flatten(),
            reader: open_reader(path, options)?,
            name: get_display_name(path),
            record_count: 0,
            ids: IdRegistry::default(),
            notices: Vec::new(),
            has_duplicate_id: false,
            peeked_record: None,
            frozen_column_count: None,
        };
        if !is_stream(path) {
            input.summary = Some(input.scan_records(&mut update_hash)?);
            if !input.reader.try_rewind() {
                input.reader = open_reader(path, options)?;
            }
            input.record_count = 0;
        }
        Ok(input)
    }

    /// The name of the input in messages.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Whether the input can be read only once, so that reading it may block.
    pub fn is_stream(&self) -> bool {
        self.summary.is_none()
    }

    /// The notices since the last call. Those of a file are all available once it is open.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        if self.is_stream() {
            self.notices.extend(self.reader.take_notices());
        }
        std::mem::take(&mut self.notices)
    }

    /// The number of records. `None` for a stream.
    pub fn get_total_count(&self) -> Option<u64> {
        (self.summary.as_ref()).map(|summary| summary.checksums.len() as u64)
    }

    /// The files of a directory, in the order of their records. Empty for any other input.
    pub fn list_file_names(&self) -> Vec<String> {
        self.reader.list_file_names()
    }

    /// The record's number and the column's name of the first cell that a workbook cannot hold.
    /// `None` for a stream.
    pub fn find_oversized_cell(&self) -> Option<(u64, &str)> {
        let summary = self.summary.as_ref()?;
        let (record_number, index) = summary.oversized_cell?;
        Some((record_number, &summary.columns[index]))
    }

    /// The columns for an output table, up to `max_count` of them. A stream of JSON has its first
    /// record's keys. The cells of other columns go to [`Record::extra_cells`].
    pub fn freeze_columns(&mut self, max_count: Option<usize>) -> Result<Vec<String>> {
        let mut columns = match &self.summary {
            Some(summary) => summary.columns.clone(),
            None => {
                self.peeked_record = self.read_record()?;
                self.reader.get_columns()
            }
        };
        columns.truncate(max_count.unwrap_or(usize::MAX));
        self.frozen_column_count = Some(columns.len());
        Ok(columns)
    }

    /// An error ends the input. An error in [`Record::text`] does not.
    pub fn read_record(&mut self) -> Result<Option<Record>> {
        if let Some(record) = self.peeked_record.take() {
            return Ok(Some(record));
        }
        let index = self.record_count;
        let record = self.parse_record()?;
        let is_unchanged = match &self.summary {
            Some(summary) => {
                let checksum = (record.as_ref()).map(|it| compute_checksum(&serialize_record(it)));
                checksum.as_ref() == summary.checksums.get(index)
            }
            None => {
                record.is_some()
                    || (self.stdin_version).is_none_or(|it| get_stdin_version() == Some(it))
            }
        };
        if !is_unchanged {
            return Err(ErrorKind::InputModified {
                name: self.name.clone(),
                record_count: index,
            }
            .into());
        }
        let Some(mut record) = record else {
            self.reader.check_complete_input().with_name(&self.name)?;
            return Ok(None);
        };

        record.remove_formula_escapes();
        let (number, is_stream) = (self.record_count as u64, self.is_stream());
        if is_stream && self.register_id(&record)? && !self.has_duplicate_id {
            self.has_duplicate_id = true;
            self.notices.push(Notice::DuplicateId {
                record_number: number,
                id: record.id.clone(),
                counts: None,
            });
        }
        self.ids.disambiguate_id(&mut record, number, is_stream);
        if let Some(count) = (self.frozen_column_count).filter(|&it| it < record.cells.len()) {
            let names = self.reader.get_columns().into_iter().skip(count);
            let cells = names.zip(record.cells.split_off(count));
            let cells = cells.filter(|(_, cell)| !cell.is_empty());
            record.extra_cells = cells.map(|(name, cell)| (name, cell.into())).collect();
        }
        Ok(Some(record))
    }

    /// The next record as it is hashed: escaped, and with its number for a missing id.
    fn parse_record(&mut self) -> Result<Option<Record>> {
        let Some(mut record) = self.reader.read_record().with_name(&self.name)? else {
            return Ok(None);
        };
        self.record_count += 1;
        if !record.has_own_id {
            record.id = self.record_count.into();
        }
        Ok(Some(record))
    }

    /// Returns whether the record's id is a duplicate.
    fn register_id(&mut self, record: &Record) -> Result<bool> {
        (self.ids.register_id(record, self.record_count as u64)).with_name(&self.name)
    }

    fn scan_records(&mut self, update_hash: &mut dyn FnMut(&str)) -> Result<InputSummary> {
        let (mut checksums, mut oversized_cell) = (Vec::new(), None);
        let (mut unreadable_count, mut first_error) = (0, None);
        let (mut duplicate_count, mut first_duplicate) = (0, None);
        while let Some(mut record) = self.parse_record()? {
            let serialized = serialize_record(&record);
            checksums.push(compute_checksum(&serialized));
            update_hash(&serialized);
            record.remove_formula_escapes();
            let index = record
                .cells
                .iter()
                .position(|it| split_oversized_text(it).is_some());
            oversized_cell = oversized_cell.or(index.map(|it| (self.record_count as u64, it)));
            if self.register_id(&record)? {
                duplicate_count += 1;
                first_duplicate.get_or_insert((self.record_count as u64, record.id));
            }
            if let Some(error) = record.text.err().filter(|it| !it.is_too_large()) {
                unreadable_count += 1;
                first_error.get_or_insert(error);
            }
        }
        if let Some(error) = first_error.filter(|_| unreadable_count * 2 > self.record_count) {
            return Err(error).with_name(&self.name);
        }
        self.reader.check_complete_input().with_name(&self.name)?;
        self.notices = self.reader.take_notices();
        self.notices.extend(
            first_duplicate.map(|(record_number, id)| Notice::DuplicateId {
                record_number,
                id,
                counts: Some((duplicate_count, self.record_count)),
            }),
        );
        Ok(InputSummary {
            columns: self.reader.get_columns(),
            checksums,
            oversized_cell,
        })
    }
}

/// Stored digests depend on this format.
fn serialize_record(record: &Record) -> String {
    to_line(&(&record.id, record.text.as_ref().ok(), &record.cells))
}

fn compute_checksum(serialized: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(serialized.as_bytes());
    hasher.finish()
}

fn get_stdin_version() -> Option<(u64, SystemTime)> {
    let metadata = same_file::Handle::stdin().ok()?.as_file().metadata().ok()?;
    (metadata.is_file()).then_some((metadata.len(), metadata.modified().ok()?))
}
