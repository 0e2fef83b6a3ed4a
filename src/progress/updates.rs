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
}

/// What a line is about: a benchmark, or with no id the build.
#[derive(Debug, Clone)]
pub struct Subject {
    pub id: Option<BenchmarkId>,
    pub label: String,
    pub folder: PathBuf,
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
