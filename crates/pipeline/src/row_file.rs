//! A locked file of rows, which is read from its start, appended to, and checked for writes by
//! other processes.
//!
//! The lock is advisory: it excludes another run, but not an editor or `rm`.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use maskwright_extract::Digest;
use maskwright_record_io::Record;
use same_file::Handle;

use crate::error::{Error, FileChange, IoContext, Result};
use crate::result_table::RowSummary;
use crate::row_format::RowFormat;

pub(crate) struct RowFile {
    pub path: PathBuf,
    /// The file that errors in the rows name. For a journal, it is the workbook.
    display_path: PathBuf,
    reader: BufReader<File>,
    /// The end of the header and of the complete rows read so far.
    pub offset: u64,
    pub row_count: u64,
    /// Whether the last row was complete except for its line break.
    pub lacks_line_break: bool,
    /// The length and digest that the file has unless another process writes to it.
    expected_length: u64,
    expected_digest: Digest,
}

impl RowFile {
    /// Creates the file if it does not exist. `options` may set the mode for that.
    pub fn lock(path: &Path, display_path: &Path, mut options: OpenOptions) -> Result<RowFile> {
        // Windows does not let a file that is open for appending be truncated.
        options.read(true).write(true).create(true).truncate(false);
        let file = options.open(path).with_path(path)?;
        let is_regular_file = file.metadata().with_path(path)?.is_file();
        if !is_regular_file {
            return Err(Error::NotRegularFile {
                path: path.to_owned(),
            });
        }
        let is_locked = match file.try_lock() {
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(error)) => return Err(error).with_path(path),
            // A retry that ended just now may have put another file under the name.
            Ok(()) => is_at_path(&file, path).with_path(path)?,
        };
        if !is_locked {
            return Err(Error::Locked {
                path: display_path.to_owned(),
            });
        }
        Ok(RowFile {
            path: path.to_owned(),
            display_path: display_path.to_owned(),
            reader: BufReader::new(file),
            offset: 0,
            row_count: 0,
            lacks_line_break: false,
            expected_length: 0,
            expected_digest: Digest::default(),
        })
    }

    pub fn get_file(&self) -> &File {
        self.reader.get_ref()
    }

    /// Takes the current content as the one that [`Self::verify_content`] expects, and returns its
    /// length.
    pub fn snapshot_content(&mut self) -> Result<u64> {
        (self.expected_length, self.expected_digest) = self.digest_content()?;
        Ok(self.expected_length)
    }

    /// The digest of what this process has left in the file.
    pub fn get_expected_digest(&self) -> String {
        self.expected_digest.clone().finish()
    }

    /// Leaves the position at the end.
    fn digest_content(&mut self) -> Result<(u64, Digest)> {
        let mut digest = Digest::default();
        let length = (self.reader.rewind()).and_then(|()| io::copy(&mut self.reader, &mut digest));
        Ok((length.with_path(&self.path)?, digest))
    }

    /// The first `length` bytes, or all of a shorter file.
    pub fn read_prefix(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut prefix = Vec::new();
        let read = (self.reader.rewind())
            .and_then(|()| (self.reader.by_ref().take(length as u64)).read_to_end(&mut prefix));
        read.with_path(&self.path)?;
        Ok(prefix)
    }

    /// Moves to the first row. False if the header is absent or truncated.
    pub fn read_header(&mut self, format: &RowFormat) -> Result<bool> {
        let header = format.encode_header();
        let found = self.read_prefix(header.len())?;
        if !header.starts_with(&found) {
            return Err(Error::HeaderChanged {
                path: self.display_path.clone(),
            });
        }
        let is_complete = found == header;
        self.offset = if is_complete { found.len() as u64 } else { 0 };
        self.row_count = 0;
        Ok(is_complete)
    }

    /// The next complete row, with its line break.
    pub fn read_row(&mut self, format: &RowFormat) -> Result<Option<Vec<u8>>> {
        let output_format = format.get_output_format();
        let mut row = Vec::new();
        loop {
            let line = (output_format.read_row(&mut self.reader)).with_path(&self.path)?;
            let is_last = self.reader.fill_buf().with_path(&self.path)?.is_empty();
            if is_last && output_format.is_partial_row(&line) {
                return Ok(None);
            }
            row.extend(&line);
            if !format.has_next_item(&line) {
                break;
            }
        }
        self.offset += row.len() as u64;
        self.row_count += 1;
        self.lacks_line_break = !row.ends_with(b"\n");
        row.extend(self.lacks_line_break.then_some(b'\n'));
        Ok(Some(row))
    }

    /// Fails unless `row`, the last one read, is a result of `record`.
    pub fn summarize_row(
        &self,
        format: &RowFormat,
        row: &[u8],
        record: &Record,
    ) -> Result<RowSummary> {
        let summary = format.summarize_row(row, record);
        summary.ok_or_else(|| self.create_row_error(self.row_count))
    }

    pub fn create_row_error(&self, row_number: u64) -> Error {
        Error::RowChanged {
            path: self.display_path.clone(),
            row_number,
        }
    }

    /// Drops all but the first `length` bytes, and prepares to append.
    pub fn truncate(&mut self, length: u64) -> Result<()> {
        let truncate = |file: &File| -> io::Result<()> {
            if file.metadata()?.len() != length {
                file.set_len(length)?;
                file.sync_all()?;
            }
            Ok(())
        };
        truncate(self.get_file()).with_path(&self.path)?;
        self.snapshot_content()?;
        let position = self.reader.seek(SeekFrom::Start(length));
        position.map(drop).with_path(&self.path)
    }

    pub fn append_rows(&mut self, rows: &[u8]) -> io::Result<()> {
        self.expected_length += rows.len() as u64;
        self.expected_digest.update(rows);
        self.reader.get_mut().write_all(rows)
    }

    /// Fails if the file was deleted or replaced, or if its length was changed.
    pub fn verify_metadata(&self) -> Result<()> {
        let get_length = || self.get_file().metadata().map(|it| it.len());
        let change = match is_at_path(self.get_file(), &self.path) {
            Ok(true) if get_length().with_path(&self.path)? == self.expected_length => {
                return Ok(());
            }
            Ok(true) => FileChange::Modified,
            Ok(false) => FileChange::Replaced,
            Err(error) if error.kind() == io::ErrorKind::NotFound => FileChange::Removed,
            Err(error) => return Err(error).with_path(&self.path),
        };
        Err(self.create_change_error(change))
    }

    /// Also fails if any byte was changed. Nothing can be appended afterwards.
    pub fn verify_content(&mut self) -> Result<()> {
        let (_, digest) = self.digest_content()?;
        self.verify_metadata()?;
        if digest.finish() != self.get_expected_digest() {
            return Err(self.create_change_error(FileChange::Modified));
        }
        Ok(())
    }

    fn create_change_error(&self, change: FileChange) -> Error {
        Error::ConcurrentChange {
            path: self.path.clone(),
            change,
        }
    }
}

fn is_at_path(file: &File, path: &Path) -> io::Result<bool> {
    // Opening a FIFO to get its handle would block.
    Ok(fs::metadata(path)?.is_file()
        && Handle::from_file(file.try_clone()?)? == Handle::from_path(path)?)
}
