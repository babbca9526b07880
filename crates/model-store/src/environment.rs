//! The directories and the login that Hugging Face's clients and Ollama use.

use std::path::PathBuf;
use std::{env, fs};

pub(crate) fn get_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn is_variable_true(name: &str) -> bool {
    get_variable(name)
        .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// Expands a leading `~`, as Hugging Face's clients do.
pub(crate) fn get_path_variable(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|path| !path.is_empty())?);
    match path.strip_prefix("~") {
        Ok(rest) => Some(dirs::home_dir()?.join(rest)),
        Err(_) => Some(path),
    }
}

/// It is under `~/.cache` on every operating system.
fn get_hub_home() -> Option<PathBuf> {
    get_path_variable("HF_HOME").or_else(|| {
        let cache =
            get_path_variable("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        Some(cache?.join("huggingface"))
    })
}

pub(crate) fn get_hub_cache() -> Option<PathBuf> {
    get_path_variable("HF_HUB_CACHE")
        .or_else(|| get_path_variable("HUGGINGFACE_HUB_CACHE"))
        .or_else(|| Some(get_hub_home()?.join("hub")))
}

/// `HF_TOKEN`, or else the token that `hf auth login` saved.
pub(crate) fn read_token() -> Option<String> {
    let read_saved_token = || {
        let path =
            get_path_variable("HF_TOKEN_PATH").or_else(|| Some(get_hub_home()?.join("token")));
        fs::read_to_string(path.filter(|_| !is_variable_true("HF_HUB_DISABLE_IMPLICIT_TOKEN"))?)
            .ok()
    };
    let token = get_variable("HF_TOKEN").or_else(read_saved_token)?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// `OLLAMA_MODELS`, or else the user's directory and that of Ollama's Linux service.
pub(crate) fn list_ollama_directories() -> Vec<PathBuf> {
    if let Some(directory) = get_path_variable("OLLAMA_MODELS") {
        return vec![directory];
    }
    let homes = dirs::home_dir()
        .into_iter()
        .chain(["/usr/share/ollama".into()]);
    homes.map(|home| home.join(".ollama/models")).collect()
}
