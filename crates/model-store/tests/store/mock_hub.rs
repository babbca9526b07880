//! A mock Hugging Face hub on loopback, with a store and a temporary cache that use it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use maskwright_model_store::{Catalogue, FetchError, Store, digest};
use serde_json::json;

/// The commit of every revision.
pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const PAGE_SIZE: usize = 2;

#[derive(Clone, Copy)]
pub enum Fault {
    /// With this status, and this `Retry-After` in seconds.
    Reject(u16, u64),
    DisconnectBeforeResponse,
    DisconnectHalfway,
    CorruptLastByte,
}

#[derive(Default)]
pub struct ServerState {
    /// Each request's first line and headers, in lower case.
    requests: Vec<String>,
    /// Each applies to the next request whose first line contains its text.
    faults: Vec<(&'static str, Fault)>,
}

pub struct MockHub {
    pub store: Store,
    state: Arc<Mutex<ServerState>>,
    pub cache: tempfile::TempDir,
}

impl MockHub {
    /// Serves `files` as the repository `owner/name`, which the catalogue calls `small`. An entry
    /// with no bytes is a directory.
    pub fn new(files: Vec<(String, Vec<u8>)>) -> MockHub {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(ServerState::default()));
        let shared = state.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty());
                let request = lines.collect::<Vec<_>>().join("\n").to_lowercase();
                let response = handle_request(&files, request, &mut shared.lock().unwrap());
                let _ = stream.write_all(&response);
            }
        });
        let cache = tempfile::tempdir().unwrap();
        let catalogue = r#"{"default": "small", "models": [{"name": "small", "repository": "owner/name", "description": ""}]}"#;
        let store = Store {
            catalogue: Catalogue::parse(catalogue).unwrap(),
            cache: Some(cache.path().to_owned()),
            hub_cache: Some(cache.path().join("hub")),
            shares_ggufs: false,
            ollama_directories: vec![cache.path().join("ollama")],
            retry_delay: Duration::ZERO,
            endpoint,
            token: Some("test-token".to_owned()),
            offline: false,
        };
        MockHub {
            store,
            state,
            cache,
        }
    }

    pub fn with_ggufs(names: &[&str]) -> MockHub {
        MockHub::new(
            names
                .iter()
                .map(|name| (name.to_string(), name.repeat(100).into_bytes()))
                .collect(),
        )
    }

    pub fn resolve(&self, model: &str) -> Result<PathBuf, FetchError> {
        self.store.resolve(model, &mut |_| {})
    }

    /// Writes a file into the cache, last modified `age_days` ago.
    pub fn write_cached_file(&self, path: &str, bytes: &[u8], age_days: u64) {
        let path = self.cache.path().join("models/v1").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs::File::create(path).unwrap();
        file.write_all(bytes).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age_days * 24 * 60 * 60))
            .unwrap();
    }

    /// The cache's files, except lock files.
    pub fn list_cached_files(&self) -> Vec<String> {
        fn list_recursively(path: &Path) -> Vec<PathBuf> {
            match fs::read_dir(path) {
                Ok(entries) => entries
                    .flat_map(|entry| list_recursively(&entry.unwrap().path()))
                    .collect(),
                Err(_) => vec![path.to_owned()],
            }
        }
        let models = self.cache.path().join("models/v1");
        let mut files: Vec<_> = list_recursively(&models)
            .iter()
            .filter(|path| !path.ends_with(".lock"))
            .map(|path| path.strip_prefix(&models).unwrap().display().to_string())
            .collect();
        files.sort();
        files
    }

    pub fn add_faults(&self, route: &'static str, faults: &[Fault]) {
        let mut state = self.state.lock().unwrap();
        state
            .faults
            .extend(faults.iter().map(|fault| (route, *fault)));
    }

    /// Takes the requests, and returns those for a file's content.
    pub fn take_downloads(&self) -> Vec<String> {
        let requests = self.take_requests().into_iter();
        requests.filter(|it| it.contains("/resolve/")).collect()
    }

    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn handle_request(
    files: &[(String, Vec<u8>)],
    request: String,
    state: &mut ServerState,
) -> Vec<u8> {
    state.requests.push(request.clone());
    let target = request.split(' ').nth(1).unwrap_or_default();
    let fault_index = state
        .faults
        .iter()
        .position(|(route, _)| target.contains(route));
    let (mut status, mut headers, mut body) = route_request(files, target, &request);
    let mut omitted_length = 0;
    match fault_index.map(|index| state.faults.remove(index).1) {
        None => {}
        Some(Fault::Reject(code, seconds)) => {
            (status, headers, body) = (code, format!("Retry-After: {seconds}\r\n"), Vec::new())
        }
        Some(Fault::DisconnectBeforeResponse) => return Vec::new(),
        Some(Fault::DisconnectHalfway) => omitted_length = body.len() / 2,
        Some(Fault::CorruptLastByte) => *body.last_mut().unwrap() ^= 1,
    }
    let head = format!(
        "HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), &body[..body.len() - omitted_length]].concat()
}

/// The status, the headers and the body.
fn route_request(
    files: &[(String, Vec<u8>)],
    target: &str,
    request: &str,
) -> (u16, String, Vec<u8>) {
    let api_route = target
        .strip_prefix("/api/models/owner/name/")
        .unwrap_or_default();
    if ["revision/main", "revision/refs%2fpr%2f1"].contains(&api_route) {
        return (
            200,
            String::new(),
            json!({"sha": COMMIT}).to_string().into(),
        );
    }
    let revisions = ["main", COMMIT];
    if revisions
        .iter()
        .any(|it| api_route.starts_with(&format!("tree/{it}?recursive=true")))
    {
        let start = target
            .split_once("&cursor=")
            .map_or(0, |(_, it)| it.parse().unwrap());
        let create_entry = |(path, bytes): &(String, Vec<u8>)| {
            let entry_type = if bytes.is_empty() {
                "directory"
            } else {
                "file"
            };
            json!({"type": entry_type, "path": path, "size": bytes.len(), "lfs": {"oid": digest(bytes)}})
        };
        let page = Vec::from_iter(files.iter().skip(start).take(PAGE_SIZE).map(create_entry));
        // As a mirror's link may, this one does not lead to the endpoint's route.
        let link = match start + PAGE_SIZE {
            next if next < files.len() => {
                format!("Link: </upstream?recursive=true&cursor={next}>; rel=\"next\"\r\n")
            }
            _ => String::new(),
        };
        return (200, link, json!(page).to_string().into());
    }
    let is_requested = |name: &str| {
        (revisions.iter())
            .any(|it| target == format!("/owner/name/resolve/{it}/{}", name.to_lowercase()))
    };
    let Some((_, bytes)) = files.iter().find(|(name, _)| is_requested(name)) else {
        return (404, String::new(), Vec::new());
    };
    let offset = request.lines().find_map(|line| {
        line.strip_prefix("range: bytes=")?
            .strip_suffix('-')?
            .parse()
            .ok()
    });
    let status = if offset.is_some() { 206 } else { 200 };
    (status, String::new(), bytes[offset.unwrap_or(0)..].to_vec())
}

pub fn get_file_name(path: PathBuf) -> String {
    path.file_name().unwrap().to_str().unwrap().to_owned()
}
