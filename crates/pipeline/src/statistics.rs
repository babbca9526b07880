//! Counts the results of a run, by stage and by field.

use std::collections::BTreeMap;
use std::fmt;

use maskwright_contract::Stage;
use serde_json::Value;

/// It is displayed as the summary that `decode` prints after a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunStatistics {
    /// The number of results at each stage that has any.
    pub stage_counts: BTreeMap<Stage, u64>,
    /// The number of accepted values that `fields` covers. It excludes rows read back from a table.
    pub value_count: u64,
    /// One entry for each top-level field of the schema.
    pub fields: Vec<FieldStatistics>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldStatistics {
    pub name: String,
    /// The values in which the field is null or absent.
    pub null_count: u64,
    /// The values in which the field is a blank string, or an empty array or object.
    pub blank_count: u64,
}

impl RunStatistics {
    pub(crate) fn new(field_names: Vec<&str>) -> RunStatistics {
        let create_field = |name: &str| FieldStatistics {
            name: name.to_owned(),
            null_count: 0,
            blank_count: 0,
        };
        RunStatistics {
            stage_counts: BTreeMap::new(),
            value_count: 0,
            fields: field_names.into_iter().map(create_field).collect(),
        }
    }

    pub(crate) fn add_result(&mut self, stage: Stage, value: Option<&Value>) {
        *self.stage_counts.entry(stage).or_default() += 1;
        let Some(value) = value else { return };
        self.value_count += 1;
        for field in &mut self.fields {
            match value.get(&field.name) {
                None | Some(Value::Null) => field.null_count += 1,
                Some(Value::String(text)) if text.trim().is_empty() => field.blank_count += 1,
                Some(Value::Array(items)) if items.is_empty() => field.blank_count += 1,
                Some(Value::Object(members)) if members.is_empty() => field.blank_count += 1,
                Some(_) => {}
            }
        }
    }

    pub fn get_record_count(&self) -> u64 {
        self.stage_counts.values().sum()
    }

    pub fn is_all_accepted(&self) -> bool {
        self.stage_counts.keys().all(|&it| it == Stage::Accepted)
    }
}

impl fmt::Display for RunStatistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get_record_count() {
            1 => write!(f, "1 record")?,
            count => write!(f, "{count} records")?,
        }
        for (index, (stage, count)) in self.stage_counts.iter().rev().enumerate() {
            write!(f, "{} {count} {stage}", if index == 0 { ":" } else { "," })?;
        }
        if self.value_count == 0 || self.fields.is_empty() {
            return Ok(());
        }
        write!(f, "\n   null   blank  of {} values", self.value_count)?;
        let to_percent = |count| 100.0 * count as f64 / self.value_count as f64;
        for field in &self.fields {
            let [null_percent, blank_percent] =
                [field.null_count, field.blank_count].map(to_percent);
            write!(
                f,
                "\n{null_percent:6.1}% {blank_percent:6.1}%  {}",
                field.name
            )?;
        }
        Ok(())
    }
}
