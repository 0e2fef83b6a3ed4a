//! Saves piped input in the run's folder, so that every sample gets the same.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;

use journal::{Bytes, Nanos, OsText, Plan, StopReason};
use nix::poll::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};

use super::interrupts::Interrupts;
use crate::files::{FileError, at};
use crate::linux::clock::Moment;
use crate::store::RunFolder;
use crate::words;

const MAX_SIZE: Bytes = Bytes(2 << 30);
/// For a run without a deadline.
const MAX_TIME: Nanos = Nanos::from_secs(600);
/// How long a signal or the deadline may go unnoticed.
const POLL_MILLIS: u8 = 20;

#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    #[error("the input {0}: {1}")]
    Unreadable(OsText, io::Error),
    #[error("the piped input {0} is over the limit of {limit}; save it in a file, and name that", limit = words::size(MAX_SIZE))]
    TooLarge(OsText),
    #[error("the piped input {0} did not end in time; save it in a file, and name that")]
    TooSlow(OsText),
    #[error("a signal came while the input was being saved")]
    Signal(i32),
    #[error(transparent)]
    Store(#[from] FileError),
}

/// Points the plan's benchmarks at the saved copies.
pub fn save(
    plan: &mut Plan,
    streams: &BTreeSet<OsText>,
    folder: &RunFolder,
    interrupts: &Interrupts,
) -> Result<(), StreamError> {
    let until = if plan.settings.deadline.is_some() { Moment::NEVER } else { Moment::now() + MAX_TIME };
    for (position, stream) in streams.iter().enumerate() {
        let saved = folder.input(position);
        copy(stream, &saved, || match interrupts.reason() {
            Some(StopReason::Signal(number)) => Err(StreamError::Signal(number)),
            None if !until.has_passed() => Ok(()),
            _ => Err(StreamError::TooSlow(stream.clone())),
        })?;
        let inputs = plan.benchmarks.iter_mut().flat_map(|benchmark| &mut benchmark.input);
        inputs.filter(|input| *input == stream).for_each(|input| *input = saved.clone().into());
    }
    Ok(())
}

fn copy(
    stream: &OsText,
    to: &Path,
    may_go_on: impl Fn() -> Result<(), StreamError>,
) -> Result<(), StreamError> {
    let unreadable = |error| StreamError::Unreadable(stream.clone(), error);
    // Opening a FIFO would otherwise wait for its writer. Until there is one, `poll` reports nothing.
    let opened = rustix::fs::open(
        stream.as_path(),
        OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    );
    let mut source = File::from(opened.map_err(|error| unreadable(error.into()))?);
    let mut target = File::create(to).map_err(at(to))?;
    let mut buffer = vec![0; 128 << 10];
    let mut total = 0;
    loop {
        may_go_on()?;
        if poll(&mut [PollFd::new(source.as_fd(), PollFlags::POLLIN)], POLL_MILLIS) != Ok(1) {
            continue;
        }
        let count = match source.read(&mut buffer) {
            // A Ctrl-C ends the writer too, and what it wrote is then not the whole input.
            Ok(0) => return may_go_on(),
            Ok(count) => count,
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                continue;
            }
            Err(error) => return Err(unreadable(error)),
        };
        total += count as u64;
        if total > MAX_SIZE.0 {
            return Err(StreamError::TooLarge(stream.clone()));
        }
        target.write_all(&buffer[..count]).map_err(at(to))?;
    }
}
