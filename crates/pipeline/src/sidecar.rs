//! The files that a run keeps beside its output.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use maskwright_record_io::OutputFormat;

fn append_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(crate) fn get_manifest_path(output: &Path) -> PathBuf {
    append_suffix(output, ".run")
}

pub(crate) fn get_temporary_manifest_path(output: &Path) -> PathBuf {
    append_suffix(output, ".run.new")
}

/// The target of `output` if it is a symbolic link.
pub(crate) fn resolve_links(output: &Path) -> PathBuf {
    output.canonicalize().unwrap_or_else(|_| output.to_owned())
}

/// Beside the target of a symbolic link, which it will replace.
pub(crate) fn get_retry_path(output: &Path) -> PathBuf {
    append_suffix(&resolve_links(output), ".retry")
}

pub(crate) fn get_temporary_workbook_path(output: &Path) -> PathBuf {
    append_suffix(&resolve_links(output), ".new")
}

pub(crate) fn get_journal_path(output: &Path) -> PathBuf {
    append_suffix(output, ".rows")
}

pub(crate) fn get_temporary_journal_path(output: &Path) -> PathBuf {
    append_suffix(output, ".rows.new")
}

fn is_workbook(output: &Path) -> bool {
    OutputFormat::from_path(output).is_some_and(OutputFormat::is_workbook)
}

pub(crate) fn has_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() > 0)
}

/// Whether `output`, or the journal of a workbook, is not empty.
pub(crate) fn has_results(output: &Path) -> bool {
    has_content(output) || (is_workbook(output) && has_content(&get_journal_path(output)))
}

/// Every path that a run may overwrite or delete.
pub(crate) fn list_written_paths(output: &Path) -> Vec<PathBuf> {
    let mut paths = vec![
        output.to_owned(),
        get_manifest_path(output),
        get_temporary_manifest_path(output),
        get_retry_path(output),
    ];
    if is_workbook(output) {
        paths.extend([
            get_journal_path(output),
            get_temporary_journal_path(output),
            get_temporary_workbook_path(output),
        ]);
    }
    paths
}

/// Options that create a file for its owner only, until [`copy_permissions`] is called.
pub(crate) fn create_private_options() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Copies `content`, that of `output`, to the first unused name of `NAME.backup-1`, `NAME.backup-2`
/// and so on.
pub(crate) fn create_backup(output: &Path, mut content: &File) -> io::Result<PathBuf> {
    let mut number = 1;
    let (path, mut backup) = loop {
        let path = append_suffix(output, &format!(".backup-{number}"));
        match create_private_options()
            .write(true)
            .create_new(true)
            .open(&path)
        {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            backup => break (path, backup?),
        }
    };
    content.rewind()?;
    io::copy(&mut content, &mut backup)?;
    copy_permissions(&content.metadata()?, &backup)?;
    backup.sync_all()?;
    Ok(path)
}

/// Gives `replacement` the mode, group and owner of the file that it will replace.
pub fn copy_permissions(original: &Metadata, replacement: &File) -> io::Result<()> {
    let mut permissions = original.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

        let group = Some(original.gid());
        // Only a privileged process may change the owner.
        let changed = fchown(replacement, Some(original.uid()), group)
            .or_else(|_| fchown(replacement, None, group));
        if changed.is_err() && replacement.metadata()?.gid() != original.gid() {
            // The group's access must not be granted to another group.
            permissions.set_mode(permissions.mode() & !0o070);
        }
    }
    // A file system with fixed modes may refuse any change.
    if replacement.metadata()?.permissions() == permissions {
        return Ok(());
    }
    replacement.set_permissions(permissions)
}
