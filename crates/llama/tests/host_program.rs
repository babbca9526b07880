//! A program may use `llama-cpp-2` itself. The back end is global, so this test has its own process.

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use maskwright_llama::Model;
use maskwright_llama::testing::{TinyModel, VocabularyKind};

#[test]
fn the_host_program_can_initialize_llama_cpp_before_and_after_a_model_loads() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tiny_model = TinyModel::new(VocabularyKind::BytePairs);
    tiny_model.write(file.path()).unwrap();
    let load_model = || Model::load(file.path(), Default::default()).unwrap();

    let backend = LlamaBackend::init().unwrap();
    let model = load_model();
    drop(backend);
    let vocabulary_size = load_model().vocabulary().size();

    let backend = LlamaBackend::init().unwrap();
    let host_model =
        LlamaModel::load_from_file(&backend, file.path(), &Default::default()).unwrap();
    assert_eq!(host_model.n_vocab() as usize, vocabulary_size);
    assert_eq!(model.vocabulary().encode(" the").unwrap().len(), 1);
}
