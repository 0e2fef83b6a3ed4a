//! A run among others on its host: waiting for its turn, and noting those that were at work beside it.

use std::collections::BTreeSet;
use std::time::Duration;

use journal::{Event, Note, StopReason, Turn};

use super::fault::Fault;
use super::supervisor::Supervisor;
use crate::analysis::caveats::Caveat;
use crate::keeper::mark;
use crate::linux::clock::Moment;
use crate::linux::process;
use crate::store::{Holder, TurnLock};

const TURN_POLL: Duration = Duration::from_millis(50);

impl Supervisor {
    pub async fn take_turn(&mut self) -> Result<Option<TurnLock>, Fault> {
        let origin = &self.state().origin;
        let turn = self.state().plan.settings.turn;
        if turn == Turn::Ignore {
            return Ok(None);
        }
        let lock = TurnLock::open(&self.store, &origin.host)?;
        let us = Holder { run_id: origin.run_id.clone(), token: origin.token.clone() };
        let mut told = None;
        let give_up = self.state().plan.settings.max_wait.map_or(Moment::NEVER, |wait| Moment::now() + wait);
        while !lock.try_take(&us)? {
            let holder = lock.holder();
            // A run that measures us would wait for us while we wait for it.
            let encloses_us = |run: &Holder| process::descends_from_marked(&mark(&run.token));
            if turn == Turn::Try || !self.may_wait || holder.as_ref().is_some_and(encloses_us) {
                return Ok(None);
            }
            if holder != told
                && let Some(Holder { run_id, .. }) = &holder
            {
                self.commit()?;
                self.updates.notice(format!(
                    "waiting for run {run_id} to finish measuring; --no-wait starts at once"
                ));
                told = holder;
            }
            if let Some(reason) = self.interrupts.reason() {
                return self.stop(reason).map(|()| None);
            }
            if give_up.has_passed() {
                let holder = told.map(|holder| holder.run_id);
                return self.stop(StopReason::WaitedTooLong { holder }).map(|()| None);
            }
            tokio::time::sleep(TURN_POLL).await;
        }
        Ok(Some(lock))
    }

    /// Notes the runs that are at work beside us, and tells them.
    pub fn announce_working(&mut self) -> Result<(), Fault> {
        self.claim.announce_working()?;
        let own = self.state().origin.run_id.clone();
        let host = self.state().origin.host.clone();
        let mut others = self.store.live_ids()?;
        others.retain(|id| {
            let run = self.store.run(id);
            *id != own
                && run.is_working()
                && run.created().ok().flatten().is_some_and(|(other, _)| other.host.is_same_machine(&host))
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
            let note = Note::from(Caveat::Overlap { run_id: other });
            if !self.state().notes.contains(&note) {
                self.record(Event::Noted(note))?;
            }
        }
        Ok(())
    }
}
