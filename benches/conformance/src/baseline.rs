//! The recorded result of a run, which later runs must reproduce exactly.
//!
//! A baseline holds names and counts only, never a schema or an instance.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use maskwright_corpus::Case;
use serde::{Deserialize, Serialize};

use crate::report::Outcome;

type Counts = BTreeMap<String, usize>;

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    /// The number of cases that ran, by set.
    case_counts: Counts,
    /// The number of failures, by `"KIND SET/NAME"`.
    failure_counts: Counts,
}

#[derive(Debug, PartialEq, Eq)]
struct Difference {
    is_regression: bool,
    description: String,
}

impl Baseline {
    pub fn from_outcomes(cases: &[Case], outcomes: &[Outcome]) -> Baseline {
        let mut baseline = Baseline::default();
        for (case, outcome) in cases.iter().zip(outcomes) {
            *baseline.case_counts.entry(case.set.clone()).or_default() += 1;
            for failure in &outcome.failures {
                let key = format!("{} {}", failure.kind.name(), case.full_name());
                *baseline.failure_counts.entry(key).or_default() += 1;
            }
        }
        baseline
    }

    /// Compares this run with the baseline at `path`, prints each difference, and returns whether
    /// there is none. With `should_update`, first overwrites the file unless a case has regressed.
    pub fn check_file(&self, path: &Path, should_update: bool) -> Result<bool> {
        let expected = match should_update && !path.exists() {
            true => None,
            false => Some(
                read_baseline(path)
                    .with_context(|| format!("cannot read the baseline {}", path.display()))?,
            ),
        };
        let differences = expected.map_or(Vec::new(), |expected| self.find_differences(&expected));
        for Difference {
            is_regression,
            description,
        } in &differences
        {
            let label = if *is_regression {
                "REGRESSION"
            } else {
                "IMPROVEMENT"
            };
            println!("{label} {description}");
        }
        let name = path.display();
        if differences
            .iter()
            .any(|difference| difference.is_regression)
        {
            println!("The run is worse than the baseline {name}, which can only improve.");
            return Ok(false);
        }
        if should_update {
            let json = serde_json::to_string_pretty(self)? + "\n";
            fs::write(path, json).with_context(|| format!("cannot write the baseline {name}"))?;
            println!("Updated the baseline {name}.");
        } else if differences.is_empty() {
            println!("The run matches the baseline {name}.");
        } else {
            println!(
                "The run is better than the baseline {name}. Rerun with --update-baseline, and commit the file."
            );
        }
        Ok(should_update || differences.is_empty())
    }

    fn find_differences(&self, expected: &Baseline) -> Vec<Difference> {
        let cases = compare_counts(&expected.case_counts, &self.case_counts, "cases", usize::lt);
        let failures = compare_counts(
            &expected.failure_counts,
            &self.failure_counts,
            "failures",
            usize::gt,
        );
        cases.into_iter().chain(failures).collect()
    }
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    Ok(serde_json::from_str(&fs::read_to_string(path)?)?)
}

/// `is_worse` takes the actual count, then the expected count. A missing key counts as 0.
fn compare_counts(
    expected: &Counts,
    actual: &Counts,
    unit: &str,
    is_worse: fn(&usize, &usize) -> bool,
) -> Vec<Difference> {
    let keys: BTreeSet<&String> = expected.keys().chain(actual.keys()).collect();
    let compare_key = |key: &String| {
        let [expected, actual] = [expected, actual].map(|counts| *counts.get(key).unwrap_or(&0));
        (actual != expected).then(|| Difference {
            is_regression: is_worse(&actual, &expected),
            description: format!("{key}: {actual} {unit}, expected {expected}"),
        })
    };
    keys.into_iter().filter_map(compare_key).collect()
}
