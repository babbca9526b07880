//! Reads a model's JSON configuration files.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::ConvertError;

pub(super) fn read_json(path: &Path) -> Result<Value, ConvertError> {
    let bytes = fs::read(path).map_err(ConvertError::io(path))?;
    serde_json::from_slice(&bytes).map_err(|error| ConvertError::malformed(path, error))
}
