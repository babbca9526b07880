//! The precision of the records that each minimum confidence keeps.

use serde::Serialize;

use crate::metrics::estimate_proportion;

/// The labelled records whose confidence is at least `min_confidence`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CurvePoint {
    pub min_confidence: f64,
    pub kept_count: usize,
    /// Of all labelled records, with the rejected ones.
    pub kept_fraction: f64,
    /// The fraction of the kept records in which every field is correct.
    pub precision: f64,
    pub interval: [f64; 2],
}

/// One point for each distinct confidence, the highest first. `ratings` has the confidence of each
/// valid labelled record, and whether that is correct.
pub(crate) fn compute_curve(
    mut ratings: Vec<(f64, bool)>,
    labelled_count: usize,
) -> Vec<CurvePoint> {
    ratings.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut kept_count, mut correct_count) = (0, 0);
    let create_point = |ties: &[(f64, bool)]| {
        kept_count += ties.len();
        correct_count += ties.iter().filter(|it| it.1).count();
        let precision = correct_count as f64 / kept_count as f64;
        CurvePoint {
            min_confidence: ties[0].0,
            kept_count,
            kept_fraction: kept_count as f64 / labelled_count as f64,
            precision,
            interval: estimate_proportion(precision, kept_count as f64).1,
        }
    };
    ratings
        .chunk_by(|a, b| a.0 == b.0)
        .map(create_point)
        .collect()
}

/// The point that keeps the most records at a precision of at least `target`.
pub(crate) fn find_threshold(curve: &[CurvePoint], target: f64) -> Option<&CurvePoint> {
    curve.iter().rfind(|it| it.precision >= target)
}
