//! Accuracy and speed on a directory of labelled tasks. `benches/README.md` describes the command.

mod bootstrap;
mod confidence;
mod dataset;
mod recording;
mod replay;
mod report;
mod systems;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use maskwright_contract::Date;
use maskwright_extract::{Settings, resolve_model};
use maskwright_llama::Model;

use crate::server::Setting;
use dataset::{Dataset, ExampleCount, list_task_names};
use recording::{RecordedAnswer, Recording, RunKey, RunMetadata, System};
use replay::replay_recording;
use systems::Experiment;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    run: RunArguments,
    /// Score the recordings in this directory again, with the current decision rule and no model.
    #[arg(long, value_name = "DIRECTORY", conflicts_with = "RunArguments")]
    replay: Option<PathBuf>,
    /// Print the difference in F1 from the recordings in this directory, with bootstrap intervals.
    #[arg(long, value_name = "DIRECTORY")]
    baseline: Option<PathBuf>,
    /// Fit the fixed scale of confidence, and print its weights and its leave-one-task-out scores.
    #[arg(long)]
    fit_scale: bool,
}

#[derive(clap::Args)]
struct RunArguments {
    /// Has a subdirectory for each task, with schema.json, pool.jsonl and test.jsonl.
    #[arg(required_unless_present = "replay")]
    directory: Option<PathBuf>,
    /// The tasks to run [default: all].
    tasks: Vec<String>,
    /// How many of the pool's examples each run gets: numbers, or all.
    #[arg(long, value_delimiter = ',', default_value = "0,4,all")]
    examples: Vec<ExampleCount>,
    /// The maximum number of records to score in each task.
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Score the last records of each pool, at most half of it, with the rest as the examples.
    #[arg(long)]
    development: bool,
    /// The current date [default: the system's].
    #[arg(long, value_name = "YYYY-MM-DD")]
    today: Option<Date>,
    /// The model [default: that of decode].
    #[arg(long)]
    model: Option<String>,
    /// CPU threads, for every system [default: one for each core].
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Run maskwright without grounding.
    #[arg(long)]
    no_grounding: bool,
    /// Run maskwright with confidence, to measure its cost. The tables rate facts without this too.
    #[arg(long)]
    confidence: bool,
    /// Also run the unconstrained prompt mode of decode compare.
    #[arg(long)]
    prompt_mode: bool,
    /// Also run this llama-server program.
    #[arg(long, value_name = "PATH")]
    server: Option<PathBuf>,
    /// The server's prompts: maskwright's messages, or the schema as JSON in the system prompt.
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "maskwright",
        requires = "server"
    )]
    server_prompt: Vec<ServerPrompt>,
    /// The server's settings to try, each as slots:on|off[:unified][:batch tokens].
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "4:off,16:on,32:off",
        requires = "server"
    )]
    settings: Vec<Setting>,
    /// Where to write the recordings [default: a new directory in target/accuracy].
    #[arg(long, value_name = "DIRECTORY")]
    output_directory: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ServerPrompt {
    Maskwright,
    Schema,
}

pub fn run_benchmark(arguments: &Arguments) -> Result<()> {
    let baselines = (arguments.baseline.as_deref().map(Recording::load_all)).transpose()?;
    let (mut recordings, failure_count) = match &arguments.replay {
        Some(directory) => (Recording::load_all(directory)?, 0),
        None => arguments.run.record_all()?,
    };
    recordings.sort_by_key(|recording| recording.metadata.key.clone());
    let mut originals = Vec::new();
    if arguments.replay.is_some() {
        let replayed = recordings
            .iter()
            .map(replay_recording)
            .collect::<Result<_>>()?;
        originals = std::mem::replace(&mut recordings, replayed);
        originals.retain(|it| it.metadata.key.system == System::Maskwright);
    }
    report::print_scores(&recordings);
    confidence::print_confidence(&recordings)?;
    if arguments.fit_scale {
        confidence::print_fitted_scale(&recordings)?;
    }
    report::print_baseline_differences(&recordings, &originals, "the recorded results")?;
    report::print_peer_differences(&recordings)?;
    if let Some(baselines) = baselines {
        ensure!(
            report::print_baseline_differences(&recordings, &baselines, "the baseline")?,
            "--baseline has no run with the same task, examples and system"
        );
    }
    ensure!(
        failure_count == 0,
        "{failure_count} runs failed, and are missing from the tables"
    );
    Ok(())
}

impl RunArguments {
    /// Returns the recordings, and the number of runs that failed. A failure is printed, and does
    /// not stop the other runs.
    fn record_all(&self) -> Result<(Vec<Recording>, usize)> {
        let root = self
            .directory
            .as_deref()
            .context("give a directory of tasks, or --replay")?;
        let datasets = self.load_datasets(root)?;
        let mut runs = Vec::new();
        for &examples in &self.examples {
            for dataset in &datasets {
                runs.extend(self.list_systems().map(|system| {
                    let task = dataset.name.clone();
                    (
                        RunKey {
                            examples,
                            system,
                            task,
                        },
                        dataset,
                    )
                }));
            }
        }
        let output_directory = self.create_output_directory()?;
        for (key, _) in &runs {
            let path = key.get_metadata_path(&output_directory);
            ensure!(
                !path.exists(),
                "{} exists; delete it, or pass another --output-directory",
                path.display()
            );
        }

        let settings = Settings {
            today: self.today.unwrap_or_else(Date::today),
            grounding: !self.no_grounding,
            confidence: self.confidence,
            threads: self.threads,
            ..Settings::default()
        };
        settings.validate()?;
        let gguf = resolve_model(self.model.as_deref(), &mut |_| {})?;
        let model = Model::load(&gguf, settings.get_model_options())?;
        eprintln!("Recording in {}", output_directory.display());
        let mut recordings = Vec::new();
        for (key, dataset) in &runs {
            match self.record_run(key, dataset, &model, &settings) {
                Ok(recording) => {
                    recording.save(&output_directory)?;
                    let (f1, rate) = (
                        recording.compute_score().compute_f1(),
                        recording.metadata.records_per_second,
                    );
                    eprintln!("{}: F1 {f1:.3}, {rate:.2} records/s", key.get_name());
                    recordings.push(recording);
                }
                Err(error) => eprintln!("{}: {error:#}", key.get_name()),
            }
        }
        let failure_count = runs.len() - recordings.len();
        Ok((recordings, failure_count))
    }

    fn load_datasets(&self, root: &Path) -> Result<Vec<Dataset>> {
        let known_names = list_task_names(root)?;
        let names = if self.tasks.is_empty() {
            &known_names
        } else {
            &self.tasks
        };
        let limit = self.limit.map_or(usize::MAX, NonZeroUsize::get);
        let load_dataset = |name: &String| {
            ensure!(
                known_names.contains(name),
                "{} has no task {name:?}; it has {}",
                root.display(),
                known_names.join(", ")
            );
            Dataset::load(root, name, limit, self.development)
        };
        names.iter().map(load_dataset).collect()
    }

    fn list_systems(&self) -> impl Iterator<Item = System> {
        let server_prompts = self.server_prompt.iter().filter(|_| self.server.is_some());
        let servers = server_prompts.map(|prompt| match prompt {
            ServerPrompt::Maskwright => System::LlamaServer,
            ServerPrompt::Schema => System::LlamaServerSchema,
        });
        let prompt_mode = self.prompt_mode.then_some(System::Prompt);
        [System::Maskwright]
            .into_iter()
            .chain(prompt_mode)
            .chain(servers)
    }

    fn create_output_directory(&self) -> Result<PathBuf> {
        let seconds = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let directory = (self.output_directory.clone())
            .unwrap_or_else(|| format!("target/accuracy/{seconds}").into());
        std::fs::create_dir_all(&directory).with_context(|| directory.display().to_string())?;
        Ok(directory)
    }

    fn record_run(
        &self,
        key: &RunKey,
        dataset: &Dataset,
        model: &Model,
        settings: &Settings,
    ) -> Result<Recording> {
        let experiment =
            Experiment::new(model, dataset, dataset.get_examples(key.examples), settings)?;
        let measurement = match key.system {
            System::Maskwright => experiment.run_maskwright()?,
            System::Prompt => experiment.run_prompt_mode()?,
            System::LlamaServer | System::LlamaServerSchema => {
                let program = self.server.as_deref().context("--server is missing")?;
                let has_schema_prompt = key.system == System::LlamaServerSchema;
                experiment.run_server(program, &self.settings, has_schema_prompt)?
            }
        };
        let labels = dataset.ids.iter().zip(&dataset.workload.records);
        let records = labels
            .zip(measurement.answers)
            .map(|((id, record), answer)| RecordedAnswer {
                id: id.clone(),
                expected: record.expected.clone(),
                answer,
            });
        Ok(Recording {
            metadata: RunMetadata {
                key: key.clone(),
                model: model.path().to_owned(),
                today: settings.today.to_string(),
                is_development: self.development,
                grounding: settings.grounding,
                server_setting: measurement.server_setting,
                records_per_second: dataset.ids.len() as f64 / measurement.seconds,
            },
            records: records.collect(),
        })
    }
}
