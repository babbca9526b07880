//! The two phases of a run.

use std::path::{Path, PathBuf};

use maskwright_extract::{Batch, Engine, Extractor, Scale, Task};
use maskwright_record_io::{Input, MAX_COLUMNS, MAX_SHEET_ROWS, OutputFormat, is_stdin, is_stream};
use maskwright_schema::Schema;
use same_file::Handle;

use crate::config::{Config, Output};
use crate::error::{Error, IoContext, Result};
use crate::event::{Event, Notice, Reporter};
use crate::field_layout::FieldLayout;
use crate::input::{InputVersion, open_input};
use crate::manifest::{Manifest, StoredDefaults};
use crate::result_table::{ExtraColumns, ResultColumns, ResultTable};
use crate::results_file::ResultsFile;
use crate::row_format::RowFormat;
use crate::runner::{Runner, Sink};
use crate::sidecar::list_written_paths;
use crate::statistics::RunStatistics;

/// A run whose input is open, and which has not written anything yet.
pub struct Pipeline<'a> {
    input: Input,
    input_version: InputVersion,
    output: Output<'a>,
    output_format: OutputFormat,
    stored_defaults: Option<StoredDefaults>,
    stored_column_count: Option<usize>,
    stored_scale: Option<Scale>,
    config: Config,
    reporter: Reporter<'a>,
    is_cancelled: Box<dyn FnMut() -> bool + 'a>,
}

impl<'a> Pipeline<'a> {
    /// Opens `input_path`, which is a file, a directory, or `-` for stdin, and runs the checks that
    /// need no model. `on_event` receives the notices and the progress of both phases.
    pub fn open(
        input_path: impl AsRef<Path>,
        output: Output<'a>,
        config: Config,
        on_event: impl FnMut(Event) + 'a,
    ) -> Result<Pipeline<'a>> {
        let input_path = input_path.as_ref();
        let mut reporter = Reporter(Box::new(on_event));
        let (output_format, stored) = match &output {
            Output::Writer(_) => (OutputFormat::JsonLines, None),
            Output::File(path) => {
                let format = OutputFormat::from_path(path)
                    .ok_or_else(|| Error::UnknownOutputFormat { path: path.clone() })?;
                check_output_path(path, input_path, &config.protected_paths)?;
                (
                    format,
                    Manifest::load_if_continued(path, config.start_mode)?,
                )
            }
        };
        if config.explode.is_some() && output_format == OutputFormat::JsonLines {
            return Err(Error::ExplodeWithoutTable);
        }
        let mut options = config.input.clone();
        if let Some(stored) = &stored {
            options.file_order.clone_from(&stored.input_files);
        }
        let stored_digest = stored.as_ref().and_then(Manifest::get_input_digest);
        let (input, input_version) = open_input(input_path, options, stored_digest, &mut reporter)?;
        if output_format.is_workbook() {
            check_workbook_limits(&input, config.limit.unwrap_or(u64::MAX))?;
        }
        if let Some(added_count) = input_version.added_count.filter(|&count| count > 0) {
            let name = input.get_name().to_owned();
            reporter.report_notice(Notice::InputGrown { name, added_count });
        }
        Ok(Pipeline {
            input,
            output,
            output_format,
            stored_column_count: stored.as_ref().and_then(|it| it.input_column_count),
            stored_scale: stored.as_ref().and_then(|it| it.confidence_scale.clone()),
            stored_defaults: stored.map(|it| it.into_defaults(input_version.has_grown())),
            input_version,
            config,
            reporter,
            is_cancelled: Box::new(|| false),
        })
    }

    /// Makes the run fail with [`Error::Cancelled`] once `is_cancelled` returns true. It is called
    /// before each batch of the model, and the output can be resumed.
    pub fn set_cancellation(&mut self, is_cancelled: impl FnMut() -> bool + 'a) {
        self.is_cancelled = Box::new(is_cancelled);
    }

    /// Fails if the output cannot hold the values of `schema`. A run checks this too, but this needs
    /// no model.
    pub fn check_schema(&mut self, schema: &Schema) -> Result<()> {
        // A stream's columns are unknown until it delivers a record.
        let input_columns = match self.input.is_stream() {
            true => Vec::new(),
            false => self.freeze_columns()?,
        };
        (self.create_format(schema, input_columns, ExtraColumns::default())).map(drop)
    }

    fn freeze_columns(&mut self) -> Result<Vec<String>> {
        Ok(match self.output_format {
            OutputFormat::JsonLines => Vec::new(),
            OutputFormat::Table(_) => self.input.freeze_columns(self.stored_column_count)?,
        })
    }

    fn create_format(
        &self,
        schema: &Schema,
        input_columns: Vec<String>,
        extras: ExtraColumns,
    ) -> Result<RowFormat> {
        let (keep_raw, is_workbook) = (self.config.keep_raw, self.output_format.is_workbook());
        let OutputFormat::Table(codec) = self.output_format else {
            return Ok(RowFormat::JsonLines { keep_raw });
        };
        let layout = FieldLayout::new(schema, is_workbook, self.config.explode.as_deref())?;
        let extras = ExtraColumns {
            has_raw: keep_raw,
            ..extras
        };
        let table = ResultTable::new(codec, input_columns, ResultColumns::new(layout, extras));
        let column_count = table.header.len();
        if is_workbook && column_count > MAX_COLUMNS {
            return Err(Error::TooManyColumns { column_count });
        }
        Ok(RowFormat::Table(Box::new(table)))
    }

    /// The defaults of the run being continued, if there is one. [`Pipeline::run`] refuses an
    /// extractor with another date, time zone or model than that run's.
    pub fn get_stored_defaults(&self) -> Option<&StoredDefaults> {
        self.stored_defaults.as_ref()
    }

    /// Writes a result for each record that has none. The statistics cover the whole output.
    ///
    /// The manifest cannot store the extractor's `check`, `decoding` and `repair`, so a change to
    /// one of them does not prevent resuming.
    pub fn run(self, extractor: &mut Extractor) -> Result<RunStatistics> {
        let (engine, task) = extractor.get_parts_mut();
        self.run_task(engine, task)
    }

    /// Like [`Pipeline::run`], on an idle engine that the caller owns.
    pub fn run_task(mut self, engine: &mut Engine, task: &Task) -> Result<RunStatistics> {
        let (schema, input_columns) = (task.schema(), self.freeze_columns()?);
        let input_column_count = input_columns.len();
        let extras = ExtraColumns {
            has_confidence: task.settings().confidence,
            has_spans: schema.contract().needs_text(),
            ..ExtraColumns::default()
        };
        let format = self.create_format(schema.schema(), input_columns, extras)?;
        let stored_task = self
            .stored_scale
            .take()
            .map(|it| task.with_fitted_scale(it));
        let task = stored_task.as_ref().unwrap_or(task);
        let on_notice = |notice| self.reporter.report_notice(Notice::Calibration(notice));
        if !task.calibrate(engine, on_notice, &mut self.is_cancelled)? {
            return Err(Error::Cancelled);
        }
        let mut statistics = RunStatistics::new(schema.schema().field_names());
        let mut limit = self.config.limit;
        let sink = match self.output {
            Output::Writer(writer) => Sink::Writer(writer),
            Output::File(path) => {
                let mut manifest = Manifest::new(self.input_version, task, engine, &self.config)?;
                manifest.input_files = self.input.list_file_names();
                manifest.input_column_count =
                    matches!(format, RowFormat::Table(_)).then_some(input_column_count);
                let file = ResultsFile::open(
                    &path,
                    manifest,
                    self.config.start_mode,
                    &format,
                    &mut self.input,
                    &mut statistics,
                    &mut self.reporter,
                )?;
                // A limit never removes a result.
                let stored_count = file.previous_count.max(statistics.get_record_count());
                limit = limit.map(|limit| limit.max(stored_count));
                Sink::File(Box::new(file))
            }
        };
        let total_count = self.input.get_total_count();
        self.reporter.report_event(Event::Started {
            completed_count: statistics.get_record_count(),
            total_count: total_count.map(|count| count.min(limit.unwrap_or(count))),
        });
        let runner = Runner {
            format,
            sink,
            statistics,
            reporter: self.reporter,
            limit,
            is_cancelled: self.is_cancelled,
        };
        runner.run_records(self.input, Batch::new(engine, task))
    }
}

/// Fails if a sheet cannot hold the first `limit` records of a file.
fn check_workbook_limits(input: &Input, limit: u64) -> Result<()> {
    let (name, record_count) = (
        input.get_name().to_owned(),
        input.get_total_count().unwrap_or(0),
    );
    if record_count.min(limit) >= MAX_SHEET_ROWS as u64 {
        return Err(Error::TooManyRows { name, record_count });
    }
    match input.find_oversized_cell() {
        Some((record_number, column)) if record_number <= limit => Err(Error::OversizedCell {
            name,
            record_number,
            column: column.to_owned(),
        }),
        _ => Ok(()),
    }
}

/// Fails if writing `output` or its sidecar files would alter `input` or a protected file.
pub fn check_output_path(output: &Path, input: &Path, protected_paths: &[PathBuf]) -> Result<()> {
    let sources = protected_paths.iter().map(PathBuf::as_path).chain([input]);
    let handles = sources.filter(|it| !is_stream(it)).map(Handle::from_path);
    let handles = handles.chain(is_stdin(input).then(Handle::stdin));
    let handles: Vec<Handle> = handles.flatten().collect();
    for path in list_written_paths(output) {
        if path.is_file() && Handle::from_path(&path).is_ok_and(|it| handles.contains(&it)) {
            let output = output.to_owned();
            return Err(Error::ProtectedPath { path, output });
        }
    }
    let absolute_output = std::path::absolute(output).with_path(output)?;
    if let Some(Ok(directory)) = absolute_output.parent().map(Path::canonicalize)
        && input
            .canonicalize()
            .is_ok_and(|it| directory.starts_with(it))
    {
        return Err(Error::OutputInsideInput {
            path: output.to_owned(),
        });
    }
    Ok(())
}
