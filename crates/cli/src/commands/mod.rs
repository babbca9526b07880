//! The commands. Each holds its flags, as `Args`, and its `run`.

mod compare;
mod explain;
mod extract;
mod generate_schema;
mod lint;
mod pull;
mod review;
mod serve;
mod validate;

use std::io::{self, Write};

use anyhow::Result;
use clap::{Arg, ArgAction, Args, FromArgMatches, Subcommand};
use maskwright_llama::system_info;

use crate::status::Status;

const ABOUT: &str = "Extract JSON that meets a schema from text, with a local model";

const EXAMPLES: &str = "\
Examples:
  decode --schema city.json \"Will it rain in Shanghai tomorrow?\"
  decode --fields \"customer, refund:number?\" --input tickets.xlsx --column body --output results.xlsx
  decode --choice positive --choice negative \"The soup was cold.\"

Exit status: 0 all accepted, 1 some result was not accepted, 2 the run failed.";

#[derive(clap::Subcommand)]
enum Command {
    /// Check completions against a schema, without a model
    Validate(Box<validate::Args>),
    /// Run fixtures with and without the mask, and score each mode
    Compare(Box<compare::Args>),
    /// Correct low-confidence and rejected results on a local page, and save them as examples
    Review(Box<review::Args>),
    /// Show what the mask enforces, and what it allows after a prefix
    Explain(Box<explain::Args>),
    /// Find the parts of a schema that cause wrong values
    Lint(lint::Args),
    /// Print the JSON Schema for a list of fields or a file of examples, to edit
    GenerateSchema(Box<generate_schema::Args>),
    /// Serve an OpenAI-compatible endpoint
    Serve(Box<serve::Args>),
    /// Fetch a model and print its path, or list the models with short names
    Pull(pull::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Extraction has no subcommand, so its flags belong to the top-level command.
fn create_command() -> clap::Command {
    let version = Arg::new("version")
        .long("version")
        .short('V')
        .action(ArgAction::SetTrue)
        .exclusive(true)
        .help("Print the version, the back ends and the processor features in use");
    let command = clap::Command::new("decode").arg(version);
    Command::augment_subcommands(extract::Args::augment_args(command))
        .next_help_heading(None)
        .about(ABOUT)
        .long_about(None)
        .after_help(EXAMPLES)
        .arg_required_else_help(true)
        .args_conflicts_with_subcommands(true)
        .subcommand_negates_reqs(true)
}

pub fn run() -> Result<Status> {
    let matches = create_command().get_matches();
    if matches.get_flag("version") {
        return print_output(format_version());
    }
    if matches.subcommand().is_none() {
        return extract::run(extract::Args::from_arg_matches(&matches)?);
    }
    match Command::from_arg_matches(&matches)? {
        Command::Validate(args) => validate::run(*args),
        Command::Compare(args) => compare::run(*args),
        Command::Review(args) => review::run(*args),
        Command::Explain(args) => explain::run(*args),
        Command::Lint(args) => lint::run(args),
        Command::GenerateSchema(args) => generate_schema::run(*args),
        Command::Serve(args) => serve::run(*args),
        Command::Pull(args) => pull::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut create_command(), "decode", &mut script);
            print_output(script)
        }
    }
}

fn print_output(text: impl AsRef<[u8]>) -> Result<Status> {
    io::stdout().write_all(text.as_ref())?;
    Ok(Status::Accepted)
}

fn format_version() -> String {
    let system = system_info();
    let join = |names: &[String]| match names {
        [] => "none".to_owned(),
        names => names.join(", "),
    };
    format!(
        "decode {}\nback ends: {}\nGPUs: {}\nCPU features: {}\nown kernels: {}\n",
        env!("CARGO_PKG_VERSION"),
        join(&system.backends),
        join(&system.gpus),
        join(&system.cpu_features),
        system.kernels.unwrap_or("none"),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_are_consistent() {
        super::create_command().debug_assert();
    }
}
