//! Opens the input of an earlier run, for a program that pairs it with the run's results.

use std::path::Path;

use maskwright_record_io::{Input, InputOptions};

use crate::error::{Error, Result};
use crate::event::{Event, Notice, Reporter};
use crate::input::open_input;
use crate::manifest::{Manifest, StoredDefaults};

/// Opens `input_path` as the run that wrote `results` did, and returns that run's defaults. Fails
/// if the input does not start with the run's records. Results without a manifest are not checked.
pub fn open_run_input(
    input_path: &Path,
    mut options: InputOptions,
    results: &Path,
    mut on_notice: impl FnMut(Notice),
) -> Result<(Input, Option<StoredDefaults>)> {
    let manifest = match Manifest::load(results) {
        Err(Error::MissingManifest { .. }) => None,
        manifest => Some(manifest?),
    };
    if let Some(manifest) = &manifest {
        options.file_order.clone_from(&manifest.input_files);
    }
    let mut reporter = Reporter(Box::new(|event| {
        if let Event::Notice(notice) = event {
            on_notice(notice);
        }
    }));
    let digest = manifest.as_ref().and_then(Manifest::get_input_digest);
    let (input, version) = open_input(input_path, options, digest, &mut reporter)?;
    if digest.is_some() && !input.is_stream() && version.added_count.is_none() {
        return Err(Error::InputMismatch {
            name: input.get_name().to_owned(),
            results: results.to_owned(),
        });
    }
    Ok((input, manifest.map(|it| it.into_defaults(false))))
}
