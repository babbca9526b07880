//! The extension `maskwright._native`. Its Python half, with the type stubs, is in `python/`.
//!
//! A matcher's calls keep the GIL, since they take less time than releasing it does. Whatever
//! may take long (vocabularies, compiling, models) releases it.

mod buffer;
mod constraint;
mod error;
mod extractor;
mod file_job;
mod grammar;
mod matcher;
mod model;
mod process;
mod run;
mod schema;
mod settings;
mod tables;
mod validator;
mod vocabulary;
mod worker;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        constraint::Constraint,
        extractor::Extractor,
        matcher::{Matcher, fill_masks},
        model::{pull, system_info},
        run::Run,
        tables::{convert_fields, infer_schema, join_columns},
        validator::Validator,
        vocabulary::Vocabulary,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::process::register_hooks(module.py())
    }
}
