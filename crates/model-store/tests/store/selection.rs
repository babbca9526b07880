//! Which of a repository's files are downloaded.

use std::fs;

use crate::fixtures::create_model_files;
use crate::mock_hub::{MockHub, get_file_name};

#[test]
fn a_variant_selects_a_gguf_with_all_its_shards() {
    let hub = MockHub::with_ggufs(&[
        "m-IQ2_S.gguf",
        "big/m-BF16-00001-of-00002.gguf",
        "big/m-BF16-00002-of-00002.gguf",
    ]);
    assert!(
        hub.resolve("owner/name")
            .unwrap_err()
            .to_string()
            .ends_with("m-BF16, m-IQ2_S")
    );
    assert_eq!(
        get_file_name(hub.resolve("owner/name:iq2_s").unwrap()),
        "m-IQ2_S.gguf"
    );
    let first = hub.resolve("owner/name:BF16").unwrap();
    assert!(first.with_file_name("m-BF16-00002-of-00002.gguf").exists());
    assert_eq!(get_file_name(first), "m-BF16-00001-of-00002.gguf");
}

#[test]
fn ggufs_of_one_name_are_distinguished_by_directory() {
    let hub = MockHub::with_ggufs(&["Q8_0/m.gguf", "Q4_0/m.gguf"]);
    for (model, file) in [("small", "Q8_0/m.gguf"), ("owner/name:q4_0", "Q4_0/m.gguf")] {
        assert_eq!(
            fs::read_to_string(hub.resolve(model).unwrap()).unwrap(),
            file.repeat(100)
        );
    }
}

#[test]
fn an_auxiliary_gguf_is_not_selected_as_the_model() {
    for auxiliary in [
        "mtp-m-Q8_0.gguf",
        "MTP/m-Q8_0.gguf",
        "m-eagle3-Q8_0.gguf",
        "eagle-m-Q8_0.gguf",
        "dflash-m-Q8_0.gguf",
        "m-draft-Q8_0.gguf",
        "m-LoRA-Q8_0.gguf",
        "MMPROJ-Q8_0.gguf",
        "imatrix-Q8_0.gguf",
    ] {
        let hub = MockHub::with_ggufs(&[auxiliary, "m-Q4_K_M.gguf"]);
        assert_eq!(
            get_file_name(hub.resolve("small").unwrap()),
            "m-Q4_K_M.gguf"
        );
        let error = hub.resolve("owner/name:Q8_0").unwrap_err();
        assert!(error.to_string().contains("m-Q4_K_M"), "{error}");
    }
}

#[test]
fn safetensors_are_converted_when_every_gguf_is_auxiliary() {
    for auxiliary in ["imatrix.gguf", "m.imatrix.gguf", "mtp-m-Q8_0.gguf"] {
        let mut files = create_model_files(|_| {});
        files.push((auxiliary.to_owned(), vec![0; 10]));
        let path = MockHub::new(files).resolve("small").unwrap();
        assert_eq!(get_file_name(path), "name-Q8_0.gguf");
    }
}

#[test]
fn a_model_may_have_an_auxiliary_keyword_in_its_name() {
    for (files, model) in [
        (["Eagle-7B-Q8_0.gguf", "Eagle-7B-Q4_0.gguf"], "small"),
        (["Beagle-Q8_0.gguf", "m-Q4_0.gguf"], "small"),
        (["m-MTP-Q8_0.gguf", "mtp-m-Q8_0.gguf"], "small"),
        (["m-IQ2_S-imatrix.gguf", "imatrix.gguf"], "small"),
        (["m-MTP-Q8_0.gguf", "m-Q8_0.gguf"], "owner/name:MTP-Q8_0"),
    ] {
        let hub = MockHub::with_ggufs(&files);
        assert_eq!(get_file_name(hub.resolve(model).unwrap()), files[0]);
    }
}

#[test]
fn a_cached_auxiliary_gguf_is_replaced_by_the_model() {
    let hub = MockHub::with_ggufs(&["mtp-m-Q8_0.gguf", "m-Q4_0.gguf"]);
    hub.write_cached_file("owner/name/default/mtp-m-Q8_0.gguf", b"draft", 0);
    hub.resolve("small").unwrap();
    assert_eq!(hub.list_cached_files(), ["owner/name/default/m-Q4_0.gguf"]);
}

#[test]
fn only_one_complete_copy_of_a_gguf_is_downloaded() {
    let two_shards = ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf"];
    let three_shards = [1, 2, 3].map(|index| format!("m-0000{index}-of-00003.gguf"));
    let three_shards = three_shards.each_ref().map(String::as_str);
    for (expected, others) in [
        (&["m.gguf"][..], &two_shards[..]),
        (&two_shards, &three_shards),
        (&three_shards, &two_shards[..1]),
    ] {
        let hub = MockHub::with_ggufs(&[others, expected].concat());
        assert_eq!(get_file_name(hub.resolve("small").unwrap()), expected[0]);
        let expected = expected
            .iter()
            .map(|file| format!("owner/name/default/{file}"));
        assert_eq!(hub.list_cached_files(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_split_gguf_with_a_missing_shard_is_refused() {
    let hub = MockHub::with_ggufs(&["m-00001-of-00003.gguf", "m-00003-of-00003.gguf"]);
    let error = hub.resolve("small").unwrap_err();
    assert!(error.to_string().contains("shard 2 of 3"), "{error}");
}

#[test]
fn a_full_name_selects_its_gguf_when_it_is_a_suffix_of_another() {
    let hub = MockHub::with_ggufs(&["large-m-Q8_0.gguf", "m-Q8_0.gguf"]);
    let path = hub.resolve("owner/name:m-Q8_0").unwrap();
    assert_eq!(get_file_name(path), "m-Q8_0.gguf");
}

#[test]
fn a_directory_named_like_a_gguf_is_not_a_model() {
    let hub = MockHub::new(vec![
        ("m.gguf".to_owned(), Vec::new()),
        ("m.gguf/m-00001-of-00001.gguf".to_owned(), vec![7]),
    ]);
    assert_eq!(fs::read(hub.resolve("small").unwrap()).unwrap(), [7]);
}
