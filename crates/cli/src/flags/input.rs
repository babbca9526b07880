//! The input of a run, and how it is parsed.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use maskwright_record_io::{Encoding, Format, InputOptions, Quoting};

#[derive(clap::Args)]
#[command(next_help_heading = "Records")]
#[command(group = clap::ArgGroup::new("table").args(["input", "examples"]).multiple(true))]
#[command(mut_args = require_input)]
pub struct InputFlags {
    /// Records: .jsonl, .json, .csv, .tsv, .xlsx, .ods, .txt (one a line), a directory (one a file), - for stdin
    #[arg(long, short, value_name = "PATH", conflicts_with = "text")]
    pub input: Option<PathBuf>,
    /// The input's format [default: by its extension, or by a stream's first line]
    #[arg(long, value_name = "FORMAT", requires = "input", value_parser = create_format_parser())]
    input_format: Option<Format>,
    #[command(flatten)]
    pub table: TableFlags,
}

impl InputFlags {
    pub fn to_options(&self) -> InputOptions {
        InputOptions {
            format: self.input_format,
            ..self.table.to_options()
        }
    }
}

/// Without `--input`, only `--column` applies, to a table of examples.
fn require_input(argument: clap::Arg) -> clap::Arg {
    match argument.get_id().as_str() {
        "column" => argument.requires("table"),
        "id_column" | "sheet" | "header_line" | "quoting" => argument.requires("input"),
        _ => argument,
    }
}

pub fn create_format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::get_extension))
        .map(|name| Format::from_extension(&name).expect("the name is from Format::ALL"))
}

fn create_quoting_parser() -> impl TypedValueParser<Value = Quoting> {
    let values = [
        PossibleValue::new("standard")
            .help("Quotes enclose a cell, which may hold delimiters and line breaks"),
        PossibleValue::new("none").help("Quotes are text, and each line is a row"),
    ];
    PossibleValuesParser::new(values).map(|name| match name.as_str() {
        "none" => Quoting::None,
        _ => Quoting::Standard,
    })
}

/// How to parse a table of records or of labels.
#[derive(clap::Args)]
pub struct TableFlags {
    /// The column that holds the text; repeat it to join several [default: text, or the only column]
    #[arg(long, value_name = "NAME")]
    pub column: Vec<String>,
    /// The column that holds the id [default: id, or the record's number]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// The workbook's sheet [default: the only one with data]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The line of a table's header, from 1 [default: the first that names the text's column]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    header_line: Option<u64>,
    /// What quotes mean in a table [default: standard, but an ambiguous quote is refused]
    #[arg(long, value_name = "MODE", value_parser = create_quoting_parser())]
    quoting: Option<Quoting>,
    #[command(flatten)]
    pub encoding: EncodingFlag,
}

impl TableFlags {
    pub fn to_options(&self) -> InputOptions {
        InputOptions {
            encoding: self.encoding.get_encoding(),
            text_columns: self.column.clone(),
            id_column: self.id_column.clone(),
            sheet: self.sheet.clone(),
            header_line: self.header_line,
            quoting: self.quoting,
            ..InputOptions::default()
        }
    }
}

#[derive(clap::Args)]
pub struct EncodingFlag {
    /// The input's encoding, such as gbk [default: UTF-8, or what its byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
}

impl EncodingFlag {
    pub fn get_encoding(&self) -> Encoding {
        self.encoding.unwrap_or_default()
    }
}
