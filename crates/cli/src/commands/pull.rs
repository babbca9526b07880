//! `decode pull`: fetch a model.

use std::io::{self, Write};

use anyhow::Result;
use maskwright_model_store::Catalogue;

use crate::flags::ModelFlag;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    /// A short name or a Hugging Face repository
    name: Option<String>,
}

pub fn run(args: Args) -> Result<Status> {
    let mut out = io::stdout();
    if args.name.is_some() {
        let path = ModelFlag { model: args.name }.resolve()?;
        writeln!(out, "{}", path.display())?;
    } else {
        let catalogue = Catalogue::load_embedded();
        let names = catalogue.models.iter().map(|entry| entry.name.len());
        let width = names.max().unwrap_or(0);
        for entry in &catalogue.models {
            writeln!(out, "{:width$}  {}", entry.name, entry.description)?;
        }
    }
    Ok(Status::Accepted)
}
