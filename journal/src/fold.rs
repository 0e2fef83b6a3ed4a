//! Folds events into a [`RunState`], and rejects those that cannot have happened.
//!
//! A live run, `inspect` and `recover` all pass through [`RunState::apply`].

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::legal::{Folded, require};
use crate::{
    Benchmark, BenchmarkId, BenchmarkState, Binding, Block, Entry, Epoch, Event, FailureKind, Group,
    HeldResource, Impossible, LeftBehind, Likeness, OwnSuite, Phase, Resource, ResourceId, Reuse, Role,
    RunState, Side, SideId, SideState, Step, Task, TaskOutcome, TaskResult, Timestamp,
};

impl RunState {
    /// The state after a run's first entry.
    pub fn begin(entry: Entry) -> Result<Self, Impossible> {
        let Event::Created(origin, mut plan) = entry.event else {
            return Err(Impossible("the run was never created"));
        };
        let sides = std::mem::take(&mut plan.sides);
        let benchmarks = std::mem::take(&mut plan.benchmarks);
        let groups = std::mem::take(&mut plan.groups);
        let mut state = Self {
            origin: *origin,
            plan: plan.into(),
            phase: Phase::Created,
            timeline: vec![(Phase::Created, entry.at)],
            last_event: entry.at,
            supervision: None,
            epochs: Vec::new(),
            resources: Vec::new(),
            sides: Vec::new(),
            benchmarks: Vec::new(),
            hook_made: BTreeSet::new(),
            untracked_used: BTreeSet::new(),
            group: 0,
            block: None,
            concluding: None,
            overdue_hooks: Vec::new(),
            late_failures: Vec::new(),
            has_services: false,
            batches: 0,
            in_flight: None,
            cut_off: None,
            shell_starts: Vec::new(),
            discarded_rounds: 0,
            judgements: BTreeMap::new(),
            examinations: BTreeMap::new(),
            overlaps: BTreeMap::new(),
            prolonged: BTreeMap::new(),
            gate: None,
            alarms: Vec::new(),
            commits: BTreeMap::new(),
            findings: Vec::new(),
            explanations: Vec::new(),
            snapshots: Vec::new(),
            undiagnosed: Vec::new(),
            death: None,
            set_aside: Vec::new(),
            host_activity: Vec::new(),
            notes: Vec::new(),
            stop: None,
            cleanup: None,
            rejections: Vec::new(),
            status: None,
        };
        state.extend(sides, benchmarks, groups)?;
        Ok(state)
    }

    /// Folds in one more entry. A rejected entry leaves the state as it was.
    pub fn apply(&mut self, Entry { at, event }: Entry) -> Folded {
        self.check(&event)?;
        match event {
            Event::Created(..) => return Err(Impossible("the run was created twice")),
            Event::Supervised(supervision) => self.supervision = Some(supervision),
            Event::Resumed => self.reopen(at),
            Event::IterationRestarted => self.restart_iteration(),
            Event::EpochStarted(containment) => self.epochs.push(Epoch { started: at, containment }),
            Event::Entered(phase) => self.enter(phase, at),
            Event::Acquired(resource) => self.resources.push(HeldResource { resource, released: false }),
            Event::Released(id) => self.release(id),
            Event::BatchStarted { id, tasks } => (self.batches, self.in_flight) = (id, Some(tasks)),
            Event::BatchFinished { outcomes, .. } => {
                self.in_flight = None;
                for outcome in outcomes {
                    self.absorb(outcome, at);
                }
            }
            Event::Built { side, artifacts: Ok(artifacts) } => {
                self.sides[side].ready = true;
                self.sides[side].checked = false;
                self.sides[side].artifacts = Some(artifacts);
            }
            Event::Built { side, artifacts: Err(failure) } => {
                self.sides[side].failure = Some((Task::Build(side), failure))
            }
            Event::Bound(id, binding) => self.bind(id, binding),
            Event::BlockOpened { members, is_one_round } => self.open_block(members, is_one_round, false),
            Event::TraceOpened(members) => self.open_block(members, false, true),
            Event::Examined(examined) => drop(self.examinations.insert(examined.pair, examined)),
            Event::Shortened(pair, samples) => {
                for id in [pair.baseline, pair.candidate] {
                    Arc::make_mut(&mut self.plan).benchmarks[id].repetitions = Some(samples);
                }
            }
            Event::Prolonged(pair, time) => drop(self.prolonged.insert(pair, time)),
            Event::Overlapped(overlap) => {
                for id in [overlap.pair.baseline, overlap.pair.candidate] {
                    self.benchmarks[id].duet_failure = None;
                }
                self.overlaps.insert(overlap.pair, overlap.cpus);
            }
            Event::ProfileOpened(id) => {
                self.benchmarks[id].is_profiled = true;
                self.open_block(vec![id], false, true);
                self.block.iter_mut().for_each(|block| block.profile_due = Some(true));
            }
            Event::Explained(explanation) => self.explanations.push(explanation),
            Event::Diagnosed(snapshots) => {
                self.undiagnosed.clear();
                self.snapshots.extend(snapshots);
            }
            Event::Died(at) => self.death = Some((at, self.tasks_in_flight())),
            Event::Gated(gate) => self.gate = Some(gate),
            Event::EditableInstalled(side, folders) => {
                if let Some(checkout) = &mut Arc::make_mut(&mut self.plan).sides[side].checkout {
                    checkout.python_path.retain(|folder| !folders.contains(folder));
                    checkout.python_path.extend(folders);
                }
            }
            Event::Moved(side, path) => self.move_side(side, path.as_path()),
            Event::PortChosen(id, port) => self.benchmarks[id].port = Some(port),
            Event::BlockClosed => self.close_block(),
            Event::SamplingDone(id) => self.benchmarks[id].is_done = true,
            Event::Judged(judgement) => drop(self.judgements.insert(judgement.pair, judgement)),
            Event::GroupFinished => self.group += 1,
            Event::Extended { sides, benchmarks, group } => self.extend(sides, benchmarks, vec![group])?,
            Event::Found(finding) => self.findings.push(finding),
            Event::Described(commits) => {
                self.commits.extend(commits.into_iter().map(|one| (one.id.clone(), one)))
            }
            Event::Alarmed(alarm) => self.alarms.push(alarm),
            Event::HostObserved(activity) => self.host_activity.push(*activity),
            Event::UntrackedUsed(files) => self.untracked_used.extend(files),
            Event::Noted(note) => self.notes.push(note),
            Event::Stopped(reason) => drop(self.stop.get_or_insert(reason)),
            Event::CleanedUp(cleanup) => self.cleanup = Some(cleanup),
            Event::Checked { side, failure } => {
                self.sides[side].checked = true;
                self.rejections.extend(failure);
            }
            Event::Finished(status) => {
                self.enter(Phase::Finished, at);
                self.status = Some(status);
            }
        }
        self.last_event = at;
        Ok(())
    }

    fn extend(&mut self, sides: Vec<Side>, benchmarks: Vec<Benchmark>, groups: Vec<Group>) -> Folded {
        let side_count = self.sides.len() + sides.len();
        let benchmark_count = self.benchmarks.len() + benchmarks.len();
        require(benchmarks.iter().all(|benchmark| benchmark.side.0 < side_count), "a side outside the plan")?;
        for group in &groups {
            let paired = group.pairs.iter().flat_map(|pair| [&pair.baseline, &pair.candidate]);
            let known = group.members.iter().chain(paired).all(|id| id.0 < benchmark_count);
            require(known && !group.members.is_empty(), "a benchmark outside the plan")?;
        }
        self.sides.resize_with(side_count, SideState::default);
        self.benchmarks.resize_with(benchmark_count, BenchmarkState::default);
        let plan = Arc::make_mut(&mut self.plan);
        plan.sides.extend(sides);
        plan.benchmarks.extend(benchmarks);
        plan.groups.extend(groups);
        Ok(())
    }

    fn enter(&mut self, phase: Phase, at: Timestamp) {
        if phase == Phase::CleaningUp {
            self.cleanup = None;
            self.status = None;
        }
        self.phase = phase;
        self.timeline.push((phase, at));
    }

    fn reopen(&mut self, at: Timestamp) {
        self.enter(Phase::Created, at);
        self.stop = None;
        self.cleanup = None;
        self.status = None;
        self.set_aside.extend(self.tasks_in_flight().first());
        self.cut_off = None;
        self.death = None;
        self.rejections.clear();
        self.gate = None;
        self.forget_unfinished_traces();
        self.judgements.retain(|_, judgement| judgement.is_final);
        self.sides.iter_mut().for_each(|side| side.checked = false);
        self.overdue_hooks = self.owed_hooks();
        self.concluding = None;
        self.close_block();
    }

    /// The sides are built again, so a pair that has no final examination is traced again.
    fn forget_unfinished_traces(&mut self) {
        self.examinations.retain(|_, examined| examined.likeness != Likeness::IdenticalSoFar);
        let examined: BTreeSet<BenchmarkId> =
            self.examinations.keys().flat_map(|pair| [pair.baseline, pair.candidate]).collect();
        for (id, state) in (0..).map(BenchmarkId).zip(&mut self.benchmarks) {
            state.warmed = 0;
            if !examined.contains(&id) {
                state.traces.clear();
            }
        }
    }

    /// A phase may need what those before it have left, so an iteration is never entered in the middle.
    fn restart_iteration(&mut self) {
        let Some(group) = self.plan.groups.get(self.group) else {
            return;
        };
        let active = group.members.iter().map(|&id| &self.benchmarks[id]).filter(|phase| phase.is_active());
        let Some(round) = active.map(|phase| phase.round).min() else { return };
        for &id in &group.members {
            let phase = &mut self.benchmarks[id];
            if !phase.has_failed() && phase.retract(round) {
                phase.is_done = false;
            }
        }
    }

    fn release(&mut self, id: ResourceId) {
        self.resources[id].released = true;
        let Resource::Checkout(path) = &self.resources[id].resource else { return };
        for (side, state) in self.plan.sides.iter().zip(&mut self.sides) {
            if side.checkout.as_ref().is_some_and(|checkout| checkout.path == *path) {
                state.checked_out = false;
                state.ready = false;
            }
        }
    }

    fn move_side(&mut self, side: SideId, to: &Path) {
        let plan = Arc::make_mut(&mut self.plan);
        let from = plan.sides[side].root().to_owned();
        for (other, state) in plan.sides.iter().zip(&mut self.sides) {
            state.is_displaced |= other.root() == to;
        }
        self.sides[side].is_displaced = false;
        plan.sides[side] = plan.sides[side].moved(to);
        let all = plan.benchmarks.iter_mut().zip(&mut self.benchmarks);
        for (planned, state) in all.filter(|(planned, _)| planned.side == side) {
            *planned = planned.moved(side, &from, to);
            state.binding.iter_mut().for_each(|binding| binding.rebase(&from, to));
        }
    }

    fn bind(&mut self, id: BenchmarkId, binding: Binding) {
        let state = &mut self.benchmarks[id];
        if let Some(before) = &state.binding {
            state.rebound = true;
            for (one, other) in [(before, &binding), (&binding, before)] {
                let differing = one.files().filter(|&file| other.files().all(|same| same != file));
                self.hook_made.extend(differing.map(|file| file.path.clone()));
            }
        }
        state.binding = Some(binding);
    }

    fn open_block(&mut self, members: Vec<BenchmarkId>, is_one_round: bool, is_trace: bool) {
        for &id in &members {
            let state = &mut self.benchmarks[id];
            // A traced execution stays a warmup for the first block, unless a new setup comes between them.
            let planned = &self.plan.benchmarks[id];
            if state.blocks > 0 || planned.hooks.setup.is_some() || planned.service.is_some() {
                state.warmed = 0;
            }
            state.port = None;
            state.blocks += u32::from(!is_trace);
        }
        let with_distinct = |step| {
            let mut distinct: Vec<BenchmarkId> = Vec::new();
            for &id in members.iter().filter(|&&id| self.plan.benchmarks[id].command_for(step).is_some()) {
                if !distinct.iter().any(|&other| self.plan.share_hook(id, other, step)) {
                    distinct.push(id);
                }
            }
            distinct
        };
        let unprepared = with_distinct(Step::Setup);
        let mut owed = with_distinct(Step::Cleanup);
        if owed.is_empty() {
            owed.extend(unprepared.first());
        }
        self.block = Some(Block {
            members,
            is_one_round,
            is_trace,
            profile_due: None,
            unprepared,
            samples: 0,
            owed,
            closing: false,
            serving: None,
        });
    }

    fn close_block(&mut self) {
        let Some(block) = self.block.take() else { return };
        if block.samples > 0 && block.is_one_round {
            self.benchmarks[block.members[0]].round += 1;
        }
    }

    fn absorb(&mut self, outcome: TaskOutcome, at: Timestamp) {
        if outcome.result == TaskResult::CutOff {
            self.cut_off.get_or_insert(outcome.task);
        }
        let is_over_limit =
            |kind| matches!(kind, FailureKind::Timeout | FailureKind::MemoryLimit | FailureKind::CpuLimit);
        if outcome.result == TaskResult::CutOff
            || matches!(&outcome.result, TaskResult::Failed(failure) if is_over_limit(failure.kind))
        {
            self.undiagnosed.push(self.batches);
        }
        self.has_services |=
            outcome.task.role() != Role::Service && outcome.leftovers.as_ref().is_some_and(|left| left.kept);
        match outcome.task {
            Task::Checkout(side) | Task::Build(side) => self.absorb_build(side, outcome, at),
            Task::Benchmark(id, step) => {
                self.track_hooks(id, step, &outcome.result);
                match self.block.as_mut().and_then(|block| block.profile_due.as_mut()) {
                    Some(is_due) => {
                        *is_due &= step != Step::Profile && outcome.result == TaskResult::Passed;
                        if let (Step::Conclude | Step::Cleanup, TaskResult::Failed(failure)) =
                            (step, outcome.result)
                        {
                            self.late_failures.push((outcome.task, failure));
                        }
                    }
                    None => self.absorb_step(id, step, outcome),
                }
            }
        }
    }

    fn absorb_build(&mut self, side: SideId, outcome: TaskOutcome, at: Timestamp) {
        let state = &mut self.sides[side];
        merge(&mut state.leftovers, outcome.leftovers);
        match (outcome.result, outcome.task) {
            (TaskResult::Passed, Task::Checkout(_)) => self.check_out(side, None, None),
            (TaskResult::CheckedOut(suite), _) => self.check_out(side, Some(*suite), None),
            (TaskResult::Restored(suite, reuse), _) => {
                self.check_out(side, suite.map(|suite| *suite), Some(reuse))
            }
            (TaskResult::Untraceable, _) => (state.is_untraceable, state.checked_out) = (true, false),
            (TaskResult::Passed, _) => {
                state.build_time = Some(outcome.wall);
                state.built_during = Some((self.last_event, at));
            }
            (TaskResult::Failed(failure), task) => state.failure = Some((task, failure)),
            _ => {}
        }
    }

    fn check_out(&mut self, side: SideId, suite: Option<OwnSuite>, reuse: Option<Reuse>) {
        if let Some(build) = suite.as_ref().and_then(|suite| suite.build.clone()) {
            Arc::make_mut(&mut self.plan).sides[side].build = Some(build);
        }
        let state = &mut self.sides[side];
        state.checked_out = true;
        state.build_time = if let Some(Reuse::Whole(time)) = reuse { Some(time) } else { None };
        state.reuse = reuse;
        state.suite = suite.or(state.suite.take());
    }

    /// Keeps account of which closing steps are due. One that was cut off stays due.
    fn track_hooks(&mut self, id: BenchmarkId, step: Step, result: &TaskResult) {
        let ran = *result != TaskResult::CutOff;
        self.overdue_hooks.retain(|&owed| !ran || owed != (id, step));
        match (step, &mut self.block) {
            (Step::Prepare | Step::Trace | Step::Profile | Step::Warmup | Step::Sample, _)
                if self.plan.benchmarks[id].concludes() =>
            {
                self.concluding = Some(id);
            }
            (Step::Conclude, _) if ran => self.concluding = None,
            (Step::Setup, Some(block)) => block.unprepared.retain(|&other| other != id),
            (Step::StartService, Some(block)) => {
                block.serving = Some(id);
                block.closing |= *result != TaskResult::Passed;
            }
            (Step::StopService, Some(block)) => (block.serving, block.closing) = (None, true),
            (Step::Cleanup, Some(block)) => {
                block.closing = true;
                block.owed.retain(|&other| !ran || other != id);
            }
            _ => {}
        }
    }

    fn absorb_step(&mut self, id: BenchmarkId, step: Step, outcome: TaskOutcome) {
        let in_rounds = self.block.as_ref().is_some_and(|block| !block.is_one_round);
        let is_tracing = self.block.as_ref().is_some_and(|block| block.is_trace);
        let state = &mut self.benchmarks[id];
        if outcome.task.role() == Role::Measure {
            merge(&mut state.leftovers, outcome.leftovers);
        }
        match (step, &outcome.result) {
            _ if is_tracing => {}
            (Step::ShellStart | Step::Duet | Step::Profile, _)
            | (_, TaskResult::CutOff | TaskResult::Disturbed) => {}
            (
                Step::Setup
                | Step::StartService
                | Step::Trace
                | Step::Warmup
                | Step::StopService
                | Step::Cleanup,
                _,
            ) => state.overhead += outcome.wall,
            (Step::Prepare | Step::Sample | Step::Conclude, _) => state.sampling += outcome.wall,
        }
        match (step, outcome.result) {
            (Step::Duet, TaskResult::Measured(sample)) => state.duets.push(*sample),
            (Step::Duet, TaskResult::Failed(failure)) => drop(state.duet_failure.get_or_insert(failure)),
            (_, TaskResult::Measured(sample)) => {
                state.latest = Some(sample.wall);
                if in_rounds {
                    state.round = sample.round + 1;
                }
                state.samples.push(*sample);
                if let Some(block) = &mut self.block {
                    block.samples += 1;
                }
            }
            (_, TaskResult::Answered(samples, answer)) => {
                state.latest = Some(outcome.wall);
                state.samples.extend(samples);
                state.answer = Some(*answer);
            }
            (Step::Conclude | Step::Cleanup, TaskResult::Failed(failure)) if self.stop.is_some() => {
                self.late_failures.push((outcome.task, failure));
            }
            (_, TaskResult::Traced(traced)) => {
                if traced.problem.is_none() {
                    state.latest = Some(outcome.wall);
                    state.warmed += 1;
                }
                state.traces.push(*traced);
                state.is_traced_warm = !state.samples.is_empty();
            }
            (_, TaskResult::Untraceable) => state.is_service_untraceable = true,
            (Step::ShellStart, TaskResult::Passed) => self.shell_starts.push(outcome.wall),
            (Step::Warmup, TaskResult::Passed) => {
                state.latest = Some(outcome.wall);
                state.warmed += 1;
            }
            // All that share a setup fail with it.
            (Step::Setup, TaskResult::Failed(failure)) => {
                let members = self.block.iter().flat_map(|block| &block.members);
                for &member in members.filter(|&&member| self.plan.share_hook(id, member, step)) {
                    self.benchmarks[member].failures.push((step, failure.clone()));
                }
            }
            (_, TaskResult::Failed(failure)) => state.failures.push((step, failure)),
            (Step::Sample, TaskResult::Disturbed) => self.discard_round(outcome.round, in_rounds),
            _ => {}
        }
    }

    fn discard_round(&mut self, round: u32, in_rounds: bool) {
        self.discarded_rounds += 1;
        // A block that is one round loses only the disturbed sample itself.
        if !in_rounds {
            return;
        }
        for &id in self.block.iter().flat_map(|block| &block.members) {
            let state = &mut self.benchmarks[id];
            if state.is_active() {
                state.retract(round);
            }
        }
    }
}

impl BenchmarkState {
    /// Takes back its latest sample if that is of this round, and says whether it was.
    fn retract(&mut self, round: u32) -> bool {
        let Some(sample) = self.samples.pop_if(|sample| sample.round == round) else { return false };
        self.round = round;
        self.sampling = self.sampling - sample.wall;
        true
    }
}

/// The most distinct names that are kept of the processes that one command left.
pub const LEFTOVER_NAMES: usize = 5;

fn merge(total: &mut Option<LeftBehind>, more: Option<LeftBehind>) {
    let Some(more) = more else { return };
    let total = total.get_or_insert_default();
    total.count = total.count.saturating_add(more.count);
    total.kept = more.kept;
    for name in more.names {
        if total.names.len() < LEFTOVER_NAMES && !total.names.contains(&name) {
            total.names.push(name);
        }
    }
}
