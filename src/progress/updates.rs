//! The channel that carries progress from a run to whoever shows it.

use std::path::PathBuf;
use std::sync::mpsc::SyncSender;

use journal::{BenchmarkId, Nanos, Task};

use super::line::Line;

#[derive(Debug, Clone)]
pub enum Update {
    /// runproof's own line. It comes before any that the subject's commands print.
    Own(Subject, Line),
    Printed(Option<BenchmarkId>, Line),
    Estimate(TimeEstimate),
    /// A message that stays.
    Notice(String),
    /// Progress that stays, such as a step of a bisection.
    Milestone(String),
}

/// What a line is about: a benchmark, or with no id the build.
#[derive(Debug, Clone)]
pub struct Subject {
    pub id: Option<BenchmarkId>,
    /// For the build, that of its side.
    pub label: String,
    pub folder: PathBuf,
    /// Which of how many groups is being measured, if that says how far the run is.
    pub position: Option<(usize, usize)>,
    /// Whether this is a build or a sample, and not one of the steps around those.
    pub is_main_step: bool,
    /// Whether a checked worker's harness may be reading its lines from the log.
    pub is_checked: bool,
}

#[derive(Debug, Clone, Default)]
pub struct TimeEstimate {
    pub activity: String,
    /// The measuring time spent, and what is probably left.
    pub spent: Nanos,
    pub left: Option<Nanos>,
}

/// Updates that the reader has no room for are dropped.
#[derive(Clone, Default)]
pub struct Updates {
    pub sender: Option<SyncSender<Update>>,
    /// Whether anyone would see an [`TimeEstimate`].
    pub with_estimates: bool,
}

impl Updates {
    pub fn send(&self, update: impl FnOnce() -> Update) {
        if let Some(sender) = &self.sender {
            let _ = sender.try_send(update());
        }
    }

    pub fn notice(&self, text: String) {
        self.send(|| Update::Notice(text));
    }

    pub fn printed(&self, task: Task, line: Line) {
        self.send(|| Update::Printed(if let Task::Benchmark(id, _) = task { Some(id) } else { None }, line));
    }
}
