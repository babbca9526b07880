//! End-to-end tests, which drive the real executable and the Rust API.

#[cfg(unix)]
mod browser;
mod compare;
mod confidence;
mod explain;
mod explode;
mod failures;
mod field_lists;
mod first_release;
mod formats;
mod grammars;
mod growth;
mod ids;
mod inputs;
mod labelled_tables;
mod modified_files;
mod pipeline;
mod random_model;
mod records;
mod resume;
mod retries;
mod review;
#[cfg(unix)]
mod review_page;
mod smollm;
mod support;
mod tables;
mod validate;
mod workbook_input;
mod workbook_output;
