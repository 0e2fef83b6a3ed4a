//! Brings a new or a resumed run to the supervisor's loop: its turn, its containment, its epoch.

use std::fs::File;
use std::io;

use journal::{BenchmarkId, Event, Origin, Plan, RunState, StopReason, Supervision, Writer};
use serde_json::json;

use super::fault::Fault;
use super::interrupts::Interrupts;
use super::run_loop::Ended;
use super::schedule::{self, GroupView};
use super::supervisor::{Options, Supervisor};
use crate::checked::CheckedWorker;
use crate::evidence::manifest::Manifest;
use crate::evidence::untracked::UntrackedWatch;
use crate::files;
use crate::linux::{host, process};
use crate::store::{Claim, TurnLock};

const RESERVED_SPACE: i64 = 128 << 10;

/// Runs a plan in a freshly made run folder.
pub async fn start(
    claim: Claim,
    plan: Plan,
    (mut origin, manifest): (Origin, Option<Manifest>),
    interrupts: Interrupts,
    options: &Options,
) -> Result<Ended, Fault> {
    origin.order = Some(options.store.next_place(&origin.run_id)?);
    claim.announce_supervised()?;
    manifest.map(|manifest| manifest.save(&claim.folder)).transpose()?;
    let created = Event::Created(Box::new(origin), Box::new(plan));
    let journal = Writer::create(&claim.folder.journal(), created, vec![supervised()?])?;
    let RunState { origin, plan, .. } = journal.state();
    // A lone worker's request takes the place of the run's.
    if plan.benchmarks.len() == 1
        && let Some(worker) = CheckedWorker::of(plan, origin, &claim.folder, BenchmarkId(0))
    {
        worker.write_request()?;
    } else {
        let source_commit = origin.source.value().map(|source| &source.commit);
        // A run's files get shared, and a notifier's address is often its password.
        let mut plan = Plan::clone(plan);
        plan.settings.on_failure = None;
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
pub async fn resume(
    claim: Claim,
    wait: bool,
    interrupts: Interrupts,
    options: &Options,
) -> Result<Ended, Fault> {
    let mut journal = Writer::open(&claim.folder.journal())?;

    claim.announce_supervised()?;
    options.store.mark_live(&claim.folder.id())?;
    options.store.sync_names(&claim.folder)?;
    journal.record(supervised()?)?;
    journal.record(Event::Resumed)?;
    if let Some(event) =
        GroupView::current(journal.state()).and_then(|view| schedule::strategy(view).on_resume())
    {
        journal.record(event)?;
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
    supervisor.run_to_end().await
}

impl Supervisor {
    async fn begin(&mut self) -> Result<Option<TurnLock>, Fault> {
        // Without this reserved space, a full disk leaves the end of the run to `recover`.
        if let Ok(reserved_space) = File::create(self.claim.folder.reserved_space()) {
            let _ = nix::fcntl::fallocate(
                &reserved_space,
                nix::fcntl::FallocateFlags::empty(),
                0,
                RESERVED_SPACE,
            );
        }
        let turn = self.take_turn().await?;
        if self.state().stop.is_none() {
            self.announce_working()?;
            self.untracked = UntrackedWatch::start(self.state());
            let level = self.create_containment().await?;
            self.record(Event::EpochStarted(level))?;
        }
        Ok(turn)
    }
}
