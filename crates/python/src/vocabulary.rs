//! `maskwright.Vocabulary`.

use std::fmt::Display;
use std::path::PathBuf;
use std::{fs, io};

use maskwright_core::TokenId;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::error::{OrRaise, VocabularyError};
use crate::process::run_detached;

/// A model's tokens, indexed once for all schemas. Threads may share it.
#[pyclass(module = "maskwright", frozen)]
pub struct Vocabulary {
    pub tokens: maskwright_core::Vocabulary,
    tokenizer: Tokenizer,
}

/// What a pickle needs to restore the encoder.
enum Tokenizer {
    LongestMatch,
    /// The contents of a `tokenizer.json`, whose file may be temporary.
    Json(Vec<u8>),
    Gguf(PathBuf),
}

impl Vocabulary {
    /// Builds the index for grammars too, so that no constraint has to wait for it.
    fn build<E: Display>(
        py: Python,
        load: impl FnOnce() -> Result<maskwright_core::Vocabulary, E> + Send,
        get_tokenizer: impl FnOnce() -> io::Result<Tokenizer> + Send,
    ) -> PyResult<Self> {
        run_detached(py, || {
            let tokens = load().or_raise::<VocabularyError>()?;
            tokens.build_text_index();
            let tokenizer = get_tokenizer().or_raise::<VocabularyError>()?;
            Ok(Self { tokens, tokenizer })
        })
    }
}

#[pymethods]
impl Vocabulary {
    #[new]
    fn new(
        py: Python,
        tokens: Vec<Option<PyBackedBytes>>,
        eos_token_ids: Vec<TokenId>,
    ) -> PyResult<Self> {
        let load = || maskwright_core::Vocabulary::new(&tokens, &eos_token_ids);
        Self::build(py, load, || Ok(Tokenizer::LongestMatch))
    }

    /// Reads a tokenizer.json: byte-level BPE, or SentencePiece with byte fallback.
    #[staticmethod]
    fn from_tokenizer_file(
        py: Python,
        path: PathBuf,
        eos_token_ids: Vec<TokenId>,
    ) -> PyResult<Self> {
        let load = || maskwright_core::Vocabulary::from_tokenizer_file(&path, &eos_token_ids);
        Self::build(py, load, || fs::read(&path).map(Tokenizer::Json))
    }

    /// Reads a GGUF model's vocabulary and end tokens, without its weights.
    #[staticmethod]
    fn from_gguf(py: Python, path: PathBuf) -> PyResult<Self> {
        let load = || maskwright_llama::load_vocabulary(&path);
        Self::build(py, load, || std::path::absolute(&path).map(Tokenizer::Gguf))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (module, end_tokens) = (py.import("maskwright._pickling")?, self.tokens.end_tokens());
        let list_tokens = || {
            (0..self.tokens.size() as TokenId)
                .map(|token| self.token_bytes(token))
                .collect::<PyResult<Vec<_>>>()
        };
        match &self.tokenizer {
            Tokenizer::LongestMatch => {
                (py.get_type::<Self>(), (list_tokens()?, end_tokens)).into_bound_py_any(py)
            }
            Tokenizer::Json(json) => {
                (module.getattr("load_tokenizer_json")?, (json, end_tokens)).into_bound_py_any(py)
            }
            Tokenizer::Gguf(path) => (
                module.getattr("load_gguf_tokens")?,
                (path, list_tokens()?, end_tokens),
            )
                .into_bound_py_any(py),
        }
    }

    fn __len__(&self) -> usize {
        self.tokens.size()
    }

    /// The int32 words that a mask needs.
    #[getter]
    fn mask_words(&self) -> usize {
        self.tokens.mask_words()
    }

    #[getter]
    fn eos_token_ids(&self) -> &[TokenId] {
        self.tokens.end_tokens()
    }

    /// A NumPy array for Matcher.fill_mask.
    fn new_mask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("numpy")?
            .call_method1("zeros", (self.tokens.mask_words(), "int32"))
    }

    /// The token's bytes, or None for a control token.
    fn token_bytes(&self, token: TokenId) -> PyResult<Option<&[u8]>> {
        if token as usize >= self.tokens.size() {
            return Err(PyIndexError::new_err(format!(
                "the vocabulary has no token {token}"
            )));
        }
        Ok(Some(self.tokens.token_bytes(token)).filter(|bytes| !bytes.is_empty()))
    }

    /// Splits text into tokens, with no added space and no control token.
    fn encode(&self, py: Python, text: &str) -> PyResult<Vec<TokenId>> {
        let tokens = run_detached(py, || self.tokens.encode(text));
        tokens
            .ok_or("the vocabulary cannot encode this text")
            .or_raise::<VocabularyError>()
    }

    fn __repr__(&self) -> String {
        format!("<maskwright.Vocabulary of {} tokens>", self.tokens.size())
    }
}
