//! Resolves model names, and reports the available hardware.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use maskwright_extract::resolve_model;
use maskwright_model_store::Activity;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::error::{ModelError, OrRaise, log_warning};
use crate::process::{SIGNAL_INTERVAL, run_detached};

/// The local GGUF for a path, a catalogue name or a Hugging Face repository, downloaded unless cached.
/// None is the default model.
#[pyfunction]
#[pyo3(signature = (model=None))]
pub fn pull(py: Python, model: Option<PathBuf>) -> PyResult<PathBuf> {
    let model = model.map(|model| model.to_string_lossy().into_owned());

    // A download cannot be cancelled, so it runs on a thread that Ctrl-C detaches.
    let (sender, mut notices) = mpsc::channel();
    let download = thread::spawn(move || {
        let mut last = None;
        resolve_model(model.as_deref(), &mut |progress| {
            let notice = (progress.activity, progress.file.to_owned());
            if last.replace(notice.clone()).as_ref() != Some(&notice) {
                sender.send(notice).ok();
            }
        })
    });
    loop {
        let notices = &mut notices;
        match py.detach(move || notices.recv_timeout(SIGNAL_INTERVAL)) {
            Ok((activity, file)) => {
                let verb = match activity {
                    Activity::Downloading => "downloading",
                    Activity::Converting => "converting",
                };
                log_warning(py, &format!("{verb} {file}"))?;
            }
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
        }
    }
    let path = download
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    path.or_raise::<ModelError>()
}

/// The back ends that are built in, the GPUs that they found, and the CPU features in use.
#[pyfunction]
pub fn system_info(py: Python) -> PyResult<Bound<PyDict>> {
    let info = run_detached(py, maskwright_llama::system_info);
    [
        ("backends", info.backends),
        ("gpus", info.gpus),
        ("cpu_features", info.cpu_features),
    ]
    .into_py_dict(py)
}
