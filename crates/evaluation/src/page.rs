//! A report as one HTML page, with no script and nothing to load.

use maskwright_contract::{Stage, to_line};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use crate::grid::{Grid, list_confusion_grids};
use crate::metrics::{Estimate, FieldComparator};
use crate::report::format_path;
use crate::table::{self, Section, format_interval, format_percent};
use crate::{
    Config, CurvePoint, Fixture, Mode, ModeReport, ModeRun, RecordOutput, Report, Segment,
};

/// The maximum number of records whose outputs the page shows.
const MAX_RECORDS: usize = 500;

/// The style sheet of the page, which the review page shares.
pub const STYLE_SHEET: &str = include_str!("page.css");

/// One model's report, with the runs that it was made from.
pub struct ModelRun {
    pub report: Report,
    pub runs: Vec<ModeRun>,
}

#[derive(Serialize)]
struct Document<'a> {
    /// Empty for one model.
    model_grids: Vec<Grid>,
    pages: Vec<Page<'a>>,
}

/// The part of the document about one model.
#[derive(Serialize)]
struct Page<'a> {
    report: &'a Report,
    settings: Vec<(&'a str, String)>,
    modes: Vec<ModeView<'a>>,
    stages: Vec<Stage>,
    charts: Vec<Chart>,
    curve: Option<Curve<'a>>,
    confusion_grids: Vec<Grid>,
    sections: Vec<Section>,
    warnings: Vec<String>,
    /// Empty without a baseline.
    baseline_lines: Vec<String>,
    records: Vec<RecordView<'a>>,
}

#[derive(Serialize)]
struct ModeView<'a> {
    name: &'static str,
    description: &'static str,
    valid: String,
    field_accuracy: String,
    scores: &'a ModeReport,
    /// Each count above zero with its class, where `accepted` is split into right and wrong.
    bars: Vec<(&'static str, usize)>,
}

#[derive(Serialize)]
struct Chart {
    title: &'static str,
    majority_accuracy: f64,
    points: Vec<Point>,
}

/// Precision against the fraction of records kept, in the last mode that has confidence.
#[derive(Serialize)]
struct Curve<'a> {
    mode: &'static str,
    points: &'a [CurvePoint],
    threshold: Option<&'a CurvePoint>,
}

#[derive(Serialize)]
struct Point {
    mode: &'static str,
    value: f64,
    interval: [f64; 2],
    text: String,
    range: String,
}

#[derive(Serialize)]
struct RecordView<'a> {
    id: String,
    text: &'a str,
    expected: Option<String>,
    /// Whether the modes ended with different values.
    differs: bool,
    /// Whether some mode was rejected or wrong.
    failed: bool,
    cells: Vec<Cell<'a>>,
}

#[derive(Serialize)]
struct Cell<'a> {
    mode: &'static str,
    /// `right`, `wrong` or the stage.
    status: &'static str,
    attempts: usize,
    repaired: bool,
    confidence: Option<f64>,
    segments: &'a [Segment],
    notes: Vec<String>,
}

/// The page for `report`, which was made from these `fixtures`, `runs` and `config`.
pub fn render_html(
    report: &Report,
    fixtures: &[Fixture],
    runs: &[ModeRun],
    config: &Config,
) -> String {
    render_document(vec![create_page(report, fixtures, runs, config)])
}

/// One page for several models, which starts with their main scores side by side.
pub fn render_models_html(models: &[ModelRun], fixtures: &[Fixture], config: &Config) -> String {
    let pages = models
        .iter()
        .map(|it| create_page(&it.report, fixtures, &it.runs, config));
    render_document(pages.collect())
}

fn create_page<'a>(
    report: &'a Report,
    fixtures: &'a [Fixture],
    runs: &'a [ModeRun],
    config: &Config,
) -> Page<'a> {
    let comparator = FieldComparator {
        ignore_case: config.ignore_case,
    };
    let stages: Vec<Stage> = table::list_reached_stages(report).collect();
    let charts = [
        create_chart(
            report,
            "Fields right",
            report.commonest.field_accuracy,
            |mode| mode.field_accuracy.zip(mode.field_interval),
        ),
        create_chart(
            report,
            "Whole records right",
            report.commonest.record_accuracy,
            |mode| mode.record_accuracy.zip(mode.record_interval),
        ),
    ];
    let to_record_view = |(index, fixture)| {
        create_record_view(
            fixture,
            runs.iter().map(|run| (run.mode, &run.outputs[index])),
            comparator,
        )
    };
    let rated_mode = (report.modes.iter()).rfind(|it| !it.1.precision_curve.is_empty());
    Page {
        report,
        settings: report
            .sources
            .settings
            .iter()
            .map(|(key, value)| (key.as_str(), to_line(value)))
            .collect(),
        modes: report
            .modes
            .iter()
            .map(|(&mode, scores)| create_mode_view(mode, scores, &stages))
            .collect(),
        charts: charts.into_iter().flatten().collect(),
        curve: rated_mode.map(|(mode, scores)| Curve {
            mode: mode.name(),
            points: &scores.precision_curve,
            threshold: scores.threshold.as_ref(),
        }),
        confusion_grids: list_confusion_grids(report),
        sections: table::create_optional_sections(report)
            .into_iter()
            .chain(table::create_field_sections(report))
            .chain([table::create_cost_section(report)])
            .collect(),
        warnings: table::format_warnings(report),
        baseline_lines: report
            .baseline
            .iter()
            .flat_map(|it| it.format_lines())
            .collect(),
        records: fixtures
            .iter()
            .enumerate()
            .take(MAX_RECORDS)
            .map(to_record_view)
            .collect(),
        stages,
    }
}

fn render_document(pages: Vec<Page<'_>>) -> String {
    let reports = Vec::from_iter(pages.iter().map(|it| it.report));
    let model_grids = match reports.len() {
        1 => Vec::new(),
        _ => table::list_model_grids(&reports),
    };
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
        .add_template("page.css", STYLE_SHEET)
        .expect("the style sheet has no template syntax");
    // The name's `.html` makes the engine escape every value.
    environment
        .render_named_str(
            "page.html",
            include_str!("page.html"),
            Serde(Document { model_grids, pages }),
        )
        .expect("the template fits the page")
}

fn create_mode_view<'a>(mode: Mode, scores: &'a ModeReport, stages: &[Stage]) -> ModeView<'a> {
    let bars = stages
        .iter()
        .flat_map(|&stage| match (stage, scores.stages[&stage]) {
            (Stage::Accepted, count) => vec![
                ("accepted", count - scores.valid_but_wrong),
                ("wrong", scores.valid_but_wrong),
            ],
            (_, count) => vec![(stage.name(), count)],
        });
    ModeView {
        name: mode.name(),
        description: mode.description(),
        valid: format_percent(Some(scores.valid)),
        field_accuracy: format_percent(scores.field_accuracy),
        scores,
        bars: bars.filter(|(_, count)| *count > 0).collect(),
    }
}

fn create_chart(
    report: &Report,
    title: &'static str,
    majority_accuracy: Option<f64>,
    score: fn(&ModeReport) -> Option<Estimate>,
) -> Option<Chart> {
    let point = |(mode, scores): (&Mode, _)| {
        let (value, interval) = score(scores)?;
        Some(Point {
            mode: mode.name(),
            value,
            interval,
            text: format_percent(Some(value)),
            range: format_interval(Some(interval)),
        })
    };
    Some(Chart {
        title,
        majority_accuracy: majority_accuracy?,
        points: report.modes.iter().filter_map(point).collect(),
    })
}

fn create_record_view<'a>(
    fixture: &'a Fixture,
    outputs: impl Iterator<Item = (Mode, &'a RecordOutput)> + Clone,
    comparator: FieldComparator,
) -> RecordView<'a> {
    let cells: Vec<Cell<'_>> = outputs
        .clone()
        .map(|(mode, output)| create_cell(fixture, mode, output, comparator))
        .collect();
    let values: Vec<_> = outputs
        .map(|(_, output)| &output.validation.value)
        .collect();
    RecordView {
        id: fixture
            .id
            .as_str()
            .map_or_else(|| to_line(&fixture.id), str::to_owned),
        text: &fixture.text,
        expected: fixture.expected.as_ref().map(to_line),
        differs: values.windows(2).any(|pair| pair[0] != pair[1]),
        failed: (cells.iter())
            .any(|cell| !["right", Stage::Accepted.name()].contains(&cell.status)),
        cells,
    }
}

fn create_cell<'a>(
    fixture: &Fixture,
    mode: Mode,
    output: &'a RecordOutput,
    comparator: FieldComparator,
) -> Cell<'a> {
    let validation = &output.validation;
    let (status, notes) = match (&fixture.expected, &validation.value) {
        (Some(expected), Some(value)) => {
            let matches = comparator.compare_fields(expected, Some(value));
            let wrong: Vec<String> = matches
                .iter()
                .filter(|(_, is_correct)| !is_correct)
                .map(|(path, _)| format_path(path))
                .collect();
            match wrong.is_empty() {
                true => ("right", wrong),
                false => ("wrong", vec![wrong.join(", ")]),
            }
        }
        _ => (
            validation.stage.name(),
            validation
                .errors
                .iter()
                .take(3)
                .map(ToString::to_string)
                .collect(),
        ),
    };
    Cell {
        mode: mode.name(),
        status,
        attempts: output.attempts,
        repaired: !validation.repairs.is_empty(),
        confidence: output.confidence,
        segments: &output.segments,
        notes,
    }
}
