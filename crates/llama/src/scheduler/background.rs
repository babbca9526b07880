//! Counts the work that this crate's own threads are doing, which `exit` must not overtake.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

static BACKGROUND_WORK_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Waits until no scheduler has a batch or a policy running between its steps, as on a GPU or with a
/// slow mask. Call it before the process exits with a scheduler that is not dropped, since `exit`
/// destroys llama.cpp's static objects.
pub fn wait_for_background_work() {
    while BACKGROUND_WORK_COUNT.load(Ordering::SeqCst) > 0 {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Counts in `BACKGROUND_WORK_COUNT` while it exists.
pub(super) struct BackgroundWork(());

impl BackgroundWork {
    pub fn new() -> BackgroundWork {
        BACKGROUND_WORK_COUNT.fetch_add(1, Ordering::SeqCst);
        BackgroundWork(())
    }
}

impl Drop for BackgroundWork {
    fn drop(&mut self) {
        BACKGROUND_WORK_COUNT.fetch_sub(1, Ordering::SeqCst);
    }
}
