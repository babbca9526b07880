//! What a run reports to its callback.

use std::fmt;
use std::path::PathBuf;

use maskwright_extract::CalibrationNotice;

use crate::error::{Difference, format_differences};

/// The callback is always called on the thread that runs the pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    Notice(Notice),
    /// The output is open. Reported once, before any [`Event::Progress`].
    Started {
        /// The number of results kept from an earlier run.
        completed_count: u64,
        /// The number of results when the run ends. `None` for a stream.
        total_count: Option<u64>,
    },
    /// Reported after each batch of the model, also if it completed no record.
    Progress {
        /// The number of results written, including those of an earlier run.
        completed_count: u64,
    },
}

/// A condition that the user should know of. The run continues.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// `name` is the input's name in messages.
    Input {
        name: String,
        notice: maskwright_record_io::Notice,
    },
    /// The scale of confidence is fitted to the examples, before the first record.
    Calibration(CalibrationNotice),
    /// The input matches the stored digest only in the table dialect of release 0.1.0.
    LegacyDialect { name: String },
    /// A version 1 manifest has only a digest of the whole prompt, and that digest differs.
    OutdatedPrompt,
    /// A retry uses other settings than the run that it continues.
    RetrySettingsChanged { differences: Vec<Difference> },
    /// A retry replaced rows whose edits it could not detect, after copying the output.
    BackupCreated { output: PathBuf, backup: PathBuf },
    /// A workbook that another program had saved was written anew, after copying it.
    WorkbookRewritten { output: PathBuf, backup: PathBuf },
    /// The input has records after those of the stored run.
    InputGrown { name: String, added_count: u64 },
    /// The run ended at its limit, before the end of a file.
    LimitReached {
        completed_count: u64,
        total_count: u64,
    },
    /// A retry skipped rejected rows that the user had edited.
    EditedRowsKept { output: PathBuf, row_count: u64 },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Notice::Input { name, notice } => write!(f, "{name}: {notice}"),
            Notice::Calibration(notice) => notice.fmt(f),
            Notice::LegacyDialect { name } => write!(
                f,
                "{name}: quotes and spaces are parsed as in the release that started this run; \
                 --overwrite parses them anew"
            ),
            Notice::OutdatedPrompt => f.write_str(
                "the prompt differs from that of the stored results, which an earlier release \
                 wrote; their instructions and examples could not be checked",
            ),
            Notice::RetrySettingsChanged { differences } => {
                write!(
                    f,
                    "Retrying with another {}",
                    format_differences(differences)
                )
            }
            Notice::BackupCreated { output, backup } => write!(
                f,
                "{}: some rejected rows had no digest to detect edits with, so the output as it \
                 was before this retry is kept in {}",
                output.display(),
                backup.display()
            ),
            Notice::WorkbookRewritten { output, backup } => write!(
                f,
                "{}: edited values are kept; the workbook with its formatting, formulas and other \
                 sheets is in {}",
                output.display(),
                backup.display()
            ),
            Notice::InputGrown { name, added_count } => {
                write!(f, "{name}: records added since the last run: {added_count}")
            }
            Notice::LimitReached {
                completed_count,
                total_count,
            } => write!(
                f,
                "stopped after {completed_count} of {total_count} records; the same command \
                 without --limit continues"
            ),
            Notice::EditedRowsKept { output, row_count } => write!(
                f,
                "{}: rejected rows that were edited are kept, not retried: {row_count}",
                output.display()
            ),
        }
    }
}

/// The caller's callback.
pub(crate) struct Reporter<'a>(pub Box<dyn FnMut(Event) + 'a>);

impl Reporter<'_> {
    pub fn report_event(&mut self, event: Event) {
        (self.0)(event);
    }

    pub fn report_notice(&mut self, notice: Notice) {
        self.report_event(Event::Notice(notice));
    }

    pub fn report_notices(&mut self, notices: Vec<Notice>) {
        for notice in notices {
            self.report_notice(notice);
        }
    }
}
