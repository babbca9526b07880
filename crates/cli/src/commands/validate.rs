//! `decode validate`: the validator alone.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use maskwright_contract::{
    Context, Contract, Date, Stage, ValidationResult, Violation, write_line,
};
use maskwright_extract::uses_time_zone;
use maskwright_record_io::{
    LineReader, MAX_RECORD_BYTES, describe_size_limit, get_display_name, is_stdin,
};
use serde::Serialize;

use crate::flags::{DateFlags, EncodingFlag, SchemaFlags, report_time_zone};
use crate::status::Status;

const NOT_A_STRING_MESSAGE: &str =
    "must be written as one JSON string for --raw-lines; for documents, use --lines";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    schema: SchemaFlags,
    /// One completion, or with --lines or --raw-lines many
    #[arg(default_value = "-", value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// Read a JSON document a line
    #[arg(long)]
    lines: bool,
    /// Read a JSON string a line, each holding a raw completion
    #[arg(long, conflicts_with = "lines")]
    raw_lines: bool,
    /// Repair code fences, prose, trailing commas, full-width marks and lone values first
    #[arg(long)]
    repair: bool,
    /// With --repair, turn "1" into 1 in these fields: keys, or pointers such as /items/*/price
    #[arg(long, value_name = "FIELD", value_delimiter = ',', requires = "repair")]
    coerce: Vec<String>,
    /// The text that x-verbatim values must come from
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Read that text from a file
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    text_file: Option<PathBuf>,
    /// The current date, for rules and for relative dates in the text [default: the system's]
    #[arg(long, value_name = "YYYY-MM-DD")]
    today: Option<Date>,
    /// Add each completion to its result, as "raw"
    #[arg(long)]
    keep_raw: bool,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    dates: DateFlags,
}

pub fn run(args: Args) -> Result<Status> {
    let contract = args.schema.load_contract()?;
    let text = args.read_text()?;
    ensure!(
        text.is_some() || !contract.needs_text(),
        "{}: x-verbatim needs the input text; give it with --text or --text-file",
        args.schema.get_name()
    );
    let settings = &args.dates.values;
    if contract.needs_text() && uses_time_zone(contract.schema()) && settings.time_zone.is_none() {
        report_time_zone(settings);
    }
    let mut run = ValidationRun {
        args: &args,
        contract: &contract,
        context: Context {
            today: args.today.unwrap_or_else(Date::today),
            ..settings.create_context(text.as_deref().unwrap_or_default())
        },
        output: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
        stage_counts: BTreeMap::new(),
    };
    if args.lines || args.raw_lines {
        run.validate_lines()?;
    } else {
        run.validate_file()?;
    }
    run.output.flush()?;
    Ok(Status::from_accepted(
        run.stage_counts
            .keys()
            .all(|stage| *stage == Stage::Accepted),
    ))
}

impl Args {
    fn read_text(&self) -> Result<Option<String>> {
        let Some(path) = &self.text_file else {
            return Ok(self.text.clone());
        };
        ensure!(
            !(is_stdin(path) && is_stdin(&self.file)),
            "the text and the completions cannot both come from stdin"
        );
        let encoding = self.encoding.get_encoding();
        Ok(Some(encoding.read_text(path, MAX_RECORD_BYTES)?))
    }
}

struct ValidationRun<'a, W> {
    args: &'a Args,
    contract: &'a Contract,
    context: Context<'a>,
    output: W,
    stage_counts: BTreeMap<Stage, u64>,
}

impl<W: Write> ValidationRun<'_, W> {
    fn validate_file(&mut self) -> Result<()> {
        let limit = self.contract.max_bytes();
        let bytes = self
            .args
            .encoding
            .get_encoding()
            .read_bytes(&self.args.file, limit)?;
        if bytes.len() > limit {
            return self.write_result(&self.contract.check(bytes, self.context), None);
        }
        // A file's final line break is part of a plain text only if the grammar allows it.
        let line = (bytes.strip_suffix(b"\r\n").or(bytes.strip_suffix(b"\n"))).filter(|_| {
            self.contract.get_grammar().is_some()
                && !self.contract.check(&bytes, self.context).is_accepted()
        });
        self.validate_record(line.unwrap_or(&bytes))
    }

    fn validate_lines(&mut self) -> Result<()> {
        let mut lines = LineReader::open(&self.args.file, self.args.encoding.get_encoding())?;
        while let Some(line) = lines.read_line()? {
            match line.bytes {
                Some(bytes) => self.validate_record(bytes)?,
                None => {
                    let cause = describe_size_limit(MAX_RECORD_BYTES);
                    self.write_rejection(Stage::Size, format!("is on a line {cause}"))?;
                }
            }
            // A program at the other end of a pipe may be waiting for this result.
            if lines.is_drained() {
                self.output.flush()?;
            }
        }
        self.output.flush()?;
        let stage_counts = self
            .stage_counts
            .iter()
            .rev()
            .map(|(stage, count)| format!("{count} {stage}"));
        ensure!(
            !self.stage_counts.is_empty(),
            "{} has no completions",
            get_display_name(&self.args.file)
        );
        notice!("{}", stage_counts.collect::<Vec<_>>().join(", "));
        Ok(())
    }

    fn validate_record(&mut self, bytes: &[u8]) -> Result<()> {
        match self.args.encoding.get_encoding().validate_text(bytes) {
            Err(error) => self.write_rejection(Stage::Parse, format!("is {error}")),
            Ok(line) if self.args.raw_lines => match serde_json::from_str::<String>(line) {
                Ok(completion) => self.validate_completion(&completion),
                Err(_) => self.write_rejection(Stage::Parse, NOT_A_STRING_MESSAGE),
            },
            Ok(completion) => self.validate_completion(completion),
        }
    }

    fn validate_completion(&mut self, completion: &str) -> Result<()> {
        let result = match self.args.repair {
            true => self
                .contract
                .check_repaired(completion, self.context, &self.args.coerce),
            false => self.contract.check(completion, self.context),
        };
        self.write_result(&result, self.args.keep_raw.then_some(completion))
    }

    fn write_rejection(&mut self, stage: Stage, message: impl Into<String>) -> Result<()> {
        self.write_result(
            &ValidationResult::rejected(stage, vec![Violation::new("", message)]),
            None,
        )
    }

    fn write_result(&mut self, result: &ValidationResult, raw: Option<&str>) -> Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            id: u64,
            #[serde(flatten)]
            result: &'a ValidationResult,
            #[serde(skip_serializing_if = "Option::is_none")]
            raw: Option<&'a str>,
        }

        *self.stage_counts.entry(result.stage).or_default() += 1;
        write_line(
            &mut self.output,
            &Line {
                id: self.stage_counts.values().sum(),
                result,
                raw,
            },
        )?;
        Ok(self.output.write_all(b"\n")?)
    }
}
