//! Loads a GGUF as a [`Model`].

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use maskwright_core::Vocabulary;

use crate::backend::BackendFactory;
use crate::chat::{self, Chat};
use crate::ffi::{self, Context, DeviceKind, Header, LoadMode, Weights};
use crate::memory::{self, MemoryEstimate};
use crate::tokenizer::Tokenizer;
use crate::{LoadError, Message, Prompt, PromptError};

/// How to load a model.
#[derive(Clone, Debug)]
pub struct ModelOptions {
    /// The number of layers on the GPU, or `None` for all that fit. More than 0 without a GPU is an
    /// error.
    pub gpu_layers: Option<u32>,
    /// Whether `maskwright-kernels` may replace llama.cpp's CPU kernels. The default is true. If
    /// false, llama.cpp repacks the weights as it normally would, and runs only its own kernels.
    pub custom_kernels: bool,
    /// A LoRA adapter for the model, as a GGUF.
    pub lora: Option<PathBuf>,
    /// The value of [`Model::context_length`], instead of an estimate from the memory. More than the
    /// trained length is an error.
    pub context_length: Option<usize>,
}

impl Default for ModelOptions {
    fn default() -> ModelOptions {
        ModelOptions {
            gpu_layers: None,
            custom_kernels: true,
            lora: None,
            context_length: None,
        }
    }
}

/// A loaded model. Cheap to clone, and threads may share it.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<LoadedModel>);

#[derive(Clone)]
pub(crate) struct LoadedModel {
    pub path: PathBuf,
    pub lora_path: Option<PathBuf>,
    pub context_length: usize,
    pub vocabulary: Vocabulary,
    pub weights: Arc<Weights>,
    pub tokenizer: Arc<Tokenizer>,
    pub chat: Arc<Chat>,
    pub create_backend: BackendFactory,
    pub offload: Offload,
    /// The sizes that a context's KV cache may have, in cells.
    pub cell_range: RangeInclusive<usize>,
    /// How many sequences' recurrent states fit in memory.
    pub max_recurrent_states: usize,
}

/// How many of a model's layers are on a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Offload {
    None,
    Partial,
    Full,
}

impl Model {
    pub fn load(path: &Path, options: ModelOptions) -> Result<Model, LoadError> {
        check_file(path)?;
        let header = Header::read(path);
        let estimate = MemoryEstimate::new(&header);
        let devices = ffi::list_devices();
        let list_devices = |kind| devices.iter().filter(move |device| device.kind == kind);
        // llama.cpp uses integrated GPUs only if there is no discrete one.
        let gpu_bytes = [DeviceKind::DiscreteGpu, DeviceKind::IntegratedGpu]
            .into_iter()
            .find_map(|kind| {
                list_devices(kind)
                    .map(|gpu| gpu.free_bytes)
                    .reduce(u64::saturating_add)
            });
        let gpu_layers = match (options.gpu_layers, gpu_bytes) {
            (Some(1..), None) => return Err(create_no_gpu_error()),
            (_, None) => 0,
            (Some(requested), _) => requested,
            (None, Some(bytes)) => {
                estimate.count_fitting_layers(bytes, options.context_length.unwrap_or(0))
            }
        };
        let offload = match gpu_layers {
            0 => Offload::None,
            count if count < estimate.count_layers() => Offload::Partial,
            _ => Offload::Full,
        };
        let mut weights = load_weights(
            path,
            LoadMode::Weights {
                header: &header,
                gpu_layers,
                has_cpu_layers: offload != Offload::Full,
                custom_kernels: options.custom_kernels,
            },
        )?;
        let trained = weights.trained_context_length();
        if !weights.is_generative() || trained == 0 {
            return Err(create_unsupported_error(
                path,
                "it is not a decoder that generates text",
            ));
        }
        if let Some(requested) = options
            .context_length
            .filter(|it| !(1..=trained).contains(it))
        {
            return Err(LoadError::ContextLength { requested, trained });
        }
        if let Some(lora_path) = &options.lora {
            load_adapter(&mut weights, lora_path)?;
        }
        let weights = Arc::new(weights);
        let template = chat::get_template_source(&weights);
        let (tokenizer, vocabulary) = Tokenizer::new(weights.clone(), &template)
            .map_err(|reason| create_unsupported_error(path, reason))?;
        let chat = Chat::new(&weights, tokenizer.clone(), &template)
            .map_err(|error| create_unsupported_error(path, error))?;

        let cpu = list_devices(DeviceKind::Cpu).next();
        // Total memory, not free memory, so that the same command schedules the same batches.
        let cpu_bytes = cpu
            .map_or(u64::MAX, |cpu| cpu.total_bytes)
            .min(memory::read_container_limit());
        let capacity = estimate.compute_capacity(gpu_layers, cpu_bytes, gpu_bytes.unwrap_or(0));
        let sequence_length = options
            .context_length
            .unwrap_or(trained.min(capacity.max_cells));
        let cell_range = memory::get_cell_range(&weights, sequence_length, capacity.max_cells);
        Ok(Model(Arc::new(LoadedModel {
            path: path.to_owned(),
            lora_path: options.lora,
            context_length: sequence_length.min(*cell_range.end()),
            vocabulary,
            weights: weights.clone(),
            tokenizer,
            chat: Arc::new(chat),
            create_backend: Arc::new(move |cell_count, options| {
                Ok(Box::new(Context::new(&weights, cell_count, options)?))
            }),
            offload,
            cell_range,
            max_recurrent_states: capacity.max_recurrent_states,
        })))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn get_lora_path(&self) -> Option<&Path> {
        self.0.lora_path.as_deref()
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.0.vocabulary
    }

    /// The maximum token count of a prompt and its completion: the trained context length, if
    /// memory allows, or else [`ModelOptions::context_length`].
    pub fn context_length(&self) -> usize {
        self.0.context_length
    }

    /// Whether the chat template has a reasoning block.
    pub fn can_think(&self) -> bool {
        self.0.chat.get_reasoning_suffix().is_some()
    }

    /// A lower bound on the token count of `messages`, computed without tokenising them.
    pub fn get_min_token_count(&self, messages: &[Message]) -> usize {
        let bytes = messages.iter().map(|message| message.content.len());
        self.0.tokenizer.get_min_token_count(bytes.sum())
    }

    /// The prompt that a request with these messages gets.
    pub fn render_prompt(&self, messages: &[Message], think: bool) -> Result<Prompt, PromptError> {
        self.0
            .chat
            .render_prompt(messages, think, &mut Default::default())
    }
}

/// The vocabulary of a GGUF, with its encoder. Reads no weights; vocabulary-only files work too.
pub fn load_vocabulary(path: &Path) -> Result<Vocabulary, LoadError> {
    check_file(path)?;
    let weights = load_weights(path, LoadMode::VocabularyOnly)?;
    let (_, vocabulary) = Tokenizer::new(Arc::new(weights), "")
        .map_err(|reason| create_unsupported_error(path, reason))?;
    Ok(vocabulary)
}

/// Checks the GGUF magic number.
fn check_file(path: &Path) -> Result<(), LoadError> {
    let unreadable = |error| LoadError::Unreadable {
        path: path.to_owned(),
        error,
    };
    let file = File::open(path).map_err(unreadable)?;
    let mut magic = Vec::new();
    (&file)
        .take(4)
        .read_to_end(&mut magic)
        .map_err(unreadable)?;
    if magic != b"GGUF" {
        return Err(LoadError::NotGguf {
            path: path.to_owned(),
        });
    }
    Ok(())
}

fn load_adapter(weights: &mut Weights, path: &Path) -> Result<(), LoadError> {
    let result = match check_file(path) {
        Ok(()) => weights.load_adapter(path),
        Err(LoadError::Unreadable { error, .. }) => Err(error.to_string()),
        Err(_) => {
            Err("not a GGUF file; convert it with llama.cpp's convert_lora_to_gguf.py".to_owned())
        }
    };
    result.map_err(|reason| LoadError::Adapter {
        path: path.to_owned(),
        reason,
    })
}

fn load_weights(path: &Path, mode: LoadMode<'_>) -> Result<Weights, LoadError> {
    Weights::load(path, mode).map_err(|reason| {
        if ["failed to read", "corrupted", "remaining file size"]
            .iter()
            .any(|pattern| reason.contains(pattern))
        {
            LoadError::Corrupt {
                path: path.to_owned(),
                reason,
            }
        } else {
            create_unsupported_error(path, reason)
        }
    })
}

fn create_unsupported_error(path: &Path, reason: impl ToString) -> LoadError {
    LoadError::Unsupported {
        path: path.to_owned(),
        reason: reason.to_string(),
    }
}

fn create_no_gpu_error() -> LoadError {
    let reason = if ffi::system_info().backends.len() > 1 {
        "no GPU was found; check its driver, or request 0 layers"
    } else {
        "this build has no GPU back end; build it with the feature cuda, vulkan or metal"
    };
    LoadError::NoGpu { reason }
}
