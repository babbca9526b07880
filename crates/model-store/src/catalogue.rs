//! The models that have short names.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::FetchError;

/// Short names for Hugging Face repositories, and the default model.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Catalogue {
    /// The name of the model to use when none is given.
    pub default: String,
    pub models: Vec<CatalogueEntry>,
}

/// A short name for a Hugging Face repository.
#[derive(Clone, Debug, Deserialize)]
pub struct CatalogueEntry {
    pub name: String,
    /// `owner/name`, or `owner/name:variant` to select one of several GGUFs.
    pub repository: String,
    pub description: String,
    /// The commit to download. `None` is the branch `main`.
    pub revision: Option<String>,
    /// The SHA-256 that each file must have, by path, whatever the hub reports.
    #[serde(default)]
    pub digests: BTreeMap<String, String>,
}

impl Catalogue {
    /// The catalogue that is compiled into this crate, from its `catalogue.json`.
    pub fn load_embedded() -> Catalogue {
        Catalogue::parse(include_str!("../catalogue.json")).expect("catalogue.json is valid")
    }

    pub fn parse(json: &str) -> Result<Catalogue, FetchError> {
        serde_json::from_str(json).map_err(FetchError::Catalogue)
    }

    /// The entry whose name or repository is `model`.
    pub(crate) fn find_entry(&self, model: &str) -> Option<&CatalogueEntry> {
        self.models
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(model) || entry.repository == model)
    }

    pub(crate) fn join_names(&self) -> String {
        self.models
            .iter()
            .map(|entry| entry.name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }
}
