//! Classifies input paths, of which `-` denotes stdin.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::error::{ErrorContext, Result};

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether `path` can be read only once.
pub fn is_stream(path: &Path) -> bool {
    is_stdin(path) || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// Opens a file, or stdin for `-`.
pub(crate) fn open_bytes(path: &Path) -> Result<Box<dyn Read + Send>> {
    Ok(match is_stdin(path) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).with_name(&get_display_name(path))?),
    })
}

/// The name of `path` in messages.
pub fn get_display_name(path: &Path) -> String {
    if is_stdin(path) {
        "stdin".to_owned()
    } else {
        path.display().to_string()
    }
}
