//! The pipeline as a library: events, typed errors, and outputs shared with the executable.

use std::io::{self, Write};

use maskwright::pipeline::{
    Config, Difference, Error, Event, Notice, Output, Pipeline, Result, RunStatistics, StartMode,
};
use maskwright::record_io::{self, ErrorKind, Location};
use maskwright::{Builder, Extractor, Settings, Stage};

use crate::support::{ENUM_SCHEMA, Sandbox};

fn build_extractor(sandbox: &Sandbox, settings: Settings) -> Extractor {
    let builder = Builder::new(ENUM_SCHEMA).model(sandbox.get_path("tiny.gguf").to_str().unwrap());
    builder.settings(settings).threads(1).build().unwrap()
}

/// Runs `in.csv` to `out.csv`.
fn run_pipeline(
    sandbox: &Sandbox,
    start_mode: StartMode,
    mut settings: Settings,
) -> (Result<RunStatistics>, Vec<Event>) {
    let mut events = Vec::new();
    let config = Config {
        start_mode,
        ..Config::default()
    };
    let output = Output::File(sandbox.get_path("out.csv"));
    let pipeline = Pipeline::open(sandbox.get_path("in.csv"), output, config, |it| {
        events.push(it)
    });
    let statistics = pipeline.and_then(|pipeline| {
        settings.today = pipeline
            .get_stored_defaults()
            .map_or(settings.today, |stored| stored.today);
        pipeline.run(&mut build_extractor(sandbox, settings))
    });
    (statistics, events)
}

#[test]
fn the_library_resumes_a_run_of_the_executable_and_reports_events() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", "Title\nid,text\n1,a\n2,\n3,c\n");
    let flags = [
        "--input",
        "in.csv",
        "--output",
        "out.csv",
        "--today",
        "2020-01-01",
    ];
    sandbox.run_extract(ENUM_SCHEMA, &flags).assert_status(1);
    let expected = sandbox.read_file("out.csv");
    sandbox.write_file(
        "out.csv",
        String::from_iter(expected.split_inclusive('\n').take(2)),
    );

    let (statistics, events) = run_pipeline(&sandbox, StartMode::Resume, Settings::default());
    assert_eq!(sandbox.read_file("out.csv"), expected);
    assert_eq!(
        statistics.unwrap().stage_counts,
        [(Stage::Accepted, 2), (Stage::Empty, 1)].into()
    );
    let notice = Notice::Input {
        name: sandbox.get_path("in.csv").display().to_string(),
        notice: record_io::Notice::SkippedRow { line: 1 },
    };
    let started = Event::Started {
        completed_count: 1,
        total_count: Some(3),
    };
    assert_eq!(events[..2], [Event::Notice(notice), started]);
    assert_eq!(events.last(), Some(&Event::Progress { completed_count: 3 }));
}

#[test]
fn a_changed_setting_is_an_error_on_resume_and_a_notice_on_retry() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", "text\na\n");
    let truncating = Settings {
        max_tokens: 1,
        ..Settings::default()
    };
    let (statistics, _) = run_pipeline(&sandbox, StartMode::Resume, truncating);
    assert!(!statistics.unwrap().is_all_accepted());
    let expected = vec![Difference::Setting {
        flag: "max-tokens".to_owned(),
        stored_value: 1.into(),
    }];

    match run_pipeline(&sandbox, StartMode::Resume, Settings::default()).0 {
        Err(Error::IncompatibleRun { differences, .. }) => assert_eq!(differences, expected),
        other => panic!("expected Error::IncompatibleRun, got {other:?}"),
    }
    let (statistics, events) = run_pipeline(&sandbox, StartMode::RetryFailed, Settings::default());
    assert!(statistics.unwrap().is_all_accepted());
    assert_eq!(
        events[0],
        Event::Notice(Notice::RetrySettingsChanged {
            differences: expected
        })
    );
}

#[test]
fn an_input_error_has_a_kind_and_a_location() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", "id,text\n1,a\n2,\"b\n");
    let (Err(Error::Input(error)), _) =
        run_pipeline(&sandbox, StartMode::Resume, Settings::default())
    else {
        panic!("expected Error::Input");
    };
    assert!(matches!(error.get_kind(), ErrorKind::UnclosedQuote));
    assert_eq!(error.get_location(), Some(Location::Line(3)));
    assert!(!sandbox.get_path("out.csv").exists());
}

#[test]
fn a_writer_receives_json_lines_and_its_error_stops_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 3);
    let mut extractor = build_extractor(&sandbox, Settings::default());
    let mut run_to_writer = |writer: &mut dyn Write| {
        let output = Output::Writer(Box::new(writer));
        Pipeline::open(
            sandbox.get_path("in.jsonl"),
            output,
            Config::default(),
            drop,
        )?
        .run(&mut extractor)
    };
    let error = run_to_writer(&mut &mut [0_u8; 8][..]).unwrap_err();
    assert!(matches!(error, Error::Writer(it) if it.kind() == io::ErrorKind::WriteZero));

    // The extractor is still usable after the failed run.
    let mut output = Vec::new();
    run_to_writer(&mut output).unwrap();
    let expected = sandbox
        .run_extract(ENUM_SCHEMA, &["--input", "in.jsonl"])
        .assert_status(0)
        .stdout;
    assert_eq!(String::from_utf8(output).unwrap(), expected);
}
