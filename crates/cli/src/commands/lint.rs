//! `decode lint`: diagnostics for a schema.

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use maskwright_contract::{Check, Contract, Finding, Severity, lint, to_line};

use crate::flags::{DraftFlag, get_schema_name};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    /// The JSON Schema: a .json or .yaml file, or inline JSON
    #[arg(value_hint = clap::ValueHint::FilePath)]
    schema: String,
    #[command(flatten)]
    draft: DraftFlag,
    /// Omit these kinds of finding
    #[arg(long, value_name = "CHECK", value_delimiter = ',',
        value_parser = PossibleValuesParser::new(Check::ALL.iter().map(|check| check.name()))
            .try_map(|name| name.parse::<Check>()))]
    allow: Vec<Check>,
    /// Exit with status 1 on notes too, not only on warnings and errors
    #[arg(long)]
    strict: bool,
    /// Print one JSON object for each finding
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let name = get_schema_name(&args.schema);
    let schema = args.draft.load(&args.schema)?;
    // An invalid rule or pattern fails every other command, so it must fail lint too.
    Contract::new(schema.clone()).with_context(|| name.clone())?;
    let mut findings = lint(&schema, &maskwright_core::unsatisfiable(&schema));
    findings.retain(|finding| !args.allow.contains(&finding.check));

    let mut output = BufWriter::new(io::stdout().lock());
    for finding in &findings {
        let Finding {
            check,
            severity,
            pointer,
            message,
            fix,
        } = finding;
        if args.json {
            writeln!(output, "{}", to_line(finding))?;
        } else {
            let location = if pointer.is_empty() {
                "the root"
            } else {
                pointer
            };
            writeln!(
                output,
                "{severity}: {location}: {message} [{}]\n  fix: {fix}",
                check.name()
            )?;
        }
    }
    output.flush()?;

    let count = |severity| {
        findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    };
    let [errors, warnings, notes] = [Severity::Error, Severity::Warning, Severity::Note].map(count);
    notice!("{name}: errors {errors}, warnings {warnings}, notes {notes}");
    Ok(Status::from_accepted(
        errors + warnings == 0 && (notes == 0 || !args.strict),
    ))
}
