//! The staging directory in which a model is downloaded and converted.
//!
//! It is renamed once the model is complete, so a process may be killed at any time. The next
//! process resumes from the files that it finds, and a lock admits one process at a time.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::FetchError;

const EXTENSION: &str = "partial";

/// A staging directory is stale if none of its files was modified for this long.
const STALE_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);

pub(crate) struct StagingDirectory {
    pub path: PathBuf,
    _lock: File,
}

impl StagingDirectory {
    /// Blocks until no other process is fetching a model into `repository_directory`.
    pub fn lock(repository_directory: &Path, variant: &str) -> Result<Self, FetchError> {
        let lock = || {
            fs::create_dir_all(repository_directory)?;
            let file = open_lock_file(repository_directory)?;
            file.lock()?;
            Ok(file)
        };
        Ok(StagingDirectory {
            _lock: lock().map_err(FetchError::io(repository_directory))?,
            path: repository_directory.join(format!(".{variant}.{EXTENSION}")),
        })
    }

    /// Creates the directory if it is missing, and removes every file that is not in `names`. It also
    /// removes every link, since a download must never write through one.
    pub fn retain_files(&self, names: &[&str]) -> Result<(), FetchError> {
        let retain = || {
            fs::create_dir_all(&self.path)?;
            for entry in fs::read_dir(&self.path)? {
                let entry = entry?;
                if entry.path().is_symlink() || !names.iter().any(|name| entry.file_name() == *name)
                {
                    fs::remove_file(entry.path())?;
                }
            }
            Ok(())
        };
        retain().map_err(FetchError::io(&self.path))
    }

    /// Syncs the files to disk, then renames the directory to `model_directory`.
    pub fn commit(self, model_directory: &Path) -> Result<(), FetchError> {
        let commit = || {
            for entry in fs::read_dir(&self.path)? {
                let path = entry?.path();
                if !path.is_symlink() {
                    File::options().append(true).open(path)?.sync_all()?;
                }
            }
            // An existing directory has no model, or the download would not have started.
            if model_directory.exists() {
                fs::remove_dir_all(model_directory)?;
            }
            fs::rename(&self.path, model_directory)
        };
        commit().map_err(FetchError::io(model_directory))
    }

    /// Removes the directory, when a retry could not use its files.
    pub fn discard(self) {
        let _ = fs::remove_dir_all(&self.path);
    }

    /// Removes other models' stale staging directories, in `models_directory/<owner>/<name>/`.
    /// Errors are ignored.
    pub fn remove_stale_directories(&self, models_directory: &Path) {
        for other in list_entries(models_directory)
            .flat_map(|owner| list_entries(&owner))
            .flat_map(|repository| list_entries(&repository))
        {
            if other != self.path {
                let _ = self.remove_if_stale(&other);
            }
        }
    }

    fn remove_if_stale(&self, other: &Path) -> io::Result<()> {
        let (Some(repository_directory), Some(name)) = (other.parent(), other.file_name()) else {
            return Ok(());
        };
        // No variant starts with a dot.
        if !name.as_encoded_bytes().starts_with(b".")
            || other.extension() != Some(EXTENSION.as_ref())
        {
            return Ok(());
        }
        let lock = open_lock_file(repository_directory)?;
        if Some(repository_directory) != self.path.parent() {
            lock.try_lock()?;
        }
        let last_modified = list_entries(other)
            .filter_map(|file| file.metadata().ok()?.modified().ok())
            .max()
            .unwrap_or(SystemTime::UNIX_EPOCH);
        if last_modified.elapsed().is_ok_and(|age| age > STALE_AGE) {
            fs::remove_dir_all(other)?;
        }
        Ok(())
    }
}

/// Creates a symbolic link at `path`, or a copy where links need a privilege.
pub(crate) fn link_file(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(not(unix))]
    copy_file(&path.with_file_name("").join(target), path)
}

/// Unlike [`fs::copy`], this does not copy the permissions, which are read-only in some caches.
pub(crate) fn copy_file(source: &Path, path: &Path) -> io::Result<()> {
    io::copy(&mut File::open(source)?, &mut File::create_new(path)?).map(drop)
}

fn open_lock_file(repository_directory: &Path) -> io::Result<File> {
    File::create(repository_directory.join(".lock"))
}

/// The readable entries of `directory`; none if it cannot be opened.
pub(crate) fn list_entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
