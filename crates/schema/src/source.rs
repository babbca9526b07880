//! Where documents come from, besides the caller: files and the standard metaschemas.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::limits::MAX_BYTES;
use crate::{uri, yaml};

/// Reads a schema's JSON text. A `.yaml` or `.yml` file is converted.
pub(crate) fn read_json(path: &Path) -> Result<String, String> {
    let text = read_text(path)?;
    match path.extension().map(|it| it.to_ascii_lowercase()) {
        Some(extension) if extension == "yaml" || extension == "yml" => {
            yaml::convert_to_json(&text)
        }
        _ => Ok(text),
    }
}

/// Reads UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read the file: {error}"))?;
    if bytes.len() > MAX_BYTES {
        return Err(format!(
            "the file is larger than the limit of {} MiB",
            MAX_BYTES >> 20
        ));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, encoding, true) => {
            let line = text
                .chars()
                .take_while(|c| *c != '\u{fffd}')
                .filter(|c| *c == '\n')
                .count()
                + 1;
            Err(format!(
                "line {line} is not {} text; save the file as UTF-8",
                encoding.name()
            ))
        }
    }
}

/// The directory whose files references may reach.
#[derive(Debug)]
pub(crate) struct Directory {
    /// Absolute, with symbolic links resolved.
    path: PathBuf,
    /// Ends with a slash.
    pub(crate) uri: String,
}

impl Directory {
    pub(crate) fn open(path: &Path) -> Result<Directory, String> {
        let path = if path.as_os_str().is_empty() {
            Path::new(".")
        } else {
            path
        };
        let path = (path.canonicalize())
            .map_err(|error| format!("cannot open the directory {}: {error}", path.display()))?;
        Ok(Directory {
            uri: uri::from_path(&path) + "/",
            path,
        })
    }

    /// The `file:` URI of a file that lies directly in this directory.
    pub(crate) fn get_file_uri(&self, file: &Path) -> String {
        uri::from_path(&self.path.join(file.file_name().unwrap_or_default()))
    }

    /// The name within the directory and the text of the file at a `file:` URI.
    pub(crate) fn read(&self, location: &str) -> Result<(String, String), String> {
        const OUTSIDE: &str = "it lies outside the schema's directory; move it beside the schema";
        let name = uri::decode(location.strip_prefix(&self.uri).ok_or(OUTSIDE)?).into_owned();
        let missing = || format!("there is no file {name} in {}", self.path.display());
        // Links and escaped separators are only seen once the path is resolved.
        let path = self
            .path
            .join(&name)
            .canonicalize()
            .map_err(|_| missing())?;
        if !path.starts_with(&self.path) {
            return Err(OUTSIDE.into());
        }
        if !path.is_file() {
            return Err(missing());
        }
        let text = read_json(&path)?;
        Ok((name, text))
    }
}

/// The text of a standard metaschema.
pub(crate) fn get_metaschema(uri: &str) -> Option<String> {
    let path = uri.split_once("://json-schema.org/")?.1;
    let scheme = if path.starts_with("draft/") {
        "https"
    } else {
        "http"
    };
    let uri = referencing::uri::from_str(&format!("{scheme}://json-schema.org/{path}")).ok()?;
    let found = referencing::SPECIFICATIONS.resolver(uri).lookup("#").ok()?;
    Some(found.contents().to_string())
}
