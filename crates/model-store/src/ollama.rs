//! Finds a model that Ollama has pulled.
//!
//! `manifests/<host>/<namespace>/<model>/<tag>` lists the model's layers, and each layer is the file
//! `blobs/sha256-<digest>`.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::FetchError;
use crate::repository::is_valid_component;
use crate::staging::list_entries;

#[derive(Deserialize)]
struct Manifest {
    layers: Option<Vec<Layer>>,
}

#[derive(Deserialize)]
struct Layer {
    #[serde(rename = "mediaType")]
    media_type: String,
    digest: String,
}

/// The GGUF of `name`, which is `[[host/]namespace/]model[:tag]`, in the first of Ollama's
/// `directories` that has it.
pub(crate) fn find_model(
    directories: &[PathBuf],
    name: &str,
) -> Result<Option<PathBuf>, FetchError> {
    let mut manifests = (directories.iter())
        .filter_map(|directory| Some((directory, find_manifest(directory, name)?)));
    let Some((directory, path)) = manifests.next() else {
        return Ok(None);
    };
    let create_error = |reason| FetchError::NoModel {
        repository: format!("the Ollama model {name}"),
        reason,
    };
    let manifest: Manifest =
        serde_json::from_slice(&fs::read(&path).map_err(FetchError::io(&path))?)
            .map_err(|error| create_error(format!("{}: {error}; pull it again", path.display())))?;
    let find_blob = |kind: &str| {
        let media_type = format!("application/vnd.ollama.image.{kind}");
        let layer = manifest
            .layers
            .iter()
            .flatten()
            .find(|it| it.media_type == media_type)?;
        let file_name = layer.digest.replace(':', "-");
        is_valid_component(&file_name).then(|| directory.join("blobs").join(file_name))
    };
    match (find_blob("model"), find_blob("adapter")) {
        (None, _) => Err(create_error("it has no local GGUF weights".to_owned())),
        (Some(model), _) if !model.is_file() => Err(create_error(format!(
            "{} is missing; pull it again",
            model.display()
        ))),
        (Some(model), Some(adapter)) => Err(create_error(format!(
            "it has an adapter; pass --model {} --lora {}",
            model.display(),
            adapter.display()
        ))),
        (Some(model), None) => Ok(Some(model)),
    }
}

/// Ollama compares names without regard to case.
fn find_manifest(directory: &Path, name: &str) -> Option<PathBuf> {
    let (path, tag) = name.rsplit_once(':').unwrap_or((name, "latest"));
    let given = Vec::from_iter(path.split('/'));
    let defaults = &["registry.ollama.ai", "library"][..3usize.checked_sub(given.len())?];
    let mut components = defaults.iter().chain(&given).chain([&tag]);
    components.try_fold(directory.join("manifests"), |parent, component| {
        list_entries(&parent).find(|entry| {
            entry
                .file_name()
                .is_some_and(|it| it.eq_ignore_ascii_case(component))
        })
    })
}
