//! Borrows the memory of a NumPy array, a CPU tensor or any other buffer, for the duration of one
//! call.
//!
//! PyO3's own `PyBuffer` allocates and attaches to the interpreter once more, which is measurable in
//! a step of a few hundred nanoseconds.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::slice::{self, ChunksExactMut};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::{ffi, intern};

/// The `struct` module's format characters that may denote a 32-bit integer.
const INTEGER_CODES: &[u8] = b"iIlL";

/// Lends a writable row of 32-bit integers to `fill`, which must not run Python code.
#[inline]
pub fn with_words<R>(array: &Bound<PyAny>, fill: impl FnOnce(&mut [u32]) -> R) -> PyResult<R> {
    let expected = "the mask must be one writable, contiguous row of int32";
    with_items(
        array,
        ffi::PyBUF_WRITABLE,
        INTEGER_CODES,
        expected,
        |items, length, row_length| {
            // SAFETY: `with_items` lends `length` aligned, writable items, and nothing else runs meanwhile.
            (length == row_length)
                .then(|| fill(unsafe { slice::from_raw_parts_mut(items, length) }))
        },
    )
}

/// Lends the rows of a writable matrix of 32-bit integers to `fill`, which must not run Python code.
pub fn with_word_rows<R>(
    array: &Bound<PyAny>,
    fill: impl FnOnce(ChunksExactMut<u32>) -> R,
) -> PyResult<R> {
    let expected = "the bitmask must be a writable, contiguous matrix of int32";
    with_items(
        array,
        ffi::PyBUF_WRITABLE,
        INTEGER_CODES,
        expected,
        |items, length, row_length| {
            // SAFETY: `with_items` lends `length` aligned, writable items, and nothing else runs meanwhile.
            let words = unsafe { slice::from_raw_parts_mut(items, length) };
            Some(fill(words.chunks_exact_mut(row_length)))
        },
    )
}

/// Lends a row of 32-bit floats to `read`, which must not run Python code.
pub fn with_floats<R>(array: &Bound<PyAny>, read: impl FnOnce(&[f32]) -> R) -> PyResult<R> {
    let expected = "the logits must be one contiguous row of float32";
    with_items(array, 0, b"f", expected, |items, length, row_length| {
        // SAFETY: `with_items` lends `length` aligned items, and nothing else runs meanwhile.
        (length == row_length).then(|| read(unsafe { slice::from_raw_parts(items, length) }))
    })
}

/// Releases the buffer, also when the borrower panics. A view must not move while it is filled.
struct BufferGuard<'a>(&'a mut ffi::Py_buffer);

impl Drop for BufferGuard<'_> {
    fn drop(&mut self) {
        // SAFETY: the view was filled by `PyObject_GetBuffer`, and the thread is still attached.
        unsafe { ffi::PyBuffer_Release(self.0) }
    }
}

/// `codes` are the `struct` module's format characters that may denote `T`. `borrow` receives the
/// items, their count and the length of a row, and returns `None` to reject that shape.
#[inline]
fn with_items<T, R>(
    array: &Bound<PyAny>,
    flags: i32,
    codes: &[u8],
    expected: &'static str,
    borrow: impl FnOnce(*mut T, usize, usize) -> Option<R>,
) -> PyResult<R> {
    let mut view = MaybeUninit::uninit();
    let flags = flags | ffi::PyBUF_FORMAT | ffi::PyBUF_C_CONTIGUOUS;
    // SAFETY: `array` proves that the thread is attached. On success the call has filled the view,
    // with a format string and `ndim` extents since the flags ask for them.
    let (view, format, last_extent) = unsafe {
        if ffi::PyObject_GetBuffer(array.as_ptr(), view.as_mut_ptr(), flags) != 0 {
            let shared = convert_tensor(array, expected)?;
            return with_items(&shared, flags, codes, expected, borrow);
        }
        let view = BufferGuard(view.assume_init_mut());
        let format = CStr::from_ptr(view.0.format).to_bytes();
        let last_extent = (view.0.ndim > 0).then(|| *view.0.shape.add(view.0.ndim as usize - 1));
        (view, format, last_extent)
    };

    let is_native = match format {
        [code] | [b'@' | b'=', code] => codes.contains(code),
        [b'<', code] => cfg!(target_endian = "little") && codes.contains(code),
        _ => false,
    };
    let size = size_of::<T>().cast_signed();
    let (items, length) = (view.0.buf.cast::<T>(), view.0.len / size);
    let is_valid = is_native && view.0.itemsize == size && !items.is_null() && items.is_aligned();
    last_extent
        .filter(|&row_length| is_valid && row_length > 0)
        .and_then(|row_length| borrow(items, length.cast_unsigned(), row_length.cast_unsigned()))
        .ok_or_else(|| PyTypeError::new_err(expected))
}

/// A NumPy array that shares the memory of a PyTorch tensor, which has no buffer protocol. Consumes
/// the pending exception of the failed buffer request.
#[cold]
fn convert_tensor<'py>(
    array: &Bound<'py, PyAny>,
    expected: &'static str,
) -> PyResult<Bound<'py, PyAny>> {
    let py = array.py();
    let mut cause = PyErr::take(py);
    if let Ok(detach) = array.getattr(intern!(py, "detach")) {
        match detach
            .call0()
            .and_then(|tensor| tensor.call_method0(intern!(py, "numpy")))
        {
            Ok(shared) if !shared.hasattr(intern!(py, "detach"))? => return Ok(shared),
            other => cause = other.err(),
        }
    }
    let error = PyTypeError::new_err(expected);
    error.set_cause(py, cause);
    Err(error)
}
