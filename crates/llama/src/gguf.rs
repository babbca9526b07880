//! Writes GGUF files, version 3: metadata, a table of tensors, then their data in the same order.

use std::io::{self, Write};

pub use crate::ffi::FloatType;
use crate::ffi::quantize_q8_0;

const ALIGNMENT: usize = 32;

/// A value of the metadata.
pub enum Value {
    U32(u32),
    F32(f32),
    Bool(bool),
    String(String),
    Strings(Vec<String>),
    I32s(Vec<i32>),
    F32s(Vec<f32>),
}

/// Keys and values, in the order in which they are written.
#[derive(Default)]
pub struct Metadata(Vec<(String, Value)>);

impl Metadata {
    pub fn add(&mut self, key: impl Into<String>, value: Value) {
        self.0.push((key.into(), value));
    }
}

/// The values of `tokenizer.ggml.token_type`.
pub mod token_type {
    pub const NORMAL: i32 = 1;
    pub const UNKNOWN: i32 = 2;
    pub const CONTROL: i32 = 3;
    pub const ADDED: i32 = 4;
    pub const UNUSED: i32 = 5;
    pub const BYTE: i32 = 6;
}

/// A tensor's entry in the table.
pub struct Tensor {
    pub name: String,
    /// The row length is the first dimension.
    pub shape: Vec<usize>,
}

impl Tensor {
    pub fn count_elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// Matrices are stored as Q8_0 if the row length is a multiple of 32, and all else as F32.
    fn is_quantized(&self) -> bool {
        self.shape.len() > 1 && self.shape[0].is_multiple_of(32)
    }

    fn get_size_bytes(&self) -> usize {
        if self.is_quantized() {
            self.count_elements() / 32 * 34
        } else {
            self.count_elements() * 4
        }
    }

    /// Writes `values` as the tensor's data, and then the padding. Panics if their count is wrong.
    pub fn write(&self, writer: &mut impl Write, values: &[f32]) -> io::Result<()> {
        assert_eq!(values.len(), self.count_elements());
        let mut bytes = if self.is_quantized() {
            quantize_q8_0(values)
        } else {
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect()
        };
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        writer.write_all(&bytes)
    }
}

/// Writes the metadata and the tensor table. The tensors' data must follow in the same order.
pub fn write_header<'a>(
    writer: &mut impl Write,
    metadata: &Metadata,
    tensors: impl ExactSizeIterator<Item = &'a Tensor>,
) -> io::Result<()> {
    const F32: u32 = 0;
    const Q8_0: u32 = 8;
    let mut header = HeaderBuffer(b"GGUF".to_vec());
    header
        .put_u32(3)
        .put_count(tensors.len())
        .put_count(metadata.0.len());
    for (key, value) in &metadata.0 {
        header.put_string(key).put_value(value);
    }
    let mut offset = 0;
    for tensor in tensors {
        header
            .put_string(&tensor.name)
            .put_u32(tensor.shape.len() as u32);
        for &length in &tensor.shape {
            header.put_count(length);
        }
        header
            .put_u32(if tensor.is_quantized() { Q8_0 } else { F32 })
            .put_count(offset);
        offset += tensor.get_size_bytes().next_multiple_of(ALIGNMENT);
    }
    header
        .0
        .resize(header.0.len().next_multiple_of(ALIGNMENT), 0);
    writer.write_all(&header.0)
}

struct HeaderBuffer(Vec<u8>);

impl HeaderBuffer {
    fn put_bytes(&mut self, bytes: &[u8]) -> &mut HeaderBuffer {
        self.0.extend_from_slice(bytes);
        self
    }

    fn put_u32(&mut self, value: u32) -> &mut HeaderBuffer {
        self.put_bytes(&value.to_le_bytes())
    }

    fn put_count(&mut self, count: usize) -> &mut HeaderBuffer {
        self.put_bytes(&(count as u64).to_le_bytes())
    }

    fn put_string(&mut self, text: &str) -> &mut HeaderBuffer {
        self.put_count(text.len()).put_bytes(text.as_bytes())
    }

    fn put_value(&mut self, value: &Value) -> &mut HeaderBuffer {
        const U32: u32 = 4;
        const I32: u32 = 5;
        const F32: u32 = 6;
        const BOOL: u32 = 7;
        const STRING: u32 = 8;
        const ARRAY: u32 = 9;
        match value {
            Value::U32(value) => self.put_u32(U32).put_u32(*value),
            Value::F32(value) => self.put_u32(F32).put_u32(value.to_bits()),
            Value::Bool(value) => self.put_u32(BOOL).put_bytes(&[u8::from(*value)]),
            Value::String(text) => self.put_u32(STRING).put_string(text),
            Value::Strings(items) => {
                let start = self.put_u32(ARRAY).put_u32(STRING).put_count(items.len());
                items
                    .iter()
                    .fold(start, |header, item| header.put_string(item))
            }
            Value::I32s(items) => {
                let start = self.put_u32(ARRAY).put_u32(I32).put_count(items.len());
                items
                    .iter()
                    .fold(start, |header, item| header.put_bytes(&item.to_le_bytes()))
            }
            Value::F32s(items) => {
                let start = self.put_u32(ARRAY).put_u32(F32).put_count(items.len());
                items
                    .iter()
                    .fold(start, |header, item| header.put_u32(item.to_bits()))
            }
        }
    }
}
