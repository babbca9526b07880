//! `decode generate-schema`: a JSON Schema to edit, from a field list or from examples.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use maskwright_pipeline::labels::infer_schema;
use maskwright_schema::parse_field_list;

use crate::flags::TableFlags;
use crate::status::Status;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").args(["fields", "examples"]).required(true))]
pub struct Args {
    /// The fields: "guest, nights:int, check_in:date?, status:paid|unpaid (a description)"
    #[arg(long, value_name = "LIST")]
    fields: Option<String>,
    /// A labelled table, or lines of {"text": ..., "expected": ...}
    #[arg(long, value_name = "FILE")]
    examples: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
}

pub fn run(args: Args) -> Result<Status> {
    let schema = match &args.examples {
        Some(path) => infer_schema(path, &args.table.to_options())?,
        None => parse_field_list(&args.fields.unwrap_or_default()).context("--fields")?,
    };
    writeln!(io::stdout(), "{schema:#}")?;
    Ok(Status::Accepted)
}
