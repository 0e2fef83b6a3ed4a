//! Brings a run whose supervisor is gone to its end.

use journal::{BenchmarkId, Event, Phase, RunState, Step, StopReason, Task, Writer};

use super::action::Action;
use super::fault::Fault;
use super::interrupts::Interrupts;
use super::run_loop::Ended;
use super::start;
use super::supervisor::{Options, Supervisor};
use crate::linux::host;
use crate::linux::process::Handle;
use crate::store::Claim;

/// Whether the run's supervisor lives, although this folder is not locked: it is then a copy.
pub fn is_supervised_elsewhere(state: &RunState) -> bool {
    state.phase != Phase::Finished
        && state.supervision.as_ref().is_some_and(|supervision| {
            host::pid_space().is_ok_and(|here| here == supervision.pids)
                && Handle::open(supervision.supervisor).is_ok_and(|held| held.is_some())
        })
}

/// Releases what a claimed run still holds, and finishes its journal. It runs none of its commands.
#[tracing::instrument(name = "recovery", skip_all, fields(run = claim.folder.id()))]
pub async fn recover(claim: Claim, options: &Options) -> Result<Ended, Fault> {
    let journal = Writer::open(&claim.folder.journal())?;
    let interrupts = Interrupts::none(journal.state().plan.settings.grace);
    let mut supervisor = Supervisor::new(journal, claim, interrupts, options);
    supervisor.closing_hooks = false;
    supervisor.free_reserved_space();
    if supervisor.state().phase != Phase::Finished {
        if supervisor.state().death.is_none() {
            supervisor.record(Event::Died(super::view::last_sign_of_life(
                supervisor.state(),
                &supervisor.claim.folder,
            )))?;
        }
        supervisor.stop(StopReason::Crashed)?;
    }
    if !supervisor.state().is_clean() {
        supervisor.record(Event::Entered(Phase::CleaningUp))?;
    }
    Ok(supervisor.run_to_end().await)
}

/// Runs the hooks that a recovered run still owes. Call [`may_run_again`](super::resume_checks::may_run_again) first.
pub async fn run_owed_hooks(claim: Claim, options: &Options) -> Result<Ended, Fault> {
    let mut journal = Writer::open(&claim.folder.journal())?;
    let settings = &journal.state().plan.settings;
    let interrupts = Interrupts::listen(settings.reserve, settings.grace)?;
    claim.announce_supervised()?;
    options.store.mark_live(&claim.folder.id())?;
    journal.record(start::supervised()?)?;
    journal.record(Event::Entered(Phase::CleaningUp))?;
    let mut supervisor = Supervisor::new(journal, claim, interrupts, options);
    for (id, step) in supervisor.state().owed_hooks() {
        if !supervisor.closing_hooks || supervisor.run_owed(id, step).await.is_err() {
            break;
        }
    }
    supervisor.closing_hooks = false;
    Ok(supervisor.run_to_end().await)
}

impl Supervisor {
    /// A hook whose private checkout is gone gets a fresh one. If its folder is missing, it stays owed.
    async fn run_owed(&mut self, id: BenchmarkId, step: Step) -> Result<(), Fault> {
        let side = self.state().plan.benchmarks[id].side;
        if !self.state().sides[side].checked_out && self.state().plan.sides[side].checkout.is_some() {
            // Its slot may be another run's by now.
            self.hold_checkout(side, self.claim.folder.checkout(side))?;
            self.perform(Action::Run(vec![(Task::Checkout(side), 0)])).await?;
        }
        let has_folder = self.state().plan.benchmarks[id].place.folder.as_path().is_dir();
        if has_folder {
            self.perform(Action::Run(vec![(Task::Benchmark(id, step), 0)])).await
        } else {
            Ok(())
        }
    }
}
