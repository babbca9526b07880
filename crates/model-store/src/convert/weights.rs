//! Lists the tensors in a model's safetensors files, and reads them one at a time.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use maskwright_llama::gguf::FloatType;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::ConvertError;

/// A file starts with the length of its JSON header, as a little-endian `u64`.
const LENGTH_PREFIX_BYTES: u64 = 8;

/// The location and type of a tensor in a safetensors file.
pub(super) struct SourceTensor {
    pub name: String,
    /// The row length is the last dimension.
    pub shape: Vec<usize>,
    pub size_bytes: u64,
    pub path: PathBuf,
    float_type: FloatType,
    offset: u64,
}

impl SourceTensor {
    pub fn read_values(&self) -> Result<Vec<f32>, ConvertError> {
        let read = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(self.offset))?;
            let mut bytes = vec![0; self.size_bytes as usize];
            file.read_exact(&mut bytes)?;
            Ok(self.float_type.decode(&bytes))
        };
        read().map_err(ConvertError::io(&self.path))
    }

    /// The first and the second half of the rows, as tensors with `names`.
    pub fn split_rows(self, names: [String; 2]) -> Result<[SourceTensor; 2], ConvertError> {
        let Some(row_count) = self.shape.first().filter(|count| count.is_multiple_of(2)) else {
            let reason = format!(
                "{} has the shape {:?}; expected an even row count",
                self.name, self.shape
            );
            return Err(ConvertError::malformed(&self.path, reason));
        };
        let size_bytes = self.size_bytes / 2;
        let create_half = |name, offset| SourceTensor {
            name,
            shape: [&[row_count / 2], &self.shape[1..]].concat(),
            size_bytes,
            path: self.path.clone(),
            float_type: self.float_type,
            offset,
        };
        let [first, second] = names;
        Ok([
            create_half(first, self.offset),
            create_half(second, self.offset + size_bytes),
        ])
    }
}

/// Whether `path`, relative to a model's directory, is `model.safetensors` or a shard of it. A copy
/// in another precision, such as `model.fp16.safetensors`, is not.
pub(crate) fn is_weights_file(path: &str) -> bool {
    let shard_suffix = path
        .strip_prefix("model")
        .and_then(|rest| rest.strip_suffix(".safetensors"));
    shard_suffix.is_some_and(|suffix| {
        // Shards are named `model-00001-of-00002` or `model.safetensors-00001-of-00002`.
        let mut rest = suffix.trim_start_matches(".safetensors").chars();
        rest.all(|c| c.is_ascii_digit() || "-of".contains(c))
    })
}

/// The tensors of all weights files in `directory`, sorted by name.
pub(super) fn list_tensors(directory: &Path) -> Result<Vec<SourceTensor>, ConvertError> {
    let mut tensors = Vec::new();
    for entry in fs::read_dir(directory).map_err(ConvertError::io(directory))? {
        let entry = entry.map_err(ConvertError::io(directory))?;
        if is_weights_file(&entry.file_name().to_string_lossy()) {
            tensors.extend(list_file_tensors(&entry.path())?);
        }
    }
    if tensors.is_empty() {
        return Err(ConvertError::malformed(
            directory,
            "there is no model.safetensors",
        ));
    }
    tensors.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(pair) = tensors.windows(2).find(|pair| pair[0].name == pair[1].name) {
        let reason = format!("two files contain the tensor {}", pair[0].name);
        return Err(ConvertError::malformed(directory, reason));
    }
    Ok(tensors)
}

fn list_file_tensors(path: &Path) -> Result<Vec<SourceTensor>, ConvertError> {
    let (header, data_offset) = read_header(path)?;
    let locate_tensor = |(name, info): (String, &TensorInfo)| {
        let float_type = match info.dtype {
            Dtype::F32 => FloatType::F32,
            Dtype::F16 => FloatType::F16,
            Dtype::BF16 => FloatType::Bf16,
            other => {
                return Err(ConvertError::Unsupported(format!(
                    "weights of type {other}"
                )));
            }
        };
        let (start, end) = info.data_offsets;
        Ok(SourceTensor {
            name,
            shape: info.shape.clone(),
            size_bytes: (end - start) as u64,
            path: path.to_owned(),
            float_type,
            offset: data_offset + start as u64,
        })
    };
    header.tensors().into_iter().map(locate_tensor).collect()
}

/// Returns the header and the file offset of the tensor data. Deserializing [`Metadata`] validates
/// every shape and offset. `SafeTensors::read_metadata` would need the whole file in memory.
fn read_header(path: &Path) -> Result<(Metadata, u64), ConvertError> {
    let io = ConvertError::io(path);
    let corrupt = |cause: &dyn std::fmt::Display| {
        ConvertError::malformed(path, format!("the file is truncated or corrupt: {cause}"))
    };
    let mut file = File::open(path).map_err(&io)?;
    let file_size = file.metadata().map_err(&io)?.len();
    let mut prefix = [0; LENGTH_PREFIX_BYTES as usize];
    file.read_exact(&mut prefix)
        .map_err(|error| corrupt(&error))?;
    let header_size = u64::from_le_bytes(prefix);
    let data_size = (file_size - LENGTH_PREFIX_BYTES)
        .checked_sub(header_size)
        .ok_or_else(|| corrupt(&"the header is longer than the file"))?;
    let mut json = Vec::new();
    file.take(header_size).read_to_end(&mut json).map_err(&io)?;
    let header: Metadata = serde_json::from_slice(&json).map_err(|error| corrupt(&error))?;
    if header.data_len() as u64 > data_size {
        let expected_size = header.data_len();
        return Err(corrupt(&format_args!(
            "expected {expected_size} bytes of tensor data, found {data_size}"
        )));
    }
    Ok((header, LENGTH_PREFIX_BYTES + header_size))
}
