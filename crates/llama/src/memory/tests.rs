use super::*;
use crate::ffi::TensorInfo;
use crate::testing::{Architecture, TinyModel, VocabularyKind};

const MIB: u64 = 1 << 20;

/// Four blocks with 8 heads of size 128, unless `overrides` differ.
fn create_header(overrides: &[(&str, &[u64])]) -> Header {
    let defaults: [(&str, &[u64]); _] = [
        ("block_count", &[4]),
        ("embedding_length", &[1024]),
        ("attention.head_count", &[8]),
    ];
    let mut header = Header::default();
    for (key, values) in defaults.iter().chain(overrides) {
        header
            .hyperparameters
            .insert(key.to_string(), values.to_vec());
    }
    header
}

fn list_cell_sizes(header: &Header) -> Vec<u64> {
    let layers = list_footprints(header, 0);
    Vec::from_iter(
        layers[1..layers.len() - 1]
            .iter()
            .map(|it| it.cell_bytes as u64),
    )
}

#[test]
fn a_cell_is_sized_for_each_block() {
    let gemma_4: &[(&str, &[u64])] = &[
        ("attention.head_count_kv", &[2, 1, 2, 1]),
        ("attention.sliding_window_pattern", &[1, 0, 1, 0]),
        ("attention.key_length_swa", &[32]),
        ("attention.value_length_swa", &[32]),
        ("attention.shared_kv_layers", &[1]),
    ];
    for (overrides, expected) in [
        (&[][..], [4096; 4]),
        (gemma_4, [256, 512, 256, 0]),
        (&[("full_attention_interval", &[2])], [0, 4096, 0, 4096]),
        (
            &[("attention.recurrent_layers", &[1, 1, 0, 1])],
            [0, 0, 4096, 0],
        ),
        (&[("attention.head_count", &[0])], [0; 4]),
    ] {
        assert_eq!(
            list_cell_sizes(&create_header(overrides)),
            expected,
            "{overrides:?}"
        );
    }
}

#[test]
fn arrays_are_read_from_a_gguf() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let model = TinyModel {
        architecture: Architecture::Hybrid,
        ..TinyModel::new(VocabularyKind::BytePairs)
    };
    model.write(file.path()).unwrap();
    let header = Header::read(file.path());
    assert_eq!(list_cell_sizes(&header), [0, 256]);
    assert!(header.token_count > 256 && !header.tensors.is_empty());
}

/// Each block has 100 MiB of weights, as do the embeddings and the output matrix. The logits take 200.
fn create_estimate() -> MemoryEstimate {
    let mut header = create_header(&[]);
    header.token_count = 200 * MIB / 4 / LOGIT_ROW_COUNT as u64;
    for name in [
        "token_embd",
        "blk.0.a",
        "blk.1.a",
        "blk.2.a",
        "blk.3.a",
        "output",
    ] {
        header.tensors.push(TensorInfo {
            name: format!("{name}.weight"),
            byte_count: 100 * MIB,
            data_type: 0,
        });
    }
    MemoryEstimate::new(&header)
}

#[test]
fn the_gpu_fit_counts_the_logits_and_a_requested_context_but_not_the_embeddings() {
    for (gpu_mib, cell_count, expected) in [
        (370, 0, 0),
        (380, 0, 1),
        (870, 0, 4),
        (880, 0, 5),
        (880, 25_600, 3),
    ] {
        assert_eq!(
            create_estimate().count_fitting_layers(gpu_mib * MIB, cell_count),
            expected,
            "{gpu_mib}"
        );
    }
}

#[test]
fn each_device_holds_only_the_cache_of_its_own_layers() {
    // 256 cells of one block take 1 MiB.
    for (gpu_layers, cpu_mib, gpu_mib, expected) in [
        (0, 2000, 0, 256 * 100),
        (2, 100_000, 700, 256 * 100),
        (2, 850, 100_000, 256 * 50),
        (99, 0, 1900, 256 * 100),
    ] {
        let capacity = create_estimate().compute_capacity(gpu_layers, cpu_mib * MIB, gpu_mib * MIB);
        assert_eq!(
            capacity.max_cells, expected,
            "{gpu_layers} layers, {cpu_mib} MiB"
        );
    }
}
