//! One text, whose bare value is printed.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use maskwright_contract::{Stage, to_line};
use maskwright_extract::Outcome;
use maskwright_record_io::{MAX_RECORD_BYTES, describe_size_limit};
use serde_json::Value;

use super::args::Args;
use super::setup::Setup;
use crate::status::Status;

pub(super) fn run(mut setup: Setup<'_>) -> Result<Status> {
    let args = setup.args;
    let Some(text) = read_text(args)? else {
        let message = format!("the text is {}", describe_size_limit(MAX_RECORD_BYTES));
        return print_outcome(args, &Outcome::refused(Stage::TooLong, message));
    };
    let mut extractor = setup.build_extractor(&text)?;
    let (engine, task) = extractor.get_parts_mut();
    task.calibrate(engine, |notice| notice!("decode: {notice}"), || false)?;
    let status = print_outcome(args, &extractor.extract(text)?)?;
    setup.print_stats(&extractor);
    Ok(status)
}

/// `None` if the text is larger than `MAX_RECORD_BYTES`.
fn read_text(args: &Args) -> Result<Option<String>> {
    if let Some(text) = args.text.as_ref().filter(|&text| text != "-") {
        if Path::new(text).exists() && Path::new(text).extension().is_some() {
            notice!("decode: the text is a file's name; to read the file, use --input or stdin");
        }
        return Ok(Some(text.clone()));
    }
    if io::stdin().is_terminal() {
        notice!("Type the text, then press Ctrl-D.");
    }
    let encoding = args.input.table.encoding.get_encoding();
    match encoding.read_text(Path::new("-"), MAX_RECORD_BYTES) {
        Err(error) if error.is_too_large() => Ok(None),
        text => Ok(Some(text?)),
    }
}

fn print_outcome(args: &Args, outcome: &Outcome) -> Result<Status> {
    let status = Status::from_accepted(outcome.verdict.is_accepted());
    if args.result_line {
        writeln!(io::stdout(), "{}", outcome.to_line(None, args.keep_raw))?;
        return Ok(status);
    }
    match outcome.value() {
        Some(Value::String(text)) if args.schema.load_grammar()?.is_some() => {
            writeln!(io::stdout(), "{}", text.strip_suffix('\n').unwrap_or(text))?
        }
        Some(value) => writeln!(io::stdout(), "{}", to_line(value))?,
        None => {
            let (stage, errors) = (outcome.stage(), outcome.errors());
            notice!("decode: stopped at {stage}: {errors}{}", get_hint(stage));
        }
    }
    if let Some(value) = &outcome.candidate_value {
        notice!("candidate_value: {}", to_line(value));
    }
    if let Some(confidence) = &outcome.confidence {
        notice!("confidence: {}", to_line(confidence));
    }
    for path in outcome.clipped() {
        notice!("decode: clipped: a limit changed {path:?}");
    }
    for path in &outcome.dropped_paths {
        notice!("decode: dropped: the text has no value for {path:?}");
    }
    if let Some(completion) = outcome.get_completion().filter(|_| args.keep_raw) {
        notice!("raw: {}", completion.text);
    }
    Ok(status)
}

fn get_hint(stage: Stage) -> &'static str {
    match stage {
        Stage::Truncated => "; --max-tokens sets the limit",
        Stage::Clipped => "; widen the limit, or pass --accept-clipped",
        _ => "",
    }
}
