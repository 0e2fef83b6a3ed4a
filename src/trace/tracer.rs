//! The tracer's process: starts the command, and follows it until its first process ends.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use journal::{Nanos, OsText, ProcessExit, Timestamp};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::child::{self, Role};
use super::filter;
use super::observer::Observer;
use super::parallelism::Parallelism;
use super::tracee::Tracee;

use crate::linux::sys::SingleThreaded;
use crate::linux::sys::ptrace::{self, Stop};

/// The first argument under which runproof is the tracer.
const MARK: &str = "--as-tracer";

pub const LEFTOVERS: &str = "leaves processes running";

pub struct Request {
    /// Where to save the record.
    pub record: OsText,
    /// The side's checkout, or empty.
    pub checkout: OsText,
    /// When the run began.
    pub since: Timestamp,
    /// The command's executable, or empty.
    pub program: OsText,
    pub argv: Vec<OsText>,
}

impl Request {
    /// For a trace in which no file needs a digest.
    pub fn plain(record: OsText, argv: Vec<OsText>) -> Self {
        Self {
            record,
            checkout: OsText::default(),
            since: Timestamp(Nanos(u64::MAX)),
            program: OsText::default(),
            argv,
        }
    }

    /// The command that runs `argv` under the tracer.
    pub fn command(self) -> Vec<OsText> {
        let own = [
            "/proc/self/exe".into(),
            MARK.into(),
            self.record,
            self.checkout,
            self.since.0.0.to_string().into(),
            self.program,
        ];
        own.into_iter().chain(self.argv).collect()
    }

    fn parse(arguments: &[OsString]) -> Option<Self> {
        let [_, mark, record, checkout, since, program, argv @ ..] = arguments else { return None };
        if mark != MARK || argv.is_empty() {
            return None;
        }
        Some(Self {
            record: record.clone().into(),
            checkout: checkout.clone().into(),
            since: Timestamp(Nanos(since.to_str()?.parse().ok()?)),
            program: program.clone().into(),
            argv: argv.iter().cloned().map(Into::into).collect(),
        })
    }
}

/// Becomes the tracer, if that is what we were started as. Call it before any thread is started.
pub fn take_over(arguments: &[OsString]) -> Option<ExitCode> {
    let request = Request::parse(arguments)?;
    let given = |path: &OsText| (!path.0.is_empty()).then(|| path.as_path().to_owned());
    let mut observer = Observer::new(given(&request.checkout), request.since, given(&request.program));
    let exit =
        match child::start(SingleThreaded::take_over(), &request.argv, &[], Some(&filter::instructions())) {
            Ok(Role::Child(failure)) => return Some(failure),
            Ok(Role::Tracer(leader)) => {
                let parallelism = Parallelism::watch();
                let exit = follow(leader, &mut observer);
                observer.record.parallel_share = parallelism.share();
                exit
            }
            Err(error) => Err(error),
        };
    observer.record.refusal = exit.as_ref().err().map(ToString::to_string);
    let saved = observer.record.save(request.record.as_path());
    match (exit, saved) {
        (Ok(ProcessExit::Code(code)), Ok(())) => Some(ExitCode::from(code as u8)),
        // No exit code would do, since a benchmark may accept them all.
        _ => kill(Pid::this(), Signal::SIGKILL).err().map(|_| ExitCode::FAILURE),
    }
}

fn follow(leader: Pid, observer: &mut Observer) -> io::Result<ProcessExit> {
    observer.note_stdin(Tracee(leader));
    let mut alive = HashSet::from([leader]);
    let mut is_filtered = false;
    loop {
        let (pid, stop) = ptrace::wait()?;
        alive.insert(pid);
        match stop {
            Stop::Ended(_) if !is_filtered => {
                return Err(io::Error::other("the kernel refused a seccomp filter"));
            }
            Stop::Ended(exit) if pid == leader => {
                if alive.iter().any(|&other| other != leader && Tracee(other).proc("exe").exists()) {
                    observer.escape(LEFTOVERS);
                }
                return Ok(exit);
            }
            Stop::Ended(_) => drop(alive.remove(&pid)),
            Stop::Call => {
                is_filtered = true;
                observer.on_call(Tracee(pid));
            }
            Stop::Executed => observer.on_executed(Tracee(pid)),
            Stop::Signal(_) | Stop::Stopped | Stop::Other => {}
        }
        ptrace::resume(pid, &stop);
    }
}
