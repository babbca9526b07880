//! The engine beside `llama-server` at its best settings on a GPU, and its F1 there and on the CPU.

mod utilization;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use maskwright_extract::{Engine, Extractor, Settings, Task, TaskConfig};
use maskwright_llama::{Model, ModelOptions, SchedulerOptions, system_info};

use crate::score::Score;
use crate::server::{MAX_TOKENS, Server, Setting};
use crate::workload::{Run, Workload, resolve_model, run_extractor};
use utilization::measure_utilization;

/// The largest allowed difference between F1 on the GPU and on the CPU.
const MAX_F1_DIFFERENCE: f64 = 0.02;

#[derive(clap::Args)]
pub struct Arguments {
    /// A schema and its fixtures. Give the option once for each workload.
    #[arg(long, required = true, num_args = 2, value_names = ["SCHEMA", "RECORDS"])]
    workload: Vec<PathBuf>,
    /// The llama-server program. Without it, only our side runs.
    #[arg(long)]
    server: Option<PathBuf>,
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    /// The server's settings to try, each as slots:on|off[:unified][:batch tokens].
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "16:on:2048,64:on:2048,64:on:unified:2048,128:on:2048"
    )]
    settings: Vec<Setting>,
    /// The minimum length of a timed run, which repeats the records in whole cycles.
    #[arg(long, default_value_t = 10.0)]
    seconds: f64,
    /// Skip the comparison of F1 with the CPU's, which takes most of the time.
    #[arg(long)]
    skip_f1: bool,
}

pub fn run_benchmark(arguments: &Arguments) -> Result<()> {
    let gguf = resolve_model(&arguments.model)?;
    let model = Model::load(&gguf, ModelOptions::default())?;
    let gpus = system_info().gpus;
    ensure!(
        !gpus.is_empty(),
        "no GPU was found; build with --features cuda"
    );
    println!("{}", gpus.join(", "));
    let mut is_f1_preserved = true;
    for paths in arguments.workload.chunks(2) {
        let mut workload = Workload::load(&paths[0], &paths[1])?;
        let task = create_task(&workload, &model)?;
        let count_tokens = |text: &str| {
            let prompt = model.render_prompt(&task.prompt().messages(text), false);
            prompt.map_or(usize::MAX, |prompt| prompt.tokens.len())
        };
        // The margin is for the completion and for the serial number of `repeat_texts`.
        let max_prompt_tokens = model.context_length() - MAX_TOKENS - 16;
        (workload.records).retain(|record| count_tokens(&record.text) <= max_prompt_tokens);
        let lengths = Vec::from_iter(workload.get_texts().map(|text| count_tokens(&text)));
        ensure!(!lengths.is_empty(), "no record fits the model's context");
        println!(
            "\n{}: {} records that fit the context, with a mean prompt of {} tokens",
            paths[1].display(),
            lengths.len(),
            lengths.iter().sum::<usize>() / lengths.len()
        );
        let longest_prompt = lengths.iter().max().unwrap_or(&0) + 16;
        compare_speed(arguments, &workload, &task, &model, longest_prompt)?;
        if !arguments.skip_f1 {
            is_f1_preserved &= compare_f1(&workload, &model, &gguf)?;
        }
    }
    ensure!(
        is_f1_preserved,
        "F1 on the GPU differs from the CPU's by more than {MAX_F1_DIFFERENCE}"
    );
    Ok(())
}

/// Both sides get the same token budget.
fn create_task(workload: &Workload, model: &Model) -> Result<Task> {
    let config = TaskConfig {
        settings: Settings {
            max_tokens: MAX_TOKENS,
            ..Settings::default()
        },
        ..TaskConfig::default()
    };
    workload.create_task(model, config)
}

/// Whole cycles of the texts, until `duration` has passed. Each starts with a serial number, so that
/// no prompt cache holds it.
fn repeat_texts(workload: &Workload, duration: Duration) -> impl Iterator<Item = String> + Send {
    let start = Instant::now();
    let cycles = std::iter::repeat(workload.get_texts()).enumerate();
    let cycles = cycles.take_while(move |(cycle, _)| *cycle == 0 || start.elapsed() < duration);
    let texts = cycles.flat_map(|(_, texts)| texts).enumerate();
    texts.map(|(index, text)| format!("{index}. {text}"))
}

fn compare_speed(
    arguments: &Arguments,
    workload: &Workload,
    task: &Task,
    model: &Model,
    longest_prompt: usize,
) -> Result<()> {
    let duration = Duration::from_secs_f64(arguments.seconds);
    println!("{:<56} records/s  tokens/record  tokens/s  GPU busy", "");
    let mut extractor = Extractor::new(Engine::new(model, Default::default())?, task.clone());
    let threads = extractor.engine().scheduler().threads();
    // Like the server's start, creating the contexts and loading the kernels is not timed.
    run_extractor(&mut extractor, workload.get_texts())?;
    let our_rate = time_run("maskwright", || {
        run_extractor(&mut extractor, repeat_texts(workload, duration))
    })?;
    drop(extractor);

    let Some(program) = &arguments.server else {
        return Ok(());
    };
    let (schema, mut best_rate) = (workload.get_schema_json()?, 0.0f64);
    for setting in &arguments.settings {
        let server = Server::start(
            program,
            model.path(),
            threads,
            setting,
            longest_prompt,
            MAX_TOKENS,
        )?;
        server.warm_up(&task.prompt().messages("."))?;
        let rate = time_run(&format!("llama-server, {setting}"), || {
            let texts = repeat_texts(workload, duration);
            server.extract(texts.map(|text| task.prompt().messages(&text)), &schema)
        })?;
        best_rate = best_rate.max(rate);
    }
    println!("ratio to the server's best: {:.2}", our_rate / best_rate);
    Ok(())
}

/// Prints a row of the table, and returns the records a second.
fn time_run(name: &str, run: impl FnOnce() -> Result<Run>) -> Result<f64> {
    let (run, utilization) = measure_utilization(run);
    let run = run?;
    let tokens_per_record = run.evaluated_tokens as f64 / run.answers.len() as f64;
    let rate = run.get_record_rate();
    println!(
        "{name:<56} {rate:>9.1} {tokens_per_record:>14.1} {:>9.0} {:>9}",
        rate * tokens_per_record,
        utilization.map_or("unknown".to_owned(), |it| format!("{it:.0}%"))
    );
    Ok(rate)
}

/// Returns whether the difference is within `MAX_F1_DIFFERENCE`.
fn compare_f1(workload: &Workload, gpu_model: &Model, gguf: &Path) -> Result<bool> {
    let measure_f1 = |model: &Model| -> Result<f64> {
        let engine = Engine::new(model, SchedulerOptions::default())?;
        let mut extractor = Extractor::new(engine, create_task(workload, model)?);
        let run = run_extractor(&mut extractor, workload.get_texts())?;
        let scores =
            (workload.records.iter().zip(&run.answers)).map(|(record, (value, is_result))| {
                Score::new(&record.expected, is_result.then_some(value))
            });
        Ok(scores.sum::<Score>().compute_f1())
    };
    let on_cpu = ModelOptions {
        gpu_layers: Some(0),
        ..ModelOptions::default()
    };
    let gpu_f1 = measure_f1(gpu_model)?;
    let cpu_f1 = measure_f1(&Model::load(gguf, on_cpu)?)?;
    println!("F1: {gpu_f1:.3} on the GPU, {cpu_f1:.3} on the CPU");
    Ok((gpu_f1 - cpu_f1).abs() <= MAX_F1_DIFFERENCE)
}
