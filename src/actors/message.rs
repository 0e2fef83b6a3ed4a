//! Everything that an actor can be asked, with the type of its answer.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use journal::{
    Alarm, BenchmarkId, Binding, Bytes, CleanupResult, Commit, Examination, Explanation, Failure,
    Fingerprint, HostActivity, Identity, Leftovers, Nanos, Onset, Origin, Pair, PidSpace, Plan, Resource,
    Role, RunState, SideId, Snapshot, Step, Task, TaskOutcome, Tick,
};
use tokio::sync::oneshot;

use crate::builds::{Request, Slot};
use crate::files::FileError;
use crate::git::bisect::{BisectState, NextCommit};
use crate::git::{GitError, Repository};
use crate::keeper::client::BatchResult;
use crate::keeper::protocol::{Execution, Start, Work};
use crate::own_code::Evidence;
use crate::stacks::blame::Question;
use crate::store::{RunFolder, Store};

pub struct Reply<Response>(pub(super) oneshot::Sender<Response>);

impl<Response> Reply<Response> {
    pub(super) fn send(self, answer: Response) {
        // A supervisor that no longer listens has ended, and the actor is about to.
        let _ = self.0.send(answer);
    }
}

pub enum Build {
    /// Start the keeper of builds. It gets no work until its identity is committed.
    Spawn(Start, Reply<io::Result<Resource>>),
    /// Check out or build one side.
    Run(Work, Reply<BatchResult>),
    /// Give the run a slot of the kept builds.
    Lease(Store, RunFolder, Box<Request>, Reply<Result<Slot, FileError>>),
    /// Record what a build has left in its slot, given its trace, and its time if it passed.
    Keep(Slot, Option<PathBuf>, Option<Nanos>, RunFolder, Reply<Result<(), FileError>>),
    /// Take back the slot of this checkout, and keep all within this size.
    Release(Store, RunFolder, PathBuf, Bytes, Reply<Result<(), FileError>>),
    /// Choose what a bisection builds next, and describe that commit and the ends of what is left.
    PickCommit(Repository, BisectState, Reply<Result<(NextCommit, Vec<Commit>), GitError>>),
    /// List the commits in question for each alarm of a night.
    DescribeAlarms(Repository, Vec<(BenchmarkId, Onset)>, Reply<Vec<Alarm>>),
}

pub enum Worker {
    Spawn(Role, Start, Reply<io::Result<Resource>>),
    /// Read these programs into other pages of memory.
    Reload(Vec<PathBuf>, Reply<()>),
    /// Run a batch of hooks, warmups and samples.
    Run(Work, Reply<BatchResult>),
}

pub enum Sampler {
    /// Follow the jobs that this keeper starts from now on.
    Track(Identity, Reply<()>),
    /// Stop following, and attach what was seen to the batch's executions.
    Attach(Vec<Execution>, Reply<Vec<Observed>>),
    HostActivity(Reply<HostActivity>),
}

/// An execution, with what the sampler saw of its process tree.
pub struct Observed {
    pub execution: Execution,
    /// The highest memory of two or more processes together.
    pub tree_peak: Bytes,
    /// Whether it was taken from a receipt, with no supervisor or sampler there to see it.
    pub is_salvaged: bool,
    pub timeline: Vec<Tick>,
}

impl Observed {
    pub fn salvaged(execution: Execution) -> Self {
        Self { execution, tree_peak: Bytes(0), is_salvaged: true, timeline: Vec::new() }
    }

    pub fn peak_memory(&self) -> Bytes {
        self.tree_peak.max(self.execution.usage.largest_process)
    }
}

/// What the validator must know of a run.
pub struct ValidationContext {
    pub plan: Arc<Plan>,
    pub origin: Origin,
    /// For each benchmark, the number of its next trace.
    pub traces: Vec<usize>,
    /// Whether the build or the service that is being started runs under the tracer.
    pub starts_traced: bool,
    pub epoch: u32,
    pub folder: RunFolder,
}

impl ValidationContext {
    pub fn of(state: &RunState, folder: &RunFolder) -> Box<Self> {
        Box::new(Self {
            plan: state.plan.clone(),
            origin: state.origin.clone(),
            traces: state.benchmarks.iter().map(|measured| measured.traces.len()).collect(),
            starts_traced: state.in_flight.iter().flatten().any(|&(task, _)| starts_traced(state, task)),
            epoch: state.epoch(),
            folder: folder.clone(),
        })
    }
}

/// Whether a build or a service runs under the tracer. That would end a daemon which the build may leave.
pub fn starts_traced(state: &RunState, task: Task) -> bool {
    match task {
        Task::Build(side) => {
            state.is_kept(side)
                && !state.sides[side].is_untraceable
                && state.plan.sides[side]
                    .build
                    .as_ref()
                    .is_some_and(|build| build.leftovers == Leftovers::Kill)
        }
        Task::Benchmark(id, Step::StartService) => {
            state.block.as_ref().is_some_and(|block| block.is_trace && block.profile_due.is_none())
                && !state.benchmarks[id].is_service_untraceable
        }
        _ => false,
    }
}

pub enum Validator {
    /// Admit or reject each execution of a batch.
    Admit(Box<ValidationContext>, Vec<Observed>, Reply<Vec<TaskOutcome>>),
    /// Remove a side's ignored artifacts, for a clean build.
    Clean(Arc<Plan>, SideId, Reply<io::Result<()>>),
    /// Name the source files that are no longer as in the run's manifest.
    RecheckSource(Box<ValidationContext>, Reply<Option<String>>),
    /// Fingerprint the artifacts of a side that has just been built.
    Artifacts(Arc<Plan>, SideId, Reply<Result<Vec<Fingerprint>, Failure>>),
    /// Fingerprint the executables and inputs of these benchmarks.
    Bind(Box<ValidationContext>, Vec<BenchmarkId>, Reply<Vec<Binding>>),
    /// Say what the traces of some pairs show.
    Examine(Box<Evidence>, Reply<Vec<Examination>>),
    /// Choose the CPUs for a pair's duets, given the memory that one needs, or say why it can have none.
    Overlap(Box<ValidationContext>, Pair, Bytes, Reply<Result<Vec<usize>, String>>),
    /// Find the functions behind a change, from the two sides' profiles.
    Explain(Box<ValidationContext>, Box<Question>, Reply<Explanation>),
    /// Name the stacks in the snapshots that are in these files.
    Diagnose(Vec<PathBuf>, Reply<Vec<Snapshot>>),
    /// Name those of the files that are no longer as fingerprinted.
    Recheck(Vec<Fingerprint>, Reply<Option<String>>),
}

pub enum Cleanup {
    MakeCgroup(PathBuf, Reply<io::Result<()>>),
    MakeNamespace(Reply<io::Result<Identity>>),
    /// End every process that these resources hold, and say how sure that is.
    Release(Box<HeldResources>, Reply<CleanupResult>),
    /// Remove a private checkout.
    Discard(PathBuf, Reply<io::Result<()>>),
}

/// What a run holds, and where.
pub struct HeldResources {
    pub origin: Origin,
    pub pids: Option<PidSpace>,
    pub folder: RunFolder,
    pub resources: Vec<Resource>,
    pub has_crashed: bool,
}
