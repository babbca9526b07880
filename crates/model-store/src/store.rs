//! The model cache.
//!
//! A model is stored in `models/v1/<owner>/<name>/<variant>/`, as its GGUFs or as links to them in
//! the Hugging Face cache. That directory is created by renaming a [`StagingDirectory`], so it is
//! complete if it exists, and it keeps the model unchanged when the repository changes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::environment::{self, get_path_variable, get_variable, is_variable_true};
use crate::http::Client;
use crate::hub::Hub;
use crate::hub_cache::HubCache;
use crate::remote_file::RemoteFile;
use crate::repository::Repository;
use crate::selection::{Selection, select_files};
use crate::source::Source;
use crate::staging::{StagingDirectory, list_entries};
use crate::{Catalogue, CatalogueEntry, ConvertError, FetchError, Progress, auxiliary, ollama};

/// The model cache, and the places that models come from.
pub struct Store {
    pub catalogue: Catalogue,
    /// `None` where the user has no home directory.
    pub cache: Option<PathBuf>,
    /// The cache of Hugging Face's own clients. A file that it has is not downloaded.
    pub hub_cache: Option<PathBuf>,
    /// Whether GGUFs are downloaded into `hub_cache` and linked. If not, `cache` holds copies.
    pub shares_ggufs: bool,
    /// The directories of Ollama's models.
    pub ollama_directories: Vec<PathBuf>,
    /// The URL of the Hugging Face hub, or of a mirror.
    pub endpoint: String,
    pub token: Option<String>,
    pub offline: bool,
    /// The delay before the first retry of a request. It doubles for each later one.
    pub retry_delay: Duration,
}

impl Store {
    /// Reads `MASKWRIGHT_CACHE`, `OLLAMA_MODELS`, and Hugging Face's variables and login.
    pub fn from_env(catalogue: Catalogue) -> Store {
        let cache = get_path_variable("MASKWRIGHT_CACHE");
        Store {
            catalogue,
            shares_ggufs: cache.is_none() && cfg!(unix),
            cache: cache.or_else(|| Some(dirs::cache_dir()?.join("maskwright"))),
            hub_cache: environment::get_hub_cache(),
            ollama_directories: environment::list_ollama_directories(),
            endpoint: get_variable("HF_ENDPOINT")
                .unwrap_or_else(|| "https://huggingface.co".to_owned()),
            token: environment::read_token(),
            offline: is_variable_true("HF_HUB_OFFLINE"),
            retry_delay: Duration::from_secs(1),
        }
    }

    /// The local GGUF for a path, a catalogue name, an Ollama model or a repository. Only a model
    /// that is in no cache needs the network.
    pub fn resolve(
        &self,
        model: &str,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<PathBuf, FetchError> {
        let path = Path::new(model);
        if path.is_file() {
            return Ok(path.to_owned());
        }
        let entry = self.catalogue.find_entry(model);
        let repository = Repository::parse(entry.map_or(model, |entry| &entry.repository));
        if let Some(gguf) = repository.and_then(|it| self.find_cached_model(it)) {
            return Ok(gguf);
        }
        if entry.is_none() {
            if let Some(gguf) = ollama::find_model(&self.ollama_directories, model)? {
                return Ok(gguf);
            }
            if path.is_dir() {
                return Err(FetchError::IsDirectory(path.to_owned()));
            }
        }
        match repository {
            Some(repository) => self.fetch_model(repository, entry, progress),
            None if model.contains(['/', '\\']) || model.ends_with(".gguf") => {
                Err(FetchError::NoFile(path.to_owned()))
            }
            None => Err(FetchError::UnknownName {
                name: model.to_owned(),
                known: self.catalogue.join_names(),
            }),
        }
    }

    fn get_models_directory(&self) -> Result<PathBuf, FetchError> {
        Ok(self
            .cache
            .as_ref()
            .ok_or(FetchError::NoCache)?
            .join("models/v1"))
    }

    /// llama.cpp opens a split model by its first shard. A dangling link counts as a cache miss, and
    /// so does an auxiliary GGUF, which version 0.1.0 could cache as the model.
    fn find_cached_model(&self, repository: Repository<'_>) -> Option<PathBuf> {
        let directory = self.get_models_directory().ok()?.join(repository.id);
        let entries = list_entries(&directory.join(repository.get_directory_name()));
        let shards = Vec::from_iter(entries.filter(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".gguf") && !auxiliary::is_auxiliary(&name, repository.variant)
        }));
        let is_complete = shards.iter().all(|shard| shard.exists());
        shards.into_iter().min().filter(|_| is_complete)
    }

    fn fetch_model(
        &self,
        repository: Repository<'_>,
        entry: Option<&CatalogueEntry>,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<PathBuf, FetchError> {
        let models_directory = self.get_models_directory()?;
        let (source, mut files) = self.open_source(repository, entry)?;
        for file in &mut files {
            file.pinned_digest = entry.and_then(|entry| entry.digests.get(&file.path).cloned());
        }
        let selection =
            select_files(&files, repository.variant).map_err(|reason| FetchError::NoModel {
                repository: repository.id.to_owned(),
                reason,
            })?;
        // The hub's whole listing may select another GGUF, so this choice is not stored.
        if let (None, Some(cache), Some(commit), Selection::Gguf(shards)) =
            (&source.hub, &source.hub_cache, &source.commit, &selection)
            && let Some(gguf) = cache.get_snapshot_path(shards[0], commit)
        {
            return Ok(gguf);
        }

        let (parent, name) = (
            models_directory.join(repository.id),
            repository.get_directory_name(),
        );
        let staging = StagingDirectory::lock(&parent, &name)?;
        // Another process may have fetched it while we waited.
        if self.find_cached_model(repository).is_none() {
            staging.remove_stale_directories(&models_directory);
            if let Err(error) = source.stage_model(selection, &staging, progress) {
                // The downloaded files are intact, so a retry would fail in the same way.
                if let FetchError::Convert {
                    error: ConvertError::Unsupported(_) | ConvertError::Malformed { .. },
                    ..
                } = error
                {
                    staging.discard();
                }
                return Err(error);
            }
            staging.commit(&parent.join(&name))?;
        }
        self.find_cached_model(repository)
            .ok_or_else(|| FetchError::NoFile(parent.join(name)))
    }

    /// The hub and its listing. If the hub is not available, the Hugging Face cache and its files,
    /// provided that they make a model.
    fn open_source<'a>(
        &'a self,
        repository: Repository<'a>,
        entry: Option<&'a CatalogueEntry>,
    ) -> Result<(Source<'a>, Vec<RemoteFile>), FetchError> {
        let pinned_revision = entry.and_then(|entry| entry.revision.as_deref());
        let revision = repository.revision.or(pinned_revision).unwrap_or("main");
        let mut source = Source {
            repository: repository.id,
            commit: None,
            hub: None,
            hub_cache: (self.hub_cache.as_ref())
                .map(|root| HubCache::new(root, repository.id, revision)),
            shares_ggufs: self.shares_ggufs,
        };
        let error = match self.list_hub_files(repository.id, revision) {
            Ok((hub, files)) => {
                source.commit = hub.get_commit().map(str::to_owned);
                source.hub = Some(hub);
                return Ok((source, files));
            }
            Err(error) => error,
        };
        source.commit = source.hub_cache.as_ref().and_then(HubCache::find_commit);
        let (Some(cache), Some(commit)) = (&source.hub_cache, &source.commit) else {
            return Err(error);
        };
        let files = cache.list_files(commit);
        let mut pinned_paths = entry.iter().flat_map(|entry| entry.digests.keys());
        let is_complete = pinned_paths.all(|path| files.iter().any(|file| file.path == *path))
            && select_files(&files, repository.variant).is_ok();
        if is_complete {
            Ok((source, files))
        } else {
            Err(error)
        }
    }

    fn list_hub_files<'a>(
        &'a self,
        repository: &'a str,
        revision: &str,
    ) -> Result<(Hub<'a>, Vec<RemoteFile>), FetchError> {
        if self.offline {
            return Err(FetchError::Offline {
                repository: repository.to_owned(),
            });
        }
        let client = Client::new(self.token.as_deref(), self.retry_delay);
        let hub = Hub::connect(client, &self.endpoint, repository, revision)?;
        let files = hub.list_files()?;
        Ok((hub, files))
    }
}
