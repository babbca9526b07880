//! `tokenizer.json` and its settings, as GGUF metadata.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use maskwright_core::tokenizer_json::{self, TokenEntry, TokenEntryKind, TokenizerJsonError};
use maskwright_llama::gguf::{Metadata, Value, token_type};
use serde_json::Value as Json;

use super::json::read_json;
use crate::ConvertError;

const LLAMA_3_SPLIT_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

pub(super) fn add_metadata(
    directory: &Path,
    vocabulary_size: usize,
    metadata: &mut Metadata,
) -> Result<(), ConvertError> {
    let path = directory.join("tokenizer.json");
    let wrap_error = |error| match error {
        TokenizerJsonError::Read(error) => ConvertError::io(&path)(error),
        error => ConvertError::malformed(&path, error),
    };
    let tokenizer = tokenizer_json::read_file(&path).map_err(wrap_error)?;
    let settings = read_json(&directory.join("tokenizer_config.json"))?;
    let model = &tokenizer["model"];
    if model["type"] != "BPE" {
        return Err(ConvertError::Unsupported(format!(
            "a tokenizer of type {}",
            model["type"]
        )));
    }
    let entries = tokenizer_json::list_tokens(&tokenizer, vocabulary_size).map_err(wrap_error)?;
    let (tokens, mut types): (Vec<_>, Vec<_>) = (0..vocabulary_size)
        .map(|id| match entries.get(id).copied().flatten() {
            Some(entry) => (entry.text.to_owned(), get_token_type(entry)),
            None => (format!("[PAD{id}]"), token_type::UNUSED),
        })
        .unzip();
    let merges = list_merges(model)
        .ok_or_else(|| ConvertError::malformed(&path, "its merges are not pairs"))?;
    let ids: HashMap<&str, usize> = tokens
        .iter()
        .enumerate()
        .map(|(id, token)| (token.as_str(), id))
        .collect();

    if model["byte_fallback"] == true {
        for byte in 0..=255 {
            let text = format!("<0x{byte:02X}>");
            let id = ids.get(text.as_str()).ok_or_else(|| {
                ConvertError::malformed(
                    &path,
                    format!("byte_fallback is set, but {text} is missing"),
                )
            })?;
            types[*id] = token_type::BYTE;
        }
        // llama.cpp applies the merge with the highest score first.
        let mut scores = vec![-1e9; vocabulary_size];
        for (rank, (left, right)) in merges.iter().enumerate().rev() {
            if let Some(&id) = ids.get(format!("{left}{right}").as_str()) {
                scores[id] = -(rank as f32);
            }
        }
        metadata.add("tokenizer.ggml.model", Value::String("llama".to_owned()));
        metadata.add("tokenizer.ggml.scores", Value::F32s(scores));
        if let Some(adds_prefix) = settings["add_prefix_space"].as_bool() {
            metadata.add("tokenizer.ggml.add_space_prefix", Value::Bool(adds_prefix));
        }
    } else {
        let pre_tokenizer = identify_pre_tokenizer(&tokenizer).ok_or_else(|| {
            ConvertError::Unsupported("this tokenizer's pre_tokenizer".to_owned())
        })?;
        let merges = merges
            .iter()
            .map(|(left, right)| format!("{left} {right}"))
            .collect();
        metadata.add("tokenizer.ggml.model", Value::String("gpt2".to_owned()));
        metadata.add(
            "tokenizer.ggml.pre",
            Value::String(pre_tokenizer.to_owned()),
        );
        metadata.add("tokenizer.ggml.merges", Value::Strings(merges));
    }

    let get_token_text = |key: &str| settings[key].as_str().or(settings[key]["content"].as_str());
    for (key, role) in [
        ("bos_token", "bos"),
        ("eos_token", "eos"),
        ("unk_token", "unknown"),
        ("pad_token", "padding"),
    ] {
        if let Some(&id) = get_token_text(key).and_then(|text| ids.get(text)) {
            metadata.add(
                format!("tokenizer.ggml.{role}_token_id"),
                Value::U32(id as u32),
            );
        }
    }
    let starts_with_bos = |step: &Json| {
        get_token_text("bos_token")
            .is_some_and(|bos| step["single"][0]["SpecialToken"]["id"] == bos)
    };
    let adds_bos = settings["add_bos_token"] == true
        || get_steps(&tokenizer["post_processor"], "processors")
            .iter()
            .any(starts_with_bos);
    metadata.add("tokenizer.ggml.add_bos_token", Value::Bool(adds_bos));
    if let Some(template) = read_chat_template(directory, &settings) {
        metadata.add("tokenizer.chat_template", Value::String(template));
    }
    metadata.add("tokenizer.ggml.tokens", Value::Strings(tokens));
    metadata.add("tokenizer.ggml.token_type", Value::I32s(types));
    Ok(())
}

fn get_token_type(TokenEntry { text, kind }: TokenEntry<'_>) -> i32 {
    match kind {
        TokenEntryKind::Model | TokenEntryKind::Unknown => token_type::NORMAL,
        TokenEntryKind::Special => token_type::CONTROL,
        TokenEntryKind::Added if text.starts_with("<|") && text.ends_with("|>") => {
            token_type::CONTROL
        }
        TokenEntryKind::Added => token_type::ADDED,
    }
}

fn list_merges(model: &Json) -> Option<Vec<(&str, &str)>> {
    let merges = model["merges"].as_array()?.iter();
    merges
        .map(|merge| match merge.as_str() {
            Some(pair) => pair.split_once(' '),
            None => merge[0].as_str().zip(merge[1].as_str()),
        })
        .collect()
}

/// The steps of a stage that is either one step or a sequence under `key`.
fn get_steps<'a>(stage: &'a Json, key: &str) -> &'a [Json] {
    stage[key]
        .as_array()
        .map_or(std::slice::from_ref(stage), Vec::as_slice)
}

/// llama.cpp's name for the pre-tokenizer.
fn identify_pre_tokenizer(tokenizer: &Json) -> Option<&'static str> {
    let (last, before) = get_steps(&tokenizer["pre_tokenizer"], "pretokenizers").split_last()?;
    if !tokenizer["normalizer"].is_null()
        || last["type"] != "ByteLevel"
        || last["add_prefix_space"] == true
    {
        return None;
    }
    match (before, last["use_regex"] != false) {
        ([], true) => Some("gpt-2"),
        ([digits], true) if digits["individual_digits"] == true => Some("smollm"),
        ([split], false) if split["pattern"]["Regex"] == LLAMA_3_SPLIT_PATTERN => {
            // The two differ in whether a word that is a token bypasses the merges.
            let always_merges = tokenizer["model"]["ignore_merges"] == false;
            Some(if always_merges { "dbrx" } else { "llama-bpe" })
        }
        _ => None,
    }
}

fn read_chat_template(directory: &Path, settings: &Json) -> Option<String> {
    fs::read_to_string(directory.join("chat_template.jinja"))
        .ok()
        .or_else(|| {
            let template = &settings["chat_template"];
            let default = || {
                template
                    .as_array()?
                    .iter()
                    .find(|named| named["name"] == "default")?["template"]
                    .as_str()
            };
            template.as_str().or_else(default).map(str::to_owned)
        })
}
