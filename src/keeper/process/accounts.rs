//! The kernel's per-process accounts that `wait4` does not return: I/O, and time queued for a CPU.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;

use journal::{Io, Nanos, Reading};
use nix::unistd::Pid;

use crate::linux::clock::Moment;
use crate::linux::runnable;
use crate::linux::sys::{self, ChildStatus};
use crate::linux::tree::parse_io;

/// Reads the I/O of the children that we have reaped. A zombie's own counters are closed to all but
/// root, while reaping adds them to our process's, and not to our thread's.
struct ReapedIo {
    process: File,
    thread: File,
}

impl ReapedIo {
    fn open() -> io::Result<Self> {
        Ok(Self { process: File::open("/proc/self/io")?, thread: File::open("/proc/thread-self/io")? })
    }

    fn read(&self) -> Option<Io> {
        let mut text = [0; 512];
        let length = self.thread.read_at(&mut text, 0).ok()?;
        let own = plus_one_read(parse_io(&text[..length])?, length as u64);
        let length = self.process.read_at(&mut text, 0).ok()?;
        Some(parse_io(&text[..length])?.zip(own, u64::saturating_sub))
    }
}

/// Divides that I/O among the jobs of a batch. Each reading ends one job's account and opens the next one's.
pub struct IoAccount {
    counters: io::Result<ReapedIo>,
    /// The part of the total that is not the current job's.
    before: Option<Io>,
}

impl IoAccount {
    pub fn open() -> Self {
        Self { counters: ReapedIo::open(), before: None }
    }

    fn read(&self) -> Option<Io> {
        self.counters.as_ref().ok()?.read()
    }

    pub fn restart(&mut self) {
        self.before = self.read();
    }

    /// Keeps the I/O of what `reap` reaps out of the current job's.
    pub fn excluding(&mut self, reap: impl FnOnce()) {
        let earlier = self.read();
        reap();
        if let (Some(before), Some(earlier), Some(later)) = (self.before, earlier, self.read()) {
            self.before = Some(before.zip(later.zip(earlier, u64::saturating_sub), u64::saturating_add));
        }
    }

    /// The current job's I/O. `own_read` is the schedule that its leader read for us before `execve`.
    pub fn take(&mut self, own_read: Option<Schedule>) -> Reading<Io> {
        let after = self.read();
        let before = std::mem::replace(&mut self.before, after);
        let before = before.map(|io| own_read.map_or(io, |read| plus_one_read(io, read.length.into())));
        match (before.zip(after), &self.counters) {
            (Some((before, after)), _) => Reading::Value(after.zip(before, u64::saturating_sub)),
            (None, Err(error)) => Reading::Unavailable(format!("/proc/self/io: {error}")),
            (None, Ok(_)) => Reading::Unavailable("/proc/self/io could not be read".into()),
        }
    }
}

fn plus_one_read(io: Io, length: u64) -> Io {
    Io { rchar: io.rchar + length, syscr: io.syscr + 1, ..io }
}

/// One thread's line of `schedstat`.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub ran: Nanos,
    /// Time spent ready to run while the CPU ran something else.
    pub queued: Nanos,
    /// The bytes that reading it added to the reader's I/O counters.
    pub length: u8,
}

impl Schedule {
    pub const OWN: &CStr = c"/proc/thread-self/schedstat";

    pub fn open_own() -> io::Result<File> {
        File::open(OsStr::from_bytes(Self::OWN.to_bytes()))
    }

    pub fn of(pid: Pid) -> Option<Self> {
        Self::read(&File::open(format!("/proc/{pid}/schedstat")).ok()?)
    }

    pub fn read(file: &File) -> Option<Self> {
        let mut text = [0; 128];
        let length = file.read_at(&mut text, 0).ok()?;
        Self::parse(&text[..length])
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut fields = str::from_utf8(text).ok()?.split(' ').map(|field| field.parse().ok().map(Nanos));
        Some(Self { ran: fields.next()??, queued: fields.next()??, length: text.len() as u8 })
    }
}

/// Samples a job's tree for the time in which all of it slept or waited for a device.
pub struct Waits {
    pub total: Nanos,
    pub due: Moment,
    sampled: Moment,
    /// A thread that was runnable at the last look, and usually still is.
    running: Option<File>,
}

impl Waits {
    const INTERVAL: Nanos = Nanos::from_millis(2);

    pub fn new() -> Self {
        let now = Moment::now();
        Self { total: Nanos::ZERO, due: now + Self::INTERVAL, sampled: now, running: None }
    }

    pub fn sample(&mut self) {
        // A scan misses a process that wakes another and then sleeps, so an empty one is repeated.
        let scan = || runnable::threads(Pid::this()).pop();
        self.running = self.running.take().filter(runnable::is_runnable).or_else(scan).or_else(scan);
        let now = Moment::now();
        // A tree that has just ended has not waited.
        if self.running.is_none() && matches!(sys::peek(), ChildStatus::Running) {
            self.total += now - self.sampled;
        }
        self.sampled = now;
        self.due = now + Self::INTERVAL;
    }
}
