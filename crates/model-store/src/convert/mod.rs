//! Converts a Llama or Granite model from safetensors to a Q8_0 GGUF, one tensor at a time.

mod architecture;
mod config;
mod json;
mod tokenizer;
mod weights;

use std::fs::File;
use std::path::Path;

use maskwright_llama::gguf::{self, Metadata, Tensor};

use crate::{Activity, ConvertError, Progress};
use config::Config;
use weights::SourceTensor;
pub(crate) use weights::is_weights_file;

/// Writes the model in `directory`, as `transformers` saves it, to `output`.
pub fn convert(
    directory: &Path,
    output: &Path,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<(), ConvertError> {
    let (config, metadata) = read_metadata(directory)?;
    let mut sources = weights::list_tensors(directory)?;
    // Older files store these, though they are derived from the configuration.
    sources.retain(|tensor| !tensor.name.ends_with("rotary_emb.inv_freq"));
    let sources = split_fused_tensors(sources)?;
    let mut tensors = Vec::new();
    for tensor in &sources {
        let name = get_gguf_name(&tensor.name)
            .ok_or_else(|| ConvertError::Unsupported(format!("the tensor {}", tensor.name)))?;
        tensors.push(Tensor {
            name,
            shape: tensor.shape.iter().rev().copied().collect(),
        });
    }
    let divisors = config.compute_frequency_divisors();
    if let Some(divisors) = &divisors {
        tensors.push(Tensor {
            name: "rope_freqs.weight".to_owned(),
            shape: vec![divisors.len()],
        });
    }

    let io = ConvertError::io(output);
    let file = output.file_name().unwrap_or_default().to_string_lossy();
    let total = Some(sources.iter().map(|tensor| tensor.size_bytes).sum());
    let mut done = 0;
    let mut writer = File::create(output).map_err(&io)?;
    gguf::write_header(&mut writer, &metadata, tensors.iter()).map_err(&io)?;
    for (source, tensor) in sources.iter().zip(&tensors) {
        let mut values = source.read_values()?;
        if tensor.name.contains(".attn_q.") || tensor.name.contains(".attn_k.") {
            let row_count = source.shape.first().copied().unwrap_or(0);
            values = interleave_halves(&values, row_count, config.get_head_size() as usize)
                .ok_or_else(|| {
                    ConvertError::malformed(
                        &source.path,
                        format!(
                            "{} has a row count that is not a multiple of the head size",
                            source.name
                        ),
                    )
                })?;
        }
        tensor.write(&mut writer, &values).map_err(&io)?;
        done += source.size_bytes;
        progress(Progress {
            activity: Activity::Converting,
            file: &file,
            done,
            total,
        });
    }
    if let Some(divisors) = divisors {
        tensors[sources.len()]
            .write(&mut writer, &divisors)
            .map_err(&io)?;
    }
    Ok(())
}

/// Checks that the model is supported, from its configuration files alone.
pub(crate) fn check_support(directory: &Path) -> Result<(), ConvertError> {
    read_metadata(directory).map(drop)
}

fn read_metadata(directory: &Path) -> Result<(Config, Metadata), ConvertError> {
    let (config, architecture) = Config::read(directory)?;
    let mut metadata = Metadata::default();
    config.add_metadata(&architecture, &mut metadata);
    tokenizer::add_metadata(directory, config.vocab_size as usize, &mut metadata)?;
    Ok((config, metadata))
}

/// Granite 4 stores the gate projection and the up projection as one matrix, in that order.
fn split_fused_tensors(tensors: Vec<SourceTensor>) -> Result<Vec<SourceTensor>, ConvertError> {
    const FUSED_MODULE: &str = "shared_mlp.input_linear";
    let mut unfused = Vec::new();
    for tensor in tensors {
        if tensor.name.contains(FUSED_MODULE) {
            let names = ["mlp.gate_proj", "mlp.up_proj"]
                .map(|module| tensor.name.replace(FUSED_MODULE, module));
            unfused.extend(tensor.split_rows(names)?);
        } else {
            unfused.push(tensor);
        }
    }
    Ok(unfused)
}

fn get_gguf_name(name: &str) -> Option<String> {
    let (module, parameter) = name.rsplit_once('.')?;
    let Some(in_layer) = module.strip_prefix("model.layers.") else {
        let module = match module {
            "model.embed_tokens" => "token_embd",
            "model.norm" => "output_norm",
            "lm_head" => "output",
            _ => return None,
        };
        return Some(format!("{module}.{parameter}"));
    };
    let (layer, module) = in_layer.split_once('.')?;
    let module = match module {
        "input_layernorm" => "attn_norm",
        "self_attn.q_proj" => "attn_q",
        "self_attn.k_proj" => "attn_k",
        "self_attn.v_proj" => "attn_v",
        "self_attn.o_proj" => "attn_output",
        "post_attention_layernorm" => "ffn_norm",
        "mlp.gate_proj" => "ffn_gate",
        "mlp.up_proj" => "ffn_up",
        "mlp.down_proj" | "shared_mlp.output_linear" => "ffn_down",
        _ => return None,
    };
    Some(format!("blk.{layer}.{module}.{parameter}"))
}

/// `transformers` rotates row `i` of a head with row `i + head_size / 2`, and llama.cpp with its
/// neighbour.
fn interleave_halves(values: &[f32], row_count: usize, head_size: usize) -> Option<Vec<f32>> {
    if values.is_empty() || row_count == 0 || !row_count.is_multiple_of(head_size) {
        return None;
    }
    let row_length = values.len() / row_count;
    let mut interleaved = Vec::with_capacity(values.len());
    for head in values.chunks(head_size * row_length) {
        let (first, second) = head.split_at(head.len() / 2);
        for (first, second) in first.chunks(row_length).zip(second.chunks(row_length)) {
            interleaved.extend_from_slice(first);
            interleaved.extend_from_slice(second);
        }
    }
    Some(interleaved)
}
