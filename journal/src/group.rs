//! Which benchmarks are measured together, why, and how they take turns.

use serde::{Deserialize, Serialize};

use crate::BenchmarkId;

/// Benchmarks that are measured together because they are compared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub purpose: Purpose,
    pub members: Vec<BenchmarkId>,
    pub pairs: Vec<Pair>,
    pub layout: Layout,
    /// The relative change that matters: 0.02 is 2%.
    pub threshold: f64,
}

/// Why a group is in the plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// The user asked for these benchmarks.
    Measure,
    /// The same, and they are the phases of an iteration that is scored.
    Iterations(PhaseScoring),
    /// One case of an observation.
    Case,
    /// An observation's first case again, as a control for drift.
    Control,
    /// The two ends of a bisection.
    BisectEnds,
    /// A commit against the good end.
    BisectStep,
    /// The suspect against the last good commit before it.
    BisectConfirm,
    /// Tonight against an earlier commit, for this benchmark of a night.
    HistoryCheck(BenchmarkId),
    /// The same, against the commit at which its newest figures were first gated.
    NewFigures(BenchmarkId),
    /// Whether this benchmark of a night runs at an earlier commit.
    Probe(BenchmarkId),
    /// An old commit against the newest of its range, for this benchmark of that.
    Backfill(BenchmarkId),
}

impl Purpose {
    pub fn is_bisection(&self) -> bool {
        matches!(self, Self::BisectEnds | Self::BisectStep | Self::BisectConfirm)
    }

    /// The planned benchmark that the group repeats at other commits.
    pub fn original(&self) -> Option<BenchmarkId> {
        match *self {
            Self::HistoryCheck(id) | Self::NewFigures(id) | Self::Probe(id) | Self::Backfill(id) => Some(id),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pair {
    pub baseline: BenchmarkId,
    pub candidate: BenchmarkId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// One setup for all; each round has one sample of each member.
    Rounds,
    /// Each round has one block of each member: its setup, some samples and its cleanup.
    Blocks,
    /// One block for each member, in the order given.
    Sequential,
    /// As `Rounds`, but each side's members keep the order given, and each distinct setup runs.
    Phases,
}

/// What a suite of phases derives from each iteration. The formulas are by name, in order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PhaseScoring {
    pub task_id: Option<String>,
    pub raw: Vec<(String, String)>,
    pub scores: Vec<(String, String)>,
}
