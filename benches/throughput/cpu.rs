//! The comparison on a CPU, with the same threads for both sides, and what each optimisation gives.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use maskwright_extract::{Engine, Example, Extractor, TaskConfig};
use maskwright_llama::testing::FixedLengthPolicy;
use maskwright_llama::{
    Message, Model, ModelOptions, Optimizations, PromptEncoder, RequestId, Scheduler,
    SchedulerOptions,
};

use crate::server::{MAX_TOKENS, Server, Setting};
use crate::workload::{Run, Workload, resolve_model, run_extractor};

#[derive(clap::Args)]
pub struct Arguments {
    /// The llama-server program. Without it, only our side runs.
    #[arg(long)]
    server: Option<PathBuf>,
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    #[arg(long, requires = "records")]
    schema: Option<PathBuf>,
    /// Fixtures, one a line: {"text": ..., "expected": ...}.
    #[arg(long, requires = "schema")]
    records: Option<PathBuf>,
    /// How many records to time, from the first on.
    #[arg(long, default_value_t = 64)]
    count: usize,
    /// How many of the last records to show as examples.
    #[arg(long, default_value_t = 0)]
    examples: usize,
    #[arg(long)]
    threads: Option<usize>,
    /// The server's settings to try, each as slots:on|off[:unified][:batch tokens].
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "1:off,1:on,16:off,16:on,32:off,32:on"
    )]
    settings: Vec<Setting>,
    /// Our --parallel values to try; 0 leaves it to the scheduler.
    #[arg(long, value_delimiter = ',', default_value = "0,1")]
    parallel: Vec<usize>,
    /// Also run without each of these: prefix, forced, drafts, kernels.
    #[arg(long, value_delimiter = ',', value_parser = ["prefix", "forced", "drafts", "kernels"])]
    without: Vec<String>,
    /// Also measure llama.cpp's own rate on a prompt of about 512 tokens.
    #[arg(long)]
    prompt_rate: bool,
}

pub fn run_benchmark(arguments: &Arguments) -> Result<()> {
    let (Some(schema_path), Some(records_path)) = (&arguments.schema, &arguments.records) else {
        println!("throughput: skipped; it needs --schema and --records (see docs/throughput.md)");
        return Ok(());
    };
    let mut workload = Workload::load(schema_path, records_path)?;
    let record_count = workload.records.len().saturating_sub(arguments.examples);
    ensure!(record_count > 0, "there are too few records");
    let config = TaskConfig {
        examples: Some(workload.records.split_off(record_count)),
        ..Default::default()
    };
    workload.records.truncate(arguments.count);
    let records = &workload.records;

    let gguf = resolve_model(&arguments.model)?;
    let model = load_model(&gguf, true)?;
    let task = workload.create_task(&model, config)?;
    let options = SchedulerOptions {
        threads: arguments.threads,
        ..Default::default()
    };
    let threads = Scheduler::new(&model, options)?.threads();

    println!(
        "{} records, {} examples, {threads} threads",
        records.len(),
        arguments.examples
    );
    println!(
        "{:<56} records/s  fields right  with rejected  tokens/record  tokens/s",
        ""
    );
    for &parallel in &arguments.parallel {
        for without in [""]
            .into_iter()
            .chain(arguments.without.iter().map(String::as_str))
        {
            let optimizations = Optimizations {
                shared_prefix: without != "prefix",
                forced_tokens: without != "forced",
                drafts: without != "drafts",
                kernels: without != "kernels",
            };
            let options = SchedulerOptions {
                parallel: (parallel > 0).then_some(parallel),
                optimizations,
                ..options
            };
            // Without our kernels, llama.cpp repacks the weights as it normally does.
            let model = load_model(&gguf, optimizations.kernels)?;
            let mut extractor = Extractor::new(Engine::new(&model, options)?, task.clone());
            let parallel = extractor.engine().scheduler().parallel();
            let without = if without.is_empty() {
                String::new()
            } else {
                format!(", without {without}")
            };
            print_row(
                &format!("maskwright, parallel {parallel}{without}"),
                records,
                &run_extractor(&mut extractor, workload.get_texts())?,
            );
        }
    }
    if let Some(program) = &arguments.server {
        let chats: Vec<_> = records
            .iter()
            .map(|record| task.prompt().messages(&record.text))
            .collect();
        let longest = chats
            .iter()
            .flat_map(|chat| model.render_prompt(chat, false))
            .map(|prompt| prompt.tokens.len())
            .max();
        for setting in &arguments.settings {
            let server = Server::start(
                program,
                &gguf,
                threads,
                setting,
                longest.unwrap_or(0),
                MAX_TOKENS,
            )?;
            server.warm_up(&task.prompt().messages("."))?;
            print_row(
                &format!("llama-server, {setting}"),
                records,
                &server.extract(chats.iter().cloned(), &workload.get_schema_json()?)?,
            );
        }
    }
    if arguments.prompt_rate {
        println!(
            "llama.cpp's prompt processing: {:.0} tokens/s",
            measure_prompt_rate(&load_model(&gguf, false)?, options)?
        );
    }
    Ok(())
}

fn load_model(gguf: &Path, custom_kernels: bool) -> Result<Model> {
    let options = ModelOptions {
        gpu_layers: Some(0),
        custom_kernels,
        ..ModelOptions::default()
    };
    Ok(Model::load(gguf, options)?)
}

fn measure_prompt_rate(model: &Model, options: SchedulerOptions) -> Result<f64> {
    let mut scheduler = Scheduler::new(model, options)?;
    let messages = [Message::user(" the".repeat(480))];
    let prompt = PromptEncoder::new(model).encode(&messages, &Default::default(), false)?;
    let policy = Box::new(FixedLengthPolicy::new(1, Default::default()));
    scheduler.submit(RequestId(0), prompt, policy, Default::default())?;
    while !scheduler.is_idle() {
        scheduler.step()?;
    }
    let stats = scheduler.stats();
    Ok(stats.evaluated_tokens as f64 / stats.decode_time.as_secs_f64())
}

fn print_row(name: &str, records: &[Example], run: &Run) {
    let accuracy = |with_rejected: bool| {
        let (mut right, mut fields) = (0, 0);
        for (record, (value, is_result)) in records.iter().zip(&run.answers) {
            for (key, expected) in record.expected.as_object().into_iter().flatten() {
                right +=
                    u32::from((*is_result || with_rejected) && value.get(key) == Some(expected));
                fields += 1;
            }
        }
        f64::from(right) / f64::from(fields)
    };
    let (count, tokens) = (records.len() as f64, run.evaluated_tokens as f64);
    let seconds = run.elapsed.as_secs_f64();
    println!(
        "{name:<56} {:>9.2} {:>13.3} {:>14.3} {:>14.1} {:>9.0}",
        count / seconds,
        accuracy(false),
        accuracy(true),
        tokens / count,
        tokens / seconds
    );
}
