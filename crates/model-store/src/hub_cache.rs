//! One repository in the cache that Hugging Face's own clients use.
//!
//! A file's content is in `blobs/<name>`, `snapshots/<commit>/<path>` links to it, and
//! `refs/<revision>` holds a commit. Other programs own these files too, so this module only adds:
//! it never replaces or removes one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use crate::FetchError;
use crate::remote_file::RemoteFile;
use crate::repository::is_commit;
use crate::staging::{link_file, list_entries};

pub(crate) struct HubCache<'a> {
    directory: PathBuf,
    lock_directory: PathBuf,
    revision: &'a str,
}

impl<'a> HubCache<'a> {
    pub fn new(root: &Path, repository: &str, revision: &'a str) -> HubCache<'a> {
        // Links to the cache must not depend on the working directory.
        let root = std::path::absolute(root).unwrap_or_else(|_| root.to_owned());
        let name = format!("models--{}", repository.replace('/', "--"));
        HubCache {
            directory: root.join(&name),
            lock_directory: root.join(".locks").join(name),
            revision,
        }
    }

    /// The commit that the revision had when a client last resolved it.
    pub fn find_commit(&self) -> Option<String> {
        let stored = fs::read_to_string(self.get_ref_path());
        let commit = stored.as_deref().map_or(self.revision, str::trim);
        is_commit(commit).then(|| commit.to_owned())
    }

    /// The cached files of `commit`, which may be only some of the repository's.
    pub fn list_files(&self, commit: &str) -> Vec<RemoteFile> {
        let snapshot = self.directory.join("snapshots").join(commit);
        let (mut pending, mut files) = (vec![(snapshot, String::new())], Vec::new());
        while let Some((directory, prefix)) = pending.pop() {
            for entry in list_entries(&directory) {
                let path = format!(
                    "{prefix}{}",
                    entry.file_name().unwrap_or_default().display()
                );
                match entry.metadata() {
                    Ok(it) if it.is_file() => {
                        files.push(RemoteFile::from_local_copy(path, it.len()))
                    }
                    Ok(_) if !entry.is_symlink() => pending.push((entry, path + "/")),
                    _ => {}
                }
            }
        }
        files
    }

    /// A verified copy of `file`. Where links are unavailable, clients store only the snapshot.
    pub fn find_file(&self, file: &RemoteFile, commit: Option<&str>) -> Option<PathBuf> {
        let snapshot_path = commit.and_then(|commit| self.get_snapshot_path(file, commit));
        let mut paths = self.get_blob_path(file).into_iter().chain(snapshot_path);
        paths.find(|path| file.matches_file(path))
    }

    /// Adds `file`, which `download` writes to the path that it receives, and returns its blob.
    /// `None` if the cache cannot take it: it is read-only, or has a corrupt copy.
    pub fn add_file(
        &self,
        file: &RemoteFile,
        commit: &str,
        download: impl FnOnce(&Path) -> Result<(), FetchError>,
    ) -> Result<Option<PathBuf>, FetchError> {
        let (Some(blob), Some(snapshot_path)) = (
            self.get_blob_path(file),
            self.get_snapshot_path(file, commit),
        ) else {
            return Ok(None);
        };
        let partial_path = blob.with_extension("maskwright.incomplete");
        let Ok(_lock) = self.lock_blob(&blob) else {
            return Ok(None);
        };
        // Another client may have downloaded it while we waited.
        if blob.symlink_metadata().is_ok() {
            return Ok(file.matches_file(&blob).then_some(blob));
        }
        download(&partial_path)?;
        let publish = || {
            File::options()
                .append(true)
                .open(&partial_path)?
                .sync_all()?;
            fs::rename(&partial_path, &blob)?;
            let parent_count = Path::new(&file.path).components().count() + 1;
            let target = Path::new(&"../".repeat(parent_count)).join("blobs");
            let target = target.join(blob.file_name().unwrap_or_default());
            create_if_missing(&snapshot_path, |path| link_file(&target, path))?;
            if self.revision == commit {
                return Ok(());
            }
            create_if_missing(&self.get_ref_path(), |path| {
                File::create_new(path)?.write_all(commit.as_bytes())
            })
        };
        publish().map_err(FetchError::io(&blob))?;
        Ok(Some(blob))
    }

    /// Takes the lock that the other clients take to download `blob`.
    fn lock_blob(&self, blob: &Path) -> io::Result<File> {
        fs::create_dir_all(self.directory.join("blobs"))?;
        fs::create_dir_all(&self.lock_directory)?;
        let name = blob.file_name().unwrap_or_default();
        let lock = File::create(self.lock_directory.join(name).with_extension("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    fn get_ref_path(&self) -> PathBuf {
        self.directory.join("refs").join(self.revision)
    }

    fn get_blob_path(&self, file: &RemoteFile) -> Option<PathBuf> {
        Some(self.directory.join("blobs").join(file.get_blob_name()?))
    }

    /// `None` for a path that would leave the snapshot.
    pub fn get_snapshot_path(&self, file: &RemoteFile, commit: &str) -> Option<PathBuf> {
        let mut components = Path::new(&file.path).components();
        (components.all(|component| matches!(component, Component::Normal(_)))).then(|| {
            self.directory
                .join("snapshots")
                .join(commit)
                .join(&file.path)
        })
    }
}

fn create_if_missing(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    match create(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}
