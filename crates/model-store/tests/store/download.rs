//! Downloads, resumption and the cache.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use maskwright_llama::Model;
use maskwright_model_store::{Catalogue, FetchError, Store, digest};
use serde_json::json;

use crate::fixtures::create_model_files;
use crate::mock_hub::{COMMIT, Fault, MockHub};

#[test]
fn a_model_is_fetched_once_and_then_needs_no_network() {
    let mut hub = MockHub::with_ggufs(&["m-Q4_K_M.gguf", "m-Q8_0.gguf", "mmproj-Q8_0.gguf"]);
    hub.store.offline = true;
    assert!(matches!(
        hub.resolve("small"),
        Err(FetchError::Offline { .. })
    ));
    assert!(hub.take_requests().is_empty());

    hub.store.offline = false;
    let mut last = None;
    let path = hub
        .store
        .resolve("small", &mut |progress| {
            last = Some((progress.done, progress.total))
        })
        .unwrap();
    assert_eq!(
        fs::read(&path).unwrap(),
        "m-Q8_0.gguf".repeat(100).as_bytes()
    );
    assert_eq!(last, Some((1100, Some(1100))));
    assert!(
        hub.take_requests()
            .iter()
            .all(|request| request.contains("authorization: bearer test-token"))
    );

    assert_eq!(hub.resolve("owner/name").unwrap(), path);
    assert_eq!(hub.resolve(path.to_str().unwrap()).unwrap(), path);
    assert!(hub.take_requests().is_empty());
}

#[test]
fn a_failed_download_leaves_no_model_and_the_next_run_succeeds() {
    let disconnect_and_fail = [Fault::DisconnectHalfway, Fault::Reject(400, 0)];
    for (faults, is_resumed) in [
        (&disconnect_and_fail[..], true),
        (&[Fault::CorruptLastByte], false),
    ] {
        for shares_ggufs in [false, true] {
            let mut hub = MockHub::with_ggufs(&["m.gguf"]);
            hub.store.shares_ggufs = shares_ggufs;
            hub.add_faults("m.gguf", faults);
            assert!(matches!(
                hub.resolve("small"),
                Err(FetchError::Network { .. } | FetchError::Corrupt { .. })
            ));
            hub.store.offline = true;
            assert!(hub.resolve("small").is_err());
            hub.store.offline = false;
            assert_eq!(
                fs::read_to_string(hub.resolve("small").unwrap()).unwrap(),
                "m.gguf".repeat(100)
            );
            let last_request = hub.take_requests().pop().unwrap();
            assert_eq!(last_request.contains("range: bytes=300-"), is_resumed);
        }
    }
}

#[test]
fn a_hub_that_pages_throttles_and_disconnects_serves_a_model_in_one_run() {
    let hub = MockHub::with_ggufs(&["a.txt", "m-Q4_0.gguf", "b.txt", "c.txt", "m-Q8_0.gguf"]);
    let faults = [
        Fault::Reject(429, 0),
        Fault::Reject(503, 0),
        Fault::DisconnectBeforeResponse,
        Fault::DisconnectHalfway,
    ];
    for route in ["/revision/", "cursor=4", "/resolve/"] {
        hub.add_faults(route, &faults);
    }
    let path = hub.resolve("small").unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), "m-Q8_0.gguf".repeat(100));
    assert!(
        hub.take_requests()
            .pop()
            .unwrap()
            .contains("range: bytes=550-")
    );
}

#[test]
fn retries_are_limited_unless_the_download_advances() {
    for (faults, expected_error, expected_count) in [
        (
            &[Fault::Reject(500, 0); 9][..],
            Some("status 500, after 4 retries"),
            5,
        ),
        (&[Fault::Reject(429, 300)], Some("to wait 300 seconds"), 1),
        (&[Fault::Reject(403, 0)], Some("hf auth login"), 1),
        (&[Fault::DisconnectHalfway; 8], None, 9),
    ] {
        let hub = MockHub::with_ggufs(&["m.gguf"]);
        hub.add_faults("/resolve/", faults);
        match (hub.resolve("small"), expected_error) {
            (Err(error), Some(expected)) => {
                assert!(error.to_string().contains(expected), "{error}")
            }
            (result, _) => assert!(result.is_ok() && expected_error.is_none(), "{result:?}"),
        }
        assert_eq!(hub.take_downloads().len(), expected_count);
    }
}

#[test]
fn each_revision_has_its_own_directory_and_is_downloaded_by_its_commit() {
    let hub = MockHub::with_ggufs(&["m-Q8_0.gguf"]);
    for model in [
        "@refs/pr/1:Q8_0",
        ":Q8_0@refs/pr/1",
        &format!("@{COMMIT}"),
        "",
    ] {
        hub.resolve(&format!("owner/name{model}")).unwrap();
    }
    assert_eq!(
        hub.list_cached_files(),
        [
            "default",
            &format!("default@{COMMIT}"),
            "q8_0@refs%2Fpr%2F1"
        ]
        .map(|it| format!("owner/name/{it}/m-Q8_0.gguf"))
    );
    assert!(hub.take_downloads().iter().all(|it| it.contains(COMMIT)));
    assert!(matches!(
        hub.resolve("owner/name@v9"),
        Err(FetchError::Refused { status: 404, .. })
    ));
}

#[test]
fn a_mirror_need_not_resolve_revisions() {
    let mut hub = MockHub::with_ggufs(&["m.gguf"]);
    hub.store.shares_ggufs = true;
    hub.add_faults("/revision/", &[Fault::Reject(404, 0)]);
    assert!(!hub.resolve("small").unwrap().is_symlink());
}

#[test]
fn a_file_must_have_the_digest_in_the_catalogue() {
    let mut hub = MockHub::with_ggufs(&["m.gguf"]);
    let mut resolve_with_digest = |content: &str| {
        hub.store.catalogue.models[0].digests = [("m.gguf".to_owned(), digest(content))].into();
        hub.resolve("small")
    };
    assert!(matches!(
        resolve_with_digest("other"),
        Err(FetchError::Corrupt { .. })
    ));
    assert!(resolve_with_digest(&"m.gguf".repeat(100)).is_ok());
}

/// Runs itself as the child process, which pauses at a given progress report and is killed.
#[test]
fn a_fetch_that_is_killed_at_any_step_leaves_no_stray_files() {
    const STEP: &str = "PAUSE_AT_REPORT";
    if let Ok(step) = std::env::var(STEP) {
        let mut remaining_count: usize = step.parse().unwrap();
        let fetched = Store::from_env(Catalogue::default()).resolve("owner/name", &mut |_| {
            if remaining_count == 0 {
                eprintln!("paused");
                std::thread::sleep(Duration::from_secs(600));
            }
            remaining_count -= 1;
        });
        return drop(fetched.unwrap());
    }
    let gguf = vec![("name-Q8_0.gguf".to_owned(), vec![7; 600_000])];
    for files in [gguf, create_model_files(|_| {})] {
        let hub = MockHub::new(files);
        let expected = fs::read(hub.resolve("small").unwrap()).unwrap();
        for step in 0.. {
            fs::remove_dir_all(hub.cache.path().join("models")).unwrap();
            let mut fetch = Command::new(std::env::current_exe().unwrap())
                .args(["a_fetch_that_is_killed", "--nocapture"])
                .env(STEP, step.to_string())
                .env("MASKWRIGHT_CACHE", hub.cache.path())
                .env("HF_ENDPOINT", &hub.store.endpoint)
                .env("HF_HOME", hub.cache.path())
                .env_remove("HF_TOKEN_PATH")
                .env_remove("HF_TOKEN")
                .env_remove("HF_HUB_OFFLINE")
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let first_line = BufReader::new(fetch.stderr.take().unwrap()).lines().next();
            let Some(first_line) = first_line else {
                assert!(fetch.wait().unwrap().success() && step > 3);
                break;
            };
            fetch.kill().unwrap();
            fetch.wait().unwrap();
            assert_eq!(first_line.unwrap(), "paused");
            assert!(
                fs::read(hub.resolve("small").unwrap()).unwrap() == expected,
                "step {step}"
            );
            assert_eq!(
                hub.list_cached_files(),
                ["owner/name/default/name-Q8_0.gguf"]
            );
        }
    }
}

#[test]
fn staged_files_of_an_earlier_revision_are_replaced() {
    let hub = MockHub::new(create_model_files(|_| {}));
    for name in [
        "model.safetensors",
        "model-00001-of-00002.safetensors",
        "chat_template.jinja",
    ] {
        hub.write_cached_file(&format!("owner/name/.default.partial/{name}"), b"{% old", 0);
    }
    assert!(Model::load(&hub.resolve("small").unwrap(), Default::default()).is_ok());
    assert_eq!(
        hub.list_cached_files(),
        ["owner/name/default/name-Q8_0.gguf"]
    );
}

#[test]
fn stale_staging_directories_are_removed_by_the_next_download() {
    let hub = MockHub::with_ggufs(&["m.gguf"]);
    for (path, age_days) in [
        ("owner/name/.default.partial/m.gguf", 15),
        ("owner/name/.q4_0.partial/stale", 15),
        ("other/name/.default.partial/stale", 15),
        ("other/name/.q4_0.partial/recent", 13),
        ("other/name/whole.partial/m.gguf", 15),
        ("running/name/.default.partial/locked", 15),
    ] {
        hub.write_cached_file(path, b"m.gguf", age_days);
    }
    let lock = fs::File::create(hub.cache.path().join("models/v1/running/name/.lock")).unwrap();
    lock.lock().unwrap();
    hub.resolve("small").unwrap();
    assert!(hub.take_downloads()[0].contains("range: bytes=6-"));
    assert_eq!(
        hub.list_cached_files(),
        [
            "other/name/.q4_0.partial/recent",
            "other/name/whole.partial/m.gguf",
            "owner/name/default/m.gguf",
            "running/name/.default.partial/locked",
        ]
    );
}

#[test]
fn duplicate_weights_files_are_not_both_converted() {
    let with_copy = |name: &str| {
        let mut files = create_model_files(|_| {});
        files.push((name.to_owned(), files[3].1.clone()));
        MockHub::new(files)
    };
    for name in ["model.fp16.safetensors", "models/old.safetensors"] {
        let hub = with_copy(name);
        assert!(Model::load(&hub.resolve("small").unwrap(), Default::default()).is_ok());
    }
    let hub = with_copy("model-00001-of-00001.safetensors");
    let error = hub.resolve("small").unwrap_err();
    assert!(error.to_string().contains("two files contain"), "{error}");
    assert_eq!(hub.list_cached_files(), [""; 0]);
}

#[test]
fn safetensors_are_converted_once_by_concurrent_fetches() {
    let hub = MockHub::new(create_model_files(|_| {}));
    let paths = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| hub.resolve("small").unwrap()))
            .map(|run| run.join().unwrap())
    });
    assert_eq!(paths[0], paths[1]);
    assert_eq!(
        hub.take_requests()
            .iter()
            .filter(|request| request.contains("model.safetensors"))
            .count(),
        1
    );
    assert_eq!(fs::read_dir(paths[0].parent().unwrap()).unwrap().count(), 1);
    assert!(Model::load(&paths[0], Default::default()).is_ok());
}

#[test]
fn another_architecture_is_refused_before_its_weights_are_downloaded() {
    let hub = MockHub::new(create_model_files(|config| {
        config["architectures"] = json!(["GPT2LMHeadModel"])
    }));
    assert!(
        hub.resolve("small")
            .unwrap_err()
            .to_string()
            .contains("GPT2LMHeadModel")
    );
    assert!(!hub.take_requests().concat().contains("model.safetensors"));
    assert_eq!(hub.list_cached_files(), [""; 0]);
}

#[test]
fn a_missing_path_an_unknown_name_and_a_missing_repository_have_distinct_errors() {
    let hub = MockHub::with_ggufs(&["m.gguf"]);
    for path in [
        "m.gguf",
        "models/m.gguf",
        "../owner/name",
        "owner/name:..",
        "owner/name@../a",
        "owner/name:a@b:c",
    ] {
        assert!(
            matches!(hub.resolve(path), Err(FetchError::NoFile(_))),
            "{path}"
        );
    }
    assert!(
        hub.resolve("smal")
            .unwrap_err()
            .to_string()
            .ends_with("one of: small")
    );
    assert!(hub.take_requests().is_empty());
    assert!(matches!(
        hub.resolve("owner/other"),
        Err(FetchError::Refused { status: 404, .. })
    ));
}

#[test]
fn the_embedded_catalogue_contains_its_default_model() {
    let catalogue = Catalogue::load_embedded();
    assert!(
        catalogue
            .models
            .iter()
            .any(|it| it.name == catalogue.default)
    );
}
