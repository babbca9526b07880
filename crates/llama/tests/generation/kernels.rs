//! Our CPU kernels, compared with those of llama.cpp.

use maskwright_llama::testing::{KernelCallCounts, count_kernel_calls};
use maskwright_llama::{Model, ModelOptions, SchedulerOptions, system_info};

use crate::scheduling::create_requests;
use crate::{
    Completion, assert_equal_except_ties, create_options, create_tiny_model, run_requests,
};

/// Generates on the CPU with a newly loaded model, so that the counts cover only this run.
fn generate_and_count(custom_kernels: bool) -> (Vec<Completion>, KernelCallCounts) {
    let file = tempfile::NamedTempFile::new().unwrap();
    create_tiny_model().write(file.path()).unwrap();
    let model_options = ModelOptions {
        gpu_layers: Some(0),
        custom_kernels,
        ..ModelOptions::default()
    };
    let model = Model::load(file.path(), model_options).unwrap();
    let scheduler_options = SchedulerOptions {
        threads: Some(2),
        ..create_options(8)
    };
    let (completions, _) = run_requests(&model, scheduler_options, &create_requests(40, 1));
    (completions, count_kernel_calls(&model))
}

#[test]
fn our_kernels_agree_with_those_of_llama_cpp() {
    let (expected, disabled_counts) = generate_and_count(false);
    assert_eq!(disabled_counts, KernelCallCounts::default());

    let (completions, counts) = generate_and_count(true);
    let has_kernels = system_info().kernels.is_some();
    assert_eq!(counts.product > 0, has_kernels, "{counts:?}");
    assert_eq!(counts.attention > 0, has_kernels, "{counts:?}");
    assert_equal_except_ties(&completions, &expected);
}
