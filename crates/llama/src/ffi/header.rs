//! Reads a GGUF's header, without loading the model.
//!
//! `llama-cpp-2`'s `GgufContext` gives only the tensor count, and a loaded model omits arrays from
//! its metadata.

use std::collections::HashMap;
use std::ffi::CString;
use std::path::Path;
use std::{ptr, slice};

use llama_cpp_sys_2 as sys;

use super::runtime;

pub(crate) struct TensorInfo {
    pub name: String,
    pub byte_count: u64,
    pub data_type: sys::ggml_type,
}

/// It is empty if the file cannot be read, which loading then reports.
#[derive(Default)]
pub(crate) struct Header {
    /// Those of all shards.
    pub tensors: Vec<TensorInfo>,
    /// The integers and Booleans under `<architecture>.`, by the rest of the key. A scalar is one item.
    pub hyperparameters: HashMap<String, Vec<u64>>,
    pub token_count: u64,
    shard_count: u64,
}

impl Header {
    /// `path` is an unsplit GGUF, or the first shard.
    pub fn read(path: &Path) -> Header {
        let mut header = Header::read_shard(path).unwrap_or_default();
        let count = header.shard_count;
        let format_suffix = |index| format!("-{index:05}-of-{count:05}.gguf");
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(stem) = name.strip_suffix(&format_suffix(1)) {
            let paths = (2..=count)
                .map(|index| path.with_file_name(stem.to_owned() + &format_suffix(index)));
            let shards = paths.map_while(|path| Header::read_shard(&path));
            header
                .tensors
                .extend(shards.flat_map(|shard| shard.tensors));
        }
        header
    }

    /// The scalar at `key`.
    pub fn get_value(&self, key: &str) -> Option<u64> {
        self.get_layer_value(key, 0)
    }

    /// The value of `key` for `layer`. A scalar applies to every layer.
    pub fn get_layer_value(&self, key: &str, layer: u64) -> Option<u64> {
        match &self.hyperparameters.get(key)?[..] {
            [scalar] => Some(*scalar),
            values => values.get(layer as usize).copied(),
        }
    }

    fn read_shard(path: &Path) -> Option<Header> {
        let path = CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
        let params = sys::gguf_init_params {
            no_alloc: true,
            ctx: ptr::null_mut(),
        };
        runtime::prepare_call();
        // SAFETY: the context is read only while it is live, at indices that it has, and each value
        // only as the type that it has.
        unsafe {
            let context = sys::gguf_init_from_file(path.as_ptr(), params);
            if context.is_null() {
                return None;
            }
            let tensors = (0..sys::gguf_get_n_tensors(context)).map(|index| TensorInfo {
                name: runtime::copy_c_string(sys::gguf_get_tensor_name(context, index)),
                byte_count: sys::gguf_get_tensor_size(context, index) as u64,
                data_type: sys::gguf_get_tensor_type(context, index),
            });
            let mut header = Header {
                tensors: tensors.collect(),
                ..Header::default()
            };
            let (mut prefix, mut integers) = (String::new(), HashMap::new());
            for index in 0..sys::gguf_get_n_kv(context) {
                let key = runtime::copy_c_string(sys::gguf_get_key(context, index));
                match (&*key, sys::gguf_get_kv_type(context, index)) {
                    ("general.architecture", sys::GGUF_TYPE_STRING) => {
                        prefix =
                            runtime::copy_c_string(sys::gguf_get_val_str(context, index)) + ".";
                    }
                    ("tokenizer.ggml.tokens", sys::GGUF_TYPE_ARRAY) => {
                        header.token_count = sys::gguf_get_arr_n(context, index) as u64;
                    }
                    _ => integers.extend(read_integers(context, index).map(|values| (key, values))),
                }
            }
            sys::gguf_free(context);
            header.shard_count = integers
                .get("split.count")
                .and_then(|it| it.first().copied())
                .unwrap_or(1);
            header.hyperparameters = (integers.into_iter())
                .filter_map(|(key, values)| Some((key.strip_prefix(&prefix)?.to_owned(), values)))
                .collect();
            Some(header)
        }
    }
}

/// `None` unless the value is an integer of at most 32 bits, a Boolean, or an array of those.
///
/// # Safety
/// `context` is live and has a key at `index`.
unsafe fn read_integers(context: *const sys::gguf_context, index: i64) -> Option<Vec<u64>> {
    // SAFETY: the data has `count` items of `item_size` bytes.
    unsafe {
        let value_type = sys::gguf_get_kv_type(context, index);
        let is_array = value_type == sys::GGUF_TYPE_ARRAY;
        let (item_type, count) = match is_array {
            true => (
                sys::gguf_get_arr_type(context, index),
                sys::gguf_get_arr_n(context, index),
            ),
            false => (value_type, 1),
        };
        let item_size = match item_type {
            _ if count == 0 => return None,
            sys::GGUF_TYPE_BOOL => 1,
            sys::GGUF_TYPE_UINT16 => 2,
            sys::GGUF_TYPE_UINT32 | sys::GGUF_TYPE_INT32 => 4,
            _ => return None,
        };
        let data = match is_array {
            true => sys::gguf_get_arr_data(context, index),
            false => sys::gguf_get_val_data(context, index),
        };
        let items = slice::from_raw_parts(data.cast::<u8>(), count * item_size).chunks(item_size);
        let decode = |bytes: &[u8]| {
            (bytes.iter().rev()).fold(0, |value, &byte| value << 8 | u64::from(byte))
        };
        Some(items.map(decode).collect())
    }
}
