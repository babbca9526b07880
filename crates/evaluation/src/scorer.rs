//! Computes a [`Report`] from the outputs of each mode.

use std::collections::{BTreeMap, HashMap, HashSet};

use maskwright_contract::{Stage, to_line};
use maskwright_schema::{Outline, Schema};
use serde_json::Value;

use crate::breakdown::{Pair, count_confusions, score_items};
use crate::curve::{compute_curve, find_threshold};
use crate::metrics::{
    FieldComparator, compute_fraction, estimate_accuracy, find_most_common, flatten_fields,
    get_field, is_blank,
};
use crate::report::{VERSION, format_path};
use crate::{
    Config, FailedRecord, FieldReport, Fixture, MajorityScores, Mode, ModeReport, ModeRun,
    RecordOutput, Report, Sources,
};

/// The maximum number of fields that are listed one by one. Accuracy counts them all.
const MAX_FIELDS: usize = 100;
/// A field has collapsed when at least this count and this fraction of outputs have one value,
const COLLAPSE_MIN_COUNT: usize = 8;
const COLLAPSE_MIN_FRACTION: f64 = 0.9;
/// and the fixtures expect that value less often by this margin.
const COLLAPSE_MARGIN: f64 = 0.2;

impl Report {
    /// Scores `runs`, each of which has one output for each fixture.
    pub fn new(
        sources: Sources,
        schema: &Schema,
        fixtures: &[Fixture],
        runs: &[ModeRun],
        config: &Config,
    ) -> Report {
        let expected = || {
            fixtures
                .iter()
                .filter_map(|fixture| fixture.expected.as_ref())
        };
        let accepted = runs
            .iter()
            .flat_map(|run| &run.outputs)
            .filter_map(|output| output.validation.value.as_ref());
        let mut seen = HashSet::new();
        let paths = expected()
            .chain(accepted)
            .flat_map(flatten_fields)
            .map(|(path, _)| path);
        let scorer = Scorer {
            schema,
            fixtures,
            comparator: FieldComparator {
                ignore_case: config.ignore_case,
            },
            target_precision: config.target_precision,
            paths: paths
                .filter(|path| seen.insert(path.clone()))
                .take(MAX_FIELDS)
                .collect(),
        };
        Report {
            version: VERSION,
            sources,
            records: fixtures.len(),
            labelled: expected().count(),
            commonest: scorer.score_majority(),
            target_precision: config.target_precision,
            modes: runs
                .iter()
                .map(|run| (run.mode, scorer.score_mode(run)))
                .collect(),
            baseline: None,
        }
    }
}

struct Scorer<'a> {
    schema: &'a Schema,
    fixtures: &'a [Fixture],
    comparator: FieldComparator,
    target_precision: Option<f64>,
    paths: Vec<String>,
}

/// A labelled record's fields, each with whether it is correct.
type FieldMatches = Vec<(String, bool)>;

fn count_correct_fields(matches: &FieldMatches) -> (usize, usize) {
    (
        matches.iter().filter(|(_, is_correct)| *is_correct).count(),
        matches.len(),
    )
}

fn count_correct_record(matches: &FieldMatches) -> (usize, usize) {
    (matches.iter().all(|(_, is_correct)| *is_correct).into(), 1)
}

fn score_records(
    records: &[FieldMatches],
    counts: fn(&FieldMatches) -> (usize, usize),
) -> (Option<f64>, Option<[f64; 2]>) {
    estimate_accuracy(&records.iter().map(counts).collect::<Vec<_>>()).unzip()
}

impl Scorer<'_> {
    fn iter_expected(&self) -> impl Iterator<Item = &Value> {
        self.fixtures
            .iter()
            .filter_map(|fixture| fixture.expected.as_ref())
    }

    fn score_majority(&self) -> MajorityScores {
        let mut columns = HashMap::<String, Vec<&Value>>::new();
        for (path, value) in self.iter_expected().flat_map(flatten_fields) {
            columns.entry(path).or_default().push(value);
        }
        let majority_values: HashMap<_, _> = columns
            .into_iter()
            .filter_map(|(path, column)| Some((path, find_most_common(column)?.0)))
            .collect();
        let compare_field = |(path, value): (String, &Value)| {
            let is_correct = self.comparator.is_equal(majority_values[&path], value);
            (path, is_correct)
        };
        let records: Vec<FieldMatches> = self
            .iter_expected()
            .map(|value| {
                flatten_fields(value)
                    .into_iter()
                    .map(compare_field)
                    .collect()
            })
            .collect();
        MajorityScores {
            field_accuracy: score_records(&records, count_correct_fields).0,
            record_accuracy: score_records(&records, count_correct_record).0,
        }
    }

    fn score_mode(&self, run: &ModeRun) -> ModeReport {
        let sum = |count: fn(&RecordOutput) -> usize| run.outputs.iter().map(count).sum::<usize>();
        let values: Vec<&Value> = run
            .outputs
            .iter()
            .filter_map(|output| output.validation.value.as_ref())
            .collect();
        let (mut records, mut failed_records) = (Vec::new(), Vec::new());
        let (mut pairs, mut ratings) = (Vec::new(), Vec::new());
        for (index, (fixture, output)) in self.fixtures.iter().zip(&run.outputs).enumerate() {
            let validation = &output.validation;
            if let Some(expected) = &fixture.expected {
                pairs.push((expected, validation.value.as_ref()));
                let value = validation
                    .value
                    .as_ref()
                    .or(output.candidate_value.as_ref());
                let matches = self.comparator.compare_fields(expected, value);
                ratings.extend(
                    output
                        .confidence
                        .map(|it| (it, matches.iter().all(|it| it.1))),
                );
            }
            let matches = (fixture.expected.as_ref()).map(|expected| {
                self.comparator
                    .compare_fields(expected, validation.value.as_ref())
            });
            let wrong_fields: Vec<String> = (matches.iter().flatten())
                .filter(|(_, is_correct)| validation.is_accepted() && !is_correct)
                .map(|(path, _)| path.clone())
                .collect();
            if !validation.is_accepted() || !wrong_fields.is_empty() {
                failed_records.push(FailedRecord {
                    index,
                    id: fixture.id.clone(),
                    stage: validation.stage,
                    wrong_fields,
                });
            }
            records.extend(matches);
        }
        let valid_but_wrong = (failed_records.iter())
            .filter(|it| it.stage == Stage::Accepted)
            .count();
        let (field_accuracy, field_interval) = score_records(&records, count_correct_fields);
        let (record_accuracy, record_interval) = score_records(&records, count_correct_record);
        let count_stage = |stage| {
            (
                stage,
                run.outputs
                    .iter()
                    .filter(|output| output.validation.stage == stage)
                    .count(),
            )
        };
        let output_tokens = sum(|output| output.output_tokens);
        let mask_seconds: f64 = run
            .outputs
            .iter()
            .map(|output| output.mask_time.as_secs_f64())
            .sum();
        let is_masked = !matches!(run.mode, Mode::Prompt | Mode::Retry) && output_tokens > 0;
        let mut warnings = Vec::new();
        let precision_curve = compute_curve(ratings, pairs.len());
        ModeReport {
            valid: compute_fraction(values.len(), run.outputs.len()).unwrap_or(0.0),
            field_accuracy,
            field_interval,
            record_accuracy,
            record_interval,
            valid_but_wrong,
            items: score_items(&pairs, self.comparator),
            threshold: (self.target_precision)
                .and_then(|it| find_threshold(&precision_curve, it).cloned()),
            precision_curve,
            stages: Stage::ALL.map(count_stage).into(),
            repaired: sum(|output| {
                (output.validation.is_accepted() && !output.validation.repairs.is_empty()).into()
            }),
            attempts: sum(|output| output.attempts),
            prompt_tokens: sum(|output| output.prompt_tokens),
            output_tokens,
            seconds: run.elapsed.as_secs_f64(),
            mask_microseconds_per_token: is_masked
                .then(|| mask_seconds * 1e6 / output_tokens as f64),
            fields: self
                .paths
                .iter()
                .map(|path| self.score_field(path, &values, &records, &pairs, &mut warnings))
                .collect(),
            other_field_accuracies: self.score_other_fields(&records),
            warnings,
            failed_records,
        }
    }

    fn score_other_fields(&self, records: &[FieldMatches]) -> BTreeMap<String, f64> {
        let mut counts = HashMap::<&String, (usize, usize)>::new();
        for (path, is_correct) in records.iter().flatten() {
            let (correct_count, total_count) = counts.entry(path).or_default();
            *correct_count += usize::from(*is_correct);
            *total_count += 1;
        }
        (counts.into_iter())
            .filter(|(path, _)| !self.paths.contains(path))
            .filter_map(|(path, (correct, total))| {
                Some((path.clone(), compute_fraction(correct, total)?))
            })
            .collect()
    }

    fn score_field(
        &self,
        path: &str,
        values: &[&Value],
        records: &[FieldMatches],
        pairs: &[Pair<'_>],
        warnings: &mut Vec<String>,
    ) -> FieldReport {
        let actual: Vec<&Value> = values.iter().map(|value| get_field(value, path)).collect();
        // Where some labels name the field, the others leave it out as an output would.
        let is_labelled = self
            .iter_expected()
            .any(|value| value.pointer(path).is_some());
        let expected: Vec<&Value> = self
            .iter_expected()
            .filter(|_| is_labelled)
            .map(|value| get_field(value, path))
            .collect();
        let rate = |column: &[&Value], test: &dyn Fn(&Value) -> bool| {
            compute_fraction(
                column.iter().filter(|value| test(value)).count(),
                column.len(),
            )
        };
        let matches = records.iter().flatten().filter(|(other, _)| other == path);

        let collapse = find_most_common(actual.iter().copied())
            .filter(|_| self.count_choices(path) != 1)
            .and_then(|(value, count)| {
                let actual_rate = compute_fraction(count, actual.len())?;
                let expected_rate =
                    rate(&expected, &|other| self.comparator.is_equal(value, other));
                let collapsed = count >= COLLAPSE_MIN_COUNT
                    && actual_rate >= COLLAPSE_MIN_FRACTION
                    && actual_rate - expected_rate.unwrap_or(0.0) >= COLLAPSE_MARGIN;
                let expected_rate = expected_rate
                    .map(|expected_rate| {
                        format!(", where {:.0}% are expected", expected_rate * 100.0)
                    })
                    .unwrap_or_default();
                collapsed.then(|| {
                    format!(
                        "{} is {} in {count} of {} answers{expected_rate}",
                        format_path(path),
                        to_line(value),
                        actual.len()
                    )
                })
            });
        let report = FieldReport {
            path: path.to_owned(),
            accuracy: compute_fraction(
                matches
                    .clone()
                    .filter(|(_, is_correct)| *is_correct)
                    .count(),
                matches.count(),
            ),
            null_rate: rate(&actual, &Value::is_null),
            expected_null_rate: rate(&expected, &Value::is_null),
            blank_rate: rate(&actual, &is_blank),
            expected_blank_rate: rate(&expected, &is_blank),
            collapsed: collapse.is_some(),
            confusion: match self.count_choices(path) {
                0 | 1 => Vec::new(),
                _ => count_confusions(pairs, path, self.comparator),
            },
        };
        warnings.extend(collapse);
        report
    }

    /// The number of values that the schema lists for the field. 1 if it fixes the field.
    fn count_choices(&self, path: &str) -> usize {
        let outline = Outline::at(self.schema, path);
        outline.choice_lists().flatten().count()
    }
}
