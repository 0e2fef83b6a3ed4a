//! Drains the output of jobs into their logs, in a fixed amount of memory.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use journal::{Bytes, Digest, Nanos, OsText};
use memmap2::{Advice, MmapMut};
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, fcntl_setpipe_size, pipe_with};

use super::lines::Lines;
use super::log::{Log, last};
use super::stream::Stream;
use crate::keeper::protocol::{CAPTURE_LIMIT, Printed, Spec};
use crate::linux::clock::Moment;

const RING: usize = 1 << 20;
const DEFAULT_PIPE: usize = 64 << 10;
const TAIL: usize = 2048;
/// In a flood of output, an empty pipe is polled once more for each so many bytes, before we sleep.
const BYTES_FOR_A_TRY: u64 = 256;
const MAX_TRIES: u64 = 64;
/// The longest that a flood is read without polling anything else, such as the leader's death.
const STRETCH: Nanos = Nanos(100_000);
/// How long output may wait before it is written to the log. A write can stall on a busy disk, so a
/// timed job's waits longer.
const FLUSH_UNTIMED: Nanos = Nanos::from_millis(200);
const FLUSH_TIMED: Nanos = Nanos::from_secs(5);

pub struct Drain {
    pipes: Vec<(OwnedFd, Stream)>,
    /// The latest output of all streams. Forked children do not inherit it, since it would count
    /// towards their peak memory.
    ring: MmapMut,
    /// Bytes that went into the ring, and how many of those are in the log or counted as dropped.
    received: u64,
    flushed: u64,
    flush_at: Moment,
    flush_delay: Nanos,
    log: (OsText, Bytes),
    head_is_full: bool,
    /// The first failure to write a log. Draining goes on regardless.
    pub error: Option<io::Error>,
    pub lines: Lines,
    job: Collected,
}

/// What is gathered for the current job alone.
#[derive(Default)]
struct Collected {
    from: u64,
    latest: Option<Moment>,
    stderr_tail: Vec<u8>,
    digest: Option<(u64, crc32fast::Hasher)>,
    capture: bool,
    printed: Printed,
}

impl Drain {
    pub fn new() -> io::Result<Self> {
        let ring = MmapMut::map_anon(RING)?;
        ring.advise(Advice::DontFork)?;
        Ok(Self {
            pipes: Vec::new(),
            ring,
            received: 0,
            flushed: 0,
            flush_at: Moment::NEVER,
            flush_delay: FLUSH_UNTIMED,
            log: Default::default(),
            head_is_full: false,
            error: None,
            lines: Lines::default(),
            job: Collected::default(),
        })
    }

    pub fn begin(&mut self, spec: &Spec, digest: bool) {
        self.flush();
        if self.log.0 != spec.log {
            // Compared jobs change logs at every turn, and must not pay for a write that their log
            // has no room for.
            self.head_is_full = Log::head_is_full(spec.log.as_path(), spec.log_limit.0);
            self.log = (spec.log.clone(), spec.log_limit);
        }
        self.flush_delay = if spec.timed { FLUSH_TIMED } else { FLUSH_UNTIMED };
        self.lines.begin();
        let digest = digest.then(Default::default);
        self.job = Collected { from: self.received, digest, capture: spec.capture, ..Collected::default() };
    }

    /// Opens a pipe for the job, and returns the end to write to.
    pub fn pipe(&mut self, stream: Stream, is_large: bool) -> io::Result<OwnedFd> {
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
        // While duets fill every CPU, we come late to drain it, and the job should not wait for that.
        if is_large {
            let _ = fcntl_setpipe_size(&reader, 1 << 20);
        }
        rustix::io::ioctl_fionbio(&reader, true)?;
        self.pipes.push((reader, stream));
        Ok(writer)
    }

    pub fn pipes(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.pipes.iter().map(|(pipe, _)| pipe.as_fd())
    }

    pub fn printed_by_job(&self) -> Bytes {
        Bytes(self.received - self.job.from)
    }

    /// How long ago the job last printed.
    pub fn silence(&self) -> Option<Nanos> {
        self.job.latest.map(Moment::elapsed)
    }

    pub fn flush_at(&self) -> Moment {
        self.flush_at
    }

    /// Takes from the pipe at `index`. A pipe that has ended is removed, which moves those after it.
    ///
    /// Waking us costs a writer as much as its write, so in a flood we wait a moment for the next one.
    pub fn take(&mut self, index: usize) {
        let pipes = self.pipes.len();
        let before = self.received;
        let is_jobs = self.pipes[index].1 != Stream::Lingering;
        let mut tries = 0;
        let until = Moment::now() + STRETCH;
        loop {
            tries = if self.read(index) == 0 { tries + 1 } else { 0 };
            let taken = self.received - before;
            let goes_on = tries < MAX_TRIES.min(taken / BYTES_FOR_A_TRY) && !until.has_passed();
            if !(goes_on && is_jobs && self.pipes.len() == pipes) {
                return;
            }
        }
    }

    /// Reads once, and returns how much.
    fn read(&mut self, index: usize) -> usize {
        let at = (self.received % RING as u64) as usize;
        let mut room = RING - at;
        if !self.head_is_full {
            if self.received - self.flushed == RING as u64 {
                self.flush();
            }
            room = room.min(RING - (self.received - self.flushed) as usize);
        }
        let (pipe, stream) = &self.pipes[index];
        let count = match rustix::io::read(pipe, &mut self.ring[at..at + room]) {
            Err(Errno::AGAIN | Errno::INTR) => return 0,
            Ok(0) | Err(_) => {
                self.pipes.remove(index);
                return 0;
            }
            Ok(count) => count,
        };
        if count == DEFAULT_PIPE {
            // The writer outruns us. Past the user's quota of pipe memory, the pipe stays as it is.
            let _ = fcntl_setpipe_size(pipe, RING / 4);
        }
        self.job.latest = Some(Moment::now());
        self.lines.scan(*stream, &self.ring[at..at + count]);
        self.job.collect(*stream, &self.ring[at..at + count]);
        if self.received == self.flushed {
            self.flush_at = Moment::now() + self.flush_delay;
        }
        self.received += count as u64;
        count
    }

    /// Takes what the job's pipes still hold, without waiting for their end: a daemon may keep them
    /// open. The tail is worked out only if it may be shown.
    pub fn finish(&mut self, with_tail: bool) -> Printed {
        for index in (0..self.pipes.len()).rev() {
            // A pipe holds no more than the ring, however fast a survivor refills it.
            let until = self.received + RING as u64;
            while self.received < until && self.read(index) > 0 {}
        }
        self.pipes.iter_mut().for_each(|(_, stream)| *stream = Stream::Lingering);
        self.flush();
        self.flush_delay = FLUSH_UNTIMED;
        let Collected { from, stderr_tail, digest, mut printed, .. } = std::mem::take(&mut self.job);
        printed.digest =
            digest.map(|(length, hasher)| Digest { length: Bytes(length), crc32: hasher.finalize() });
        printed.length = Bytes(self.received - from);
        if with_tail {
            let all = || self.latest((self.received - from).min(TAIL as u64) as usize);
            printed.tail = OsText(if stderr_tail.is_empty() { all() } else { stderr_tail });
        }
        printed
    }

    fn latest(&self, count: usize) -> Vec<u8> {
        let (newer, older) = self.ring.split_at((self.received % RING as u64) as usize);
        [last(older, count.saturating_sub(newer.len())), last(newer, count)].concat()
    }

    pub fn flush(&mut self) {
        let waiting = self.received - self.flushed;
        self.flushed = self.received;
        self.flush_at = Moment::NEVER;
        if waiting == 0 {
            return;
        }
        let most = if self.head_is_full { RING.min(self.log.1.0 as usize) } else { RING };
        let bytes = self.latest(waiting.min(most as u64) as usize);
        let path = self.log.0.as_path();
        let limit = self.log.1.0;
        if let Err(error) =
            Log::open(path, limit).and_then(|log| log.append(waiting - bytes.len() as u64, &bytes))
        {
            self.error.get_or_insert(io::Error::new(error.kind(), format!("{}: {error}", self.log.0)));
        }
        self.head_is_full = self.head_is_full || Log::head_is_full(path, limit);
    }
}

impl Collected {
    fn collect(&mut self, stream: Stream, bytes: &[u8]) {
        let whole = match stream {
            Stream::Lingering => return,
            Stream::Stdout => {
                if let Some((length, hasher)) = &mut self.digest {
                    *length += bytes.len() as u64;
                    hasher.update(bytes);
                }
                &mut self.printed.stdout.0
            }
            Stream::Stderr => {
                self.stderr_tail.extend_from_slice(last(bytes, TAIL));
                self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(TAIL));
                &mut self.printed.stderr.0
            }
        };
        if self.capture {
            self.printed.overflowed |= whole.len() + bytes.len() > CAPTURE_LIMIT;
            if !self.printed.overflowed {
                whole.extend_from_slice(bytes);
            }
        }
    }
}
