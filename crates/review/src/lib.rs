//! A local page on which a person corrects low-confidence and rejected results.
//!
//! A [`Review`] pairs a run's results with its input, and orders those that need a person in a
//! *queue*. A [`Server`] shows each as a *form*, which is generated from the schema. A form that
//! passes the validator is saved to a file of examples. That file is the only stored state: the
//! next review resumes from it, and the corrected copy of the results is derived from it.
//!
//! The page's script never parses a value. It edits strings, so every digit of a number is kept.

mod config;
mod error;
mod example_store;
mod feedback;
mod form;
mod form_parser;
mod output_file;
mod queue;
mod result_line;
mod review;
mod server;

pub use config::Config;
pub use error::{Error, Result};
pub use review::{Progress, Review};
pub use server::Server;
