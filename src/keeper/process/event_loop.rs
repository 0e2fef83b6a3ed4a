//! All that a keeper waits for: its children, signals, the supervisor's requests and the output of jobs.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use journal::{Nanos, Task};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::accounts::Schedule;
use super::children::{self, Children};
use super::output::Drain;
use crate::frame;
use crate::keeper::protocol::{Cutoff, DISMISS, Reply, Request, Work, say};
use crate::linux::clock::Moment;
use crate::linux::process;

pub struct EventLoop<'a> {
    pub line: &'a UnixStream,
    signals: SignalFd,
    own_schedule: Option<File>,
    pub children: Children,
    pub drain: Drain,
    /// The task that progress lines are attributed to: the latest job's.
    pub task: Option<Task>,
    /// A batch that has arrived and not begun.
    pub next: Option<Work>,
    pub cutoff: Cutoff,
    /// Set once the supervisor is gone or we are dismissed: sweep at once, and exit.
    pub leaving: bool,
    /// Whether someone has sent us TERM, and so probably the job as well.
    pub terminated: bool,
    pub pauses: Pauses,
    /// The programs that were running when we had to leave.
    pub killed: Vec<String>,
}

/// The effect of Ctrl-Z.
#[derive(Default)]
pub struct Pauses {
    /// The length of those that have ended.
    pub total: Nanos,
    pub current: Option<Moment>,
    /// Set by a pause, until a job has reported it.
    pub is_unreported: bool,
}

/// What one wait brought.
#[derive(Default)]
pub struct Wake {
    pub death: bool,
    /// How long we had queued for a CPU before the wait began, if that was asked for.
    pub queued_before: Option<Nanos>,
}

impl<'a> EventLoop<'a> {
    pub fn new(line: &'a UnixStream) -> io::Result<Self> {
        use Signal::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGTSTP};
        let handled: SigSet = [DISMISS, SIGTERM, SIGINT, SIGHUP, SIGTSTP, SIGCONT].into_iter().collect();
        Ok(Self {
            line,
            signals: SignalFd::with_flags(&handled, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?,
            own_schedule: Schedule::open_own().ok(),
            children: Children::new()?,
            drain: Drain::new()?,
            task: None,
            next: None,
            cutoff: Cutoff { work: Moment::NEVER, closing: Moment::NEVER, grace: Nanos::ZERO },
            leaving: false,
            terminated: false,
            pauses: Pauses::default(),
            killed: Vec::new(),
        })
    }

    pub fn note_what_runs(&mut self) {
        self.killed.extend(children::names());
    }

    pub fn own_queueing(&self) -> Option<Nanos> {
        Some(Schedule::read(self.own_schedule.as_ref()?)?.queued)
    }

    /// Waits for one thing to happen, or until `until`, and deals with all but a child's death.
    pub fn wait(&mut self, until: Moment, note_queueing: bool) -> Wake {
        self.pass_on_progress(false);
        let until = until.min(self.drain.flush_at()).min(self.drain.lines.due_at());
        // A closed socket is always readable, so another descriptor takes its slot.
        let line = if self.leaving { self.signals.as_fd() } else { self.line.as_fd() };
        let sources =
            [self.children.deaths(), self.signals.as_fd(), line].into_iter().chain(self.drain.pipes());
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
        // Handle the child's exit before draining pipes, so that draining is not timed.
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
            self.children.acknowledge();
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
                    self.pauses.current.get_or_insert_with(Moment::now);
                    self.disturb(Signal::SIGSTOP);
                }
                Ok(Signal::SIGCONT) => {
                    self.pauses.total += self.pauses.current.take().map_or(Nanos::ZERO, Moment::elapsed);
                    self.disturb(Signal::SIGCONT);
                }
                // A service manager signals all of the run at once. We stay for the cleanup hooks.
                _ => (self.terminated, self.cutoff.work) = (true, self.cutoff.work.min(Moment::now())),
            }
        }
    }

    fn disturb(&mut self, signal: Signal) {
        self.pauses.is_unreported = true;
        for child in process::children(Pid::this(), 1) {
            children::signal(child, signal);
        }
    }
}
