//! The files of one revision of a repository, from the Hugging Face cache or else from the hub.

use std::fs;
use std::path::Path;

use crate::hub::Hub;
use crate::hub_cache::HubCache;
use crate::remote_file::RemoteFile;
use crate::selection::Selection;
use crate::staging::{StagingDirectory, copy_file, link_file};
use crate::{FetchError, Progress, auxiliary, convert};

pub(crate) struct Source<'a> {
    pub repository: &'a str,
    pub commit: Option<String>,
    /// `None` if only cached files may be used.
    pub hub: Option<Hub<'a>>,
    pub hub_cache: Option<HubCache<'a>>,
    /// [`Store::shares_ggufs`](crate::Store::shares_ggufs).
    pub shares_ggufs: bool,
}

impl Source<'_> {
    /// Fetches and converts `selection`. On success, `staging` contains only the model's GGUFs.
    pub fn stage_model(
        &self,
        selection: Selection<'_>,
        staging: &StagingDirectory,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), FetchError> {
        let directory = &staging.path;
        // An earlier attempt may have left files that the repository no longer has.
        staging.retain_files(&selection.list_names())?;
        let mut stage_files = |files: &[&RemoteFile]| {
            (files.iter()).try_for_each(|file| self.stage_file(file, directory, progress))
        };
        let wrap_error = |error| FetchError::Convert {
            repository: self.repository.to_owned(),
            error,
        };
        match selection {
            Selection::Gguf(shards) => stage_files(&shards),
            Selection::Safetensors { configs, weights } => {
                stage_files(&configs)?;
                // Fail before the weights are downloaded.
                convert::check_support(directory).map_err(wrap_error)?;
                stage_files(&weights)?;
                let name = self
                    .repository
                    .rsplit('/')
                    .next()
                    .unwrap_or(self.repository);
                let mut gguf = format!("{name}-Q8_0.gguf");
                if auxiliary::is_auxiliary(&gguf, None) {
                    gguf = "model-Q8_0.gguf".to_owned();
                }
                convert(directory, &directory.join(&gguf), progress).map_err(wrap_error)?;
                staging.retain_files(&[&gguf])
            }
        }
    }

    /// Puts `file`, or a link to it, into `directory`.
    fn stage_file(
        &self,
        file: &RemoteFile,
        directory: &Path,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), FetchError> {
        let path = directory.join(file.get_name());
        let (is_gguf, commit) = (file.path.ends_with(".gguf"), self.commit.as_deref());
        let mut download = |path: &Path| match &self.hub {
            Some(hub) => hub.download_file(file, path, progress),
            None => Err(FetchError::NoModel {
                repository: self.repository.to_owned(),
                reason: format!(
                    "{} in the Hugging Face cache does not match its digest, and the hub is not available",
                    file.path
                ),
            }),
        };
        let mut cached = (self.hub_cache.as_ref()).and_then(|cache| cache.find_file(file, commit));
        // A download that started in `directory` is resumed there.
        let is_shared = is_gguf && self.shares_ggufs && !path.exists();
        if let (None, true, Some(cache), Some(commit)) =
            (&cached, is_shared, &self.hub_cache, commit)
        {
            cached = cache.add_file(file, commit, &mut download)?;
        }
        let Some(cached) = cached else {
            return download(&path);
        };
        let _ = fs::remove_file(&path);
        match is_gguf && !self.shares_ggufs {
            true => copy_file(&cached, &path),
            false => link_file(&cached, &path),
        }
        .map_err(FetchError::io(&path))
    }
}
