//! Pairs the results with their records, and orders those that need review.

use std::collections::HashMap;
use std::path::Path;

use maskwright_contract::Stage;
use maskwright_record_io::{Encoding, Input, LineReader, MAX_RECORD_BYTES, describe_size_limit};
use serde::Deserialize;
use serde_json::Value;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::example_store::{ExampleStore, RecordKey};

/// The members of a result that determine its position in the queue.
#[derive(Deserialize)]
struct ResultSummary {
    id: Value,
    stage: String,
    confidence: Option<Confidence>,
}

#[derive(Deserialize)]
struct Confidence {
    #[serde(rename = "")]
    record: Option<f64>,
}

pub(crate) struct QueueItem {
    pub key: RecordKey,
    /// The indexes of the record's lines in the results. Duplicate records share an item.
    pub line_indexes: Vec<usize>,
}

pub(crate) struct Queue {
    /// Every line of the results.
    pub lines: Vec<String>,
    /// Lowest confidence first, then in input order.
    pub items: Vec<QueueItem>,
    /// The results that need review, but whose text is blank or unreadable.
    pub textless_count: usize,
}

impl Queue {
    /// A record that has an example is always queued, so that its decision stays visible.
    pub fn read(config: &Config, input: &mut Input, examples: &ExampleStore) -> Result<Queue> {
        let (lines, summaries) = read_results(&config.results)?;
        let has_threshold =
            (summaries.iter()).any(|(_, it)| it.stage == Stage::LowConfidence.name());
        let default = (!has_threshold).then_some(Config::MIN_CONFIDENCE);
        let min_confidence = config.min_confidence.or(default).unwrap_or(0.0);

        let (mut candidates, mut textless_count) = (Vec::new(), 0);
        for (line_index, (line, summary)) in summaries.into_iter().enumerate() {
            let id = summary.id;
            let record = input.read_record()?;
            let Some(record) = record.filter(|it| it.id == id || it.raw_id.as_ref() == Some(&id))
            else {
                let path = config.results.clone();
                return Err(Error::RecordMismatch { path, line, id });
            };
            let is_accepted = summary.stage == Stage::Accepted.name();
            let confidence = summary.confidence.and_then(|it| it.record);
            let confidence = confidence.unwrap_or(if is_accepted { 1.0 } else { 0.0 });
            let needs_review = config.all || !is_accepted || confidence < min_confidence;
            let Some(text) = record.text.ok().filter(|it| !it.trim().is_empty()) else {
                textless_count += usize::from(needs_review);
                continue;
            };
            let key = RecordKey { id, text };
            if needs_review || examples.get_example(&key).is_some() {
                candidates.push((confidence, line_index, key));
            }
        }
        candidates.sort_by(|left, right| left.0.total_cmp(&right.0));

        let (mut items, mut item_indexes) = (Vec::new(), HashMap::new());
        for (_, line_index, key) in &candidates {
            let item_index = *item_indexes.entry(key).or_insert_with(|| {
                items.push(QueueItem {
                    key: key.clone(),
                    line_indexes: Vec::new(),
                });
                items.len() - 1
            });
            items[item_index].line_indexes.push(*line_index);
        }
        Ok(Queue {
            lines,
            items,
            textless_count,
        })
    }
}

/// A summary with its line number.
type NumberedSummary = (u64, ResultSummary);

fn read_results(path: &Path) -> Result<(Vec<String>, Vec<NumberedSummary>)> {
    let (mut lines, mut summaries) = (Vec::new(), Vec::new());
    let mut reader = LineReader::open(path, Encoding::UNICODE)?;
    while let Some(line) = reader.read_line()? {
        let create_error = |cause| Error::InvalidResult {
            path: path.to_owned(),
            line: line.number,
            cause,
        };
        let bytes =
            (line.bytes).ok_or_else(|| create_error(describe_size_limit(MAX_RECORD_BYTES)))?;
        let text = str::from_utf8(bytes).map_err(|error| create_error(error.to_string()))?;
        let summary =
            serde_json::from_str(text).map_err(|error| create_error(error.to_string()))?;
        summaries.push((line.number, summary));
        lines.push(text.to_owned());
    }
    Ok((lines, summaries))
}
