//! `--model`, and loading the model that it names.

use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use maskwright_extract::{Settings, resolve_model};
use maskwright_llama::{Model, system_info};
use maskwright_model_store::{Activity, Catalogue, Progress};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = None)]
pub struct ModelFlag {
    /// A GGUF file, a name that `decode pull` lists, an Ollama model, or a Hugging Face repository
    /// [default: granite-350m]
    #[arg(long, short, value_hint = clap::ValueHint::FilePath)]
    pub model: Option<String>,
}

impl ModelFlag {
    /// The flag's value, or the default model's name.
    pub fn get_name(&self) -> String {
        self.model
            .clone()
            .unwrap_or_else(|| Catalogue::load_embedded().default)
    }

    /// The local GGUF, which is downloaded unless it is cached.
    pub fn resolve(&self) -> Result<PathBuf> {
        let mut display = DownloadProgress::default();
        Ok(resolve_model(self.model.as_deref(), &mut |progress| {
            display.update(progress)
        })?)
    }
}

/// One bar for each file that is downloaded or converted.
#[derive(Default)]
struct DownloadProgress(Option<(Activity, String, ProgressBar)>);

impl DownloadProgress {
    fn update(&mut self, progress: Progress<'_>) {
        self.0
            .take_if(|(activity, file, _)| *activity != progress.activity || file != progress.file);
        let (_, _, bar) = self.0.get_or_insert_with(|| {
            match progress.activity {
                Activity::Downloading => notice!("Downloading {}", progress.file),
                Activity::Converting => notice!("Converting {}", progress.file),
            }
            let template = "{wide_bar} {bytes}/{total_bytes}  {bytes_per_sec}  {eta} left";
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            let bar = ProgressBar::no_length().with_style(style);
            let bar = bar.with_finish(ProgressFinish::AndClear);
            (progress.activity, progress.file.to_owned(), bar)
        });
        if let Some(total) = progress.total {
            bar.set_length(total);
        }
        bar.set_position(progress.done);
    }
}

/// Loads a GGUF, and warns if this build cannot use the processor's SIMD instructions.
pub fn load_model(path: &Path, settings: &Settings) -> Result<Model> {
    if lacks_simd() {
        notice!(
            "decode: this build does not use the processor's AVX2 and will be slow; \
             rebuild it with RUSTFLAGS=\"-C target-cpu=native\""
        );
    }
    Ok(Model::load(path, settings.get_model_options())?)
}

/// `SOURCE_DATE_EPOCH` or cross-compiling makes llama.cpp silently omit SIMD.
fn lacks_simd() -> bool {
    #[cfg(target_arch = "x86_64")]
    let has_avx2 = is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    let has_avx2 = false;
    has_avx2 && !system_info().cpu_features.iter().any(|name| name == "AVX2")
}
