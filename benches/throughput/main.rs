//! Records a second: `decode`'s engine beside `llama-server`, on the same GGUF and prompt.
//! `docs/throughput.md`, `docs/gpu.md` and `benches/README.md` give the commands.

mod accuracy;
mod cpu;
mod gpu;
mod host;
mod score;
mod server;
mod workload;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    cpu: cpu::Arguments,
    /// Cargo passes this.
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Score a directory of labelled tasks, beside llama-server and the unconstrained prompt.
    Accuracy(Box<accuracy::Arguments>),
    /// Compare with llama-server on a GPU, and check F1 against the CPU's.
    Gpu(gpu::Arguments),
    /// Measure the host's work alone, on recorded logits.
    Host(host::Arguments),
}

fn main() -> Result<()> {
    maskwright_llama::restart_with_short_spins();
    let arguments = Arguments::parse();
    match &arguments.command {
        None => cpu::run_benchmark(&arguments.cpu),
        Some(Command::Accuracy(arguments)) => accuracy::run_benchmark(arguments),
        Some(Command::Gpu(arguments)) => gpu::run_benchmark(arguments),
        Some(Command::Host(arguments)) => host::run_benchmark(arguments),
    }
}
