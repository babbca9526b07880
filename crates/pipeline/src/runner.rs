//! The loop that submits records to the model and writes their rows in input order.

use std::io::Write;
use std::task::Poll;

use maskwright_contract::Stage;
use maskwright_extract::{Batch, Outcome};
use maskwright_record_io::{Input, Record};

use crate::error::{Error, Result};
use crate::event::{Event, Notice, Reporter};
use crate::result_table::RowSummary;
use crate::results_file::ResultsFile;
use crate::row_format::RowFormat;
use crate::source::RecordSource;
use crate::statistics::RunStatistics;

/// No record is read while the pending ones use more memory than this. A record count is no bound,
/// since texts that are too long for the model are queued without filling a batch.
const MAX_PENDING_BYTES: usize = 64 << 20;

/// A record whose row has not been written yet.
pub(crate) struct PendingRecord {
    record: Record,
    /// The memory counted for it against [`MAX_PENDING_BYTES`].
    size: usize,
    /// Its existing row, if a retry keeps that.
    kept_row: Option<(Vec<u8>, RowSummary)>,
}

/// An open [`Output`](crate::Output).
pub(crate) enum Sink<'a> {
    File(Box<ResultsFile>),
    Writer(Box<dyn Write + 'a>),
}

pub(crate) struct Runner<'a> {
    pub format: RowFormat,
    pub sink: Sink<'a>,
    /// Includes the results kept from an earlier run.
    pub statistics: RunStatistics,
    pub reporter: Reporter<'a>,
    /// The number of results at which the run ends before its input does.
    pub limit: Option<u64>,
    /// Called before each batch of the model.
    pub is_cancelled: Box<dyn FnMut() -> bool + 'a>,
}

impl Runner<'_> {
    pub fn run_records(
        mut self,
        input: Input,
        mut batch: Batch<'_, PendingRecord>,
    ) -> Result<RunStatistics> {
        let (total_count, mut source) = (input.get_total_count(), RecordSource::new(input));
        let (mut index, mut pending_bytes) = (self.statistics.get_record_count(), 0);
        // After an input error, the records that were already read are still written.
        let mut input_result = None;
        loop {
            while input_result.is_none()
                && pending_bytes <= MAX_PENDING_BYTES
                && batch.has_capacity()
            {
                if self.limit.is_some_and(|limit| index >= limit) {
                    input_result = Some(Ok(()));
                    break;
                }
                match source.poll_record(batch.is_empty(), &mut self.reporter) {
                    Ok(Poll::Ready(Some(record))) => {
                        pending_bytes += self.submit_record(&mut batch, record, index)?;
                        index += 1;
                    }
                    Ok(Poll::Pending) => break,
                    result => input_result = Some(result.map(drop)),
                }
            }
            if let Some(result) = input_result.take_if(|_| batch.is_empty()) {
                break result?;
            }
            if (self.is_cancelled)() {
                return Err(Error::Cancelled);
            }
            let results = batch.step()?;
            pending_bytes -= results.iter().map(|(it, _)| it.size).sum::<usize>();
            self.write_results(results)?;
            let completed_count = self.statistics.get_record_count();
            self.reporter
                .report_event(Event::Progress { completed_count });
        }
        if let Sink::File(file) = self.sink {
            file.commit_results(&mut self.reporter)?;
        }
        if let Some(total_count) = total_count.filter(|&count| index < count) {
            self.reporter.report_notice(Notice::LimitReached {
                completed_count: index,
                total_count,
            });
        }
        Ok(self.statistics)
    }

    /// Returns the [size](PendingRecord::size) of the record.
    fn submit_record(
        &mut self,
        batch: &mut Batch<'_, PendingRecord>,
        record: Record,
        index: u64,
    ) -> Result<usize> {
        let kept_row = match &mut self.sink {
            Sink::File(file) => {
                file.begin_appending()?;
                file.read_kept_row(&self.format, &record)?
            }
            Sink::Writer(_) => None,
        };
        let text_or_outcome = match (&kept_row, &record.text) {
            // A placeholder, which keeps the row in input order.
            (Some((_, summary)), _) => Err(Outcome::refused(summary.stage, "")),
            (None, Ok(text)) => Ok(text.clone()),
            (None, Err(error)) if error.is_too_large() => {
                Err(Outcome::refused(Stage::TooLong, error.to_string()))
            }
            (None, Err(error)) => Err(Outcome::refused(Stage::Empty, error.to_string())),
        };
        let size = record.estimate_size();
        let pending = PendingRecord {
            record,
            size,
            kept_row,
        };
        match text_or_outcome {
            Ok(text) => batch.push_at(pending, text, index)?,
            Err(outcome) => batch.push_outcome(pending, outcome),
        }
        Ok(size)
    }

    fn write_results(&mut self, results: Vec<(PendingRecord, Outcome)>) -> Result<()> {
        if results.is_empty() {
            return Ok(());
        }
        let mut rows = Vec::new();
        for (pending, outcome) in results {
            if let Some((row, summary)) = pending.kept_row {
                rows.extend(row);
                self.statistics
                    .add_result(summary.stage, summary.value.as_ref());
            } else {
                let row = self.format.encode_row(&pending.record, &outcome);
                if let Sink::File(file) = &mut self.sink {
                    file.register_row(&self.format, &row, outcome.stage());
                }
                rows.extend(row);
                self.statistics.add_result(outcome.stage(), outcome.value());
            }
        }
        match &mut self.sink {
            Sink::File(file) => file.append_rows(&rows),
            Sink::Writer(writer) => {
                (writer.write_all(&rows).and_then(|()| writer.flush())).map_err(Error::Writer)
            }
        }
    }
}
