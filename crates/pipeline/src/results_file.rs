//! A results file that can be resumed after an interruption at any point.
//!
//! Rows are only appended, in input order, so an interruption leaves complete rows and at most one
//! partial row. The next run checks the complete rows against its records, truncates the rest and
//! continues. A retry appends in the same way to `NAME.retry`, which replaces the file once it is
//! complete. For a workbook, all of this applies to its journal.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use maskwright_contract::Stage;
use maskwright_record_io::{Input, Record};

use crate::config::StartMode;
use crate::error::{Error, IoContext, Result};
use crate::event::{Notice, Reporter};
use crate::manifest::{Manifest, RetryFile};
use crate::result_table::RowSummary;
use crate::row_file::RowFile;
use crate::row_format::RowFormat;
use crate::sidecar::{copy_permissions, create_backup, create_private_options, get_retry_path};
use crate::statistics::RunStatistics;
use crate::workbook_file::WorkbookFile;

pub(crate) struct ResultsFile {
    /// As the user named it.
    path: PathBuf,
    manifest: Manifest,
    /// Declared before the row files, so that it is dropped while they hold their locks.
    workbook: Option<WorkbookFile>,
    /// The file that rows are appended to: the output, its journal, or the retry file.
    target: RowFile,
    /// In a retry, the results so far.
    previous: Option<RowFile>,
    /// In a retry, the number of those results.
    pub previous_count: u64,
    /// The digests of the rejected rows in `target` that the user has not edited.
    rejected_digests: BTreeSet<String>,
    /// The rejected rows that a retry has kept because the user edited them.
    edited_count: u64,
    /// Whether a retry replaces a row that may have an edit which no digest shows.
    needs_backup: bool,
}

impl ResultsFile {
    /// Opens `path` for the next result. `input` is read past the records that have one, and
    /// `statistics` counts them.
    pub fn open(
        path: &Path,
        mut manifest: Manifest,
        start_mode: StartMode,
        format: &RowFormat,
        input: &mut Input,
        statistics: &mut RunStatistics,
        reporter: &mut Reporter<'_>,
    ) -> Result<ResultsFile> {
        let (mut target, mut workbook) = match format {
            RowFormat::Table(table) if format.get_output_format().is_workbook() => {
                let (workbook, journal) =
                    WorkbookFile::lock(path, table.header.clone(), table.stage_index)?;
                (journal, Some(workbook))
            }
            _ => (RowFile::lock(path, path, File::options())?, None),
        };
        let (mut previous, mut previous_count) = (None, 0);
        match Manifest::load_if_continued(path, start_mode)? {
            None => {
                // In this order, no crash leaves old rows under a new manifest.
                workbook
                    .as_mut()
                    .map(WorkbookFile::discard_rows)
                    .transpose()?;
                target.truncate(0)?;
                manifest.retry_file = discard_retry_file(path)?;
                manifest.save(path).with_path(path)?;
            }
            Some(mut stored) => {
                reporter.report_notices(stored.merge_run(&manifest, path, start_mode)?);
                manifest = stored;
                if let Some(workbook) = &mut workbook {
                    workbook.import_rows(&mut target, format)?;
                }
                if start_mode == StartMode::RetryFailed {
                    previous_count =
                        check_previous_rows(&mut target, path, &manifest, format, input)?;
                    let retry_file = lock_retry_file(path, &manifest, format)?;
                    previous = Some(std::mem::replace(&mut target, retry_file));
                }
            }
        }
        let mut file = ResultsFile {
            path: path.to_owned(),
            manifest,
            workbook,
            target,
            previous,
            previous_count,
            rejected_digests: BTreeSet::new(),
            edited_count: 0,
            needs_backup: false,
        };

        let has_header = file.target.read_header(format)?;
        let missing_bytes = file.skip_existing_rows(format, input, statistics)?;
        if file.previous.is_some() {
            file.manifest.retry_file = Some(RetryFile::Own);
            file.copy_output_permissions()?;
        } else if let Some(workbook) = &file.workbook {
            workbook.adopt_journal(&mut file.target)?;
        }
        file.manifest.save(path).with_path(path)?;
        file.target.truncate(file.target.offset)?;
        if !has_header {
            file.append_rows(&format.encode_header())?;
        }
        file.append_rows(&missing_bytes)?;
        Ok(file)
    }

    /// Leaves `target.offset` after the rows that stay, and returns what must be appended there.
    fn skip_existing_rows(
        &mut self,
        format: &RowFormat,
        input: &mut Input,
        statistics: &mut RunStatistics,
    ) -> Result<Vec<u8>> {
        let mut row_offset = self.target.offset;
        while let Some(row) = self.target.read_row(format)? {
            let record = input.read_record()?;
            let record = record.ok_or_else(|| {
                self.target
                    .create_row_error(statistics.get_record_count() + 1)
            })?;
            let summary = self.target.summarize_row(format, &row, &record)?;
            match self.read_kept_row(format, &record)? {
                // The user edited the output after this retry was interrupted.
                Some((kept_row, summary)) if kept_row != row => {
                    statistics.add_result(summary.stage, summary.value.as_ref());
                    self.target.offset = row_offset;
                    return Ok(kept_row);
                }
                None if self.previous.is_some() || !self.is_edited(format, &row, &summary) => {
                    self.register_row(format, &row, summary.stage);
                    self.manifest.has_unverified_rows |= summary.stage != Stage::Accepted
                        && self.manifest.rejected_digests.is_none();
                }
                _ => {}
            }
            statistics.add_result(summary.stage, summary.value.as_ref());
            row_offset = self.target.offset;
        }
        Ok(Vec::from_iter(
            self.target.lacks_line_break.then_some(b'\n'),
        ))
    }

    /// In a retry, the next record's row if it was accepted or the user has edited it.
    /// Call it once for each record, in order.
    pub fn read_kept_row(
        &mut self,
        format: &RowFormat,
        record: &Record,
    ) -> Result<Option<(Vec<u8>, RowSummary)>> {
        let Some(previous) = &mut self.previous else {
            return Ok(None);
        };
        previous.verify_metadata()?;
        let Some(row) = previous.read_row(format)? else {
            return Ok(None);
        };
        let summary = previous.summarize_row(format, &row, record)?;
        let is_edited = self.is_edited(format, &row, &summary);
        self.edited_count += u64::from(is_edited);
        let is_kept = is_edited || summary.stage == Stage::Accepted;
        self.needs_backup |= !is_kept
            && (self.manifest.has_unverified_rows || self.manifest.rejected_digests.is_none());
        Ok(is_kept.then_some((row, summary)))
    }

    /// Whether `row` is a rejected row of the output that the user has edited.
    fn is_edited(&self, format: &RowFormat, row: &[u8], summary: &RowSummary) -> bool {
        summary.stage != Stage::Accepted
            && match &self.manifest.rejected_digests {
                Some(digests) => !digests.contains(&format.digest_row(row)),
                None => summary.has_added_values,
            }
    }

    /// Call it before the first row is added. Until the run is committed, the stored digests of
    /// rejected rows would be incomplete.
    pub fn begin_appending(&mut self) -> Result<()> {
        if self.previous.is_none() && self.manifest.rejected_digests.take().is_some() {
            self.manifest.save(&self.path).with_path(&self.path)?;
        }
        Ok(())
    }

    /// Call it for each row that a run produced, so that a later retry can detect edits.
    pub fn register_row(&mut self, format: &RowFormat, row: &[u8], stage: Stage) {
        if stage != Stage::Accepted && self.manifest.get_input_digest().is_some() {
            self.rejected_digests.insert(format.digest_row(row));
        }
    }

    pub fn append_rows(&mut self, rows: &[u8]) -> Result<()> {
        self.target.verify_metadata()?;
        let written = self.target.append_rows(rows);
        written.with_write_path(&self.path)
    }

    /// Makes the results durable, and replaces the output with those of a retry.
    pub fn commit_results(mut self, reporter: &mut Reporter<'_>) -> Result<()> {
        (self.target.get_file().sync_all()).with_write_path(&self.path)?;
        self.target.verify_content()?;
        if let Some(previous) = &mut self.previous {
            // Until the rename is done, the manifest must cover the rows of both files.
            if let Some(digests) = &mut self.manifest.rejected_digests {
                digests.extend(self.rejected_digests.iter().cloned());
                (self.manifest.save(&self.path)).with_write_path(&self.path)?;
            }
            previous.verify_content()?;
        }
        if let Some(workbook) = &self.workbook {
            workbook.export_rows(&self.target, &mut self.manifest.workbook, reporter)?;
        } else if let Some(previous) = &self.previous {
            if self.needs_backup {
                let backup = create_backup(&self.path, previous.get_file());
                let backup = backup.with_write_path(&self.path)?;
                reporter.report_notice(Notice::BackupCreated {
                    output: self.path.clone(),
                    backup,
                });
            }
            self.copy_output_permissions()?;
            // The name without `.retry`, where any link has been followed.
            let renamed = fs::rename(&self.target.path, self.target.path.with_extension(""));
            renamed.with_write_path(&self.path)?;
        }
        if self.previous.is_some() {
            self.manifest.retry_file = None;
            self.manifest.has_unverified_rows = false;
        }
        if self.edited_count > 0 {
            reporter.report_notice(Notice::EditedRowsKept {
                output: self.path.clone(),
                row_count: self.edited_count,
            });
        }
        self.manifest.rejected_digests = Some(std::mem::take(&mut self.rejected_digests));
        self.manifest.save(&self.path).with_write_path(&self.path)?;
        (self.workbook.as_ref()).map_or(Ok(()), |it| it.remove_journals(&self.target))
    }

    fn copy_output_permissions(&self) -> Result<()> {
        if self.workbook.is_some() {
            return Ok(());
        }
        let copied = fs::metadata(&self.path)
            .and_then(|output| copy_permissions(&output, self.target.get_file()));
        copied.with_path(&self.target.path)
    }
}

/// Fails if a retry would drop what the user added to the end of `output`. Then moves to its
/// first row, and returns the number of rows.
fn check_previous_rows(
    output: &mut RowFile,
    path: &Path,
    manifest: &Manifest,
    format: &RowFormat,
    input: &Input,
) -> Result<u64> {
    let length = output.snapshot_content()?;
    output.read_header(format)?;
    while output.read_row(format)?.is_some() {
        if Some(output.row_count) > input.get_total_count() {
            return Err(Error::SurplusRow {
                path: path.to_owned(),
                row_number: output.row_count,
            });
        }
    }
    // Only an interrupted run leaves a partial row.
    if output.offset != length && manifest.rejected_digests.is_some() {
        return Err(Error::MalformedRow {
            path: path.to_owned(),
            row_number: output.row_count + 1,
        });
    }
    let row_count = output.row_count;
    output.read_header(format).map(|_| row_count)
}

fn lock_retry_file(output: &Path, manifest: &Manifest, format: &RowFormat) -> Result<RowFile> {
    let path = get_retry_path(output);
    let predates_run = manifest.retry_file == Some(RetryFile::Foreign) && path.exists();
    let mut file = RowFile::lock(&path, &path, create_private_options())?;
    // Release 0.1.0 did not record its retry files, so the content identifies those.
    let expected_prefix = format.get_file_prefix();
    if predates_run || !expected_prefix.starts_with(&file.read_prefix(expected_prefix.len())?) {
        return Err(Error::ForeignRetryFile { path });
    }
    Ok(file)
}

/// Deletes the retry file of the run that is being overwritten. Any other file of that name is the
/// user's, and is returned as such.
fn discard_retry_file(output: &Path) -> Result<Option<RetryFile>> {
    let path = get_retry_path(output);
    if !path.exists() {
        return Ok(None);
    }
    if !Manifest::load(output).is_ok_and(|it| it.retry_file == Some(RetryFile::Own)) {
        return Ok(Some(RetryFile::Foreign));
    }
    fs::remove_file(&path).with_path(&path)?;
    Ok(None)
}
