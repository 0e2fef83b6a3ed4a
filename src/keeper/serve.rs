//! The keeper's loop: take work from the supervisor, and keep an eye on everything while waiting.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{CString, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use journal::{Io, Nanos, Task};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::accounts::{ReapedIo, Schedule};
use super::command::{Prepared, inherited_environment};
use super::family::{self, Family};
use super::output::Drain;
use super::protocol::{Cutoff, DISMISS, Reply, Request, Work, say};
use super::receipt::Receipt;
use super::terminal::Terminal;
use crate::frame;
use crate::linux::clock::Moment;
use crate::linux::process;
use crate::linux::sys::{Alone, Launcher};

/// A batch whose captured output has grown to this ends early, to bound the supervisor's memory.
const BATCH_BYTES: u64 = 16 << 20;

pub struct Keeper<'a> {
    line: &'a UnixStream,
    signals: SignalFd,
    receipt: Receipt,
    next: Option<Work>,
    pub launcher: Launcher,
    pub environment: BTreeMap<OsString, CString>,
    pub family: Family,
    pub drain: Drain,
    pub cutoff: Cutoff,
    /// Set once the supervisor is gone or we are dismissed: sweep at once, and exit.
    pub leaving: bool,
    /// Whether someone has sent us TERM, and so probably the job as well.
    pub terminated: bool,
    /// The tasks that have exited with 143 before, and so may simply do that.
    pub exit_as_if_terminated: HashSet<Task>,
    /// The time spent paused, and when the current pause began.
    pub paused: (Nanos, Option<Moment>),
    /// Set by a pause, until a job has reported it.
    pub disturbed: bool,
    pub io: io::Result<ReapedIo>,
    /// The I/O of all that was reaped before the current job, and of spared children since.
    pub io_before: Option<Io>,
    pub own_schedule: Option<File>,
    /// The latest job's.
    pub task: Option<Task>,
    pub terminal: Option<Terminal>,
}

/// What one wait brought.
#[derive(Default)]
pub struct Wake {
    pub death: bool,
    /// How long we had queued for a CPU before the wait began, if that was asked for.
    pub queued_before: Option<Nanos>,
}

impl<'a> Keeper<'a> {
    pub fn new(
        alone: Alone,
        line: &'a UnixStream,
        receipt: Receipt,
        terminal: Option<Terminal>,
    ) -> io::Result<Self> {
        use Signal::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGTSTP};
        let heard: SigSet = [DISMISS, SIGTERM, SIGINT, SIGHUP, SIGTSTP, SIGCONT].into_iter().collect();
        let io = ReapedIo::open();
        Ok(Self {
            line,
            signals: SignalFd::with_flags(&heard, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?,
            receipt,
            next: None,
            task: None,
            terminal,
            launcher: Launcher::new(alone)?,
            environment: inherited_environment(),
            family: Family::new()?,
            drain: Drain::new()?,
            cutoff: Cutoff { work: Moment::NEVER, closing: Moment::NEVER, grace: Nanos::ZERO },
            leaving: false,
            terminated: false,
            exit_as_if_terminated: HashSet::new(),
            paused: (Nanos::ZERO, None),
            disturbed: false,
            io_before: None,
            io,
            own_schedule: Schedule::open_own().ok(),
        })
    }

    pub fn serve(mut self) -> io::Result<()> {
        while !self.leaving {
            let Some(work) = self.next.take() else {
                if self.idle(Moment::NEVER) {
                    self.family.remaining();
                }
                continue;
            };
            let reply = match self.run(&work) {
                Ok(complete) => Reply::Done { complete },
                Err(error) => Reply::Broken(error.to_string()),
            };
            self.leaving |= say(self.line, &reply).is_err();
        }
        self.family.spared.clear();
        let survivors = self.family.sweep();
        self.drain.finish(false);
        self.receipt.close(survivors)
    }

    /// Returns whether the batch may go on after these jobs.
    fn run(&mut self, work: &Work) -> io::Result<bool> {
        let mut commands: Vec<Prepared> = work.specs.iter().map(Prepared::new).collect();
        self.io_before = self.read_io();
        for job in &work.jobs {
            let tired = work.yield_at.has_passed() || self.receipt.batch_size() > BATCH_BYTES;
            if self.leaving || (job.may_yield && tired) {
                return Ok(false);
            }
            self.task = Some(job.task);
            let (execution, goes_on) = self.execute(work.batch, job, &mut commands[job.spec]);
            self.receipt
                .add(&execution)
                .map_err(|error| io::Error::other(format!("the keeper's receipt: {error}")))?;
            self.pass_on_progress(true);
            self.drain.error.take().map_or(Ok(()), Err)?;
            if !goes_on {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn read_io(&self) -> Option<Io> {
        self.io.as_ref().ok()?.read()
    }

    pub fn own_queueing(&self) -> Option<Nanos> {
        Some(Schedule::read(self.own_schedule.as_ref()?)?.queued)
    }

    /// Waits for one thing to happen, or until `until`, and deals with all but a child's death.
    pub fn wait(&mut self, until: Moment, note_queueing: bool) -> Wake {
        self.pass_on_progress(false);
        let until = until.min(self.drain.flush_at()).min(self.drain.lines.due_at());
        // A line that has ended is always readable, so another source holds its place.
        let line = if self.leaving { self.signals.as_fd() } else { self.line.as_fd() };
        let sources =
            [self.family.deaths(), self.signals.as_fd(), line].into_iter().chain(self.drain.pipes());
        let mut watched: Vec<PollFd> = sources.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect();
        let queued_before = if note_queueing { self.own_queueing() } else { None };
        let timeout = (until != Moment::NEVER).then(|| until.remaining().into());
        // After an interruption nothing is marked ready, and the caller simply waits again.
        let _ = ppoll(&mut watched, timeout, None);
        let ready: Vec<bool> = watched.iter().map(|source| source.any() != Some(false)).collect();

        if ready[1] {
            self.take_signals();
        }
        if ready[2] && !self.leaving {
            self.take_request();
        }
        // A death may stop a clock, which must not wait for output that will keep.
        let death = ready[0];
        if !death {
            for index in (0..ready.len() - 3).rev().filter(|index| ready[3 + index]) {
                self.drain.take(index);
            }
            if self.drain.flush_at().has_passed() {
                self.drain.flush();
            }
        }
        Wake { death, queued_before }
    }

    /// Waits as `wait` does, outside a timed window. Returns whether a child has changed state.
    pub fn idle(&mut self, until: Moment) -> bool {
        let death = self.wait(until, false).death;
        if death {
            self.family.acknowledge();
        }
        death
    }

    /// Sends the progress lines that are due, or with `all` that are waiting. Progress is only
    /// diagnostic, so a line that the supervisor has no room for is dropped.
    pub fn pass_on_progress(&mut self, all: bool) {
        while let Some((task, line)) = self.task.and_then(|task| Some((task, self.drain.lines.take(all)?))) {
            let mut writable = [PollFd::new(self.line.as_fd(), PollFlags::POLLOUT)];
            if ppoll(&mut writable, Some(std::time::Duration::ZERO.into()), None) == Ok(1) {
                let _ = say(self.line, &Reply::Progress(task, line));
            }
        }
    }

    fn take_request(&mut self) {
        match frame::read(&mut self.line) {
            Ok(Request::Run(work)) => self.next = Some(work),
            Ok(Request::Cutoff(cutoff)) => {
                self.cutoff = Cutoff { work: cutoff.work.min(self.cutoff.work), ..cutoff }
            }
            Err(_) => self.leaving = true,
        }
    }

    fn take_signals(&mut self) {
        while let Ok(Some(info)) = self.signals.read_signal() {
            match Signal::try_from(info.ssi_signo.cast_signed()) {
                Ok(DISMISS) => self.leaving = true,
                Ok(Signal::SIGTSTP) => {
                    self.paused.1.get_or_insert_with(Moment::now);
                    self.disturb(Signal::SIGSTOP);
                }
                Ok(Signal::SIGCONT) => {
                    self.paused.0 += self.paused.1.take().map_or(Nanos::ZERO, Moment::elapsed);
                    self.disturb(Signal::SIGCONT);
                }
                // A service manager signals all of the run at once. We stay for the cleanup hooks.
                _ => (self.terminated, self.cutoff.work) = (true, self.cutoff.work.min(Moment::now())),
            }
        }
    }

    fn disturb(&mut self, signal: Signal) {
        self.disturbed = true;
        for child in process::children(Pid::this(), 1) {
            family::signal(child, signal);
        }
    }
}
