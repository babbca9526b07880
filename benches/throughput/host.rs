//! The host's cost for each row of logits: everything but the forward pass, which is replayed.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use maskwright_extract::{Engine, Extractor, TaskConfig};
use maskwright_llama::testing::LogitRecording;
use maskwright_llama::{Model, ModelOptions, SchedulerOptions};

use crate::workload::{Workload, resolve_model, run_extractor};

#[derive(clap::Args)]
pub struct Arguments {
    /// The model whose logits are recorded, once, on the CPU.
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    #[arg(long)]
    schema: PathBuf,
    /// Fixtures, one a line: {"text": ..., "expected": ...}.
    #[arg(long)]
    records: PathBuf,
    /// How many records to record. Each takes about 10 MB.
    #[arg(long, default_value_t = 200)]
    count: usize,
    /// How many times one timed run replays the records.
    #[arg(long, default_value_t = 10)]
    repeats: usize,
    /// How many timed runs there are.
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// The size to which the model's vocabulary is padded.
    #[arg(long, default_value_t = 150_000)]
    vocabulary: usize,
    #[arg(long, default_value_t = 128)]
    parallel: usize,
    #[arg(long)]
    threads: Option<usize>,
}

pub fn run_benchmark(arguments: &Arguments) -> Result<()> {
    let mut workload = Workload::load(&arguments.schema, &arguments.records)?;
    workload.records.truncate(arguments.count);
    let create_extractor = |model: &Model, options| -> Result<Extractor> {
        let task = workload.create_task(model, TaskConfig::default())?;
        Ok(Extractor::new(Engine::new(model, options)?, task))
    };

    let on_cpu = ModelOptions {
        gpu_layers: Some(0),
        ..ModelOptions::default()
    };
    let model = Model::load(&resolve_model(&arguments.model)?, on_cpu)?;
    let recording = LogitRecording::new(&model, arguments.vocabulary)?;
    let mut options = SchedulerOptions::default();
    // The rows after a wrong draft are never read, and would only take memory.
    options.optimizations.drafts = false;
    let mut extractor = create_extractor(&recording.create_recording_model(), options)?;
    let recorded = run_extractor(&mut extractor, workload.get_texts())?;

    let model = recording.create_replay_model();
    let options = SchedulerOptions {
        threads: arguments.threads,
        parallel: Some(arguments.parallel),
        ..Default::default()
    };
    println!("records/s  rows/record  µs/row");
    for _ in 0..arguments.runs {
        let mut extractor = create_extractor(&model, options)?;
        let texts = std::iter::repeat_n(workload.get_texts(), arguments.repeats).flatten();
        let run = run_extractor(&mut extractor, texts)?;
        let mut cycles = run.answers.chunks(recorded.answers.len());
        ensure!(
            cycles.all(|answers| answers == recorded.answers),
            "the replayed answers differ from the recorded ones"
        );
        // One row is read for each token that the schema does not force.
        let stats = extractor.engine().scheduler().stats();
        let row_count = (stats.output_tokens - stats.forced_tokens) as f64;
        println!(
            "{:>9.0} {:>12.1} {:>7.1}",
            run.get_record_rate(),
            row_count / run.answers.len() as f64,
            1e6 * run.elapsed.as_secs_f64() / row_count
        );
    }
    Ok(())
}
