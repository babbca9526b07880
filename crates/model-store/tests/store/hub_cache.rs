//! Sharing the cache and the login of Hugging Face's own clients.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use maskwright_llama::Model;
use maskwright_model_store::{Catalogue, FetchError, Store, digest};

use crate::fixtures::create_model_files;
use crate::mock_hub::{COMMIT, Fault, MockHub};

fn get_cache_path(hub: &MockHub, path: &str) -> PathBuf {
    hub.cache.path().join("hub/models--owner--name").join(path)
}

/// Stores a file as `hf download` does, and returns its blob.
fn write_hub_file(hub: &MockHub, name: &str, content: &[u8]) -> PathBuf {
    let blob = get_cache_path(hub, &format!("blobs/{}", digest(content)));
    let link = get_cache_path(hub, &format!("snapshots/{COMMIT}/{name}"));
    let reference = get_cache_path(hub, "refs/main");
    for path in [&blob, &link, &reference] {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
    }
    fs::write(&blob, content).unwrap();
    symlink(&blob, link).unwrap();
    fs::write(reference, COMMIT).unwrap();
    blob
}

#[test]
fn a_gguf_is_downloaded_into_the_standard_layout_and_again_after_its_removal() {
    let names = ["big/m-00001-of-00002.gguf", "big/m-00002-of-00002.gguf"];
    let mut hub = MockHub::with_ggufs(&names);
    hub.store.shares_ggufs = true;
    let path = hub.resolve("small").unwrap();
    assert!(path.is_symlink());
    assert_eq!(
        fs::read_to_string(get_cache_path(&hub, "refs/main")).unwrap(),
        COMMIT
    );
    let blobs = names.map(|name| {
        let link = get_cache_path(&hub, &format!("snapshots/{COMMIT}/{name}"));
        let blob = format!("blobs/{}", digest(name.repeat(100)));
        assert_eq!(
            fs::read_link(&link).unwrap(),
            PathBuf::from("../../..").join(&blob)
        );
        assert_eq!(fs::read_to_string(link).unwrap(), name.repeat(100));
        get_cache_path(&hub, &blob)
    });

    hub.take_requests();
    fs::remove_file(&blobs[1]).unwrap();
    assert_eq!(hub.resolve("small").unwrap(), path);
    assert_eq!(hub.take_downloads().len(), 1);
    assert!(path.with_file_name("m-00002-of-00002.gguf").is_file());
}

#[test]
fn a_cached_gguf_is_linked_or_copied_and_not_downloaded() {
    for shares_ggufs in [false, true] {
        let mut hub = MockHub::with_ggufs(&["m.gguf"]);
        hub.store.shares_ggufs = shares_ggufs;
        write_hub_file(&hub, "m.gguf", "m.gguf".repeat(100).as_bytes());
        let path = hub.resolve("small").unwrap();
        assert_eq!(path.is_symlink(), shares_ggufs);
        assert_eq!(fs::read_to_string(path).unwrap(), "m.gguf".repeat(100));
        assert!(hub.take_downloads().is_empty());
    }
}

#[test]
fn a_corrupt_cached_file_is_neither_used_nor_changed() {
    let mut hub = MockHub::with_ggufs(&["m.gguf"]);
    hub.store.shares_ggufs = true;
    let blob = write_hub_file(&hub, "m.gguf", "m.gguf".repeat(100).as_bytes());
    fs::write(&blob, [0; 600]).unwrap();
    // An interrupted fetch had linked it.
    let staging = hub
        .cache
        .path()
        .join("models/v1/owner/name/.default.partial");
    fs::create_dir_all(&staging).unwrap();
    symlink(&blob, staging.join("m.gguf")).unwrap();
    assert_eq!(
        fs::read_to_string(hub.resolve("small").unwrap()).unwrap(),
        "m.gguf".repeat(100)
    );
    assert_eq!(fs::read(blob).unwrap(), [0; 600]);
}

#[test]
fn cached_safetensors_are_converted_and_kept() {
    for is_offline in [false, true] {
        let files = create_model_files(|_| {});
        let mut hub = MockHub::new(files.clone());
        hub.store.offline = is_offline;
        let blobs = Vec::from_iter(
            files
                .iter()
                .map(|(name, content)| write_hub_file(&hub, name, content)),
        );
        assert!(Model::load(&hub.resolve("small").unwrap(), Default::default()).is_ok());
        assert!(hub.take_downloads().is_empty());
        assert!(blobs.iter().all(|blob| blob.is_file()));
        assert_eq!(
            hub.list_cached_files(),
            ["owner/name/default/name-Q8_0.gguf"]
        );
    }
}

#[test]
fn a_snapshot_that_lacks_a_shard_is_not_converted() {
    let mut hub = MockHub::new(Vec::new());
    hub.store.offline = true;
    for (name, content) in create_model_files(|_| {}) {
        write_hub_file(
            &hub,
            &name.replace("model.", "model-00001-of-00002."),
            &content,
        );
    }
    assert!(matches!(
        hub.resolve("small"),
        Err(FetchError::Offline { .. })
    ));
}

#[test]
fn a_cached_gguf_serves_only_while_the_hub_is_unavailable() {
    let hub = MockHub::with_ggufs(&["m-Q4_0.gguf", "m-Q8_0.gguf"]);
    write_hub_file(&hub, "m-Q4_0.gguf", "m-Q4_0.gguf".repeat(100).as_bytes());
    hub.add_faults("/api/", &[Fault::Reject(503, 0); 5]);
    assert!(hub.resolve("small").unwrap().ends_with("m-Q4_0.gguf"));
    assert!(hub.resolve("small").unwrap().ends_with("m-Q8_0.gguf"));
}

/// Runs itself as the child process, whose environment it sets.
#[test]
fn the_saved_login_and_the_cache_are_found_through_hf_home() {
    const MARKER: &str = "IS_CHILD_PROCESS";
    if std::env::var_os(MARKER).is_some() {
        let store = Store::from_env(Catalogue::default());
        return drop(store.resolve("owner/name", &mut |_| {}).unwrap());
    }
    for (variables, expected_token) in [
        (&[][..], Some("saved-token")),
        (&[("HF_TOKEN", "variable-token")], Some("variable-token")),
        (&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")], None),
    ] {
        let hub = MockHub::with_ggufs(&["m.gguf"]);
        fs::write(hub.cache.path().join("token"), "saved-token\n").unwrap();
        let child = Command::new(std::env::current_exe().unwrap())
            .arg("the_saved_login_and_the_cache")
            .env_clear()
            .env(MARKER, "1")
            .env("HOME", hub.cache.path())
            .env("HF_HOME", hub.cache.path())
            .env("HF_ENDPOINT", &hub.store.endpoint)
            .envs(variables.iter().copied())
            .output();
        assert!(child.as_ref().unwrap().status.success(), "{child:?}");
        let request = hub.take_downloads().remove(0);
        let token = request
            .lines()
            .find_map(|it| it.strip_prefix("authorization: bearer "));
        assert_eq!(token, expected_token);
        assert!(get_cache_path(&hub, &format!("snapshots/{COMMIT}/m.gguf")).is_file());
    }
}
