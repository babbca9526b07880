//! How busy an NVIDIA GPU is, as `nvidia-smi` reports it.

use std::process::{Command, Stdio};

/// Runs `work`, and returns with its result the mean percentage of time in which a kernel ran on
/// the first GPU. `None` without `nvidia-smi`.
pub fn measure_utilization<T>(work: impl FnOnce() -> T) -> (T, Option<f64>) {
    let monitor = Command::new("nvidia-smi")
        .args(["--id=0", "--query-gpu=utilization.gpu", "--loop-ms=100"])
        .arg("--format=csv,noheader,nounits")
        .stdout(Stdio::piped())
        .spawn();
    let result = work();
    let mean = monitor.ok().and_then(|mut monitor| {
        monitor.kill().ok()?;
        let output = String::from_utf8(monitor.wait_with_output().ok()?.stdout).ok()?;
        let samples: Vec<f64> = output.lines().flat_map(str::parse).collect();
        (!samples.is_empty()).then(|| samples.iter().sum::<f64>() / samples.len() as f64)
    });
    (result, mean)
}
