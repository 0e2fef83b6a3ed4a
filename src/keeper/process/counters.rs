//! Hardware counters. They are opened on the keeper, where they stay off, and each child inherits them
//! and turns them on at `execve`. A child's counts are added to ours when it ends.

use std::fs::File;
use std::io::{self, Read};

use journal::{COUNTERS, Reading};

use crate::linux::sys;

/// The kernel's numbers for [`COUNTERS`], in their order.
const EVENTS: [u64; 5] = [0, 1, 2, 3, 5];

/// Those of one job.
pub struct Counters(Vec<(String, io::Result<File>)>);

impl Counters {
    pub fn open(wanted: &[String]) -> Self {
        let known =
            COUNTERS.into_iter().zip(EVENTS).filter(|(name, _)| wanted.iter().any(|wanted| wanted == name));
        Self(known.map(|(name, event)| (name.into(), sys::count_in_children(event))).collect())
    }

    pub fn take(self) -> Vec<(String, Reading<u64>)> {
        self.0.into_iter().map(|(name, file)| (name, count(file).into())).collect()
    }
}

#[derive(Debug, thiserror::Error)]
enum CounterError {
    #[error("the kernel refuses it; see kernel.perf_event_paranoid")]
    Refused,
    #[error("this machine exposes no such counter")]
    Missing,
    #[error("the kernel never scheduled this counter")]
    NeverScheduled,
    #[error(transparent)]
    Io(#[from] io::Error),
}

fn count(file: io::Result<File>) -> Result<u64, CounterError> {
    let mut file = file.map_err(|error| match error.raw_os_error() {
        Some(libc::EACCES | libc::EPERM) => CounterError::Refused,
        Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP) => CounterError::Missing,
        _ => error.into(),
    })?;
    let mut bytes = [0; 24];
    file.read_exact(&mut bytes)?;
    let [count, enabled, running] =
        std::array::from_fn(|index| u64::from_ne_bytes(bytes.as_chunks().0[index]) as f64);
    // With more counters than the CPU has, the kernel multiplexes them, and each count is scaled up.
    (running > 0.0).then(|| (count * enabled / running) as u64).ok_or(CounterError::NeverScheduled)
}
