//! A failure, as a report shows it.

use journal::{Bytes, Failure, FailureKind, Nanos, OsText, ProcessExit, RunState, Step, Task};
use serde::Serialize;

use crate::public_names::{self, Named};
use crate::store::RunFolder;
use crate::words;

#[derive(Serialize)]
pub struct FailureReport<'a> {
    /// What failed: a build, a hook, a warmup, a sample or the evidence.
    pub step: &'static str,
    #[serde(with = "public_names")]
    pub kind: FailureKind,
    pub message: String,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub output_tail: &'a str,
    pub wall_ns: Option<Nanos>,
    pub cpu_ns: Option<Nanos>,
    pub largest_process_bytes: Option<Bytes>,
    /// Within the run's folder.
    pub log: Option<OsText>,
}

impl<'a> FailureReport<'a> {
    pub(super) fn new(state: &RunState, task: Option<Task>, failure: &'a Failure) -> Self {
        let (step, subject) = match task {
            Some(Task::Benchmark(_, step @ (Step::Sample | Step::Warmup | Step::StartService))) => {
                (step.name(), None)
            }
            Some(Task::Benchmark(_, Step::ShellStart)) => ("shell", Some("the shell".into())),
            Some(Task::Benchmark(_, hook)) => (hook.name(), Some(format!("the {} hook", hook.name()))),
            Some(task @ Task::Checkout(_)) => ("checkout", Some(words::task(state, task))),
            Some(task @ Task::Build(_)) => ("build", Some(words::task(state, task))),
            None => ("evidence", None),
        };
        let usage = failure.usage.as_deref().copied();
        Self {
            step,
            kind: failure.kind,
            message: subject.map_or_else(
                || failure.message.clone(),
                |subject| format!("{subject} failed: {}", failure.message),
            ),
            exit_code: failure.exit.and_then(ProcessExit::code),
            signal: failure
                .exit
                .and_then(|exit| if let ProcessExit::Signal(signal) = exit { Some(signal) } else { None }),
            output_tail: &failure.output_tail,
            wall_ns: usage.map(|(wall, _)| wall),
            cpu_ns: usage.map(|(_, usage)| usage.cpu()),
            largest_process_bytes: usage.map(|(_, usage)| usage.largest_process),
            log: task.map(|task| RunFolder::at("".into()).log(&state.plan, task).into()),
        }
    }
}

impl FailureReport<'_> {
    /// For a death by a signal that runproof did not send, also as a shell passes it on.
    pub fn usage(&self) -> Option<String> {
        let signal = self
            .signal
            .filter(|_| self.kind == FailureKind::Signal)
            .or(self.exit_code.filter(|&code| code > 128).map(|code| code - 128))?;
        let hint = if signal == libc::SIGKILL { "; the kernel sends KILL when memory runs out" } else { "" };
        let [wall, cpu] = [self.wall_ns?, self.cpu_ns?].map(words::time);
        Some(format!(
            "after {wall}, with {cpu} of CPU time and {} in its largest process{hint}",
            words::size(self.largest_process_bytes?)
        ))
    }

    /// For what is published: a message that quotes none of the workload's output.
    pub fn discreet(&self) -> &str {
        match self.kind {
            FailureKind::WrongOutput => "wrong output",
            FailureKind::Metric => "a metric could not be read from its output",
            _ => &self.message,
        }
    }
}
