//! An `.xlsx` output, which cannot be appended to.
//!
//! A run appends its rows to a *journal*, `NAME.rows`. When it ends, it writes the workbook from the
//! journal, replaces the output atomically, and deletes the journal. A run that continues a workbook
//! first copies its rows into a new journal, so the user's edits are kept, and then the rows that
//! only an interrupted run's journal has.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek};
use std::path::{Path, PathBuf};

use maskwright_contract::Stage;
use maskwright_extract::digest_file;
use maskwright_record_io::{
    Cell, InputOptions, OutputFormat, TableCodec, Workbook, WorkbookWriter, list_sheet_names,
};

use crate::error::{Error, FileChange, IoContext, Result};
use crate::event::{Notice, Reporter};
use crate::row_file::RowFile;
use crate::row_format::RowFormat;
use crate::sidecar::{
    copy_permissions, create_backup, create_private_options, get_journal_path,
    get_temporary_journal_path, get_temporary_workbook_path, has_content, resolve_links,
};

const CODEC: TableCodec = TableCodec::Journal;
/// The size of one write to a new journal.
const BUFFER_BYTES: usize = 1 << 20;

pub(crate) struct WorkbookFile {
    path: PathBuf,
    header: Vec<String>,
    stage_index: usize,
    /// Of the workbook when the run started. `None` if it was absent or empty.
    initial_digest: Option<String>,
    /// Of the journal that has only the workbook's rows.
    imported_digest: Option<String>,
    /// Holds the lock while the run uses a new journal.
    earlier_journal: Option<RowFile>,
}

impl WorkbookFile {
    /// Locks the journal of `path`, and returns it too.
    pub fn lock(path: &Path, header: Vec<String>, stage_index: usize) -> Result<(Self, RowFile)> {
        if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
            return Err(Error::NotRegularFile {
                path: path.to_owned(),
            });
        }
        let journal = RowFile::lock(&get_journal_path(path), path, create_private_options())?;
        let workbook = WorkbookFile {
            path: path.to_owned(),
            header,
            stage_index,
            initial_digest: digest_workbook(path)?,
            imported_digest: None,
            earlier_journal: None,
        };
        Ok((workbook, journal))
    }

    /// Empties an existing workbook, which keeps its permissions.
    pub fn discard_rows(&mut self) -> Result<()> {
        if self.initial_digest.take().is_some() {
            (File::create(&self.path).and_then(|it| it.sync_all())).with_path(&self.path)?;
        }
        Ok(())
    }

    /// Replaces `journal` with a temporary one that starts with the rows of the workbook, if there
    /// is a workbook.
    pub fn import_rows(&mut self, journal: &mut RowFile, format: &RowFormat) -> Result<()> {
        if self.initial_digest.is_none() {
            return Ok(());
        }
        let path = get_temporary_journal_path(&self.path);
        let mut imported = RowFile::lock(&path, &self.path, create_private_options())?;
        imported.truncate(0)?;
        let record_count = self.copy_workbook_rows(&mut imported, format)?;
        self.imported_digest = Some(imported.get_expected_digest());

        journal.read_header(format)?;
        while let Some(rows) = journal.read_row(format)? {
            if journal.row_count > record_count {
                imported.append_rows(&rows).with_write_path(&path)?;
            }
        }
        self.earlier_journal = Some(std::mem::replace(journal, imported));
        Ok(())
    }

    /// Returns the number of records.
    fn copy_workbook_rows(&self, journal: &mut RowFile, format: &RowFormat) -> Result<u64> {
        let mut workbook = Workbook::open(&self.path)?;
        let names = list_sheet_names().take_while(|name| workbook.has_sheet(name));
        let names = Vec::from_iter(names);
        let (mut bytes, mut record_count) = (CODEC.encode_header(self.header.clone()), 0);
        // The user may have renamed the only sheet.
        for index in 0..names.len().max(1) {
            let sheet = workbook.read_sheet(&InputOptions {
                sheet: names.get(index).cloned(),
                sheet_flag: Some("the title \"results\""),
                ..InputOptions::default()
            })?;
            let mut rows = sheet.iterate_rows();
            let header = rows
                .next()
                .unwrap_or_default()
                .into_iter()
                .map(|it| it.text);
            if CODEC.encode_header(header) != CODEC.encode_header(self.header.clone()) {
                return Err(Error::HeaderChanged {
                    path: self.path.clone(),
                });
            }
            for mut cells in rows {
                cells.resize(cells.len().max(self.header.len()), Cell::default());
                let row = CODEC.encode_row(&cells);
                record_count += u64::from(!format.has_next_item(&row));
                bytes.extend(row);
                if bytes.len() > BUFFER_BYTES {
                    journal
                        .append_rows(&std::mem::take(&mut bytes))
                        .with_write_path(&self.path)?;
                }
            }
        }
        journal.append_rows(&bytes).with_write_path(&self.path)?;
        Ok(record_count)
    }

    /// Makes `journal`, whose rows have been checked, the one that a later run continues.
    pub fn adopt_journal(&self, journal: &mut RowFile) -> Result<()> {
        let path = get_journal_path(&self.path);
        fs::rename(&journal.path, &path).with_path(&path)?;
        journal.path = path;
        Ok(())
    }

    /// Writes the rows of `journal` as the workbook, unless it has exactly those. `stored_digest` is
    /// that of the workbook as a run last wrote it, and is updated.
    pub fn export_rows(
        &self,
        journal: &RowFile,
        stored_digest: &mut Option<String>,
        reporter: &mut Reporter<'_>,
    ) -> Result<()> {
        if self.imported_digest == Some(journal.get_expected_digest()) {
            return Ok(());
        }
        let (path, temporary_path) = (&self.path, get_temporary_workbook_path(&self.path));
        let written = self.write_workbook(journal.get_file(), &temporary_path);
        let digest = (written.and_then(|()| digest_file(&temporary_path))).with_write_path(path)?;
        if digest_workbook(path)? != self.initial_digest {
            return Err(Error::ConcurrentChange {
                path: path.clone(),
                change: FileChange::Modified,
            });
        }
        if self.initial_digest.is_some() && self.initial_digest != *stored_digest {
            let backup = File::open(path).and_then(|file| create_backup(path, &file));
            reporter.report_notice(Notice::WorkbookRewritten {
                output: path.clone(),
                backup: backup.with_write_path(path)?,
            });
        }
        fs::rename(temporary_path, resolve_links(path)).with_write_path(path)?;
        *stored_digest = Some(digest);
        Ok(())
    }

    fn write_workbook(&self, mut journal: &File, path: &Path) -> io::Result<()> {
        let file = File::create(path)?;
        if let Ok(original) = fs::metadata(&self.path) {
            copy_permissions(&original, &file)?;
        }
        let header = self.header.iter().map(Cell::from_text).collect();
        let directory = std::path::absolute(path)?.with_file_name("");
        let mut writer = WorkbookWriter::new(header, &directory)?;
        journal.rewind()?;
        let mut reader = BufReader::new(journal);
        let mut read_row = || OutputFormat::Table(CODEC).read_row(&mut reader);
        read_row()?;
        loop {
            let row = read_row()?;
            if row.is_empty() {
                break;
            }
            let cells = CODEC.decode_row(&row).ok_or(io::ErrorKind::InvalidData)?;
            let stage = cells.get(self.stage_index).map(|it| it.text.as_str());
            writer.write_row(&cells, stage != Some(Stage::Accepted.name()))?;
        }
        writer.save(&file)?;
        file.sync_all()
    }

    /// Deletes the journal, and `target`, which is the journal or a retry's file.
    pub fn remove_journals(&self, target: &RowFile) -> Result<()> {
        let path = get_journal_path(&self.path);
        if target.path != path {
            fs::remove_file(&target.path).with_path(&target.path)?;
        }
        fs::remove_file(&path).with_path(&path)
    }
}

/// Removes the files that hold nothing which a later run needs.
impl Drop for WorkbookFile {
    fn drop(&mut self) {
        fs::remove_file(get_temporary_journal_path(&self.path)).ok();
        fs::remove_file(get_temporary_workbook_path(&self.path)).ok();
        let journal_path = get_journal_path(&self.path);
        if !has_content(&journal_path) {
            fs::remove_file(journal_path).ok();
        }
    }
}

fn digest_workbook(path: &Path) -> Result<Option<String>> {
    has_content(path)
        .then(|| digest_file(path))
        .transpose()
        .with_path(path)
}
