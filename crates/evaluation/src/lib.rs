//! Runs the same fixtures through one model with and without the mask, and scores each mode.
//!
//! [`run_modes`] generates the outputs of each [`Mode`]. A [`Report`] holds their scores; it is
//! formatted by [`format_table`] or [`render_html`], or serialised as JSON. A [`Baseline`] is a
//! stored report against which a new one is checked for regressions.

mod baseline;
mod breakdown;
mod config;
mod curve;
mod fixture;
mod grid;
mod metrics;
mod mode;
mod page;
mod report;
mod run;
mod scorer;
mod segment;
mod table;
mod tasks;
#[cfg(test)]
mod tests;

pub use baseline::{
    Baseline, BaselineComparison, BaselineError, BaselineStatus, ChangedRecord, RecordResult,
    Regression,
};
pub use breakdown::{Confusion, ItemScores};
pub use config::Config;
pub use curve::CurvePoint;
pub use fixture::Fixture;
pub use mode::{Mode, UnknownMode};
pub use page::{ModelRun, STYLE_SHEET, render_html, render_models_html};
pub use report::{FailedRecord, FieldReport, MajorityScores, ModeReport, Report, Source, Sources};
pub use run::{ModeRun, RecordOutput, calibrate_tasks, run_modes, warm_up};
pub use segment::{Segment, SegmentOrigin};
pub use table::{format_models_table, format_table};
pub use tasks::Tasks;
