//! The command line of the `decode` program.
//!
//! stdout carries results only. Progress, notices and statistics go to stderr.

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when stderr is closed.
macro_rules! notice {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($argument)*);
    }};
}

mod commands;
mod fixtures;
mod flags;
mod stats;
mod status;

use std::io;
use std::process::ExitCode;

use status::Status;

/// Runs the program on the process's arguments.
pub fn run() -> ExitCode {
    match commands::run() {
        Ok(Status::Accepted) => ExitCode::SUCCESS,
        Ok(Status::Rejected) => ExitCode::from(1),
        // The reader closed the pipe on purpose, as in `decode ... | head`.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            notice!("decode: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
