//! Local constrained decoding: JSON that meets a schema, from text, with a model in process.
//!
//! A [`Builder`] takes a schema and gives an [`Extractor`]. Each text has an [`Outcome`], which
//! holds a value only if the validator accepted it.
//!
//! ```
//! use maskwright::{Builder, Stage};
//!
//! let schema = r#"{
//!     "type": "object",
//!     "properties": {"city": {"type": "string", "x-verbatim": true}},
//!     "required": ["city"]
//! }"#;
//! let mut extractor = Builder::new(schema).model("smollm2-135m").build()?;
//!
//! let outcome = extractor.extract("Will it rain in Shanghai tomorrow?")?;
//! assert_eq!(outcome.value().unwrap()["city"], "Shanghai");
//! assert_eq!(outcome.verdict.spans[0].range, 16..24);
//!
//! let outcomes = extractor.extract_many(["Is it cold in Oslo?", " "]);
//! let stages: Vec<Stage> = outcomes.map(|it| Ok(it?.stage())).collect::<maskwright::Result<_>>()?;
//! assert_eq!(stages, [Stage::Accepted, Stage::Empty]);
//! # Ok::<(), maskwright::Error>(())
//! ```
//!
//! [`Builder::for_type`] extracts into a Rust type. The layers below are here too: [`mask`] for
//! token masks in another engine, [`contract`] for the validator alone, and [`extract`] for many
//! schemas on one model.

pub use maskwright_contract as contract;
pub use maskwright_core as mask;
pub use maskwright_evaluation as evaluation;
pub use maskwright_model_store as model_store;
/// # Example
///
/// ```
/// use maskwright::pipeline::{Config, Event, Output, Pipeline};
/// use maskwright::{Builder, Settings};
///
/// # let directory = tempfile::tempdir()?;
/// # let [input, output] = ["in.csv", "out.jsonl"].map(|name| directory.path().join(name));
/// std::fs::write(&input, "id,text\n1,Will it rain in Shanghai tomorrow?\n")?;
/// let pipeline = Pipeline::open(&input, Output::File(output), Config::default(), |event| {
///     if let Event::Notice(notice) = event {
///         eprintln!("{notice}");
///     }
/// })?;
///
/// // A resumed run must keep the date and the time zone that it started with.
/// let mut settings = Settings::default();
/// if let Some(stored) = pipeline.get_stored_defaults() {
///     (settings.today, settings.time_zone) = (stored.today, stored.time_zone.clone());
/// }
/// let schema = r#"{"properties": {"city": {"type": "string"}}, "required": ["city"]}"#;
/// let mut extractor = Builder::new(schema)
///     .model("smollm2-135m")
///     .settings(settings)
///     .build()?;
///
/// let statistics = pipeline.run(&mut extractor)?;
/// assert_eq!(statistics.get_record_count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub use maskwright_pipeline as pipeline;
pub use maskwright_record_io as record_io;
pub use maskwright_schema as schema;
pub use schemars;

/// The type of [`Outcome::verdict`], under the name that it was released with.
pub use contract::ValidationResult as Verdict;
pub use contract::{Date, Stage, ValidationResult, Violation};
pub use extract::{
    Builder, Confidence, DateOrder, Error, Example, Extractor, Optimization, Outcome, Settings,
    TimeZone, ValueError,
};
pub use llama::Sampling;
pub use mask::Grammar;
pub use model_store::Catalogue;

pub type Result<T> = std::result::Result<T, Error>;

/// Loaded models, chat templates and the scheduler.
pub mod llama {
    pub use maskwright_llama::*;
    /// Also in [`model_store`](crate::model_store), which defines these.
    pub use maskwright_model_store::{
        Activity, Catalogue, CatalogueEntry, ConvertError, FetchError, Progress, Store, convert,
    };
}

/// Prompt, generate, validate and retry.
pub mod extract {
    pub use maskwright_extract::*;

    /// [`evaluation`](crate::evaluation), under the path and names that it was released with.
    pub mod compare {
        pub use maskwright_evaluation::*;
        pub use maskwright_evaluation::{
            MajorityScores as Commonest, ModeRun as Run, RecordOutput as Answer, Segment as Piece,
            SegmentOrigin as Decider, format_table as table, render_html as page, run_modes as run,
        };
    }
}

/// The models that have short names.
pub fn catalogue() -> Catalogue {
    Catalogue::load_embedded()
}

/// Runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
