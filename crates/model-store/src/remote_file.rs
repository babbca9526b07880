//! A file in a repository's listing.

use std::path::Path;

use serde::Deserialize;

use crate::digest_file;

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct RemoteFile {
    pub path: String,
    #[serde(default)]
    pub size: u64,
    /// The id of the Git object.
    oid: Option<String>,
    lfs: Option<LfsPointer>,
    #[serde(default, rename = "type")]
    entry_type: String,
    /// The SHA-256 in the catalogue, which overrides the hub's.
    #[serde(skip)]
    pub pinned_digest: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct LfsPointer {
    /// The SHA-256 of the contents, in hexadecimal.
    oid: String,
}

impl RemoteFile {
    /// A file that is known only from a local copy.
    pub fn from_local_copy(path: String, size: u64) -> RemoteFile {
        RemoteFile {
            path,
            size,
            ..RemoteFile::default()
        }
    }

    pub fn is_directory(&self) -> bool {
        self.entry_type == "directory"
    }

    /// The last component of `path`, so that a listing cannot cause a write outside the cache.
    pub fn get_name(&self) -> &str {
        self.path
            .rsplit(['/', '\\', ':'])
            .next()
            .unwrap_or_default()
    }

    /// The expected SHA-256. The hub has none for a small file.
    pub fn get_digest(&self) -> Option<&str> {
        (self.pinned_digest.as_deref()).or(self.lfs.as_ref().map(|lfs| &*lfs.oid))
    }

    /// The file's name in the `blobs` directory of the Hugging Face cache.
    pub fn get_blob_name(&self) -> Option<&str> {
        let name = self
            .lfs
            .as_ref()
            .map(|lfs| &*lfs.oid)
            .or(self.oid.as_deref());
        name.filter(|name| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    /// Whether `path` is a readable file with the expected size and digest.
    pub fn matches_file(&self, path: &Path) -> bool {
        path.metadata()
            .is_ok_and(|it| it.is_file() && it.len() == self.size)
            && (self.get_digest())
                .is_none_or(|expected| digest_file(path).is_ok_and(|it| it == expected))
    }
}
