//! A failure, as a report shows it.

use journal::{Failure, FailureKind, OsText, ProcessExit, RunState, Step, Task};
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
    /// Within the run's folder.
    pub log: Option<OsText>,
}

impl<'a> FailureReport<'a> {
    pub(super) fn new(state: &RunState, task: Option<Task>, failure: &'a Failure) -> Self {
        let (step, subject) = match task {
            Some(Task::Benchmark(_, step @ (Step::Sample | Step::Warmup))) => (step.name(), None),
            Some(Task::Benchmark(_, Step::ShellStart)) => ("shell", Some("the shell".into())),
            Some(Task::Benchmark(_, hook)) => (hook.name(), Some(format!("the {} hook", hook.name()))),
            Some(task @ Task::Checkout(_)) => ("checkout", Some(words::task(state, task))),
            Some(task @ Task::Build(_)) => ("build", Some(words::task(state, task))),
            None => ("evidence", None),
        };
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
            log: task.map(|task| RunFolder::at("".into()).log(&state.plan, task).into()),
        }
    }
}

impl FailureReport<'_> {
    /// For what is published: a message that quotes none of the workload's output.
    pub fn discreet(&self) -> &str {
        match self.kind {
            FailureKind::WrongOutput => "wrong output",
            FailureKind::Metric => "a metric could not be read from its output",
            _ => &self.message,
        }
    }
}
