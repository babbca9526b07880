//! The outcome of each case, and the summary tables.

use std::cmp::Reverse;
use std::fmt::Display;
use std::time::Duration;

use maskwright_corpus::Case;

/// Of one case's failures, this many of each kind are printed.
const MAX_PRINTED_FAILURES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The schema did not compile.
    Refused,
    /// A valid instance was not allowed, or did not end complete.
    Blocked,
    /// A walk used up its steps.
    Unfinished,
    /// An invalid document ended complete.
    Invalid,
    /// A mask was empty.
    DeadEnd,
    /// The mask and the matcher disagree.
    Mismatch,
    /// A panic or a timeout.
    Crash,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Refused => "refused",
            Kind::Blocked => "blocked",
            Kind::Unfinished => "unfinished",
            Kind::Invalid => "INVALID",
            Kind::DeadEnd => "DEAD-END",
            Kind::Mismatch => "MISMATCH",
            Kind::Crash => "CRASH",
        }
    }

    /// Whether the failure violates soundness or liveness, as opposed to being a known limitation.
    pub fn is_invariant_violation(self) -> bool {
        !matches!(self, Kind::Refused | Kind::Blocked | Kind::Unfinished)
    }

    pub fn with_cause(self, cause: impl Display) -> Failure {
        Failure {
            kind: self,
            cause: cause.to_string(),
        }
    }
}

#[derive(Debug)]
pub struct Failure {
    pub kind: Kind,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub failures: Vec<Failure>,
    /// Left out of the pass rate: the case rightly has nothing to generate, or cannot be walked.
    pub is_excluded: bool,
    /// Instances or walks.
    pub runs: usize,
    pub first_mask: Duration,
    pub total: Duration,
    pub peak_bytes: usize,
}

impl Outcome {
    pub fn from_failure(kind: Kind, cause: impl Display) -> Outcome {
        Outcome {
            failures: vec![kind.with_cause(cause)],
            ..Outcome::default()
        }
    }

    fn has(&self, kind: Kind) -> bool {
        self.failures.iter().any(|failure| failure.kind == kind)
    }
}

pub fn print_failures(case: &Case, outcome: &Outcome) {
    for (index, failure) in outcome.failures.iter().enumerate() {
        let earlier = outcome.failures[..index].iter();
        if earlier.filter(|other| other.kind == failure.kind).count() < MAX_PRINTED_FAILURES {
            let kind = failure.kind.name();
            println!("{kind:<10} {}: {}", case.full_name(), failure.cause);
        }
    }
}

pub fn print_costs(cases: &[Case], outcomes: &[Outcome], count: usize) {
    if count == 0 {
        return;
    }
    let mut rows: Vec<_> = cases.iter().zip(outcomes).collect();
    rows.sort_by_key(|(_, outcome)| Reverse(outcome.first_mask));
    println!("\nfirst mask, ms    in all, ms  peak heap, MB");
    for (case, outcome) in rows.into_iter().take(count) {
        println!(
            "{:>14.2}{:>14.2}{:>15.1}  {}",
            outcome.first_mask.as_secs_f64() * 1e3,
            outcome.total.as_secs_f64() * 1e3,
            outcome.peak_bytes as f64 / 1e6,
            case.full_name()
        );
    }
}

/// One row a set. The columns of failures count cases.
pub fn print_rates(cases: &[Case], outcomes: &[Outcome], walked: bool) {
    let (runs, limitations) = match walked {
        true => ("walks", &[Kind::Unfinished][..]),
        false => ("instances", &[Kind::Refused, Kind::Blocked][..]),
    };
    let violations = [Kind::Invalid, Kind::DeadEnd, Kind::Mismatch, Kind::Crash];
    let kinds = [limitations, &violations].concat();

    print!("\n{:<24}{:>7}{:>7}{:>9}", "set", "cases", "pass", "rate");
    kinds.iter().for_each(|kind| print!("{:>11}", kind.name()));
    println!("{:>11}{runs:>11}", "excluded");

    let mut rows: Vec<_> = cases.iter().zip(outcomes).collect();
    rows.sort_by_key(|(case, _)| &case.set);
    for set in rows.chunk_by(|a, b| a.0.set == b.0.set) {
        let outcomes = || set.iter().map(|&(_, outcome)| outcome);
        let counted = || outcomes().filter(|outcome| !outcome.is_excluded);
        let total = counted().count();
        let passed = counted()
            .filter(|outcome| outcome.failures.is_empty())
            .count();
        let rate = 100.0 * passed as f64 / total.max(1) as f64;
        print!("{:<24}{total:>7}{passed:>7}{rate:>8.2}%", set[0].0.set);
        for &kind in &kinds {
            print!(
                "{:>11}",
                outcomes().filter(|outcome| outcome.has(kind)).count()
            );
        }
        let runs: usize = outcomes().map(|outcome| outcome.runs).sum();
        println!("{:>11}{runs:>11}", set.len() - total);
    }
}
