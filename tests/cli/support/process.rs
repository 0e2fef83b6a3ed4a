//! A process that a test has started, and what it said.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::Once;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use runproof::internals::Moment;
use runproof::internals::{Handle, children, stat};
use serde_json::Value;

use super::wait_for;

pub struct Running {
    child: Child,
    output: [File; 2],
}

fn text(file: &File) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap()).into_owned()
}

/// Under `nohup` or in the background, the tests start with some signals ignored, and runproof would inherit
/// that. A handler that does nothing is the same to the tests, and `execve` resets it to the default.
fn catch_ignored_signals() {
    let ignored = procfs::process::Process::myself().unwrap().status().unwrap().sigign;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let _context = runtime.enter();
    for number in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGTSTP] {
        if ignored & 1 << (number - 1) != 0 {
            drop(tokio::signal::unix::signal(number.into()).unwrap());
        }
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        static SIGNALS: Once = Once::new();
        SIGNALS.call_once(catch_ignored_signals);
        let output = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdout(output[0].try_clone().unwrap()).stderr(output[1].try_clone().unwrap());
        Self { child: command.spawn().unwrap(), output }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    pub fn stderr(&self) -> String {
        text(&self.output[1])
    }

    /// The letter of its state: `T` when stopped, `Z` once it has ended.
    pub fn state(&self) -> char {
        stat(self.pid()).unwrap().state
    }

    /// Its descendants that have one of these names, parents first.
    pub fn descendants(&self, names: &[&str]) -> Vec<Handle> {
        let mut found = Vec::new();
        let mut pending = children(self.pid(), i64::MAX);
        while let Some(pid) = pending.pop() {
            pending.extend(children(pid, i64::MAX));
            let named = stat(pid).filter(|stat| names.contains(&stat.comm.as_str()));
            found.extend(named.and_then(|stat| {
                Handle::open(journal::Identity { pid: stat.pid, start_time: stat.starttime }).unwrap()
            }));
        }
        found
    }

    /// Kills it together with its descendants of these names. All are stopped first, so that none
    /// can react to another's death. Returns once its other helpers have left by themselves.
    pub fn kill_with(self, names: &[&str]) {
        self.signal(Signal::SIGSTOP);
        let victims = self.descendants(names);
        let helpers = self.descendants(&["runproof-guard", "runproof-keeper", "runproof-init"]);
        victims.iter().for_each(|victim| victim.signal(Signal::SIGSTOP));
        victims.iter().for_each(|victim| victim.signal(Signal::SIGKILL));
        self.signal(Signal::SIGKILL);
        self.finish();
        wait_for("the keepers to leave", || helpers.iter().all(|helper| helper.wait(Moment::now())));
    }

    pub fn kill_supervisor(self) {
        self.kill_with(&[]);
    }

    pub fn finish(mut self) -> Done {
        wait_for("runproof to exit", || self.child.try_wait().unwrap().is_some());
        let status = self.child.wait().unwrap();
        let code = status.code().unwrap_or_else(|| -status.signal().unwrap());
        Done { code, stdout: text(&self.output[0]), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Done {
    /// Negative for death by a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "\n{:.3000}\n{:.3000}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{:.3000}\n{:.3000}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}\n{:.3000}\n{}", self.stdout, self.stderr))
    }
}
