//! Carries out each kind of [`Action`]: commit, ask the actors, record what they answer.

use std::collections::BTreeSet;
use std::io;
use std::pin::pin;

use indexmap::IndexMap;
use journal::{
    Caveat, Event, Failure, FailureKind, Grade, Nanos, Resource, ResourceId, Role, Severity, SideId, Step,
    StopReason, Task,
};

use super::decide::{Action, Slot};
use super::supervisor::Supervisor;
use super::{Fault, progress, search, snapshot, work};
use crate::actors::message::{Brief, Build, Cleanup, Holdings, Observed, Reply, Sampler, Validator, Worker};
use crate::evidence::git::Repository;
use crate::evidence::{fingerprint, worker};
use crate::keeper::crew::Worked;
use crate::keeper::protocol::Start;
use crate::linux::clock::Moment;

const A_WHILE: Nanos = Nanos::from_millis(5);
const WEATHER_INTERVAL: Nanos = Nanos::from_secs(1);

impl Supervisor {
    pub async fn perform(&mut self, action: Action) -> Result<(), Fault> {
        match action {
            Action::Record(events) => events.into_iter().try_for_each(|event| self.record(event)),
            Action::Run(slots) => self.run(&slots).await,
            Action::Fingerprint(side) => self.fingerprint(side).await,
            Action::Bind(ids) => {
                let plan = self.state().plan.clone();
                let bindings = self.examine(|reply| Validator::Bind(plan, ids.clone(), reply)).await?;
                ids.into_iter()
                    .zip(bindings)
                    .try_for_each(|(id, binding)| self.record(Event::Bound(id, binding)))
            }
            Action::Search => self.search().await,
            Action::Release => self.release().await,
            Action::Salvage => {
                let observed = snapshot::unacknowledged(self.state(), &self.claim.folder)?;
                self.admit(observed).await
            }
            Action::Check(side) => self.check(side).await,
            Action::Discard(id) => self.discard(id).await,
            Action::Done => Ok(()),
        }
    }

    async fn run(&mut self, slots: &[Slot]) -> Result<(), Fault> {
        let roles: BTreeSet<Role> = slots.iter().map(|(task, _)| task.role()).collect();
        for &role in &roles {
            self.hire(role).await?;
        }
        let measuring = self.state().keeper(Role::Measure).filter(|_| roles.contains(&Role::Measure));
        if measuring.is_some() && self.observed.is_none_or(|then| then.elapsed() >= WEATHER_INTERVAL) {
            self.observe_host().await?;
        }
        let mut tasks: IndexMap<Task, u32> = IndexMap::new();
        slots.iter().for_each(|&(task, _)| *tasks.entry(task).or_default() += 1);
        self.record(Event::BatchStarted {
            id: self.state().batches + 1,
            tasks: tasks.into_iter().collect(),
        })?;
        let ready = match self.commit_intent() {
            Ok(()) => self.clear_the_way(slots).await,
            failed => failed,
        };
        if let Err(fault) = ready {
            return self.admit(Vec::new()).await.and(Err(fault));
        }
        progress::announce_batch(&self.updates, self.state(), &self.claim.folder, slots);

        if let Some(keeper) = measuring {
            self.actors.sampler.ask(|reply| Sampler::Watch(keeper, reply)).await?;
        }
        let work = work::work(self.state(), &self.claim.folder, slots);
        let Worked { executions, fault } = if roles.contains(&Role::Build) {
            self.actors.build.ask(|reply| Build::Run(work, reply)).await?
        } else {
            self.actors.worker.ask(|reply| Worker::Run(work, reply)).await?
        };
        let survivors = executions.iter().any(|execution| !execution.survivors.is_empty());
        let observed = self.actors.sampler.ask(|reply| Sampler::Attach(executions, reply)).await?;
        self.admit(observed).await?;
        if survivors {
            self.stop(StopReason::Survivors)?;
        }
        fault.map_or(Ok(()), |fault| {
            self.free_ballast();
            Err(fault.into())
        })
    }

    /// A checked worker gets a clean build, and empty folders.
    async fn clear_the_way(&mut self, slots: &[Slot]) -> Result<(), Fault> {
        let plan = self.state().plan.clone();
        for &(task, _) in slots {
            match task {
                Task::Build(side) if plan.workers().next().is_some() => {
                    self.actors.validator.ask(|reply| Validator::Clean(plan.clone(), side, reply)).await??;
                }
                Task::Benchmark(id, Step::Sample) if plan.benchmarks[id].worker.is_some() => {
                    self.claim.folder.worker(&plan, id).make_fresh(self.state().batches)?;
                    // A bisection plans its workers as it goes.
                    worker::Job::of(&plan, &self.state().origin, &self.claim.folder, id)
                        .map(|job| job.write_request())
                        .transpose()?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn admit(&mut self, observed: Vec<Observed>) -> Result<(), Fault> {
        let (brief, id) = (Brief::of(self.state(), &self.claim.folder), self.state().batches);
        let outcomes = self.actors.validator.ask(|reply| Validator::Admit(brief, observed, reply)).await?;
        if outcomes
            .iter()
            .any(|outcome| outcome.task.is_closing() && outcome.result == journal::TaskResult::CutOff)
        {
            self.closing_hooks = false;
        }
        self.record(Event::BatchFinished { id, outcomes })
    }

    /// Starts the keeper for a role, unless there is one.
    async fn hire(&mut self, role: Role) -> Result<(), Fault> {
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
        let hired = match role {
            Role::Build => self.actors.build.ask(|reply| Build::Hire(start, reply)).await?,
            _ => self.actors.worker.ask(|reply| Worker::Hire(role, start, reply)).await?,
        };
        let resource =
            hired.map_err(|error| io::Error::other(format!("could not start a keeper: {error}")))?;
        if let Resource::Keeper { keeper, .. } = resource {
            self.interrupts.add_keeper(keeper);
        }
        self.record(Event::Acquired(resource))
    }

    /// Has the validator read files. That changes nothing, so what is pending is committed only if it takes a while.
    async fn examine<Answer>(
        &mut self,
        compose: impl FnOnce(Reply<Answer>) -> Validator,
    ) -> Result<Answer, Fault> {
        let mut answer = pin!(self.actors.validator.tell(compose).await?);
        if let Ok(answered) = tokio::time::timeout(A_WHILE.into(), &mut answer).await {
            return Ok(answered?);
        }
        self.commit_intent()?;
        Ok(answer.await?)
    }

    async fn observe_host(&mut self) -> Result<(), Fault> {
        self.observed = Some(Moment::now());
        let weather = self.actors.sampler.ask(Sampler::Weather).await?;
        self.record(Event::Observed(Box::new(weather)))
    }

    async fn fingerprint(&mut self, side: SideId) -> Result<(), Fault> {
        let plan = self.state().plan.clone();
        let artifacts = self.actors.validator.ask(|reply| Validator::Artifacts(plan, side, reply)).await?;
        let earlier = self.state().sides[side].artifacts.as_ref();
        if let Some(files) =
            earlier.zip(artifacts.as_ref().ok()).and_then(|(then, now)| fingerprint::changed(then, now))
        {
            let label = &self.state().plan.sides[side].label;
            let message =
                format!("{label} was built again from the same source, and came out different: {files}");
            self.record(Event::Noted(Caveat::new(
                Severity::Info,
                "rebuilt-differently",
                ("files", files),
                message,
            )))?;
        }
        self.record(Event::Built { side, artifacts })
    }

    async fn check(&mut self, side: SideId) -> Result<(), Fault> {
        let (plan, bound) = (self.state().plan.clone(), self.state().bound_files(side));
        let now = self.examine(|reply| Validator::Artifacts(plan, side, reply)).await?;
        let then = self.state().sides[side].artifacts.as_deref().unwrap_or_default();
        let changed = |what: &str, files| {
            Failure::new(FailureKind::Evidence, format!("{what} changed while measuring: {files}"))
        };
        let mut failure = now.map_or_else(Some, |now| {
            fingerprint::changed(then, &now).map(|files| changed("an artifact", files))
        });
        let brief = Brief::of(self.state(), &self.claim.folder);
        let edited = if side.0 == 0 {
            self.examine(|reply| Validator::RecheckSource(brief, reply)).await?
        } else {
            None
        };
        failure = failure.or(edited.map(|files| changed("the source", files)));
        match self.examine(|reply| Validator::Recheck(bound, reply)).await?.filter(|_| failure.is_none()) {
            Some(files) if self.state().plan.workers().next().is_some() => {
                failure = Some(changed("the runtime", files))
            }
            // One plain command may well build what another runs.
            Some(files) => {
                let message = format!("a measured executable or its input changed during the run: {files}");
                self.record(Event::Noted(Caveat::new(
                    Severity::Warn,
                    "files-changed",
                    ("files", files),
                    message,
                )))?;
            }
            None => {}
        }
        self.record(Event::Checked { side, failure })
    }

    async fn search(&mut self) -> Result<(), Fault> {
        let known = search::knowledge(self.state());
        let checkout = self.state().plan.sides[0].checkout.as_ref();
        let repository =
            Repository { top: checkout.map(|one| one.repository.as_path().to_owned()).unwrap_or_default() };
        let lead = self.actors.build.ask(|reply| Build::Follow(repository, known.clone(), reply)).await??;
        self.record(search::advance(self.state(), &self.claim.folder, &known, lead))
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
        let holdings = Holdings {
            origin: self.state().origin.clone(),
            pids,
            folder: self.claim.folder.clone(),
            resources,
        };
        // The cleanup actor gets its order first, so that it never waits for the disk.
        let releasing = self.actors.cleanup.tell(|reply| Cleanup::Release(Box::new(holdings), reply)).await?;
        self.commit_intent()?;
        let settlement = releasing.await?;
        if settlement.grade.is_clean() {
            ids.into_iter().try_for_each(|id| self.record(Event::Released(id)))?;
        } else if settlement.grade == Grade::Survivors {
            self.stop(StopReason::Survivors)?;
        }
        self.record(Event::Settled(settlement))
    }

    async fn discard(&mut self, id: ResourceId) -> Result<(), Fault> {
        self.commit_intent()?;
        let Resource::Checkout(recorded) = &self.state().resources[id].resource else { return Ok(()) };
        // Whatever the journal says, nothing outside the run's own folder is removed.
        let name = recorded.as_path().file_name().unwrap_or("checkout".as_ref());
        let path = self.claim.folder.path().join(name);
        if let Err(error) = self.actors.cleanup.ask(|reply| Cleanup::Discard(path.clone(), reply)).await? {
            let message = format!("the checkout {} could not be removed: {error}", path.display());
            self.record(Event::Noted(Caveat::new(
                Severity::Warn,
                "checkout-left",
                ("path", path.display()),
                message,
            )))?;
        }
        self.record(Event::Released(id))
    }
}
