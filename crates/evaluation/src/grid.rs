//! Tables whose columns are not the modes: confusion matrices, and models side by side.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use maskwright_contract::to_line;
use serde::Serialize;
use serde_json::Value;

use crate::report::{format_path, replace_controls};
use crate::{Confusion, Report};

/// A matrix of more values is shown as its most frequent errors, up to this many.
const MAX_MATRIX_ROWS: usize = 12;

/// Each row starts with its label. The first row has the title and the columns' headings.
#[derive(Serialize)]
pub(crate) struct Grid(pub Vec<Vec<String>>);

/// `None` stands for a rejected output.
fn format_value(value: Option<&Value>) -> String {
    match value {
        None => "(rejected)".to_owned(),
        Some(Value::String(text)) => replace_controls(text),
        Some(value) => to_line(value),
    }
}

fn create_matrix(title: &str, cells: &[Confusion]) -> Grid {
    let get_key = |value: Option<&Value>| (value.is_none(), format_value(value), to_line(&value));
    let rows = BTreeSet::from_iter(cells.iter().map(|it| get_key(Some(&it.expected))));
    let mut columns = rows.clone();
    columns.extend(cells.iter().map(|it| get_key(it.actual.as_ref())));
    if columns.len() > MAX_MATRIX_ROWS {
        let mut errors = Vec::from_iter(
            cells
                .iter()
                .filter(|it| it.actual.as_ref() != Some(&it.expected)),
        );
        errors.sort_by_key(|it| Reverse(it.count));
        let format_error = |it: &Confusion| {
            vec![
                format_value(Some(&it.expected)),
                format_value(it.actual.as_ref()),
                it.count.to_string(),
            ]
        };
        let heading = [
            &format!("{title}: expected"),
            "most frequent errors",
            "records",
        ];
        let errors = errors.into_iter().take(MAX_MATRIX_ROWS).map(format_error);
        return Grid(
            [heading.map(str::to_owned).into()]
                .into_iter()
                .chain(errors)
                .collect(),
        );
    }
    let mut lines = vec![vec![format!("{title}: expected \\ output")]];
    lines[0].extend(columns.iter().map(|it| it.1.clone()));
    for row in rows {
        let count_records = |column| {
            let is_cell = |it: &&Confusion| {
                get_key(Some(&it.expected)) == row && get_key(it.actual.as_ref()) == column
            };
            cells
                .iter()
                .find(is_cell)
                .map_or(0, |it| it.count)
                .to_string()
        };
        let counts = columns.iter().cloned().map(count_records);
        lines.push([row.1.clone()].into_iter().chain(counts).collect());
    }
    Grid(lines)
}

/// The matrix of each `enum` in the last mode.
pub(crate) fn list_confusion_grids(report: &Report) -> Vec<Grid> {
    let Some((mode, scores)) = report.modes.last_key_value() else {
        return Vec::new();
    };
    let fields = scores.fields.iter().filter(|it| !it.confusion.is_empty());
    let grids = fields.map(|it| {
        create_matrix(
            &format!("{} in {mode}", format_path(&it.path)),
            &it.confusion,
        )
    });
    grids.filter(|it| it.0.len() > 1).collect()
}
