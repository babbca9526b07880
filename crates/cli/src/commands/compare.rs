//! `decode compare`: the same fixtures through every mode.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use maskwright_contract::{Contract, to_line};
use maskwright_evaluation::{
    Baseline, BaselineStatus, Config, Fixture, Mode, ModelRun, Report, Source, Sources, Tasks,
    calibrate_tasks, format_models_table, render_models_html, run_modes,
};
use maskwright_extract::{Example, TaskConfig, digest, digest_model};
use maskwright_pipeline::labels::read_fixtures;
use maskwright_record_io::{Encoding, get_display_name};
use maskwright_schema::Schema;

use crate::fixtures::list_label_warnings;
use crate::flags::{GenerationFlags, ModelFlag, SchemaFlags, TableFlags, load_model};
use crate::status::Status;

/// A report lists its failed records, of up to 100,000 fixtures in each of five modes.
const MAX_BASELINE_BYTES: usize = 512 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    schema: SchemaFlags,
    /// A model, as for decode. Repeat it to score several side by side [default: that of decode]
    #[arg(long, short, value_hint = clap::ValueHint::FilePath, help_heading = None)]
    model: Vec<String>,
    /// A labelled table, or lines of {"text": ..., "expected": ...}; without a label, only validity is scored
    #[arg(long, value_name = "FILE")]
    fixtures: PathBuf,
    /// Use only the first N fixtures
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// The modes to run [default: all]
    #[arg(long, value_name = "MODE", value_delimiter = ',',
        value_parser = PossibleValuesParser::new(Mode::ALL.map(Mode::name))
            .try_map(|name| name.parse::<Mode>()))]
    modes: Vec<Mode>,
    /// Print the report as JSON, in place of the table
    #[arg(long)]
    json: bool,
    /// Also write the report as one page, with the outputs side by side
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// An earlier --json report; exit with status 1 if a score is worse, or the fixtures differ
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How far a score may fall, as a fraction such as 0.02
    #[arg(long, value_name = "FRACTION", default_value_t = 0.0, requires = "baseline", value_parser = parse_tolerance)]
    tolerance: f64,
    /// Print the --min-confidence at which this fraction of the kept records is correct, such as 0.95
    #[arg(long, value_name = "P", value_parser = parse_precision)]
    target_precision: Option<f64>,
    /// Give the unmasked modes the prompt that is written for the mask, which lowers their scores
    #[arg(long)]
    same_prompt: bool,
    /// Count strings that differ only in letter case as equal
    #[arg(long)]
    ignore_case: bool,
    /// The fields where the retry mode may turn "1" into 1
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    coerce: Vec<String>,
    /// The maximum number of tokens in a completion that the schema does not mask
    /// [default: 4 times the longest expected value's, plus 64]
    #[arg(long, value_name = "N")]
    unmasked_tokens: Option<NonZeroUsize>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    generation: GenerationFlags,
}

impl Args {
    fn list_modes(&self) -> Result<Vec<Mode>> {
        let has_grammar = self.schema.load_grammar()?.is_some();
        let is_applicable = |mode: &Mode| !has_grammar || *mode != Mode::Json;
        ensure!(
            self.modes.iter().all(is_applicable),
            "--modes json needs a schema: under a regex, choices or a grammar the output is not JSON"
        );
        Ok(if self.modes.is_empty() {
            Mode::ALL.into_iter().filter(is_applicable).collect()
        } else {
            self.modes.clone()
        })
    }
}

fn parse_precision(text: &str) -> Result<f64> {
    let precision = text.parse()?;
    ensure!(
        (0.0..=1.0).contains(&precision),
        "expected a fraction from 0 to 1, such as 0.95"
    );
    Ok(precision)
}

fn parse_tolerance(text: &str) -> Result<f64> {
    let tolerance = text.parse()?;
    ensure!(
        (0.0..1.0).contains(&tolerance),
        "expected a fraction from 0 to below 1, such as 0.02"
    );
    Ok(tolerance)
}

pub fn run(args: Args) -> Result<Status> {
    // Validate every input before loading the model.
    let schema = args.schema.load()?;
    let task_config = args
        .generation
        .read_task_config(&schema, &args.table.column)?;
    let options = args.table.to_options();
    let mut fixtures = read_fixtures(&args.fixtures, &schema, &options, &task_config.settings)?;
    fixtures.truncate(args.limit.map_or(usize::MAX, NonZeroUsize::get));
    let modes = args.list_modes()?;
    let baseline = args
        .baseline
        .as_deref()
        .map(|path| read_baseline(path, &modes))
        .transpose()?;
    if let Some(path) = &args.html {
        check_html_path(path).with_context(|| path.display().to_string())?;
    }

    let contract = match args.schema.load_grammar()? {
        Some(grammar) => Contract::from_grammar(grammar)?,
        None => Contract::new(schema.clone())?,
    };
    for warning in list_label_warnings(&fixtures, &contract, task_config.settings.today) {
        notice!("decode: {}: {warning}", get_display_name(&args.fixtures));
    }
    let numbered = fixtures.into_iter().zip(1_u64..);
    let mut fixtures = Vec::from_iter(numbered.map(|(fixture, number)| Fixture {
        id: fixture.id.unwrap_or(number.into()),
        text: fixture.text,
        expected: fixture.expected,
    }));
    exclude_examples(&mut fixtures, &args.fixtures, &task_config, &schema)?;
    ensure!(
        args.target_precision.is_none()
            || (modes.iter().any(|it| it.has_schema_mask())
                && fixtures.iter().any(|it| it.expected.is_some())),
        "--target-precision needs labelled fixtures, and the mode constrained or constrained-retry"
    );
    let mut models = Vec::from_iter(args.model.iter().cloned().map(Some));
    models.resize(models.len().max(1), None);
    let resolve = |model| {
        let flag = ModelFlag { model };
        Ok((flag.get_name(), flag.resolve()?))
    };
    let models: Vec<(String, PathBuf)> = models.into_iter().map(resolve).collect::<Result<_>>()?;

    let evaluate = |(name, path): &(String, PathBuf)| {
        evaluate_model(&args, name, path, &schema, &task_config, &fixtures)
    };
    let (mut results, mut configs): (Vec<_>, Vec<_>) =
        models.iter().map(evaluate).collect::<Result<_>>()?;
    let (report, config) = (&mut results[0].report, configs.swap_remove(0));
    report.baseline = baseline.map(|baseline| baseline.compare_report(report, args.tolerance));
    let reports = Vec::from_iter(results.iter().map(|it| &it.report));
    let text = match (args.json, &reports[..]) {
        (true, [report]) => serde_json::to_string_pretty(report)? + "\n",
        (true, _) => serde_json::to_string_pretty(&reports)? + "\n",
        (false, _) => format_models_table(&reports),
    };
    // A write error on stdout must not prevent the HTML report or hide a regression.
    let printed = io::stdout().write_all(text.as_bytes());
    if let Some(path) = &args.html {
        fs::write(path, render_models_html(&results, &fixtures, &config))
            .with_context(|| path.display().to_string())?;
    }
    if let Some(comparison) = &results[0].report.baseline {
        for line in comparison.format_lines() {
            notice!("{line}");
        }
        if comparison.status != BaselineStatus::Passed {
            return Ok(Status::Rejected);
        }
    }
    printed?;
    Ok(Status::Accepted)
}

/// Removes each fixture that has the text of an example, since the model is shown its label.
fn exclude_examples(
    fixtures: &mut Vec<Fixture>,
    path: &Path,
    task_config: &TaskConfig,
    schema: &Schema,
) -> Result<()> {
    let examples = match &task_config.examples {
        Some(examples) => examples,
        None => &Example::in_schema(schema)?,
    };
    let texts = HashSet::<&str>::from_iter(examples.iter().map(|it| it.text.trim()));
    let excluded = Vec::from_iter(fixtures.extract_if(.., |it| texts.contains(it.text.trim())));
    let name = get_display_name(path);
    ensure!(
        !fixtures.is_empty(),
        "{name}: every fixture is also an example; score other texts than those of the examples"
    );
    if let Some(first) = excluded.first() {
        let (count, id) = (excluded.len(), to_line(&first.id));
        notice!(
            "decode: {name}: fixtures that are also examples are excluded: {count}, from id {id}"
        );
    }
    Ok(())
}

/// Loads the model at `path`, and runs and scores every mode on it.
fn evaluate_model(
    args: &Args,
    name: &str,
    path: &Path,
    schema: &Arc<Schema>,
    task_config: &TaskConfig,
    fixtures: &[Fixture],
) -> Result<(ModelRun, Config)> {
    let model = load_model(path, &task_config.settings)?;
    let mut builder = args
        .schema
        .resume_builder(schema.clone())?
        .task_config(task_config.clone());
    let compiled = args.schema.compile(&mut builder, model.vocabulary())?;
    let tasks = Tasks::new(&model, compiled, task_config.clone(), args.same_prompt)
        .map_err(|error| args.generation.add_examples_path(error))?;
    let task = &tasks.masked;
    let defaults = Config::new(task, fixtures);
    let config = Config {
        modes: args.list_modes()?,
        unmasked_tokens: args
            .unmasked_tokens
            .map_or(defaults.unmasked_tokens, NonZeroUsize::get),
        coerce: args.coerce.clone(),
        ignore_case: args.ignore_case,
        target_precision: args.target_precision,
    };
    let documents: Vec<String> = schema
        .documents()
        .iter()
        .map(|document| schema.to_json(document.root))
        .collect();
    let source = |name: &str, digest| Source {
        name: get_file_name(name),
        digest,
    };
    let sources = Sources {
        model: source(
            name,
            digest_model(&model).with_context(|| get_display_name(model.path()))?,
        ),
        prompt: source("prompt", task.prompt().digest()),
        schema: source(
            &args.schema.get_name(),
            if task.schema().get_grammar().is_some() {
                task.schema().digest()
            } else {
                digest(to_line(&documents))
            },
        ),
        fixtures: source(
            &get_display_name(&args.fixtures),
            digest(to_line(&fixtures)),
        ),
        unmasked_prompt: Some(tasks.unmasked.prompt().digest())
            .filter(|digest| *digest != task.prompt().digest()),
        settings: config.to_report_settings(task, args.same_prompt),
    };

    if config.modes.iter().any(|it| it.has_schema_mask()) {
        calibrate_tasks(&model, &tasks, |notice| notice!("decode: {notice}"))?;
    }
    let options = task.settings().get_scheduler_options();
    let style = ProgressStyle::with_template("{msg:17} {wide_bar} {pos}/{len}")
        .expect("the template is valid");
    let bar = ProgressBar::new(fixtures.len() as u64)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    let runs = run_modes(
        &model,
        options,
        &tasks,
        fixtures,
        &config,
        move |mode, finished_count| {
            bar.set_message(mode.name());
            bar.set_position(finished_count as u64);
        },
    )?;

    let report = Report::new(sources, schema, fixtures, &runs, &config);
    Ok((ModelRun { report, runs }, config))
}

/// Reports are shared, so they contain no directory names.
fn get_file_name(path: &str) -> String {
    Path::new(path)
        .file_name()
        .map_or(path.into(), |name| name.to_string_lossy())
        .into_owned()
}

fn read_baseline(path: &Path, modes: &[Mode]) -> Result<Baseline> {
    let json = Encoding::UNICODE.read_text(path, MAX_BASELINE_BYTES)?;
    let baseline = Baseline::parse(&json).with_context(|| get_display_name(path))?;
    ensure!(
        modes.iter().any(|&mode| baseline.has(mode)),
        "{}: the report has none of the modes of this run",
        get_display_name(path)
    );
    Ok(baseline)
}

/// Fails if `path` is not writable, or is a non-empty file without an HTML extension.
fn check_html_path(path: &Path) -> Result<()> {
    let is_html = path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("html") || extension.eq_ignore_ascii_case("htm")
    });
    let existed = path.exists();
    ensure!(
        is_html || !path.is_file() || path.metadata()?.len() == 0,
        "the file exists, and its name does not end in .html"
    );
    fs::OpenOptions::new()
        .append(true)
        .create(true)
        .open(path)?;
    if !existed {
        fs::remove_file(path)?;
    }
    Ok(())
}
