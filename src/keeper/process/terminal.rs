//! Lends the terminal to a hook that asks for it, as `sudo` does to prompt for a password.

use std::fs::File;

use journal::ProcessExit;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, tcgetpgrp, tcsetpgrp};

/// A hook is a background group of the supervisor's session, which the kernel stops when it reads the
/// terminal. Until then, Ctrl-C reaches the supervisor alone.
pub struct Terminal {
    file: File,
    /// The supervisor's process group.
    owner: Pid,
    is_lent: bool,
}

impl Terminal {
    /// `None` if our session has no terminal.
    pub fn open(owner: Pid) -> Option<Self> {
        Some(Self { file: File::open("/dev/tty").ok()?, owner, is_lent: false })
    }

    /// Returns false if the job waits for a terminal that is not ours to lend.
    pub fn lend_if_wanted(&mut self, leader: Pid) -> bool {
        let status = waitid(Id::Pid(leader), WaitPidFlag::WSTOPPED | WaitPidFlag::WNOHANG);
        match status {
            Ok(WaitStatus::Stopped(_, Signal::SIGTTIN | Signal::SIGTTOU)) => {
                self.is_lent =
                    tcgetpgrp(&self.file) == Ok(self.owner) && tcsetpgrp(&self.file, leader).is_ok();
                self.is_lent && killpg(leader, Signal::SIGCONT).is_ok()
            }
            // Nobody could continue a job that Ctrl-Z stopped at its prompt.
            Ok(WaitStatus::Stopped(_, Signal::SIGTSTP)) if self.is_lent => {
                killpg(leader, Signal::SIGCONT).is_ok()
            }
            _ => true,
        }
    }

    /// Returns whether the job was ended by a Ctrl-C that only it received.
    pub fn take_back(&mut self, exit: Option<ProcessExit>) -> bool {
        let was_lent = std::mem::take(&mut self.is_lent) && tcsetpgrp(&self.file, self.owner).is_ok();
        was_lent && matches!(exit, Some(ProcessExit::Signal(libc::SIGINT) | ProcessExit::Code(130)))
    }
}
