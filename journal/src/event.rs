//! The facts that a journal holds.

use serde::{Deserialize, Serialize};

use crate::{
    Alarm, Benchmark, BenchmarkId, Binding, CleanupResult, Commit, Examination, Explanation, Failure,
    Finding, Fingerprint, GateResult, Group, HostActivity, Judgement, Level, Nanos, Note, Origin, OsText,
    Overlap, Pair, Plan, Resource, ResourceId, Side, SideId, Snapshot, Supervision, Task, TaskOutcome,
    Timestamp,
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
        outcomes: Vec<TaskOutcome>,
    },
    /// The side is ready to be measured, or else it failed.
    Built {
        side: SideId,
        artifacts: Result<Vec<Fingerprint>, Failure>,
    },
    /// Taken before any hook runs, and once more if a setup or prepare hook may have written the files.
    Bound(BenchmarkId, Binding),
    /// From here the members' cleanup hooks are owed.
    BlockOpened {
        members: Vec<BenchmarkId>,
        /// True if all of the block's samples belong to one round; false if each sample is a round.
        is_one_round: bool,
    },
    BlockClosed,
    /// The benchmark needs no more samples.
    SamplingDone(BenchmarkId),
    Judged(Judgement),
    GroupFinished,
    /// The plan got one more comparison, and the sides that it had not built before.
    Extended {
        sides: Vec<Side>,
        benchmarks: Vec<Benchmark>,
        group: Group,
    },
    Found(Finding),
    /// What git says of commits that a bisection has come to.
    Described(Vec<Commit>),
    HostObserved(Box<HostActivity>),
    Noted(Note),
    Stopped(StopReason),
    CleanedUp(CleanupResult),
    /// The side's files were held against their fingerprints, after its last sample.
    Checked {
        side: SideId,
        failure: Option<Failure>,
    },
    Finished(Status),
    /// After a resume, the samples of the unfinished iteration of phases were taken back.
    IterationRestarted,
    /// The run read these files of its repository, which git neither tracks nor ignores. They make it dirty.
    UntrackedUsed(Vec<OsText>),
    /// Opens a block in which these benchmarks are traced. It counts towards no budget.
    TraceOpened(Vec<BenchmarkId>),
    Examined(Examination),
    /// The pair's samples will decide nothing, so it takes only this many.
    Shortened(Pair, u32),
    /// The pair has spent its budget without bounding a slowdown, and samples on until it has spent this.
    Prolonged(Pair, Nanos),
    Gated(GateResult),
    /// The side's build has made a shared Python environment lead into these folders of its checkout.
    EditableInstalled(SideId, Vec<OsText>),
    Alarmed(Alarm),
    Overlapped(Overlap),
    /// Opens a block in which this benchmark is profiled. Nothing in it can fail the benchmark.
    ProfileOpened(BenchmarkId),
    Explained(Explanation),
    /// What the keepers saw of the jobs that they had to kill.
    Diagnosed(Vec<Snapshot>),
    /// Recorded by `recover`: the last moment at which the run is known to have lived.
    Died(Timestamp),
    /// The side's checkout is to be made at this path, and its benchmarks run there.
    Moved(SideId, OsText),
    /// For the service of the open block.
    PortChosen(BenchmarkId, u16),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Created,
    Building,
    Measuring,
    CleaningUp,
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
    /// Another run kept the turn for longer than this one may wait.
    WaitedTooLong {
        holder: Option<String>,
    },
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
