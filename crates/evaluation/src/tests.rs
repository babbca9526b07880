use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;

use maskwright_contract::{Stage, ValidationResult, Violation, to_line};
use maskwright_schema::Schema;
use serde_json::{Value, json};

use crate::metrics::estimate_accuracy;
use crate::segment::merge_tokens;
use crate::*;

fn create_config() -> Config {
    Config {
        modes: Mode::ALL.into(),
        unmasked_tokens: 64,
        coerce: Vec::new(),
        ignore_case: false,
        target_precision: None,
    }
}

fn create_fixture(expected: Option<Value>) -> Fixture {
    Fixture {
        id: json!(1),
        text: "text".to_owned(),
        expected,
    }
}

/// `None` stands for a completion that stopped at `parse`.
fn create_run(values: impl IntoIterator<Item = Option<Value>>) -> ModeRun {
    let output = |value: Option<Value>| RecordOutput {
        segments: vec![Segment {
            text: to_line(&value),
            origin: SegmentOrigin::Model,
            preferred_token: None,
        }],
        validation: match value {
            Some(value) => ValidationResult::accepted(value, Vec::new()),
            None => {
                ValidationResult::rejected(Stage::Parse, vec![Violation::new("", "must be JSON")])
            }
        },
        confidence: None,
        candidate_value: None,
        attempts: 1,
        prompt_tokens: 20,
        output_tokens: 10,
        mask_time: Duration::from_micros(5),
    };
    ModeRun {
        mode: Mode::Constrained,
        outputs: values.into_iter().map(output).collect(),
        elapsed: Duration::from_secs(1),
    }
}

fn create_report_with(config: &Config, pairs: Vec<(Option<Value>, Option<Value>)>) -> Report {
    let (expected, outputs): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let schema = Schema::parse(
        r#"{"properties": {"version": {"const": 1}}}"#,
        &Default::default(),
    )
    .unwrap();
    let fixtures: Vec<Fixture> = expected.into_iter().map(create_fixture).collect();
    Report::new(
        Sources::default(),
        &schema,
        &fixtures,
        &[create_run(outputs)],
        config,
    )
}

fn create_report(pairs: Vec<(Option<Value>, Option<Value>)>) -> Report {
    create_report_with(&create_config(), pairs)
}

fn get_scores(report: &Report) -> &ModeReport {
    &report.modes[&Mode::Constrained]
}

fn create_sample_report() -> Report {
    let label = |price: Value| Some(json!({"城市": "成都", "item": {"price": price}}));
    create_report(vec![
        (
            label(json!(1)),
            Some(json!({"城市": "成都", "item": {"price": 1.0}, "unlabelled": 7})),
        ),
        (label(json!(null)), Some(json!({"城市": " "}))),
        (label(json!(null)), None),
        (
            label(json!(2)),
            Some(json!({"城市": "成都", "item": {"price": null}})),
        ),
        (None, Some(json!({"城市": "杭州", "item": {"price": 3}}))),
    ])
}

#[test]
fn a_report_counts_fields_records_and_stages() {
    let report = create_sample_report();
    let mode = get_scores(&report);
    assert_eq!((report.records, report.labelled), (5, 4));
    assert_eq!(
        (
            mode.valid,
            mode.field_accuracy,
            mode.record_accuracy,
            mode.valid_but_wrong
        ),
        (0.8, Some(0.5), Some(0.25), 2)
    );
    assert_eq!(
        (
            report.commonest.field_accuracy,
            report.commonest.record_accuracy
        ),
        (Some(0.75), Some(0.5))
    );
    let json = serde_json::to_value(&report).unwrap();
    let mode = &json["modes"]["constrained"];
    assert_eq!(
        (
            &json["version"],
            &mode["stages"]["parse"],
            &mode["stages"]["schema"]
        ),
        (&json!(1), &json!(1), &json!(0))
    );
    let price = json!({"accuracy": 0.5, "null_rate": 0.5, "expected_null_rate": 0.5, "blank_rate": 0.0, "expected_blank_rate": 0.0, "collapsed": false});
    assert_eq!(mode["fields"]["/item/price"], price);
    assert_eq!(mode["fields"]["/城市"]["blank_rate"], 0.25);
}

#[test]
fn fixtures_without_labels_are_scored_on_validity_alone() {
    let report = create_report(vec![(None, Some(json!({"a": 1}))), (None, None)]);
    assert_eq!(
        (
            get_scores(&report).valid,
            get_scores(&report).field_accuracy
        ),
        (0.5, None)
    );
    assert!(!format_table(&report).contains("accuracy"));
}

#[test]
fn case_is_significant_unless_ignore_case_is_set() {
    let pairs = || {
        vec![(
            Some(json!({"a": "Paris", "b": [{"c": "É"}]})),
            Some(json!({"a": "paris", "b": [{"c": "é"}]})),
        )]
    };
    assert_eq!(
        get_scores(&create_report(pairs())).field_accuracy,
        Some(0.0)
    );
    assert_eq!(
        get_scores(&create_report_with(
            &Config {
                ignore_case: true,
                ..create_config()
            },
            pairs()
        ))
        .field_accuracy,
        Some(1.0)
    );
}

#[test]
fn the_interval_is_wilsons_over_independent_trials() {
    let interval = |groups: &[((usize, usize), usize)]| {
        let records: Vec<_> = groups
            .iter()
            .flat_map(|&(record, count)| vec![record; count])
            .collect();
        estimate_accuracy(&records)
            .unwrap()
            .1
            .map(|bound| (bound * 1000.0).round())
    };
    assert_eq!(interval(&[((1, 1), 8), ((0, 1), 2)]), [490.0, 943.0]);
    assert_eq!(interval(&[((1, 1), 10)]), [722.0, 1000.0]);
    // Five fields that fail together are one trial, and five that fail apart are five.
    assert_eq!(interval(&[((5, 5), 8), ((0, 5), 2)]), [490.0, 943.0]);
    assert_eq!(
        interval(&[((4, 5), 8), ((5, 5), 1), ((3, 5), 1)]),
        [670.0, 888.0]
    );
}

#[test]
fn a_collapsed_field_produces_a_warning() {
    let warnings = |label: fn(usize) -> Option<Value>, output: fn(usize) -> Value, count| {
        let report = create_report(
            (0..count)
                .map(|index| (label(index), Some(output(index))))
                .collect(),
        );
        get_scores(&report).warnings.clone()
    };
    let varied = |index| Some(json!({"team": index % 2}));
    let same = |_| json!({"team": 0, "version": 1});
    assert_eq!(
        warnings(varied, same, 10),
        ["/team is 0 in 10 of 10 answers, where 50% are expected"]
    );
    assert_eq!(
        warnings(|_| None, same, 10),
        ["/team is 0 in 10 of 10 answers"]
    );
    assert!(warnings(varied, same, 4).is_empty());
    assert!(warnings(|_| Some(json!({"team": 0})), same, 10).is_empty());
    assert!(warnings(varied, |index| json!({"team": index % 2}), 10).is_empty());
}

#[test]
fn table_columns_align_with_wide_characters() {
    let table = format_table(&create_sample_report());
    let find_row = |label| table.lines().find(|line| line.starts_with(label)).unwrap();
    assert_eq!(
        find_row("  /城市").chars().count() + 2,
        find_row("  /item/price").chars().count(),
        "{table}"
    );
    assert_eq!(
        Vec::from_iter(find_row("  field accuracy").split_whitespace()),
        ["field", "accuracy", "50.0%", "75.0%"]
    );
}

#[test]
fn a_baseline_lists_regressions_and_changed_inputs() {
    let old = create_sample_report();
    let baseline = Baseline::parse(&to_line(&old)).unwrap();
    let unchanged = baseline.compare_report(&old, 0.0);
    assert_eq!(unchanged.status, BaselineStatus::Passed);
    assert!(unchanged.changes.is_empty() && unchanged.changed_records == Some(Vec::new()));

    let mut new = old.clone();
    new.sources.prompt.digest = "other".to_owned();
    let mode = new.modes.get_mut(&Mode::Constrained).unwrap();
    (mode.valid, mode.field_accuracy) = (1.0, Some(0.45));
    assert_eq!(
        list_regressions(&baseline.compare_report(&new, 0.0)),
        ["constrained: field_accuracy fell from 0.500 to 0.450"]
    );
    let tolerated = baseline.compare_report(&new, 0.05);
    assert_eq!(tolerated.status, BaselineStatus::Passed);
    assert_eq!(tolerated.changes, ["prompt"]);

    assert!(matches!(
        Baseline::parse(r#"{"version": 2}"#),
        Err(BaselineError::Newer(2))
    ));
    assert!(matches!(
        Baseline::parse(r#"{"version": 1}"#),
        Err(BaselineError::Malformed(_))
    ));
}

fn list_regressions(comparison: &BaselineComparison) -> Vec<String> {
    comparison
        .regressions
        .iter()
        .map(ToString::to_string)
        .collect()
}

/// Compares two outputs for one fixture. `None` is a rejected output.
fn compare_outputs(expected: &Value, old: Option<Value>, new: Option<Value>) -> BaselineComparison {
    let [old, new] = [old, new].map(|output| create_report(vec![(Some(expected.clone()), output)]));
    Baseline::parse(&to_line(&old))
        .unwrap()
        .compare_report(&new, 0.0)
}

#[test]
fn a_field_that_falls_is_not_offset_by_one_that_rises() {
    // The last two of 150 fields are past the limit of `fields`.
    for field_count in [2, 150] {
        let expected: Value = (0..field_count).map(|it| (format!("f{it}"), 1)).collect();
        let [first, second] = [2, 1].map(|it| format!("f{}", field_count - it));
        let (mut old, mut new) = (expected.clone(), expected.clone());
        (old[&first], new[&second]) = (json!(0), json!(0));
        let comparison = compare_outputs(&expected, Some(old), Some(new));
        assert_eq!(comparison.status, BaselineStatus::Regressed);
        assert_eq!(
            comparison.format_lines()[..2],
            [
                format!("regression: constrained: accuracy of /{second} fell from 1.000 to 0.000"),
                format!(
                    "changed: constrained: record 1 was wrong in /{first}, and is now wrong in /{second}"
                ),
            ]
        );
    }
}

#[test]
fn a_rise_of_valid_but_wrong_is_a_regression() {
    let comparison = compare_outputs(&json!({"a": 1}), None, Some(json!({"a": 2})));
    assert_eq!(
        list_regressions(&comparison),
        ["constrained: valid_but_wrong rose from 0.000 to 1.000"]
    );
}

#[test]
fn an_improvement_passes_and_lists_its_record() {
    let comparison = compare_outputs(&json!({"a": 1}), None, Some(json!({"a": 1})));
    assert_eq!(comparison.status, BaselineStatus::Passed);
    assert_eq!(
        comparison.changed_records.unwrap()[0].to_string(),
        "constrained: record 1 was parse, and is now accepted"
    );
}

#[test]
fn a_report_of_version_1_still_opens() {
    let source = json!({"name": "", "digest": ""});
    let modes =
        json!({"constrained": {"valid": 1.0, "field_accuracy": null, "record_accuracy": null}});
    let stored = json!({"version": 1, "model": source, "prompt": source, "schema": source, "fixtures": source, "settings": {}, "modes": modes});
    assert_eq!(
        Baseline::parse(&stored.to_string())
            .unwrap()
            .compare_report(&create_sample_report(), 0.0)
            .regressions
            .len(),
        1
    );
}

#[test]
fn tokens_join_into_whole_characters() {
    let city = "成".as_bytes();
    let segments = merge_tokens([
        (&b"{"[..], SegmentOrigin::Forced, None),
        (b"\"", SegmentOrigin::Forced, None),
        (&city[..1], SegmentOrigin::Model, None),
        (&city[1..], SegmentOrigin::Overridden, Some("x".to_owned())),
        (b"\"", SegmentOrigin::Model, None),
    ]);
    let segments: Vec<_> = segments
        .iter()
        .map(|segment| (segment.text.as_str(), segment.origin))
        .collect();
    assert_eq!(
        segments,
        [
            ("{\"", SegmentOrigin::Forced),
            ("成", SegmentOrigin::Overridden),
            ("\"", SegmentOrigin::Model)
        ]
    );
}

/// Renders a page with `markup` in every position where a fixture, an output or a file's name
/// reaches the page.
fn render_page_with(markup: &str) -> String {
    let value = json!({markup: markup});
    let mut run = create_run(vec![Some(value.clone()); 10]);
    run.outputs[0].segments = [
        SegmentOrigin::Model,
        SegmentOrigin::Forced,
        SegmentOrigin::Overridden,
    ]
    .map(|origin| Segment {
        text: markup.to_owned(),
        origin,
        preferred_token: Some(markup.to_owned()),
    })
    .into();
    run.outputs[1].validation =
        ValidationResult::rejected(Stage::Schema, vec![Violation::new(markup, markup)]);
    let fixtures = vec![
        Fixture {
            id: json!(markup),
            text: markup.to_owned(),
            expected: Some(json!({markup: [markup]}))
        };
        10
    ];
    let source = || Source {
        name: markup.to_owned(),
        digest: String::new(),
    };
    let settings = value.as_object().unwrap().clone();
    let sources = Sources {
        model: source(),
        prompt: source(),
        schema: source(),
        fixtures: source(),
        unmasked_prompt: Some(markup.to_owned()),
        settings,
    };
    let schema = Schema::parse("true", &Default::default()).unwrap();
    let runs = [run];
    let mut report = Report::new(sources, &schema, &fixtures, &runs, &create_config());
    let mut old = report.clone();
    old.modes
        .values_mut()
        .for_each(|mode| mode.failed_records.clear());
    let baseline = Baseline::parse(&to_line(&old)).unwrap();
    report.baseline = Some(baseline.compare_report(&report, 0.0));
    render_html(&report, &fixtures, &runs, &create_config())
}

#[test]
fn the_page_refers_to_nothing_outside_itself() {
    let page = render_page_with("plain").replace(r#"href="data:,""#, "");
    for reference in ["href=", "src=", "url(", "@import", "<script", "://"] {
        assert!(!page.contains(reference), "{reference}");
    }
    assert!(
        page.contains("default-src 'none'")
            && page.contains(r#"<del>plain</del><mark class="overridden">plain</mark>"#)
    );
}

/// The page's document after Chromium has loaded it; `None` without Chromium.
fn load_in_browser(page: &str) -> Option<String> {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("report.html");
    std::fs::write(&file, page).unwrap();
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--dump-dom",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    // Chromium will not start its sandbox as root, who then owns the new directory.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&directory.path().metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    browser
        .arg(format!(
            "--user-data-dir={}",
            directory.path().join("profile").display()
        ))
        .arg(&file);
    match browser.output() {
        Err(error)
            if error.kind() == ErrorKind::NotFound && std::env::var_os("CHROMIUM").is_none() =>
        {
            None
        }
        output => Some(String::from_utf8(output.unwrap().stdout).unwrap()),
    }
}

#[test]
fn a_script_in_a_fixture_or_an_answer_stays_text() {
    let script = "<script>document.documentElement.dataset.ran = 1</script>";
    // Without its policy, the page has only its escaping to rely on.
    let page = render_page_with(&format!("\"'></title></code>{script}<img src=x>"))
        .replace("Content-Security-Policy", "off");
    let Some(document) = load_in_browser(&page) else {
        return eprintln!("skipped: no chromium on PATH, and CHROMIUM is not set");
    };
    assert!(
        document.contains("&lt;script&gt;document.documentElement.dataset.ran = 1&lt;/script&gt;"),
        "{document}"
    );
    assert!(
        !document.contains("data-ran")
            && !document.contains("<script")
            && !document.contains("<img"),
        "{document}"
    );

    let unescaped = page.replace("<main>", &format!("<main>{script}"));
    assert!(
        load_in_browser(&unescaped).unwrap().contains("data-ran"),
        "the browser runs no script at all"
    );
}

#[test]
fn the_threshold_keeps_the_most_records_at_the_target_precision() {
    let fixtures = Vec::from_iter((0..6).map(|_| create_fixture(Some(json!(1)))));
    let values = [Some(1), Some(2), Some(1), Some(1), Some(2), None];
    let mut run = create_run(values.map(|it| it.map(Value::from)));
    for (output, confidence) in run.outputs.iter_mut().zip([0.9, 0.8, 0.7, 0.7, 0.2]) {
        output.confidence = Some(confidence);
    }
    // A record at `low_confidence` is still on the curve.
    run.outputs[3].candidate_value = run.outputs[3].validation.value.take();
    run.outputs[3].validation.stage = Stage::LowConfidence;
    let config = Config {
        target_precision: Some(0.75),
        ..create_config()
    };
    let (schema, runs) = (Schema::parse("true", &Default::default()).unwrap(), [run]);
    let report = Report::new(Sources::default(), &schema, &fixtures, &runs, &config);
    let scores = get_scores(&report);
    let curve = scores.precision_curve.iter();
    assert_eq!(
        Vec::from_iter(curve.map(|it| (it.min_confidence, it.kept_count, it.precision))),
        [(0.9, 1, 1.0), (0.8, 2, 0.5), (0.7, 4, 0.75), (0.2, 5, 0.6)]
    );
    assert_eq!(scores.threshold.as_ref(), Some(&scores.precision_curve[2]));
    let table = format_table(&report);
    assert!(
        table.contains("30-95%") && table.contains("4 (66.7%)"),
        "{table}"
    );
    let page = render_html(&report, &fixtures, &runs, &config);
    assert_eq!(
        (
            page.matches("<circle").count(),
            page.matches("r=\"6\"").count()
        ),
        (4, 1)
    );
}

#[test]
fn list_items_are_scored_in_any_order_and_each_once() {
    let report = create_report(vec![
        (Some(json!({"a": [1, 2, 3]})), Some(json!({"a": [2, 1, 1]}))),
        (Some(json!({"a": null})), Some(json!({"a": [4]}))),
        (Some(json!({"a": [5, 6]})), None),
    ]);
    let expected = ItemScores {
        precision: Some(2.0 / 4.0),
        recall: Some(2.0 / 5.0),
        f1: Some(4.0 / 9.0),
    };
    assert_eq!(get_scores(&report).items, Some(expected));
    assert_eq!(get_scores(&create_sample_report()).items, None);
}

#[test]
fn an_enum_has_a_confusion_matrix() {
    let schema = Schema::parse(r#"{"enum": ["a", "<b>"]}"#, &Default::default()).unwrap();
    let fixtures = ["a", "a", "a", "<b>"].map(|it| create_fixture(Some(it.into())));
    let runs = [create_run(
        [Some("a"), Some("<b>"), Some("<b>"), None].map(|it| it.map(Value::from)),
    )];
    let report = Report::new(
        Sources::default(),
        &schema,
        &fixtures,
        &runs,
        &create_config(),
    );
    let table = format_table(&report);
    let rows = table
        .lines()
        .skip_while(|it| !it.contains("expected \\ output"));
    let rows = Vec::from_iter(rows.map(|it| Vec::from_iter(it.split_whitespace()).join(" ")));
    assert!(rows[0].ends_with("output <b> a (rejected)"), "{table}");
    assert_eq!(rows[1..], ["<b> 0 0 1", "a 2 1 0"]);
    let page = render_html(&report, &fixtures, &runs, &create_config());
    assert!(page.contains(r#"<th scope="row">&lt;b&gt;</th>"#));
}
