//! A loaded GGUF: its weights, metadata and tokenizer.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use llama_cpp_2::MetaValError;
use llama_cpp_2::model::{LlamaModel, VocabType};
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token_type::LlamaTokenAttr;
use llama_cpp_sys_2 as sys;
use maskwright_core::TokenId;
use maskwright_kernels::Kernels;

use super::counters::KernelCounters;
use super::header::Header;
use super::{formats, runtime};

/// Which parts of a GGUF to load.
#[derive(Clone, Copy)]
pub(crate) enum LoadMode<'a> {
    VocabularyOnly,
    Weights {
        header: &'a Header,
        gpu_layers: u32,
        has_cpu_layers: bool,
        custom_kernels: bool,
    },
}

/// A token's class, from its attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Text,
    /// Text that the tokenizer matches before pre-tokenisation.
    Added,
    Control,
    Unused,
}

pub(crate) struct Weights {
    model: LlamaModel,
    /// The pointer that `model` owns and does not expose.
    raw: NonNull<sys::llama_model>,
    /// A LoRA adapter, which the model owns.
    adapter: Option<NonNull<sys::llama_adapter_lora>>,
    token_count: usize,
    allows_custom_kernels: bool,
    has_custom_product_kernels: bool,
    has_long_rope: bool,
    /// In ascending order.
    suppressed_tokens: Vec<TokenId>,
    pub kernel_counters: Arc<KernelCounters>,
}

// SAFETY: `LlamaModel` is `Send` and `Sync`, and `raw` points to the same model. Contexts only read
// `adapter`.
unsafe impl Send for Weights {}
// SAFETY: as above.
unsafe impl Sync for Weights {}

impl Weights {
    /// The error is the reason that llama.cpp logged.
    pub fn load(path: &Path, mode: LoadMode<'_>) -> Result<Weights, String> {
        let path = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|e| e.to_string())?;
        runtime::prepare_call();
        let (tensors, has_cpu_layers, allows_custom_kernels) = match mode {
            LoadMode::VocabularyOnly => (&[][..], false, false),
            LoadMode::Weights {
                header,
                has_cpu_layers,
                custom_kernels,
                ..
            } => (&header.tensors[..], has_cpu_layers, custom_kernels),
        };
        let has_custom_product_kernels = allows_custom_kernels
            && has_cpu_layers
            && Kernels::detect().is_some()
            && formats::has_kernel_coverage(tensors);
        // Our kernels cannot read the copy that llama.cpp repacks some formats into.
        let raw = load_raw_model(&path, mode, !has_custom_product_kernels)?;
        // SAFETY: in the pinned release, `LlamaModel` is `repr(transparent)` over this pointer, and
        // its only invariant is that it owns a loaded model.
        let model = unsafe { std::mem::transmute::<NonNull<sys::llama_model>, LlamaModel>(raw) };
        let token_count = model.n_vocab() as usize;
        let mut suppressed_tokens: Vec<TokenId> = (model.vocab().suppress_tokens().iter())
            .filter_map(|&token| check_token(token, token_count))
            .collect();
        suppressed_tokens.sort_unstable();
        Ok(Weights {
            model,
            raw,
            adapter: None,
            token_count,
            allows_custom_kernels,
            has_custom_product_kernels,
            has_long_rope: tensors
                .iter()
                .any(|it| it.name == "rope_factors_long.weight"),
            suppressed_tokens,
            kernel_counters: Arc::default(),
        })
    }

    /// Loads the LoRA adapter that every later context applies. The error is the reason.
    /// `LlamaModel::lora_adapter_init` hides the pointer that a context needs.
    pub fn load_adapter(&mut self, path: &Path) -> Result<(), String> {
        let path = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|e| e.to_string())?;
        let _creation = runtime::lock_creation();
        runtime::prepare_call();
        // SAFETY: the model is live and has no context yet. It frees the adapter.
        let adapter = unsafe { sys::llama_adapter_lora_init(self.as_ptr(), path.as_ptr()) };
        let adapter = NonNull::new(adapter).ok_or_else(runtime::take_error)?;
        // SAFETY: the adapter is live.
        if unsafe { sys::llama_adapter_get_alora_n_invocation_tokens(adapter.as_ptr()) } > 0 {
            return Err(
                "an activated LoRA, which applies only after certain tokens, is not supported"
                    .to_owned(),
            );
        }
        self.adapter = Some(adapter);
        Ok(())
    }

    pub(super) fn get_adapter(&self) -> Option<*mut sys::llama_adapter_lora> {
        self.adapter.map(NonNull::as_ptr)
    }

    pub(super) fn as_ptr(&self) -> *mut sys::llama_model {
        self.raw.as_ptr()
    }

    /// Calls a getter that `LlamaModel` lacks, or wraps with a panic.
    fn call_getter<T>(&self, getter: unsafe extern "C" fn(*const sys::llama_model) -> T) -> T {
        // SAFETY: the model is live.
        unsafe { getter(self.as_ptr()) }
    }

    /// A scalar of the GGUF's metadata, as text.
    pub fn get_metadata(&self, key: &str) -> Option<String> {
        match self.model.meta_val_str(key) {
            Ok(value) => Some(value),
            Err(MetaValError::FromUtf8Error(error)) => {
                Some(String::from_utf8_lossy(error.as_bytes()).into_owned())
            }
            Err(_) => None,
        }
    }

    /// The integer at `<architecture>.<key>` in the metadata.
    pub fn get_hyperparameter(&self, key: &str) -> Option<usize> {
        let architecture = self.get_metadata("general.architecture")?;
        self.get_metadata(&format!("{architecture}.{key}"))?
            .parse()
            .ok()
    }

    /// Whether the model's contexts may run `maskwright-kernels`.
    pub fn allows_custom_kernels(&self) -> bool {
        self.allows_custom_kernels
    }

    /// Whether `maskwright-kernels` can multiply nearly all of the weights.
    pub fn has_custom_product_kernels(&self) -> bool {
        self.has_custom_product_kernels
    }

    pub fn has_long_rope(&self) -> bool {
        self.has_long_rope
    }

    /// The tokens that the GGUF forbids generating, in ascending order.
    pub fn get_suppressed_tokens(&self) -> &[TokenId] {
        &self.suppressed_tokens
    }

    /// 0 for a length above `i32::MAX`, on which `LlamaModel::n_ctx_train` panics.
    pub fn trained_context_length(&self) -> usize {
        self.call_getter(sys::llama_model_n_ctx_train).max(0) as usize
    }

    /// The window size of sliding-window attention, or 0.
    pub fn get_sliding_window_size(&self) -> usize {
        self.call_getter(sys::llama_model_n_swa).max(0) as usize
    }

    /// Whether some layer has a recurrent state, which cannot be rolled back or partially shared.
    pub fn is_recurrent(&self) -> bool {
        self.model.is_recurrent() || self.model.is_hybrid()
    }

    /// Whether the model is an autoregressive decoder.
    pub fn is_generative(&self) -> bool {
        self.call_getter(sys::llama_model_has_decoder)
            && !self.call_getter(sys::llama_model_has_encoder)
            && !self.call_getter(sys::llama_model_is_diffusion)
    }

    pub fn token_count(&self) -> usize {
        self.token_count
    }

    /// `None` unless it is SentencePiece or BPE. `LlamaVocab::vocab_type` panics on other types.
    fn get_vocabulary_type(&self) -> Option<VocabType> {
        let vocabulary = self.call_getter(sys::llama_model_get_vocab);
        // SAFETY: the vocabulary lives as long as the model.
        VocabType::try_from(unsafe { sys::llama_vocab_type(vocabulary) }).ok()
    }

    pub fn is_sentence_piece(&self) -> bool {
        self.get_vocabulary_type() == Some(VocabType::SPM)
    }

    pub fn is_bpe(&self) -> bool {
        self.get_vocabulary_type() == Some(VocabType::BPE)
    }

    pub fn bos_token(&self) -> Option<TokenId> {
        check_token(self.model.vocab().bos(), self.token_count)
    }

    pub fn eos_token(&self) -> Option<TokenId> {
        check_token(self.model.vocab().eos(), self.token_count)
    }

    pub fn adds_bos_token(&self) -> bool {
        self.model.vocab().should_add_bos()
    }

    /// `LlamaVocab` does not check ids, and llama.cpp aborts on one that is out of range.
    fn to_llama_token(&self, token: TokenId) -> LlamaToken {
        assert!((token as usize) < self.token_count);
        LlamaToken(token as i32)
    }

    pub fn is_end_token(&self, token: TokenId) -> bool {
        self.model.vocab().is_eog(self.to_llama_token(token))
    }

    pub fn get_token_kind(&self, token: TokenId) -> TokenKind {
        let attributes = self.model.vocab().attr(self.to_llama_token(token));
        if attributes.intersects(LlamaTokenAttr::Control | LlamaTokenAttr::Unknown) {
            TokenKind::Control
        } else if attributes.contains(LlamaTokenAttr::UserDefined) {
            TokenKind::Added
        } else if attributes.intersects(LlamaTokenAttr::Normal | LlamaTokenAttr::Byte) {
            TokenKind::Text
        } else {
            TokenKind::Unused
        }
    }

    /// Whether the tokenizer strips the whitespace before `token`, and after it.
    pub fn get_strip_flags(&self, token: TokenId) -> (bool, bool) {
        let attributes = self.model.vocab().attr(self.to_llama_token(token));
        (
            attributes.contains(LlamaTokenAttr::LStrip),
            attributes.contains(LlamaTokenAttr::RStrip),
        )
    }

    /// The token's bytes, or a control token's name.
    pub fn get_piece(&self, token: TokenId) -> Vec<u8> {
        let (vocabulary, token) = (self.model.vocab(), self.to_llama_token(token));
        // With too little capacity, the token would be decoded twice.
        let mut piece = Vec::with_capacity(vocabulary.text(token).map_or(0, CStr::count_bytes));
        vocabulary.token_to_piece_into(token, &mut piece, true, None);
        piece
    }

    /// The tokens of plain text. A SentencePiece vocabulary must be able to encode every character.
    pub fn tokenize(&self, text: &str) -> Vec<TokenId> {
        // With too little capacity, the text would be tokenised twice.
        let mut tokens = Vec::with_capacity(text.len());
        (self.model.vocab()).tokenize_into(text.as_bytes(), &mut tokens, false, false);
        tokens.into_iter().map(|token| token.0 as TokenId).collect()
    }
}

/// `None` for an id outside `0..token_count`, such as llama.cpp's -1 for a missing token.
fn check_token(token: LlamaToken, token_count: usize) -> Option<TokenId> {
    let token = TokenId::try_from(token.0).ok()?;
    ((token as usize) < token_count).then_some(token)
}

/// `LlamaModel::load_from_file` does not serve: its parameters cannot disable repacking, adding a
/// metadata override prints to stderr, and it rejects a path that is not UTF-8.
fn load_raw_model(
    path: &CStr,
    mode: LoadMode<'_>,
    repacks_weights: bool,
) -> Result<NonNull<sys::llama_model>, String> {
    unsafe extern "C" fn ignore_progress(_: f32, _: *mut c_void) -> bool {
        true
    }
    // SAFETY: a zeroed override is `false` with an empty key, which also ends the list.
    let mut overrides: [sys::llama_model_kv_override; 2] = unsafe { std::mem::zeroed() };
    // SentencePiece would put a space before every text. `Tokenizer` adds it after markers only.
    overrides[0].tag = sys::LLAMA_KV_OVERRIDE_TYPE_BOOL;
    let key = b"tokenizer.ggml.add_space_prefix".map(|byte| byte as c_char);
    overrides[0].key[..key.len()].copy_from_slice(&key);
    let mut no_devices = [ptr::null_mut()];
    // SAFETY: the path and both lists outlive the call, and llama.cpp copies what it keeps.
    let model = unsafe {
        let mut params = sys::llama_model_default_params();
        params.kv_overrides = overrides.as_ptr();
        params.progress_callback = Some(ignore_progress);
        params.use_extra_bufts = repacks_weights;
        (params.vocab_only, params.n_gpu_layers) = match mode {
            LoadMode::VocabularyOnly => (true, 0),
            LoadMode::Weights { gpu_layers, .. } => (false, gpu_layers.min(1 << 16) as i32),
        };
        if params.n_gpu_layers == 0 {
            params.devices = no_devices.as_mut_ptr();
        }
        let _creation = (params.n_gpu_layers > 0).then(runtime::lock_creation);
        sys::llama_model_load_from_file(path.as_ptr(), params)
    };
    NonNull::new(model).ok_or_else(runtime::take_error)
}
