//! What is known of a run after some of its events. `fold.rs` is the only code that changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{
    Alarm, Answer, BenchmarkId, Binding, CleanupResult, Commit, Examination, Explanation, Failure, Finding,
    Fingerprint, GateResult, Group, HostActivity, Identity, Judgement, LeftBehind, Level, Likeness, Nanos,
    Note, Origin, OsText, OwnSuite, Pair, Phase, Plan, Reason, Resource, ResourceId, Reuse, Role, Sample,
    SideId, Snapshot, Source, Status, Step, StopReason, Supervision, Task, Timestamp, Traced,
};

#[derive(Debug, Clone, PartialEq)]
pub struct RunState {
    pub origin: Origin,
    pub plan: Arc<Plan>,
    pub phase: Phase,
    pub timeline: Vec<(Phase, Timestamp)>,
    pub last_event: Timestamp,
    pub supervision: Option<Supervision>,
    pub epochs: Vec<Epoch>,
    pub resources: Vec<HeldResource>,
    pub sides: Vec<SideState>,
    pub benchmarks: Vec<BenchmarkState>,
    /// Executables and inputs that a hook wrote, which may differ at any other time.
    pub hook_made: BTreeSet<OsText>,
    /// The untracked files that the run has read.
    pub untracked_used: BTreeSet<OsText>,
    /// The position of the first group that is not finished.
    pub group: usize,
    pub block: Option<Block>,
    /// The benchmark whose conclude step is due.
    pub concluding: Option<BenchmarkId>,
    /// Closing steps that an earlier epoch never ran, and no later one has.
    pub overdue_hooks: Vec<(BenchmarkId, Step)>,
    /// Closing hooks that failed after the run had stopped, or after a profile, which spoils no sample.
    pub late_failures: Vec<(Task, Failure)>,
    /// Whether a hook, a build or a command has left anything running on purpose.
    pub has_services: bool,
    pub batches: u64,
    /// The tasks of the batch that has started and not finished, each with its count.
    pub in_flight: Option<Vec<(Task, u32)>>,
    /// The task that was running when the run stopped.
    pub cut_off: Option<Task>,
    pub shell_starts: Vec<Nanos>,
    pub discarded_rounds: u32,
    pub judgements: BTreeMap<Pair, Judgement>,
    pub examinations: BTreeMap<Pair, Examination>,
    /// The CPUs for each pair's duets, or why it takes rounds.
    pub overlaps: BTreeMap<Pair, Result<Vec<usize>, String>>,
    /// The time that each prolonged pair may spend in all.
    pub prolonged: BTreeMap<Pair, Nanos>,
    /// `None` until the run is over, and where nothing gates.
    pub gate: Option<GateResult>,
    pub alarms: Vec<Alarm>,
    /// One for each bisection that has ended.
    pub findings: Vec<Finding>,
    /// The commits of those, by id.
    pub commits: BTreeMap<String, Commit>,
    pub explanations: Vec<Explanation>,
    pub snapshots: Vec<Snapshot>,
    /// The batches in which a job was killed, until their snapshots have been looked for.
    pub undiagnosed: Vec<u64>,
    /// If its supervisor died in this epoch: when, and the tasks that were in flight.
    pub death: Option<(Timestamp, Vec<Task>)>,
    /// The executions that a stop cut short, and a resume took again.
    pub set_aside: Vec<Task>,
    pub host_activity: Vec<HostActivity>,
    pub notes: Vec<Note>,
    pub stop: Option<StopReason>,
    pub cleanup: Option<CleanupResult>,
    pub rejections: Vec<Failure>,
    /// `None` until the run has finished.
    pub status: Option<Status>,
}

/// The part of a run under one supervisor.
#[derive(Debug, Clone, PartialEq)]
pub struct Epoch {
    pub started: Timestamp,
    pub containment: Level,
}

#[derive(Debug, Clone, PartialEq)]
pub struct HeldResource {
    pub resource: Resource,
    pub released: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SideState {
    pub checked_out: bool,
    /// Whether the build command has passed, and how long it took.
    pub build_time: Option<Nanos>,
    /// When that build began and ended.
    pub built_during: Option<(Timestamp, Timestamp)>,
    /// Whether another side has moved to the path that its checkout had.
    pub is_displaced: bool,
    pub reuse: Option<Reuse>,
    /// Whether its build must run without the tracer.
    pub is_untraceable: bool,
    pub suite: Option<OwnSuite>,
    /// Whether it is built and fingerprinted, and its files are still there.
    pub ready: bool,
    pub checked: bool,
    pub artifacts: Option<Vec<Fingerprint>>,
    pub failure: Option<(Task, Failure)>,
    pub leftovers: Option<LeftBehind>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct BenchmarkState {
    pub samples: Vec<Sample>,
    /// Its halves of duets. The `round` of each is the duet's number.
    pub duets: Vec<Sample>,
    /// The first failure in a duet, which may be the duet's doing.
    pub duet_failure: Option<Failure>,
    pub failures: Vec<(Step, Failure)>,
    pub binding: Option<Binding>,
    /// Whether the binding was taken again after its hooks had run.
    pub rebound: bool,
    pub answer: Option<Answer>,
    pub traces: Vec<Traced>,
    /// Whether the latest trace came after a sample.
    pub is_traced_warm: bool,
    /// Whether it has had its one chance to be profiled.
    pub is_profiled: bool,
    /// The round that its next sample belongs to.
    pub round: u32,
    /// Warmups since its block was opened.
    pub warmed: u32,
    /// The wall time of its latest warmup or sample.
    pub latest: Option<Nanos>,
    /// Time spent on samples and on the prepare and conclude hooks around them.
    pub sampling: Nanos,
    /// Time spent on setup, warmups and cleanup.
    pub overhead: Nanos,
    pub blocks: u32,
    /// Its service's, in its latest block.
    pub port: Option<u16>,
    pub is_service_untraceable: bool,
    pub is_done: bool,
    pub leftovers: Option<LeftBehind>,
}

impl BenchmarkState {
    pub fn has_failed(&self) -> bool {
        !self.failures.is_empty()
    }

    /// What really ran.
    pub fn executable(&self) -> Option<&Fingerprint> {
        let behind_shim = self.traces.iter().find_map(|traced| traced.executable.as_ref());
        behind_shim.or(self.binding.as_ref()?.executable.value())
    }

    /// Whether it may still get samples.
    pub fn is_active(&self) -> bool {
        !self.is_done && !self.has_failed()
    }
}

/// The stretch between a setup and its cleanup.
#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    pub members: Vec<BenchmarkId>,
    /// True if all of its samples belong to one round; false if each sample is a round.
    pub is_one_round: bool,
    /// Whether it is for traced executions, and takes no sample.
    pub is_trace: bool,
    /// For a block that profiles: whether that has yet to be done.
    pub profile_due: Option<bool>,
    /// The members whose setup hook has yet to be tried. Of those that share one, only the first.
    pub unprepared: Vec<BenchmarkId>,
    pub samples: u32,
    /// The members whose cleanup step has yet to run. Of those that share a hook, only the first.
    pub owed: Vec<BenchmarkId>,
    /// Whether cleaning up has begun, or the block's processes are gone: no sample may follow.
    pub closing: bool,
    /// The member whose service has been started, and not stopped.
    pub serving: Option<BenchmarkId>,
}

impl RunState {
    pub fn created(&self) -> Timestamp {
        self.timeline[0].1
    }

    /// Whether it has begun to profile, after which no verdict can change.
    pub fn has_profiled(&self) -> bool {
        self.benchmarks.iter().any(|measured| measured.is_profiled)
    }

    /// When it last did anything, which for a run that crashed is not its recovery.
    pub fn ended(&self) -> Timestamp {
        self.death.as_ref().map_or(self.last_event, |(at, _)| *at)
    }

    /// The tasks that are under way, or that a stop or a crash cut short.
    pub fn tasks_in_flight(&self) -> Vec<Task> {
        let batch = self.in_flight.iter().flatten().map(|&(task, _)| task);
        let lost =
            self.death.iter().filter(|_| self.in_flight.is_none()).flat_map(|(_, tasks)| tasks).copied();
        let is_real = |task: &Task| match *task {
            Task::Benchmark(id, step) => self.plan.benchmarks[id].command_for(step).is_some(),
            _ => true,
        };
        self.cut_off.map_or_else(|| batch.chain(lost).filter(is_real).collect(), |task| vec![task])
    }

    pub fn epoch(&self) -> u32 {
        self.epochs.len().saturating_sub(1) as u32
    }

    pub fn current_group(&self) -> Option<&Group> {
        self.plan.groups.get(self.group)
    }

    pub fn finished_groups(&self) -> &[Group] {
        &self.plan.groups[..self.group]
    }

    /// "Crashed" is derived: unfinished, and no supervisor holds the run's lock.
    pub fn status(&self, supervised: bool) -> Status {
        self.status.unwrap_or(if supervised { Status::Running } else { Status::Crashed })
    }

    /// Whether the working tree that the run used is known to differ from its commit.
    pub fn is_dirty(&self) -> bool {
        self.origin.source.value().is_some_and(Source::is_dirty) || !self.untracked_used.is_empty()
    }

    /// Whether a cleanup has found nothing of the run still running.
    pub fn is_clean(&self) -> bool {
        self.cleanup.as_ref().is_some_and(|cleanup| cleanup.grade.is_clean())
    }

    /// Whether the run has finished, with nothing left to release.
    pub fn is_at_rest(&self) -> bool {
        self.phase == Phase::Finished && self.unreleased().next().is_none()
    }

    pub fn unreleased(&self) -> impl Iterator<Item = (ResourceId, &Resource)> {
        let all = self.resources.iter().enumerate();
        all.filter(|(_, held)| !held.released).map(|(index, held)| (ResourceId(index), &held.resource))
    }

    /// The closing steps that are due, in the order in which they must run.
    pub fn owed(&self) -> impl Iterator<Item = (BenchmarkId, Step)> {
        let cleanups = self.block.iter().flat_map(|block| &block.owed).map(|&id| (id, Step::Cleanup));
        self.concluding.map(|id| (id, Step::Conclude)).into_iter().chain(cleanups)
    }

    /// The user's hooks that were due and never ran, in any epoch.
    pub fn owed_hooks(&self) -> Vec<(BenchmarkId, Step)> {
        let mut owed: Vec<_> = self.owed().collect();
        owed.extend(self.overdue_hooks.iter().filter(|&&earlier| self.owed().all(|due| due != earlier)));
        owed.retain(|&(id, step)| self.plan.benchmarks[id].command_for(step).is_some());
        owed
    }

    /// The judgements that stand: one whose side has failed, even afterwards, does not.
    pub fn standing_judgements(&self) -> impl Iterator<Item = &Judgement> {
        self.judgements.values().filter(|judged| !self.is_void(judged.pair))
    }

    /// Those of them that belong to one group.
    pub fn judgements_of(&self, group: &Group) -> impl Iterator<Item = &Judgement> {
        group.pairs.iter().filter(|&&pair| !self.is_void(pair)).filter_map(|pair| self.judgements.get(pair))
    }

    /// The pairs of a group that may yet be judged.
    pub fn open_pairs(&self, group: &Group) -> impl Iterator<Item = Pair> {
        group
            .pairs
            .iter()
            .copied()
            .filter(|&pair| !self.judgements.contains_key(&pair) && !self.is_void(pair))
    }

    /// Whether the pair cannot be compared: a side has failed, or runs code that is not its own.
    pub fn is_void(&self, pair: Pair) -> bool {
        self.benchmarks[pair.baseline].has_failed()
            || self.benchmarks[pair.candidate].has_failed()
            || !self.refusals(pair).is_empty()
    }

    pub fn refusals(&self, pair: Pair) -> &[Reason] {
        self.examinations.get(&pair).map_or(&[], |examined| &examined.refusals)
    }

    pub fn likeness(&self, pair: Pair) -> Option<Likeness> {
        self.examinations.get(&pair).map(|examined| examined.likeness)
    }

    /// The executables and inputs of a side that no hook wrote, each once.
    pub fn bound_files(&self, side: SideId) -> Vec<Fingerprint> {
        let bindings =
            self.plan.benchmarks.iter().zip(&self.benchmarks).filter(|(planned, _)| planned.side == side);
        let files = bindings.flat_map(|(_, state)| &state.binding).flat_map(Binding::files);
        let by_path: BTreeMap<_, _> = files.map(|file| (&file.path, file)).collect();
        by_path.into_values().filter(|file| !self.hook_made.contains(&file.path)).cloned().collect()
    }

    /// The side's checkout, if the run holds it now.
    pub fn held_checkout(&self, side: SideId) -> Option<ResourceId> {
        let checkout = self.plan.sides[side].checkout.as_ref().filter(|_| !self.sides[side].is_displaced)?;
        let is_it = |held: &Resource| matches!(held, Resource::Checkout(path) if *path == checkout.path);
        self.unreleased().find(|(_, held)| is_it(held)).map(|(id, _)| id)
    }

    /// Whether the side's checkout is one of the store's kept builds.
    pub fn is_kept(&self, side: SideId) -> bool {
        let checkout = self.plan.sides[side].checkout.as_ref();
        checkout.is_some_and(|checkout| !checkout.path.as_path().starts_with(self.origin.location.as_path()))
    }

    /// `None` unless the pair runs in duets.
    pub fn duet_cpus(&self, pair: Pair) -> Option<&[usize]> {
        self.overlaps.get(&pair)?.as_deref().ok()
    }

    /// The keeper that holds a role now.
    pub fn keeper(&self, wanted: Role) -> Option<Identity> {
        self.unreleased().find_map(|(_, resource)| match *resource {
            Resource::Keeper { role, keeper, .. } if role == wanted => Some(keeper),
            _ => None,
        })
    }
}
