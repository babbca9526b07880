//! A file that is replaced atomically, unless another program has changed it.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

pub(crate) struct OutputFile {
    /// As the user named it.
    pub path: PathBuf,
    /// The length and the modification time after the last write.
    version: (u64, Option<SystemTime>),
}

fn get_version(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    (metadata.len(), metadata.modified().ok())
}

impl OutputFile {
    /// Creates the file if it does not exist, and fails if it is not writable.
    pub fn open(path: &Path) -> Result<OutputFile> {
        let file = File::options().append(true).create(true).open(path);
        let metadata = file.and_then(|it| it.metadata());
        Ok(OutputFile {
            path: path.to_owned(),
            version: get_version(&metadata.map_err(Error::from_io(path))?),
        })
    }

    pub fn write_lines<'a>(&mut self, lines: impl Iterator<Item = &'a str>) -> Result<()> {
        let metadata = fs::metadata(&self.path).map_err(Error::from_io(&self.path))?;
        if get_version(&metadata) != self.version {
            let path = self.path.clone();
            return Err(Error::FileModified { path });
        }
        let written = replace_file(&self.path, &metadata, lines);
        self.version = get_version(&written.map_err(Error::from_io(&self.path))?);
        Ok(())
    }
}

fn replace_file<'a>(
    path: &Path,
    original: &Metadata,
    lines: impl Iterator<Item = &'a str>,
) -> io::Result<Metadata> {
    // A symbolic link must stay one.
    let target = fs::canonicalize(path)?;
    let file = NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    let mut writer = BufWriter::with_capacity(1 << 16, file.as_file());
    for line in lines {
        writeln!(writer, "{line}")?;
    }
    writer.into_inner()?.sync_all()?;
    maskwright_pipeline::copy_permissions(original, file.as_file())?;
    file.persist(target)?.metadata()
}
