//! The flags of a task: its prompt and its settings.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use maskwright_contract::Date;
use maskwright_extract::{Error, TaskConfig};
use maskwright_pipeline::labels::read_examples;
use maskwright_record_io::{Encoding, InputOptions, get_display_name};
use maskwright_schema::Schema;

use super::settings::AllSettingFlags;

#[derive(clap::Args)]
#[command(next_help_heading = "Generation")]
pub struct GenerationFlags {
    /// Add to the built-in instructions
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// A labelled table, or lines of {"text": ..., "expected": ...}, instead of x-examples
    #[arg(long, value_name = "FILE")]
    pub examples: Option<PathBuf>,
    /// The sheet of a workbook of examples [default: the only one with data]
    #[arg(long, value_name = "NAME", requires = "examples")]
    examples_sheet: Option<String>,
    /// The line of each example, once they have been read.
    #[arg(skip)]
    example_lines: OnceCell<Vec<u64>>,
    #[command(flatten)]
    settings: AllSettingFlags,
}

impl GenerationFlags {
    /// Reads the examples. `text_columns` are those of a table.
    pub fn read_task_config(&self, schema: &Schema, text_columns: &[String]) -> Result<TaskConfig> {
        let read_file = |path: &PathBuf| -> Result<_> {
            let options = InputOptions {
                encoding: Encoding::UNICODE,
                text_columns: text_columns.to_vec(),
                sheet: self.examples_sheet.clone(),
                sheet_flag: Some("--examples-sheet"),
                ..InputOptions::default()
            };
            let file = read_examples(path, schema, &options, &self.settings.values)?;
            if let Some(notice) = file.describe_unlabelled_rows() {
                notice!("decode: {}: {notice}", get_display_name(path));
            }
            self.example_lines.get_or_init(|| file.lines);
            Ok(file.examples)
        };
        Ok(TaskConfig {
            instructions: self.instructions.clone(),
            examples: self.examples.as_ref().map(read_file).transpose()?,
            settings: self.settings.values.clone(),
        })
    }

    /// The value of `--today`, if that flag was given.
    pub fn get_today(&self) -> Option<Date> {
        (self.settings.is_given("today")).then_some(self.settings.values.today)
    }

    pub fn get_lora_path(&self) -> Option<PathBuf> {
        self.settings.values.lora.clone()
    }

    pub fn has_time_zone(&self) -> bool {
        self.settings.is_given("time-zone")
    }

    /// Adds the file's name and the line to an error in one of its examples.
    pub fn add_examples_path(&self, error: Error) -> anyhow::Error {
        match (&error, &self.examples, self.example_lines.get()) {
            (Error::Example { number, .. }, Some(path), Some(lines)) => {
                let (name, line) = (get_display_name(path), lines[number - 1]);
                anyhow!("{name}: {error} (line {line})")
            }
            _ => error.into(),
        }
    }
}
