//! The facts that a journal holds.

use serde::{Deserialize, Serialize};

use crate::{
    Benchmark, BenchmarkId, Binding, Caveat, Failure, Finding, Fingerprint, Group, Judgement, Level, Origin,
    Outcome, Plan, Resource, ResourceId, Settlement, Side, SideId, Supervision, Task, Timestamp, Weather,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Always first, and only first.
    Created(Box<Origin>, Box<Plan>),
    /// A process took charge. The pids of all that it acquires belong to its PID space.
    Supervised(Supervision),
    /// A stopped run is open again, and may have to wait for its turn.
    Resumed,
    /// Work begins: at the start, and after each `resume`.
    EpochStarted(Level),
    Entered(Phase),
    /// Committed before a cgroup or checkout is made, and before a keeper gets work.
    Acquired(Resource),
    Released(ResourceId),
    /// Committed before any of its tasks runs. It may end before all of them have.
    BatchStarted {
        id: u64,
        tasks: Vec<(Task, u32)>,
    },
    BatchFinished {
        id: u64,
        outcomes: Vec<Outcome>,
    },
    /// The side is ready to be measured, or else it failed.
    Built {
        side: SideId,
        artifacts: Result<Vec<Fingerprint>, Failure>,
    },
    /// Taken before any hook runs, and once more if a setup or prepare hook may have written the files.
    Bound(BenchmarkId, Binding),
    /// From here the members' cleanup hooks are owed.
    ScopeOpened(Vec<BenchmarkId>),
    ScopeClosed,
    /// The benchmark needs no more samples.
    Enough(BenchmarkId),
    Judged(Judgement),
    GroupFinished,
    /// The plan got one more comparison, and the sides that it had not built before.
    Extended {
        sides: Vec<Side>,
        benchmarks: Vec<Benchmark>,
        group: Group,
        probe: Probe,
    },
    Found(Finding),
    Observed(Box<Weather>),
    Noted(Caveat),
    Stopped(StopReason),
    Settled(Settlement),
    /// The side's files were held against their fingerprints, after its last sample.
    Checked {
        side: SideId,
        failure: Option<Failure>,
    },
    Finished(Status),
    /// After a resume, the samples of the unfinished iteration of phases were taken back.
    IterationRestarted,
}

/// Why a comparison was added to the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Probe {
    /// A commit against the good end.
    Narrow,
    /// The suspect against the last good commit before it.
    Confirm,
    /// A benchmark that looks worse than its history, against the last good commit.
    History(BenchmarkId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Created,
    Building,
    Measuring,
    Settling,
    Validating,
    Finished,
}

/// Why a run ended before its work was done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    BuildFailed,
    Deadline,
    Signal(i32),
    /// runproof's own fault, or its store's.
    Fault(String),
    /// Something that a command left could not be killed, and would disturb further samples.
    Survivors,
    /// Recorded by `recover`.
    Crashed,
    /// An observation goes no further than its first failure.
    CaseFailed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    ChecksPassed,
    Failed,
    Unsupported,
    Interrupted,
    Crashed,
}

impl Status {
    pub fn is_resumable(self) -> bool {
        matches!(self, Self::Interrupted | Self::Crashed)
    }
}
