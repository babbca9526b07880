//! A LoRA adapter for a tiny model.

use std::fs::File;
use std::io;
use std::path::Path;

use super::weights::HIDDEN_SIZE;
use crate::gguf::{self, Metadata, Tensor, Value};

const RANK: usize = 4;

/// A random adapter of one square matrix. The default fits a [`TinyModel`](super::TinyModel) with
/// attention.
#[derive(Clone, Copy, Debug)]
pub struct TinyAdapter {
    pub architecture: &'static str,
    /// The name of the matrix, without `.weight`.
    pub target: &'static str,
    /// The width of the range of the values, around 0.
    pub scale: f32,
    pub seed: u64,
}

impl Default for TinyAdapter {
    fn default() -> TinyAdapter {
        TinyAdapter {
            architecture: "llama",
            target: "blk.1.ffn_down",
            scale: 1.0,
            seed: 0,
        }
    }
}

impl TinyAdapter {
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut metadata = Metadata::default();
        for (key, value) in [
            ("general.type", "adapter"),
            ("general.architecture", self.architecture),
            ("adapter.type", "lora"),
        ] {
            metadata.add(key, Value::String(value.to_owned()));
        }
        let tensors =
            [("a", [HIDDEN_SIZE, RANK]), ("b", [RANK, HIDDEN_SIZE])].map(|(factor, shape)| {
                Tensor {
                    name: format!("{}.weight.lora_{factor}", self.target),
                    shape: shape.into(),
                }
            });
        let (mut file, mut random) = (File::create(path)?, fastrand::Rng::with_seed(self.seed));
        gguf::write_header(&mut file, &metadata, tensors.iter())?;
        tensors.iter().try_for_each(|tensor| {
            let values = (0..tensor.count_elements()).map(|_| (random.f32() - 0.5) * self.scale);
            tensor.write(&mut file, &Vec::from_iter(values))
        })
    }
}
