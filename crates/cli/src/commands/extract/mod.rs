//! `decode` without a subcommand: extraction from one text or from many records.

mod args;
mod many;
mod one;
mod setup;

use anyhow::Result;

use crate::status::Status;
pub use args::Args;
use setup::Setup;

pub fn run(args: Args) -> Result<Status> {
    let setup = Setup::load(&args)?;
    match &args.input.input {
        Some(input) => many::run(setup, input),
        None => one::run(setup),
    }
}
