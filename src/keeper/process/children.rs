//! A subreaper's children: reaping, signalling and sweeping them.
//!
//! Only direct children, and the groups that they lead, are ever signalled. A child's pid cannot be
//! reused before we reap it, so every signal provably stays within the run. Deeper descendants
//! become children as their parents die.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use journal::{LEFTOVER_NAMES, LeftBehind, Nanos, ProcessExit, Survivor, Usage};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use crate::keeper::protocol::SWEEP_TIMEOUT;
use crate::linux::clock::Moment;
use crate::linux::process;
use crate::linux::sys::{self, ChildStatus};

/// A child that is adopted raises no signal, so a wait for children also looks this often.
pub const RECHECK: Nanos = Nanos::from_millis(5);

pub struct Children {
    deaths: SignalFd,
    /// Children that outlive their job on purpose.
    pub spared: Vec<Pid>,
}

/// What was reaped on behalf of one job.
#[derive(Default)]
pub struct Reaped {
    /// Of all but the spared.
    pub usage: Usage,
    /// The job's leader, until it is reaped; then how it ended.
    pub leader: Option<Pid>,
    pub leader_exit: Option<ProcessExit>,
}

impl Children {
    pub fn new() -> io::Result<Self> {
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        let deaths = SignalFd::with_flags(&SigSet::from(Signal::SIGCHLD), flags)?;
        Ok(Self { deaths, spared: Vec::new() })
    }

    /// Readable when a child has changed state, until [`Self::acknowledge`].
    pub fn deaths(&self) -> BorrowedFd<'_> {
        self.deaths.as_fd()
    }

    pub fn acknowledge(&self) {
        // SIGCHLD does not queue, so one read empties it; `peek` tells who has ended.
        let _ = self.deaths.read_signal();
    }

    /// Reaps a child that has ended.
    pub fn reap(&mut self, child: Pid, reaped: &mut Reaped) {
        let Ok((exit, usage)) = sys::reap(child) else { return };
        match self.spared.iter().position(|&spared| spared == child) {
            Some(position) => drop(self.spared.swap_remove(position)),
            None => reaped.usage.absorb(&usage),
        }
        if reaped.leader.take_if(|&mut leader| leader == child).is_some() {
            reaped.leader_exit = Some(exit);
        }
    }

    /// Reaps what has ended, and lists the children that remain and are not spared.
    pub fn remaining(&mut self, reaped: &mut Reaped) -> Vec<Pid> {
        loop {
            match sys::peek() {
                ChildStatus::Ended(child) => self.reap(child, reaped),
                ChildStatus::None => return Vec::new(),
                ChildStatus::Running => {
                    let mut children = process::children(Pid::this(), 1);
                    let none_listed = children.is_empty();
                    children.retain(|child| !self.spared.contains(child));
                    // Only ECHILD proves that there are none; the list may lag behind.
                    if !none_listed {
                        return children;
                    }
                }
            }
        }
    }

    /// Kills every descendant that is not spared, and returns those that would not die.
    pub fn sweep(&mut self, reaped: &mut Reaped) -> Vec<Survivor> {
        let give_up = Moment::now() + SWEEP_TIMEOUT;
        loop {
            let children = self.remaining(reaped);
            if children.is_empty() || give_up.has_passed() {
                return children.into_iter().map(process::survivor).collect();
            }
            for child in children {
                signal(child, Signal::SIGKILL);
            }
            self.await_death(Moment::now() + RECHECK);
        }
    }

    pub fn await_death(&self, until: Moment) {
        // Whatever ends the wait, the caller looks again.
        let _ =
            ppoll(&mut [PollFd::new(self.deaths(), PollFlags::POLLIN)], Some(until.remaining().into()), None);
        self.acknowledge();
    }
}

/// Signals one of our unreaped children, together with the process group that it founded, if any.
pub fn signal(child: Pid, signal: Signal) {
    // There may be no such group, and a child that is beyond our rights shows up as a survivor.
    let _ = killpg(child, signal);
    if nix::unistd::getpgid(Some(child)) != Ok(child) {
        let _ = kill(child, signal);
    }
}

/// The programs of our first few children.
pub fn names() -> Vec<String> {
    describe(&process::children(Pid::this(), 1), false).names
}

/// Counts and names the children and their descendants.
pub fn describe(children: &[Pid], kept: bool) -> LeftBehind {
    let mut left = LeftBehind { kept, ..LeftBehind::default() };
    let mut pending = children.to_vec();
    while let Some(pid) = pending.pop() {
        left.count += 1;
        let Some(stat) = process::stat(pid) else { continue };
        pending.extend(process::children(pid, stat.num_threads));
        if left.names.len() < LEFTOVER_NAMES && !left.names.contains(&stat.comm) {
            left.names.push(stat.comm);
        }
    }
    left
}
