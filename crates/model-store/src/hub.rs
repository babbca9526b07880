//! Lists and downloads the files of a Hugging Face repository.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use serde_json::Value;
use ureq::http::StatusCode;

use crate::http::{AttemptError, Client, get_header};
use crate::remote_file::RemoteFile;
use crate::repository::is_commit;
use crate::{Activity, FetchError, Progress};

/// The hub lists 1,000 entries on a page.
const MAX_PAGES: usize = 100;

/// One revision of a repository.
pub(crate) struct Hub<'a> {
    client: Client<'a>,
    endpoint: &'a str,
    repository: &'a str,
    /// A commit, unless the hub gave none.
    revision: String,
}

impl<'a> Hub<'a> {
    /// Resolves `revision` to a commit, so that every file comes from the same one.
    pub fn connect(
        client: Client<'a>,
        endpoint: &'a str,
        repository: &'a str,
        revision: &str,
    ) -> Result<Hub<'a>, FetchError> {
        let mut hub = Hub {
            client,
            endpoint: endpoint.trim_end_matches('/'),
            repository,
            revision: percent_encode(revision).replace('/', "%2F"),
        };
        if !is_commit(revision) {
            match hub.fetch_json(&hub.format_api_url("revision")) {
                Ok((model, _)) => {
                    if let Some(commit) = model["sha"].as_str().filter(|sha| is_commit(sha)) {
                        hub.revision = commit.to_owned();
                    }
                }
                // A mirror may lack this route. The listing reports a missing repository.
                Err(FetchError::Refused { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(hub)
    }

    pub fn get_commit(&self) -> Option<&str> {
        is_commit(&self.revision).then_some(&self.revision)
    }

    pub fn list_files(&self) -> Result<Vec<RemoteFile>, FetchError> {
        let tree_url = self.format_api_url("tree");
        let mut query = "recursive=true".to_owned();
        let mut files = Vec::new();
        for _ in 0..MAX_PAGES {
            let url = format!("{tree_url}?{query}");
            let (page, next_query) = self.fetch_json(&url)?;
            let entries: Vec<RemoteFile> = serde_json::from_value(page)
                .map_err(|_| FetchError::network(&url, "the response is not a list of files"))?;
            // The directory of a split GGUF may itself be named `model.gguf`.
            files.extend(entries.into_iter().filter(|entry| !entry.is_directory()));
            match next_query {
                Some(next_query) => query = next_query,
                None => return Ok(files),
            }
        }
        Err(FetchError::network(
            &tree_url,
            format!("the listing has more than {MAX_PAGES} pages"),
        ))
    }

    fn format_api_url(&self, route: &str) -> String {
        let Hub {
            endpoint,
            repository,
            revision,
            ..
        } = self;
        format!("{endpoint}/api/models/{repository}/{route}/{revision}")
    }

    /// The body, or null if it is not JSON, and the query of the next page. The rest of that page's
    /// URL is ignored: a mirror may name another host, which must not receive the token.
    fn fetch_json(&self, url: &str) -> Result<(Value, Option<String>), FetchError> {
        self.client.run_with_retries(url, || {
            let mut response = self.client.send_request(url, 0)?;
            let body = response
                .body_mut()
                .read_to_vec()
                .map_err(AttemptError::from_transient)?;
            let next_query = get_header(&response, "Link").and_then(find_next_query);
            Ok((
                serde_json::from_slice(&body).unwrap_or_default(),
                next_query.map(str::to_owned),
            ))
        })
    }

    /// Downloads `file` to `path`, resuming an interrupted download. Removes `path` on a size or
    /// digest mismatch.
    pub fn download_file(
        &self,
        file: &RemoteFile,
        path: &Path,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), FetchError> {
        let Hub {
            endpoint,
            repository,
            revision,
            ..
        } = self;
        let url = format!(
            "{endpoint}/{repository}/resolve/{revision}/{}",
            percent_encode(&file.path)
        );
        // Existing bytes may belong to an earlier revision, or be corrupt after a crash.
        let download_count = if path.exists() { 2 } else { 1 };
        for _ in 0..download_count {
            let attempt = || self.append_missing_bytes(file, &url, path, progress);
            self.client.run_with_retries(&url, attempt)?;
            if file.matches_file(path) {
                return Ok(());
            }
            fs::remove_file(path).map_err(FetchError::io(path))?;
        }
        Err(FetchError::Corrupt { url })
    }

    fn append_missing_bytes(
        &self,
        file: &RemoteFile,
        url: &str,
        path: &Path,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), AttemptError> {
        let io = FetchError::io(path);
        let mut local = File::options()
            .append(true)
            .create(true)
            .open(path)
            .map_err(&io)?;
        let mut done = local.metadata().map_err(&io)?.len();
        // Without a digest, the existing bytes cannot be verified against this revision.
        if file.get_digest().is_none() || done > file.size {
            done = 0;
        }
        if done == file.size {
            return Ok(());
        }
        let mut response = self.client.send_request(url, done)?;
        let is_resumed = response.status() == StatusCode::PARTIAL_CONTENT;
        if !is_resumed {
            done = 0;
        }
        let start = done;
        local.set_len(done).map_err(&io)?;
        let mut body = response.body_mut().as_reader().take(file.size - done + 1);
        let mut buffer = vec![0; 1 << 18];
        loop {
            progress(Progress {
                activity: Activity::Downloading,
                file: file.get_name(),
                done,
                total: Some(file.size),
            });
            match body.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(count) => {
                    local.write_all(&buffer[..count]).map_err(&io)?;
                    done += count as u64;
                }
                Err(error) if is_resumed && done > start => {
                    return Err(AttemptError::Interrupted(error.to_string()));
                }
                Err(error) => return Err(AttemptError::from_transient(error)),
            }
        }
    }
}

/// The query of the URL that a `Link` header marks as `rel="next"`.
fn find_next_query(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    let (url, _) =
        links.find(|(_, parameters)| parameters.replace('"', "").contains("rel=next"))?;
    Some(url.split_once('?')?.1)
}

fn percent_encode(path: &str) -> String {
    path.bytes()
        .map(|byte| match byte {
            b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => {
                char::from(byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        })
        .collect()
}
