//! Initialises llama.cpp, and captures its errors.
//!
//! llama.cpp gives the reason for a failure only in its log, which is captured and never printed.
//! `llama-cpp-2` can only discard the log or forward it to `tracing`. Its `LlamaBackend` is not used
//! either: a process can have only one, so the host program's `LlamaBackend::init` would fail.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use llama_cpp_sys_2 as sys;

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Initialises llama.cpp on the first call, and clears this thread's captured error.
pub(super) fn prepare_call() {
    static INITIALIZE: Once = Once::new();
    // SAFETY: the callbacks have the right signatures, and ignore their data pointers.
    // `llama_backend_init` is idempotent, so the host program may call it too.
    INITIALIZE.call_once(|| unsafe {
        sys::llama_log_set(Some(capture_log), ptr::null_mut());
        sys::ggml_set_abort_callback(Some(exit_on_abort));
        sys::llama_backend_init();
    });
    FIRST_ERROR.set(None);
}

/// The first error since [`prepare_call`]. Later errors only report that its callers failed.
pub(super) fn take_error() -> String {
    FIRST_ERROR
        .take()
        .unwrap_or_else(|| "no reason given".to_owned())
}

/// Held while a context is created or a model is loaded onto a GPU. llama.cpp initialises a device
/// on first use, and its Vulkan back end gives a second thread a half-initialised one.
pub(super) fn lock_creation() -> MutexGuard<'static, ()> {
    static CREATION: Mutex<()> = Mutex::new(());
    CREATION.lock().unwrap_or_else(PoisonError::into_inner)
}

unsafe extern "C" fn capture_log(level: sys::ggml_log_level, line: *const c_char, _: *mut c_void) {
    if level != sys::GGML_LOG_LEVEL_ERROR {
        return;
    }
    // SAFETY: llama.cpp logs C strings.
    let line = unsafe { copy_c_string(line) };
    let message = match line.split_once(": ") {
        Some((function, message)) if !function.contains(' ') => message,
        _ => &line,
    };
    let message = message.trim().trim_start_matches("error loading model: ");
    // The thread-local is gone while the thread exits.
    let _ = FIRST_ERROR.try_with(|first| {
        first.borrow_mut().get_or_insert_with(|| message.to_owned());
    });
}

unsafe extern "C" {
    fn _exit(status: std::ffi::c_int) -> !;
}

/// llama.cpp aborts on a GPU failure and on some malformed models, and cannot be unwound. This
/// exits with a message, instead of an abort that starts a debugger.
unsafe extern "C" fn exit_on_abort(assertion: *const c_char) {
    // SAFETY: llama.cpp passes a C string.
    let assertion = unsafe { copy_c_string(assertion) };
    let assertion = assertion
        .rsplit_once("/llama.cpp/")
        .map_or(&*assertion, |(_, short)| short);
    let logged_error = FIRST_ERROR.try_with(RefCell::take).ok().flatten();
    eprintln!("error: {}", describe_abort(logged_error, assertion));
    // SAFETY: it takes any status. `exit` would destroy static objects under other contexts' threads.
    unsafe { _exit(2) }
}

/// A GPU back end logs its reason, such as `CUDA error: out of memory`, and then aborts.
fn describe_abort(logged_error: Option<String>, assertion: &str) -> String {
    let is_in_backend = ["ggml-cuda", "ggml-vulkan", "ggml-metal"]
        .iter()
        .any(|it| assertion.contains(it));
    match (logged_error, is_in_backend) {
        (Some(reason), true) => {
            format!("the GPU failed: {reason}; try fewer --gpu-layers or a lower --parallel")
        }
        (None, true) => format!("the GPU back end failed ({assertion}); --gpu-layers 0 avoids it"),
        (_, false) => format!("llama.cpp cannot continue; the model may be damaged ({assertion})"),
    }
}

/// # Safety
/// `text` is null or a C string.
pub(super) unsafe fn copy_c_string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: by this function's contract.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cuda_abort_gives_the_logged_reason() {
        prepare_call();
        for line in [c"CUDA error: out of memory\n", c"  current device: 0\n"] {
            // SAFETY: the line is a C string.
            unsafe { capture_log(sys::GGML_LOG_LEVEL_ERROR, line.as_ptr(), ptr::null_mut()) };
        }
        let assertion = "ggml/src/ggml-cuda/ggml-cuda.cu:109: CUDA error";
        let message = describe_abort(FIRST_ERROR.take(), assertion);
        assert!(message.contains("CUDA error: out of memory") && !message.contains("damaged"));
    }
}
