//! Carries out each kind of [`Action`]: commit, ask the actors, record what they answer.

use std::net::{Ipv4Addr, TcpListener};
use std::pin::pin;
use std::{fs, io};

use indexmap::IndexMap;
use journal::{
    BenchmarkId, Event, Failure, FailureKind, Grade, Nanos, Overlap, Resource, ResourceId, Role, SideId,
    SideRole, Step, StopReason, Task, TaskOutcome,
};

use super::action::{Action, Slot};
use super::fault::Fault;
use super::followup::bisect;
use super::schedule::{GroupView, placement};
use super::supervisor::Supervisor;
use super::{announce, view, work};
use crate::actors::message::{
    Build, Cleanup, HeldResources, Observed, Reply, Sampler, ValidationContext, Validator, Worker,
};
use crate::analysis::caveats::Caveat;
use crate::checked::CheckedWorker;
use crate::evidence::fingerprint;
use crate::files;
use crate::git::Repository;
use crate::keeper::client::BatchResult;
use crate::keeper::protocol::Start;
use crate::linux::clock::Moment;
use crate::own_code::Evidence;
use crate::own_code::python;

const COMMIT_AFTER: Nanos = Nanos::from_millis(5);
/// The most of a comparison's time that goes to reading its programs in again.
const RELOAD_SHARE: f64 = 0.25;
const MAX_SNAPSHOTS: usize = 20;
const HOST_INTERVAL: Nanos = Nanos::from_secs(1);

impl Supervisor {
    pub async fn perform(&mut self, action: Action) -> Result<(), Fault> {
        match action {
            Action::Record(events) => events.into_iter().try_for_each(|event| self.record(event)),
            Action::Run(slots) => self.run(&slots).await,
            Action::Lease(side) => self.lease_slot(side).await,
            Action::ChoosePort(id) => {
                let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
                self.record(Event::PortChosen(id, port))
            }
            Action::Fingerprint(side) => self.fingerprint(side).await,
            Action::Bind(ids) => {
                let context = ValidationContext::of(self.state(), &self.claim.folder);
                let bindings = self.read_files(|reply| Validator::Bind(context, ids.clone(), reply)).await?;
                ids.into_iter()
                    .zip(bindings)
                    .try_for_each(|(id, binding)| self.record(Event::Bound(id, binding)))?;
                self.note_untracked_files()
            }
            Action::Examine(pairs) => {
                let evidence = Evidence::of(self.state(), &self.claim.folder, &pairs);
                let examinations = self.read_files(|reply| Validator::Examine(evidence, reply)).await?;
                examinations.into_iter().try_for_each(|examined| self.record(Event::Examined(examined)))
            }
            Action::Overlap(pair, memory) => {
                let context = ValidationContext::of(self.state(), &self.claim.folder);
                let cpus = self.read_files(|reply| Validator::Overlap(context, pair, memory, reply)).await?;
                self.record(Event::Overlapped(Overlap { pair, cpus }))
            }
            Action::Explain(question) => {
                let context = ValidationContext::of(self.state(), &self.claim.folder);
                let explanation =
                    self.read_files(|reply| Validator::Explain(context, question, reply)).await?;
                self.record(Event::Explained(explanation))
            }
            Action::Diagnose => {
                let files = self
                    .state()
                    .undiagnosed
                    .iter()
                    .take(MAX_SNAPSHOTS)
                    .map(|&batch| self.claim.folder.snapshot(batch))
                    .collect();
                let snapshots = self.read_files(|reply| Validator::Diagnose(files, reply)).await?;
                self.record(Event::Diagnosed(snapshots))
            }
            Action::PickCommit => self.pick_commit().await,
            Action::Alarm(top, onsets) => {
                let alarms = self
                    .actors
                    .build
                    .ask(|reply| Build::DescribeAlarms(Repository { top }, onsets, reply))
                    .await?;
                alarms.into_iter().try_for_each(|alarm| self.record(Event::Alarmed(alarm)))
            }
            Action::Release => self.release().await,
            Action::Salvage => {
                let observed = view::unacknowledged(self.state(), &self.claim.folder)?;
                let outcomes = self.admit(observed).await?;
                self.finish_batch(outcomes)
            }
            Action::Check(side) => self.check(side).await,
            Action::Discard(id) => self.discard(id).await,
            Action::Done => Ok(()),
        }
    }

    async fn run(&mut self, slots: &[Slot]) -> Result<(), Fault> {
        // Closing hooks undo what the run has done elsewhere, so they still run, if their keeper is there.
        if !slots.iter().all(|(task, _)| task.is_closing()) {
            self.check_folder()?;
        }
        let roles = work::roles(self.state(), slots);
        for &role in &roles {
            self.spawn_keeper(role).await?;
        }
        let measuring =
            if roles.contains(&Role::Measure) { self.state().keeper(Role::Measure) } else { None };
        if slots.iter().any(|(task, _)| task.role() == Role::Measure)
            && self.observed.is_none_or(|then| then.elapsed() >= HOST_INTERVAL)
        {
            self.observe_host().await?;
        }
        let mut tasks: IndexMap<Task, u32> = IndexMap::new();
        slots.iter().for_each(|&(task, _)| *tasks.entry(task).or_default() += 1);
        self.reload_programs(&tasks).await?;
        self.record(Event::BatchStarted {
            id: self.state().batches + 1,
            tasks: tasks.into_iter().collect(),
        })?;
        let ready = match self.commit_intent() {
            Ok(()) => self.prepare_folders(slots).await,
            failed => failed,
        };
        if let Err(fault) = ready {
            return self.finish_batch(Vec::new()).and(Err(fault));
        }
        announce::batch(&self.updates, self.state(), &self.claim.folder, slots);

        if let Some(keeper) = measuring {
            self.actors.sampler.ask(|reply| Sampler::Track(keeper, reply)).await?;
        }
        let work = work::work(self.state(), &self.claim.folder, slots);
        let BatchResult { executions, fault } = if roles.contains(&Role::Build) {
            self.actors.build.ask(|reply| Build::Run(work, reply)).await?
        } else {
            self.actors.worker.ask(|reply| Worker::Run(work, reply)).await?
        };
        let survivors = executions.iter().any(|execution| !execution.survivors.is_empty());
        let observed = self.actors.sampler.ask(|reply| Sampler::Attach(executions, reply)).await?;
        let outcomes = self.admit(observed).await?;
        let advanced = self.stalls.check(self.journal.state(), &outcomes);
        let built = outcomes.first().filter(|_| roles.contains(&Role::Build)).cloned();
        self.finish_batch(outcomes)?;
        if let Some(outcome) = built {
            self.keep_build(&outcome).await?;
        }
        self.note_untracked_files()?;
        if survivors {
            self.stop(StopReason::Survivors)?;
        }
        self.check_folder()?;
        if let Some(fault) = fault {
            self.free_reserved_space();
            return Err(fault.into());
        }
        advanced
    }

    async fn reload_programs(&mut self, tasks: &IndexMap<Task, u32>) -> Result<(), Fault> {
        let Some(view) = GroupView::current(self.state()).filter(|_| self.reload_at.has_passed()) else {
            return Ok(());
        };
        let is_measured = |id| {
            [Step::Sample, Step::Duet].iter().any(|&step| tasks.contains_key(&Task::Benchmark(id, step)))
        };
        let programs: Vec<_> =
            placement::files(view, is_measured).into_iter().map(|path| path.as_path().into()).collect();
        if !programs.is_empty() {
            let began = Moment::now();
            self.actors.worker.ask(|reply| Worker::Reload(programs, reply)).await?;
            self.reload_at = began + began.elapsed().times(1.0 / RELOAD_SHARE);
        }
        Ok(())
    }

    /// A checked worker gets a clean build, and empty folders.
    async fn prepare_folders(&mut self, slots: &[Slot]) -> Result<(), Fault> {
        let plan = self.state().plan.clone();
        for &(task, _) in slots {
            match task {
                Task::Build(side) if plan.workers().next().is_some() => {
                    self.actors.validator.ask(|reply| Validator::Clean(plan.clone(), side, reply)).await??;
                }
                Task::Build(side) => files::remove(&self.claim.folder.build_trace(side))?,
                Task::Benchmark(_, Step::StartService) => fs::create_dir_all(self.claim.folder.scratch())?,
                Task::Benchmark(id, Step::Sample) if plan.benchmarks[id].worker.is_some() => {
                    self.claim.folder.worker(&plan, id).make_fresh(self.state().batches)?;
                    // A bisection plans its workers as it goes.
                    CheckedWorker::of(&plan, &self.state().origin, &self.claim.folder, id)
                        .map(|job| job.write_request())
                        .transpose()?;
                }
                Task::Benchmark(id, step @ (Step::Trace | Step::Profile | Step::Warmup)) => {
                    self.prepare_scratch(id, step)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A trace starts from no record, and a checked worker's own folder stays empty for its real execution.
    fn prepare_scratch(&self, id: BenchmarkId, step: Step) -> Result<(), Fault> {
        let state = self.state();
        let folder = &self.claim.folder;
        if step != Step::Warmup {
            fs::create_dir_all(folder.scratch())?;
            files::remove(&folder.trace(id, state.benchmarks[id].traces.len()))?;
        }
        if let Some(worker) = CheckedWorker::of(&state.plan, &state.origin, folder, id) {
            files::remove(&folder.traced_worker(id).0)?;
            folder.traced_worker(id).make_fresh(state.batches)?;
            worker.in_folder(folder.traced_worker(id)).write_request()?;
        }
        Ok(())
    }

    async fn admit(&mut self, observed: Vec<Observed>) -> Result<Vec<TaskOutcome>, Fault> {
        let context = ValidationContext::of(self.state(), &self.claim.folder);
        Ok(self.actors.validator.ask(|reply| Validator::Admit(context, observed, reply)).await?)
    }

    fn finish_batch(&mut self, outcomes: Vec<TaskOutcome>) -> Result<(), Fault> {
        if outcomes
            .iter()
            .any(|outcome| outcome.task.is_closing() && outcome.result == journal::TaskResult::CutOff)
        {
            self.closing_hooks = false;
        }
        self.record(Event::BatchFinished { id: self.state().batches, outcomes })
    }

    /// Starts the keeper for a role, unless there is one.
    async fn spawn_keeper(&mut self, role: Role) -> Result<(), Fault> {
        if self.state().keeper(role).is_some() {
            return Ok(());
        }
        let mut start = Start {
            receipt: self.claim.folder.receipt(role).into(),
            cgroup: None,
            namespace: None,
            terminal_owner: None,
        };
        for (_, resource) in self.state().unreleased() {
            match resource {
                Resource::Cgroup(path) => start.cgroup = Some(path.clone()),
                Resource::Namespace(first) => start.namespace = Some(*first),
                Resource::Keeper { .. } | Resource::Checkout(_) => {}
            }
        }
        // In a PID namespace, a keeper could not name our process group.
        if matches!(role, Role::Setup | Role::Prepare) && start.namespace.is_none() {
            start.terminal_owner = Some(nix::unistd::getpgrp().as_raw()).filter(|&group| group > 0);
        }
        let spawned = match role {
            Role::Build => self.actors.build.ask(|reply| Build::Spawn(start, reply)).await?,
            _ => self.actors.worker.ask(|reply| Worker::Spawn(role, start, reply)).await?,
        };
        let resource =
            spawned.map_err(|error| io::Error::other(format!("could not start a keeper: {error}")))?;
        if let Resource::Keeper { keeper, .. } = resource {
            self.interrupts.add_keeper(keeper);
        }
        self.record(Event::Acquired(resource))
    }

    /// Has the validator read files. That changes nothing, so what is pending is committed only if it takes a while.
    async fn read_files<Response>(
        &mut self,
        compose: impl FnOnce(Reply<Response>) -> Validator,
    ) -> Result<Response, Fault> {
        let mut answer = pin!(self.actors.validator.tell(compose).await?);
        if let Ok(answered) = tokio::time::timeout(COMMIT_AFTER.into(), &mut answer).await {
            return Ok(answered?);
        }
        self.commit_intent()?;
        Ok(answer.await?)
    }

    async fn observe_host(&mut self) -> Result<(), Fault> {
        self.observed = Some(Moment::now());
        let activity = self.actors.sampler.ask(Sampler::HostActivity).await?;
        self.record(Event::HostObserved(Box::new(activity)))
    }

    async fn fingerprint(&mut self, side: SideId) -> Result<(), Fault> {
        let plan = self.state().plan.clone();
        let artifacts = self.actors.validator.ask(|reply| Validator::Artifacts(plan, side, reply)).await?;
        let earlier = self.state().sides[side].artifacts.as_ref();
        if let Some(files) =
            earlier.zip(artifacts.as_ref().ok()).and_then(|(then, now)| fingerprint::changed(then, now))
        {
            let side = self.state().plan.sides[side].label.clone();
            self.record(Event::Noted(Caveat::RebuiltDifferently { side, files }.into()))?;
        }
        self.follow_editable_install(side)?;
        self.record(Event::Built { side, artifacts })
    }

    /// A build may install its checkout into an environment that both sides use.
    fn follow_editable_install(&mut self, side: SideId) -> Result<(), Fault> {
        let plan = self.state().plan.clone();
        let (Some(checkout), Some(_)) = (&plan.sides[side].checkout, &plan.sides[side].build) else {
            return Ok(());
        };
        let folders = python::shared_editable_folders(&plan, checkout);
        if folders.is_empty() {
            return Ok(());
        }
        let note = Caveat::EditableMoved.into();
        if !self.state().notes.contains(&note) {
            self.record(Event::Noted(note))?;
        }
        self.record(Event::EditableInstalled(side, folders))
    }

    async fn check(&mut self, side: SideId) -> Result<(), Fault> {
        let plan = self.state().plan.clone();
        let bound = self.state().bound_files(side);
        let now = self.read_files(|reply| Validator::Artifacts(plan, side, reply)).await?;
        let then = self.state().sides[side].artifacts.as_deref().unwrap_or_default();
        let changed = |what: &str, files| {
            Failure::new(FailureKind::Evidence, format!("{what} changed while measuring: {files}"))
        };
        let mut failure = now.map_or_else(Some, |now| {
            fingerprint::changed(then, &now).map(|files| changed("an artifact", files))
        });
        let context = ValidationContext::of(self.state(), &self.claim.folder);
        let edited = if self.state().plan.sides[side].role == SideRole::InPlace {
            self.read_files(|reply| Validator::RecheckSource(context, reply)).await?
        } else {
            None
        };
        failure = failure.or(edited.map(|files| changed("the source", files)));
        let changed_files = self.read_files(|reply| Validator::Recheck(bound, reply)).await?;
        if let (Some(files), None) = (changed_files, &failure) {
            if self.state().plan.workers().next().is_some() {
                failure = Some(changed("the runtime", files));
            } else {
                // One plain command may well build what another runs.
                self.record(Event::Noted(Caveat::FilesChanged { files }.into()))?;
            }
        }
        self.record(Event::Checked { side, failure })
    }

    async fn pick_commit(&mut self) -> Result<(), Fault> {
        let (repository, known) = bisect::search_state(self.state());
        let (next, described) =
            self.actors.build.ask(|reply| Build::PickCommit(repository, known.clone(), reply)).await??;
        self.record(Event::Described(described))?;
        let event = bisect::advance(self.state(), &self.claim.folder, &known, next.clone());
        announce::bisection(&self.updates, self.state(), &next, &event);
        self.record(event)
    }

    async fn release(&mut self) -> Result<(), Fault> {
        // Only a run that was at work here has anything to observe.
        if self.observed.is_some()
            && self.state().stop.as_ref().is_none_or(|stop| !matches!(stop, StopReason::Fault(_)))
        {
            self.observe_host().await?;
        }
        self.note_reported_overlaps()?;
        let held =
            self.state().unreleased().filter(|(_, resource)| !matches!(resource, Resource::Checkout(_)));
        let (ids, resources): (Vec<ResourceId>, _) =
            held.map(|(id, resource)| (id, resource.clone())).unzip();
        let pids = self.state().supervision.as_ref().map(|supervision| supervision.pids.clone());
        let held = HeldResources {
            origin: self.state().origin.clone(),
            pids,
            folder: self.claim.folder.clone(),
            resources,
            has_crashed: self.state().death.is_some(),
        };
        // The cleanup actor gets its message first, so that it never waits for the disk.
        let releasing = self.actors.cleanup.tell(|reply| Cleanup::Release(Box::new(held), reply)).await?;
        self.commit_intent()?;
        let cleanup = releasing.await?;
        if cleanup.grade.is_clean() {
            ids.into_iter().try_for_each(|id| self.record(Event::Released(id)))?;
        } else if cleanup.grade == Grade::Survivors {
            self.stop(StopReason::Survivors)?;
        }
        self.record(Event::CleanedUp(cleanup))
    }
}
