//! What a run's supervisor holds. It is the one writer of the journal.

use std::fs;

use journal::{Event, Phase, RunState, StopReason, Writer};

use super::announce;
use super::fault::Fault;
use super::interrupts::Interrupts;
use super::stall::StallGuard;
use crate::actors::Actors;
use crate::evidence::untracked::UntrackedWatch;
use crate::keeper::client::JobEnvironment;
use crate::keeper::mark;
use crate::linux::clock::Moment;
use crate::progress::Updates;
use crate::store::{Claim, Store};

#[derive(Clone)]
pub struct Options {
    pub store: Store,
    pub updates: Updates,
    /// Whether a workload's output may be shown on our stdout.
    pub share_stdout: bool,
}

pub struct Supervisor {
    pub journal: Writer,
    pub store: Store,
    pub claim: Claim,
    pub actors: Actors,
    pub interrupts: Interrupts,
    pub updates: Updates,
    /// Whether conclude and cleanup hooks may still run once the run has stopped.
    pub closing_hooks: bool,
    /// False if the user asked not to wait for another run's turn to end.
    pub may_wait: bool,
    /// When the host was last observed.
    pub observed: Option<Moment>,
    /// When programs may next be read in again.
    pub reload_at: Moment,
    pub stalls: StallGuard,
    pub untracked: Option<UntrackedWatch>,
}

impl Supervisor {
    pub fn new(journal: Writer, claim: Claim, interrupts: Interrupts, options: &Options) -> Self {
        let origin = &journal.state().origin;
        let env = vec![(mark(&origin.token), "1".into()), ("RUNPROOF_RUN_ID".into(), origin.run_id.clone())];
        let actors = Actors::spawn(
            &JobEnvironment { env, stdout: options.share_stdout },
            &interrupts.cutoff.subscribe(),
            &options.updates,
        );
        let store = options.store.clone();
        let updates = options.updates.clone();
        Self {
            journal,
            store,
            claim,
            actors,
            interrupts,
            updates,
            closing_hooks: true,
            may_wait: true,
            observed: None,
            reload_at: Moment::now(),
            stalls: StallGuard::default(),
            untracked: None,
        }
    }

    pub fn state(&self) -> &RunState {
        self.journal.state()
    }

    pub fn stop(&mut self, reason: StopReason) -> Result<(), Fault> {
        if self.state().stop.is_some() {
            return Ok(());
        }
        // However it came about, the hooks get the reserve and no more.
        let closing = Moment::now() + self.state().plan.settings.grace + self.state().plan.settings.reserve;
        self.interrupts.cutoff.send_modify(|cutoff| cutoff.closing = cutoff.closing.min(closing));
        self.record(Event::Stopped(reason))
    }

    pub fn record(&mut self, event: Event) -> Result<(), Fault> {
        announce::event(&self.updates, self.state(), &self.claim.folder, &event);
        match &event {
            Event::Entered(phase) => tracing::info!(?phase, "entered"),
            Event::Stopped(reason) => tracing::info!(?reason, "stopped"),
            Event::Finished(status) => tracing::info!(?status, "finished"),
            _ => {}
        }
        Ok(self.journal.record(event)?)
    }

    /// Makes all that was recorded durable. Call it before acting on any of it.
    pub fn commit(&mut self) -> Result<(), Fault> {
        let committed = self.journal.commit();
        // On a full disk, giving up the reserved space leaves room to record the end of the run.
        if committed.is_err() && self.free_reserved_space() && self.state().stop.is_some() {
            return Ok(self.journal.commit()?);
        }
        Ok(committed?)
    }

    /// As `commit`, except that a failure does not keep a stopped run from cleaning up. What is
    /// pending gets another try at the next commit.
    pub fn commit_intent(&mut self) -> Result<(), Fault> {
        let stopping = self.state().stop.is_some()
            || matches!(self.state().phase, Phase::CleaningUp | Phase::Validating);
        self.commit().or_else(|fault| if stopping { Ok(()) } else { Err(fault) })
    }

    pub fn check_folder(&self) -> Result<(), Fault> {
        if self.claim.is_in_place() && self.journal.is_in_place() {
            Ok(())
        } else {
            Err(Fault::FolderGone(self.claim.folder.path().to_owned()))
        }
    }

    pub fn note_untracked_files(&mut self) -> Result<(), Fault> {
        let used = self.untracked.as_mut().map(UntrackedWatch::used).unwrap_or_default();
        if used.is_empty() { Ok(()) } else { self.record(Event::UntrackedUsed(used)) }
    }

    pub fn free_reserved_space(&self) -> bool {
        fs::remove_file(self.claim.folder.reserved_space()).is_ok()
    }
}
