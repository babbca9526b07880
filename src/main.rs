//! The `decode` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    maskwright_llama::restart_with_short_spins();
    maskwright_cli::run()
}
