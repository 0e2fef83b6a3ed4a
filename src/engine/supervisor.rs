//! The one loop of a run, and the one writer of its journal.

use std::fs;

use journal::{Event, Phase, Role, RunState, StopReason, Writer};

use super::decide::{Action, decide};
use super::interrupts::Interrupts;
use super::{Ended, Fault, Options, progress};
use crate::actors::Actors;
use crate::keeper::client::Inheritance;
use crate::keeper::mark;
use crate::linux::clock::Moment;
use crate::progress::Updates;
use crate::store::{Claim, Store};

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
}

impl Supervisor {
    pub fn new(journal: Writer, claim: Claim, interrupts: Interrupts, options: &Options) -> Self {
        let origin = &journal.state().origin;
        let env = vec![(mark(&origin.token), "1".into()), ("RUNPROOF_RUN_ID".into(), origin.run_id.clone())];
        let actors = Actors::spawn(
            &Inheritance { env, stdout: options.share_stdout },
            &interrupts.cutoff.subscribe(),
            &options.updates,
        );
        let (store, updates) = (options.store.clone(), options.updates.clone());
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
        }
    }

    pub fn state(&self) -> &RunState {
        self.journal.state()
    }

    /// Drives the run until it is finished, or until not even that can be done.
    pub async fn see_through(mut self) -> Ended {
        let gave_up = loop {
            let action = decide(
                self.state(),
                self.closing_hooks && !self.interrupts.cutoff.borrow().closing.has_passed(),
            );
            let was_closing =
                matches!(action, Action::Release | Action::Salvage | Action::Discard(_) | Action::Record(_));
            let performed = match (self.reason_to_stop(&action), action) {
                (_, Action::Done) => break None,
                (Some(reason), _) => self.stop(reason),
                (None, action) => self.perform(action).await,
            };
            let Err(fault) = performed else { continue };
            tracing::debug!(%fault, "fault");
            // Each fault takes one more option away, so that the loop must end.
            if self.state().stop.is_none() {
                let _ = self.stop(StopReason::Fault(fault.to_string()));
            } else if !was_closing && self.closing_hooks {
                self.closing_hooks = false;
            } else {
                break Some(fault);
            }
        };
        let unsaved = self.commit().err().or(gave_up);
        Ended { state: self.journal.close(), claim: self.claim, unsaved }
    }

    /// A signal stops the run at any point before its processes are gone. The deadline stops it only
    /// if there is work left.
    fn reason_to_stop(&self, next: &Action) -> Option<StopReason> {
        let state = self.state();
        if state.stop.is_some() || state.settlement.is_some() {
            return None;
        }
        let is_work = matches!(next, Action::Run(slots) if !slots[0].0.is_closing());
        match self.interrupts.reason() {
            Some(StopReason::Deadline) if !is_work && state.cut_off.is_none() => None,
            Some(reason) => Some(reason),
            // Only a keeper was told to stop, by TERM from outside the run.
            // A hook that had the terminal got a Ctrl-C alone.
            None => state.cut_off.map(|task| {
                StopReason::Signal(if matches!(task.role(), Role::Setup | Role::Prepare) {
                    libc::SIGINT
                } else {
                    libc::SIGTERM
                })
            }),
        }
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
        progress::announce_event(&self.updates, self.state(), &self.claim.folder, &event);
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
        // On a full disk, giving up the ballast leaves room to record the end of the run.
        if committed.is_err() && self.free_ballast() && self.state().stop.is_some() {
            return Ok(self.journal.commit()?);
        }
        Ok(committed?)
    }

    /// As `commit`, except that a failure does not keep a stopped run from cleaning up. What is
    /// pending gets another try at the next commit.
    pub fn commit_intent(&mut self) -> Result<(), Fault> {
        let stopping =
            self.state().stop.is_some() || matches!(self.state().phase, Phase::Settling | Phase::Validating);
        self.commit().or_else(|fault| if stopping { Ok(()) } else { Err(fault) })
    }

    pub fn free_ballast(&self) -> bool {
        fs::remove_file(self.claim.folder.ballast()).is_ok()
    }
}
