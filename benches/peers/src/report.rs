//! The figures of a run, as the table, the JSON and the plot read them.

use maskwright_corpus::timing::Distribution;
use serde::{Serialize, Serializer};

use crate::costs::{Choice, Memory};
use crate::engine::Name;
use crate::measure::{Bench, Prepared, Timings, Workload};

/// One case, with each engine's timings if it passed.
pub struct Row<'a> {
    pub workload: &'a Workload,
    pub timings: Vec<Option<Timings>>,
}

impl<'a> Row<'a> {
    pub fn new(workload: &'a Workload) -> Row<'a> {
        Row {
            workload,
            timings: Vec::new(),
        }
    }

    pub fn all_pass(&self) -> bool {
        self.timings.iter().all(Option::is_some)
    }
}

/// Times are in microseconds.
#[derive(Serialize)]
pub struct Report {
    pub vocabulary: String,
    pub vocabulary_size: usize,
    pub whitespace: String,
    pub clock_cost: f64,
    pub cases: usize,
    pub engines: Vec<Figures>,
    pub choice: Option<Choice>,
    pub timed_cases: Vec<String>,
}

#[derive(Serialize)]
pub struct Figures {
    pub name: Name,
    pub passed: usize,
    pub preparation: f64,
    #[serde(serialize_with = "summary")]
    pub first_mask: Distribution,
    /// The first pass over a schema's valid instances.
    #[serde(serialize_with = "summary")]
    pub first_use: Distribution,
    /// The part of `first_use` that falls in each schema's first instance.
    #[serde(serialize_with = "summary")]
    pub first_instance: Distribution,
    #[serde(serialize_with = "summary")]
    pub warm: Distribution,
    #[serde(serialize_with = "summary")]
    pub new_sequence: Distribution,
    pub memory: Option<Memory>,
}

fn summary<S: Serializer>(distribution: &Distribution, serializer: S) -> Result<S::Ok, S::Error> {
    distribution.summary().serialize(serializer)
}

impl Report {
    pub fn new(bench: &Bench, vocabulary: String, engines: &[Prepared], rows: &[Row]) -> Report {
        let timed = || rows.iter().filter(|row| row.all_pass());
        let figures = engines.iter().enumerate().map(|(index, prepared)| {
            let gather = |part: for<'a> fn(&'a Timings, &Workload) -> &'a [f64]| {
                let parts = timed()
                    .filter_map(|row| Some(part(row.timings[index].as_ref()?, row.workload)));
                parts.flatten().copied().collect()
            };
            Figures {
                name: prepared.name,
                passed: rows
                    .iter()
                    .filter(|row| row.timings[index].is_some())
                    .count(),
                preparation: prepared.preparation,
                first_mask: gather(|timings, _| std::slice::from_ref(&timings.first_mask)),
                first_use: gather(|timings, _| &timings.first_use),
                first_instance: gather(|timings, workload| {
                    &timings.first_use[..workload.valid.first().map_or(0, Vec::len)]
                }),
                warm: gather(|timings, _| &timings.warm),
                new_sequence: gather(|timings, _| &timings.starts),
                memory: None,
            }
        });
        Report {
            vocabulary,
            vocabulary_size: bench.tokens.vocabulary.size(),
            whitespace: bench.settings.whitespace.to_string(),
            clock_cost: bench.clock.cost,
            cases: rows.len(),
            engines: figures.collect(),
            choice: None,
            timed_cases: timed().map(|row| row.workload.case.full_name()).collect(),
        }
    }
}
