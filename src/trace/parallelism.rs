//! Samples whether the traced tree wants more than one CPU at a time. Unlike its CPU time, that shows on a busy machine too.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use nix::unistd::Pid;

use crate::linux::runnable;

const INTERVAL: Duration = Duration::from_millis(2);

/// How many looks found one runnable thread, and how many found more.
pub struct Parallelism(Arc<[AtomicU32; 2]>);

impl Parallelism {
    /// Its thread ends with the process.
    pub fn watch() -> Self {
        let counts: Arc<[AtomicU32; 2]> = Arc::default();
        let shared = counts.clone();
        let sample = move || loop {
            std::thread::sleep(INTERVAL);
            // A scan can see both a process that hands over, and the one that it wakes.
            let count = runnable::threads(Pid::this()).into_iter().filter(runnable::is_runnable).count();
            if count > 0 {
                shared[usize::from(count > 1)].fetch_add(1, Ordering::Relaxed);
            }
        };
        // What cannot be watched may be parallel.
        if std::thread::Builder::new().spawn(sample).is_err() {
            counts[1].store(1, Ordering::Relaxed);
        }
        Self(counts)
    }

    pub fn share(&self) -> f64 {
        let [one, several] = self.0.each_ref().map(|count| f64::from(count.load(Ordering::Relaxed)));
        several / (one + several).max(1.0)
    }
}
