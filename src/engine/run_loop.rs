//! The one loop of a run: decide, perform, and on a fault stop.

use journal::{Role, RunState, StopReason};

use super::action::Action;
use super::decide::decide;
use super::fault::Fault;
use super::supervisor::Supervisor;
use crate::store::Claim;

/// A run that its supervisor is done with. It stays claimed until its report is written.
pub struct Ended {
    pub state: RunState,
    pub claim: Claim,
    /// Set if the journal could not be brought up to date, so that it lags behind `state`.
    pub unsaved: Option<Fault>,
}

impl Supervisor {
    /// Drives the run until it is finished, or until not even that can be done.
    pub async fn run_to_end(mut self) -> Ended {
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
            // On repeated errors: first stop the run, then skip the hooks, then give up.
            if self.state().stop.is_none() {
                let _ = self.stop(StopReason::Fault(fault.to_string()));
            } else if !was_closing && self.closing_hooks {
                self.closing_hooks = false;
            } else {
                break Some(fault);
            }
        };
        let unsaved = self.check_folder().and_then(|()| self.commit()).err().or(gave_up);
        Ended { state: self.journal.close(), claim: self.claim, unsaved }
    }

    /// A signal stops the run at any point before its processes are gone. The deadline stops it only
    /// if there is work left.
    fn reason_to_stop(&self, next: &Action) -> Option<StopReason> {
        let state = self.state();
        if state.stop.is_some() || state.cleanup.is_some() {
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
}
