//! Reads a directory, with one record per file.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::encoding::Encoding;
use crate::error::{ErrorContext, ErrorKind, Result};
use crate::limits::MAX_RECORD_BYTES;
use crate::record::{Record, RecordReader};

/// The files of a directory and its subdirectories, sorted by path. Hidden files are skipped.
pub(super) struct DirectoryReader {
    /// Each file's relative path, with `/` as the separator, and its full path.
    files: Vec<(String, PathBuf)>,
    next_index: usize,
    encoding: Encoding,
}

impl DirectoryReader {
    /// The files in `file_order` come first.
    pub fn open(root: &Path, encoding: Encoding, file_order: &[String]) -> Result<DirectoryReader> {
        let mut files = Vec::new();
        let mut directories = vec![(String::new(), root.to_owned())];
        while let Some((prefix, directory)) = directories.pop() {
            let directory_name = directory.display().to_string();
            for entry in fs::read_dir(&directory).with_name(&directory_name)? {
                let entry = entry.with_name(&directory_name)?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.starts_with('.') || matches!(&*name, "Thumbs.db" | "desktop.ini") {
                    continue;
                }
                // A link to a directory is not followed, since it may form a cycle.
                if entry.file_type().with_name(&directory_name)?.is_dir() {
                    directories.push((format!("{prefix}{name}/"), entry.path()));
                } else {
                    files.push((format!("{prefix}{name}"), entry.path()));
                }
            }
        }
        files.sort();
        let indexes: HashMap<&String, usize> = file_order.iter().zip(0..).collect();
        files.sort_by_cached_key(|(name, _)| *indexes.get(name).unwrap_or(&usize::MAX));
        Ok(DirectoryReader {
            files,
            next_index: 0,
            encoding,
        })
    }
}

impl RecordReader for DirectoryReader {
    fn read_record(&mut self) -> Result<Option<Record>> {
        let file = self.files.get(self.next_index).cloned();
        self.next_index += 1;
        Ok(file.map(|(name, path)| {
            let text = if path.is_file() {
                self.encoding.read_text(&path, MAX_RECORD_BYTES)
            } else {
                Err(ErrorKind::NotRegularFile.into())
            };
            let text = text.with_name(&name);
            Record::new(Some(name.clone().into()), text, vec![name])
        }))
    }

    fn get_columns(&self) -> Vec<String> {
        vec!["id".to_owned()]
    }

    fn try_rewind(&mut self) -> bool {
        self.next_index = 0;
        true
    }

    fn list_file_names(&self) -> Vec<String> {
        self.files.iter().map(|(name, _)| name.clone()).collect()
    }
}
