//! Keeps native code safe across interpreter exit and `fork`.
//!
//! `exit` destroys llama.cpp's static objects, and `fork` copies locks that other threads hold. So
//! all work without the GIL runs in a [`NativeSection`], and both events wait until there is none.
//! The counters are atomics and not a lock, so that a forked child can reset them.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{process, thread};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

/// How often a call that waits for another thread checks for Ctrl-C.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

static SECTION_COUNT: AtomicUsize = AtomicUsize::new(0);
/// The exits and forks in progress. No section starts while this is positive.
static PAUSE_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Delays exit and `fork` while it exists. Its thread must not wait for the GIL, for Python code or
/// for another section to start.
pub struct NativeSection(());

impl NativeSection {
    pub fn enter() -> NativeSection {
        acquire_section();
        NativeSection(())
    }
}

impl Drop for NativeSection {
    fn drop(&mut self) {
        SECTION_COUNT.fetch_sub(1, SeqCst);
    }
}

fn acquire_section() {
    loop {
        SECTION_COUNT.fetch_add(1, SeqCst);
        if PAUSE_COUNT.load(SeqCst) == 0 {
            return;
        }
        SECTION_COUNT.fetch_sub(1, SeqCst);
        while PAUSE_COUNT.load(SeqCst) > 0 {
            thread::sleep(POLL_INTERVAL);
        }
    }
}

/// Lets exit and `fork` proceed while `wait` blocks. The calling thread must be in a section.
pub fn suspend_section<T>(wait: impl FnOnce() -> T) -> T {
    SECTION_COUNT.fetch_sub(1, SeqCst);
    let result = wait();
    acquire_section();
    result
}

/// Runs `work` without the GIL, in a section.
pub fn run_detached<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| {
        let _section = NativeSection::enter();
        work()
    })
}

#[pyfunction]
fn pause_sections() {
    PAUSE_COUNT.fetch_add(1, SeqCst);
    while SECTION_COUNT.load(SeqCst) > 0 {
        thread::sleep(POLL_INTERVAL);
    }
    maskwright_llama::wait_for_background_work();
}

#[pyfunction]
fn resume_sections() {
    // The hooks may have been registered during a fork, after its `before` hooks ran.
    let _ = PAUSE_COUNT.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

#[pyfunction]
fn reset_sections() {
    SECTION_COUNT.store(0, SeqCst);
    PAUSE_COUNT.store(0, SeqCst);
}

/// Makes exit and `os.fork` wait for the sections.
pub fn register_hooks(py: Python) -> PyResult<()> {
    extern "C" fn pause_at_exit() {
        pause_sections();
    }
    // This runs after the handlers of the `atexit` module, which may still extract.
    // SAFETY: the thread is attached, and the handler calls no Python API.
    if unsafe { pyo3::ffi::Py_AtExit(Some(pause_at_exit)) } != 0 {
        let message = "cannot register an exit handler: the table of Py_AtExit is full";
        return Err(PyRuntimeError::new_err(message));
    }
    if cfg!(unix) {
        let hooks = [
            ("before", wrap_pyfunction!(pause_sections, py)?),
            ("after_in_parent", wrap_pyfunction!(resume_sections, py)?),
            ("after_in_child", wrap_pyfunction!(reset_sections, py)?),
        ];
        let os = py.import("os")?;
        os.call_method("register_at_fork", (), Some(&hooks.into_py_dict(py)?))?;
    }
    Ok(())
}

/// A value that depends on threads of the process that created it. A forked child has none of those
/// threads, so there the value is inaccessible, and it is leaked because its destructor could block.
pub struct ProcessLocal<T> {
    process_id: u32,
    value: ManuallyDrop<T>,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> ProcessLocal<T> {
        ProcessLocal {
            process_id: process::id(),
            value: ManuallyDrop::new(value),
        }
    }

    /// `None` in a forked child.
    pub fn get(&self) -> Option<&T> {
        (self.process_id == process::id()).then_some(&self.value)
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
