//! The scheduler's options, and the settings that it chooses from them.

use std::num::NonZero;

use maskwright_kernels::{Attention, Kernels};

use crate::backend::ContextOptions;
use crate::memory::get_head_size;
use crate::model::Offload;
use crate::{GenerateError, Model};

const MAX_THREADS: usize = 512;
const MAX_PARALLEL: usize = 128;
const CACHE_TOKENS: usize = 1 << 16;
/// On a GPU, one context's batch runs while the host works on the other's.
const GPU_CONTEXT_COUNT: usize = 2;
/// With less memory or fewer sequences than this for each context, there is only one.
const MIN_CONTEXT_CELLS: usize = 16384;
const MIN_CONTEXT_PARALLEL: usize = 8;
const MAX_WORKERS: usize = 16;

/// `None` leaves a setting to the scheduler. Build it with `..Default::default()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SchedulerOptions {
    pub threads: Option<usize>,
    /// The maximum number of sequences at once.
    pub parallel: Option<usize>,
    /// The maximum number of evaluated tokens to hold, over the sequences of one context.
    /// It is raised to the model's context length, and lowered to what memory allows.
    pub cache_tokens: Option<usize>,
    pub optimizations: Optimizations,
}

/// The optimisations, all on by default. Leave one out to measure what it gives.
#[derive(Clone, Copy, Debug)]
pub struct Optimizations {
    /// Evaluate the common start of prompts once.
    pub shared_prefix: bool,
    /// Do not ask the model where the schema leaves no choice.
    pub forced_tokens: bool,
    /// Guess tokens ahead, and verify them in the same batch.
    pub drafts: bool,
    /// Use `maskwright-kernels` where the processor and the model allow.
    pub kernels: bool,
}

impl Default for Optimizations {
    fn default() -> Optimizations {
        Optimizations {
            shared_prefix: true,
            forced_tokens: true,
            drafts: true,
            kernels: true,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub threads: usize,
    /// The maximum number of sequences at once, over all contexts.
    pub parallel: usize,
    pub optimizations: Optimizations,
    pub is_recurrent: bool,
    pub context_count: usize,
    // The rest is for each context.
    pub context: ContextOptions,
    pub context_parallel: usize,
    pub worker_count: usize,
    pub min_kv_cells: usize,
    pub max_kv_cells: usize,
    /// What a batch costs before its first token, counted in tokens. A rejected draft wastes a
    /// token, and an accepted one saves a fraction of this.
    pub batch_overhead: f32,
}

impl Settings {
    pub fn choose(model: &Model, options: SchedulerOptions) -> Result<Settings, GenerateError> {
        let check_range = |name, value: usize, max| match (1..=max).contains(&value) {
            true => Ok(value),
            false => Err(GenerateError::Setting { name, max }),
        };
        let (weights, offload) = (&model.0.weights, model.0.offload);
        let (is_recurrent, is_on_gpu) = (weights.is_recurrent(), offload == Offload::Full);
        let mut optimizations = options.optimizations;
        optimizations.kernels &= weights.allows_custom_kernels();
        let kernels = Kernels::detect().filter(|_| optimizations.kernels && !is_on_gpu);
        optimizations.kernels = kernels.is_some();
        optimizations.drafts &= !is_recurrent;
        let own_attention =
            optimizations.kernels && get_head_size(weights).is_some_and(Attention::supports);
        let own_products = kernels.filter(|_| weights.has_custom_product_kernels());

        let threads = options.threads.unwrap_or_else(count_cores);
        let threads = check_range("the number of threads", threads, MAX_THREADS)?;
        let parallel = options.parallel.unwrap_or(match () {
            // Each slot has a whole state of its own.
            () if is_recurrent && is_on_gpu => model.0.max_recurrent_states.clamp(8, 64),
            () if is_recurrent => 8,
            () if is_on_gpu => MAX_PARALLEL,
            () if own_attention => 32,
            // llama.cpp's attention on a CPU makes each token pay for every sequence's cells.
            () => 16,
        });
        let parallel = check_range("the number of parallel sequences", parallel, MAX_PARALLEL)?;

        let cell_range = &model.0.cell_range;
        let max_kv_cells = (options.cache_tokens.unwrap_or(CACHE_TOKENS)).clamp(
            model.context_length().max(*cell_range.start()),
            *cell_range.end(),
        );
        let min_kv_cells = *cell_range.start();
        let context_count = match is_on_gpu && !is_recurrent {
            true => (cell_range.end() / min_kv_cells.max(MIN_CONTEXT_CELLS))
                .min(parallel / MIN_CONTEXT_PARALLEL)
                .clamp(1, GPU_CONTEXT_COUNT),
            false => 1,
        };
        let context_parallel = parallel.div_ceil(context_count);
        let max_batch_tokens = match offload {
            Offload::None => 256,
            Offload::Partial => 512,
            Offload::Full => 1024,
        };
        Ok(Settings {
            threads,
            parallel,
            optimizations,
            is_recurrent,
            context_count,
            context: ContextOptions {
                // With every layer on the GPU, the CPU only looks up embeddings.
                threads: if is_on_gpu { 1 } else { threads },
                slots: context_parallel + if is_recurrent { 3 } else { 16 },
                max_batch_tokens,
                max_batch_rows: 256,
                flash_attention: offload != Offload::None || own_attention,
                kernels: optimizations.kernels,
            },
            context_parallel,
            worker_count: (threads.min(MAX_WORKERS) / context_count).clamp(1, context_parallel),
            min_kv_cells,
            max_kv_cells,
            batch_overhead: match is_on_gpu {
                true => 32.0,
                false => own_products.map_or(2.0, |kernels| kernels.overhead()),
            },
        })
    }
}

/// Two threads on one core slow each other down.
fn count_cores() -> usize {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    threads.min(num_cpus::get_physical()).min(MAX_THREADS)
}
