//! Brings a new or a resumed run to the supervisor's loop: its turn, its enclosure, its epoch.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use journal::{
    BenchmarkId, Caveat, Event, Layout, Level, Origin, Plan, Resource, ResourceId, RunState, Severity,
    StopReason, Supervision, Turn, Writer,
};
use serde_json::json;

use super::interrupts::Interrupts;
use super::supervisor::Supervisor;
use super::{Ended, Fault};
use crate::actors::message::Cleanup;
use crate::evidence::snapshot::{self, Manifest};
use crate::evidence::{source, variables, worker};
use crate::files;
use crate::keeper::client::{Client, Inheritance};
use crate::keeper::mark;
use crate::linux::{cgroup, host, process, surroundings};
use crate::progress::Updates;
use crate::store::{self, Claim, Holder, RunFolder, Store, TurnLock};

const BALLAST: i64 = 128 << 10;
const TURN_POLL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Options {
    pub store: Store,
    pub updates: Updates,
    /// Whether a workload's output may be shown on our stdout.
    pub share_stdout: bool,
}

/// Says why a level that was asked for cannot be had.
pub async fn check_containment(level: Level) -> Result<(), String> {
    match level {
        Level::Subreaper => Ok(()),
        Level::Cgroup => cgroup::writable_parent().map(drop),
        Level::Namespace => {
            let tried = Client::warden(&Inheritance { env: Vec::new(), stdout: false }).await;
            tried.map(drop).map_err(|error| format!("a PID namespace cannot be made: {error}"))
        }
    }
}

/// Takes down where a run is to take place, and on what, before its folder is made. `folder` is where
/// the user's project is looked for. The error is a cap that the source is over.
pub fn survey(
    plan: &Plan,
    folder: &Path,
    run: &RunFolder,
    store: &Store,
) -> Result<(Origin, Option<Manifest>), String> {
    let (token, own) = (hex::encode(rand::random::<[u8; 12]>()), [store.root(), run.path()]);
    let manifest = snapshot::take(plan, folder, &own)?;
    let scrubs = |name: &std::ffi::OsString| {
        plan.workers().any(|(id, _)| plan.benchmarks[id].place.scrubs(name.as_encoded_bytes()))
    };
    let scrubbed = std::env::vars_os()
        .map(|(name, _)| name)
        .filter(scrubs)
        .map(|name| name.to_string_lossy().into_owned());
    let origin = Origin {
        run_id: run.id(),
        version: env!("CARGO_PKG_VERSION").into(),
        location: run.path().into(),
        store: store.root().into(),
        invocation: std::env::args_os().skip(1).map(Into::into).collect(),
        folder: folder.into(),
        project: store::project_of(folder).map(Into::into),
        source: source::describe(folder, plan.copies_working_tree(), &own).into(),
        snapshot: manifest.as_ref().map(Manifest::summary),
        host: host::host(),
        surroundings: surroundings::around(run.path()),
        scrubbed: scrubbed.collect::<BTreeSet<_>>().into_iter().collect(),
        user: nix::unistd::geteuid().as_raw(),
        variables: variables::record(plan, &token),
        token,
    };
    Ok((origin, manifest))
}

/// Runs a plan in a freshly made run folder.
pub async fn start(
    claim: Claim,
    plan: Plan,
    (origin, manifest): (Origin, Option<Manifest>),
    options: &Options,
) -> Result<Ended, Fault> {
    let interrupts = Interrupts::listen(&plan.settings)?;
    claim.announce_supervised()?;
    manifest.map(|manifest| manifest.save(&claim.folder)).transpose()?;
    let created = Event::Created(Box::new(origin), Box::new(plan));
    let journal = Writer::create(&claim.folder.journal(), created, vec![supervised()?])?;
    let RunState { origin, plan, .. } = journal.state();
    // A lone worker's request takes the place of the run's.
    if let Some(job) = (plan.benchmarks.len() == 1)
        .then(|| worker::Job::of(plan, origin, &claim.folder, BenchmarkId(0)))
        .flatten()
    {
        job.write_request()?;
    } else {
        let source_commit = origin.source.value().map(|source| &source.commit);
        let request =
            json!({ "schema": 1, "run_id": origin.run_id, "source_commit": source_commit, "plan": plan });
        files::write_atomically(&claim.folder.request(), |file| {
            Ok(serde_json::to_writer_pretty(file, &request)?)
        })?;
    }
    options.store.sync_names(&claim.folder)?;
    Ok(supervise(Supervisor::new(journal, claim, interrupts, options)).await)
}

/// Takes the missing samples of a run that has been recovered and found unchanged.
pub async fn resume(claim: Claim, wait: bool, options: &Options) -> Result<Ended, Fault> {
    let mut journal = Writer::open(&claim.folder.journal())?;
    let interrupts = Interrupts::listen(&journal.state().plan.settings)?;
    claim.announce_supervised()?;
    options.store.mark_live(&claim.folder.id())?;
    options.store.sync_names(&claim.folder)?;
    journal.record(supervised()?)?;
    journal.record(Event::Resumed)?;
    if journal.state().current_group().is_some_and(|group| group.layout == Layout::Phases) {
        journal.record(Event::IterationRestarted)?;
    }
    let mut supervisor = Supervisor::new(journal, claim, interrupts, options);
    supervisor.may_wait = wait;
    Ok(supervise(supervisor).await)
}

pub(super) fn supervised() -> io::Result<Event> {
    Ok(Event::Supervised(Supervision { supervisor: process::own_identity()?, pids: host::pid_space()? }))
}

#[tracing::instrument(name = "supervisor", skip_all, fields(run = supervisor.state().origin.run_id))]
async fn supervise(mut supervisor: Supervisor) -> Ended {
    // The turn is held until the run's processes are gone.
    let _turn = match supervisor.begin().await {
        Ok(turn) => turn,
        Err(fault) => {
            // If even this cannot be recorded, the loop meets the same fault and reports it.
            let _ = supervisor.stop(StopReason::Fault(fault.to_string()));
            None
        }
    };
    supervisor.see_through().await
}

impl Supervisor {
    async fn begin(&mut self) -> Result<Option<TurnLock>, Fault> {
        // Without ballast, a full disk leaves the end of the run to `recover`.
        if let Ok(ballast) = File::create(self.claim.folder.ballast()) {
            let _ = nix::fcntl::fallocate(&ballast, nix::fcntl::FallocateFlags::empty(), 0, BALLAST);
        }
        let turn = self.take_turn().await?;
        if self.state().stop.is_none() {
            self.announce()?;
            let level = self.enclose().await?;
            self.record(Event::EpochStarted(level))?;
        }
        Ok(turn)
    }

    async fn take_turn(&mut self) -> Result<Option<TurnLock>, Fault> {
        let (origin, turn) = (&self.state().origin, self.state().plan.settings.turn);
        if turn == Turn::Ignore {
            return Ok(None);
        }
        let lock = TurnLock::open(&self.store, &origin.host)?;
        let us = Holder { run_id: origin.run_id.clone(), token: origin.token.clone() };
        let mut told = None;
        while !lock.try_take(&us)? {
            let holder = lock.holder();
            // A run that measures us would wait for us while we wait for it.
            let encloses_us = |run: &Holder| process::descends_from_marked(&mark(&run.token));
            if turn == Turn::Try || !self.may_wait || holder.as_ref().is_some_and(encloses_us) {
                return Ok(None);
            }
            if let Some(Holder { run_id, .. }) = holder.as_ref().filter(|_| holder != told) {
                self.commit()?;
                self.updates.notice(format!(
                    "waiting for run {run_id} to finish measuring; --no-wait starts at once"
                ));
                told = holder;
            }
            if let Some(reason) = self.interrupts.reason() {
                return self.stop(reason).map(|()| None);
            }
            tokio::time::sleep(TURN_POLL).await;
        }
        Ok(Some(lock))
    }

    /// Notes the runs that are at work beside us, and tells them.
    fn announce(&mut self) -> Result<(), Fault> {
        self.claim.announce_working()?;
        let (own, host) = (self.state().origin.run_id.clone(), self.state().origin.host.clone());
        let mut others = self.store.live_ids()?;
        others.retain(|id| {
            let run = self.store.run(id);
            *id != own
                && run.is_working()
                && run.origin().ok().flatten().is_some_and(|other| other.host.is_same_machine(&host))
        });
        others.iter().for_each(|other| self.store.report_overlap(other, &own));
        self.note_overlaps(others)
    }

    pub fn note_reported_overlaps(&mut self) -> Result<(), Fault> {
        self.note_overlaps(self.store.reported_overlaps(&self.state().origin.run_id))
    }

    fn note_overlaps(&mut self, others: Vec<String>) -> Result<(), Fault> {
        const NAMED: usize = 10;
        for other in others.into_iter().collect::<BTreeSet<_>>().into_iter().take(NAMED) {
            let message = format!("run {other} was at work on this machine at the same time");
            let caveat = Caveat::new(Severity::Warn, "overlap", ("run_id", other), message);
            if !self.state().caveats.contains(&caveat) {
                self.record(Event::Noted(caveat))?;
            }
        }
        Ok(())
    }

    /// Makes the run's cgroup and namespace, as far as they are wanted and possible.
    async fn enclose(&mut self) -> Result<Level, Fault> {
        let (wanted, mut level) = (self.state().plan.settings.containment, Level::Subreaper);
        if let Some(parent) = cgroup::writable_parent().ok().filter(|_| wanted != Some(Level::Subreaper)) {
            let path = parent.join(cgroup::name(&self.state().origin.run_id));
            let id = ResourceId(self.state().resources.len());
            self.record(Event::Acquired(Resource::Cgroup(path.clone().into())))?;
            self.commit()?;
            match self.actors.cleanup.ask(|reply| Cleanup::MakeCgroup(path, reply)).await? {
                Ok(()) => level = Level::Cgroup,
                Err(error) => {
                    // If it exists, it is someone else's.
                    self.record(Event::Released(id))?;
                    if wanted == Some(Level::Cgroup) {
                        return Err(error.into());
                    }
                }
            }
        }
        if wanted == Some(Level::Namespace) {
            let first = self.actors.cleanup.ask(Cleanup::MakeNamespace).await??;
            self.record(Event::Acquired(Resource::Namespace(first)))?;
            level = Level::Namespace;
        }
        Ok(level)
    }
}
