//! The resumable run from a file of records to a file of results.
//!
//! A [`Pipeline`] reads records, extracts from each with an
//! [`Extractor`](maskwright_extract::Extractor), and writes one row per record, in input order. It
//! prints nothing: progress and notices go to a callback, as [`Event`]s.
//!
//! A run has two phases, so that a bad input is reported before a model is loaded:
//!
//! 1. [`Pipeline::open`] scans the input and reads the manifest of an existing output.
//! 2. [`Pipeline::run`] locks the output, skips the records that have a result, and runs the rest.
//!
//! The manifest, `NAME.run` beside the output, holds the settings and the digests of the input,
//! schema, instructions, examples and model. A run continues an output only if all of them are
//! unchanged. However a run is interrupted, each record ends up in the output exactly once.
//!
//! [`labels`] reads texts with their expected values, also from a table of corrected results.

mod config;
mod error;
mod event;
mod field_layout;
mod input;
pub mod labels;
mod manifest;
mod pipeline;
mod result_table;
mod results_file;
mod row_file;
mod row_format;
mod run_input;
mod runner;
mod sidecar;
mod source;
mod statistics;
mod workbook_file;

pub use config::{Config, Output, StartMode};
pub use error::{Difference, Error, FileChange, Result};
pub use event::{Event, Notice};
pub use field_layout::{ColumnType, FieldLayout, FieldNode};
pub use manifest::{StoredDefaults, has_stored_run};
pub use pipeline::{Pipeline, check_output_path};
pub use result_table::{ExtraColumns, ResultColumns};
pub use run_input::open_run_input;
pub use sidecar::copy_permissions;
pub use statistics::{FieldStatistics, RunStatistics};
