//! Draws the latency distributions as ridges over one logarithmic axis.

use maskwright_corpus::timing::{Distribution, figure};

use crate::engine::Name;
use crate::report::{Figures, Report};

const WIDTH: f64 = 880.0;
const LEFT: f64 = 134.0;
const RIGHT: f64 = 690.0;
const TOP: f64 = 84.0;
const HEADING: f64 = 30.0;
const RIDGE: f64 = 32.0;

/// The axis, in powers of ten of a microsecond.
const DECADES: (i32, i32) = (-1, 7);

/// The points of a ridge's outline, and the quantiles that it is estimated from.
const POINTS: usize = 140;
const QUANTILES: usize = 2000;

/// The width of the smoothing kernel, in decades.
const SMOOTHING: f64 = 0.07;

const STYLE: &str = "\
svg{--ink:#1f2328;--faint:#636c76;--grid:#e4e8ec;--paper:#fff;--ours:#0969da;--llguidance:#d4731c;--glrmask:#1a8a5a;--other:#8250df}\
@media(prefers-color-scheme:dark){svg{--ink:#e6edf3;--faint:#9198a1;--grid:#262c36;--paper:#0d1117;--ours:#4493f8;--llguidance:#f0a04b;--glrmask:#3fb97f;--other:#ab7df8}}\
text{font:13px -apple-system,'Segoe UI',Helvetica,Arial,sans-serif;fill:var(--ink)}\
.title{font-size:18px;font-weight:600}.heading,.ours text{font-weight:600}\
.faint{font-size:12px;fill:var(--faint)}.end{text-anchor:end}.middle{text-anchor:middle}\
.paper{fill:var(--paper)}.grid{stroke:var(--grid)}\
.ours{color:var(--ours)}.llguidance{color:var(--llguidance)}.glrmask{color:var(--glrmask)}.other{color:var(--other)}\
.ridge{fill:currentColor;fill-opacity:.28;stroke:currentColor;stroke-width:1.2;stroke-linejoin:round}\
.span{stroke:currentColor;stroke-width:2;stroke-linecap:round}.dot{fill:currentColor;stroke:var(--paper);stroke-width:1.5}";

/// Where the columns of figures end.
const COLUMNS: [(f64, &str); 2] = [(WIDTH - 104.0, "median"), (WIDTH - 24.0, "p99")];

type Measure = fn(&Figures) -> &Distribution;

const PANELS: [(&str, Measure); 3] = [
    ("From schema text to the first mask", |figures| {
        &figures.first_mask
    }),
    ("Each token, on first use of a schema", |figures| {
        &figures.first_use
    }),
    ("Each token, warm", |figures| &figures.warm),
];

pub fn draw(report: &Report) -> String {
    let is_variant = |name| matches!(name, Name::OursGuided | Name::OursAny);
    let engines: Vec<_> = report
        .engines
        .iter()
        .filter(|engine| !is_variant(engine.name))
        .collect();
    let panel_height = HEADING + RIDGE * engines.len() as f64 + 14.0;
    let bottom = TOP + panel_height * PANELS.len() as f64;
    let height = bottom + 36.0;

    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img">"#
        ),
        format!("<title>Mask latency of each engine</title><style>{STYLE}</style>"),
        format!(r#"<rect class="paper" width="{WIDTH}" height="{height}" rx="8"/>"#),
        text(24.0, 36.0, "title", "Mask latency, further left is faster"),
        text(24.0, 58.0, "faint", &subtitle(report)),
    ];
    for decade in DECADES.0..=DECADES.1 {
        let x = position(decade.into());
        parts.push(format!(
            r#"<path class="grid" d="M{x:.1} {}V{bottom}"/>"#,
            TOP + HEADING - 4.0
        ));
        let label = duration(10f64.powi(decade))
            .replace(".00 ", " ")
            .replace(".0 ", " ");
        parts.push(text(x, bottom + 18.0, "faint middle", &label));
    }
    parts.extend(COLUMNS.map(|(x, head)| text(x, TOP + 18.0, "faint end", head)));
    for (index, (title, measure)) in PANELS.into_iter().enumerate() {
        let top = TOP + panel_height * index as f64;
        parts.push(format!(
            r#"<rect class="paper" y="{top}" width="{}" height="26"/>"#,
            RIGHT + 4.0
        ));
        parts.push(text(24.0, top + 18.0, "heading", title));
        for (row, engine) in engines.iter().enumerate() {
            parts.push(ridge(
                engine.name,
                measure(engine),
                top + HEADING + RIDGE * (row + 1) as f64,
            ));
        }
    }
    parts.push("</svg>".into());
    parts.join("\n")
}

fn subtitle(report: &Report) -> String {
    format!(
        "{} schemas, {} vocabulary ({} tokens), one thread. Each line runs from the median to the 99th percentile.",
        report.timed_cases.len(),
        report.vocabulary,
        report.vocabulary_size
    )
}

fn ridge(name: Name, timings: &Distribution, base: f64) -> String {
    let class = match name {
        Name::Ours => "ours",
        Name::Llguidance => "llguidance",
        Name::Glrmask => "glrmask",
        _ => "other",
    };
    let quantiles = [0.5, 0.99].map(|fraction| timings.quantile(fraction));
    let [median, tail] = quantiles.map(|time| position(time.log10()));
    let figures: String = (COLUMNS.iter().zip(quantiles))
        .map(|(&(x, _), time)| text(x, base - 4.0, "end", &duration(time)))
        .collect();
    format!(
        r#"<g class="{class}">{}<polygon class="ridge" points="{}"/><path class="span" d="M{median:.1} {base}H{tail:.1}m0 -4v8"/><circle class="dot" cx="{median:.1}" cy="{base}" r="4.5"/>{figures}</g>"#,
        text(24.0, base - 4.0, "", name.label()),
        outline(timings, base),
    )
}

/// The smoothed density of the timings' logarithms, where it is high enough to see.
fn outline(timings: &Distribution, base: f64) -> String {
    let (low, high) = (f64::from(DECADES.0), f64::from(DECADES.1));
    let samples: Vec<f64> = (0..QUANTILES)
        .map(|index| {
            timings
                .quantile((index as f64 + 0.5) / QUANTILES as f64)
                .log10()
                .clamp(low, high)
        })
        .collect();
    let (first, last) = (samples[0], samples[QUANTILES - 1]);
    let (from, to) = (
        (first - 3.0 * SMOOTHING).max(low),
        (last + 3.0 * SMOOTHING).min(high),
    );
    let densities: Vec<(f64, f64)> = (0..=POINTS)
        .map(|index| from + (to - from) * index as f64 / POINTS as f64)
        .map(|at| {
            (
                at,
                samples
                    .iter()
                    .map(|sample| (-((at - sample) / SMOOTHING).powi(2) / 2.0).exp())
                    .sum(),
            )
        })
        .collect();
    let peak = densities.iter().map(|point| point.1).fold(0.0, f64::max);
    let points = [(from, 0.0)]
        .into_iter()
        .chain(densities)
        .chain([(to, 0.0)]);
    let points = points.map(|(at, density)| {
        format!(
            "{:.1},{:.1}",
            position(at),
            base - (RIDGE - 7.0) * density / peak
        )
    });
    Vec::from_iter(points).join(" ")
}

fn position(decade: f64) -> f64 {
    let fraction = (decade - f64::from(DECADES.0)) / f64::from(DECADES.1 - DECADES.0);
    LEFT + (RIGHT - LEFT) * fraction.clamp(0.0, 1.0)
}

fn duration(microseconds: f64) -> String {
    let units = [(1e6, "s"), (1e3, "ms"), (1.0, "µs")];
    let (scale, unit) = units
        .into_iter()
        .find(|unit| microseconds >= unit.0)
        .unwrap_or((1e-3, "ns"));
    format!("{} {unit}", figure(microseconds / scale))
}

fn text(x: f64, y: f64, class: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" class="{class}">{content}</text>"#)
}
