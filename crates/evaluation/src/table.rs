//! A report as rows of text, and those rows as a table for a terminal.

use maskwright_contract::Stage;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::grid::{Grid, list_confusion_grids};
use crate::report::format_path;
use crate::{CurvePoint, FieldReport, ItemScores, Mode, ModeReport, Report};

/// Rows with one cell for each mode, and a last one for the reference value.
#[derive(Serialize)]
pub(crate) struct Section {
    pub title: &'static str,
    /// The heading of the last column; empty if it is.
    pub reference: &'static str,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub label: String,
    pub cells: Vec<String>,
    pub reference: String,
}

pub(crate) fn format_percent(fraction: Option<f64>) -> String {
    fraction.map_or("-".to_owned(), |fraction| {
        format!("{:.1}%", fraction * 100.0)
    })
}

pub(crate) fn format_interval(interval: Option<[f64; 2]>) -> String {
    interval.map_or("-".to_owned(), |[low, high]| {
        format!("{:.0}-{:.0}%", low * 100.0, high * 100.0)
    })
}

fn create_row(report: &Report, label: &str, cell: impl Fn(&ModeReport) -> String) -> Row {
    Row {
        label: label.to_owned(),
        cells: report.modes.values().map(cell).collect(),
        reference: String::new(),
    }
}

/// The stages at which some record stopped, `accepted` first.
pub(crate) fn list_reached_stages(report: &Report) -> impl Iterator<Item = Stage> {
    let reached = |stage: &Stage| {
        *stage == Stage::Accepted || report.modes.values().any(|mode| mode.stages[stage] > 0)
    };
    Stage::ALL.into_iter().rev().filter(reached)
}

fn create_score_section(report: &Report) -> Section {
    let mut rows = vec![create_row(report, "valid", |mode| {
        format_percent(Some(mode.valid))
    })];
    if report.labelled == 0 {
        return Section {
            title: "Scores",
            reference: "",
            rows,
        };
    }
    let with_reference = |row, majority_accuracy| Row {
        reference: format_percent(majority_accuracy),
        ..row
    };
    rows.extend([
        with_reference(
            create_row(report, "field accuracy", |mode| {
                format_percent(mode.field_accuracy)
            }),
            report.commonest.field_accuracy,
        ),
        create_row(report, "  95% interval", |mode| {
            format_interval(mode.field_interval)
        }),
        with_reference(
            create_row(report, "record accuracy", |mode| {
                format_percent(mode.record_accuracy)
            }),
            report.commonest.record_accuracy,
        ),
        create_row(report, "  95% interval", |mode| {
            format_interval(mode.record_interval)
        }),
        create_row(report, "valid but wrong", |mode| {
            mode.valid_but_wrong.to_string()
        }),
    ]);
    Section {
        title: "Scores",
        reference: "commonest",
        rows,
    }
}

/// The scores over list items, and the minimum confidence for the target precision.
pub(crate) fn create_optional_sections(report: &Report) -> Vec<Section> {
    let mut sections = Vec::new();
    if report.modes.values().any(|mode| mode.items.is_some()) {
        let create_item_row = |label, score: fn(&ItemScores) -> Option<f64>| {
            create_row(report, label, |mode| {
                format_percent(mode.items.as_ref().and_then(score))
            })
        };
        sections.push(Section {
            title: "List items",
            reference: "",
            rows: vec![
                create_item_row("precision", |it| it.precision),
                create_item_row("recall", |it| it.recall),
                create_item_row("F1", |it| it.f1),
            ],
        });
    }
    if let Some(target) = report.target_precision {
        let create_point_row = |label, format: fn(&CurvePoint) -> String| {
            create_row(report, label, |mode| match &mode.threshold {
                Some(point) => format(point),
                None if mode.precision_curve.is_empty() => "-".to_owned(),
                None => "unreached".to_owned(),
            })
        };
        sections.push(Section {
            title: "Threshold",
            reference: "target",
            rows: vec![
                create_point_row("--min-confidence", |it| it.min_confidence.to_string()),
                Row {
                    reference: format_percent(Some(target)),
                    ..create_point_row("precision", |it| format_percent(Some(it.precision)))
                },
                create_point_row("  95% interval", |it| format_interval(Some(it.interval))),
                create_point_row("records kept", |it| {
                    format!(
                        "{} ({})",
                        it.kept_count,
                        format_percent(Some(it.kept_fraction))
                    )
                }),
            ],
        });
    }
    sections
}

/// For each mode, the main scores with a column for each model. `reports` differ in their model only.
pub(crate) fn list_model_grids(reports: &[&Report]) -> Vec<Grid> {
    let list_rows = |report: &Report| {
        let mut rows = create_score_section(report).rows;
        for section in create_optional_sections(report) {
            rows.extend(section.rows.into_iter().map(|row| Row {
                label: format!("{}: {}", section.title.to_lowercase(), row.label.trim()),
                ..row
            }));
        }
        rows.push(create_row(report, "seconds", |mode| {
            format!("{:.1}", mode.seconds)
        }));
        rows
    };
    let columns = Vec::from_iter(reports.iter().map(|it| list_rows(it)));
    let modes = reports.iter().take(1).flat_map(|it| it.modes.keys());
    let create_grid = |(mode_index, mode): (usize, &Mode)| {
        let mut lines = vec![vec![mode.name().to_owned()]];
        lines[0].extend(reports.iter().map(|it| it.sources.model.name.clone()));
        for (index, row) in columns[0].iter().enumerate() {
            let cells = columns
                .iter()
                .map(|rows| rows[index].cells[mode_index].clone());
            lines.push([row.label.clone()].into_iter().chain(cells).collect());
        }
        Grid(lines)
    };
    modes.enumerate().map(create_grid).collect()
}

fn create_stage_section(report: &Report) -> Section {
    let rows = list_reached_stages(report)
        .map(|stage| create_row(report, stage.name(), |mode| mode.stages[&stage].to_string()));
    Section {
        title: "Stages",
        reference: "",
        rows: rows.collect(),
    }
}

/// Accuracy, null rate and blank rate by field. A rate that is nowhere above zero gets no row.
pub(crate) fn create_field_sections(report: &Report) -> Vec<Section> {
    type Rate = fn(&FieldReport) -> Option<f64>;
    let rates: [(_, Rate, Option<Rate>); 3] = [
        ("Accuracy by field", |field| field.accuracy, None),
        (
            "Null or absent",
            |field| field.null_rate,
            Some(|field| field.expected_null_rate),
        ),
        (
            "Blank",
            |field| field.blank_rate,
            Some(|field| field.expected_blank_rate),
        ),
    ];
    let fields = report
        .modes
        .values()
        .next()
        .map_or(&[][..], |mode| &mode.fields);
    let section = |(title, rate, expected): (_, Rate, Option<Rate>)| {
        let rows = fields.iter().enumerate().filter_map(|(index, field)| {
            let expected_rate = expected.map(|expected| expected(field));
            let mut all = report
                .modes
                .values()
                .map(|mode| rate(&mode.fields[index]))
                .chain(expected_rate)
                .flatten();
            let row = create_row(report, &format_path(&field.path), |mode| {
                format_percent(rate(&mode.fields[index]))
            });
            all.any(|rate| rate > 0.0 || expected.is_none())
                .then(|| Row {
                    reference: expected_rate.map(format_percent).unwrap_or_default(),
                    ..row
                })
        });
        Section {
            title,
            reference: expected.map_or("", |_| "expected"),
            rows: rows.collect(),
        }
    };
    rates
        .into_iter()
        .map(section)
        .filter(|section| !section.rows.is_empty())
        .collect()
}

pub(crate) fn create_cost_section(report: &Report) -> Section {
    let per_record = |count: usize, decimals: usize| {
        format!("{:.decimals$}", count as f64 / report.records as f64)
    };
    let rows = vec![
        create_row(report, "attempts a record", |mode| {
            per_record(mode.attempts, 2)
        }),
        create_row(report, "answers repaired", |mode| mode.repaired.to_string()),
        create_row(report, "prompt tokens a record", |mode| {
            per_record(mode.prompt_tokens, 1)
        }),
        create_row(report, "output tokens a record", |mode| {
            per_record(mode.output_tokens, 1)
        }),
        create_row(report, "seconds", |mode| format!("{:.1}", mode.seconds)),
        create_row(report, "mask µs a token", |mode| {
            mode.mask_microseconds_per_token
                .map_or("-".to_owned(), |time| format!("{time:.1}"))
        }),
    ];
    Section {
        title: "Cost",
        reference: "",
        rows,
    }
}

/// Each warning once, after the modes that have it.
pub(crate) fn format_warnings(report: &Report) -> Vec<String> {
    let mut warnings: Vec<(&str, Vec<&str>)> = Vec::new();
    for (mode, scores) in &report.modes {
        for warning in &scores.warnings {
            match warnings.iter_mut().find(|(other, _)| other == warning) {
                Some((_, modes)) => modes.push(mode.name()),
                None => warnings.push((warning, vec![mode.name()])),
            }
        }
    }
    warnings
        .iter()
        .map(|(warning, modes)| format!("{}: {warning}", modes.join(", ")))
        .collect()
}

/// The first column is aligned left, and the others right.
fn align_lines(lines: &[Vec<String>]) -> String {
    let width = |column| {
        lines
            .iter()
            .filter_map(|line| line.get(column))
            .map(|cell: &String| cell.width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..lines.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    let mut table = String::new();
    for line in lines {
        let mut text = String::new();
        for (column, cell) in line.iter().enumerate() {
            let padding = " ".repeat(widths[column] - cell.width());
            text.extend(if column == 0 {
                [cell, &padding, ""]
            } else {
                ["  ", &padding, cell]
            });
        }
        table.extend([text.trim_end(), "\n"]);
    }
    table
}

fn format_grid(Grid(mut lines): Grid) -> String {
    (lines[1..].iter_mut()).for_each(|line| line[0].insert_str(0, "  "));
    format!("\n{}", align_lines(&lines))
}

/// The table of each report, and then their main scores side by side if there are several. The
/// reports must differ in their model only.
pub fn format_models_table(reports: &[&Report]) -> String {
    let mut table = Vec::from_iter(reports.iter().map(|it| format_table(it))).join("\n");
    if reports.len() > 1 {
        table += "\nModels side by side\n";
        table.extend(list_model_grids(reports).into_iter().map(format_grid));
    }
    table
}

/// The report for a terminal, with a column for each mode.
pub fn format_table(report: &Report) -> String {
    let mut lines: Vec<Vec<String>> = Vec::new();
    for section in [create_score_section(report)]
        .into_iter()
        .chain(create_optional_sections(report))
        .chain([create_stage_section(report)])
        .chain(create_field_sections(report))
        .chain([create_cost_section(report)])
    {
        let names = report
            .modes
            .keys()
            .map(|mode| if lines.is_empty() { mode.name() } else { "" });
        let heading = [section.title]
            .into_iter()
            .chain(names)
            .chain([section.reference])
            .map(str::to_owned)
            .collect();
        lines.extend([Vec::new(), heading]);
        let cells = |row: Row| {
            [format!("  {}", row.label)]
                .into_iter()
                .chain(row.cells)
                .chain([row.reference])
                .collect()
        };
        lines.extend(section.rows.into_iter().map(cells));
    }

    let Report {
        records,
        labelled,
        sources,
        ..
    } = report;
    let mut table = format!(
        "{} on {}: {records} records, {labelled} labelled\n",
        sources.model.name, sources.fixtures.name
    );
    if sources.unmasked_prompt.is_some() {
        table += "prompt, json and retry get a plain prompt, since that of decode is written for the mask.\n";
    }
    table += &align_lines(&lines);
    table.extend(list_confusion_grids(report).into_iter().map(format_grid));
    for (index, warning) in format_warnings(report).iter().enumerate() {
        table.extend([
            if index == 0 { "\n" } else { "" },
            "warning: ",
            warning,
            "\n",
        ]);
    }
    table
}
